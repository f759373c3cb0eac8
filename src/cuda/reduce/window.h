/* The window that a block of the columns kernel looks through, and the search for a good one. */
#pragma once

#include "columns.h"

typedef struct {
    tm_axis whole;
    bool reduced;
    int64_t extent; /* in the window, or outside it the phases that the axis has */
} tm_window_axis;

typedef struct {
    int variant, loads;
    int grain; /* the rows of a phase lie a multiple of so many bytes apart */

    int rank, inner_rank; /* the window has the inner axes, and may cut the last of them */
    tm_window_axis axis[TM_MAX_RANK];
    int uneven;   /* the reduced axis that its extent does not divide, or -1 */
    int row_rank; /* the reduced axes that it moves along */

    int64_t bytes, long_bytes; /* the second without what the last step of an uneven axis lacks */
    int64_t width, long_width; /* the threads that those need */
    int64_t alignment;         /* of its start, wherever it is */
    int64_t count, phases;
    int64_t rows, short_rows; /* of a phase; the second without the last step of an uneven axis */
    int64_t turns, splits;    /* the threads of a block, and the blocks, that share those */
} tm_window;

/* Returns its tm_window_cost, which is infinite if no window will do. */
double tm_choose_window(const tm_reduce_problem *problem, const tm_region *x, tm_window *best);

static inline int64_t tm_window_layers(const tm_window *window) {
    return window->turns * window->phases;
}

static inline int64_t tm_window_threads(const tm_window *window) {
    return tm_round_up(window->width * tm_window_layers(window), TM_WARP_THREADS);
}
