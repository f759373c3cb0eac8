/* Makes the benchmark's data and checks its results, on the CPU and the GPU alike, with code that shares
 * nothing with the library. It guards against timing a wrong answer; the tests hold the exact bounds. */
#pragma once

#include "case.h"
#include "random.h"

#include <math.h>
#include <string.h>

/* Eight bytes of an input. Floats have either sign and a magnitude from 1/8 to 2. */
ANYWHERE uint64_t random_word(tm_dtype dtype, uint64_t index) {
    uint64_t bits = scramble(index);
    switch (dtype) {
    case TM_F16: return (bits & 0x8fff8fff8fff8fffU) | 0x3000300030003000U;
    case TM_BF16: return (bits & 0x81ff81ff81ff81ffU) | 0x3e003e003e003e00U;
    case TM_F32: return (bits & 0x81ffffff81ffffffU) | 0x3e0000003e000000U;
    case TM_F64: return (bits & 0x803fffffffffffffU) | 0x3fc0000000000000U;
    case TM_I64: return (bits >> 32) - (1U << 31);
    default: return bits;
    }
}

ANYWHERE double half_value(uint16_t bits, int fraction_bits) {
    int bias = (1 << (14 - fraction_bits)) - 1, exponent = (bits & 0x7fff) >> fraction_bits;
    int fraction = bits & ((1 << fraction_bits) - 1);
    double magnitude =
        exponent > 2 * bias ? (fraction ? NAN : INFINITY)
        : exponent == 0     ? ldexp((double)fraction, 1 - bias - fraction_bits)
                        : ldexp((double)(fraction + (1 << fraction_bits)), exponent - bias - fraction_bits);
    return bits >> 15 ? -magnitude : magnitude;
}

ANYWHERE double value_at(tm_dtype dtype, const void *data, int64_t i) {
    switch (dtype) {
    case TM_F16: return half_value(((const uint16_t *)data)[i], 10);
    case TM_BF16: return half_value(((const uint16_t *)data)[i], 7);
    case TM_F32: return ((const float *)data)[i];
    case TM_F64: return ((const double *)data)[i];
    case TM_I8: return ((const int8_t *)data)[i];
    case TM_I16: return ((const int16_t *)data)[i];
    case TM_U16: return ((const uint16_t *)data)[i];
    case TM_U8: return ((const uint8_t *)data)[i];
    case TM_I32: return ((const int32_t *)data)[i];
    default: return (double)((const int64_t *)data)[i];
    }
}

typedef struct {
    int rank;
    int64_t count, offset, shape[TM_MAX_RANK], strides[TM_MAX_RANK];
} walk;

ANYWHERE int64_t walk_to(const walk *w, int64_t index) {
    int64_t offset = w->offset;
    for (int axis = w->rank - 1; axis > 0; axis--) {
        offset += index % w->shape[axis] * w->strides[axis];
        index /= w->shape[axis];
    }
    return w->rank ? offset + index * w->strides[0] : offset;
}

typedef struct {
    const char *data; /* NULL if the case lacks it */
    walk groups, positions;
} probed_input;

typedef struct {
    operation_kind op;
    tm_dtype x_dtype, y_dtype;
    int element_size; /* of x */
    const char *x, *y[MOST_OUTPUTS];
    walk groups, positions, outputs; /* a copy has groups of one position */
    probed_input others[OTHER_INPUTS];
} probe;

typedef struct {
    double sum, magnitudes, squares, low, high; /* the squares are about the group's first element */
} tally;

ANYWHERE void merge_tally(tally *t, tally other) {
    t->sum += other.sum;
    t->magnitudes += other.magnitudes;
    t->squares += other.squares;
    t->low = fmin(t->low, other.low);
    t->high = fmax(t->high, other.high);
}

ANYWHERE double other_at(const probe *p, other_input input, tm_dtype dtype, int64_t group, int64_t position) {
    const probed_input *other = &p->others[input];
    return value_at(dtype, other->data,
                    walk_to(&other->groups, group) + walk_to(&other->positions, position));
}

/* Tallies every `step`th position of a group, from `first`. */
ANYWHERE tally tally_group(const probe *p, int64_t group, int64_t first, int64_t step) {
    int64_t start = walk_to(&p->groups, group);
    double pivot = value_at(p->x_dtype, p->x, start);
    tally t = {0, 0, 0, INFINITY, -INFINITY};
    for (int64_t i = first; i < p->positions.count; i += step) {
        double x = value_at(p->x_dtype, p->x, start + walk_to(&p->positions, i));
        if (p->op == OP_DOT)
            x *= other_at(p, IN_Z, p->x_dtype, group, i);
        tally one = {x, fabs(x), (x - pivot) * (x - pivot), x, x};
        merge_tally(&t, one);
    }
    return t;
}

ANYWHERE bool is_near(const probe *p, double got, double want, double scale) {
    double ulp = p->y_dtype == TM_F16    ? 0x1p-10
                 : p->y_dtype == TM_BF16 ? 0x1p-7
                 : p->y_dtype == TM_F32  ? 0x1p-23
                                         : 0;
    double slack = p->element_size == 2 ? 0x1p-16 : 0x1p-32, allowed = ulp * fabs(want) + slack * scale;
    if (p->y_dtype == TM_F16 && isinf(got))
        return got * want > 0 && fabs(want) + allowed > 65504;
    return fabs(got - want) <= allowed + (p->y_dtype == TM_F16 ? 0x1p-24 : 0);
}

ANYWHERE bool reduction_is_right(const probe *p, int64_t group, tally t) {
    int64_t output = walk_to(&p->outputs, group);
    double got = value_at(p->y_dtype, p->y[0], output), n = (double)p->positions.count;
    if (p->op == OP_MIN || p->op == OP_MAX)
        return got == (p->op == OP_MIN ? t.low : t.high);
    if (p->op == OP_ARGMIN || p->op == OP_ARGMAX)
        return got >= 0 && got < n &&
               value_at(p->x_dtype, p->x,
                        walk_to(&p->groups, group) + walk_to(&p->positions, (int64_t)got)) ==
                   (p->op == OP_ARGMIN ? t.low : t.high);
    if (p->op == OP_SUMMARY &&
        !(is_near(p, value_at(p->y_dtype, p->y[OUT_SUM], output), t.sum, t.magnitudes) &&
          value_at(p->x_dtype, p->y[OUT_MIN], output) == t.low &&
          value_at(p->x_dtype, p->y[OUT_MAX], output) == t.high &&
          value_at(TM_I64, p->y[OUT_COUNT], output) == n))
        return false;
    if (p->op == OP_SUM || p->op == OP_DOT)
        return is_near(p, got, t.sum, t.magnitudes);
    double shift = t.sum / n - value_at(p->x_dtype, p->x, walk_to(&p->groups, group));
    return is_near(p, got, t.sum / n, t.magnitudes / n) &&
           (p->op == OP_MEAN || is_near(p, value_at(p->y_dtype, p->y[1], output),
                                        t.squares / n - shift * shift, 64 * t.squares / n));
}

ANYWHERE bool output_is_right(const probe *p, int64_t index) {
    if (p->op != OP_TRANSPOSE && p->op != OP_BROADCAST)
        return reduction_is_right(p, index, tally_group(p, index, 0, 1));
    const char *from = p->x + walk_to(&p->groups, index) * p->element_size;
    const char *to = p->y[0] + walk_to(&p->outputs, index) * p->element_size;
    bool same = true;
    for (int i = 0; i < p->element_size; i++)
        same &= from[i] == to[i];
    return same;
}
