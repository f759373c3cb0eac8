#include "lattice.h"

#include "cuda/device/hardware.h"

/* Rough instructions. */
enum {
    TASK_COST = 45,
    COLUMN_AXIS_COST = 22,
    STEADY_STEP_COST = 8,
    STEP_COST = 15,
    ELEMENT_STEP_COST = 12,
};

enum {
    LINE_LANES = TM_CACHE_LINE_BYTES / TM_VECTOR_BYTES,
    MOST_TURNS = 3, /* of a block at its tasks, that parts are chosen to fill */
};

/* A deal, before the work of making its divisors. */
typedef struct {
    int row_axis;
    int64_t lanes, parts, cost;
} choice;

static int64_t turns_at(int64_t tasks, int32_t threads) {
    return tm_ceil_div(tasks, threads);
}

static int64_t task_cost(int column_rank) {
    return TASK_COST + (int64_t)COLUMN_AXIS_COST * column_rank;
}

static int column_rank_of(const tm_lattice *lattice) {
    return lattice->column_count > 1 ? lattice->columns.rank : 0;
}

/* Rows that share cache lines go to neighbouring threads. */
static int64_t least_parts(int64_t rows, int64_t pitch, int64_t lanes) {
    return tm_abs(pitch) < TM_CACHE_LINE_BYTES ? tm_min(rows, tm_ceil_div(TM_WARP_THREADS, lanes)) : 1;
}

/* The parts that fill the block best. Multiples of `period` make for cheaper steps. */
static choice choose_parts(int32_t threads, int64_t rows, int64_t pitch, int64_t columns, int column_rank,
                           int64_t lanes, int64_t period) {
    choice best = {.cost = INT64_MAX};
    for (int i = 0; i < 2 * MOST_TURNS; i++) {
        int64_t parts = (int64_t)(1 + i / 2) * threads / (columns * lanes);
        parts = tm_clamp(i % 2 ? parts : parts & -period, least_parts(rows, pitch, lanes), rows);
        int64_t cost = turns_at(columns * lanes * parts, threads) *
                       (task_cost(column_rank) +
                        tm_ceil_div(rows, parts) * (parts & (period - 1) ? STEP_COST : STEADY_STEP_COST));
        if (cost < best.cost)
            best = (choice){0, lanes, parts, cost};
    }
    return best;
}

static choice choose_single_row(int32_t threads, const tm_axes *runs, int64_t vectors) {
    int64_t columns = tm_count_from(runs, 0);
    int64_t lanes = tm_max((int64_t)1 << tm_floor_log2(tm_max(threads / columns, 1)), LINE_LANES);
    lanes = tm_min(lanes, tm_round_up(vectors, 2));
    return (choice){-1, lanes, 1,
                    turns_at(columns * lanes, threads) *
                        (task_cost(runs->rank) + tm_ceil_div(vectors, lanes) * STEADY_STEP_COST)};
}

static tm_deal make_deal(const tm_lattice *lattice, choice chosen, int boundary) {
    /* Modulo 2^64, as the step may end past the tensor. */
    const tm_pitch step = {(int64_t)((uint64_t)chosen.parts * (uint64_t)lattice->pitch.global),
                           (int32_t)chosen.parts * lattice->pitch.shared};
    return (tm_deal){tm_make_divisor(chosen.lanes),
                     tm_make_divisor(lattice->are_rows_inner ? chosen.parts : lattice->column_count),
                     (int32_t)chosen.parts,
                     (int32_t)(chosen.lanes * chosen.parts * lattice->column_count),
                     step.global % boundary == 0,
                     step};
}

void tm_map_columns(const tm_axes *runs, int row_axis, tm_map *columns) {
    tm_axes others;
    others.rank = 0;
    for (int i = 0; i < runs->rank; i++)
        if (i != row_axis)
            tm_push_axis(&others, runs->axis[i]);
    tm_fuse_axes(&others, 1);
    tm_make_map(&others, 0, columns);
}

/* From the boundary before a run to its end, at most. */
static int64_t count_vectors(int32_t run_bytes, int64_t start_bits, int boundary) {
    return tm_ceil_div(run_bytes + boundary - tm_alignment(start_bits, boundary), TM_VECTOR_BYTES);
}

int tm_make_lattice(const tm_axes *runs, int32_t run_bytes, int64_t start_bits, int32_t threads,
                    tm_lattice *lattice) {
    /* Warps that share a run must not share a sector. A power of two of lanes keeps a short run within one.
     */
    int64_t spanning = (int64_t)1 << tm_ceil_log2(count_vectors(run_bytes, start_bits, TM_VECTOR_BYTES));
    int64_t vectors = count_vectors(run_bytes, start_bits, TM_SECTOR_BYTES), count = tm_count_from(runs, 0);
    choice best = choose_single_row(threads, runs, vectors);
    int boundary = TM_SECTOR_BYTES;
    for (int i = 0; i < 2 * runs->rank; i++) {
        const tm_axis *axis = &runs->axis[i / 2];
        bool stays_in_warp = i % 2;
        if (stays_in_warp && spanning > TM_WARP_THREADS)
            continue;
        int unit = stays_in_warp ? TM_VECTOR_BYTES : TM_SECTOR_BYTES;
        const choice tried = choose_parts(threads, axis->size, axis->source, count / axis->size,
                                          runs->rank - 1, stays_in_warp ? spanning : tm_round_up(vectors, 2),
                                          unit / tm_alignment(axis->source, unit));
        if (tried.cost <= best.cost) {
            best = tried;
            best.row_axis = i / 2;
            boundary = unit;
        }
    }
    const tm_axis rows = best.row_axis < 0 ? tm_make_axis(1, 0, 0) : runs->axis[best.row_axis];
    lattice->threads = threads;
    lattice->rows = (int32_t)rows.size;
    lattice->column_count = (int32_t)(count / rows.size);
    lattice->pitch = (tm_pitch){rows.source, (int32_t)rows.destination};
    lattice->are_rows_inner = best.row_axis == 0;
    lattice->boundary = count == 1 ? TM_CACHE_LINE_BYTES : boundary;
    lattice->vectors = make_deal(lattice, best, boundary);
    tm_map_columns(runs, best.row_axis, &lattice->columns);
    return best.row_axis;
}

tm_deal tm_deal_lattice(const tm_lattice *lattice, int32_t lanes) {
    return make_deal(lattice,
                     choose_parts(lattice->threads, lattice->rows, lattice->pitch.global,
                                  lattice->column_count, column_rank_of(lattice), lanes,
                                  TM_VECTOR_BYTES / tm_alignment(lattice->pitch.global, TM_VECTOR_BYTES)),
                     TM_VECTOR_BYTES);
}

int64_t tm_vector_instructions(const tm_lattice *lattice, int32_t run_bytes) {
    const tm_deal *deal = &lattice->vectors;
    int64_t steps = lattice->rows > 1 ? tm_ceil_div(lattice->rows, deal->parts)
                                      : tm_ceil_div(run_bytes, (int64_t)deal->lanes.value * TM_VECTOR_BYTES);
    return turns_at(deal->tasks, lattice->threads) *
           (task_cost(column_rank_of(lattice)) + steps * (deal->keeps_lead ? STEADY_STEP_COST : STEP_COST));
}

int64_t tm_deal_instructions(const tm_lattice *lattice, const tm_deal *deal) {
    return turns_at(deal->tasks, lattice->threads) *
           (TASK_COST + tm_ceil_div(lattice->rows, deal->parts) * ELEMENT_STEP_COST);
}
