/* Reference reductions: one group at a time, one pass for each statistic and two for the variance. */
#include "core/dtype.h"
#include "element.h"
#include "reference.h"
#include "total.h"

/* Elements that are summed plainly before they join a compensated total: the error stays below 2^-58 S. */
enum { PIECE_LENGTH = 64 };

/* The elements of one group, as rows along its last axis. */
typedef struct {
    const char *data;
    tm_dtype dtype;
    int64_t count;
    bool skips_nan;
    int outer_rank;
    int64_t shape[TM_MAX_RANK], strides[TM_MAX_RANK];
    int64_t row_length, step;
} group;

/* A stretch of one row. Start from all zeros. */
typedef struct {
    const char *first;
    int64_t length, row_position;
    int64_t row[TM_MAX_RANK];
} piece;

static bool next_piece(const group *g, piece *p) {
    p->row_position += p->length;
    if (p->row_position == g->row_length) {
        if (g->count == 0 || !tm_next_index(g->outer_rank, g->shape, p->row))
            return false;
        p->row_position = 0;
    }
    int64_t left = g->row_length - p->row_position;
    p->length = left < PIECE_LENGTH ? left : PIECE_LENGTH;
    p->first = g->data + tm_offset_of(g->outer_rank, g->strides, p->row) + p->row_position * g->step;
    return true;
}

static long double element_of(const group *g, const piece *p, int64_t i) {
    return tm_read_element(g->dtype, p->first + i * g->step);
}

static bool is_absent(const group *g, long double value) {
    return g->skips_nan && isnan(value);
}

static int64_t count_of(const group *g) {
    int64_t count = g->count;
    for (piece p = {0}; g->skips_nan && next_piece(g, &p);)
        for (int64_t i = 0; i < p.length; i++)
            count -= is_absent(g, element_of(g, &p, i));
    return count;
}

static wide_integer integer_sum(const group *g) {
    wide_integer sum = 0;
    for (piece p = {0}; next_piece(g, &p);)
        for (int64_t i = 0; i < p.length; i++)
            sum += tm_read_integer(g->dtype, p.first + i * g->step);
    return sum;
}

static long double sum_of(const group *g) {
    if (!tm_dtype_is_floating(g->dtype))
        return (long double)integer_sum(g);
    total sum = {0};
    for (piece p = {0}; next_piece(g, &p);) {
        long double part = 0;
        for (int64_t i = 0; i < p.length; i++) {
            long double value = element_of(g, &p, i);
            if (!is_absent(g, value))
                part += value;
        }
        add_to(&sum, part);
    }
    return value_of(sum);
}

static long double mean_of(const group *g) {
    int64_t count = count_of(g);
    return count ? sum_of(g) / (long double)count : NAN;
}

static long double variance_of(const group *g, double correction) {
    /* Centring on a value that the input could hold keeps the deviations of constant data exactly 0. */
    long double centre = tm_dtype_is_floating(g->dtype) ? (double)mean_of(g) : rintl(mean_of(g));
    total sum = {0}, squares = {0};
    for (piece p = {0}; next_piece(g, &p);) {
        long double part = 0, part_squares = 0;
        for (int64_t i = 0; i < p.length; i++) {
            long double value = element_of(g, &p, i), deviation = is_absent(g, value) ? 0 : value - centre;
            part += deviation;
            part_squares += deviation * deviation;
        }
        add_to(&sum, part);
        add_to(&squares, part_squares);
    }
    return variance_from(sum, squares, (long double)count_of(g), correction);
}

/* The maximum for sign 1, the minimum for sign -1. */
static long double extreme_of(const group *g, int sign) {
    long double best = -INFINITY;
    for (piece p = {0}; next_piece(g, &p);) {
        for (int64_t i = 0; i < p.length; i++) {
            long double value = sign * element_of(g, &p, i);
            best = is_absent(g, value) ? best : greater(best, value);
        }
    }
    return sign * best;
}

typedef struct {
    int64_t position;
    const char *element;
} winner;

static winner first_extreme(const group *g, int sign) {
    winner found = {0, g->data};
    long double best = -INFINITY;
    int64_t position = 0;
    for (piece p = {0}; !isnan(best) && next_piece(g, &p);) {
        for (int64_t i = 0; i < p.length && !isnan(best); i++, position++) {
            long double value = sign * element_of(g, &p, i);
            if (isnan(value) || value > best) {
                best = value;
                found = (winner){position, p.first + i * g->step};
            }
        }
    }
    return found;
}

static void write_statistic(const tm_reduction *call, const group *g, tm_statistic statistic, tm_dtype dtype,
                            char *output) {
    int sign = call->question.wants_min ? -1 : 1;
    switch (statistic) {
    case TM_STAT_COUNT: tm_write_element(dtype, output, (long double)count_of(g)); break;
    case TM_STAT_SUM:
        if (dtype == TM_I64)
            memcpy(output, &(uint64_t){(uint64_t)integer_sum(g)}, sizeof(uint64_t));
        else
            tm_write_element(dtype, output, sum_of(g));
        break;
    case TM_STAT_MEAN: tm_write_element(dtype, output, mean_of(g)); break;
    case TM_STAT_MIN: tm_write_element(dtype, output, extreme_of(g, -1)); break;
    case TM_STAT_MAX: tm_write_element(dtype, output, extreme_of(g, 1)); break;
    case TM_STAT_VARIANCE: tm_write_element(dtype, output, variance_of(g, call->question.correction)); break;
    case TM_STAT_DEVIATION:
        tm_write_element(dtype, output, sqrtl(variance_of(g, call->question.correction)));
        break;
    case TM_STAT_POSITION:
        tm_write_element(dtype, output, (long double)first_extreme(g, sign).position);
        break;
    case TM_STAT_EXTREME: memcpy(output, first_extreme(g, sign).element, tm_dtype_size(dtype)); break;
    }
}

static group shape_of_groups(const tm_reduction *call) {
    const tm_view *x = &call->x;
    group g = {.dtype = x->dtype,
               .count = x->count / call->outputs[0].view.count,
               .skips_nan = call->question.skips_nan};
    int rank = 0;
    for (int axis = 0; axis < x->rank; axis++) {
        if (call->reduced[axis] && x->shape[axis] > 1) {
            g.shape[rank] = x->shape[axis];
            g.strides[rank++] = x->strides[axis];
        }
    }
    g.row_length = g.count;
    if (rank > 0 && g.count > 0) {
        g.outer_rank = rank - 1;
        g.row_length = g.shape[rank - 1];
        g.step = g.strides[rank - 1];
    }
    return g;
}

void tm_reference_reduce(const tm_reduction *call) {
    const tm_view *x = &call->x;
    group g = shape_of_groups(call);
    int64_t index[TM_MAX_RANK] = {0};
    do {
        /* An empty x may have NULL data. */
        g.data = g.count ? x->data + tm_offset_of(x->rank, x->strides, index) : "";
        for (int i = 0; i < call->output_count; i++) {
            const tm_view *y = &call->outputs[i].view;
            write_statistic(call, &g, call->outputs[i].statistic, y->dtype,
                            y->data + tm_offset_of(y->rank, y->strides, index));
        }
    } while (tm_next_index(x->rank, call->outputs[0].view.shape, index));
}
