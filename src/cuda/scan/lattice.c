#include "lattice.h"

#include "cuda/device/hardware.h"

enum { MOST_SPANS = 4 }; /* of a team along a run: longer runs repay the work of finding each */

/* From the boundary before a run to its end, at most. */
static int64_t count_vectors(int64_t pitch, int32_t run_bytes, int boundary) {
    return tm_ceil_div(run_bytes + boundary - tm_alignment(pitch | run_bytes, boundary), TM_VECTOR_BYTES);
}

/* In teams whose runs lie a multiple of the boundary apart. */
static int64_t most_lanes(int64_t pitch, int boundary) {
    return TM_BLOCK_THREADS / boundary * tm_alignment(pitch, boundary);
}

tm_lattice tm_make_lattice(const tm_map *runs, int32_t run_bytes) {
    int32_t count = (int32_t)runs->outer.size.value;
    int64_t pitch = runs->outer.source;
    /* Where several warps or spans share a run, they must not share a sector. */
    int boundary = TM_VECTOR_BYTES;
    if (count_vectors(pitch, run_bytes, boundary) > tm_min(most_lanes(pitch, boundary), TM_WARP_THREADS))
        boundary = TM_SECTOR_BYTES;
    int64_t vectors = count_vectors(pitch, run_bytes, boundary), lanes = most_lanes(pitch, boundary);
    if (runs->rank > 1 || (count > 1 && vectors > MOST_SPANS * lanes))
        return (tm_lattice){0};
    int shift = tm_ceil_log2(tm_min(vectors, lanes));
    int32_t shared = (int32_t)runs->outer.destination,
            teams = (int32_t)tm_min(TM_BLOCK_THREADS >> shift, count - 1);
    return (tm_lattice){count, shift, boundary, {pitch, shared}, {teams * pitch, teams * shared}};
}
