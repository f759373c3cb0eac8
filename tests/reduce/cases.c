#include "cases.h"

#include "core/dtype.h"
#include "cpu/element.h"

#include <math.h>
#include <stdlib.h>

const int reductions[8] = {TM_OP_SUM,       TM_OP_MIN,  TM_OP_MOMENTS, TM_OP_ARGMAX,
                           TM_OP_SUMMARIZE, TM_OP_MEAN, TM_OP_MAX,     TM_OP_ARGMIN};
const tm_dtype reducible_dtypes[13] = {TM_F16, TM_BF16, TM_F32, TM_F64, TM_U8,  TM_I32, TM_I64,
                                       TM_I8,  TM_I16,  TM_U16, TM_U32, TM_U64, TM_BOOL};

enum { IN_X, IN_Z, IN_MASK, INPUTS };

static bool has_z(const test_case *c) {
    return c->op == OP_DOT || c->op == OP_DISTANCE || c->op == OP_COVARIANCE;
}

void take_layout(test_case *c, const test_case *layout) {
    c->rank = layout->rank;
    c->axis_count = layout->axis_count;
    memcpy(c->shape, layout->shape, sizeof c->shape);
    memcpy(c->axes, layout->axes, sizeof c->axes);
    c->x = layout->x;
    c->period = layout->period;
}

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
    case OP_NORM:
    case OP_DISTANCE: return (output_list){1, {TM_STAT_NORM}};
    case OP_COVARIANCE:
        return (output_list){2 - c->omits_correlation, {TM_STAT_COVARIANCE, TM_STAT_CORRELATION}};
    case OP_PRODUCT: return (output_list){1, {TM_STAT_PRODUCT}};
    case OP_LOGSUMEXP: return (output_list){1, {TM_STAT_LOGSUMEXP}};
    case OP_ANY: return (output_list){1, {TM_STAT_ANY}};
    case OP_ALL: return (output_list){1, {TM_STAT_ALL}};
    case OP_SUM_AND_MEAN: return (output_list){2, {TM_STAT_SUM, TM_STAT_MEAN}};
    default:
        return (output_list){c->op == OP_WHOLE_SUMMARY ? 10 : 7,
                             {TM_STAT_MEAN, TM_STAT_VARIANCE, TM_STAT_DEVIATION, TM_STAT_COUNT, TM_STAT_SUM,
                              TM_STAT_MIN, TM_STAT_MAX, TM_STAT_WEIGHT_SUM, TM_STAT_ARGMIN, TM_STAT_ARGMAX}};
    }
}

static bool is_an_element(tm_statistic statistic) {
    return statistic == TM_STAT_MIN || statistic == TM_STAT_MAX || statistic == TM_STAT_EXTREME;
}

static bool may_wrap(tm_statistic statistic) {
    return statistic == TM_STAT_SUM || statistic == TM_STAT_PRODUCT;
}

/* The case's out_dtype, for the outputs that can have it. */
static tm_dtype output_dtype(const test_case *c, tm_statistic statistic) {
    tm_dtype real = tm_real_dtype(c->dtype);
    tm_dtype floating = tm_dtype_is_floating(c->out_dtype) ? c->out_dtype
                        : tm_dtype_is_floating(real)       ? real
                                                           : TM_F64;
    if (statistic == TM_STAT_COUNT || tm_is_position(statistic))
        return tm_is_position(statistic) && c->index_dtype ? c->index_dtype : TM_I64;
    if (statistic == TM_STAT_ANY || statistic == TM_STAT_ALL)
        return c->out_dtype ? TM_U8 : TM_BOOL;
    if (is_an_element(statistic))
        return statistic != TM_STAT_EXTREME && c->has_floating_ends ? floating : c->dtype;
    if (tm_dtype_is_complex(c->dtype) && statistic != TM_STAT_NORM)
        return floating == TM_F64 ? TM_C128 : TM_C64;
    if (may_wrap(statistic) && tm_dtype_is_integer(c->dtype) && !c->weights_dtype)
        return c->out_dtype ? c->out_dtype : TM_I64;
    return floating;
}

