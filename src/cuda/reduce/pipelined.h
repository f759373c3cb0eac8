/* The pipelined strategy, for operators that read whole runs of one or more inputs: its kernel's arguments.
 */
#pragma once

#include "reduce.h"
#include "walks.h"

/* A block finds where its next pieces lie this many at a time, and keeps twice as many. */
enum { TM_PIECES_FOUND = 16, TM_PIECE_RECORD_BYTES = 64 };

/* On a multiprocessor. Some compute while others wait. */
#define TM_PIPELINED_BLOCKS(op) ((op).traits & TM_HEAVY ? 2 : 3)

/* A lane takes its elements in whole runs, and those left over in shorter ones that it may fill up. */
#define TM_PIPELINED_RUN(op)                                                                                 \
    ((op).longest_run <= 4 ? 4 : (op).longest_run < TM_RUN_LENGTH ? 8 : TM_RUN_LENGTH)
#define TM_PIPELINED_TAIL(run) ((run) > 4 ? (run) / 2 : 4)

typedef struct {
    int32_t buffer_offset; /* from the start of a buffer */
    tm_tiled_input tiles;  /* its stage has no runs if the call lacks the input */
} tm_pipelined_input;

/* A job is one split of the groups of one tile. It takes `job_steps` pieces, of which the last may be none.
 */
typedef struct {
    tm_divisor lanes; /* of a team */
    tm_divisor groups_per_pass;
    bool team_is_adjacent; /* else adjacent threads take adjacent groups */
    int fold_shift;        /* of the threads that fold a team's partials */
    tm_divisor kept_tiles, job_steps, blocks;
    bool has_short_runs; /* in some input, which the copy engine would be slow on */
    uint32_t jobs;
    int32_t buffer_bytes, feed_offset, records_offset, partials_offset;
    tm_tile_shape tile;
    tm_pipelined_input inputs[TM_MAX_INPUTS];
} tm_pipelined_args;

TM_DECLARE_FINDER(tm_pipelined_kernel);
