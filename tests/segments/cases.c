/* Statistics by segment as test cases. The reductions' cases supply the data and the oracle. */
#include "cases.h"

#include "core/dtype.h"
#include "cpu/element.h"
#include "harness/random_layout.h"
#include "reduce/cases.h"

#include <math.h>
#include <stdlib.h>

enum { IN_X, IN_WEIGHTS, IN_MASK };

buffer_layout lay_out_vector(const test_case *c, tm_dtype dtype, int64_t count, int which) {
    static const int64_t strides[] = {1, 1, 1, 1, 1, 1, 3, -1};
    const uint64_t bits = scramble(c->seed + (uint64_t)which * 1000);
    buffer_layout layout = {dtype, 1, {count}};
    place_buffer(&layout, &(test_view){true, {strides[bits % COUNT_OF(strides)]}, (int64_t)(bits >> 62)});
    return layout;
}

char *make_vector(const test_case *c, const buffer_layout *layout, const int64_t *values) {
    char *buffer = make_input_filler(layout->dtype, layout->bytes);
    int64_t *places = list_offsets(layout);
    for (int64_t i = 0; i < layout->count; i++)
        tm_write_element(layout->dtype, buffer + places[i], (long double)values[i] + c->index_base);
    free(places);
    return buffer;
}

void spoil_indices(const test_case *c, int64_t *indices, int64_t count, int64_t size) {
    const int64_t bad[] = {size, -1, (1LL << 32) + 1, INT64_MIN, INT64_MAX, size + 77};
    uint64_t state = c->seed << 20;
    const int64_t rarity = 1 + random_below(&state, one_in(&state, 2) ? 4 : 1000);
    for (int64_t i = 0; c->indexing.has_bad_indices && i < count; i++)
        if (i == 0 || one_in(&state, rarity))
            indices[i] = bad[random_below(&state, COUNT_OF(bad))];
}

static int64_t entries_of(const test_case *c) {
    return c->indexing.has_order ? c->indexing.entries : c->shape[axis_of(c)];
}

/* The reduction over the whole axis, with dense outputs. */
static test_case unsegmented(const test_case *c) {
    test_case whole = *c;
    whole.indexing.lengths = NO_SEGMENTS;
    whole.keeps_axes = true;
    whole.y = (test_view){0};
    return whole;
}

static void lay_out(const test_case *c, case_layout *layout) {
    const test_case whole = unsegmented(c);
    *layout = lay_out_case(&whole);
    layout->input_count = SEGMENT_ORDER + 1;
    layout->inputs[SEGMENT_OFFSETS] =
        lay_out_vector(c, c->index_dtype ? c->index_dtype : TM_I64, c->indexing.segments + 1, 0);
    if (c->indexing.has_order)
        layout->inputs[SEGMENT_ORDER] = lay_out_vector(
            c, c->seed % 2 && c->shape[axis_of(c)] < INT32_MAX ? TM_I32 : TM_I64, c->indexing.entries, 1);
    for (buffer_layout *y = layout->outputs; y < layout->outputs + layout->output_count; y++) {
        y->shape[axis_of(c)] = c->indexing.segments;
        place_buffer(y, &c->y);
    }
    layout->is_reported =
        c->indexing.has_bad_indices && layout->inputs[SEGMENT_ORDER].count > 0 && layout->outputs->count > 0;
}

static double draw_length(segment_lengths kind, uint64_t *state) {
    const double uniform = (double)((random_bits(state) >> 11) + 1) * 0x1p-53;
    switch (kind) {
    case EVEN_SEGMENTS: return 1;
    case SKEWED_SEGMENTS: return 1 / uniform;
    case MOSTLY_EMPTY_SEGMENTS: return uniform < 0.002 ? uniform : 0;
    default: return -log(uniform);
    }
}

/* Now and then they leave out entries at both ends, unless those might be the bad ones. */
static int64_t *draw_offsets(const test_case *c) {
    const int64_t segments = c->indexing.segments, entries = entries_of(c);
    uint64_t state = c->seed << 24;
    const bool has_margins = !c->indexing.has_bad_indices && c->seed % 3 == 1;
    const int64_t first = has_margins ? random_below(&state, entries / 2 + 1) : 0;
    const int64_t used = entries - first - (has_margins ? random_below(&state, entries / 2 + 1) : 0);
    double *ends = allocate((segments + 1) * (int64_t)sizeof *ends);
    for (int64_t s = 0; s < segments; s++)
        ends[s + 1] = ends[s] + draw_length(c->indexing.lengths, &state) + (s == segments / 2 ? 0x1p-40 : 0);
    int64_t *offsets = allocate((segments + 1) * (int64_t)sizeof *offsets);
    for (int64_t s = 0; s <= segments; s++)
        offsets[s] = first + (s > 0 ? llround(ends[s] / ends[segments] * (double)used) : 0);
    free(ends);
    return offsets;
}

static int64_t *draw_order(const test_case *c) {
    const int64_t entries = entries_of(c), size = c->shape[axis_of(c)];
    int64_t *order = allocate(entries * (int64_t)sizeof *order);
    uint64_t state = c->seed << 28;
    for (int64_t k = 0; k < entries; k++)
        order[k] = c->indexing.has_order && size > 0 ? random_below(&state, size) : k;
    if (c->indexing.has_order)
        spoil_indices(c, order, entries, size);
    return order;
}

/* One segment of one column. */
typedef struct {
    const test_case *c;
    const case_layout *layout;
    char *const *inputs;
    const int64_t *entries;
    int64_t index[TM_MAX_RANK];
} segment_source;

