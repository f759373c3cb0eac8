/* Three things can set the pace: memory, the instructions that a multiprocessor issues, and the time that a
 * block takes over a tile. The constants are fitted to many tilings of random layouts on an H200, to about
 * 10%. */
#include "estimate.h"

#include <math.h>

enum { BYTES_A_CLOCK = 18 }; /* for each multiprocessor, in a plain copy */

/* In bytes that memory could have moved. */
enum {
    PEAK_BYTES_A_CLOCK = 22,
    READ_RUN_BYTES = 7,
    GAP_PERCENT = 32, /* of a gap that is staged, as other tiles soon find it in the cache */
    WRITTEN_RUN_BYTES = 9,
    RAGGED_WRITE_BYTES = 119,  /* more, for a run that shares sectors */
    DRIFT_PERCENT = 15,        /* more of all that is written, by blocks that drift apart */
    FORGOTTEN_READ_BYTES = 40, /* more for a run, if the cache has lost what the run beside it brought */
    FORGOTTEN_WRITE_PERCENT = 43,
    FORGETTING_PERCENT = 30, /* of the cache, that must pass through it for that */
};

/* In hundredths of a multiprocessor's clock. */
enum {
    TEAM_COST = 13,    /* for each clock of the teams' own count, which includes their waits */
    STEP_COST = 27,    /* for each of an operator's step_clocks */
    MOVING_COST = 146, /* for each instruction of a thread */
    RUN_COST = 130,
    BYTE_COST = 2,
    RECORD_BYTE_COST = 14, /* on each level */
};

/* In clocks that a block waits. */
enum {
    START_CLOCKS = 5100, /* for a block's only tile */
    WALK_CLOCKS = 1500,
    CHAIN_CLOCKS = 1640,
    CROWD_CLOCKS = 430, /* more with one slot, times the root of the blocks that share a strip */
    BATCH_CLOCKS = 370, /* to search a batch of records, for each vector in one */
    TURN_CLOCKS = 690,
    GROUP_AXIS_CLOCKS = 170, /* more, to find a turn's group */
    BUNCH_CLOCKS = 860,
    RAKED_BYTE_CLOCKS = 150, /* of a partial */
    SCANNING_PERCENT = 540,  /* of an operator's step_clocks */
    SUMMING_PERCENT = 460,
    MOVING_PERCENT = 650, /* of a thread's instructions */
    LOADED_BYTES_A_CLOCK = 113,
    PASS_CLOCKS = 16000,
    FILLING_TILES = 2, /* that pass before blocks are out of step, and so cover for each other */
};

static double percent_of(double amount, int percent) {
    return amount * percent / 100;
}

/* A plan, and what several parts of its estimate need. */
typedef struct {
    const tm_scan_problem *problem;
    const tm_scan_tiles *tiles;
    tm_scan_schedule schedule;
    bool is_chained, walks, sums_first;
    int blocks;
    int64_t volume, bytes, moving_instructions;
} subject;

/* This and the next two are for one tile. Factors count like x. */
static double memory_clocks(const subject *s) {
    const tm_scan_layout *layout = &s->problem->layout;
    const tm_staging *stage = &s->tiles->pairs[TM_X_AND_Y].stage;
    const tm_store *store = &s->tiles->store;
    const tm_cut *cuts = s->tiles->pairs[TM_X_AND_Y].strips.cuts;
    double passing = cuts[1].tiles.size.value > 1 ? (double)cuts[0].tiles.size.value * (double)s->bytes : 0;
    double forgotten =
        fmin(passing / (percent_of(s->problem->planner->device.cache_bytes, FORGETTING_PERCENT) + 1), 1);
    bool follows_x = s->schedule.tiling.follows_x;

    double used = (double)(s->volume * layout->x_size);
    double read = used +
                  percent_of(fmax((double)stage->run_count * stage->run_bytes - used, 0), GAP_PERCENT) +
                  stage->run_count * (READ_RUN_BYTES + !follows_x * forgotten * FORGOTTEN_READ_BYTES);
    double wasted =
        (double)store->run_count * (WRITTEN_RUN_BYTES + store->shares_sectors * RAGGED_WRITE_BYTES);
    double written = percent_of((double)(s->volume * layout->y_size), 100 + s->walks * DRIFT_PERCENT) +
                     wasted + percent_of(follows_x * forgotten * wasted, FORGOTTEN_WRITE_PERCENT);
    return (layout->input_count * read + written) / PEAK_BYTES_A_CLOCK;
}

