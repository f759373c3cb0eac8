#include "oracle.h"

#include "core/dtype.h"

#include <math.h>
#include <stdlib.h>

/* Neumaier's sum. Infinities and NaNs are kept apart, in a double: some processors take hundreds of cycles
 * for each long double operation on them. */
typedef struct {
    long double high, low;
    double special;
} exact_sum;

static void add(exact_sum *sum, long double term) {
    if (!isfinite(term)) {
        sum->special += (double)term;
        return;
    }
    long double high = sum->high + term;
    sum->low += fabsl(sum->high) >= fabsl(term) ? sum->high - high + term : term - high + sum->high;
    sum->high = high;
}

static long double value_of(exact_sum sum) {
    return isfinite(sum.special) ? sum.high + sum.low : sum.special;
}

/* What the first pass over a group finds. The terms are x, or for a dot product conj(x) z. */
typedef struct {
    const test_case *c;
    sample *present, *end;
    long double count;
    exact_sum weight, sum, imaginary, magnitudes;
    uint64_t wrapped;
    long double least, most; /* where -0 is below +0 */
    sample first_least, first_most;
} tally;

/* NOLINTNEXTLINE(bugprone-macro-parentheses) */
#define FOR_PRESENT(s, t) for (const sample *s = (t)->present; (s) < (t)->end; (s)++)

static bool is_below(long double a, long double b) {
    return a < b || (a == b && signbit(a) && !signbit(b));
}

static long double weight_of(const test_case *c, const sample *s) {
    return (long double)s->copies * (!c->weights_dtype ? 1 : s->z < 0 ? NAN : s->z);
}

static uint64_t wrap(long double integer) {
    return integer < 0 ? (uint64_t)(int64_t)integer : (uint64_t)integer;
}

static void take(tally *t, const sample *s) {
    const test_case *c = t->c;
    long double weight = weight_of(c, s), real = s->x, imaginary = s->x_imaginary;
    bool is_first = t->count == 0 || (isnan(s->x) && !isnan(t->least));
    if (c->op == OP_DOT) {
        real = s->x * s->z + s->x_imaginary * s->z_imaginary;
        imaginary = s->x * s->z_imaginary - s->x_imaginary * s->z;
    }
    t->count += (long double)s->copies;
    add(&t->weight, weight);
    add(&t->sum, weight * real);
    if (tm_dtype_is_complex(c->dtype))
        add(&t->imaginary, weight * imaginary);
    add(&t->magnitudes, weight * (tm_dtype_is_complex(c->dtype) ? hypotl(real, imaginary) : fabsl(real)));
    if (tm_dtype_is_integer(c->dtype))
        t->wrapped += (uint64_t)s->copies * wrap(s->x);
    t->least = is_first || is_below(s->x, t->least) ? s->x : t->least;
    t->most = is_first || is_below(t->most, s->x) ? s->x : t->most;
    t->first_least = is_first || s->x < t->first_least.x ? *s : t->first_least;
    t->first_most = is_first || s->x > t->first_most.x ? *s : t->first_most;
}

static long double x_of(const sample *s) {
    return s->x;
}

static long double z_of(const sample *s) {
    return s->z;
}

/* The sample nearest the mean, or infinity if there is none. Deviations from it are exactly 0 for constant
 * data. */
static long double centre_of(const tally *t, long double (*get)(const sample *)) {
    exact_sum sum = t->sum;
    if (get != x_of) {
        sum = (exact_sum){0};
        FOR_PRESENT (s, t)
            add(&sum, weight_of(t->c, s) * get(s));
    }
    long double mean = value_of(sum) / value_of(t->weight), centre = INFINITY;
    if (!isfinite(mean))
        return centre;
    FOR_PRESENT (s, t)
        centre = fabsl(get(s) - mean) < fabsl(centre - mean) ? get(s) : centre;
    return centre;
}

