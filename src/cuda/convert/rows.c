#include "rows.h"

enum {
    PREFETCHED_CACHE_SHARE = 8,             /* of the cache, that may pass between a prefetch and its load */
    AXIS_BYTES = 6,                         /* that a group must move for each axis of its maps */
    RECIPROCAL_BYTES = 8,                   /* that an element must move to leave time for one in float */
    LEAST_USES = 16,                        /* of a reciprocal, that repay its entry in a tile's table */
    LEAST_INPUT_BYTES = 2 * TM_BURST_BYTES, /* of a row: tiles keep shorter ones closer to their neighbours */
    LEAST_GAPPED_BYTES =
        1024, /* shorter rows beside the output's gaps need the packed kernel's prefetching */
};

/* Whether each group of an operand can be loaded or stored whole. */
static bool has_aligned_groups(const tm_axes *axes, tm_stride_set set, const tm_region *region, int size,
                               int group) {
    int64_t bits = (intptr_t)region->data | tm_stride_bits(axes, 1, set);
    return tm_stride_in(&axes->axis[0], set) == size && bits % tm_min(group * size, TM_VECTOR_BYTES) == 0;
}

static bool can_adjust(const tm_axes *axes, tm_stride_set set, const tm_region *region, const tm_view *view,
                       int group) {
    return tm_stride_in(&axes->axis[0], set) == 0 ||
           has_aligned_groups(axes, set, region, view->element_size, group);
}

/* `fused` ignores the adjustments: rows that only they tell apart are as good as one. */
static bool has_long_rows(const tm_copy_layout *layout, const tm_axes *fused, const tm_region *output) {
    int64_t length = fused->axis[0].size;
    return fused->rank == 1 ||
           (length * layout->input_size >= LEAST_INPUT_BYTES &&
            (!tm_has_gaps(layout, output) || length * layout->element_size >= LEAST_GAPPED_BYTES));
}

/* A tile takes the reciprocal of a spread once, where every thread here would. That counts if it is the same
 * all along a row. If it repeats often elsewhere, it counts in double, and for narrow elements. */
static bool wastes_reciprocals(const tm_convert_problem *problem) {
    const tm_axes *axes = &problem->adjustments;
    const tm_copy_layout *layout = &problem->copy.layout;
    int64_t uses = 1;
    for (const tm_axis *axis = axes->axis; axis < axes->axis + axes->rank; axis++)
        uses *= tm_varies(axis) ? 1 : axis->size;
    bool is_dear =
        problem->conversion->needs_double || layout->input_size + layout->element_size < RECIPROCAL_BYTES;
    return tm_is_given(&problem->conversion->spread) &&
           (!tm_varies(axes->axis) || (is_dear && uses >= LEAST_USES));
}

/* Each thread maps each of its groups, which for many axes takes longer than moving them. */
static bool has_few_axes(const tm_convert_problem *problem, int group) {
    const tm_copy_layout *layout = &problem->copy.layout;
    int axes = layout->axes.rank + (tm_is_adjusted(problem) ? layout->axes.rank - 1 : 0);
    return axes * AXIS_BYTES <= group * (layout->input_size + layout->element_size);
}

/* Tiles take neither little data nor most conversions in place. */
static bool beats_tiles(const tm_convert_problem *problem, const tm_axes *fused, const tm_region *output,
                        int group) {
    return tm_is_too_small_to_pack(&problem->copy) || problem->conversion->is_in_place ||
           (has_long_rows(&problem->copy.layout, fused, output) && has_few_axes(problem, group) &&
            !wastes_reciprocals(problem));
}

static void map_groups(tm_axes axes, int group, tm_map *map) {
    const tm_axis inner = axes.axis[0];
    axes.axis[0] = tm_make_axis(inner.size / group, inner.source * group, inner.destination * group);
    tm_make_map(&axes, inner.size == group, map);
}

static bool plan_rows(const tm_convert_problem *problem, bool insists, tm_convert_plan *plan) {
    const tm_copy_layout *layout = &problem->copy.layout;
    const tm_conversion *c = problem->conversion;
    const tm_convert_operands *operands = &plan->operands;
    const tm_axes *axes = &layout->axes, *adjustments = &problem->adjustments;
    int wider = (int)tm_max(layout->input_size, layout->element_size),
        group = TM_ROW_GROUP(wider, c->needs_double);
    if (axes->rank == 0 || axes->axis[0].size % group != 0 || layout->count / group > INT32_MAX / 2 ||
        !has_aligned_groups(axes, TM_BY_SOURCE, &operands->copy.input, layout->input_size, group) ||
        !has_aligned_groups(axes, TM_BY_DESTINATION, &operands->copy.output, layout->element_size, group) ||
        !can_adjust(adjustments, TM_BY_SOURCE, &operands->center, &c->center, group) ||
        !can_adjust(adjustments, TM_BY_DESTINATION, &operands->spread, &c->spread, group))
        return false;
    tm_axes fused = *axes;
    tm_fuse_axes(&fused, 1);
    if (!insists && !beats_tiles(problem, &fused, &operands->copy.output, group))
        return false;

    tm_convert_rows_args *args = TM_ARGS(plan, tm_convert_rows_args);
    args->group_count = (uint32_t)(layout->count / group);
    args->center_varies = adjustments->axis[0].source != 0;
    args->spread_varies = adjustments->axis[0].destination != 0;
    int64_t traffic = problem->copy.planner->device.cache_bytes / PREFETCHED_CACHE_SHARE;
    args->prefetched_bytes =
        fused.rank > 1 ? 0
                       : (int32_t)tm_round_up(traffic * layout->input_size / (layout->input_size + wider),
                                              TM_BURST_BYTES);
    plan->step.launch.threads = TM_ROW_THREADS;
    map_groups(*axes, group, &args->groups);
    map_groups(*adjustments, group, &args->adjustments);
    plan->step.launch.blocks = (uint32_t)tm_ceil_div(
        layout->count, (int64_t)TM_ROW_THREADS * TM_ROW_CONVERSIONS(wider, c->needs_double));
    return true;
}

static void describe(const tm_convert_plan *plan, tm_text *text) {
    tm_append(text, "%u aligned groups, in the output's order",
              TM_ARGS(plan, const tm_convert_rows_args)->group_count);
}

const tm_convert_strategy tm_convert_rows_strategy = {
    {"convert-rows", TM_FINDER(tm_convert_rows_kernel)}, plan_rows, describe};
