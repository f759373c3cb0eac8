/* The staged strategy, for groups of a few elements: its kernel's arguments. */
#pragma once

#include "cuda/tile/stage.h"
#include "reduce.h"

/* A bundle is the groups that a thread reduces side by side. In a second variant it has twice as many, where
 * they are so quick to add that finding and writing them would take most of the time. */
enum { TM_STAGED_GROUPS = 4, TM_MOST_STAGED_GROUPS = 2 * TM_STAGED_GROUPS };
#define TM_HAS_DOUBLE_BUNDLES(op) ((op).traits & TM_ONLY_ADDS && TM_TAKES_WORDS(op))

/* Moments of narrow elements have a brief form here, which may take several runs. */
#define TM_HAS_BRIEF_MOMENTS(op) (TM_IS_MOMENTS(op) && TM_TAKES_WORDS(op))
#define TM_LONGEST_STAGED_GROUP(op) (TM_HAS_BRIEF_MOMENTS(op) ? TM_LONGEST_RUN : (op).longest_run)

/* So have their min and max. */
#define TM_HAS_BRIEF_RANGE(op) ((op).statistics == (TM_WRITES(MIN) | TM_WRITES(MAX)) && TM_TAKES_WORDS(op))

/* A summary's outputs may be the fields of an array of structs. A warp then collects them in shared memory.
 */
#define TM_MAY_WRITE_STRUCTS(op) ((op).most_outputs > 2 && !((op).traits & TM_READS_RUNS))
enum { TM_MOST_FIELD_WORDS = 16 };

typedef struct {
    tm_divisor words; /* of one group's outputs: 4 bytes of a field, or all of a shorter one. 0 if unused */
    int32_t start, warp_bytes;             /* in shared memory */
    uint16_t field_starts[TM_MAX_OUTPUTS]; /* in a warp's part of that */
    uint8_t field_sizes[TM_MAX_OUTPUTS];
    uint8_t
        halves[TM_MOST_FIELD_WORDS]; /* of each word: twice its field's number, plus 1 for a second word */
} tm_struct_outputs;

typedef struct {
    uint32_t address, number; /* in shared memory, and among all groups */
} tm_staged_group;

/* Threads start at bundle (base + step * the number of the tile's first group) & mask, and go around. */
typedef struct {
    uint32_t base, step, mask;
} tm_first_bundle;

/* What one read of narrow elements gives a thread. */
typedef enum {
    TM_ONE_ELEMENT,
    TM_WORD_OF_POSITIONS, /* an aligned one */
    TM_WORD_OF_GROUPS,    /* adjacent members of its bundle */
} tm_staged_reading;
#define TM_READS_WORDS_OF_GROUPS(op, element_size) (TM_TAKES_WORDS(op) && (element_size) == 1)

typedef struct {
    uint32_t groups, bundles, positions; /* of a tile */
    tm_staged_reading reading;
    tm_staged_group members[TM_MOST_STAGED_GROUPS]; /* of a bundle, from its first */
    tm_first_bundle first;
    tm_struct_outputs structs;
    tm_stage stage;
    tm_grid tiles;
    tm_jump_map kept;                /* finds a bundle in the tile; the source is shared memory */
    int32_t offsets[TM_LONGEST_RUN]; /* of a group's positions */
} tm_staged_args;

TM_DECLARE_FINDER(tm_staged_kernel);
