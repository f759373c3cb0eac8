#include "reproducible.h"

#include "core/arithmetic.h"
#include "core/dtype.h"

#include <math.h>

/* Adds a term for each element `e` of a group. */
#define ADD_TERMS(group, total, term)                                                                        \
    TM_FOR_PIECES (group, piece) {                                                                           \
        TM_FOR_ELEMENTS (piece, e) {                                                                         \
            tm_add_term(&(total), term);                                                                     \
        }                                                                                                    \
    }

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

/* A number as two that doubles hold, which is how a fused multiply-add gives a product. */
static tm_exact piece_of(tm_exact a, int piece) {
    const tm_exact high = tm_round_to_53_bits(a);
    return piece == 0 ? high : a.special != 0 ? tm_exact_from(0) : tm_exact_difference(a, high);
}

static void add_product(tm_total *total, tm_exact a, tm_exact b) {
    const tm_exact product = tm_exact_product(a, b);
    for (int piece = 0; piece < 2; piece++)
        tm_add_term(total, piece_of(product, piece));
}

static bool is_zero(tm_exact a) {
    return a.special == 0 && tm_exact_width(&a) == 0;
}

/* The pieces of factor * x that are not zero. An integer x may be too long for one double. */
static int list_pieces(tm_exact factor, tm_exact x, tm_exact pieces[4]) {
    int count = 0;
    for (int of_x = 0; of_x < 2; of_x++) {
        const tm_exact part = piece_of(x, of_x);
        if (of_x == 1 && (is_zero(part) || factor.special != 0))
            break;
        const tm_exact product = tm_exact_product(factor, part);
        for (int piece = 0; piece < 2; piece++)
            count += !is_zero(pieces[count] = piece_of(product, piece));
    }
    return count;
}

static void add_power(tm_total *total, tm_exact w, tm_exact x, int power) {
    tm_exact terms[4] = {w}, squares[4];
    for (int i = 0, count = power == 0 ? 1 : list_pieces(w, x, terms); i < count; i++) {
        if (power < 2)
            tm_add_term(total, terms[i]);
        for (int left = power < 2 ? 0 : list_pieces(terms[i], x, squares); left > 0; left--)
            tm_add_term(total, squares[left - 1]);
    }
}

/* The total of w x^power. Given a centre, x stands for its rounded difference from that. */
static tm_total moment_of(const tm_group_walk *g, int part, int power, const tm_exact *centre) {
    tm_total total = start(g);
    TM_FOR_PIECES (g, piece) {
        TM_FOR_ELEMENTS (piece, e) {
            const tm_exact x = x_of(g, e, part);
            add_power(&total, tm_exact_from(e->weight), centre ? rounded_difference(x, *centre) : x, power);
        }
    }
    return total;
}

tm_total tm_total_of(const tm_group_walk *g) {
    return tm_count_present(g) == 0 ? tm_start_total(0, false) : moment_of(g, 0, 1, NULL);
}

static tm_exact value_of(tm_total total) {
    return tm_total_value(&total);
}

static tm_exact sum_of(const tm_group_walk *g, int part) {
    return value_of(moment_of(g, part, 1, NULL));
}

static tm_exact weight_of(const tm_group_walk *g) {
    return has_weights(g) ? value_of(moment_of(g, 0, 0, NULL))
                          : tm_exact_from_integer(tm_count_present(g), 0);
}

static tm_exact round_to_type(tm_dtype dtype, tm_exact mean) {
    if (tm_dtype_is_integer(dtype))
        return tm_round_to_integer(mean);
    char element[sizeof(double)];
    tm_write_element(dtype, element, tm_exact_value(mean));
    return tm_exact_from(tm_read_element(dtype, element));
}

static tm_exact variance_of(const tm_group_walk *g) {
    const tm_exact weight = weight_of(g), mass = tm_round_to_53_bits(weight), plain_sum = sum_of(g, 0);
    const tm_exact freedom = rounded_difference(mass, tm_exact_from(g->reduction->options.correction));
    if (plain_sum.special != 0 || is_zero(weight) || !(tm_exact_value(freedom) > 0))
        return tm_exact_from(NAN);
    tm_exact mean, *centre = has_weights(g) ? &mean : NULL;
    if (centre)
        mean = round_to_type(g->reduction->x.dtype, tm_exact_quotient(plain_sum, weight));
    const tm_exact sum = centre ? value_of(moment_of(g, 0, 1, centre)) : plain_sum;
    const tm_exact spread = rounded_difference(tm_exact_product(weight, value_of(moment_of(g, 0, 2, centre))),
                                               tm_exact_product(sum, sum));
    return tm_exact_value(spread) < 0 ? tm_exact_from(0)
                                      : rounded_quotient(spread, rounded_product(mass, freedom));
}

static tm_exact dot_of(const tm_group_walk *g, int part) {
    tm_total total = start(g);
    TM_FOR_PIECES (g, piece) {
        TM_FOR_ELEMENTS (piece, e) {
            add_product(&total, x_of(g, e, 0), tm_exact_from(tm_z_of(g, e, part)));
            if (tm_dtype_is_complex(g->reduction->x.dtype))
                add_product(&total, x_of(g, e, 1), tm_exact_from((part ? -1 : 1) * tm_z_of(g, e, !part)));
        }
    }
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
