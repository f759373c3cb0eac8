/* How a panel reads rows of 1- and 2-byte elements, which take too many instructions and turns at the banks
 * to be read singly: what narrow_rows.cuh reads. */
#pragma once

#include "reduce.h"

/* Vectors of one group in a tile. */
typedef struct {
    uint32_t count, per_step; /* the second for one step along the reduced axis that tiles cut */
    tm_jump_map map;
} tm_vector_list;

/* Vectors start where a row does, however that is aligned. What is left of the row is its end, which is read
 * as part of one more vector. An end of few elements is left to be read singly. */
typedef struct {
    bool are_groups;                /* long ones, whole in a tile: those are read in aligned vectors */
    int32_t whole_bytes, end_bytes; /* of a row */
    int skip_shift;                 /* a group starts at vector number >> skip_shift & skip_mask, */
    uint32_t skip_mask;             /* and goes around, so that neighbours read from different banks */
    tm_vector_list wholes, ends;
} tm_narrow_rows;

#ifndef __CUDACC__
#include "group_tile.h"

/* Of so many positions in whole rows, those that vectors leave. */
int64_t tm_count_singles(const tm_reduce_problem *problem, int64_t positions);

/* Takes the vectors out of the positions of a tile that has been laid out. */
void tm_take_vectors(const tm_reduce_problem *problem, tm_thread_layout *threads, tm_tile_shape *tile,
                     tm_narrow_rows *rows);
#endif
