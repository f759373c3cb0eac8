/* The reference merge of summaries: one group at a time, one pass over the parts for each statistic. */
#include "compensated.h"
#include "core/dtype.h"
#include "core/reduction.h"
#include "element.h"
#include "reference.h"

#include <inttypes.h>

typedef struct {
    const tm_merge *merge;
    const int64_t *index; /* of the group; 0 on the axis of the parts */
    int64_t parts;
} stack;

static long double field(const stack *s, tm_statistic statistic, int64_t part) {
    const tm_view *view = &s->merge->parts[statistic];
    return tm_read_element(view->dtype, view->data + tm_offset_of(view->rank, view->strides, s->index) +
                                            part * view->strides[0]);
}

/* The first part from this one on that is not empty, or the number of parts. */
static int64_t filled_from(const stack *s, int64_t part) {
    while (part < s->parts && field(s, TM_STAT_COUNT, part) <= 0)
        part++;
    return part;
}

#define FOR_FILLED_PARTS(s)                                                                                  \
    for (int64_t part = filled_from(s, 0); part < (s)->parts; part = filled_from(s, part + 1))

static wide_integer integer_sum(const stack *s, tm_statistic statistic) {
    wide_integer sum = 0;
    FOR_FILLED_PARTS (s) {
        sum += (wide_integer)field(s, statistic, part);
    }
    return sum;
}

static long double weight_of(const stack *s, int64_t part) {
    long double weight = field(
        s, tm_is_given(&s->merge->parts[TM_STAT_WEIGHT_SUM]) ? TM_STAT_WEIGHT_SUM : TM_STAT_COUNT, part);
    return weight < 0 ? NAN : weight;
}

static long double total_weight(const stack *s) {
    compensated sum = {0};
    FOR_FILLED_PARTS (s) {
        add_to(&sum, weight_of(s, part));
    }
    return value_of(sum);
}

static long double real_sum(const stack *s, tm_statistic statistic, bool weighted) {
    compensated sum = {0};
    FOR_FILLED_PARTS (s) {
        add_to(&sum, field(s, statistic, part) * (weighted ? weight_of(s, part) : 1));
    }
    return value_of(sum);
}

static long double merged(const stack *s, tm_statistic statistic, tm_dtype dtype) {
    long double weight = total_weight(s);
    if (statistic == TM_STAT_WEIGHT_SUM)
        return weight;
    if (statistic == TM_STAT_SUM)
        return tm_dtype_is_integer(s->merge->parts[statistic].dtype) ? (long double)integer_sum(s, statistic)
                                                                     : real_sum(s, statistic, false);
    if (statistic == TM_STAT_MIN || statistic == TM_STAT_MAX) {
        long double sign = statistic == TM_STAT_MAX ? 1 : -1, best = -INFINITY;
        FOR_FILLED_PARTS (s) {
            best = greater(best, sign * field(s, statistic, part));
        }
        bool is_empty = filled_from(s, 0) == s->parts;
        return is_empty && s->merge->whole.options.nan_if_empty && tm_dtype_is_floating(dtype) ? NAN
                                                                                               : sign * best;
    }
    long double mean = weight > 0 ? real_sum(s, TM_STAT_MEAN, true) / weight : NAN;
    if (statistic == TM_STAT_MEAN)
        return mean;
    compensated sum = {0}, squares = {0};
    FOR_FILLED_PARTS (s) {
        long double n = weight_of(s, part), deviation = field(s, TM_STAT_MEAN, part) - (double)mean;
        add_to(&sum, n * deviation);
        add_to(&squares, n * (field(s, TM_STAT_VARIANCE, part) + deviation * deviation));
    }
    long double variance = variance_from(sum, squares, weight, s->merge->whole.options.correction);
    return statistic == TM_STAT_DEVIATION ? sqrtl(variance) : variance;
}

void tm_reference_merge(const tm_call *call, tm_failures *failures) {
    const tm_merge *merge = (const tm_merge *)call;
    const tm_reduction *whole = &merge->whole;
    int64_t index[TM_MAX_RANK] = {0};
    stack s = {merge, index, whole->x.shape[0]};
    do {
        for (int64_t part = 0; part < s.parts; part++)
            if (field(&s, TM_STAT_COUNT, part) < 0)
                tm_note_failure(failures,
                                "assertion `count >= 0` failed with value %" PRId64 ", launched by %s",
                                (int64_t)field(&s, TM_STAT_COUNT, part), call->function);
        for (int i = 0; i < whole->output_count; i++) {
            tm_statistic statistic = whole->outputs[i].statistic;
            const tm_view *y = &whole->outputs[i].view;
            char *output = y->data + tm_offset_of(y->rank, y->strides, index);
            if (tm_dtype_is_integer(y->dtype) && statistic <= TM_STAT_SUM)
                tm_write_wrapped(y->dtype, output, (uint64_t)integer_sum(&s, statistic));
            else
                tm_write_element(y->dtype, output, merged(&s, statistic, y->dtype));
        }
    } while (tm_next_index(whole->x.rank, whole->outputs[0].view.shape, index));
}
