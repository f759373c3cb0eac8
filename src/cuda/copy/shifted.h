/* The shifted strategy, which transposes matrices of 1- or 2-byte elements whose rows start anywhere: its
 * kernel's arguments. */
#pragma once

#include "copy.h"

enum {
    TM_WIDEST_SHIFTED = 2,                /* in bytes: wider elements gain too little over packed tiles */
    TM_SHIFTED_BATCH = 16,                /* rows that a warp waits for together */
    TM_SHIFTED_HEIGHT = TM_BLOCK_THREADS, /* the most rows of a tile */
    TM_SHIFTED_PITCH = 256,               /* the most bytes of shared memory for a row, */
    TM_SHIFTED_SPAN = TM_SHIFTED_PITCH - TM_SECTOR_BYTES, /* which starts anywhere in its first sector */
};

/* What a tile writes of one column: single elements up to a sector's start, vectors, and single elements. */
typedef struct __attribute__((aligned(16))) {
    int64_t destination; /* of the vectors */
    uint16_t column;     /* its place among the columns of a slab, in bytes */
    uint16_t lead;       /* the bytes before the vectors, whether or not this tile writes them */
    uint8_t head, vectors, tail;
} tm_shifted_line;

/* Shared memory holds where the rows start in the input, and where in the tile; then the tile, and the lines.
 */
enum {
    TM_ROW_PLACES_OFFSET = TM_SHIFTED_HEIGHT * sizeof(int64_t),
    TM_SHIFTED_TILE_OFFSET = TM_ROW_PLACES_OFFSET + TM_SHIFTED_HEIGHT * sizeof(uint32_t),
};

/* A batch of matrices. A row lies in the input with small gaps at most, and a column in the output with none.
 * Tiles are numbered down a band of the matrix, then across it, and then by band. */
typedef struct {
    uint32_t row_count, column_count;
    uint32_t step;         /* in rows, from a tile to the next one down */
    uint32_t halo;         /* further rows, which let each column be cut at a sector boundary */
    uint32_t tile_columns; /* the last tile across moves back to end with the matrix */
    uint32_t words;        /* that so many columns span at most */
    uint32_t tiles_down;
    int32_t pitch, lines_offset; /* in shared memory */
    bool reads_bursts;
    tm_divisor band_tiles, tiles_across, bands;
    tm_axis corner; /* as in tm_matrices */
    tm_map batch, rows, columns;
} tm_shifted_args;

TM_DECLARE_FINDER(tm_shifted_kernel);