static double issuing_clocks(const subject *s) {
    const tm_scan_tiles *tiles = s->tiles;
    const tm_teams *teams = &tiles->teams;
    const tm_scan_stamp *stamp = &s->problem->stamp;
    int64_t warps = teams->has_bunches
                        ? TM_BUNCH * tm_ceil_div(tiles->group_count, (int64_t)TM_BUNCH * TM_WARP_THREADS)
                        : tm_ceil_div((int64_t)tiles->group_count * tm_team_size(teams), TM_WARP_THREADS);
    int64_t runs = (int64_t)s->problem->layout.input_count * tiles->pairs[TM_X_AND_Y].stage.run_count +
                   (int64_t)tiles->store.run_count * (tiles->store.has_ends ? 3 : 1);
    return (double)(s->schedule.tiling.team_clocks * TEAM_COST +
                    warps * teams->stretch * stamp->step_clocks * (1 + s->sums_first) * STEP_COST +
                    s->moving_instructions * MOVING_COST + runs * RUN_COST + s->bytes * BYTE_COST +
                    (int64_t)tiles->group_count * stamp->record_bytes * s->schedule.levels *
                        RECORD_BYTE_COST) /
           100;
}

static double scanning_wait(const subject *s) {
    const tm_teams *teams = &s->tiles->teams;
    const tm_scan_stamp *stamp = &s->problem->stamp;
    double stretch =
        percent_of(teams->stretch * stamp->step_clocks, SCANNING_PERCENT + s->sums_first * SUMMING_PERCENT);
    if (teams->has_bunches) /* whose groups overlap a little */
        return (double)tm_ceil_div(s->tiles->group_count, (int64_t)TM_BUNCH * TM_BLOCK_THREADS) *
               (BUNCH_CLOCKS + (TM_BUNCH - 1) * stretch);
    int64_t turns = tm_ceil_div(s->tiles->group_count, teams->count);
    return (double)turns *
           (TURN_CLOCKS + (turns > 1) * s->tiles->pairs[TM_X_AND_Y].groups.rank * GROUP_AXIS_CLOCKS +
            stretch + teams->rakes * stamp->partial_bytes * RAKED_BYTE_CLOCKS);
}

static double waiting_clocks(const subject *s) {
    bool has_one_slot = s->tiles->slots == 1;
    double clocks = scanning_wait(s) + percent_of((double)s->moving_instructions, MOVING_PERCENT) +
                    (has_one_slot || s->is_chained ? (double)s->bytes / LOADED_BYTES_A_CLOCK : 0);
    if (!s->is_chained)
        return clocks + (s->walks ? WALK_CLOCKS : START_CLOCKS);
    double crowd = (double)tm_for_device(s->problem->planner, s->blocks) / (double)s->schedule.tiling.strips;
    return clocks + CHAIN_CLOCKS + has_one_slot * sqrt(crowd) * CROWD_CLOCKS +
           (double)s->schedule.batches * BATCH_CLOCKS * s->problem->stamp.record_bytes / TM_VECTOR_BYTES;
}

static int64_t moving_instructions(const tm_scan_layout *layout, const tm_scan_tiles *tiles) {
    const tm_staging *stage = &tiles->pairs[TM_X_AND_Y].stage;
    const tm_store *store = &tiles->store;
    return layout->input_count * tm_vector_instructions(&stage->lattice, stage->run_bytes) +
           (store->moves_singly
                ? 0
                : tm_vector_instructions(&store->lattice, store->run_end - store->run_start)) +
           (store->has_ends ? tm_deal_instructions(&store->lattice, &store->ends) : 0);
}

double tm_estimate_scan(const tm_scan_problem *problem, const tm_scan_tiles *tiles,
                        tm_scan_schedule schedule) {
    const tm_scan_layout *layout = &problem->layout;
    subject s = {problem, tiles, schedule, .is_chained = schedule.passes > 0};
    s.walks = !s.is_chained && tiles->tile_count > 1;
    s.sums_first = s.is_chained || tm_team_size(&tiles->teams) > 1;
    s.blocks = tm_resident_blocks(problem->planner, schedule.most_blocks, tm_scan_shared_bytes(tiles));
    s.volume = (int64_t)tiles->group_count * tiles->extent;
    s.bytes = s.volume * (layout->input_count * layout->x_size + layout->y_size);
    s.moving_instructions = moving_instructions(layout, tiles);

    /* In strips for each multiprocessor. Only a chain shares them evenly. */
    double mean = (double)schedule.tiling.strips / problem->planner->device.multiprocessors;
    double most = s.is_chained ? mean : ceil(mean),
           waves = s.is_chained ? most / s.blocks : ceil(most / s.blocks);
    double memory = mean * memory_clocks(&s), issuing = most * issuing_clocks(&s),
           waiting = waiting_clocks(&s);

    /* The three overlap, but not fully. */
    return (double)tiles->tile_count *
               sqrt(memory * memory + issuing * issuing + waves * waves * waiting * waiting) +
           (double)schedule.passes * PASS_CLOCKS +
           (double)(schedule.passes + s.walks) * FILLING_TILES * waiting;
}

double tm_least_scan_clocks(const tm_scan_problem *problem) {
    const tm_scan_layout *layout = &problem->layout;
    return (double)layout->count * (layout->input_count * layout->x_size + layout->y_size) /
           (double)tm_for_device(problem->planner, BYTES_A_CLOCK);
}
