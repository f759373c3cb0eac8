/* Planning the packed strategy's tiles, for copies and for conversions. */
#pragma once

#include "cuda/tile/order.h"
#include "tile_lines.h"

/* A table in shared memory that a kernel reads along each line. An entry serves `repeats` positions in
 * succession, and the line starts over after `period` entries. */
typedef struct {
    double reads; /* for each element; 0 if there is no such table */
    int entry_bytes, repeats, period;
    int skew_shift, spares; /* so many spare entries follow every 2^skew_shift others */
} tm_line_table;

/* What a kernel keeps in shared memory beside a tile, and what that costs as tile_cost.c counts. */
typedef struct {
    int64_t bytes;
    int64_t loaded_bytes;     /* that memory delivers for it */
    int block_instructions;   /* of a thread, once */
    int batch_instructions;   /* for each batch of rounds */
    int element_instructions; /* and for each element of a line */
    tm_line_table table;
} tm_own_use;

typedef struct tm_packing tm_packing;

struct tm_packing {
    /* What the caller asks for. */
    tm_stores stores;
    int tile_bytes;   /* of the input */
    int gapped_bytes; /* of the output, where that has gaps close together */
    int most_bytes;   /* of shared memory, for all that a block keeps there */
    int most_blocks;  /* on a multiprocessor */
    double output_weight,
        ragged_weight; /* of a line's element against a run's; the second if lines end inside sectors */
    int64_t plenty;    /* with runs and lines of this many elements, half a tile will do */
    tm_own_use (*find_own_use)(const tm_packing *packing); /* or NULL */
    bool compares_tiles;                                   /* of several shapes, if the copy is large */

    /* A tile that is one stretch of the input and of the output takes that many steps, unless they are 0,
     * along this axis of the layout. */
    int stacked_axis, stacked_steps;

    /* What it gets. */
    tm_tile tile;
    tm_line line;
    tm_pattern_kind pattern;
    bool writes_singly;
    int lines_apart; /* as in tm_list_line_starts */
    tm_tile_order order;
    tm_own_use own;
    int32_t own_start; /* in shared memory */
    double cost;       /* the lower, the quicker */
};

/* Asks for what a plain copy does. */
void tm_start_packing(tm_packing *packing, const tm_planner *planner, int element_size);

/* Fills in all but the launch's threads. Declines as a strategy does. */
bool tm_plan_packing(const tm_copy_problem *problem, const tm_copy_operands *operands, bool insists,
                     tm_packing *packing, tm_packed_args *args, tm_launch *launch);

void tm_describe_packing(const tm_packed_args *args, int element_size, tm_text *text);
