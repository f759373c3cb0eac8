#include "cases.h"

#include "core/dtype.h"
#include "cpu/element.h"
#include "harness/random_layout.h"

#include <math.h>
#include <stdlib.h>

const int reductions[8] = {TM_OP_SUM,       TM_OP_MIN,  TM_OP_MOMENTS, TM_OP_ARGMAX,
                           TM_OP_SUMMARIZE, TM_OP_MEAN, TM_OP_MAX,     TM_OP_ARGMIN};
const tm_dtype reducible_dtypes[10] = {TM_F16, TM_BF16, TM_F32, TM_F64, TM_U8,
                                       TM_I32, TM_I64,  TM_I8,  TM_I16, TM_U16};

/* What the case's outputs hold, in the order of its answers. */
typedef struct {
    int count;
    tm_statistic statistic[MOST_OUTPUTS];
} output_list;

static output_list outputs_of(const test_case *c) {
    switch (c->op) {
    case TM_OP_SUM: return (output_list){1, {TM_STAT_SUM}};
    case TM_OP_MEAN: return (output_list){1, {TM_STAT_MEAN}};
    case TM_OP_MIN: return (output_list){1, {TM_STAT_MIN}};
    case TM_OP_MAX: return (output_list){1, {TM_STAT_MAX}};
    case TM_OP_MOMENTS: return (output_list){2, {TM_STAT_MEAN, TM_STAT_VARIANCE}};
    case TM_OP_ARGMIN: return (output_list){2, {TM_STAT_ARGMIN, TM_STAT_EXTREME}};
    case TM_OP_ARGMAX: return (output_list){2, {TM_STAT_ARGMAX, TM_STAT_EXTREME}};
    case OP_DOT: return (output_list){1, {TM_STAT_DOT}};
    default:
        return (output_list){7,
                             {TM_STAT_MEAN, TM_STAT_VARIANCE, TM_STAT_DEVIATION, TM_STAT_COUNT, TM_STAT_SUM,
                              TM_STAT_MIN, TM_STAT_MAX}};
    }
}

static bool is_an_element(tm_statistic statistic) {
    return statistic == TM_STAT_MIN || statistic == TM_STAT_MAX || statistic == TM_STAT_EXTREME;
}

static tm_dtype output_dtype(const test_case *c, tm_statistic statistic) {
    if (statistic == TM_STAT_COUNT || statistic == TM_STAT_ARGMIN || statistic == TM_STAT_ARGMAX)
        return TM_I64;
    if (is_an_element(statistic))
        return c->dtype;
    if (c->out_dtype || tm_dtype_is_floating(c->dtype))
        return c->out_dtype ? c->out_dtype : c->dtype;
    return statistic == TM_STAT_SUM ? TM_I64 : TM_F64;
}

static void lay_out(const test_case *c, case_layout *layout) {
    const output_list outputs = outputs_of(c);
    layout->inputs[layout->input_count++] = layout_in_shape(c, c->dtype, &c->x);
    if (c->op == OP_DOT)
        layout->inputs[layout->input_count++] = layout_in_shape(c, c->dtype, &c->z);
    for (layout->output_count = 0; layout->output_count < outputs.count; layout->output_count++) {
        buffer_layout *y = &layout->outputs[layout->output_count];
        y->dtype = output_dtype(c, outputs.statistic[layout->output_count]);
        for (int axis = 0; axis < c->rank; axis++)
            if (c->keeps_axes || !case_lists_axis(c, axis))
                y->shape[y->rank++] = case_lists_axis(c, axis) ? 1 : c->shape[axis];
        place_buffer(y, &c->y);
    }
}

void start_reduced_answers(const test_case *c, const case_layout *layout, expectation *answers) {
    const output_list outputs = outputs_of(c);
    for (int i = 0; i < outputs.count; i++) {
        tm_statistic statistic = outputs.statistic[i];
        const buffer_layout *y = &layout->outputs[i];
        answers[i] = start_expectation(y, tm_dtype_is_floating(y->dtype) && !is_an_element(statistic));
        answers[i].is_spread = statistic == TM_STAT_VARIANCE || statistic == TM_STAT_DEVIATION;
    }
}

void expect_group(const test_case *c, sample_list samples, int64_t group, expectation *answers) {
    const output_list outputs = outputs_of(c);
    answer found[MOST_OUTPUTS];
    answer_group(c, samples, outputs.count, outputs.statistic, found);
    for (int i = 0; i < outputs.count; i++) {
        size_t size = tm_dtype_size(answers[i].dtype);
        char *value = answers[i].values + (size_t)group * size;
        if (outputs.statistic[i] == TM_STAT_SUM && !answers[i].slack)
            memcpy(value, &found[i].wrapped, size);
        else
            tm_write_element(answers[i].dtype, value, found[i].value);
        if (answers[i].slack)
            answers[i].slack[group] = found[i].slack;
    }
}

/* An input's element lies at the sum of its group's offset and its position's. */
typedef struct {
    const char *buffer;
    int64_t *groups, *positions;
} input_offsets;

static int64_t *offsets_along(const test_case *c, const buffer_layout *input, bool reduced) {
    buffer_layout part = *input;
    part.origin = reduced ? 0 : input->origin;
    part.count = 1;
    for (int axis = 0; axis < c->rank; axis++) {
        part.strides[axis] = input->shape[axis] == 1 ? 0 : input->strides[axis];
        part.shape[axis] = case_lists_axis(c, axis) == reduced ? c->shape[axis] : 1;
        part.count *= part.shape[axis];
    }
    return list_offsets(&part);
}

typedef struct {
    const test_case *c;
    input_offsets inputs[MOST_INPUTS];
    int64_t group;
} group_source;

