#include "paths.h"

#include "cuda/copy/packed.h"
#include "cuda/copy/shifted.h"
#include "cuda/reduce/columns.h"
#include "cuda/reduce/panel.h"
#include "cuda/reduce/pipelined.h"
#include "cuda/reduce/rows.h"
#include "cuda/reduce/staged.h"
#include "harness/test.h"

#include <math.h>

/* X(strategy, what a plan's `step` and `args` must show for a path within its kernels to run) */
/* clang-format off */
#define PATHS(X) \
    X(rows, args->split_order == TM_SPLITS_ADJACENT) \
    X(rows, args->split_order == TM_SPLITS_CLUSTERED && step->launch.splits * step->launch.threads > 1024) \
    X(rows, step->launch.splits > 1 && args->split_order == TM_GROUPS_ADJACENT) \
    X(rows, args->leftovers > 0) \
    X(rows, args->usual_blocks > 0) \
    X(rows, args->rows_are_out_of_order) \
    X(columns, args->long_bytes < args->window_bytes && step->variant == TM_ALIGNED_ROWS) \
    X(columns, args->long_phases < args->phase_count.value) \
    X(columns, args->last_begin > 0) \
    X(columns, args->last_end < args->window_bytes) \
    X(columns, args->groups > step->launch.threads) \
    X(columns, args->team_shift > 5 && args->reduced.jump_count > 0) \
    X(staged, args->members[1].number == 1 && args->kept.number == TM_STAGED_GROUPS) \
    X(staged, args->bundles * TM_STAGED_GROUPS << step->variant > args->groups && args->kept.jump_count > 0) \
    X(staged, args->positions > (uint32_t)tm_operators[step->stamp].longest_run) \
    X(staged, (args->first.base & args->first.mask) > 0) \
    X(staged, args->reading == TM_WORD_OF_POSITIONS && args->positions > 4) \
    X(staged, args->reading == TM_WORD_OF_GROUPS) \
    X(staged, args->stage.has_many_runs) \
    X(staged, args->structs.words.value > 0) \
    X(panel, args->x.stage.has_many_runs) \
    X(panel, !args->team_is_adjacent) \
    X(panel, args->fold_shift > 0) \
    X(panel, args->rows.are_groups) \
    X(panel, args->rows.wholes.count > 4 && args->rows.wholes.map.jump_count > 0 && args->tile.positions > 0) \
    X(panel, args->rows.wholes.count > 0 && args->tile.positions == 0) \
    X(panel, args->rows.wholes.count > 0 && args->rows.ends.count > 0) \
    X(panel, args->rows.wholes.count == 0 && args->rows.ends.count > 0) \
    X(panel, args->rows.skip_mask > 0) \
    X(panel, args->rows.wholes.per_step > 0 && args->rows.ends.per_step > 0 && args->tile.pieces > 1) \
    X(panel, args->unread_step_bytes % TM_VECTOR_BYTES > 0 && args->x.reduced_tiles.cuts[0].overlap > 0 && args->tile.pieces > 2) \
    X(panel, args->tile.pieces > (TM_WARP_THREADS + 1) * step->launch.splits) \
    X(panel, args->tile.pieces > (TM_WARP_THREADS + 1) * step->launch.splits && tm_operators[step->stamp].traits & TM_FINDS_POSITIONS) \
    X(drafted, args->takes_lone_groups && step->variant == TM_ANY_GROUPS) \
    X(drafted, args->flat_statistics == 0 && step->variant == TM_SHORT_GROUPS) \
    X(drafted, args->flat_statistics == 0 && step->variant == TM_ANY_GROUPS && args->jobs == args->kept_tiles.value) \
    X(drafted, args->scales_strands && args->inputs[1].step_bytes == 0 && args->strands > args->rows.count.value) \
    X(drafted, args->strands > 16 && args->trial_length == 0 && step->variant == TM_SHORT_GROUPS) \
    X(drafted, args->strands > 32 && args->trial_length > 0 && step->variant == TM_SHORT_GROUPS) \
    X(drafted, isinf(args->most_gain)) \
    X(drafted, tm_operators[step->stamp].traits & TM_TAKES_Z && args->scales_strands && args->inputs[1].step_bytes == 0 && step->variant == TM_ANY_GROUPS) \
    X(drafted, args->lanes.count.value > 1 && args->strand_length % args->lanes.count.value > 0) \
    X(drafted, args->overlaps[0].steps + args->overlaps[1].steps > 0) \
    X(drafted, args->overlaps[0].strands + args->overlaps[1].strands > 0) \
    X(drafted, args->job_steps.value > 1 && args->jobs > args->kept_tiles.value) \
    X(pipelined, args->pass_groups.unit.value > 1 && args->groups > 1) \
    X(pipelined, args->rows.count.value > 1 && args->rows.unit.value > 1) \
    X(pipelined, args->lanes.count.value > 1 && args->lanes.unit.value > 1) \
    X(pipelined, args->strand_length > 1 && args->strands > args->rows.count.value) \
    X(pipelined, args->overlaps[0].steps + args->overlaps[1].steps > 0 && args->overlaps[0].strands + args->overlaps[1].strands > 0) \
    X(pipelined, args->takes_lone_groups && args->strand_length > 1 && args->jobs > args->blocks.value) \
    X(pipelined, args->groups > args->readers) \
    X(pipelined, args->rounds > 2 && args->kept.jump_count > 0) \
    X(pipelined, args->reach < TM_PIPELINED_TAIL && args->strand_length % args->lanes.count.value > 0) \
    X(pipelined, args->jobs / args->blocks.value * args->job_steps.value > TM_PIECE_RECORDS) \
    X(pipelined, args->jobs > args->kept_tiles.value) \
    X(pipelined, args->inputs[0].list.offset > 0) \
    X(pipelined, args->engine_runs > TM_FEEDERS) \
    X(pipelined, args->buffers.value == 2 && args->jobs * args->job_steps.value > 2 * args->blocks.value) \
    X(pipelined, args->buffers.value > 2 && args->jobs * args->job_steps.value > 4 * args->blocks.value) \
    X(shifted, args->halo == 0 && args->tiles_down > 1) \
    X(shifted, args->halo > 0 && args->tiles_down > 2 && args->column_count % args->tile_columns > 0) \
    X(shifted, args->band_tiles.value * args->bands.value > args->tiles_down) \
    X(shifted, args->corner.source < 0 && args->columns.rank > 1 && args->rows.rank > 1) \
    X(shifted, args->pitch == TM_SHIFTED_PITCH && args->step + args->halo == TM_SHIFTED_HEIGHT) \
    X(packed, args->runs.step > 0) \
    X(packed, args->runs.step == 0) \
    X(packed, args->cut_distances[0].value > 1) \
    X(packed, args->cut_distances[1].value > args->cut_distances[0].value * args->tiles.cuts[0].tiles.size.value) \
    X(packed, !args->writes_singly && args->lines.kind == TM_JUMPING_PATTERN && args->lines.jump_signs == UINT32_MAX) \
    X(packed, !args->writes_singly && args->lines.kind == TM_JUMPING_PATTERN && args->lines.jump_signs != UINT32_MAX) \
    X(packed, !args->writes_singly && args->lines.stint > TM_WIDEST_VECTOR * TM_PACKED_VECTORS << args->lines.team_shift) \
    X(packed, !args->writes_singly && args->lines.goes_along && args->lines.stints[0].count > args->lines.count) \
    X(packed, !args->writes_singly && !args->lines.goes_along && args->lines.stints[0].count > args->lines.count) \
    X(packed, args->writes_singly && args->elements.slab % args->elements.round != 0) \
    X(packed, args->writes_singly && args->swizzle.mask) \
    X(packed, args->writes_singly && !args->swizzle.mask) \
    X(packed, args->writes_singly && args->prefetches) \
    X(packed, !args->writes_singly && args->prefetches) \
    X(packed, !args->writes_singly && args->lines.cuts_at_sectors) \
    X(packed, !args->writes_singly && args->lines.cuts_at_sectors && args->lines.stints[1].count < args->lines.stints[0].count)
/* clang-format on */

typedef tm_pipelined_args tm_drafted_args;

#define PATH_ROW(strategy, condition) {#strategy ": " #condition},
static struct {
    const char *name;
    bool has_run;
} paths[] = {PATHS(PATH_ROW)};

void note_paths(const tm_queue *queue, const tm_step *step) {
    const void *given =
        step->kernels == &tm_packed_strategy.kernels || step->kernels == &tm_shifted_strategy.kernels
            ? ((const tm_copy_plan *)queue->last_plan)->args
            : ((const tm_reduce_plan *)queue->last_plan)->args;
    int path = 0;
#define NOTE_PATH(strategy, condition)                                                                       \
    if (step->kernels == &tm_##strategy##_strategy.kernels) {                                                \
        const tm_##strategy##_args *args = given;                                                            \
        paths[path].has_run |= (condition);                                                                  \
    }                                                                                                        \
    path++;
    PATHS(NOTE_PATH)
}

int report_missed_paths(void) {
    int missed = 0;
    for (int i = 0; i < COUNT_OF(paths); i++) {
        if (!paths[i].has_run)
            print_error("no plan had %s\n", paths[i].name);
        missed += !paths[i].has_run;
    }
    return missed;
}
