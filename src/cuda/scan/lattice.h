/* How a block's threads share the runs of a tile: what lattice.cuh reads. */
#pragma once

#include "cuda/device/index_map.h"

typedef struct {
    int64_t global;
    int32_t shared;
} tm_pitch;

/* One way to deal out a lattice. A task is one of the lanes of a run, in every `parts`-th row of a column. */
typedef struct {
    tm_divisor lanes;
    tm_divisor faster; /* of the parts and the columns, whichever neighbouring tasks differ in */
    int32_t parts, tasks;
    bool keeps_lead; /* the runs of a task all start equally far past a boundary */
    tm_pitch step;   /* from a task's row to its next */
} tm_deal;

/* Runs stand in evenly spaced rows along one axis of the tile, and in columns along the others. So a thread
 * locates one run, and then only adds pitches. */
typedef struct {
    int32_t threads;
    int32_t rows, column_count;
    tm_pitch pitch;
    bool are_rows_inner; /* they lie closer in memory than the columns */
    int32_t boundary;    /* before a run, where its first lane's vector lies */
    tm_deal vectors;
    tm_map columns; /* to global and shared memory */
} tm_lattice;

/* `runs` has global and shared strides, and `start_bits` the low bits of every address at which one starts.
 * Returns the axis of the rows, or -1 if there is one row, and lanes take turns along the runs. */
int tm_make_lattice(const tm_axes *runs, int32_t run_bytes, int64_t start_bits, int32_t threads,
                    tm_lattice *lattice);

/* For something other than vectors, which takes that many lanes of each run. */
tm_deal tm_deal_lattice(const tm_lattice *lattice, int32_t lanes);

/* The list without one axis, unless that is -1. */
void tm_map_columns(const tm_axes *runs, int row_axis, tm_map *columns);

/* Rough instructions of a thread that moves its share of the vectors, or of another deal. */
int64_t tm_vector_instructions(const tm_lattice *lattice, int32_t run_bytes);
int64_t tm_deal_instructions(const tm_lattice *lattice, const tm_deal *deal);
