/* tm_group as test cases. The labels have the case's type and its shape, of rank 1. */
#include "cases.h"
#include "core/dtype.h"
#include "cpu/element.h"
#include "harness/random_layout.h"

#include <stdlib.h>

enum { IN_LABELS, IN_SCRATCH, INPUTS };

static void lay_out(const test_case *c, case_layout *layout) {
    const tm_dtype index_dtype = c->index_dtype ? c->index_dtype : TM_I64;
    layout->input_count = INPUTS;
    layout->output_count = 1 + c->indexing.has_order;
    layout->inputs[IN_LABELS] = lay_out_vector(c, c->dtype, c->shape[0], 0);
    layout->outputs[0] = lay_out_vector(c, index_dtype, c->indexing.segments + 1, 1);
    layout->outputs[1] = lay_out_vector(c, c->seed % 2 ? index_dtype : TM_I64, c->shape[0], 2);
    size_t bytes;
    assert_ok(tm_group_scratch_size(reference, TENSOR(NULL, c->dtype, c->shape[0]),
                                    TENSOR(NULL, index_dtype, c->indexing.segments + 1), NULL, &bytes));
    layout->inputs[IN_SCRATCH] = lay_out_vector(c, TM_U8, (int64_t)bytes, 3);
    place_buffer(&layout->inputs[IN_SCRATCH], &(test_view){.offset = (int64_t)(c->seed % 5)});
    layout->is_reported = c->indexing.has_bad_indices && c->shape[0] > 0;
}

typedef struct {
    int64_t group, position;
} member;

static int by_group(const void *a, const void *b) {
    const member *first = a, *second = b;
    const int64_t ahead =
        first->group != second->group ? first->group - second->group : first->position - second->position;
    return (ahead > 0) - (ahead < 0);
}

static void expect_entry(const test_case *c, const expectation *e, int64_t index, int64_t value) {
    tm_write_element(e->dtype, e->values + (size_t)index * tm_dtype_size(e->dtype), value + c->index_base);
}

/* A type that cannot hold a label saturates, so the answers follow from what was stored. */
static void prepare(const test_case *c, const case_layout *layout, char **inputs, expectation *answers) {
    const int64_t count = c->shape[0], groups = c->indexing.segments;
    int64_t *labels = allocate(count * (int64_t)sizeof *labels), *places = list_offsets(layout->inputs);
    uint64_t state = c->seed << 28;
    for (int64_t i = 0; i < count; i++)
        labels[i] = groups == 0 || one_in(&state, 10) ? -1 - random_below(&state, 300)
                                                      : random_below(&state, groups) >> c->seed % 4;
    spoil_indices(c, labels, count, groups);
    if (layout->is_reported)
        labels[0] = groups;
    inputs[IN_LABELS] = make_vector(c, layout->inputs, labels);
    inputs[IN_SCRATCH] = make_input_filler(TM_U8, layout->inputs[IN_SCRATCH].bytes);
    member *members = allocate(count * (int64_t)sizeof *members);
    for (int64_t i = 0; i < count; i++) {
        const long double label = tm_read_element(c->dtype, inputs[IN_LABELS] + places[i]) - c->index_base;
        members[i] = (member){label >= 0 && label < groups ? (int64_t)label : groups, i};
    }
    qsort(members, (size_t)count, sizeof *members, by_group);
    for (int i = 0; i < layout->output_count; i++)
        answers[i] = start_expectation(&layout->outputs[i], false);
    for (int64_t group = 0, before = 0; group <= groups; group++) {
        while (before < count && members[before].group < group)
            before++;
        expect_entry(c, &answers[0], group, before);
    }
    for (int64_t i = 0; c->indexing.has_order && i < count; i++)
        expect_entry(c, &answers[1], i, members[i].position);
    free(members);
    free(places);
    free(labels);
}

static tm_status call(tm_context *context, const test_case *c, const tm_tensor *x, const tm_tensor *y) {
    return tm_group(context, x, y, c->indexing.has_order ? &y[1] : NULL, x[IN_SCRATCH].data,
                    (size_t)x[IN_SCRATCH].shape[0]);
}

const case_family group_cases = {lay_out, prepare, call};

test_case random_grouping(uint64_t seed, int64_t most_elements) {
    uint64_t state = scramble(seed);
    test_case c = {OP_GROUP, (tm_dtype)(TM_I8 + random_below(&state, TM_U64 - TM_I8 + 1)), .rank = 1,
                   .seed = seed};
    c.shape[0] = random_below(&state, most_elements) >> random_below(&state, 2) * random_below(&state, 16);
    c.indexing.has_order = !one_in(&state, 4);
    c.indexing.has_bad_indices = one_in(&state, 4);
    c.indexing.segments =
        (c.dtype >= TM_U8) + (random_below(&state, most_elements) >> random_below(&state, 16));
    if (c.indexing.has_bad_indices && tm_dtype_size(c.dtype) <= 2) /* so that the type holds a bad one */
        c.indexing.segments %= 120;
    c.index_dtype = one_in(&state, 2) ? TM_I32 : TM_I64;
    c.index_base = one_in(&state, 3);
    return c;
}