static const char *element_of(const group_source *g, int input, int64_t position) {
    const input_offsets *offsets = &g->inputs[input];
    return offsets->buffer + offsets->groups[g->group] + offsets->positions[position];
}

static sample sample_of_group(const void *source, int64_t position) {
    const group_source *g = source;
    sample s = {tm_read_element(g->c->dtype, element_of(g, 0, position)), .position = position};
    s.z = g->inputs[1].buffer ? tm_read_element(g->c->dtype, element_of(g, 1, position)) : 0;
    s.copies = !(g->c->skips_nan && isnan(s.x));
    return s;
}

static void prepare(const test_case *c, const case_layout *layout, char **inputs, expectation *answers) {
    group_source g = {c};
    for (int i = 0; i < layout->input_count; i++) {
        test_case data = *c;
        data.seed += (uint64_t)i << 20;
        inputs[i] = make_input(&data, &layout->inputs[i]);
        g.inputs[i] = (input_offsets){inputs[i], offsets_along(c, &layout->inputs[i], false),
                                      offsets_along(c, &layout->inputs[i], true)};
    }
    start_reduced_answers(c, layout, answers);
    for (int64_t groups = layout->outputs->count; g.group < groups; g.group++)
        expect_group(c, (sample_list){layout->inputs->count / groups, sample_of_group, &g}, g.group, answers);
    for (int i = 0; i < layout->input_count; i++) {
        free(g.inputs[i].groups);
        free(g.inputs[i].positions);
    }
}

static tm_status call(tm_context *context, const test_case *c, const tm_tensor *x, const tm_tensor *y) {
    switch (c->op) {
    case TM_OP_SUM: return tm_reduce_sum(context, x, c->axis_count, c->axes, y);
    case TM_OP_MEAN: return tm_reduce_mean(context, x, c->axis_count, c->axes, y);
    case TM_OP_MIN: return tm_reduce_min(context, x, c->axis_count, c->axes, y);
    case TM_OP_MAX: return tm_reduce_max(context, x, c->axis_count, c->axes, y);
    case TM_OP_MOMENTS: return tm_moments(context, x, c->axis_count, c->axes, c->correction, &y[0], &y[1]);
    case TM_OP_ARGMIN: return tm_reduce_argmin(context, x, c->axis_count, c->axes, &y[1], &y[0]);
    case TM_OP_ARGMAX: return tm_reduce_argmax(context, x, c->axis_count, c->axes, &y[1], &y[0]);
    case OP_DOT: return tm_reduce_dot(context, x, &x[1], c->axis_count, c->axes, y);
    default:
        return tm_summarize(context, x, c->axis_count, c->axes,
                            TM_SUMMARY(.mean = &y[0], .variance = &y[1], .deviation = &y[2], .count = &y[3],
                                       .sum = &y[4], .min = &y[5], .max = &y[6], .correction = c->correction,
                                       .skip_nan = c->skips_nan));
    }
}

const case_family reduction_cases = {lay_out, prepare, call};

test_case random_reduction(uint64_t seed, int64_t most_elements) {
    uint64_t state = random_bits(&(uint64_t){seed});
    bool round = one_in(&state, 4);
    test_case c = {.seed = seed};
    c.op = reductions[random_below(&state, COUNT_OF(reductions))];
    c.dtype = reducible_dtypes[random_below(&state, COUNT_OF(reducible_dtypes))];
    if (one_in(&state, 5)) {
        c.op = OP_DOT;
        c.dtype = (tm_dtype)(TM_F16 + random_below(&state, 4));
    }
    choose_shape(&state, &c, most_elements, round);
    if (one_in(&state, 2))
        c.out_dtype = (tm_dtype)(TM_F16 + random_below(&state, 4));
    c.correction = one_in(&state, 2) ? 0 : (double)random_below(&state, 5) / 2;
    c.accumulation = one_in(&state, 4) ? TM_ACCUMULATE_FAST : TM_ACCUMULATE_WIDE;
    c.data = one_in(&state, 2) ? DATA_NOISE : tm_dtype_is_floating(c.dtype) ? DATA_OFFSET : DATA_BITS;
    c.level = 100;
    c.skips_nan = c.op == TM_OP_SUMMARIZE && one_in(&state, 2);
    bool finds_position = c.op == TM_OP_ARGMIN || c.op == TM_OP_ARGMAX;
    if (finds_position || c.skips_nan)
        c.data = one_in(&state, 3) ? c.data : finds_position && !one_in(&state, 4) ? DATA_TIES : DATA_MISSING;
    for (int axis = 0; axis < c.rank; axis++)
        c.shape[axis] += finds_position && c.shape[axis] == 0;

    int order[TM_MAX_RANK] = {0};
    int64_t with_ones[TM_MAX_RANK], dropped[TM_MAX_RANK];
    random_order(&state, c.rank, order);
    for (int i = 0; i < c.rank; i++) {
        bool reduced = one_in(&state, 2);
        with_ones[order[i]] = reduced ? -1 : c.shape[order[i]];
        if (reduced)
            c.axes[c.axis_count++] = one_in(&state, 4) ? order[i] - c.rank : order[i];
    }
    for (int axis = 0, kept = 0; axis < c.rank; axis++) {
        if (with_ones[axis] >= 0)
            dropped[kept++] = with_ones[axis];
        else
            with_ones[axis] = 1;
    }
    c.keeps_axes = one_in(&state, 2);
    choose_view(&state, &c.x, c.rank, c.shape, true, round);
    choose_view(&state, &c.y, c.keeps_axes ? c.rank : c.rank - c.axis_count,
                c.keeps_axes ? with_ones : dropped, false, false);
    choose_repeating_view(&state, &c, &c.z, round);
    return c;
}
