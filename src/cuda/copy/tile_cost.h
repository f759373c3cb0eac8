/* What a packed tile costs, so that a planner can compare shapes, and ways to write them. */
#pragma once

#include "packing.h"

/* Whether the banks may set the pace: the input's elements are so small that a read has time for only a few
 * turns, or a table takes more. */
static inline bool tm_crowds_banks(const tm_copy_layout *layout, const tm_packing *packing) {
    return layout->input_size < TM_BANK_BYTES || packing->own.table.reads > 0;
}

/* That a warp's read of a line's table takes, if no lanes meet. */
static inline int tm_least_table_turns(const tm_packing *packing) {
    return packing->own.table.entry_bytes / TM_BANK_BYTES;
}

typedef struct {
    tm_swizzle swizzle;
    double turns; /* at the banks, that a warp's read of the tile then takes on average */
} tm_bank_plan;

/* One way for teams to share out a tile's lines. */
typedef struct {
    int team_shift;
    bool goes_along;
    tm_bank_plan banks;
    double table_turns; /* at the banks, for a warp's read of the line's table */
    int lines_apart;    /* as in tm_list_line_starts */
} tm_sharing;

/* In elements. */
static inline int64_t tm_turn_length(const tm_packing *packing, tm_sharing way) {
    return (int64_t)packing->stores.width * packing->stores.vectors << way.team_shift;
}

/* That a team takes over so many elements of a line. */
static inline int64_t tm_turns_in(const tm_packing *packing, tm_sharing way, int64_t length) {
    return tm_ceil_div(length, tm_turn_length(packing, way));
}

/* In elements: the turns that it takes in a row. */
int64_t tm_stint_length(const tm_packing *packing, tm_sharing way);

/* What a shape costs however its lines are shared out. Times are multiples of the least that memory needs. */
typedef struct {
    const tm_copy_layout *layout;
    const tm_packing *packing;
    bool is_large;    /* the copy, so that it repays comparing tiles */
    bool lines_agree; /* all start equally far into a sector */
    double memory_time;
    double write_weight;     /* how much the order of writes bears on that */
    double instructions;     /* of a thread, outside the turns */
    double instruction_time; /* of each */
    double bank_time;        /* of a turn at the banks by every warp; 0 unless tm_crowds_banks */
} tm_shape_cost;

/* Whether a copy is large enough for that. */
bool tm_repays_comparing(const tm_copy_problem *problem, const tm_copy_operands *operands,
                         const tm_packing *packing);

/* For a tile that has been laid out. */
tm_shape_cost tm_cost_of_shape(const tm_copy_problem *problem, const tm_copy_operands *operands,
                               const tm_packing *packing, const tm_packed_args *args);

/* What reading an element of the tile is worth. */
double tm_read_instructions(const tm_shape_cost *shape, tm_bank_plan banks);

/* Rises with the kernel's time. `way` means nothing for a tile that is written singly. */
double tm_tile_cost(const tm_shape_cost *shape, tm_sharing way);

/* The same before a way has been chosen, which takes longer. */
double tm_likely_tile_cost(const tm_shape_cost *shape);
