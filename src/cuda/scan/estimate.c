/* Three things can set the pace: memory, the instructions that a multiprocessor issues, and the time that a
 * block takes over a tile. The constants are fitted to random layouts on an H200, to about 10%. */
#include "estimate.h"

#include <math.h>

/* In bytes that memory could have moved. */
enum {
    BYTES_A_CLOCK = 18, /* for each multiprocessor */
    READ_RUN_BYTES = 5,
    RAGGED_READ_BYTES = 24, /* more, for a run that starts inside a sector */
    GAP_PERCENT = 40,       /* of a gap that is staged, as other tiles soon find it in the cache */
    WRITTEN_RUN_BYTES = 20,
    RAGGED_WRITE_BYTES = 120, /* more, for a run that shares sectors */
    DRIFT_PERCENT = 190,      /* of both, where the runs on either side belong to blocks that drift apart */
};

/* In clocks of a multiprocessor. */
enum {
    TEAM_PERCENT = 42, /* of the teams' own count, which includes their waits */
    COPIED_BYTES_A_CLOCK = 44,
    FOUND_READ_CLOCKS = 1, /* more, for a run that no lattice finds */
    FOUND_WRITE_CLOCKS = 4,
};

/* In clocks that a block waits. */
enum {
    START_CLOCKS = 5000, /* for a block's only tile */
    WALK_CLOCKS = 1200,
    CHAIN_CLOCKS = 3300,
    TURN_CLOCKS = 1100,
    RAKED_BYTE_CLOCKS = 150, /* of a partial */
    STEP_PERCENT = 630,      /* of what a warp's step costs the multiprocessor */
    MOVING_PERCENT = 180,    /* the same for the instructions that move a tile */
    PASS_CLOCKS = 14500,
};

static double percent_of(double amount, int percent) {
    return amount * percent / 100;
}

static int64_t volume_of(const tm_scan_tiles *tiles) {
    return (int64_t)tiles->group_count * tiles->extent;
}

static bool has_ragged_reads(const tm_scan_problem *problem, const tm_stage *stage) {
    int64_t bits =
        (int64_t)((uintptr_t)problem->operands->x.data + (uintptr_t)stage->corner) | stage->run_bytes;
    for (int i = 0; i < stage->runs.rank; i++)
        bits |= tm_axis_of(&stage->runs, i)->source;
    return bits % TM_SECTOR_BYTES != 0;
}

/* This and the next two are for one tile. Factors count like x. */
static double memory_clocks(const tm_scan_problem *problem, const tm_scan_tiles *tiles, bool drifts) {
    const tm_scan_layout *layout = &problem->layout;
    const tm_stage *stage = &tiles->pairs[TM_X_AND_Y].stage;
    int64_t used = volume_of(tiles) * layout->x_size;
    int64_t read =
        used + tm_max((int64_t)stage->run_count * stage->run_bytes - used, 0) * GAP_PERCENT / 100 +
        (int64_t)stage->run_count * (READ_RUN_BYTES + has_ragged_reads(problem, stage) * RAGGED_READ_BYTES);
    int64_t wasted = (int64_t)tiles->store.run_count *
                     (WRITTEN_RUN_BYTES + tiles->store.shares_sectors * RAGGED_WRITE_BYTES);
    int64_t written = volume_of(tiles) * layout->y_size + (drifts ? wasted * DRIFT_PERCENT / 100 : wasted);
    return (double)(layout->input_count * read + written) / BYTES_A_CLOCK;
}

static double moving_clocks(const tm_scan_problem *problem, const tm_scan_tiles *tiles, bool is_chained) {
    const tm_stage *stage = &tiles->pairs[TM_X_AND_Y].stage;
    int64_t reads = (int64_t)problem->layout.input_count * stage->run_count;
    int64_t clocks =
        (reads * stage->run_bytes + volume_of(tiles) * problem->layout.y_size) / COPIED_BYTES_A_CLOCK + reads;
    clocks += tiles->pairs[TM_X_AND_Y].lattice.runs ? 0 : reads * FOUND_READ_CLOCKS;
    clocks += tiles->store.lattice.runs ? 0 : tiles->store.run_count * FOUND_WRITE_CLOCKS;
    return (double)(clocks + (is_chained ? tiles->group_count * problem->stamp.record_bytes : 0));
}

static double scanning_wait(const tm_scan_problem *problem, const tm_scan_tiles *tiles) {
    const tm_teams *teams = &tiles->teams;
    double stretch = percent_of(teams->stretch * problem->stamp.step_clocks, STEP_PERCENT);
    if (teams->has_bunches)
        return (double)tm_ceil_div(tiles->group_count, (int64_t)TM_BUNCH * TM_BLOCK_THREADS) * TM_BUNCH *
               stretch;
    return (double)tm_ceil_div(tiles->group_count, teams->count) *
               (TURN_CLOCKS + stretch * problem->layout.input_count) +
           teams->rakes * problem->stamp.partial_bytes * RAKED_BYTE_CLOCKS;
}

/* They overlap, but not fully. */
static double overlapped(double a, double b, double c) {
    return cbrt(a * a * a + b * b * b + c * c * c);
}

double tm_estimate_scan(const tm_scan_problem *problem, const tm_scan_tiles *tiles,
                        tm_scan_schedule schedule) {
    const tm_planner *planner = problem->planner;
    bool is_chained = schedule.passes > 0, walks = !is_chained && tiles->tile_count > 1;
    int blocks = tm_resident_blocks(planner, schedule.most_blocks, tm_scan_shared_bytes(tiles));
    double moving = moving_clocks(problem, tiles, is_chained);
    double issuing = percent_of((double)schedule.tiling.team_clocks, TEAM_PERCENT) + moving;
    double waiting = (is_chained ? CHAIN_CLOCKS
                      : walks    ? WALK_CLOCKS
                                 : START_CLOCKS) +
                     scanning_wait(problem, tiles) + percent_of(moving, MOVING_PERCENT);

    /* In strips for each multiprocessor. Only a chain shares them evenly. */
    double mean = (double)schedule.tiling.strips / planner->device.multiprocessors;
    double most = is_chained ? mean : ceil(mean), waves = is_chained ? most / blocks : ceil(most / blocks);
    return (double)tiles->tile_count *
               overlapped(mean * memory_clocks(problem, tiles, walks), most * issuing, waves * waiting) +
           (double)schedule.passes * PASS_CLOCKS;
}

double tm_least_scan_clocks(const tm_scan_problem *problem) {
    const tm_scan_layout *layout = &problem->layout;
    return (double)layout->count * (layout->input_count * layout->x_size + layout->y_size) /
           (double)tm_for_device(problem->planner, BYTES_A_CLOCK);
}
