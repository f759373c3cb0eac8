/* Reference reductions: one group at a time, and a pass or two for each statistic. */
#include "compensated.h"
#include "core/dtype.h"
#include "element.h"
#include "group.h"
#include "reference.h"
#include "reproducible.h"

/* The sum of an expression in the element `e`, over a group. */
#define SUM_OVER(group, sum, term)                                                                           \
    TM_FOR_PIECES (group, piece) {                                                                           \
        long double part = 0;                                                                                \
        TM_FOR_ELEMENTS (piece, e) {                                                                         \
            part += (term);                                                                                  \
        }                                                                                                    \
        add_to(&(sum), part);                                                                                \
    }

static tm_dtype type_of(const tm_group_walk *g) {
    return g->reduction->x.dtype;
}

static wide_integer integer_sum(const tm_group_walk *g) {
    wide_integer sum = 0;
    TM_FOR_PIECES (g, piece) {
        TM_FOR_ELEMENTS (piece, e) {
            sum += read_wide_integer(type_of(g), e->x_bytes);
        }
    }
    return sum;
}

static long double weight_of(const tm_group_walk *g) {
    compensated sum = {0};
    SUM_OVER(g, sum, e->weight)
    return value_of(sum);
}

static long double sum_of(const tm_group_walk *g, int part_index) {
    if (tm_dtype_is_integer(type_of(g)) && !g->reduction->options.has_weights)
        return (long double)integer_sum(g);
    compensated sum = {0};
    SUM_OVER(g, sum, e->weight * (part_index ? tm_part_of(g, e->x_bytes, 1) : e->x))
    return value_of(sum);
}

/* A value near the mean that the input could hold, about which the deviations of constant data are exactly 0.
 */
static long double centre_near(const tm_group_walk *g, long double mean) {
    return tm_dtype_is_floating(type_of(g)) ? (double)mean : rintl(mean);
}

static long double variance_of(const tm_group_walk *g) {
    long double weight = weight_of(g), centre = centre_near(g, sum_of(g, 0) / weight);
    compensated sum = {0}, squares = {0};
    SUM_OVER(g, sum, e->weight * (e->x - centre))
    centre = centre_near(g, centre + value_of(sum) / weight); /* the first may miss a 64-bit integer */
    sum = (compensated){0};
    SUM_OVER(g, sum, e->weight * (e->x - centre))
    SUM_OVER(g, squares, e->weight * (e->x - centre) * (e->x - centre))
    return variance_from(sum, squares, weight, g->reduction->options.correction);
}

static long double covariance_of(const tm_group_walk *g, tm_statistic statistic) {
    long double n = (long double)g->length, freedom = n - g->reduction->options.correction;
    compensated z_plain = {0}, x_sum = {0}, z_sum = {0}, products = {0}, x_squares = {0}, z_squares = {0};
    SUM_OVER(g, z_plain, tm_z_of(g, e, 0))
    long double x_centre = centre_near(g, sum_of(g, 0) / n), z_centre = centre_near(g, value_of(z_plain) / n);
    SUM_OVER(g, x_sum, e->x - x_centre)
    SUM_OVER(g, z_sum, tm_z_of(g, e, 0) - z_centre)
    SUM_OVER(g, products, (e->x - x_centre) * (tm_z_of(g, e, 0) - z_centre))
    long double about_means = value_of(products) - value_of(x_sum) * value_of(z_sum) / n;
    if (statistic == TM_STAT_COVARIANCE)
        return freedom > 0 ? about_means / freedom : NAN;
    SUM_OVER(g, x_squares, (e->x - x_centre) * (e->x - x_centre))
    SUM_OVER(g, z_squares, (tm_z_of(g, e, 0) - z_centre) * (tm_z_of(g, e, 0) - z_centre))
    long double r = about_means / n /
                    sqrtl(variance_from(x_sum, x_squares, n, 0) * variance_from(z_sum, z_squares, n, 0));
    return r > 1 ? 1 : r < -1 ? -1 : r;
}

static long double dot_of(const tm_group_walk *g, int part_index) {
    compensated sum = {0};
    SUM_OVER(g, sum, e->x * tm_z_of(g, e, part_index))
    if (tm_dtype_is_complex(type_of(g)))
        SUM_OVER(g, sum, (part_index ? -1 : 1) * tm_part_of(g, e->x_bytes, 1) * tm_z_of(g, e, !part_index))
    return value_of(sum);
}

/* A long double holds the square of any double. */
static long double squared_distance(const tm_group_walk *g, const tm_element *e) {
    long double real = e->x - tm_z_of(g, e, 0), imaginary = tm_part_of(g, e->x_bytes, 1) - tm_z_of(g, e, 1);
    return real * real + imaginary * imaginary;
}

static long double norm_of(const tm_group_walk *g) {
    tm_norm norm = g->reduction->options.norm;
    if (norm == TM_NORM_MAX) {
        long double most = 0;
        TM_FOR_PIECES (g, piece) {
            TM_FOR_ELEMENTS (piece, e) {
                most = greater(most, squared_distance(g, e));
            }
        }
        return sqrtl(most);
    }
    compensated sum = {0};
    SUM_OVER(g, sum, norm == TM_NORM_L1 ? sqrtl(squared_distance(g, e)) : squared_distance(g, e))
    return norm == TM_NORM_L2    ? sqrtl(value_of(sum))
           : norm == TM_NORM_RMS ? sqrtl(value_of(sum) / (long double)g->length)
                                 : value_of(sum);
}

