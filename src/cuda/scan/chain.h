/* The chain strategy, in which many blocks share a strip: its kernels' arguments. */
#pragma once

#include "tiles.h"

enum {
    TM_MOST_LEVELS = 12,
    TM_SEARCH_BATCH_SHIFT = 2, /* of the records that a thread asks for at once */
    TM_CARRY_BYTES = 32,       /* room for any operator's */
};

/* That a multiprocessor's registers hold, in one block or several. Wider records need more registers. */
#define TM_CHAIN_THREADS(record_bytes) ((record_bytes) <= TM_VECTOR_BYTES ? 896 : 640)

/* Sums of F64 always have two slots: their kernel is 7% quicker on one long row for knowing that. */
#define TM_CHAIN_SLOTS(stamp, wished) ((stamp) == TM_STAMP_PRECISE_SUM ? 2 : (wished))

/* A tree over the tiles of one strip in one pass. A node of level 0 is a tile's total, and one of a higher
 * level joins 2^radix_shift of the level below. Each node has a record for each group. */
typedef struct {
    int radix_shift, levels;
    int32_t level_starts[TM_MOST_LEVELS], node_count;
    /* Among the records of some siblings, the bytes from one batch of them to the next, from one of a batch
     * to the next, from group to group, and from one vector of a record to the next. */
    int32_t batch_stride, sibling_stride, group_stride, vector_stride;
} tm_tree;

/* The offsets are into the workspace, which starts with the counter of tickets and the records. */
typedef struct {
    tm_region workspace;
    int64_t first_tile, pass_tiles; /* of each strip: where this pass starts, and the most in any */
    uint32_t ticket_count;
    int searcher_shift; /* of the lanes that search a group's tree */
    tm_divisor strips;
    int32_t carries_in, carries_out;
    tm_tree tree;
    tm_scan_tiles tiles;
} tm_chain_args;

enum { TM_RECORDS_AT = TM_CACHE_LINE_BYTES };

/* Zeroes the counter and the records before each pass. */
extern const tm_kernels tm_reset_kernels;
enum { TM_RESET_VECTORS = 4 }; /* for each thread */

TM_DECLARE_FINDER(tm_chain_kernel);
TM_DECLARE_FINDER(tm_reset_kernel);
