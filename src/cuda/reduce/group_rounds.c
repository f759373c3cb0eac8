/* Rounds are equal parts of one axis. Where those overlap, groups are reduced twice, to the same bits. */
#include "group_rounds.h"

#include "reader_cost.h"

enum {
    LEAST_STRETCH = 4 * TM_WARP_THREADS, /* of a round's adjacent groups, so that warps write whole sectors */
};

typedef struct {
    int axis;
    int64_t count, steps; /* of rounds, and along the axis from one to the next */
} parting;

static int64_t size_of_part(const tm_axes *kept, parting p) {
    return kept->axis[p.axis].size - (p.count - 1) * p.steps;
}

static parting choose_parting(const tm_tile_search *s, const tm_axes *kept) {
    const int64_t groups = tm_count_from(kept, 0);
    parting best = {0, 1, 0};
    double least = tm_short_instructions(s, (tm_rounds){groups, kept->rank, 1}, TM_LEAST_BUFFERS);
    for (int64_t i = 0, inner = 1; i < kept->rank; inner *= kept->axis[i++].size) {
        const int64_t size = kept->axis[i].size;
        for (int64_t count = 2; count <= tm_min(size, TM_MOST_ROUNDS); count++) {
            const parting p = {(int)i, count, size / count};
            const int64_t part = size_of_part(kept, p);
            if (i < kept->rank - 1 && inner * part < tm_threshold(s->problem->planner, LEAST_STRETCH, 1))
                break;
            const tm_rounds rounds = {groups / size * part, kept->rank - (part == 1), count};
            const double cost = tm_short_instructions(s, rounds, TM_LEAST_BUFFERS);
            best = cost < least ? p : best;
            least = cost < least ? cost : least;
        }
    }
    return best;
}

int32_t tm_take_rounds(const tm_reduce_problem *problem, const tm_region *inputs, const tm_block_plan *block,
                       tm_axes *kept, tm_group_steps *step) {
    *step = (tm_group_steps){0};
    if (block->variant != TM_SHORT_GROUPS || !TM_TAKES_ROUNDS(*problem->op) || kept->rank == 0)
        return 1;
    const tm_tile_search search = tm_start_search(problem, inputs, block, &block->tile);
    const parting p = choose_parting(&search, kept);
    step->number = (uint32_t)(p.steps * kept->axis[p.axis].number);
    for (int k = 0; k < problem->layout.input_count; k++) {
        tm_axes all = kept[k];
        step->offsets[k] = (int32_t)(p.steps * all.axis[p.axis].source);
        all.axis[p.axis].size = size_of_part(&all, p);
        kept[k].rank = 0;
        for (const tm_axis *axis = all.axis; axis < all.axis + all.rank; axis++)
            tm_push_axis(&kept[k], *axis);
    }
    return (int32_t)p.count;
}
