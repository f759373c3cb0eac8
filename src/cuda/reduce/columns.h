/* The columns strategy, for groups that lie side by side in aligned vectors: its kernel's arguments. */
#pragma once

#include "reduce.h"

enum { TM_COLUMN_WAVE_BLOCKS = 2 }; /* a thread needs up to 128 registers */

/* Vectors that a thread has in flight. */
#define TM_COLUMN_LOADS(vector_bytes) ((vector_bytes) > 8 ? 8 : 16)

typedef struct {
    int width_shift; /* threads across a block */
    uint32_t vectors, rows;
    tm_map kept, reduced; /* the first counts single columns */
} tm_columns_args;

TM_DECLARE_FINDER(tm_columns_kernel);
