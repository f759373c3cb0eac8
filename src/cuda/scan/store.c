#include "store.h"

#include "cuda/device/hardware.h"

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

/* A team spans a short run at once, and takes a long one by cache lines. */
static void choose_teams(int64_t start_bits, tm_store *store) {
    int64_t bytes =
        store->run_end - store->run_start + TM_VECTOR_BYTES - tm_alignment(start_bits, TM_VECTOR_BYTES);
    int spanning = tm_ceil_log2(tm_ceil_div(bytes, TM_VECTOR_BYTES));
    int filling =
        tm_floor_log2(tm_max(TM_BLOCK_THREADS / store->run_count, TM_CACHE_LINE_BYTES / TM_VECTOR_BYTES));
    store->team_shift = store->moves_singly ? 0 : (int)tm_min(spanning, filling);
    store->lead_mask = (bytes > TM_CACHE_LINE_BYTES ? TM_CACHE_LINE_BYTES : TM_VECTOR_BYTES) - 1;
}

int64_t tm_plan_store(const tm_stored_axis *axes, int rank, int element_size, int64_t address,
                      int64_t stride_bits, tm_pitches pitches, tm_store *store) {
    *store = (tm_store){.element_size = element_size};
    int first_outer = gather_run(axes, rank, pitches, store);
    int64_t bytes = store->run_end - store->run_start, origin = -store->run_start;
    tm_axes runs = {0}, indices = {0};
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
        tm_push_axis(&runs, tm_make_axis(axis->extent, axis->stride, *axis->shared));
        tm_push_axis(&indices, tm_make_axis(axis->extent, field, 0));
    }
    store->origin = (int32_t)origin;
    store->run_count = (int32_t)tm_count_from(&runs, 0);
    tm_fuse_axes(&runs, 1);
    tm_fuse_axes(&indices, 1);
    tm_make_map(&runs, 0, &store->runs);
    tm_make_map(&indices, 0, &store->indices);
    if (!store->moves_singly)
        store->lattice = tm_make_lattice(&store->runs, store->run_end - store->run_start);
    int64_t start_bits = (address % TM_SECTOR_BYTES + store->run_start) | stride_bits;
    store->shares_sectors =
        !store->moves_singly && (start_bits | (store->run_end - store->run_start)) % TM_SECTOR_BYTES != 0;
    choose_teams(start_bits, store);
    return tm_round_up(bytes + TM_VECTOR_BYTES, TM_SECTOR_BYTES);
}
