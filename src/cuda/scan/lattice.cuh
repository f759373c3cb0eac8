// Shares out a lattice among a block's threads. Each finds its place in one run, and then only adds pitches.
#pragma once

#include "cuda/device/memory.cuh"
#include "lattice.h"
#include "thread.cuh"

// The same byte in global and in shared memory.
struct Cursor {
    tm_region global;
    int32_t shared;

    __device__ __forceinline__ Cursor after(tm_pitch pitch, uint32_t count = 1) const {
        return {moved(global, count * pitch.global), shared + (int32_t)count * pitch.shared};
    }
    __device__ __forceinline__ Cursor after(int32_t bytes) const { return after({bytes, bytes}); }

    // The bytes since a boundary, and until the next vector.
    __device__ __forceinline__ int32_t lead(int32_t boundary) const {
        return address_bits(global, 0) & (boundary - 1);
    }
    __device__ __forceinline__ int32_t to_vector() const {
        return -lead(TM_VECTOR_BYTES) & (TM_VECTOR_BYTES - 1);
    }
};

// Ways to move one thing.
struct Staging {
    __device__ __forceinline__ void operator()(Cursor at) const {
        copy_vector_async<false>(at.shared, at.global);
    }
};

template <int BYTES>
struct Storing {
    __device__ __forceinline__ void operator()(Cursor at) const {
        store(at.global, 0, shared_at<Word<BYTES>>(at.shared));
    }
};

// From any address in shared memory.
__device__ __forceinline__ uint4 shifted_vector(int32_t address) {
    const int32_t first = address & -8;
    const uint2 a = shared_at<uint2>(first), b = shared_at<uint2>(first + 8),
                c = shared_at<uint2>((address + TM_VECTOR_BYTES - 1) & -8);
    const bool is_odd = address & 4;
    const uint32_t words[] = {is_odd ? a.y : a.x, is_odd ? b.x : a.y, is_odd ? b.y : b.x, is_odd ? c.x : b.y,
                              is_odd ? c.y : c.x};
    const auto word = [&](int i) { return __funnelshift_r(words[i], words[i + 1], address * 8); };
    return {word(0), word(1), word(2), word(3)};
}

struct StoringShifted {
    __device__ __forceinline__ void operator()(Cursor at) const {
        store(at.global, 0, shifted_vector(at.shared));
    }
};

template <int UNROLL, typename Way>
__device__ __forceinline__ void move_series(Way way, Cursor at, tm_pitch step, int32_t count) {
#pragma unroll 1
    for (; count > 0; count -= UNROLL) {
#pragma unroll
        for (int i = 0; i < UNROLL; i++, at = at.after(step))
            if (i < count)
                way(at);
    }
}

// A thread's place in a team of 2^shift lanes, and that team's first run and number of runs.
struct LatticeTeam {
    int32_t lane, count;
    Cursor run;

    __device__ __forceinline__ LatticeTeam(tm_pitch pitch, int32_t runs, Cursor first, int shift) {
        const uint32_t thread = thread_index(), team = thread >> shift;
        lane = thread - (team << shift);
        count = (((runs - (int32_t)team) << shift) + TM_BLOCK_THREADS - 1) >> TM_BLOCK_SHIFT;
        run = first.after(pitch, team);
    }
};

// Moves the aligned vectors that start from `from` bytes into a run, up to but not at `to`.
template <int UNROLL, typename Way>
__device__ __forceinline__ void move_vectors(Way way, const tm_lattice &lattice, int32_t runs, Cursor first,
                                             int32_t from, int32_t to) {
    if (lattice.runs == 1) { // warps keep to cache lines
        constexpr int32_t STEP = TM_BLOCK_THREADS * TM_VECTOR_BYTES;
        int32_t along = thread_index() * TM_VECTOR_BYTES - first.lead(TM_CACHE_LINE_BYTES);
        along += along < from ? STEP : 0;
        return move_series<UNROLL>(way, first.after(along), {STEP, STEP}, (to - along + STEP - 1) / STEP);
    }
    const LatticeTeam team(lattice.pitch, runs, first, lattice.team_shift);
    const int32_t span = TM_VECTOR_BYTES << lattice.team_shift;
    int32_t along = team.lane * TM_VECTOR_BYTES - team.run.lead(lattice.boundary);
#pragma unroll 1
    for (along += along < from ? span : 0; along < to; along += span)
        move_series<UNROLL>(way, team.run.after(along), lattice.team_pitch, team.count);
}

// Reads every vector that a run touches.
__device__ __forceinline__ void stage_lattice(const tm_lattice &lattice, Cursor first, int32_t run_bytes) {
    move_vectors<4>(Staging(), lattice, lattice.runs, first, 1 - TM_VECTOR_BYTES, run_bytes);
}

// Writes the elements before and after the whole vectors of each run.
template <int SIZE>
__device__ __forceinline__ void store_run_ends(const tm_lattice &lattice, int32_t runs, Cursor first,
                                               int32_t run_bytes) {
    constexpr int SHIFT = SIZE == 8 ? 1 : 4 - SIZE / 2, TEAMS = TM_BLOCK_THREADS >> SHIFT;
    static_assert(SIZE << SHIFT == TM_VECTOR_BYTES, "a lane for each element of a vector");
    const LatticeTeam team(lattice.pitch, runs, first, SHIFT);
    const tm_pitch step = {TEAMS * lattice.pitch.global, TEAMS * lattice.pitch.shared};
    const int32_t body = min(team.run.to_vector(), run_bytes), head = team.lane * SIZE,
                  tail = body + ((run_bytes - body) & -TM_VECTOR_BYTES) + head;
    Cursor run = team.run;
#pragma unroll 1
    for (int32_t left = team.count; left > 0; left--, run = run.after(step)) {
        if (head < body)
            Storing<SIZE>()(run.after(head));
        if (tail < run_bytes)
            Storing<SIZE>()(run.after(tail));
    }
}

__device__ __forceinline__ void store_lattice(const tm_lattice &lattice, int32_t runs, Cursor first,
                                              int32_t run_bytes, int element_size, bool is_shifted) {
    const int32_t last_start = run_bytes - TM_VECTOR_BYTES;
    if (is_shifted)
        move_vectors<2>(StoringShifted(), lattice, runs, first, 0, last_start + 1);
    else
        move_vectors<4>(Storing<TM_VECTOR_BYTES>(), lattice, runs, first, 0, last_start + 1);
    const bool is_ragged =
        (first.lead(TM_VECTOR_BYTES) | run_bytes | (int32_t)lattice.pitch.global) % TM_VECTOR_BYTES;
    if (!is_ragged || thread_index() >= runs * TM_VECTOR_BYTES)
        return;
    if (element_size == 2)
        store_run_ends<2>(lattice, runs, first, run_bytes);
    else if (element_size == 4)
        store_run_ends<4>(lattice, runs, first, run_bytes);
    else if (element_size == 8)
        store_run_ends<8>(lattice, runs, first, run_bytes);
    else
        store_run_ends<1>(lattice, runs, first, run_bytes);
}