static void lay_out(const test_case *c, case_layout *layout) {
    const output_list outputs = outputs_of(c);
    layout->input_count = INPUTS;
    layout->inputs[IN_X] = layout_in_shape(c, c->dtype, &c->x);
    if (has_z(c) || c->weights_dtype)
        layout->inputs[IN_Z] = layout_in_shape(c, has_z(c) ? c->dtype : c->weights_dtype, &c->z);
    if (c->has_mask)
        layout->inputs[IN_MASK] = layout_in_shape(c, TM_BOOL, &c->mask);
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
        answers[i] = start_expectation(y, !tm_dtype_is_integer(y->dtype) && !is_an_element(statistic));
        answers[i].is_spread = statistic == TM_STAT_VARIANCE || statistic == TM_STAT_DEVIATION;
    }
}

void expect_group(const test_case *c, sample_list samples, int64_t group, expectation *answers) {
    const output_list outputs = outputs_of(c);
    answer found[MOST_OUTPUTS];
    answer_group(c, samples, outputs.count, outputs.statistic, found);
    for (int i = 0; i < outputs.count; i++) {
        const expectation *e = &answers[i];
        int64_t parts = tm_dtype_is_complex(output_dtype(c, outputs.statistic[i])) ? 2 : 1;
        for (int64_t part = 0, index = parts * group; part < parts; part++, index++) {
            size_t size = tm_dtype_size(e->dtype);
            char *value = e->values + (size_t)index * size;
            if (may_wrap(outputs.statistic[i]) && !e->slack)
                memcpy(value, &found[i].wrapped, size);
            else
                tm_write_element(e->dtype, value, part ? found[i].imaginary : found[i].value);
            if (e->slack)
                e->slack[index] = found[i].slack;
        }
    }
}