/* The sum of the products of two variables' deviations from their means. */
static long double comoment(const tally *t, long double (*first)(const sample *),
                            long double (*second)(const sample *)) {
    long double a = centre_of(t, first), b = first == second ? a : centre_of(t, second);
    if (isinf(a) || isinf(b))
        return NAN;
    exact_sum firsts = {0}, seconds = {0}, products = {0};
    FOR_PRESENT (s, t) {
        long double weight = weight_of(t->c, s);
        add(&firsts, weight * (first(s) - a));
        add(&seconds, weight * (second(s) - b));
        add(&products, weight * (first(s) - a) * (second(s) - b));
    }
    return value_of(products) - value_of(firsts) * value_of(seconds) / value_of(t->weight);
}

static long double norm_of(const tally *t) {
    tm_norm norm = t->c->norm;
    exact_sum sum = {0};
    long double largest = 0;
    FOR_PRESENT (s, t) {
        long double real = s->x - s->z, imaginary = s->x_imaginary - s->z_imaginary;
        long double square = real * real + imaginary * imaginary, magnitude = sqrtl(square);
        largest = magnitude > largest || isnan(magnitude) ? magnitude : largest;
        add(&sum, (long double)s->copies * (norm == TM_NORM_L1 ? magnitude : square));
    }
    return norm == TM_NORM_MAX   ? largest
           : norm == TM_NORM_L2  ? sqrtl(value_of(sum))
           : norm == TM_NORM_RMS ? sqrtl(value_of(sum) / t->count)
                                 : value_of(sum);
}

/* fraction * 2^exponent, and the same modulo 2^64 */
typedef struct {
    long double fraction, exponent;
    uint64_t wrapped;
} factor;

static factor times(factor a, factor b) {
    int gained = 0;
    long double fraction = frexpl(a.fraction * b.fraction, &gained);
    return (factor){fraction, a.exponent + b.exponent + (isfinite(fraction) ? gained : 0),
                    a.wrapped * b.wrapped};
}

static answer product_of(const tally *t) {
    factor product = {1, 0, 1};
    FOR_PRESENT (s, t) {
        factor power = {s->x, 0, tm_dtype_is_integer(t->c->dtype) ? wrap(s->x) : 0};
        for (int64_t left = s->copies; left; left /= 2, power = times(power, power))
            product = left % 2 ? times(product, power) : product;
    }
    long double value = ldexpl(product.fraction, (int)fmaxl(fminl(product.exponent, 1e4), -1e4));
    return (answer){value, (double)(fabsl(value) * t->count * 0x1p-52), product.wrapped};
}

static long double logsumexp_of(const tally *t) {
    exact_sum sum = {0};
    FOR_PRESENT (s, t)
        add(&sum, (long double)s->copies * expl(s->x - t->most));
    return isfinite(t->most) ? t->most + logl(value_of(sum)) : t->most;
}

static long double count_true(const tally *t) {
    long double count = 0;
    FOR_PRESENT (s, t)
        count += s->x != 0 ? (long double)s->copies : 0;
    return count;
}

/* The contract's table of bounds. */
typedef struct {
    double sum_share, variance_share, floor;
} bounds;

static bounds bounds_for(const test_case *c) {
    if (c->dtype <= TM_BF16 || (c->dtype == TM_F32 && c->accumulation == TM_ACCUMULATE_FAST))
        return (bounds){0x1p-16, 0x1p-14, c->dtype == TM_F16 ? 0 : 0x1p-126};
    return tm_real_dtype(c->dtype) == TM_F64 ? (bounds){0x1p-44, 0x1p-40, 0x1p-1022}
                                             : (bounds){0x1p-40, 0x1p-26, 0};
}

static answer sum_over(const tally *t, long double divisor) {
    const bounds b = bounds_for(t->c);
    return (answer){value_of(t->sum) / divisor,
                    (double)(value_of(t->magnitudes) / divisor * b.sum_share) + b.floor, t->wrapped,
                    value_of(t->imaginary) / divisor};
}

