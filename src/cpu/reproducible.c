#include "reproducible.h"

#include "core/arithmetic.h"
#include "core/dtype.h"

#include <math.h>

/* Runs a statement for each element `e` of a group. */
#define FOR_EACH(group, statement)                                                                           \
    TM_FOR_PIECES (group, piece) {                                                                           \
        TM_FOR_ELEMENTS (piece, e) {                                                                         \
            statement;                                                                                       \
        }                                                                                                    \
    }
#define ADD_TERMS(group, total, term) FOR_EACH (group, tm_add_term(&(total), term))

static bool has_weights(const tm_group_walk *g) {
    return g->reduction->options.has_weights;
}

static int depth_for(tm_dtype dtype) {
    const size_t size = tm_dtype_size(tm_real_dtype(dtype));
    return size == 8 ? 4 : size == 4 ? 3 : 2;
}

static tm_total start(const tm_group_walk *g) {
    const tm_dtype x = g->reduction->x.dtype;
    if (!has_weights(g))
        return tm_start_total(depth_for(x), !tm_dtype_is_integer(x));
    const int64_t depth = tm_max(3, tm_max(depth_for(x), depth_for(g->reduction->second.dtype)));
    tm_total total = tm_start_total((int)depth, true);
    total.is_weighted = true;
    return total;
}

static tm_exact x_of(const tm_group_walk *g, const tm_element *e, int part) {
    return tm_exact_from(tm_part_of(g, e->x_bytes, part));
}

static tm_exact rounded_product(tm_exact a, tm_exact b) {
    return tm_round_to_53_bits(tm_exact_product(a, b));
}

static tm_exact weighted(const tm_element *e, tm_exact value) {
    return rounded_product(tm_exact_from(e->weight), value);
}

static tm_exact rounded_square(tm_exact a) {
    return rounded_product(a, a);
}

static tm_exact rounded_difference(tm_exact a, tm_exact b) {
    return tm_round_to_53_bits(tm_exact_difference(a, b));
}

static tm_exact rounded_quotient(tm_exact a, tm_exact b) {
    return tm_round_to_53_bits(tm_exact_quotient(a, b));
}

static tm_exact rounded_root(tm_exact a) {
    return tm_round_to_53_bits(tm_exact_root(tm_round_to_53_bits(a)));
}

/* As two terms that doubles hold, which is how a fused multiply-add gives it. */
static void add_product(tm_total *total, tm_exact a, tm_exact b) {
    const tm_exact high = rounded_product(a, b);
    tm_add_term(total, high);
    if (high.special == 0)
        tm_add_term(total, tm_exact_difference(tm_exact_product(a, b), high));
}

/* An integer may be too long for one double. */
static void add_weighted(tm_total *total, tm_exact weight, tm_exact x) {
    const tm_exact high = tm_round_to_53_bits(x);
    add_product(total, weight, high);
    if (high.special == 0 && weight.special == 0)
        add_product(total, weight, tm_exact_difference(x, high));
}

tm_total tm_total_of(const tm_group_walk *g, int part) {
    if (tm_count_present(g) == 0)
        return tm_start_total(0, false);
    tm_total total = start(g);
    if (has_weights(g)) {
        FOR_EACH (g, add_weighted(&total, tm_exact_from(e->weight), x_of(g, e, part)))
    } else {
        ADD_TERMS(g, total, x_of(g, e, part))
    }
    return total;
}

static tm_exact sum_of(const tm_group_walk *g, int part) {
    const tm_total total = tm_total_of(g, part);
    return tm_total_value(&total);
}

static tm_exact weight_of(const tm_group_walk *g) {
    if (!has_weights(g))
        return tm_exact_from_integer(tm_count_present(g), 0);
    tm_total total = start(g);
    ADD_TERMS(g, total, tm_exact_from(e->weight))
    return tm_total_value(&total);
}

/* No element lies nearer to the mean than this, so little cancels when the variance is moved from it to the
 * mean. */
static tm_exact round_to_type(tm_dtype dtype, tm_exact mean) {
    if (tm_dtype_is_integer(dtype))
        return tm_round_to_integer(mean);
    char element[sizeof(double)];
    tm_write_element(dtype, element, tm_exact_value(mean));
    return tm_exact_from(tm_read_element(dtype, element));
}

