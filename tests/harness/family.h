/* What the harness needs to know of each family of operations. */
#pragma once

#include "expectation.h"
#include "launches.h"

enum { MOST_INPUTS = 5, MOST_OUTPUTS = 11 };

typedef struct {
    int input_count, output_count;
    buffer_layout inputs[MOST_INPUTS], outputs[MOST_OUTPUTS];
    bool is_reported; /* the call meets a bad index */
} case_layout;

typedef struct {
    void (*lay_out)(const test_case *c, case_layout *layout);

    /* Makes a host buffer for each input, and the answers for each output. */
    void (*prepare)(const test_case *c, const case_layout *layout, char **inputs, expectation *answers);

    tm_status (*call)(tm_context *context, const test_case *c, const tm_tensor *inputs,
                      const tm_tensor *outputs);
} case_family;

extern const case_family reduction_cases, copy_cases, conversion_cases, scan_cases;
extern const case_family segment_cases, move_cases, group_cases, bitwise_cases;

static inline bool case_is_copy(const test_case *c) {
    return c->op == TM_OP_TRANSPOSE || c->op == TM_OP_BROADCAST;
}

static inline const case_family *family_of(const test_case *c) {
    if (c->has_reference_bits)
        return &bitwise_cases;
    if (c->op == OP_CONVERT)
        return &conversion_cases;
    if (c->indexing.lengths || (c->op >= OP_GATHER && c->op <= OP_GROUP))
        return c->indexing.lengths ? &segment_cases : c->op == OP_GROUP ? &group_cases : &move_cases;
    return c->op >= OP_SCAN_SUM ? &scan_cases : case_is_copy(c) ? &copy_cases : &reduction_cases;
}

static inline case_layout lay_out_case(const test_case *c) {
    case_layout layout = {0};
    family_of(c)->lay_out(c, &layout);
    return layout;
}

/* For a context that only plans. */
static inline void make_up_addresses(char *inputs[MOST_INPUTS], char *outputs[MOST_OUTPUTS]) {
    for (uintptr_t i = 0; i < MOST_INPUTS + MOST_OUTPUTS; i++)
        *(i < MOST_INPUTS ? &inputs[i] : &outputs[i - MOST_INPUTS]) = made_up_address((1 + i) << 58);
}

/* Calls the case's operation on buffers where the context computes. */
tm_status call_case(tm_context *context, const test_case *c, const case_layout *layout, char *const *inputs,
                    char *const *outputs);

/* The same through a graph, in a build with CUDA. */
tm_status call_captured(const test_case *c, const case_layout *layout, char *const *inputs,
                        char *const *outputs);
