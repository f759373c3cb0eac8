/* How a tile of results goes from shared memory to y: what store.cuh reads. */
#pragma once

#include "lattice.h"

/* The axes on which a tile may overlap the one before it, and must then leave out its first indices: the two
 * cuts of the grid of strips, and the scan axis. */
enum { TM_ALONG_CUT = 2, TM_SCAN_CUTS };

/* An index on each of those axes fits a field of a 64-bit word, with a bit to spare. */
enum { TM_CUT_FIELD_BITS = 21 };

/* A tile moves as runs of adjacent bytes. As in a tm_stage, shared and global strides agree modulo 16.
 * Offsets count from the tile's first element. */
typedef struct {
    int32_t origin; /* of that element in the buffer, to within a vector */
    int32_t run_start, run_end, run_count;
    int element_size;
    bool shares_sectors;              /* the ends of runs may, with other runs */
    bool has_ends;                    /* runs may have elements before and after their whole vectors */
    bool moves_singly;                /* each run is one element, and strides need not agree */
    bool is_shifted;                  /* nor need they here, as vectors are pieced together */
    bool ends_take_vectors;           /* runs are so short that the lanes for their ends write all of them */
    int32_t within_run[TM_SCAN_CUTS]; /* the stride of a cut that lies within the runs, or else 0 */
    bool across_rows[TM_SCAN_CUTS];   /* a cut is the axis of the lattice's rows */
    tm_lattice lattice;
    tm_deal ends, whole_runs; /* with a lane for each element of a vector, and with one lane */
    tm_map indices;           /* from a column to the fields of the cuts that lie across the columns */
} tm_store;

/* An axis of the tile, whose `shared` is to be set. */
typedef struct {
    int64_t extent, stride, *shared;
    int cut;         /* or -1 */
    bool starts_run; /* even if it leaves no gap */
} tm_stored_axis;

/* How the axes outside a run get their strides in shared memory. */
typedef enum { TM_TIGHT_PITCHES, TM_PADDED_PITCHES, TM_GIVEN_PITCHES } tm_pitches;

typedef struct {
    tm_stored_axis axes[TM_MAX_RANK]; /* in y's memory order */
    int rank, element_size;
    int64_t address, stride_bits; /* of the first tile, and the low bits of the steps to the others */
    tm_pitches pitches;
    int32_t threads;
    bool is_shifted;
} tm_store_problem;

/* Returns the bytes of shared memory used. */
int64_t tm_plan_store(const tm_store_problem *problem, tm_store *store);

/* Roughly, of one thread. */
int64_t tm_store_instructions(const tm_store *store);
