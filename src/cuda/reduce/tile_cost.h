/* What a tile of several inputs would cost the pipelined kernel. Costs are times, given as the bytes that
 * memory could deliver meanwhile. */
#pragma once

#include "shared_tile.h"

typedef struct {
    int size;
    double price;                 /* of a byte */
    int order[TM_MAX_RANK];       /* the tile's axes in its own memory order */
    int64_t strides[TM_MAX_RANK]; /* in that order */
} tm_input_axes;

typedef struct {
    const tm_reduce_problem *problem;
    bool drafts;
    tm_pipelined_variant variant;
    int walked;
    int64_t room, blocks, readers, groups_each;
    double instruction_cost; /* of one that a warp issues */
    int run_length, strand_instructions, run_instructions, element_instructions;
    double least_cost; /* for an element: that of reading the inputs once, and writing the outputs */
    int least_turns;   /* at the banks, for a warp to read an element of each input */
    int input_count;   /* of those that the call has */
    tm_input_axes inputs[TM_MAX_INPUTS];
} tm_tile_search;

/* It serves any tile with the axes of this one, in their order. */
tm_tile_search tm_start_search(const tm_reduce_problem *problem, const tm_region *inputs,
                               const tm_block_plan *block, const tm_tile *tile);

typedef struct {
    int64_t groups, strands, length; /* the strands of one group, and the elements of one strand */
} tm_tile_counts;

tm_tile_counts tm_count_tile(const tm_tile *tile, int walked);

typedef struct {
    double cost;   /* for an element */
    int64_t bytes; /* in shared memory */
    int64_t volume;
    double feeder_instructions;
} tm_tile_estimate;

/* This changes smoothly as a tile grows. */
tm_tile_estimate tm_estimate_tile(const tm_tile_search *s, const tm_tile *tile);

/* For an element, with the instructions, which depend on how well the tile fits the threads. Finds the team
 * that needs the fewest. */
double tm_full_cost(const tm_tile_search *s, const tm_tile *tile, tm_team_shape *best);

/* The same once the tile is laid out. Padding may have given it more runs, and lanes may meet on banks. */
double tm_laid_cost(const tm_tile_search *s, const tm_block_plan *block, const tm_pipelined_args *args,
                    int turns);

/* Of a group, so that the busiest of a wave of blocks ends soonest. */
int64_t tm_count_job_splits(const tm_reduce_problem *problem, int64_t kept_tiles, int64_t pieces,
                            int64_t wave, bool has_teams);
