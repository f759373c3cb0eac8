/* The pipelined strategy, for operators that read whole runs of one or more inputs: its kernel's arguments.
 */
#pragma once

#include "cuda/tile/feed.h"
#include "reduce.h"
#include "walks.h"

/* A block keeps records of where its next pieces lie. */
enum { TM_PIECE_RECORDS = 32, TM_PIECE_RECORD_BYTES = 64 };

typedef enum {
    TM_ANY_GROUPS,
    TM_SHORT_GROUPS, /* whole, with a thread for each */
    TM_EVEN_WEIGHTS, /* none, or the same along a piece; TM_ANY_GROUPS is then left with the others */
} tm_pipelined_variant;

enum { TM_SHORT_LENGTH = 16 }; /* of the longest short group */

#define TM_HAS_SHORT_GROUPS(op)                                                                              \
    ((op).accumulation != TM_ACCUMULATE_REPRODUCIBLE && !((op).traits & TM_FINDS_POSITIONS))
#define TM_HAS_EVEN_WEIGHTS(op) (TM_HAS_SHORT_GROUPS(op) && (op).traits & TM_WEIGHS)

/* That a thread takes at once, as its registers allow. */
#define TM_SHORT_GROUPS_EACH(op)                                                                             \
    ((op).partial_bytes > 24 || (op).longest_run < 8    ? 1                                                  \
     : (op).partial_bytes > 16 || (op).longest_run < 16 ? 2                                                  \
                                                        : 4)

/* On a multiprocessor. Some compute while others wait. Summaries of 64-bit types need large pieces. */
#define TM_PIPELINED_BLOCKS(op, variant)                                                                     \
    ((op).traits & TM_HEAVY &&                                                                               \
             ((variant) == TM_ANY_GROUPS || ((op).partial_bytes >= 64 && (op).longest_run < TM_RUN_LENGTH))  \
         ? 2                                                                                                 \
         : 3)

/* A lane takes its elements in whole runs, and those left over in shorter ones that it may fill up. */
#define TM_PIPELINED_RUN(op)                                                                                 \
    ((op).longest_run <= 4 ? 4 : (op).longest_run < TM_RUN_LENGTH ? 8 : TM_RUN_LENGTH)
#define TM_PIPELINED_TAIL(run) ((run) > 4 ? (run) / 2 : 4)

typedef struct {
    /* In shared memory, from a lane's first element to its i-th, unless it needs a table for that. Those past
     * the end of a short group repeat its last. */
    int32_t offsets[TM_SHORT_LENGTH];
    bool repeats;             /* along the positions of a piece, or if the call lacks it */
    int32_t buffer_offset;    /* from the start of a buffer */
    int32_t first_engine_run; /* the number of its first, among the runs of all inputs */
    tm_run_list list;
    tm_tiled_input tiles; /* it has no runs if the call lacks the input; `kept` has the sizes of x's */
} tm_pipelined_input;

/* A job is one split of the groups of one tile. It takes `job_steps` pieces, of which the last may be none.
 */
typedef struct {
    tm_divisor lanes; /* of a team */
    tm_divisor groups_per_pass;
    bool team_is_adjacent; /* else adjacent threads take adjacent groups */
    int fold_shift;        /* of the threads that fold a team's partials */
    tm_divisor kept_tiles, job_steps, blocks, buffers;
    uint32_t jobs;
    bool has_lists;
    int32_t engine_runs;                  /* of all inputs that have no list */
    int32_t buffer_bytes, buffers_offset; /* before them lie the signals, the records, and lists and tables */
    tm_tile_shape tile;
    tm_pipelined_input inputs[TM_MAX_INPUTS];
} tm_pipelined_args;

TM_DECLARE_FINDER(tm_pipelined_kernel);
