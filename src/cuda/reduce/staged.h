/* The staged strategy, for groups of a few elements: its kernel's arguments. */
#pragma once

#include "cuda/tile/stage.h"
#include "reduce.h"

enum { TM_STAGED_GROUPS = 4 }; /* that a thread reduces side by side */

typedef struct {
    uint32_t groups, positions; /* of a tile */
    bool groups_are_adjacent;   /* a thread's; else adjacent threads take adjacent groups */
    tm_stage stage;
    tm_grid tiles;
    tm_map kept;                     /* within a tile; the source is shared memory */
    int32_t offsets[TM_LONGEST_RUN]; /* of a group's positions */
} tm_staged_args;

TM_DECLARE_FINDER(tm_staged_kernel);
