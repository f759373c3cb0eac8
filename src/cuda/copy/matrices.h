/* Seeing a copy as the transpose of a batch of aligned matrices. */
#pragma once

#include "layout.h"

/* Axes that are contiguous together on one side of the copy. */
typedef struct {
    tm_axes axes;
    int64_t length;
    bool is_complete;
} tm_chain;

/* The chains run along the input's rows and along the output's. */
typedef struct {
    tm_chain across, down;
    tm_axes batch;
    int64_t input_bits, output_bits; /* of every row's start and length */
} tm_matrices;

/* False unless every row, on both sides, is made of aligned vectors. */
bool tm_find_matrices(const tm_copy_layout *layout, const tm_copy_operands *operands, tm_matrices *m);
