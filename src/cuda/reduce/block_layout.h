/* Where a pipelined block keeps its tiles, and which of its threads reads what. */
#pragma once

#include "shared_tile.h"

enum {
    TM_MOST_BUFFER_BYTES = 60 << 10, /* the table's offsets have 16 bits */
    TM_RECORDS_END = TM_FEED_BYTES + TM_PIECE_RECORDS * TM_PIECE_RECORD_BYTES,
};

typedef struct {
    int64_t bytes;        /* of shared memory; INT64_MAX if the kernel cannot take the tile */
    int turns;            /* at the banks, for a warp to read an element of each input */
    unsigned other_rules; /* of padding, as bits, that would lay it out otherwise */
} tm_block_layout;

/* Fills in all the arguments but those for jobs. */
tm_block_layout tm_lay_out_block(const tm_reduce_problem *problem, const tm_region *inputs,
                                 const tm_block_plan *block, tm_pipelined_args *args);
