/* The staged strategy, for groups of a few elements: its kernel's arguments. */
#pragma once

#include "cuda/tile/stage.h"
#include "reduce.h"

enum { TM_STAGED_GROUPS = 4 }; /* that a thread reduces side by side */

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
    uint32_t groups, positions; /* of a tile */
    bool groups_are_adjacent;   /* a thread's; else adjacent threads take adjacent groups */
    bool reads_words;           /* of narrow elements: each is aligned, and has successive positions */
    tm_struct_outputs structs;
    tm_stage stage;
    tm_grid tiles;
    tm_jump_map kept;                /* within a tile; the source is shared memory */
    int32_t offsets[TM_LONGEST_RUN]; /* of a group's positions */
} tm_staged_args;

TM_DECLARE_FINDER(tm_staged_kernel);