/* The sum of w (x - centre). The roundings of weighted sums can swamp a variance that light elements make. */
static tm_exact excess_over(const tm_group_walk *g, tm_exact centre, tm_exact sum, tm_exact weight) {
    if (!has_weights(g))
        return rounded_difference(sum, tm_exact_product(weight, centre));
    tm_total total = start(g);
    ADD_TERMS(g, total, weighted(e, rounded_difference(x_of(g, e, 0), centre)))
    return tm_round_to_53_bits(tm_total_value(&total));
}

static tm_exact variance_of(const tm_group_walk *g) {
    const tm_exact sum = sum_of(g, 0), weight = weight_of(g), rounded_weight = tm_round_to_53_bits(weight);
    const tm_exact freedom =
        rounded_difference(rounded_weight, tm_exact_from(g->reduction->options.correction));
    if (sum.special != 0 || !(tm_exact_value(freedom) > 0))
        return tm_exact_from(NAN);
    const tm_exact centre = round_to_type(g->reduction->x.dtype, tm_exact_quotient(sum, weight));
    tm_total squares = start(g);
    ADD_TERMS(g, squares, weighted(e, rounded_square(rounded_difference(x_of(g, e, 0), centre))))
    const tm_exact excess = excess_over(g, centre, sum, weight);
    const tm_exact about_mean = rounded_difference(tm_round_to_53_bits(tm_total_value(&squares)),
                                                   rounded_quotient(rounded_square(excess), rounded_weight));
    return tm_exact_value(about_mean) < 0 ? tm_exact_from(0) : rounded_quotient(about_mean, freedom);
}

static tm_exact dot_of(const tm_group_walk *g, int part) {
    tm_total total = start(g);
    FOR_EACH (g, add_product(&total, x_of(g, e, 0), tm_exact_from(tm_z_of(g, e, part))))
        if (tm_dtype_is_complex(g->reduction->x.dtype))
            FOR_EACH (
                g, add_product(&total, x_of(g, e, 1), tm_exact_from((part ? -1 : 1) * tm_z_of(g, e, !part))))
                return tm_total_value(&total);
}

static tm_exact difference_of(const tm_group_walk *g, const tm_element *e, int part) {
    return rounded_difference(x_of(g, e, part), tm_exact_from(tm_z_of(g, e, part)));
}

static tm_exact magnitude_of(const tm_group_walk *g, const tm_element *e) {
    if (!tm_dtype_is_complex(g->reduction->x.dtype))
        return tm_exact_from(fabsl(tm_exact_value(difference_of(g, e, 0))));
    return rounded_root(
        tm_exact_sum(rounded_square(difference_of(g, e, 0)), rounded_square(difference_of(g, e, 1))));
}

static tm_exact greatest_magnitude(const tm_group_walk *g) {
    long double most = 0;
    TM_FOR_PIECES (g, piece) {
        TM_FOR_ELEMENTS (piece, e) {
            const long double magnitude = tm_exact_value(magnitude_of(g, e));
            most = magnitude > most || isnan(magnitude) ? magnitude : most;
        }
    }
    return tm_exact_from(most);
}

static tm_exact norm_of(const tm_group_walk *g) {
    const tm_norm norm = g->reduction->options.norm;
    if (norm == TM_NORM_MAX)
        return greatest_magnitude(g);
    tm_total total = start(g);
    if (norm == TM_NORM_L1) {
        ADD_TERMS(g, total, magnitude_of(g, e))
    } else {
        for (int part = 0; part <= tm_dtype_is_complex(g->reduction->x.dtype); part++)
            ADD_TERMS(g, total, rounded_square(difference_of(g, e, part)))
    }
    const tm_exact sum = tm_total_value(&total);
    return norm == TM_NORM_L2    ? rounded_root(sum)
           : norm == TM_NORM_RMS ? rounded_root(tm_exact_quotient(tm_round_to_53_bits(sum), weight_of(g)))
                                 : sum;
}

static tm_exact statistic_of(const tm_group_walk *g, tm_statistic statistic, int part) {
    switch (statistic) {
    case TM_STAT_SUM: return sum_of(g, part);
    case TM_STAT_MEAN: return tm_exact_quotient(sum_of(g, part), weight_of(g));
    case TM_STAT_VARIANCE: return variance_of(g);
    case TM_STAT_DEVIATION: return rounded_root(variance_of(g));
    case TM_STAT_WEIGHT_SUM: return weight_of(g);
    case TM_STAT_DOT: return dot_of(g, part);
    default: return norm_of(g);
    }
}

long double tm_reproducible_statistic(const tm_group_walk *group, tm_statistic statistic, int part) {
    return tm_exact_value(statistic_of(group, statistic, part));
}
