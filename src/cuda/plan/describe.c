/* A plan in one line of text. */
#include "plan.h"

#include <stdio.h>

const char *tm_strategy_name(tm_strategy strategy) {
    static const char *const names[TM_STRATEGY_COUNT] = {[TM_ANY_STRATEGY] = "any",
                                                         [TM_SMALL] = "small",
                                                         [TM_ROWS] = "rows",
                                                         [TM_COLUMNS] = "columns",
                                                         [TM_STAGED] = "staged",
                                                         [TM_PANEL] = "panel",
                                                         [TM_STRIDED] = "strided",
                                                         [TM_STRIDED_WIDE] = "strided-wide",
                                                         [TM_FLAT] = "flat",
                                                         [TM_TILED] = "tiled",
                                                         [TM_PACKED] = "packed",
                                                         [TM_DIRECT] = "direct",
                                                         [TM_DIRECT_WIDE] = "direct-wide"};
    return names[strategy];
}

typedef struct {
    char text[160];
} phrase;

static phrase stage_details(const tm_stage *stage) {
    phrase p;
    snprintf(p.text, sizeof p.text, "read in %sruns of %d bytes", stage->has_many_runs ? "many " : "",
             stage->run_bytes);
    return p;
}

static phrase reduction_details(const tm_reduce_plan *plan) {
    phrase p;
    const tm_rows_args *rows = &plan->args.rows;
    const tm_staged_args *staged = &plan->args.staged;
    const tm_panel_args *panel = &plan->args.panel;
    switch (plan->strategy) {
    case TM_SMALL:
        snprintf(p.text, sizeof p.text, "single elements, %u threads a %s",
                 plan->launch.threads / (plan->args.small.shape == TM_SIDE_BY_SIDE ? TM_SMALL_GROUPS : 1),
                 plan->operands.splits > 1 ? "split" : "group");
        break;
    case TM_ROWS:
        snprintf(p.text, sizeof p.text, "%d threads a group, rows of %u vectors and %u single elements",
                 1 << rows->team_shift, rows->vectors_per_row.value,
                 rows->leftovers ? rows->leftovers_per_row.value : 0);
        break;
    case TM_COLUMNS:
        snprintf(p.text, sizeof p.text, "blocks %d vectors wide", 1 << plan->args.columns.width_shift);
        break;
    case TM_STAGED:
        snprintf(p.text, sizeof p.text, "tiles of %u groups x %u positions, %.40s%s", staged->groups,
                 staged->positions, stage_details(&staged->stage).text,
                 staged->groups_are_adjacent ? ", adjacent groups for each thread" : "");
        break;
    case TM_PANEL:
        snprintf(p.text, sizeof p.text, "tiles of %u groups x %u positions, %.40s, %d threads a group",
                 panel->groups, panel->positions, stage_details(&panel->stage).text, 1 << panel->team_shift);
        break;
    default:
        snprintf(p.text, sizeof p.text, "single elements, %d threads a group",
                 1 << (plan->strategy == TM_STRIDED ? plan->args.strided.team_shift
                                                    : plan->args.strided_wide.team_shift));
    }
    return p;
}

void tm_describe_reduction(const tm_planner *planner, const tm_reduction *call, char *text, size_t size) {
    tm_reduce_plan plan;
    tm_plan_reduction(planner, call, NULL, &plan);
    phrase splits = {""};
    if (plan.operands.splits > 1)
        snprintf(splits.text, sizeof splits.text, " x %d %ssplits, then a %s fold", plan.operands.splits,
                 plan.strategy == TM_ROWS && plan.args.rows.splits_are_adjacent ? "adjacent " : "",
                 plan.has_small_fold ? "small" : "general");
    snprintf(text, size, "%s: %s; %u blocks%s", tm_strategy_name(plan.strategy),
             reduction_details(&plan).text, plan.launch.blocks, splits.text);
}

static phrase copy_details(const tm_copy_plan *plan) {
    phrase p = {"one by one, in the output's order"};
    const tm_tiled_args *tiled = &plan->args.tiled;
    const tm_packed_args *packed = &plan->args.packed;
    int size = plan->element_size;
    if (plan->strategy == TM_DIRECT && plan->args.direct.repeats)
        p = (phrase){"each filling a vector, in the output's order"};
    if (plan->strategy == TM_FLAT)
        snprintf(p.text, sizeof p.text, "matrices of %u x %u in tiles of %d x %d", plan->args.flat.row_count,
                 plan->args.flat.column_count, TM_FLAT_ROWS(size), TM_FLAT_COLUMNS(size));
    if (plan->strategy == TM_TILED)
        snprintf(p.text, sizeof p.text, "matrices of %u x %u in %s tiles of %d x %d", tiled->row_count,
                 tiled->column_count, tiled->has_large_tiles ? "large" : "small",
                 TM_TILED_ROWS(size, tiled->has_large_tiles), TM_TILED_COLUMNS(size, tiled->has_large_tiles));
    if (plan->strategy == TM_PACKED) {
        phrase writes = {"singly"};
        if (!packed->writes_singly)
            snprintf(writes.text, sizeof writes.text, "in %d lines of %d, %d threads a line",
                     packed->lines.count, packed->lines.length * size, 1 << packed->lines.team_shift);
        snprintf(p.text, sizeof p.text, "tiles %.40s%s and written %.60s%s",
                 stage_details(&packed->stage).text, packed->swizzle.mask ? ", swizzled" : "", writes.text,
                 packed->prefetches ? ", prefetching ragged sectors" : "");
    }
    return p;
}

void tm_describe_copy(const tm_planner *planner, const tm_copy *call, char *text, size_t size) {
    tm_copy_plan plan;
    tm_plan_copy(planner, call, &plan);
    snprintf(text, size, "%s: %d-byte elements, %s; %u blocks", tm_strategy_name(plan.strategy),
             plan.element_size, copy_details(&plan).text,
             plan.launch.blocks * plan.launch.splits * (1 + plan.launch.further_layers));
}
