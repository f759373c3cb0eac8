/* The columns strategy, for groups that lie side by side in aligned vectors: its kernel's arguments. */
#pragma once

#include "reduce.h"

/* On a multiprocessor. A thread needs up to 128 registers, but fewer if it has few and simple states. */
#define TM_COLUMN_BLOCKS(op, element_size)                                                                   \
    (!((op).traits & TM_ONLY_ADDS) || (element_size) == 1 ? 2 : (element_size) == 2 ? 3 : 4)

/* Vectors that a thread has in flight. */
#define TM_COLUMN_LOADS(vector_bytes) ((vector_bytes) > 8 ? 8 : 16)

typedef struct {
    int width_shift; /* threads across a block */
    uint32_t vectors, rows;
    tm_jump_map kept, reduced; /* the first counts single columns */
} tm_columns_args;

TM_DECLARE_FINDER(tm_columns_kernel);
