/* Draws a reduction: its operation, types, data and layout. */
#include "cases.h"
#include "core/dtype.h"
#include "harness/random_layout.h"

static tm_dtype any_floating(uint64_t *state) {
    return (tm_dtype)(TM_F16 + random_below(state, 4));
}

static void choose_types(uint64_t *state, test_case *c) {
    static const tm_dtype wrapping[] = {TM_I32, TM_I64, TM_U64};
    bool measures = c->op == OP_DOT || c->op == OP_NORM || c->op == OP_DISTANCE;
    c->dtype = reducible_dtypes[random_below(state, COUNT_OF(reducible_dtypes))];
    if (measures || c->op == OP_COVARIANCE || c->op == OP_LOGSUMEXP || one_in(state, 4))
        c->dtype = any_floating(state);
    if ((measures || c->op == TM_OP_SUM || c->op == TM_OP_MEAN || c->op == OP_SUM_AND_MEAN) &&
        one_in(state, 5))
        c->dtype = one_in(state, 2) ? TM_C64 : TM_C128;
    if (one_in(state, 2))
        c->out_dtype = one_in(state, 4) ? wrapping[random_below(state, 3)] : any_floating(state);
    c->has_floating_ends = one_in(state, 3);
    c->index_dtype = one_in(state, 3) ? TM_I32 : TM_I64;
}

static void choose_selection(uint64_t *state, test_case *c) {
    bool is_real = !tm_dtype_is_complex(c->dtype);
    c->skips_nan = is_real && one_in(state, 2);
    c->nan_if_empty = one_in(state, 3);
    if (c->op == TM_OP_SUMMARIZE && !one_in(state, 4))
        return;
    c->has_mask = one_in(state, 2);
    c->weights_dtype = one_in(state, 2) ? any_floating(state) : 0;
    c->has_missing = is_real && one_in(state, 3);
    c->missing = c->dtype == TM_BOOL ? 1 : tm_dtype_is_integer(c->dtype) ? 101 : -99.9;
}

static data_kind choose_data(uint64_t *state, const test_case *c) {
    bool finds_position = c->op == TM_OP_ARGMIN || c->op == TM_OP_ARGMAX || c->op == OP_WHOLE_SUMMARY;
    if (c->op == OP_PRODUCT && !one_in(state, 4))
        return DATA_FACTORS;
    if ((c->op == OP_ANY || c->op == OP_ALL) && !one_in(state, 4))
        return c->op == OP_ALL ? DATA_OUTLIER : one_in(state, 2) ? DATA_TIES : DATA_SPIKE;
    if ((finds_position || c->skips_nan) && !one_in(state, 3))
        return finds_position && !one_in(state, 4) ? DATA_TIES : DATA_MISSING;
    return one_in(state, 2) ? DATA_NOISE : tm_dtype_is_integer(c->dtype) ? DATA_BITS : DATA_OFFSET;
}

test_case random_reduction(uint64_t seed, int64_t most_elements) {
    uint64_t state = random_bits(&(uint64_t){seed});
    bool round = one_in(&state, 4);
    test_case c = {.seed = seed};
    c.op = one_in(&state, 2)   ? reductions[random_below(&state, COUNT_OF(reductions))]
           : one_in(&state, 4) ? OP_WHOLE_SUMMARY
                               : OP_DOT + (int)random_below(&state, OP_WHOLE_SUMMARY - OP_DOT);
    choose_types(&state, &c);
    if (c.op == TM_OP_SUMMARIZE || c.op == OP_SUM_AND_MEAN || c.op == OP_WHOLE_SUMMARY)
        choose_selection(&state, &c);
    c.correction = one_in(&state, 2) ? 0 : (double)random_below(&state, 5) / 2;
    c.accumulation = one_in(&state, 4) ? TM_ACCUMULATE_FAST : TM_ACCUMULATE_WIDE;
    c.norm = (tm_norm)(TM_NORM_L1 + random_below(&state, TM_NORM_RMS));
    c.index_base = one_in(&state, 3);
    c.data = choose_data(&state, &c);
    c.level = c.data == DATA_OUTLIER ? 0 : 100;
    c.where = c.data == DATA_OUTLIER || c.data == DATA_SPIKE ? (double)random_below(&state, 100) / 99 : 0;
    choose_shape(&state, &c, most_elements, round);
    for (int axis = 0; axis < c.rank; axis++)
        c.shape[axis] += (c.op == TM_OP_ARGMIN || c.op == TM_OP_ARGMAX) && c.shape[axis] == 0;

    int order[TM_MAX_RANK] = {0};
    int64_t with_ones[TM_MAX_RANK] = {0}, dropped[TM_MAX_RANK];
    random_order(&state, c.rank, order);
    for (int i = 0; i < c.rank; i++) {
        bool reduced = one_in(&state, 2);
        with_ones[order[i]] = reduced ? -1 : c.shape[order[i]];
        if (reduced)
            c.axes[c.axis_count++] = one_in(&state, 4) ? order[i] - c.rank : order[i];
    }
    for (int axis = 0, kept = 0; axis < c.rank; axis++) {
        if (with_ones[axis] >= 0)
            dropped[kept++] = with_ones[axis];
        else
            with_ones[axis] = 1;
    }
    c.keeps_axes = one_in(&state, 2);
    choose_view(&state, &c.x, c.rank, c.shape, true, round);
    choose_view(&state, &c.y, c.keeps_axes ? c.rank : c.rank - c.axis_count,
                c.keeps_axes ? with_ones : dropped, false, false);
    choose_repeating_view(&state, &c, &c.z, round);
    choose_repeating_view(&state, &c, &c.mask, round);
    c.omits_correlation = one_in(&state, 2);
    return c;
}
