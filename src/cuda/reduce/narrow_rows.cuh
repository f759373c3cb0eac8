// How a panel's team reads rows of 1- and 2-byte elements from a tile, a vector at a time.
#pragma once

#include "cuda/device/unaligned.cuh"
#include "cuda/operators/words.cuh"
#include "narrow_rows.h"
#include "reduce.cuh"

// A thread's place in its team.
struct Lane {
    int index, team_shift;
};

// A whole group that is one row. Lanes take turns along its aligned vectors, and then along the few elements
// before and after those.
template <typename Op>
__device__ __forceinline__ void add_long_row(typename Op::State &state, int32_t start, int32_t length,
                                             Lane lane) {
    using T = typename Op::Element;
    constexpr int SIZE = sizeof(T), LOADS = 4;
    const int32_t end = start + length * SIZE, apart = TM_VECTOR_BYTES << lane.team_shift;
    const int32_t body = (start + TM_VECTOR_BYTES - 1) & -TM_VECTOR_BYTES, tail = end & -TM_VECTOR_BYTES;
#pragma unroll 1
    for (int32_t at = body + lane.index * TM_VECTOR_BYTES; at < tail; at += LOADS * apart) {
        const int count = min(((tail - 1 - at) >> lane.team_shift) / TM_VECTOR_BYTES + 1, LOADS);
        uint4 vectors[LOADS];
        for (int i = 0; i < LOADS; i++)
            vectors[i] = shared_at<uint4>(i < count ? at + i * apart : at);
        WordsOf<Op>::add_vectors(state, vectors, count);
    }
    const auto single = [&](int32_t at) {
        return Op::Map::term(shared_at<T>(at < body ? at : at + tail - body));
    };
    const int32_t first = start + lane.index * SIZE, singles_end = end - (tail - body);
    if (first >= singles_end)
        return;
    auto run = Op::open(state, single(first));
    int count = 0;
#pragma unroll 1
    for (int32_t at = first; at < singles_end; at += SIZE << lane.team_shift, count++)
        Op::add(run, single(at));
    Op::close(state, run, count, nullptr);
}

// Calls add(vectors, count) for a lane's turns along the first `total` of a list, each with so many bytes.
template <typename Add>
__device__ __forceinline__ void read_vectors(const tm_jump_map &map, uint32_t total, uint32_t skipped,
                                             int32_t start, int32_t bytes, Lane lane, Add add) {
    constexpr int LOADS = 4;
#pragma unroll 1
    for (uint32_t first = lane.index; first < total; first += LOADS << lane.team_shift) {
        const int count = min(((total - 1 - first) >> lane.team_shift) + 1, LOADS);
        uint32_t indices[LOADS];
        int32_t addresses[LOADS];
        for (int i = 0; i < LOADS; i++) {
            const uint32_t index = first + skipped + (i << lane.team_shift);
            indices[i] = min(index, index - total);
            addresses[i] = start + indices[i] * (int32_t)map.source;
        }
        for_each_jump(map, indices, [&](int i, uint32_t laps, const tm_map_axis &jump) {
            addresses[i] += laps * (int32_t)jump.source;
        });
        uint4 vectors[LOADS] = {};
        for_each_term<LOADS, 1>(count, [&](int i) { vectors[i] = unaligned_vector(addresses[i], bytes); });
        add(vectors, count);
    }
}

// Rows that are short, or several. A piece leaves out the steps that it shares with the one before.
template <typename Op>
__device__ __forceinline__ void add_short_rows(typename Op::State &state, const tm_narrow_rows &rows,
                                               int32_t start, int32_t overlap, int64_t number, Lane lane) {
    const auto count_of = [&](const tm_vector_list &list) { return list.count - overlap * list.per_step; };
    const uint32_t skipped = (uint32_t)(number << lane.team_shift >> rows.skip_shift) & rows.skip_mask;
    read_vectors(rows.wholes.map, count_of(rows.wholes), skipped, start, TM_VECTOR_BYTES, lane,
                 [&](const auto &vectors, int count) { WordsOf<Op>::add_vectors(state, vectors, count); });
    if constexpr (sizeof(typename Op::Element) == 1)
        read_vectors(rows.ends.map, count_of(rows.ends), 0, start + rows.whole_bytes, rows.end_bytes, lane,
                     [&](auto &vectors, int count) {
                         add_partial_vectors<Op>(state, vectors, count, rows.end_bytes);
                     });
}
