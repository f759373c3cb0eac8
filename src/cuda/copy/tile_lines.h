/* A packed tile as the output sees it: lines, or rounds of single elements. */
#pragma once

#include "cuda/tile/tile.h"
#include "packed.h"

/* The tile's innermost stretch of the output with one stride: the first `rank` axes in the output's order. */
typedef struct {
    int rank;
    int64_t period; /* elements in all but the last of them */
    tm_tile_axis *last;
} tm_line;

tm_line tm_find_line(tm_tile *tile);

static inline int64_t tm_line_length(tm_line line) {
    return line.period * line.last->extent;
}

/* From one tile's line to the next tile's: its length without a halo. */
static inline int64_t tm_line_step(tm_line line) {
    return line.period * line.last->step;
}

/* How a kernel stores a tile. */
typedef struct {
    int width, vectors; /* elements in a vector, and vectors that a lane makes in one turn */
    int vector_bytes;
    int block_instructions, turn_instructions; /* of a thread, whatever the tile's size and the turn's */
    int end_instructions;                      /* for an element at each end of a line */
    int batch_instructions;                    /* and for a batch of rounds */
    bool keeps_axes_apart; /* of elements that are written singly, for another operand that follows them */
    bool follows_jumps;
    int longest_stint; /* the turns that a team may take in a row, or 0 */
} tm_stores;

/* For a tile that has been laid out. */
tm_pattern_kind tm_choose_pattern(const tm_tile *tile, tm_line line, const tm_stores *stores);

void tm_list_pattern_axes(const tm_tile *tile, tm_line line, tm_axes *axes);

/* The axes along which a tile's lines start, in the order of the lines. Each of `count` tiles, which have
 * one shape, gives a list. Consecutive lines lie `apart` steps along the first axis, whose size that divides.
 */
void tm_list_line_starts(const tm_tile *tiles, int count, tm_line line, int apart, tm_axes *lists);

/* The axes of elements that are written singly, in the output's order. */
void tm_list_element_axes(const tm_tile *tile, bool fuses, tm_axes *axes);

/* Fills in the sizes and the count of their rounds. */
void tm_plan_rounds(const tm_axes *axes, tm_elements *elements);
