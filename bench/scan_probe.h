/* Checks a scan. Each group is cut into parts, which are tallied and then checked side by side. */
#pragma once

#include "probe.h"

typedef struct {
    double value, magnitude; /* the second is the same of absolute values: the scale of the errors */
    double gain;             /* a recurrence's */
    uint64_t product;        /* of integers, modulo 2^64 */
} scan_tally;

ANYWHERE scan_tally empty_scan_tally(operation_kind op) {
    double value = op == OP_CUMMIN                            ? INFINITY
                   : op == OP_CUMMAX || op == OP_LOGCUMSUMEXP ? -INFINITY
                                                              : (double)(op == OP_CUMPROD);
    scan_tally t = {value, 0, 1, 1};
    return t;
}

ANYWHERE void append_scan_tally(operation_kind op, scan_tally *t, scan_tally next) {
    switch (op) {
    case OP_CUMMIN: t->value = fmin(t->value, next.value); break;
    case OP_CUMMAX: t->value = fmax(t->value, next.value); break;
    case OP_CUMPROD:
        t->value *= next.value;
        t->magnitude = fabs(t->value);
        t->product *= next.product;
        break;
    case OP_LOGCUMSUMEXP:
        t->value = fmax(t->value, next.value) + log1p(exp(-fabs(t->value - next.value)));
        t->magnitude = 0x1p16; /* its exponentials may be in float */
        break;
    default:
        t->value = next.gain * t->value + next.value;
        t->magnitude = fabs(next.gain) * t->magnitude + next.magnitude;
        t->gain *= next.gain;
        break;
    }
}

ANYWHERE bool prefix_is_right(const probe *p, int64_t output, scan_tally t) {
    double got = value_at(p->y_dtype, p->y[0], output);
    if (p->op == OP_CUMPROD && p->y_dtype == TM_I64)
        return ((const uint64_t *)p->y[0])[output] == t.product;
    if (isinf(t.value) && p->y_dtype > TM_F64) /* the extreme of no elements is the far end of the type */
        return p->y_dtype == TM_BOOL ? got == (t.value > 0) : is_nearest_integer(p, output, t.value, 0);
    if (isinf(t.value) || p->op == OP_CUMMIN || p->op == OP_CUMMAX || p->y_dtype == TM_I64)
        return got == t.value;
    return is_near(p, got, t.value, p->element_size == 2 ? 0x1p-16 * t.magnitude : t.magnitude);
}

/* Appends one of a group's parts to `t`. If `checks`, returns how many of its results are wrong. */
ANYWHERE int64_t follow_part(const probe *p, int64_t group, int64_t part, int64_t parts, scan_tally *t,
                             bool checks) {
    int64_t x_start = walk_to(&p->groups, group), y_start = walk_to(&p->outputs, group), wrong = 0;
    int64_t length = p->positions.count;
    for (int64_t step = length * part / parts; step < length * (part + 1) / parts; step++) {
        const int64_t i = p->is_reversed ? length - 1 - step : step;
        double x = value_at(p->x_dtype, p->x, x_start + walk_to(&p->positions, i));
        scan_tally one = {x, fabs(x), other_at(&p->others[IN_Z], group, i, 1), (uint64_t)(int64_t)x};
        const scan_tally before = *t;
        append_scan_tally(p->op, t, one);
        wrong += checks && !prefix_is_right(p, y_start + i * p->output_step, p->is_exclusive ? before : *t);
    }
    return wrong;
}