/* An input's element lies at the sum of its group's offset and its position's. */
typedef struct {
    const char *buffer;
    tm_dtype dtype;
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

/* Part 1 is the imaginary one. What a case lacks is 0. */
static long double value_in(const group_source *g, int input, int64_t position, size_t part) {
    const input_offsets *in = &g->inputs[input];
    tm_dtype real = tm_real_dtype(in->dtype);
    if (!in->buffer || (part && real == in->dtype))
        return 0;
    return tm_read_element(real, in->buffer + in->groups[g->group] + in->positions[position] +
                                     (part ? tm_dtype_size(real) : 0));
}

bool is_left_out(const test_case *c, long double x) {
    char missing[sizeof(double)];
    if (c->has_missing)
        tm_write_element(c->dtype, missing, c->missing);
    return (c->skips_nan && isnan(x)) || (c->has_missing && x == tm_read_element(c->dtype, missing));
}

static sample sample_of_group(const void *source, int64_t position) {
    const group_source *g = source;
    sample s = {value_in(g, IN_X, position, 0), value_in(g, IN_Z, position, 0), .position = position,
                .x_imaginary = value_in(g, IN_X, position, 1), .z_imaginary = value_in(g, IN_Z, position, 1)};
    s.copies = !is_left_out(g->c, s.x) && !(g->c->weights_dtype && s.z == 0) &&
               !(g->c->has_mask && value_in(g, IN_MASK, position, 0) == 0);
    return s;
}

/* A case whose x holds what that input should. */
static test_case data_of(const test_case *c, int input, tm_dtype dtype) {
    test_case data = *c;
    const value_list listed = input == IN_Z ? c->z_values : c->mask_values;
    if (input == IN_X)
        return data;
    data.dtype = dtype;
    data.seed += (uint64_t)input << 20;
    data.has_missing = false;
    if (listed.values) {
        data.data = DATA_LISTED;
        data.values = listed.values;
        data.value_count = listed.count;
    } else if (input == IN_MASK) {
        data.data = DATA_NOISE;
    } else if (c->weights_dtype) {
        data.data = c->weights_data ? c->weights_data : DATA_WEIGHTS;
        data.level = c->weights_level;
    }
    return data;
}

static void prepare(const test_case *c, const case_layout *layout, char **inputs, expectation *answers) {
    group_source g = {c};
    for (int i = 0; i < layout->input_count; i++) {
        const buffer_layout *input = &layout->inputs[i];
        if (!input->dtype)
            continue;
        const test_case data = data_of(c, i, input->dtype);
        inputs[i] = make_input(&data, input);
        g.inputs[i] = (input_offsets){inputs[i], input->dtype, offsets_along(c, input, false),
                                      offsets_along(c, input, true)};
    }
    start_reduced_answers(c, layout, answers);
    for (int64_t groups = layout->outputs->count; g.group < groups; g.group++)
        expect_group(c, (sample_list){layout->inputs->count / groups, sample_of_group, &g}, g.group, answers);
    for (int i = 0; i < layout->input_count; i++) {
        free(g.inputs[i].groups);
        free(g.inputs[i].positions);
    }
}

tm_summary summary_of_case(const test_case *c, const tm_tensor *x, const tm_tensor *y) {
    const output_list outputs = outputs_of(c);
    tm_summary s = {sizeof s,
                    .correction = c->correction,
                    .skip_nan = c->skips_nan,
                    .where = c->has_mask ? &x[IN_MASK] : NULL,
                    .weights = c->weights_dtype ? &x[IN_Z] : NULL,
                    .missing = c->has_missing ? &c->missing : NULL,
                    .nan_if_empty = c->nan_if_empty};
    const tm_tensor **const fields[] = {&s.count,    &s.sum,       &s.min,        &s.max,    &s.mean,
                                        &s.variance, &s.deviation, &s.weight_sum, &s.argmin, &s.argmax};
    for (int i = 0; i < outputs.count; i++)
        *fields[outputs.statistic[i]] = &y[i];
    s.total = y[outputs.count].dtype ? &y[outputs.count] : NULL;
    return s;
}

static tm_status summarize(tm_context *context, const test_case *c, const tm_tensor *x, const tm_tensor *y) {
    const tm_summary s = summary_of_case(c, x, y);
    return tm_summarize(context, x, c->axis_count, c->axes, &s);
}

static tm_status call(tm_context *context, const test_case *c, const tm_tensor *x, const tm_tensor *y) {
    switch (c->op) {
    case TM_OP_SUM: return tm_reduce_sum(context, x, c->axis_count, c->axes, y);
    case TM_OP_MEAN: return tm_reduce_mean(context, x, c->axis_count, c->axes, y);
    case TM_OP_MIN: return tm_reduce_min(context, x, c->axis_count, c->axes, y);
    case TM_OP_MAX: return tm_reduce_max(context, x, c->axis_count, c->axes, y);
    case TM_OP_MOMENTS:
        if (c->skips_nan || c->has_mask || c->has_missing || c->weights_dtype)
            return summarize(context, c, x, y);
        return tm_moments(context, x, c->axis_count, c->axes, c->correction, &y[0], &y[1]);
    case TM_OP_ARGMIN: return tm_reduce_argmin(context, x, c->axis_count, c->axes, &y[1], &y[0]);
    case TM_OP_ARGMAX: return tm_reduce_argmax(context, x, c->axis_count, c->axes, &y[1], &y[0]);
    case OP_DOT: return tm_reduce_dot(context, x, &x[1], c->axis_count, c->axes, y);
    case OP_NORM: return tm_reduce_norm(context, x, c->axis_count, c->axes, c->norm, y);
    case OP_DISTANCE: return tm_reduce_distance(context, x, &x[1], c->axis_count, c->axes, c->norm, y);
    case OP_COVARIANCE:
        return tm_covariance(context, x, &x[1], c->axis_count, c->axes, c->correction, y,
                             c->omits_correlation ? NULL : &y[1]);
    case OP_PRODUCT: return tm_reduce_product(context, x, c->axis_count, c->axes, y);
    case OP_LOGSUMEXP: return tm_reduce_logsumexp(context, x, c->axis_count, c->axes, y);
    case OP_ANY: return tm_reduce_any(context, x, c->axis_count, c->axes, y);
    case OP_ALL: return tm_reduce_all(context, x, c->axis_count, c->axes, y);
    default: return summarize(context, c, x, y);
    }
}

const case_family reduction_cases = {lay_out, prepare, call};
