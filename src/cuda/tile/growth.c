#include "growth.h"

#include <math.h>

enum {
    WHOLE_PERCENT = 150,  /* of its share, up to which an axis stays whole: halves would be further from it */
    EXCESS_PERCENT = 125, /* of the budget, that a tile may take for that and still fit a block */
};

/* fmin and fmax would be library calls. */
static double lesser(double a, double b) {
    return a < b ? a : b;
}

static double greater(double a, double b) {
    return a > b ? a : b;
}

/* The innermost stretch on one side: its elements, and the axis that would lengthen it, or -1. */
typedef struct {
    int64_t elements;
    int axis;
} stretch;

static stretch stretch_along(const tm_tile *tile, int rank, const int *order) {
    stretch found = {1, -1};
    for (int i = 0; i < rank && found.axis < 0; i++) {
        int axis = order ? order[i] : i;
        found.elements *= tile->axis[axis].extent;
        if (!tm_is_whole(&tile->axis[axis]))
            found.axis = axis;
    }
    return found;
}

const tm_tile_axis *tm_first_cut(const tm_tile *tile, tm_stride_set side) {
    stretch found = side == TM_BY_SOURCE ? stretch_along(tile, tile->rank, NULL)
                                         : stretch_along(tile, tile->kept_rank, tile->by_destination);
    return found.axis < 0 ? NULL : &tile->axis[found.axis];
}

int64_t tm_input_stretch(const tm_tile *tile) {
    return stretch_along(tile, tile->rank, NULL).elements;
}

/* The factor by which the tile may still grow. */
static double room_left(const tm_tile *tile, const tm_growth *growth, stretch in, stretch out) {
    double room = (double)growth->budget / (double)tile->volume;
    double input_needs = greater((double)growth->plenty / (double)in.elements, 1);
    double output_needs = greater((double)growth->plenty / (double)out.elements, 1);
    double both_need = in.axis == out.axis ? greater(input_needs, output_needs) : input_needs * output_needs;
    return both_need <= room / 2 ? room / 2 : room;
}

/* One side's next axis, and its fair share of the room. */
typedef struct {
    tm_tile_axis *axis;
    double share;
    int64_t stride_bits, halo;
} claim;

typedef struct {
    claim first, second;
} claims;

/* An axis has few extents to choose from if it needs few tiles, or if they are short. */
static double choices(claim c) {
    return lesser((double)c.axis->whole.size / c.share, c.share);
}

/* Whether the input's stretch is long already, and a gap lies between it and its next axis. */
static bool ends_long_run(const tm_tile *tile, stretch in) {
    int64_t span = tile->element_size;
    for (const tm_tile_axis *axis = tile->axis; axis < tile->axis + in.axis; axis++)
        span += (axis->extent - 1) * tm_abs(axis->whole.source);
    return span >= 2 * TM_BURST_BYTES && tm_abs(tile->axis[in.axis].whole.source) >= span + TM_BURST_BYTES;
}

/* The axis with fewer choices comes first, and the other takes what is left. */
static claims share_room(tm_tile *tile, const tm_growth *growth, stretch in, stretch out, double room) {
    claim input = {&tile->axis[in.axis], room, tile->axis[in.axis].whole.source};
    claim output = {&tile->axis[out.axis], room,
                    tile->axis[out.axis].whole.destination * growth->destination_bytes,
                    tm_ceil_div(growth->output_halo, out.elements)};
    if (in.axis == out.axis) {
        output.stride_bits |= input.stride_bits;
        return (claims){output, output};
    }
    double balanced = sqrt(room * growth->output_weight * (double)out.elements / (double)in.elements);
    input.share = ends_long_run(tile, in) ? 1 : greater(lesser(balanced, room), 1);
    output.share = room / input.share;
    return choices(input) < choices(output) ? (claims){input, output} : (claims){output, input};
}

static bool is_within(claim c, int percent, double share) {
    return (double)c.axis->whole.size * 100 <= share * percent;
}

static void take_part(tm_tile *tile, claim c) {
    int64_t most = (int64_t)c.share;
    tm_cut_axis(tile, c.axis, most, tm_affords_halo(tile, most, c.halo) ? c.halo : 0, c.stride_bits);
}

/* Each round takes a whole axis, until both sides come to one that must be cut. */
void tm_grow_tile(tm_tile *tile, tm_growth growth) {
    for (stretch in; (in = stretch_along(tile, tile->rank, NULL)).axis >= 0;) {
        stretch out = stretch_along(tile, tile->kept_rank, tile->by_destination);
        double room = room_left(tile, &growth, in, out);
        claims next = share_room(tile, &growth, in, out, room);
        claim first = next.first, second = next.second;
        if (is_within(first, WHOLE_PERCENT, first.share) && is_within(first, EXCESS_PERCENT, room)) {
            tm_set_extent(tile, first.axis, first.axis->whole.size);
            continue;
        }
        take_part(tile, first);
        if (first.axis == second.axis)
            return;
        second.share = room / (double)first.axis->extent;
        if (!is_within(second, EXCESS_PERCENT, second.share)) {
            take_part(tile, second);
            return;
        }
        tm_set_extent(tile, first.axis, 1);
        tm_set_extent(tile, second.axis, second.axis->whole.size);
    }
}
