#include "drafts.h"

#include <math.h>

enum {
    SPARE_ROUNDINGS = 1 << 10, /* of a float, in the 2^-14 that a variance of 16-bit floats may be off */
    TERM_ROUNDINGS = 4,        /* before and after a term's way through a sum */
    DOUBLE_GAIN = 1 << 10,     /* that a double has room for, by the bounds for F32 and integers */
    SAFE_DISTANCE = 3,         /* from the mean, in deviations, that few elements exceed */
    SAFE_MEAN_DISTANCE = 5,    /* the same for the mean of a few, of which some are absent or light */
};

/* Two chains take turns along each strand. But the first takes all that a lane has after its last full step,
 * and all of F64. Narrower types that are added in double have digits to spare for that. */
int64_t tm_draft_depth(const tm_operator *op, tm_tile_counts counts, tm_team_shape team) {
    const int64_t most = tm_ceil_div(counts.length, team.lanes),
                  singles = op->dtypes == TM_DTYPES_F64 ? most : TM_DRAFT_UNROLL - (team.lanes == 1);
    return tm_ceil_div(counts.strands, team.rows) * tm_min(most, (most + singles) / 2);
}

bool tm_has_drafted_types(const tm_operator *op, const tm_selection *selection) {
    const bool takes_z = op->traits & TM_TAKES_Z;
    const tm_dtype x = selection->dtypes[0], second = selection->dtypes[1];
    const tm_dtype drafted_second = takes_z || x == TM_F64 ? x : TM_F32;
    return (selection->x_bytes == 2 || x == TM_F32 || x == TM_F64) &&
           (second == 0 || second == drafted_second);
}

static bool is_added_in_float(const tm_selection *selection) {
    return selection->dtypes[0] == TM_F16 || selection->dtypes[0] == TM_BF16;
}

/* 16-bit floats are then finished in float, which would waste the digits of an F64 output. */
bool tm_drafts_short_groups(const tm_reduce_problem *problem, const tm_reduce_operands *operands) {
    for (const tm_output *y = operands->outputs; y < operands->outputs + operands->output_count; y++)
        if (y->dtype == TM_F64 && is_added_in_float(&operands->selection))
            return false;
    return TM_DRAFTS_SHORT_GROUPS(*problem->op) && problem->layout.length > 1;
}

/* A variance is Q - D^2 / W, from sums about a pivot of squares, deviations and weights. If each of those has
 * the relative error e, and Q is `gain` times the result, that has the error (4 gain + 1) e. F64 has room for
 * more roundings in a variance, but for only twice as many as a float in a mean, so it gets the same gain. */
float tm_most_gain(const tm_reduce_problem *problem, const tm_reduce_operands *operands,
                   const tm_block_plan *block) {
    if (!is_added_in_float(&operands->selection) && operands->selection.dtypes[0] != TM_F64)
        return DOUBLE_GAIN;
    const int64_t depth =
        tm_draft_depth(problem->op, tm_count_tile(&block->tile, block->walked), block->team);
    const float gain = (SPARE_ROUNDINGS / (float)(depth + TERM_ROUNDINGS) - 1) / 4;
    /* Without weights, the gain about one of n elements is at most n. */
    const bool is_sure = block->variant == TM_SHORT_GROUPS && (float)problem->layout.length <= gain &&
                         operands->output_count == 1 && operands->outputs->statistic == TM_STAT_COVARIANCE;
    return is_sure ? INFINITY : gain;
}

/* A pivot may lie sqrt(most_gain - 1) deviations from the mean, and one that is further off costs its whole
 * warp a second draft. */
int32_t tm_trial_length(float most_gain) {
    if (most_gain - 1 >= SAFE_DISTANCE * SAFE_DISTANCE)
        return 0;
    return 2 * (int32_t)(SAFE_MEAN_DISTANCE * SAFE_MEAN_DISTANCE / (most_gain - 1) / 2 + 0.5F);
}