static answer extreme(const tally *t, long double value) {
    bool floats = t->c->has_floating_ends || tm_dtype_is_floating(t->c->dtype);
    return (answer){t->count == 0 && t->c->nan_if_empty && floats ? NAN : value};
}

static answer spread(const tally *t, tm_statistic statistic, long double squares) {
    const bounds b = bounds_for(t->c);
    long double weight = value_of(t->weight), freedom = weight - t->c->correction;
    if (statistic == TM_STAT_COVARIANCE || statistic == TM_STAT_CORRELATION) {
        long double scale = sqrtl(squares * comoment(t, z_of, z_of));
        long double divisor = statistic == TM_STAT_CORRELATION ? scale : freedom > 0 ? freedom : NAN;
        return (answer){comoment(t, x_of, z_of) / divisor,
                        (double)(scale / divisor * b.variance_share) + b.floor};
    }
    /* A correction magnifies the rounding error of a sum of weights. */
    long double share =
        b.variance_share + (t->c->weights_dtype ? b.sum_share * t->c->correction / freedom : 0);
    long double variance = freedom > 0 ? squares / freedom : NAN;
    return statistic == TM_STAT_VARIANCE
               ? (answer){variance, (double)(variance * share) + b.floor}
               : (answer){sqrtl(variance), (double)(sqrtl(variance) * share / 2) + sqrt(b.floor)};
}

static answer relative(const tally *t, long double value) {
    return (answer){value, (double)(value * bounds_for(t->c).sum_share)};
}

static answer answer_for(const tally *t, tm_statistic statistic, long double squares) {
    const test_case *c = t->c;
    switch (statistic) {
    case TM_STAT_COUNT: return (answer){t->count};
    case TM_STAT_SUM:
    case TM_STAT_DOT: return sum_over(t, 1);
    case TM_STAT_MEAN: return sum_over(t, value_of(t->weight));
    case TM_STAT_MIN: return extreme(t, t->least);
    case TM_STAT_MAX: return extreme(t, t->most);
    case TM_STAT_WEIGHT_SUM: return relative(t, value_of(t->weight));
    case TM_STAT_ARGMIN: return (answer){(long double)(t->first_least.position + c->index_base)};
    case TM_STAT_ARGMAX: return (answer){(long double)(t->first_most.position + c->index_base)};
    case TM_STAT_EXTREME: return (answer){c->op == TM_OP_ARGMIN ? t->first_least.x : t->first_most.x};
    case TM_STAT_PRODUCT: return product_of(t);
    case TM_STAT_LOGSUMEXP: return (answer){logsumexp_of(t), c->dtype == TM_F64 ? 0x1p-44 : 0x1p-18};
    case TM_STAT_ANY: return (answer){count_true(t) > 0};
    case TM_STAT_ALL: return (answer){count_true(t) == t->count};
    case TM_STAT_NORM: return relative(t, norm_of(t));
    default: return spread(t, statistic, squares);
    }
}

void answer_group(const test_case *c, sample_list samples, int count, const tm_statistic *statistics,
                  answer *answers) {
    sample *present = allocate((samples.count + 1) * (int64_t)sizeof *present);
    tally t = {c,
               present,
               present,
               .least = INFINITY,
               .most = -INFINITY,
               .first_least.position = -1,
               .first_most.position = -1};
    for (int64_t i = 0; i < samples.count; i++) {
        *t.end = samples.get(samples.source, i);
        if (t.end->copies)
            take(&t, t.end++);
    }
    bool needs_squares = c->op == OP_COVARIANCE;
    for (int i = 0; i < count; i++)
        needs_squares |= statistics[i] == TM_STAT_VARIANCE;
    long double squares = needs_squares ? comoment(&t, x_of, x_of) : NAN;
    for (int i = 0; i < count; i++)
        answers[i] = answer_for(&t, statistics[i], squares);
    free(present);
}
