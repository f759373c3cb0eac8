/* Three things can set the pace: memory, the instructions that a multiprocessor issues, and the time that a
 * block takes over a tile. The constants are fitted to many tilings of random layouts on an H200, to about
 * 10%. */
#include "estimate.h"

#include <math.h>

enum { BYTES_A_CLOCK = 16 }; /* for each multiprocessor, in a plain copy */

/* In bytes that memory could have moved. */
enum {
    PEAK_BYTES_A_CLOCK = 24,
    READ_RUN_BYTES = 11,
    GAP_PERCENT = 53, /* of a gap that is staged, as other tiles soon find it in the cache */
    WRITTEN_RUN_BYTES = 11,
    RAGGED_WRITE_BYTES = 77, /* more, for a run that shares sectors */
    RUN_ENDS_BYTES = 42,     /* and for one that ends inside vectors */
    DRIFT_PERCENT = 32,      /* more of all that is written, by walking blocks that drift apart */
    CROWD_PERCENT = 70,      /* more of everything for a chain with one slot, over the root of its strips */

    /* More for a run that shares sectors, each time the tiles of a walk double: neighbours drift apart. */
    DRIFTED_READ_BYTES = 4,
    DRIFTED_WRITE_BYTES = 27,

    /* More for a run that shares sectors, if the resident tiles are as large as the cache. */
    EVICTED_READ_BYTES = 17,
    MOST_EVICTED = 2, /* times that, for still larger ones */

    /* More for a run, if the cache has lost what the strip beside it brought. */
    FORGOTTEN_READ_BYTES = 48,
    FORGOTTEN_WRITE_PERCENT = 31,
    FORGETTING_PERCENT = 30, /* of the cache, that must pass through it for that */
};

/* In hundredths of a multiprocessor's clock. */
enum {
    TEAM_COST = 16,   /* for each clock of the teams' own count, which includes their waits */
    STEP_COST = 24,   /* for each of an operator's step_clocks */
    WARP_COST = 4300, /* to find its way through a tile */
    MOVING_COST = 95, /* for each instruction of TM_BLOCK_THREADS threads */
    RUN_COST = 120,
    LINE_COST = 220,         /* for each cache line of bytes moved */
    SHIFTED_LINE_COST = 100, /* more, for one that is pieced together */
    RECORD_BYTE_COST = 13,   /* on each level */
};

