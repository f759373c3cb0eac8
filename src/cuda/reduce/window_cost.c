/* Times are in microseconds. The constants are fitted to 2000 random windows on an H200. */
#include "window_cost.h"

#include <math.h>

enum { MOST_RESIDENT_BLOCKS = 32, SCHEDULERS = 4 }; /* of a multiprocessor */

static const double bytes_in_microsecond = 35e3; /* for each multiprocessor */
static const double least_call = 4.4, fold = 0.7;
static const double partial_weight = 4; /* of its bytes, which the fold has to wait for */

int64_t tm_window_wave(const tm_reduce_problem *problem, const tm_window *window) {
    const int blocks =
        (int)tm_min(problem->planner->wave_blocks, TM_COLUMN_BLOCKS(*problem->op, window->variant));
    return tm_for_device(problem->planner, tm_min(blocks * TM_BLOCK_THREADS / (int)tm_window_threads(window),
                                                  MOST_RESIDENT_BLOCKS));
}

/* Memory delivers whole sectors, so each row of a window costs some bytes more. It costs most if what lies
 * beside it is read by the same block, much later. */
static double edge_bytes(const tm_window *window) {
    const tm_window_axis *cut = &window->axis[window->inner_rank - 1], *end = window->axis + window->rank;
    const tm_window_axis *next = cut->extent < cut->whole.size || cut + 1 == end ? cut : cut + 1;
    const int64_t step = tm_abs(next->whole.source) * (next == cut ? cut->extent : 1);
    if (next->reduced && step <= window->bytes && (window->uneven < 0 || window->row_rank == 1))
        return 2;
    const bool is_aligned = window->alignment >= 2 * TM_SECTOR_BYTES;
    return (next->reduced ? (is_aligned ? 7 : 21)
            : is_aligned  ? 0.6
                          : 11) +
           (window->bytes < TM_BURST_BYTES ? 2.5 : 0);
}

/* The time for which a warp keeps its scheduler busy. */
static double work_of_warp(const tm_operator *op, const tm_window *window, double steps) {
    const bool is_light = op->traits & TM_ONLY_ADDS;
    const double load = (is_light ? 0.020 : 0.026) + (window->variant == TM_SHIFTED_ROWS ? 0.006 : 0);
    return steps * window->loads * load + 0.14 + op->column_slots * (is_light ? 0.022 : 0.054);
}

/* Near the largest, and a little more if others come close. */
static double soft_max(double a, double b, double c) {
    return sqrt(sqrt(a * a * a * a + b * b * b * b + c * c * c * c));
}

double tm_window_cost(const tm_reduce_problem *problem, const tm_window *window) {
    const tm_reduce_layout *layout = &problem->layout;
    const double multiprocessors = problem->planner->device.multiprocessors;
    const double byte = 1 / (bytes_in_microsecond * multiprocessors), groups = (double)layout->groups;
    const double reading = groups * (double)layout->length * layout->sizes[0] * byte;
    const double splits = (double)window->splits, blocks = (double)window->count * splits;
    const double waves = blocks / (double)tm_window_wave(problem, window);
    const double most_blocks = ceil(blocks / multiprocessors); /* on one */

    const double steps = ceil((double)window->rows / ((double)window->turns * window->loads * splits));
    const double work = work_of_warp(problem->op, window, steps), life = 0.3 + 0.4 * steps + 2 * work;
    const double warps = most_blocks * (double)tm_window_threads(window) / TM_WARP_THREADS;
    const double busy = soft_max(reading * (1 + edge_bytes(window) / (double)window->bytes),
                                 warps * work / SCHEDULERS, life * fmax(waves, 1));
    const double imbalance = 0.1 * busy * (most_blocks * multiprocessors / blocks - 1);
    const double tail = life * (waves > 1 ? 0.4 : 0.12 * waves);
    const double folding =
        splits > 1 ? fold + partial_weight * groups * splits * problem->op->partial_bytes * byte : 0;
    return (least_call + busy + fmin(imbalance, busy) + tail + folding) / (least_call + 2 * fold + reading);
}
