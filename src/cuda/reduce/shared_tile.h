/* Choosing one tile for several inputs, each with its own strides. */
#pragma once

#include "cuda/tile/tile.h"
#include "pipelined.h"

/* A team's threads: the rows take turns along a group's strands, and the lanes of a row along each strand. */
typedef struct {
    int64_t rows, lanes;
} tm_team_shape;

/* Padding spares the banks, but takes room and makes more runs. */
typedef enum {
    TM_PADS_WITHIN_BUFFER,
    TM_PADS_NOTHING,
    TM_PADS_BEYOND_BUFFER,
    TM_PADDING_RULES
} tm_padding_rule;

typedef struct {
    bool drafts;
    tm_pipelined_variant variant;
    int walked;               /* among the layout's reduced axes; -1 for short groups, or if there is none */
    int64_t blocks, readers;  /* on a multiprocessor, and in a block */
    int64_t groups_each;      /* that a thread takes at once */
    int64_t most_bytes, room; /* of shared memory: for a block, and for one tile of every input */
    tm_padding_rule padding;

    tm_tile tile;
    tm_team_shape team;
    double cost; /* an estimate of the time for an element */
} tm_block_plan;

static inline bool tm_is_walked(int walked, const tm_tile_axis *axis) {
    return axis->reduced && axis->listed == walked;
}

static inline bool tm_is_cut(const tm_tile_axis *axis) {
    return axis->extent > 1 && !tm_is_whole(axis);
}

/* Whether readers take an input with every element, and not once for a strand or never. */
static inline bool tm_is_read_throughout(const tm_reduce_problem *problem, bool drafts, int walked,
                                         int input) {
    const tm_reduce_layout *layout = &problem->layout;
    const bool may_be_spared = (drafts || problem->op->traits & TM_SELECTS) && input > 0;
    return layout->sizes[input] > 0 &&
           (!may_be_spared || walked < 0 || layout->reduced[input].axis[walked].source != 0);
}

/* Makes `count` copies of the first block, and fills in their last three fields with the best tiles, the
 * cheapest first. A cost is infinite if there is no such tile. A tile holds whole groups, or no more of them
 * than a block has threads. Of the reduced axes, it cuts at most the walked one and one other. */
void tm_choose_shared_tiles(const tm_reduce_problem *problem, const tm_region *inputs, tm_block_plan *blocks,
                            int count);
