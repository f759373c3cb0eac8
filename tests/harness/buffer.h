/* A tensor of a test case, in a host buffer with guard regions on both sides. */
#pragma once

#include "case.h"

enum { POISON = 0xf7 }; /* as any type, far from every answer of the tests */

typedef struct {
    tm_dtype dtype;
    int rank;
    int64_t shape[TM_MAX_RANK], strides[TM_MAX_RANK];
    bool strided;
    int64_t element_size, count;
    int64_t origin, bytes; /* of element 0, and of the whole buffer */
} buffer_layout;

buffer_layout input_layout(const test_case *c);
buffer_layout output_layout(const test_case *c, int output);

/* What the case's outputs hold, in the order of its answers. A copy's counts as TM_STAT_EXTREME. */
typedef struct {
    int count;
    tm_statistic statistic[TM_MAX_OUTPUTS];
} output_list;

output_list outputs_of(const test_case *c);

tm_tensor tensor_at(const buffer_layout *layout, char *buffer);

/* Each element's byte offset in the buffer, in row-major order. */
int64_t *list_offsets(const buffer_layout *layout);

bool case_lists_axis(const test_case *c, int axis);

static inline bool case_is_copy(const test_case *c) {
    return c->op == TM_OP_TRANSPOSE || c->op == TM_OP_BROADCAST;
}

/* The position of a group's step or outlier, or of about the end of its leading NaNs. */
int64_t turning_point(const test_case *c, int64_t length);

/* What the case's data holds at a position of a group, given random bits. */
long double case_value(const test_case *c, int64_t position, int64_t length, uint64_t bits);

/* What lies around an input's elements: poison, or NaN for a floating type. */
char *make_input_filler(const test_case *c, int64_t bytes);

char *make_input(const test_case *c, const buffer_layout *layout);

/* Calls the case's operation. */
tm_status call_case(tm_context *context, const test_case *c, const tm_tensor *x, const tm_tensor *y);

/* The same through a graph, in a build with CUDA. There is a layout and a buffer for each output. */
tm_status call_captured(const test_case *c, const buffer_layout *x, char *input, const buffer_layout *y,
                        char *const outputs[TM_MAX_OUTPUTS], int output_count);
