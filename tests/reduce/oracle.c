#include "oracle.h"

#include "core/dtype.h"

#include <math.h>

/* Neumaier's sum. */
typedef struct {
    long double high, low;
} exact_sum;

static void add(exact_sum *sum, long double term) {
    long double high = sum->high + term;
    sum->low += fabsl(sum->high) >= fabsl(term) ? sum->high - high + term : term - high + sum->high;
    sum->high = high;
}

static long double value_of(exact_sum sum) {
    return isfinite(sum.high) ? sum.high + sum.low : sum.high;
}

typedef struct {
    long double count;
    exact_sum sum, magnitudes, dot, dot_magnitudes;
    uint64_t wrapped;
    long double least, most; /* where -0 is below +0 */
    sample first_least, first_most;
} tally;

static bool is_below(long double a, long double b) {
    return a < b || (a == b && signbit(a) && !signbit(b));
}

static void take(tally *t, const test_case *c, sample s) {
    long double copies = (long double)s.copies;
    bool is_first = t->count == 0 || (isnan(s.x) && !isnan(t->least));
    t->count += copies;
    add(&t->sum, copies * s.x);
    add(&t->magnitudes, copies * fabsl(s.x));
    if (c->op == OP_DOT) {
        add(&t->dot, copies * s.x * s.z);
        add(&t->dot_magnitudes, copies * fabsl(s.x * s.z));
    }
    if (!tm_dtype_is_floating(c->dtype))
        t->wrapped += (uint64_t)s.copies * (s.x < 0 ? (uint64_t)(int64_t)s.x : (uint64_t)s.x);
    t->least = is_first || is_below(s.x, t->least) ? s.x : t->least;
    t->most = is_first || is_below(t->most, s.x) ? s.x : t->most;
    t->first_least = is_first || s.x < t->first_least.x ? s : t->first_least;
    t->first_most = is_first || s.x > t->first_most.x ? s : t->first_most;
}

/* About the sample nearest the mean, which makes the deviations of constant data exactly 0. */
static long double variance_of(const test_case *c, sample_list samples, const tally *t) {
    long double mean = value_of(t->sum) / t->count, centre = t->least;
    for (int64_t i = 0; i < samples.count; i++) {
        sample s = samples.get(samples.source, i);
        centre = s.copies && fabsl(s.x - mean) < fabsl(centre - mean) ? s.x : centre;
    }
    exact_sum sum = {0}, squares = {0};
    for (int64_t i = 0; i < samples.count; i++) {
        sample s = samples.get(samples.source, i);
        if (s.copies) {
            add(&sum, (long double)s.copies * (s.x - centre));
            add(&squares, (long double)s.copies * (s.x - centre) * (s.x - centre));
        }
    }
    long double about_mean = value_of(squares) - value_of(sum) * value_of(sum) / t->count;
    return t->count > c->correction && isfinite(mean) ? about_mean / (t->count - c->correction) : NAN;
}

/* The contract's table of bounds. */
typedef struct {
    double sum_share, variance_share, floor;
} bounds;

static bounds bounds_for(const test_case *c) {
    if (c->dtype <= TM_BF16 || (c->dtype == TM_F32 && c->accumulation == TM_ACCUMULATE_FAST))
        return (bounds){0x1p-16, 0x1p-14, c->dtype == TM_F16 ? 0 : 0x1p-126};
    return c->dtype == TM_F64 ? (bounds){0x1p-44, 0x1p-40, 0x1p-1022} : (bounds){0x1p-40, 0x1p-26, 0};
}

static answer like_a_sum(const test_case *c, long double value, long double magnitudes) {
    return (answer){value, (double)(magnitudes * bounds_for(c).sum_share) + bounds_for(c).floor};
}

static answer answer_for(const test_case *c, tm_statistic statistic, const tally *t, long double variance) {
    const bounds b = bounds_for(c);
    const sample *extreme = c->op == TM_OP_ARGMIN ? &t->first_least : &t->first_most;
    answer sum = like_a_sum(c, value_of(t->sum), value_of(t->magnitudes));
    sum.wrapped = t->wrapped;
    switch (statistic) {
    case TM_STAT_COUNT: return (answer){t->count};
    case TM_STAT_SUM: return sum;
    case TM_STAT_MIN: return (answer){t->least};
    case TM_STAT_MAX: return (answer){t->most};
    case TM_STAT_MEAN: return like_a_sum(c, sum.value / t->count, value_of(t->magnitudes) / t->count);
    case TM_STAT_VARIANCE: return (answer){variance, (double)(variance * b.variance_share) + b.floor};
    case TM_STAT_DEVIATION:
        return (answer){sqrtl(variance), (double)(sqrtl(variance) * b.variance_share / 2) + sqrt(b.floor)};
    case TM_STAT_ARGMIN: return (answer){(long double)t->first_least.position};
    case TM_STAT_ARGMAX: return (answer){(long double)t->first_most.position};
    case TM_STAT_EXTREME: return (answer){extreme->x};
    default: return like_a_sum(c, value_of(t->dot), value_of(t->dot_magnitudes));
    }
}

void answer_group(const test_case *c, sample_list samples, int count, const tm_statistic *statistics,
                  answer *answers) {
    tally t = {.least = INFINITY, .most = -INFINITY, .first_least.position = -1, .first_most.position = -1};
    for (int64_t i = 0; i < samples.count; i++) {
        sample s = samples.get(samples.source, i);
        if (s.copies)
            take(&t, c, s);
    }
    bool needs_variance = false;
    for (int i = 0; i < count; i++)
        needs_variance |= statistics[i] == TM_STAT_VARIANCE || statistics[i] == TM_STAT_DEVIATION;
    long double variance = needs_variance ? variance_of(c, samples, &t) : NAN;
    for (int i = 0; i < count; i++)
        answers[i] = answer_for(c, statistics[i], &t, variance);
}