static long double value_in(const segment_source *s, int input, int64_t slice, size_t part) {
    const buffer_layout *layout = &s->layout->inputs[input];
    if (!layout->dtype || (part && !tm_dtype_is_complex(layout->dtype)))
        return !part;
    const char *element = s->inputs[input] + layout->origin + part * (size_t)layout->element_size / 2;
    for (int axis = 0; axis < layout->rank; axis++)
        if (layout->shape[axis] > 1)
            element += (axis == axis_of(s->c) ? slice : s->index[axis]) * layout->strides[axis] *
                       layout->element_size;
    return tm_read_element(tm_real_dtype(layout->dtype), element);
}

static sample sample_of_segment(const void *source, int64_t entry) {
    const segment_source *s = source;
    const int64_t slice = s->entries[entry];
    if (slice < 0 || slice >= s->c->shape[axis_of(s->c)])
        return (sample){0};
    sample found = {value_in(s, IN_X, slice, 0), value_in(s, IN_WEIGHTS, slice, 0), .position = slice,
                    .x_imaginary = value_in(s, IN_X, slice, 1)};
    found.copies = !is_left_out(s->c, found.x) && found.z != 0 && value_in(s, IN_MASK, slice, 0) != 0;
    return found;
}

static void make_data(const test_case *c, char **inputs) {
    const test_case whole = unsegmented(c);
    const case_layout layout = lay_out_case(&whole);
    expectation unused[MOST_OUTPUTS];
    reduction_cases.prepare(&whole, &layout, inputs, unused);
    for (int i = 0; i < layout.output_count; i++) {
        free(unused[i].values);
        free(unused[i].slack);
    }
}

static void prepare(const test_case *c, const case_layout *layout, char **inputs, expectation *answers) {
    int64_t *offsets = draw_offsets(c), *order = draw_order(c);
    make_data(c, inputs);
    inputs[SEGMENT_OFFSETS] = make_vector(c, &layout->inputs[SEGMENT_OFFSETS], offsets);
    if (c->indexing.has_order)
        inputs[SEGMENT_ORDER] = make_vector(c, &layout->inputs[SEGMENT_ORDER], order);
    start_reduced_answers(c, layout, answers);
    const buffer_layout *y = layout->outputs;
    for (int64_t group = 0; group < y->count; group++) {
        segment_source source = {c, layout, inputs};
        for (int64_t axis = y->rank - 1, rest = group; axis >= 0; rest /= y->shape[axis--])
            source.index[axis] = rest % y->shape[axis];
        const int64_t *bounds = offsets + source.index[axis_of(c)];
        source.entries = order + bounds[0];
        expect_group(c, (sample_list){bounds[1] - bounds[0], sample_of_segment, &source}, group, answers);
    }
    free(offsets);
    free(order);
}

static tm_status call(tm_context *context, const test_case *c, const tm_tensor *x, const tm_tensor *y) {
    const tm_summary summary = summary_of_case(c, x, y);
    return tm_summarize_segments(context, x, c->axes[0], &x[SEGMENT_OFFSETS],
                                 c->indexing.has_order ? &x[SEGMENT_ORDER] : NULL, &summary);
}

const case_family segment_cases = {lay_out, prepare, call};

static bool is_a_summary(int op) {
    return (op <= TM_OP_SUMMARIZE && op != TM_OP_ARGMIN && op != TM_OP_ARGMAX) || op >= OP_SUM_AND_MEAN;
}

/* Takes its statistics, types, data and inputs from a random reduction. */
test_case random_segments(uint64_t seed, int64_t most_elements) {
    uint64_t state = scramble(~seed);
    test_case c;
    do
        c = random_reduction(random_bits(&state) >> 16, most_elements);
    while (!is_a_summary(c.op) || c.rank == 0);
    c.axis_count = 1;
    c.axes[0] = (int)random_below(&state, c.rank);
    for (int axis = 0, prefers_long = !one_in(&state, 4); prefers_long && axis < c.rank; axis++)
        c.axes[0] = c.shape[axis] > c.shape[c.axes[0]] ? axis : c.axes[0];
    const int64_t size = c.shape[c.axes[0]];
    c.index_dtype = size < INT32_MAX / 2 ? c.index_dtype : TM_I64;
    c.indexing.lengths = (segment_lengths)(EVEN_SEGMENTS + random_below(&state, MOSTLY_EMPTY_SEGMENTS));
    c.indexing.has_order = one_in(&state, 3);
    c.indexing.entries = random_below(&state, size + size / 2 + 3);
    c.indexing.has_bad_indices = c.indexing.has_order && (one_in(&state, 3) || size == 0);
    c.indexing.segments = !one_in(&state, 50) + (random_below(&state, size + 3) >> random_below(&state, 10));
    int64_t shape[TM_MAX_RANK];
    memcpy(shape, c.shape, sizeof shape);
    shape[c.axes[0]] = c.indexing.segments;
    choose_view(&state, &c.y, c.rank, shape, false, false);
    c.axes[0] -= one_in(&state, 4) ? c.rank : 0;
    return c;
}

void check_every_segment_stamp(test_case c) {
    static const int ops[] = {TM_OP_SUM,       TM_OP_MAX,       TM_OP_MOMENTS,
                              TM_OP_SUMMARIZE, OP_SUM_AND_MEAN, OP_WHOLE_SUMMARY};
    static const tm_dtype dtypes[] = {TM_F16, TM_BF16, TM_F32, TM_F64, TM_I32, TM_I64};
    for (int i = 0; i < COUNT_OF(ops) * COUNT_OF(dtypes); i++, c.seed++) {
        c.op = ops[i % COUNT_OF(ops)];
        c.dtype = dtypes[i / COUNT_OF(ops)];
        c.has_mask = c.op >= OP_SUM_AND_MEAN;
        c.weights_dtype = c.op == OP_WHOLE_SUMMARY ? TM_F32 : 0;
        check_case(&c);
    }
}