static long double product_of(const tm_group_walk *g) {
    long double fraction = 1, exponent = 0;
    TM_FOR_PIECES (g, piece) {
        TM_FOR_ELEMENTS (piece, e) {
            int gained = 0;
            fraction = frexpl(fraction * e->x, &gained);
            exponent += isfinite(fraction) ? gained : 0;
        }
    }
    return ldexpl(fraction, (int)fmaxl(fminl(exponent, LDBL_MAX_EXP - 1), LDBL_MIN_EXP));
}

static uint64_t wrapped_product(const tm_group_walk *g) {
    uint64_t product = 1;
    TM_FOR_PIECES (g, piece) {
        TM_FOR_ELEMENTS (piece, e) {
            product *= (uint64_t)tm_read_integer(type_of(g), e->x_bytes);
        }
    }
    return product;
}

static int64_t count_true(const tm_group_walk *g) {
    int64_t count = 0;
    TM_FOR_PIECES (g, piece) {
        TM_FOR_ELEMENTS (piece, e) {
            count += e->x != 0;
        }
    }
    return count;
}

/* The maximum for sign 1, the minimum for sign -1. */
static long double extreme_of(const tm_group_walk *g, int sign, bool is_floating) {
    long double best = -INFINITY;
    TM_FOR_PIECES (g, piece) {
        TM_FOR_ELEMENTS (piece, e) {
            best = greater(best, sign * e->x);
        }
    }
    return g->reduction->options.nan_if_empty && is_floating && tm_count_present(g) == 0 ? NAN : sign * best;
}

static long double logsumexp_of(const tm_group_walk *g) {
    long double most = extreme_of(g, 1, false);
    if (!isfinite(most))
        return most;
    compensated sum = {0};
    SUM_OVER(g, sum, expl(e->x - most))
    return most + logl(value_of(sum));
}

static tm_element first_extreme(const tm_group_walk *g, tm_statistic which) {
    tm_element found = {.position = -1};
    TM_FOR_PIECES (g, piece) {
        TM_FOR_ELEMENTS (piece, e) {
            bool is_beyond = which == TM_STAT_ARGMIN ? e->x < found.x : e->x > found.x;
            if (found.position < 0 || is_beyond || (isnan(e->x) && !isnan(found.x)))
                found = *e;
        }
    }
    return found;
}

/* `part` is that of a complex result. */
static long double statistic_of(const tm_group_walk *g, tm_statistic statistic, tm_dtype dtype, int part) {
    if (g->reduction->is_reproducible && tm_is_summed(statistic))
        return tm_reproducible_statistic(g, statistic, part);
    switch (statistic) {
    case TM_STAT_COUNT: return (long double)tm_count_present(g);
    case TM_STAT_SUM: return sum_of(g, part);
    case TM_STAT_MEAN: return sum_of(g, part) / weight_of(g);
    case TM_STAT_MIN: return extreme_of(g, -1, tm_dtype_is_floating(dtype));
    case TM_STAT_MAX: return extreme_of(g, 1, tm_dtype_is_floating(dtype));
    case TM_STAT_VARIANCE: return variance_of(g);
    case TM_STAT_DEVIATION: return sqrtl(variance_of(g));
    case TM_STAT_WEIGHT_SUM: return weight_of(g);
    case TM_STAT_ARGMIN:
    case TM_STAT_ARGMAX:
        return (long double)(first_extreme(g, statistic).position + g->reduction->options.index_base);
    case TM_STAT_EXTREME: return first_extreme(g, g->reduction->outputs[0].statistic).x;
    case TM_STAT_PRODUCT: return product_of(g);
    case TM_STAT_LOGSUMEXP: return logsumexp_of(g);
    case TM_STAT_ANY: return count_true(g) > 0;
    case TM_STAT_ALL: return count_true(g) == g->length;
    case TM_STAT_NORM: return norm_of(g);
    case TM_STAT_DOT: return dot_of(g, part);
    default: return covariance_of(g, statistic);
    }
}

static void write_statistic(const tm_group_walk *g, tm_statistic statistic, tm_dtype dtype, char *output) {
    tm_dtype real = tm_real_dtype(dtype);
    if (statistic == TM_STAT_TOTAL) {
        const tm_total total = tm_total_of(g);
        tm_store_total(&total, &g->reduction->total_words, output);
    } else if (tm_dtype_is_integer(dtype) && (statistic == TM_STAT_SUM || statistic == TM_STAT_PRODUCT)) {
        tm_write_wrapped(dtype, output,
                         statistic == TM_STAT_SUM ? (uint64_t)integer_sum(g) : wrapped_product(g));
    } else {
        for (int part = 0; part <= tm_dtype_is_complex(dtype); part++)
            tm_write_element(real, output + (size_t)part * tm_dtype_size(real),
                             statistic_of(g, statistic, real, part));
    }
}

void tm_write_outputs(const tm_group_walk *group, const int64_t *index) {
    const tm_reduction *reduction = group->reduction;
    for (int i = 0; i < reduction->output_count; i++) {
        const tm_view *y = &reduction->outputs[i].view;
        write_statistic(group, reduction->outputs[i].statistic, y->dtype,
                        y->data + tm_offset_of(y->rank, y->strides, index));
    }
}

void tm_reference_reduce(const tm_call *call, tm_failures *failures) {
    const tm_reduction *reduction = (const tm_reduction *)call;
    tm_group_walk group = tm_walk_groups(reduction);
    do {
        tm_write_outputs(&group, group.index);
    } while (tm_next_index(reduction->x.rank, reduction->outputs[0].view.shape, group.index));
}
