/* Makes the benchmark's data and checks its results, on the CPU and the GPU alike, with code that shares
 * nothing with the library. It guards against timing a wrong answer; the tests hold the exact bounds. */
#pragma once

#include "case.h"
#include "random.h"

#include <math.h>
#include <string.h>

/* Eight bytes of an input. Floats have a magnitude from 1/8 to 2, and three quarters of booleans are true. */
ANYWHERE uint64_t random_word(tm_dtype dtype, bool is_positive, uint64_t index) {
    uint64_t bits = scramble(index);
    if (is_positive)
        bits &= 0x7fffffff7fffffffU;
    switch (dtype) {
    case TM_F16: return (bits & 0x8fff8fff8fff8fffU) | 0x3000300030003000U;
    case TM_BF16: return (bits & 0x81ff81ff81ff81ffU) | 0x3e003e003e003e00U;
    case TM_C64:
    case TM_F32: return (bits & 0x81ffffff81ffffffU) | 0x3e0000003e000000U;
    case TM_C128:
    case TM_F64: return (bits & 0x803fffffffffffffU) | 0x3fc0000000000000U;
    case TM_I64: return (bits >> 32) - (is_positive ? 0 : 1U << 31);
    case TM_U64: return bits >> 32;
    case TM_BOOL: return (bits | bits >> 1) & 0x0101010101010101U;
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

/* Of a complex element, the real part. */
ANYWHERE double value_at(tm_dtype dtype, const void *data, int64_t i) {
    switch (dtype) {
    case TM_F16: return half_value(((const uint16_t *)data)[i], 10);
    case TM_BF16: return half_value(((const uint16_t *)data)[i], 7);
    case TM_F32: return ((const float *)data)[i];
    case TM_F64: return ((const double *)data)[i];
    case TM_I8: return ((const int8_t *)data)[i];
    case TM_I16: return ((const int16_t *)data)[i];
    case TM_U16: return ((const uint16_t *)data)[i];
    case TM_C64: return ((const float *)data)[2 * i];
    case TM_C128: return ((const double *)data)[2 * i];
    case TM_U32: return ((const uint32_t *)data)[i];
    case TM_BOOL:
    case TM_U8: return ((const uint8_t *)data)[i];
    case TM_I32: return ((const int32_t *)data)[i];
    default: return (double)((const int64_t *)data)[i];
    }
}

ANYWHERE double imaginary_at(tm_dtype dtype, const void *data, int64_t i) {
    return dtype == TM_C64 || dtype == TM_C128 ? value_at(dtype == TM_C64 ? TM_F32 : TM_F64, data, 2 * i + 1)
                                               : 0;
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
    tm_dtype dtype;
    walk groups, positions;
} probed_input;

typedef struct {
    const int64_t *offsets,
        *order;                /* either may be NULL; the second also holds a gather's or scatter's indices */
    int64_t size, inner_count; /* of their axis in the output, and of the axes after it */
} probed_indices;

typedef struct {
    operation_kind op;
    tm_norm norm;
    bool has_missing, is_scaled, is_exclusive, is_reversed;
    tm_dtype x_dtype, y_dtype;
    int element_size; /* of x */
    const char *x, *y[MOST_OUTPUTS];
    int64_t spacings[MOST_OUTPUTS];  /* what an output's strides are multiplied by, as a field of structs */
    walk groups, positions, outputs; /* a copy has groups of one position */
    int64_t output_step;             /* along a scan's axis, which `outputs` leaves out, or a scatter's */
    probed_input others[OTHER_INPUTS];
    probed_indices indices;
} probe;

/* An output element's segment, or its place among the indices. */
ANYWHERE int64_t place_on_axis(const probe *p, int64_t group) {
    return group / p->indices.inner_count % p->indices.size;
}

ANYWHERE int64_t group_length(const probe *p, int64_t group) {
    const int64_t *offsets = p->indices.offsets, segment = place_on_axis(p, group);
    return offsets ? offsets[segment + 1] - offsets[segment] : p->positions.count;
}

/* Sums over the terms of a group. Deviations and their squares are from its first element, but for a
 * covariance are z and x z. */
typedef struct {
    double low, high, count, weight, sum, magnitudes, squares, deviations, negatives;
} tally;

ANYWHERE tally empty_tally(void) {
    tally t = {INFINITY, -INFINITY};
    return t;
}

ANYWHERE void merge_tally(tally *t, tally other) {
    t->low = fmin(t->low, other.low);
    t->high = fmax(t->high, other.high);
    t->count += other.count;
    t->weight += other.weight;
    t->sum += other.sum;
    t->magnitudes += other.magnitudes;
    t->squares += other.squares;
    t->deviations += other.deviations;
    t->negatives += other.negatives;
}

ANYWHERE int64_t place_in(const probed_input *input, int64_t group, int64_t position) {
    return walk_to(&input->groups, group) + walk_to(&input->positions, position);
}

ANYWHERE double other_at(const probed_input *input, int64_t group, int64_t position, double otherwise) {
    return input->data ? value_at(input->dtype, input->data, place_in(input, group, position)) : otherwise;
}

ANYWHERE double term_of(const probe *p, double x, double x_imaginary, double z, double z_imaginary) {
    switch (p->op) {
    case OP_DOT: return x * z + x_imaginary * z_imaginary;
    case OP_NORM:
    case OP_DISTANCE:
        x = (x - z) * (x - z) + (x_imaginary - z_imaginary) * (x_imaginary - z_imaginary);
        return p->norm == TM_NORM_L1 || p->norm == TM_NORM_MAX ? sqrt(x) : x;
    case OP_PRODUCT: return log(fabs(x));
    case OP_LOGSUMEXP: return exp(x);
    case OP_ANY:
    case OP_ALL: return x != 0;
    default: return x;
    }
}

/* Tallies every `step`th position of a group, from `first`. */
ANYWHERE tally tally_group(const probe *p, int64_t group, int64_t first, int64_t step) {
    const probed_input *second = &p->others[IN_Z];
    int64_t start = walk_to(&p->groups, group);
    double pivot = value_at(p->x_dtype, p->x, start);
    tally t = empty_tally();
    const int64_t first_entry = p->indices.offsets ? p->indices.offsets[place_on_axis(p, group)] : 0;
    for (int64_t entry = first_entry + first, end = first_entry + group_length(p, group); entry < end;
         entry += step) {
        int64_t i = p->indices.order ? p->indices.order[entry] : entry;
        int64_t at = start + walk_to(&p->positions, i);
        double x = value_at(p->x_dtype, p->x, at), z = other_at(second, group, i, 0);
        if (other_at(&p->others[IN_WHERE], group, i, 1) == 0 || (p->has_missing && x == MISSING_VALUE))
            continue;
        double w = other_at(&p->others[IN_WEIGHTS], group, i, 1);
        double term =
            term_of(p, x, imaginary_at(p->x_dtype, p->x, at), z,
                    second->data ? imaginary_at(p->x_dtype, second->data, place_in(second, group, i)) : 0);
        double deviation = p->op == OP_COVARIANCE ? z : w * (x - pivot);
        double square = deviation * (p->op == OP_COVARIANCE ? x : x - pivot);
        square += p->op == OP_MERGE ? w * z : 0;
        tally one = {term, term, 1, w, w * term, w * fabs(term), square, deviation, x < 0 ? 1.0 : 0.0};
        merge_tally(&t, one);
    }
    return t;
}

ANYWHERE bool is_near(const probe *p, double got, double want, double scale) {
    double ulp = p->y_dtype == TM_F16                           ? 0x1p-10
                 : p->y_dtype == TM_BF16                        ? 0x1p-7
                 : p->y_dtype == TM_F32 || p->y_dtype == TM_C64 ? 0x1p-23
                                                                : 0;
    double slack = p->element_size == 2 || p->op == OP_LOGSUMEXP ? 0x1p-16 : 0x1p-32;
    double allowed = ulp * fabs(want) + slack * scale;
    if (isinf(got))
        return got * want > 0 && fabs(want) + allowed > (p->y_dtype == TM_F16 ? 65504
                                                         : ulp > 0            ? 3e38
                                                                              : 1e308);
    return isnan(want) ? isnan(got)
                       : fabs(got - want) <= allowed + (p->y_dtype == TM_F16 ? 0x1p-24 : 0x1p-126);
}

ANYWHERE double result_at(const probe *p, int which, int64_t output) {
    tm_dtype dtype = which == OUT_COUNT ? TM_I64 : which >= OUT_MIN ? p->x_dtype : p->y_dtype;
    return value_at(dtype, p->y[which], output * p->spacings[which]);
}

ANYWHERE bool summary_is_right(const probe *p, int64_t output, tally t) {
    return is_near(p, result_at(p, OUT_SUM, output), t.sum, t.magnitudes) &&
           result_at(p, OUT_COUNT, output) == t.count &&
           (t.count == 0 ||
            (result_at(p, OUT_MIN, output) == t.low && result_at(p, OUT_MAX, output) == t.high));
}

ANYWHERE bool reduction_is_right(const probe *p, int64_t group, tally t) {
    int64_t output = walk_to(&p->outputs, group), start = walk_to(&p->groups, group);
    double got = result_at(p, 0, output), n = t.weight, want;
    switch (p->op) {
    case OP_MIN:
    case OP_ALL: return t.count == 0 || got == t.low;
    case OP_MAX:
    case OP_ANY: return t.count == 0 || got == t.high;
    case OP_ARGMIN:
    case OP_ARGMAX:
        return got >= 0 && got < n &&
               value_at(p->x_dtype, p->x, start + walk_to(&p->positions, (int64_t)got)) ==
                   (p->op == OP_ARGMIN ? t.low : t.high);
    case OP_SUM:
    case OP_DOT: return is_near(p, got, t.sum, t.magnitudes);
    case OP_COVARIANCE: return is_near(p, got, (t.squares - t.sum * t.deviations / n) / n, 1);
    case OP_LOGSUMEXP: return is_near(p, got, log(t.sum), 1);
    case OP_PRODUCT:
        want = exp(t.sum) * (1 - 2 * fmod(t.negatives, 2.0));
        return is_near(p, got, want, fabs(want));
    case OP_NORM:
    case OP_DISTANCE:
        want = p->norm == TM_NORM_MAX   ? t.high
               : p->norm == TM_NORM_L2  ? sqrt(t.sum)
               : p->norm == TM_NORM_RMS ? sqrt(t.sum / n)
                                        : t.sum;
        return is_near(p, got, want, want);
    default: break;
    }
    double shift = t.deviations / n;
    return is_near(p, got, t.sum / n, t.magnitudes / n) &&
           (p->op == OP_MEAN || is_near(p, result_at(p, OUT_VARIANCE, output), t.squares / n - shift * shift,
                                        64 * t.squares / n)) &&
           (p->op != OP_SUMMARY || summary_is_right(p, output, t));
}

/* `want` rounded and saturated, within that slack. */
ANYWHERE bool is_nearest_integer(const probe *p, int64_t output, double want, double slack) {
    bool is_signed = p->y_dtype <= TM_I64;
    double top = ldexp(1.0, (8 << (p->y_dtype - TM_I8) % 4) - is_signed);
    double got = p->y_dtype == TM_U64 ? (double)((const uint64_t *)p->y[0])[output]
                                      : value_at(p->y_dtype, p->y[0], output);
    want = isnan(want) ? 0 : fmax(fmin(want, top - 1), is_signed ? -top : 0);
    return fabs(got - want) <= 0.5 + slack;
}

ANYWHERE bool conversion_is_right(const probe *p, int64_t index) {
    int64_t output = walk_to(&p->outputs, index);
    double x = value_at(p->x_dtype, p->x, walk_to(&p->groups, index));
    double want =
        (x - other_at(&p->others[IN_CENTER], index, 0, 0)) / other_at(&p->others[IN_SPREAD], index, 0, 1);
    double slack =
        p->is_scaled || p->others[IN_CENTER].data || p->others[IN_SPREAD].data ? 0x1p-21 * fabs(want) : 0;
    slack += p->is_scaled ? 3 * 0x1p-24 * OFFSET_VALUE : 0; /* as docs/conversions.md allows */
    want = p->has_missing && x == MISSING_VALUE ? NAN
           : p->is_scaled                       ? want * SCALE_VALUE + OFFSET_VALUE
                                                : want;
    if (p->y_dtype >= TM_I8 && p->y_dtype <= TM_U64)
        return is_nearest_integer(p, output, want, slack);
    double got = value_at(p->y_dtype, p->y[0], output);
    if (p->y_dtype == TM_BOOL)
        return got == (want != 0) || (slack > 0 && fabs(want) <= slack);
    return fabs(got - want) <= slack || is_near(p, got, want, 0);
}

ANYWHERE bool output_is_right(const probe *p, int64_t index) {
    if (p->op == OP_CONVERT)
        return conversion_is_right(p, index);
    if (p->op != OP_TRANSPOSE && p->op != OP_BROADCAST && p->op != OP_GATHER && p->op != OP_SCATTER)
        return reduction_is_right(p, index, tally_group(p, index, 0, 1));
    const char *from = p->x + walk_to(&p->groups, index) * p->element_size;
    const char *to = p->y[0] + walk_to(&p->outputs, index) * p->element_size;
    if (p->indices.order) {
        const int64_t k = place_on_axis(p, index), slice = p->indices.order[k];
        from += walk_to(&p->positions, p->op == OP_GATHER ? slice : k) * p->element_size;
        to += (p->op == OP_GATHER ? 0 : slice - k) * p->output_step * p->element_size;
    }
    bool same = true;
    for (int i = 0; i < p->element_size; i++)
        same &= from[i] == to[i];
    return same;
}
