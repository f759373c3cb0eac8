/* What a packed tile costs, so that a planner can compare shapes, and ways to write them. */
#pragma once

#include "packing.h"

/* One way for teams to share out a tile's lines. */
typedef struct {
    int team_shift;
    bool goes_along;
    int bank_turns;      /* that a warp's read of the tile is worth */
    bool swizzles_words; /* in a pass of its own */
} tm_sharing;

/* What a shape costs however its lines are shared out. Times are multiples of the least that memory needs. */
typedef struct {
    const tm_packing *packing;
    double memory_time;
    double write_weight;     /* how much the order of writes bears on that */
    double instructions;     /* of a thread, outside the turns */
    double instruction_time; /* of each */
} tm_shape_cost;

/* For a tile that has been laid out. */
tm_shape_cost tm_cost_of_shape(const tm_copy_problem *problem, const tm_copy_operands *operands,
                               const tm_packing *packing, const tm_packed_args *args);

/* Rises with the kernel's time. `way` means nothing for a tile that is written singly. */
double tm_tile_cost(const tm_shape_cost *shape, tm_sharing way);

/* The same before a way has been chosen, which takes longer. */
double tm_likely_tile_cost(const tm_shape_cost *shape);
