/* A tensor of a test case, in a host buffer with guard regions on both sides. */
#pragma once

#include "case.h"

enum { POISON = 0xf7 }; /* as any type, far from every answer of the tests */

typedef struct {
    tm_dtype dtype; /* 0 for a tensor that the call lacks */
    int rank;
    int64_t shape[TM_MAX_RANK], strides[TM_MAX_RANK];
    bool strided;
    int64_t element_size, count;
    int64_t origin, bytes; /* of element 0, and of the whole buffer */
} buffer_layout;

/* Completes a layout that has its type and shape. */
void place_buffer(buffer_layout *layout, const test_view *view);

/* A tensor of the case's shape, but for size 1 where the view repeats. */
buffer_layout layout_in_shape(const test_case *c, tm_dtype dtype, const test_view *view);

tm_tensor tensor_at(const buffer_layout *layout, char *buffer);

/* Each element's byte offset in the buffer, in row-major order. */
int64_t *list_offsets(const buffer_layout *layout);

bool case_lists_axis(const test_case *c, int axis);

/* The position of a group's step or outlier, or of about the end of its leading NaNs. */
int64_t turning_point(const test_case *c, int64_t length);

/* What the case's data holds at a position of a group, given random bits. */
long double case_value(const test_case *c, int64_t position, int64_t length, uint64_t bits);

/* What lies around an input's elements: poison, or NaN for a floating type. */
char *make_input_filler(tm_dtype dtype, int64_t bytes);

/* A buffer that holds the case's data, by position along its listed axes. */
char *make_input(const test_case *c, const buffer_layout *layout);
