#include "tile_cost.h"

/* Fitted to the times of random tiles of random layouts on an H200. */
enum {
    RUN_COST = 22, /* times the input's share of the traffic */
    UNALIGNED_RUN_COST = 10,
    LINE_COST = 29,
    RAGGED_COST = 75,  /* of a line that ends inside a sector */
    SINGLE_COST = 1,   /* of an element that is written singly */
    REPEATED_COST = 1, /* of an element that two tiles take */
    DRIFT_BYTES =
        1000000, /* of a block's output, that would double the time, as long-lived blocks drift apart */
};

/* A tile's innermost stretch of memory on one side, across gaps that are too short to skip. */
typedef struct {
    int64_t bytes, bits; /* the second has the low bits of every start and end */
} stretch;

static stretch find_stretch(const tm_tile *tile, tm_stride_set side, const tm_region *region, int size) {
    int64_t least_gap = side == TM_BY_SOURCE ? 2 * TM_SECTOR_BYTES : TM_SECTOR_BYTES;
    stretch found = {size, (intptr_t)region->data};
    bool goes_on = true;
    for (int i = 0; i < tile->rank; i++) {
        const tm_tile_axis *axis = &tile->axis[side == TM_BY_SOURCE ? i : tile->by_destination[i]];
        int64_t stride = tm_abs(tm_stride_in(&axis->whole, side));
        goes_on = goes_on && stride - found.bytes < least_gap;
        found.bytes += goes_on ? (axis->extent - 1) * stride : 0;
        if (!goes_on)
            found.bits |= stride;
        else if (!tm_is_whole(axis))
            found.bits |= axis->step * stride | (axis->whole.size - axis->extent) * stride;
        goes_on = goes_on && tm_is_whole(axis);
    }
    found.bits |= found.bytes;
    return found;
}

/* Each thread finds its place in a slice, and then steps along the last axis. */
static double cost_of_singles(const tm_packing *packing) {
    tm_axes axes;
    tm_list_element_axes(&packing->tile, !packing->stores.keeps_axes_apart, &axes);
    int64_t places = tm_max(packing->tile.volume / axes.axis[axes.rank - 1].size, TM_BLOCK_THREADS);
    return (double)(SINGLE_COST * packing->tile.volume + packing->place_cost * places);
}

double tm_tile_cost(const tm_copy_problem *problem, const tm_copy_operands *operands,
                    const tm_packing *packing, const tm_stage *stage) {
    const tm_copy_layout *layout = &problem->layout;
    const tm_tile *tile = &packing->tile;
    double both_sizes = layout->input_size + layout->element_size;
    double own_elements = (double)layout->count / (double)tm_tile_count(tile, false);
    double moved = own_elements * both_sizes, written = (double)(tile->volume * layout->element_size);

    const stretch run = find_stretch(tile, TM_BY_SOURCE, &operands->input, layout->input_size);
    const stretch line = find_stretch(tile, TM_BY_DESTINATION, &operands->output, layout->element_size);
    bool has_halo = !packing->writes_singly && packing->line.last->step < packing->line.last->extent;
    bool is_ragged = line.bits % TM_SECTOR_BYTES != 0 && !has_halo;
    double lines = written / (double)line.bytes;

    double cost = packing->block_cost + ((double)tile->volume - own_elements) * REPEATED_COST;
    cost += stage->run_count * (RUN_COST * layout->input_size / both_sizes +
                                (run.bits % (2 * (int64_t)TM_SECTOR_BYTES) ? UNALIGNED_RUN_COST : 0));
    cost += packing->writes_singly ? cost_of_singles(packing) : lines * LINE_COST;
    cost += is_ragged ? lines * RAGGED_COST : 0;
    return cost / moved + written / DRIFT_BYTES;
}
