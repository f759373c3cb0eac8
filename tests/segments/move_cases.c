/* Gather and scatter as test cases. The case's shape is that of the tensor that is indexed. */
#include "cases.h"
#include "harness/random_layout.h"

#include <stdlib.h>
#include <string.h>

enum { IN_X, IN_INDICES, INPUTS };

/* The case with the shape of the tensor whose slices come in turn. */
static test_case in_turn(const test_case *c) {
    test_case resized = *c;
    resized.shape[axis_of(c)] = c->indexing.entries;
    return resized;
}

static void lay_out(const test_case *c, case_layout *layout) {
    const test_case resized = in_turn(c);
    const bool scatters = c->op == OP_SCATTER;
    layout->input_count = INPUTS;
    layout->output_count = 1;
    layout->inputs[IN_X] = layout_in_shape(scatters ? &resized : c, c->dtype, &c->x);
    layout->inputs[IN_INDICES] =
        lay_out_vector(c, c->index_dtype ? c->index_dtype : TM_I64, c->indexing.entries, 0);
    layout->outputs[0] = layout_in_shape(scatters ? c : &resized, c->dtype, &c->y);
    layout->is_reported =
        c->indexing.has_bad_indices && (scatters ? layout->inputs : layout->outputs)->count > 0;
}

/* A scatter's are distinct, and so no more than the axis is long. */
static int64_t *draw_indices(const test_case *c) {
    const int64_t size = c->shape[axis_of(c)], count = c->op == OP_SCATTER ? size : c->indexing.entries;
    int64_t *indices = allocate(count * (int64_t)sizeof *indices);
    uint64_t state = c->seed << 28;
    for (int64_t k = 0; k < count && size > 0; k++) {
        const int64_t other = random_below(&state, c->op == OP_SCATTER ? k + 1 : size);
        indices[k] = c->op == OP_SCATTER ? indices[other] : other;
        if (c->op == OP_SCATTER)
            indices[other] = k;
    }
    spoil_indices(c, indices, count, size);
    return indices;
}

static void prepare(const test_case *c, const case_layout *layout, char **inputs, expectation *answers) {
    const buffer_layout *x = &layout->inputs[IN_X], *y = layout->outputs;
    const bool scatters = c->op == OP_SCATTER;
    const int64_t size = c->shape[axis_of(c)], count = c->indexing.entries, bytes = y->element_size;
    int64_t *indices = draw_indices(c), *sources = list_offsets(x), inner = 1;
    test_case data = *c;
    data.data = DATA_BITS;
    inputs[IN_X] = make_input(&data, x);
    inputs[IN_INDICES] = make_vector(c, &layout->inputs[IN_INDICES], indices);
    *answers = start_expectation(y, false);
    answers->bit_for_bit = true;
    memset(answers->values, scatters ? POISON : 0, (size_t)(y->count * bytes));
    for (int axis = axis_of(c) + 1; axis < c->rank; axis++)
        inner *= c->shape[axis];
    for (int64_t i = 0; i < (scatters ? x : y)->count; i++) {
        const int64_t index = indices[i / inner % count];
        if (index < 0 || index >= size)
            continue;
        const int64_t indexed = (i / inner / count * size + index) * inner + i % inner;
        memcpy(answers->values + (scatters ? indexed : i) * bytes,
               inputs[IN_X] + sources[scatters ? i : indexed], (size_t)bytes);
    }
    free(sources);
    free(indices);
}

static tm_status call(tm_context *context, const test_case *c, const tm_tensor *x, const tm_tensor *y) {
    return (c->op == OP_SCATTER ? tm_scatter : tm_gather)(context, x, c->axes[0], &x[IN_INDICES], y);
}

const case_family move_cases = {lay_out, prepare, call};

test_case random_move(uint64_t seed, int64_t most_elements) {
    uint64_t state = scramble(seed);
    const bool round = one_in(&state, 4), scatters = one_in(&state, 2);
    test_case c = {scatters ? OP_SCATTER : OP_GATHER, (tm_dtype)(TM_F16 + random_below(&state, TM_BOOL)),
                   .axis_count = 1, .seed = seed};
    do
        choose_shape(&state, &c, most_elements, round);
    while (c.rank == 0);
    c.axes[0] = (int)random_below(&state, 2 * c.rank) - c.rank;
    const int64_t size = c.shape[axis_of(&c)];
    c.indexing.entries = one_in(&state, 2) ? size : random_below(&state, scatters ? size + 1 : 2 * size + 3);
    c.indexing.has_bad_indices = one_in(&state, 4) || size == 0;
    c.index_dtype = one_in(&state, 2) && size < INT32_MAX ? TM_I32 : TM_I64;
    c.index_base = one_in(&state, 3);
    const test_case resized = in_turn(&c);
    choose_view(&state, &c.x, c.rank, scatters ? resized.shape : c.shape, true, round);
    choose_view(&state, &c.y, c.rank, scatters ? c.shape : resized.shape, false, round);
    return c;
}

void check_every_index_kernel(void) {
    for (int i = 0; i < 4 * COUNT_OF(copied_dtypes); i++) {
        const test_case rows = {SHAPE(i % 2 ? 40 : 300, 77), AXES(0), .indexing.entries = i % 2 ? 33 : 290};
        const test_case columns = {SHAPE(i % 2 ? 40 : 300, 77), AXES(1), .indexing.entries = 70};
        test_case c = i / 2 % 2 ? rows : columns;
        c.op = i % 3 ? OP_GATHER : OP_SCATTER;
        c.dtype = copied_dtypes[i / 4];
        c.seed = (uint64_t)i;
        check_case(&c);
    }
    for (int64_t count = 100; count < 100000; count *= 200) /* the sort has kernels for each */
        check_case(
            &(test_case){OP_GROUP, TM_I32, SHAPE(count), .indexing = {.segments = 300, .has_order = true}});
}
