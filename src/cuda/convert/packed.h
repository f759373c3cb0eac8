/* The packed strategy, which converts any tile on its way out of shared memory: its kernels' arguments. */
#pragma once

#include "convert.h"
#include "cuda/copy/packed.h"

/* Elements in a vector that a thread stores, and the vectors that it converts at once. */
#define TM_CONVERTED_WIDTH(y_size) ((y_size) == 1 ? 8 : TM_VECTOR_BYTES / (y_size))
#define TM_CONVERTED_VECTORS(y_size, is_double) ((is_double) && (y_size) <= 2 ? 1 : 2)

/* A tile's distinct adjustments lie in a table in shared memory. Each line has a row there, which other lines
 * may share. An entry serves `repeats` elements in succession, and the line starts over after `period`
 * entries. A row goes on for a vector past that. */
typedef struct {
    int32_t start;
    uint32_t entry_count; /* 0 if there are no adjustments */
    tm_short_divisor repeats, period, row_length;
    uint32_t repeats_inverse; /* 2^16 / repeats, rounded up */
    int skew_shift;           /* for lanes that read entries a vector apart, all along a row */
    tm_map rows;    /* from a line, or an element that is written singly, to its row's first entry */
    tm_map entries; /* from a row and a place in the period, to the center and the spread */
    tm_grid tiles;  /* and from the block to their first elements */
} tm_adjustment_table;

/* A skewed table repeats the next entries in its spare ones, so that a vector's are always adjacent. */
enum { TM_NO_SKEW = 31 }; /* as the shift */

/* A block may ask the L2 cache for the input of a later one, two sectors at a time. */
typedef struct {
    int32_t requests;
    tm_short_divisor run_requests;
} tm_lookahead;

enum { TM_REQUEST_BYTES = 2 * TM_SECTOR_BYTES };

/* Blocks that a multiprocessor's registers hold. With more, turns would reload their constants. */
enum { TM_CONVERTING_BLOCKS = 4 };

typedef struct {
    tm_packed_args copy;
    tm_lookahead lookahead;
    tm_adjustment_table table;
} tm_convert_packed_args;

/* A stamp is the size of y's elements. Stamp 0 writes any singly. */
TM_DECLARE_FINDER(tm_convert_packed_kernel);
