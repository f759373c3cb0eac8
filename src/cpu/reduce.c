/* Reference reductions: one group at a time, and a pass or two for each statistic. */
#include "core/dtype.h"
#include "element.h"
#include "group.h"
#include "reference.h"
#include "total.h"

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

static int64_t count_of(const tm_group_walk *g) {
    int64_t count = 0;
    TM_FOR_PIECES (g, piece) {
        count += piece->count;
    }
    return count;
}

static wide_integer integer_sum(const tm_group_walk *g) {
    wide_integer sum = 0;
    TM_FOR_PIECES (g, piece) {
        TM_FOR_ELEMENTS (piece, e) {
            sum += tm_read_integer(type_of(g), e->x_bytes);
        }
    }
    return sum;
}

static long double sum_of(const tm_group_walk *g) {
    if (!tm_dtype_is_floating(type_of(g)))
        return (long double)integer_sum(g);
    total sum = {0};
    SUM_OVER(g, sum, e->x)
    return value_of(sum);
}

static long double mean_of(const tm_group_walk *g) {
    int64_t count = count_of(g);
    return count ? sum_of(g) / (long double)count : NAN;
}

static long double variance_of(const tm_group_walk *g) {
    /* Centring on a value that the input could hold keeps the deviations of constant data exactly 0. */
    long double centre = tm_dtype_is_floating(type_of(g)) ? (double)mean_of(g) : rintl(mean_of(g));
    total sum = {0}, squares = {0};
    SUM_OVER(g, sum, e->x - centre)
    SUM_OVER(g, squares, (e->x - centre) * (e->x - centre))
    return variance_from(sum, squares, (long double)count_of(g), g->reduction->options.correction);
}

static long double dot_of(const tm_group_walk *g) {
    total sum = {0};
    SUM_OVER(g, sum, e->x * tm_read_element(type_of(g), e->second_bytes))
    return value_of(sum);
}

/* The maximum for sign 1, the minimum for sign -1. */
static long double extreme_of(const tm_group_walk *g, int sign) {
    long double best = -INFINITY;
    TM_FOR_PIECES (g, piece) {
        TM_FOR_ELEMENTS (piece, e) {
            best = greater(best, sign * e->x);
        }
    }
    return sign * best;
}

static tm_element first_extreme(const tm_group_walk *g, tm_statistic which) {
    tm_element found = {.x_bytes = "", .position = -1};
    TM_FOR_PIECES (g, piece) {
        TM_FOR_ELEMENTS (piece, e) {
            bool is_beyond = which == TM_STAT_ARGMIN ? e->x < found.x : e->x > found.x;
            if (found.position < 0 || is_beyond || (isnan(e->x) && !isnan(found.x)))
                found = *e;
        }
    }
    return found;
}

static long double statistic_of(const tm_group_walk *g, tm_statistic statistic) {
    switch (statistic) {
    case TM_STAT_COUNT: return (long double)count_of(g);
    case TM_STAT_SUM: return sum_of(g);
    case TM_STAT_MEAN: return mean_of(g);
    case TM_STAT_MIN: return extreme_of(g, -1);
    case TM_STAT_MAX: return extreme_of(g, 1);
    case TM_STAT_VARIANCE: return variance_of(g);
    case TM_STAT_DEVIATION: return sqrtl(variance_of(g));
    case TM_STAT_DOT: return dot_of(g);
    default: return (long double)first_extreme(g, statistic).position;
    }
}

static void write_statistic(const tm_group_walk *g, tm_statistic statistic, tm_dtype dtype, char *output) {
    if (statistic == TM_STAT_SUM && dtype == TM_I64)
        memcpy(output, &(uint64_t){(uint64_t)integer_sum(g)}, sizeof(uint64_t));
    else if (statistic == TM_STAT_EXTREME)
        memcpy(output, first_extreme(g, g->reduction->outputs[0].statistic).x_bytes, tm_dtype_size(dtype));
    else
        tm_write_element(dtype, output, statistic_of(g, statistic));
}

void tm_reference_reduce(const tm_call *call, tm_failures *failures) {
    const tm_reduction *reduction = (const tm_reduction *)call;
    tm_group_walk group = tm_walk_groups(reduction);
    do {
        for (int i = 0; i < reduction->output_count; i++) {
            const tm_view *y = &reduction->outputs[i].view;
            write_statistic(&group, reduction->outputs[i].statistic, y->dtype,
                            y->data + tm_offset_of(y->rank, y->strides, group.index));
        }
    } while (tm_next_index(reduction->x.rank, reduction->outputs[0].view.shape, group.index));
}
