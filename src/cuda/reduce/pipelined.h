/* The pipelined strategy, for operators that read whole runs of one or more inputs: its kernel's arguments.
 */
#pragma once

#include "cuda/tile/feed.h"
#include "reduce.h"

/* A block keeps records of where its next pieces lie. */
enum { TM_PIECE_RECORDS = 32, TM_PIECE_RECORD_BYTES = 80 };

typedef enum {
    TM_ANY_GROUPS,
    TM_SHORT_GROUPS,       /* whole, with a thread for each */
    TM_EVEN_WEIGHTS,       /* none, or the same along a strand; TM_ANY_GROUPS is then left with the others */
    TM_ANY_GROUPS_OF_BF16, /* see TM_DRAFTS_HALVES_APART */
} tm_pipelined_variant;

/* The longest short group. The rounding errors of a summary of 64-bit elements allow fewer. */
enum { TM_SHORT_LENGTH = 64 };
#define TM_LONGEST_SHORT_GROUP(op) ((op).longest_run < TM_RUN_LENGTH ? TM_SHORT_LENGTH / 4 : TM_SHORT_LENGTH)

#define TM_HAS_SHORT_GROUPS(op)                                                                              \
    ((op).accumulation != TM_ACCUMULATE_REPRODUCIBLE && !((op).traits & TM_FINDS_POSITIONS))
#define TM_HAS_EVEN_WEIGHTS(op) (TM_HAS_SHORT_GROUPS(op) && (op).traits & TM_WEIGHS)

/* What both the planner and the compiler of a kernel work out. */
#ifdef __CUDACC__
#define TM_RULE constexpr __host__ __device__
#else
#define TM_RULE static inline
#endif

/* That a thread takes at once, as its registers allow. */
TM_RULE int tm_short_groups_each(tm_operator op) {
    const bool has_wide_runs = op.longest_run < TM_RUN_LENGTH;
    if (op.longest_run < 8 || (has_wide_runs && op.partial_bytes > 24))
        return 1;
    return has_wide_runs || op.partial_bytes > 16 || op.dtypes & TM_DTYPES_F64 ? 2 : 4;
}

enum { TM_PIPELINED_BLOCKS = 2 }; /* on a multiprocessor: one computes while the other folds */

/* As many as have registers enough: 72 each for twelve warps, 80 for ten and 96 for eight. The buffers leave
 * little L1 cache, so even a few spilled registers cost ten points. */
TM_RULE int tm_reading_warps(tm_operator op, int variant) {
    const bool has_wide_runs = op.longest_run < TM_RUN_LENGTH;
    if (op.accumulation == TM_ACCUMULATE_REPRODUCIBLE || op.longest_run < 8)
        return 8;
    if (op.partial_bytes < 48)
        return has_wide_runs && op.traits & (TM_BULKY | TM_HEAVY) ? 10 : 12;
    if (variant == TM_SHORT_GROUPS && op.traits & TM_SELECTS)
        return 10;
    return variant == TM_EVEN_WEIGHTS && !has_wide_runs ? 12 : 8;
}

/* A lane takes its elements in long runs, and those left over in shorter ones. An operator that selects has a
 * bit for each element anyway, so its long runs need not be full. */
#define TM_PIPELINED_RUN(op)                                                                                 \
    ((op).longest_run <= 4 ? 4 : (op).longest_run < TM_RUN_LENGTH ? 8 : TM_RUN_LENGTH)
#define TM_LEAST_LONG_RUN(op) ((op).traits & TM_SELECTS ? TM_PIPELINED_RUN(op) / 2 + 1 : TM_PIPELINED_RUN(op))
enum { TM_PIPELINED_TAIL = 4 };

/* The drafted strategy differs only in how readers add their elements. Most of its operators have the first
 * two variants. */
enum { TM_DRAFT_UNROLL = 4 };

/* The loops for summaries of both 16-bit floats are more code than nvcc inlines, so BF16 has its own. */
#define TM_DRAFTS_HALVES_APART(op) ((op).dtypes == TM_DTYPES_HALVES && (op).statistics & TM_WRITES(VARIANCE))

/* See operators/double_draft.cuh. */
#define TM_DRAFTS_SHORT_GROUPS(op) ((op).dtypes != TM_DTYPES_F64)

/* The short groups that a thread takes at once: fewer if it weighs them in double. */
#define TM_DRAFTED_GROUPS(op) ((op).traits & TM_WEIGHS && (op).dtypes != TM_DTYPES_HALVES ? 2 : 4)

/* Four summaries, or one of F64, need more registers than twelve warps leave. Ten would load the schedulers
 * unevenly. */
