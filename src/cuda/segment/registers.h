/* The strategy in which a warp walks with narrow rows in registers: its kernel's arguments. */
#pragma once

#include "segment.h"

/* Rows that a lane takes in one step. They are one run, and floats that are summed in double have the digits
 * for a longer one than usual. */
#define TM_LANE_ROWS(op, size) ((size) == 8 || ((size) == 2 && (op).longest_run < 32) ? 16 : 32)

/* In the table of an order. */
#define TM_TABLE_CHUNK_BYTES(rows) ((rows)*8 + TM_VECTOR_BYTES)

/* Slots of four words would meet on the banks, so moments of that size drop one. See slot.cuh. */
#define TM_DROPS_COUNT(op) ((op).partial_bytes == 32)
#define TM_SLOT_BYTES(op) ((op).partial_bytes - 8 * TM_DROPS_COUNT(op))

/* Blocks that a multiprocessor's registers hold. With more they would spill, and little cache is left beside
 * the shared memory. Vectors need fewer registers than elements, and 16-bit ones fewer still. */
#define TM_REGISTER_BLOCKS(op, size, has_vectors)                                                            \
    (4 + ((op).partial_bytes <= 8) * (1 + ((has_vectors) && (size) == 2)) +                                  \
     ((has_vectors) && TM_DROPS_COUNT(op)))

enum {
    TM_MOST_ENDS = 512, /* in one step */
    TM_SHORT_ROW_BYTES = 16,
    TM_SPARE_SLOTS = 2, /* for the rows before a step's first segment, and after its last */
};

typedef struct {
    tm_path path;
    tm_divisor lanes; /* of a chunk: the strip's width */
    tm_divisor strips;
    int32_t chunks;
    int32_t most_ends;    /* in one step */
    bool has_short_rows;  /* of 4-byte elements, and without gaps */
    uint32_t stride;      /* that of x, if there is no order */
    int32_t walker_bytes; /* of shared memory: slots or vectors or a table of the order, then these */
    int32_t flags_at, carries_at, offsets_at, endings_at;
    tm_segment_input x;
} tm_registers_args;

/* Variant 1 is for a strip of one column whose rows are adjacent. It reads them as vectors. */
TM_DECLARE_FINDER(tm_registers_kernel);
