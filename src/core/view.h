/* A caller's tensor after checking, and the rules on where outputs may lie. */
#pragma once

#include <tensormath/tensormath.h>

typedef struct {
    const char *name; /* the argument's, for messages */
    char *data;
    tm_dtype dtype;
    int element_size;
    int rank;
    int64_t shape[TM_MAX_RANK];
    int64_t strides[TM_MAX_RANK]; /* in bytes; 0 for a size-1 axis and in an empty tensor */
    int64_t count;
    int64_t low, high; /* every element lies in data[low] to data[high - 1] */
} tm_view;

tm_status tm_view_from_tensor(const char *function, const char *name, const tm_tensor *tensor, tm_view *view);

/* Refuses an output that overlaps itself or the input. */
tm_status tm_check_output_place(const char *function, const tm_view *output, const tm_view *input);

/* Refuses two outputs of one shape that share a byte, or that mingle without interleaving evenly. */
tm_status tm_check_outputs_apart(const char *function, const tm_view *a, const tm_view *b);