/* In clocks that a block waits. */
enum {
    START_CLOCKS = 5100, /* for a block's only tile */
    WALK_CLOCKS = 1800,
    CHAIN_CLOCKS = 2500,
    CROWD_CLOCKS = 210, /* more with one slot, times the root of the blocks that share a strip */
    BATCH_CLOCKS = 430, /* to search a batch of records, for each vector in one */
    TURN_CLOCKS = 580,
    GROUP_AXIS_CLOCKS = 230, /* more, to find a turn's group */
    BUNCH_CLOCKS = 1100,
    RAKED_BYTE_CLOCKS = 140, /* of a partial */
    SCANNING_PERCENT = 290,  /* of an operator's step_clocks */
    SUMMING_PERCENT = 210,
    OWN_PERCENT = 94, /* of the clocks that its instructions take to issue */
    PASS_CLOCKS = 22000,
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

static double share_of_cache(const subject *s, double tiles) {
    return tiles * (double)s->bytes / (double)tm_max(s->problem->planner->device.cache_bytes, 1);
}

/* This and the next three are for one tile. Factors count like x. */
static double memory_clocks(const subject *s) {
    const tm_planner *planner = s->problem->planner;
    const tm_scan_layout *layout = &s->problem->layout;
    const tm_staging *stage = &s->tiles->pairs[TM_X_AND_Y].stage;
    const tm_store *store = &s->tiles->store;
    const tm_cut *cuts = s->tiles->pairs[TM_X_AND_Y].strips.cuts;
    const tm_tiling *tiling = &s->schedule.tiling;
    double passing = cuts[1].tiles.size.value > 1 ? share_of_cache(s, cuts[0].tiles.size.value) : 0;
    double forgotten = fmin(passing * 100 / FORGETTING_PERCENT, 1);
    int64_t places = tm_for_device(planner, s->blocks);
    double resident = share_of_cache(s, (double)(s->is_chained ? places : tm_min(places, tiling->strips)));
    double evicted = fmin(resident * resident, MOST_EVICTED);
    double doublings = s->walks ? log2((double)s->tiles->tile_count) : 0;

    bool has_ragged_reads = (stage->alignment | stage->run_bytes) % TM_SECTOR_BYTES != 0;
    double used = (double)(s->volume * layout->x_size);
    double read = used +
                  percent_of(fmax((double)stage->run_count * stage->run_bytes - used, 0), GAP_PERCENT) +
                  stage->run_count *
                      (READ_RUN_BYTES +
                       has_ragged_reads * (evicted * EVICTED_READ_BYTES + doublings * DRIFTED_READ_BYTES) +
                       !tiling->follows_x * forgotten * FORGOTTEN_READ_BYTES);

    bool drifts = s->walks && s->blocks > 1 && tiling->strips > planner->device.multiprocessors;
    double wasted =
        store->run_count * (WRITTEN_RUN_BYTES + store->has_ends * RUN_ENDS_BYTES +
                            store->shares_sectors * (RAGGED_WRITE_BYTES + doublings * DRIFTED_WRITE_BYTES));
    double written = percent_of((double)(s->volume * layout->y_size), 100 + drifts * DRIFT_PERCENT) + wasted +
                     percent_of(tiling->follows_x * forgotten * wasted, FORGOTTEN_WRITE_PERCENT);

    double crowding = s->is_chained && s->tiles->slots == 1
                          ? percent_of(1 / sqrt((double)tiling->strips), CROWD_PERCENT)
                          : 0;
    return (layout->input_count * read + written) * (1 + crowding) / PEAK_BYTES_A_CLOCK;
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
    int64_t block_warps = tiles->threads / TM_WARP_THREADS;
    int64_t moving = s->moving_instructions * tiles->threads / TM_BLOCK_THREADS;
    int64_t shifted_lines =
        tiles->store.is_shifted * s->volume * s->problem->layout.y_size / TM_CACHE_LINE_BYTES;
    return (double)(s->schedule.tiling.team_clocks * TEAM_COST +
                    warps * teams->stretch * stamp->step_clocks * (1 + s->sums_first) * STEP_COST +
                    block_warps * WARP_COST + moving * MOVING_COST + shifted_lines * SHIFTED_LINE_COST +
                    runs * RUN_COST + tm_ceil_div(s->bytes, TM_CACHE_LINE_BYTES) * LINE_COST +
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
        return (double)tm_ceil_div(s->tiles->group_count, (int64_t)TM_BUNCH * s->tiles->threads) *
               (BUNCH_CLOCKS + (TM_BUNCH - 1) * stretch);
    int64_t turns = tm_ceil_div(s->tiles->group_count, teams->count);
    return (double)turns *
           (TURN_CLOCKS + (turns > 1) * s->tiles->pairs[TM_X_AND_Y].groups.rank * GROUP_AXIS_CLOCKS +
            stretch + teams->rakes * stamp->partial_bytes * RAKED_BYTE_CLOCKS);
}

static double waiting_clocks(const subject *s, double issuing) {
    bool has_one_slot = s->tiles->slots == 1;
    double clocks = scanning_wait(s) + percent_of(issuing, OWN_PERCENT);
    if (!s->is_chained)
        return clocks + (s->walks ? WALK_CLOCKS : START_CLOCKS);
    double crowd = (double)tm_for_device(s->problem->planner, s->blocks) / (double)s->schedule.tiling.strips;
    return clocks + CHAIN_CLOCKS + has_one_slot * sqrt(crowd) * CROWD_CLOCKS +
           (double)s->schedule.batches * BATCH_CLOCKS * s->problem->stamp.record_bytes / TM_VECTOR_BYTES;
}

static int64_t moving_instructions(const tm_scan_layout *layout, const tm_scan_tiles *tiles) {
    const tm_staging *stage = &tiles->pairs[TM_X_AND_Y].stage;
    return layout->input_count * tm_vector_instructions(&stage->lattice, stage->run_bytes) +
           tm_store_instructions(&tiles->store);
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
    double issuing_one = issuing_clocks(&s), waiting = waiting_clocks(&s, issuing_one);
    double memory = mean * memory_clocks(&s), issuing = most * issuing_one;

    /* The three overlap, but not fully. Blocks that have just started cannot cover for each other. */
    return (double)tiles->tile_count *
               sqrt(memory * memory + issuing * issuing + waves * waves * waiting * waiting) +
           (double)schedule.passes * PASS_CLOCKS + (double)(schedule.passes + s.walks) * waiting;
}

double tm_least_scan_clocks(const tm_scan_problem *problem) {
    const tm_scan_layout *layout = &problem->layout;
    return (double)layout->count * (layout->input_count * layout->x_size + layout->y_size) /
           (double)tm_for_device(problem->planner, BYTES_A_CLOCK);
}
