/* Sums of any length that do not drift. */
#pragma once

#include <math.h>

typedef struct {
    long double rounded, lost;
} compensated;

static inline void add_to(compensated *t, long double term) {
    long double rounded = t->rounded + term;
    t->lost += term - (rounded - t->rounded);
    t->rounded = rounded;
}

static inline long double value_of(compensated t) {
    return isfinite(t.rounded) ? t.rounded + t.lost : t.rounded;
}

/* The variance from sums of deviations about any centre near the mean. */
static inline long double variance_from(compensated sum, compensated squares, long double count,
                                        double correction) {
    if (!(count - correction > 0))
        return NAN;
    long double about_mean = value_of(squares) - value_of(sum) * value_of(sum) / count;
    return about_mean < 0 ? 0 : about_mean / (count - correction);
}

/* The greater value, where +0 is above -0 and a NaN above all. */
static inline long double greater(long double best, long double value) {
    return isnan(value) || value > best || (value == 0 && best == 0 && !signbit(value)) ? value : best;
}
