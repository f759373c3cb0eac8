/* The reference merge of summaries: one group at a time, one pass over the parts for each statistic. */
#include "compensated.h"
#include "core/dtype.h"
#include "core/reduction.h"
#include "element.h"
#include "reference.h"
#include "total.h"

#include <inttypes.h>

typedef struct {
    const tm_merge *merge;
    const int64_t *index; /* of the group; 0 on the axis of the parts */
    int64_t parts;
    tm_total total; /* of the parts' totals, if they have any; NaN if one was refused */
    bool has_bad_total;
} stack;

static const char *place_in(const stack *s, const tm_view *view, int64_t part) {
    return view->data + tm_offset_of(view->rank, view->strides, s->index) + part * view->strides[0];
}

static long double field(const stack *s, tm_statistic statistic, int64_t part) {
    const tm_view *view = &s->merge->parts[statistic];
    return tm_read_element(view->dtype, place_in(s, view, part));
}

static bool has(const stack *s, tm_statistic statistic) {
    return tm_is_given(&s->merge->parts[statistic]);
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
    long double weight = field(s, has(s, TM_STAT_WEIGHT_SUM) ? TM_STAT_WEIGHT_SUM : TM_STAT_COUNT, part);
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

static long double extreme_of(const stack *s, int sign, tm_dtype dtype) {
    long double best = -INFINITY;
    FOR_FILLED_PARTS (s) {
        best = greater(best, sign * field(s, sign > 0 ? TM_STAT_MAX : TM_STAT_MIN, part));
    }
    bool is_empty = filled_from(s, 0) == s->parts;
    return is_empty && s->merge->whole.options.nan_if_empty && tm_dtype_is_floating(dtype) ? NAN
                                                                                           : sign * best;
}

static bool load_total(const stack *s, int64_t part, tm_total *total) {
    return tm_load_total(&s->merge->total_words, place_in(s, &s->merge->totals, part), total);
}

static long double sum_of(const stack *s) {
    if (!has(s, TM_STAT_SUM))
        return tm_exact_value(tm_total_value(&s->total));
    return tm_dtype_is_integer(s->merge->parts[TM_STAT_SUM].dtype) ? (long double)integer_sum(s, TM_STAT_SUM)
                                                                   : real_sum(s, TM_STAT_SUM, false);
}

static long double mean_of(const stack *s) {
    const long double weight = total_weight(s);
    if (has(s, TM_STAT_MEAN))
        return weight > 0 ? real_sum(s, TM_STAT_MEAN, true) / weight : NAN;
    if (s->total.is_weighted && !has(s, TM_STAT_WEIGHT_SUM))
        return NAN;
    return weight > 0 ? tm_exact_value(tm_exact_quotient(tm_total_value(&s->total), tm_exact_from(weight)))
                      : NAN;
}

/* How far a part's mean lies from the centre. From a total, nothing is rounded before the subtraction. */
static long double deviation_of(const stack *s, int64_t part, long double centre) {
    if (has(s, TM_STAT_MEAN))
        return field(s, TM_STAT_MEAN, part) - centre;
    tm_total total;
    if (!load_total(s, part, &total))
        return NAN;
    const long double weight = weight_of(s, part);
    const tm_exact at_centre = tm_exact_product(tm_exact_from(weight), tm_exact_from(centre));
    return weight == 0 ? 0 : tm_exact_value(tm_exact_difference(tm_total_value(&total), at_centre)) / weight;
}

static long double variance_of(const stack *s) {
    const long double mean = mean_of(s), centre = has(s, TM_STAT_MEAN) ? (double)mean : mean;
    compensated sum = {0}, squares = {0};
    FOR_FILLED_PARTS (s) {
        long double n = weight_of(s, part), deviation = deviation_of(s, part, centre);
        add_to(&sum, n * deviation);
        add_to(&squares, n * (field(s, TM_STAT_VARIANCE, part) + deviation * deviation));
    }
    return variance_from(sum, squares, total_weight(s), s->merge->whole.options.correction);
}

static long double merged(const stack *s, tm_statistic statistic, tm_dtype dtype) {
    switch (statistic) {
    case TM_STAT_SUM: return sum_of(s);
    case TM_STAT_MIN: return extreme_of(s, -1, dtype);
    case TM_STAT_MAX: return extreme_of(s, 1, dtype);
    case TM_STAT_MEAN: return mean_of(s);
    case TM_STAT_VARIANCE: return variance_of(s);
    case TM_STAT_DEVIATION: return sqrtl(variance_of(s));
    default: return total_weight(s);
    }
}

static void write_merged(const stack *s, tm_statistic statistic, tm_dtype dtype, char *output) {
    if (statistic == TM_STAT_TOTAL && s->has_bad_total)
        tm_store_no_total(&s->merge->whole.total_words, output);
    else if (statistic == TM_STAT_TOTAL)
        tm_store_total(&s->total, &s->merge->whole.total_words, output);
    else if (tm_dtype_is_integer(dtype) && statistic <= TM_STAT_SUM)
        tm_write_wrapped(dtype, output,
                         has(s, statistic) ? (uint64_t)integer_sum(s, statistic)
                                           : tm_wrapped_total(&s->total));
    else
        tm_write_element(dtype, output, merged(s, statistic, dtype));
}

static tm_total_fault add_total(stack *s, int64_t part) {
    tm_total total;
    if (!load_total(s, part, &total))
        return TM_DAMAGED_TOTAL;
    if (total.is_floating && tm_wants_integer_sum(s->merge))
        return TM_FLOATING_TOTAL;
    if (!tm_can_join_totals(&s->total, &total))
        return TM_TOTAL_OF_OTHER_DEPTH;
    tm_join_totals(&s->total, total);
    return TM_SOUND_TOTAL;
}

static void add_totals(stack *s, int64_t group, tm_failures *failures) {
    const tm_reduction *whole = &s->merge->whole;
    const int base = whole->options.index_base;
    FOR_FILLED_PARTS (s) {
        const tm_bad_total bad = {add_total(s, part), part + base, group + base,
                                  (uint64_t)tm_read_integer(TM_I64, place_in(s, &s->merge->totals, part))};
        if (bad.fault == TM_SOUND_TOTAL)
            continue;
        if (failures->count++ == 0)
            tm_describe_bad_total(whole->call.function, &bad,
                                  &(tm_text){failures->first, sizeof failures->first});
        s->total.special = NAN;
        s->has_bad_total = true;
    }
}

void tm_reference_merge(const tm_call *call, tm_failures *failures) {
    const tm_merge *merge = (const tm_merge *)call;
    const tm_reduction *whole = &merge->whole;
    int64_t index[TM_MAX_RANK] = {0}, group = 0;
    do {
        stack s = {merge, index, whole->x.shape[0], tm_start_total(0, false)};
        for (int64_t part = 0; part < s.parts; part++)
            if (field(&s, TM_STAT_COUNT, part) < 0)
                tm_note_failure(failures,
                                "assertion `count >= 0` failed with value %" PRId64 ", launched by %s",
                                (int64_t)field(&s, TM_STAT_COUNT, part), call->function);
        if (tm_is_given(&merge->totals))
            add_totals(&s, group++, failures);
        for (int i = 0; i < whole->output_count; i++) {
            const tm_view *y = &whole->outputs[i].view;
            if (!s.has_bad_total || !merge->replaces_part[i])
                write_merged(&s, whole->outputs[i].statistic, y->dtype,
                             y->data + tm_offset_of(y->rank, y->strides, index));
        }
    } while (tm_next_index(whole->x.rank, whole->outputs[0].view.shape, index));
}
