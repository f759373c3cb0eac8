#include "store.h"

#include "cuda/device/hardware.h"

enum { MOST_TAKEN_VECTORS = 16 }; /* of a run: a longer one needs more of its stores under way at once */

/* Takes axes into the run while they leave no gap. Returns the first axis left out. */
static int gather_run(const tm_stored_axis *axes, int rank, tm_pitches pitches, tm_store *store) {
    int64_t bytes = store->element_size;
    int count = 0;
    for (; count < rank && tm_abs(axes[count].stride) == bytes; count++) {
        if (pitches == TM_GIVEN_PITCHES ? *axes[count].shared != axes[count].stride : axes[count].starts_run)
            break;
        bytes *= axes[count].extent;
    }
    store->moves_singly = bytes < TM_SECTOR_BYTES;
    if (store->moves_singly)
        count = 0;
    store->run_end = store->element_size;
    for (const tm_stored_axis *axis = axes; axis < axes + count; axis++) {
        *axis->shared = axis->stride;
        *(axis->stride < 0 ? &store->run_start : &store->run_end) +=
            (int32_t)((axis->extent - 1) * axis->stride);
        if (axis->cut >= 0)
            store->within_run[axis->cut] = (int32_t)axis->stride;
    }
    return count;
}

int64_t tm_store_instructions(const tm_store *store) {
    const tm_lattice *lattice = &store->lattice;
    return (store->ends_take_vectors ? 0
                                     : tm_vector_instructions(lattice, store->run_end - store->run_start)) +
           (store->has_ends ? tm_deal_instructions(lattice, &store->ends) : 0);
}

/* One pass over the runs finds each only once, but needs a lane for each of its vectors too. */
static void deal_ends(tm_store *store) {
    const int32_t lanes = TM_VECTOR_BYTES / store->element_size;
    const int32_t vectors = (store->run_end - store->run_start) / TM_VECTOR_BYTES;
    store->ends = store->moves_singly ? store->whole_runs : tm_deal_lattice(&store->lattice, lanes);
    store->ends_take_vectors = store->moves_singly;
    if (store->moves_singly || !store->has_ends || store->is_shifted || vectors > MOST_TAKEN_VECTORS)
        return;
    const tm_deal all = tm_deal_lattice(&store->lattice, 1 << tm_ceil_log2(tm_max(lanes, vectors)));
    if (tm_deal_instructions(&store->lattice, &all) < tm_store_instructions(store)) {
        store->ends = all;
        store->ends_take_vectors = true;
    }
}

enum { RUNS, INDICES, LISTS };

static void deal_runs(tm_axes *lists, int64_t start_bits, int32_t threads, tm_store *store) {
    int32_t bytes = store->run_end - store->run_start;
    tm_fuse_axes(lists, LISTS);
    int row_axis = tm_make_lattice(&lists[RUNS], bytes, start_bits, threads, &store->lattice);
    tm_map_columns(&lists[INDICES], row_axis, &store->indices);
    int64_t field = row_axis < 0 ? 0 : lists[INDICES].axis[row_axis].source;
    if (field)
        store->across_rows[tm_floor_log2(field) / TM_CUT_FIELD_BITS] = true;
    store->shares_sectors = !store->moves_singly && (start_bits | bytes) % TM_SECTOR_BYTES != 0;
    store->has_ends = (start_bits | bytes) % TM_VECTOR_BYTES != 0;
    store->whole_runs = tm_deal_lattice(&store->lattice, 1);
    deal_ends(store);
}

int64_t tm_plan_store(const tm_store_problem *problem, tm_store *store) {
    const tm_stored_axis *axes = problem->axes;
    const int rank = problem->rank;
    const tm_pitches pitches = problem->pitches;
    int64_t stride_bits = problem->stride_bits;
    *store = (tm_store){.element_size = problem->element_size, .is_shifted = problem->is_shifted};
    int first_outer = gather_run(axes, rank, pitches, store);
    int64_t bytes = store->run_end - store->run_start, origin = -store->run_start;
    tm_axes lists[LISTS] = {{0}, {0}};
    for (const tm_stored_axis *axis = axes + first_outer; axis < axes + rank; axis++) {
        int64_t pitch = bytes;
        if (!store->moves_singly) {
            pitch += (tm_abs(axis->stride) - bytes) & (TM_VECTOR_BYTES - 1);
            pitch += pitches == TM_PADDED_PITCHES && pitch % TM_SECTOR_BYTES == 0 ? TM_VECTOR_BYTES : 0;
        }
        if (pitches != TM_GIVEN_PITCHES)
            *axis->shared = axis->stride < 0 ? -pitch : pitch;
        origin += axis->stride < 0 ? (axis->extent - 1) * pitch : 0;
        bytes += (axis->extent - 1) * pitch;
        stride_bits |= axis->stride;
        int64_t field = axis->cut < 0 ? 0 : (int64_t)1 << axis->cut * TM_CUT_FIELD_BITS;
        tm_push_axis(&lists[RUNS], tm_make_axis(axis->extent, axis->stride, *axis->shared));
        tm_push_axis(&lists[INDICES], tm_make_axis(axis->extent, field, 0));
    }
    store->origin = (int32_t)origin;
    store->run_count = (int32_t)tm_count_from(&lists[RUNS], 0);
    deal_runs(lists, (problem->address % TM_SECTOR_BYTES + store->run_start) | stride_bits, problem->threads,
              store);
    return tm_round_up(bytes + TM_VECTOR_BYTES, TM_SECTOR_BYTES);
}
