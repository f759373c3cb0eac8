/* The tiled and flat strategies, which transpose aligned matrices: their kernels' arguments. */
#pragma once

#include "copy.h"

/* A batch of matrices, whose rows are contiguous in the input and whose columns are in the output. */
typedef struct {
    uint32_t row_count, column_count;
    bool reads_bursts;
    bool goes_across; /* consecutive blocks go along the rows, not down the columns */
    tm_divisor inner_tiles, outer_tiles;
    tm_map batch, rows, columns;
} tm_tiled_args;

/* The same with one axis for each map. The grid goes down, across and along the batch. */
typedef struct {
    uint32_t row_count, column_count;
    tm_strides batch, rows, columns;
} tm_flat_args;

/* A tile of the tiled kernel. A small one has at least a cache line each way and a vector for each thread.
 * A large one has 16 KB, which keeps more of a DRAM page together. */
#define TM_TILED_ROWS(element_size, is_large)                                                                \
    (((element_size) == 16 ? 16 : 128 / (element_size)) << ((is_large) && (element_size) > 2))
#define TM_TILED_COLUMNS(element_size, is_large)                                                             \
    (((element_size) > 4 ? 256 : 128) / (element_size) << ((is_large) && (element_size) > 1))

/* A tile of the flat kernel: two sectors by a cache line, as little data needs many blocks. */
#define TM_FLAT_ROWS(element_size) ((element_size) == 16 ? 8 : 64 / (element_size))
#define TM_FLAT_COLUMNS(element_size) (128 / (element_size))
#define TM_FLAT_THREADS(element_size) ((element_size) == 4 ? 128 : 64)

/* Both need a problem that has matrices. The second fails if no grid is large enough. */
bool tm_suits_tiles(const tm_copy_problem *problem, const tm_copy_operands *operands, int rows, int columns);
bool tm_plan_tiles(const tm_copy_problem *problem, const tm_copy_operands *operands, int rows, int columns,
                   tm_tiled_args *args, tm_launch *launch);

/* The variant of a tiled kernel is whether its tiles are large. */
TM_DECLARE_FINDER(tm_tiled_kernel);
TM_DECLARE_FINDER(tm_flat_kernel);