TM_RULE int tm_drafting_warps(tm_operator op, int variant) {
    return (variant == TM_SHORT_GROUPS && TM_DRAFTS_HALVES_APART(op)) || op.dtypes == TM_DTYPES_F64 ? 8 : 12;
}

/* Whether a thread has the registers to keep its short groups' places for a further round. */
#define TM_TAKES_ROUNDS(op) (!((op).traits & (TM_BULKY | TM_HEAVY)))

#define TM_STRAND_ENTRY_BYTES(inputs) (((inputs) + 1) / 2 * 4)

typedef struct {
    /* In shared memory, from one of a lane's elements of a strand to the i-th before it, or as far as `reach`
     * allows. For a short group, from the tile's corner to the i-th position; those past its end repeat the
     * last. */
    int32_t offsets[TM_SHORT_LENGTH];
    int32_t step_bytes;       /* along the walked axis; 0 if the input repeats there, or the call lacks it */
    int32_t turn_bytes;       /* from one of a lane's elements to its next */
    int32_t buffer_offset;    /* from the start of a buffer */
    int32_t first_engine_run; /* the number of its first, among the runs of all inputs */
    tm_run_list list;
    tm_stage stage; /* it has no runs if the call lacks the input */
    tm_grid kept_tiles, reduced_tiles;
    tm_map strands; /* within a tile; the source is shared memory */
} tm_pipelined_input;

/* A tile's kept axes, as a tm_jump_map for all inputs at once. */
typedef struct {
    int32_t offsets[TM_MAX_INPUTS];
    uint32_t number;
} tm_group_steps;

enum { TM_MOST_TILE_GROUPS = 1 << 16 }; /* for a tm_short_divisor */

typedef struct {
    int jump_count;
    tm_short_divisor laps[TM_MAX_RANK - 1];
    tm_group_steps steps[TM_MAX_RANK]; /* for each index, and then for each lap of an axis */
} tm_group_axes;

/* A flat output: its groups lie one stride apart, and their numbers fit 32 bits. */
typedef struct {
    tm_region region;
    tm_dtype dtype;
    int32_t stride;
} tm_flat_output;

/* One digit of a thread's number: (thread / unit) % count. */
typedef struct {
    tm_divisor unit, count;
} tm_digit;

/* What the last piece along a cut axis shares with the one before. One of the two is 0. */
typedef struct {
    int32_t steps, strands;
} tm_piece_overlap;

/* A job is one split of the groups of one tile. It takes `job_steps` pieces, of which the last may be none.
 */
typedef struct {
    uint32_t groups, strand_length;    /* of a tile */
    uint32_t strands;                  /* of one of its groups; for a short one, its positions */
    int32_t reach;                     /* the fewest elements that a lane has of a tile's strand */
    uint32_t pieces;                   /* of a group */
    int64_t step_position;             /* along the walked axis */
    tm_piece_overlap overlaps[2];      /* for the cuts of `reduced_tiles` */
    tm_digit pass_groups, rows, lanes; /* a team has rows of lanes */
    bool takes_lone_groups;            /* whole ones, with a thread for each */
    uint32_t team, readers;            /* threads, for a group and in all */
    int fold_shift;                    /* of the threads that fold a team's partials */
    tm_divisor kept_tiles, job_steps, blocks, buffers;
    uint32_t jobs;
    bool has_lists;
    bool scales_strands;  /* one thread's strands may differ in their weights, or their z */
    float most_gain;      /* see operators/draft.cuh */
    int32_t trial_length; /* see tm_trial_length */
    int32_t engine_runs;  /* of all inputs that have no list */
    int32_t table_offset; /* in shared memory, after the signals, records and lists */
    int32_t buffers_offset, buffer_bytes;
    unsigned flat_statistics; /* as bits: all that the call wants if every output is flat, or else none */
    tm_flat_output outputs[TM_MERGED_STATISTICS]; /* by statistic, so the kernel need not look for them */
    int32_t rounds; /* of short groups; `groups` and `kept` are those of the first */
    tm_group_steps round_step;
    tm_group_axes kept;
    tm_pipelined_input inputs[TM_MAX_INPUTS];
} tm_pipelined_args;

/* Whether the call is large, and has an input that a tile would hold once where rows would load it again and
 * again, or a mask in which they would have to find several rows of each group. */
bool tm_pipeline_beats_rows(const tm_reduce_problem *problem);

TM_DECLARE_FINDER(tm_pipelined_kernel);
TM_DECLARE_FINDER(tm_drafted_kernel);
TM_DECLARE_FINDER(tm_drafted_groups_kernel);
