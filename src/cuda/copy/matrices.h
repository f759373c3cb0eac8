/* Seeing a copy as the transpose of a batch of matrices. */
#pragma once

#include "layout.h"

/* Axes that follow one another in memory on one side of the copy. */
typedef struct {
    tm_axes axes;
    int64_t length;
    bool is_complete;
} tm_chain;

/* The chains run along the input's rows and along the output's. */
typedef struct {
    tm_chain across, down;
    tm_axes batch;
    tm_axis corner;                  /* where the first matrix starts, if its rows have been turned round */
    int64_t input_bits, output_bits; /* of every row's start and length */
} tm_matrices;

/* False unless every row, on both sides, is made of aligned vectors. */
bool tm_find_matrices(const tm_copy_layout *layout, const tm_copy_operands *operands, tm_matrices *m);

/* The same with any alignment. The input's rows may also have small gaps, which `input_bits` ignores. */
bool tm_find_loose_matrices(const tm_copy_layout *layout, const tm_copy_operands *operands, tm_matrices *m);
