#include "tile_lines.h"

#include <string.h>

enum { ROUND_WARPS = 4 }; /* whose instructions cost as much as the wait for one more round */

tm_line tm_find_line(tm_tile *tile) {
    tm_line found = {1, 1, &tile->axis[tile->by_destination[0]]};
    int64_t stride = found.last->whole.destination;
    for (; found.rank < tile->rank && tm_is_whole(found.last); found.rank++) {
        tm_tile_axis *next = &tile->axis[tile->by_destination[found.rank]];
        int64_t period = found.period * found.last->extent;
        if (next->extent == 1 || period > TM_LONGEST_PERIOD ||
            next->whole.destination != tm_saturating_product(period, stride))
            break;
        found.period = period;
        found.last = next;
    }
    return found;
}

tm_pattern_kind tm_choose_pattern(const tm_tile *tile, tm_line line, const tm_stores *stores) {
    if (line.period == 1)
        return TM_EVEN_PATTERN;
    const int64_t jump = line.last->shared - line.period * tile->axis[tile->by_destination[0]].shared;
    const bool jumps = line.rank == 2 && line.period >= stores->width - 1 && tm_abs(jump) <= UINT16_MAX;
    return jumps && stores->follows_jumps ? TM_JUMPING_PATTERN : TM_TABLE_PATTERN;
}

void tm_list_pattern_axes(const tm_tile *tile, tm_line line, tm_axes *axes) {
    axes->rank = 0;
    for (int i = 0; i < line.rank; i++)
        tm_push_axis(axes, tm_inner_axis(&tile->axis[tile->by_destination[i]]));
}

void tm_list_line_starts(const tm_tile *tiles, int count, tm_line line, int apart, tm_axes *lists) {
    for (int list = 0; list < count; list++) {
        lists[list].rank = 0;
        for (int i = line.rank; i < tiles->rank; i++)
            tm_push_axis(&lists[list], tm_inner_axis(&tiles[list].axis[tiles->by_destination[i]]));
    }
    tm_sort_axes(lists, count, TM_BY_SOURCE);
    for (tm_axes *axes = lists; axes < lists + count && apart > 1; axes++) {
        const tm_axis first = axes->axis[0];
        memmove(axes->axis + 1, axes->axis, (size_t)axes->rank++ * sizeof first);
        axes->axis[0] = tm_make_axis(first.size / apart, first.source * apart, first.destination * apart);
        axes->axis[1].size = apart;
    }
}

void tm_list_element_axes(const tm_tile *tile, bool fuses, tm_axes *axes) {
    axes->rank = 0;
    for (int i = 0; i < tile->rank; i++)
        tm_push_axis(axes, tm_inner_axis(&tile->axis[tile->by_destination[i]]));
    if (axes->rank == 0)
        axes->axis[axes->rank++] = (tm_axis){.size = 1};
    if (fuses)
        tm_fuse_axes(axes, 1);
}

/* A round takes whole axes while they fit a block, and then the steps along the next that waste least. */
void tm_plan_rounds(const tm_axes *axes, tm_elements *elements) {
    int64_t inner = 1, least = INT64_MAX, steps = 1;
    const tm_axis *cut = axes->axis;
    for (; cut < axes->axis + axes->rank - 1 && inner * cut->size <= TM_BLOCK_THREADS; cut++)
        inner *= cut->size;
    int64_t most = tm_min(TM_BLOCK_THREADS / inner, cut->size);
    for (int64_t rounds = tm_ceil_div(cut->size, most), last = tm_min(rounds + 2, cut->size); rounds <= last;
         rounds++) {
        int64_t taken = tm_ceil_div(cut->size, rounds);
        int64_t cost = rounds * (tm_ceil_div(inner * taken, TM_WARP_THREADS) + ROUND_WARPS);
        steps = cost < least ? taken : steps;
        least = tm_min(cost, least);
    }
    elements->round = (int32_t)(inner * steps);
    elements->slab = (int32_t)(inner * cut->size);
    elements->slab_rounds = tm_make_short_divisor(tm_ceil_div(cut->size, steps));
    elements->round_count = (int32_t)(tm_count_from(axes, 0) / elements->slab * elements->slab_rounds.value);
}
