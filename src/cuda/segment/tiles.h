/* The strategy in which a block walks with a tile of each input in shared memory: its kernel's arguments. */
#pragma once

#include "segment.h"

/* How one input reaches its tile. */
typedef struct {
    tm_segment_input source;
    int32_t at, pitch, column_bytes; /* in shared memory; the last is 0 if the columns are all alike */
    bool is_one_run;                 /* a tile is contiguous, so that alignment does not matter */

    /* Otherwise teams of threads copy units: vectors, or else elements. A team's lanes lie across a row. */
    bool has_vectors, lanes_follow_rows;
    tm_divisor lanes;
    int32_t teams;
} tm_staged_input;

typedef struct {
    tm_path path;
    tm_divisor lanes; /* of a chunk: the strip's width */
    tm_divisor chunk_rows;
    int32_t chunks, tile_rows;
    int32_t most_ends;                                /* in one step */
    int32_t tails_at, carries_at, ends_at, slices_at; /* in shared memory */
    tm_staged_input inputs[TM_MAX_INPUTS];
} tm_tiles_args;

TM_DECLARE_FINDER(tm_tiles_kernel);
