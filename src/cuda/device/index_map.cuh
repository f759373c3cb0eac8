// Flat indices to offsets, through strides. A half of the result that a kernel ignores costs nothing.
#pragma once

#include "index_map.h"

struct Place {
    TM_STRIDES;
};

struct Division {
    uint32_t quotient, remainder;
};

__device__ __forceinline__ Division divide(uint32_t n, const tm_divisor &divisor) {
    uint32_t quotient = (__umulhi(n, divisor.magic) + n) >> divisor.shift;
    return {quotient, n - quotient * divisor.value};
}

__device__ __forceinline__ Division divide(uint32_t n, const tm_short_divisor &divisor) {
    const uint32_t quotient = __umulhi(n + 1, divisor.inverse);
    return {quotient, n - quotient * divisor.value};
}

template <typename Axis, typename Index>
__device__ __forceinline__ void step_along(const Axis &axis, Index steps, Place &place) {
    place.source += (int64_t)steps * axis.source;
    place.destination += (int64_t)steps * axis.destination;
}

constexpr int ANY_RANK = 0;

template <int COUNT>
__device__ __forceinline__ void peel_axis(const tm_map_axis &axis, uint32_t (&indices)[COUNT],
                                          Place (&places)[COUNT]) {
#pragma unroll
    for (int i = 0; i < COUNT; i++) {
        Division d = divide(indices[i], axis.size);
        step_along(axis, d.remainder, places[i]);
        indices[i] = d.quotient;
    }
}

// Maps COUNT indices together, so that a rank known only at run time costs one loop for all of them. Ranks 1
// and 2 stay clear of the loop, whose indexed reads of the arguments are slow.
template <int RANK = ANY_RANK, int COUNT>
__device__ __forceinline__ void locate_all(const tm_map &map, uint32_t (&indices)[COUNT],
                                           Place (&places)[COUNT]) {
    const int inner_rank = (RANK == ANY_RANK ? map.rank : RANK) - 1;
    for (Place &place : places)
        place = {};
    if (inner_rank > 0) {
        peel_axis(map.inner[0], indices, places);
#pragma unroll(RANK == ANY_RANK ? 1 : RANK)
        for (int axis = 1; axis < inner_rank; axis++)
            peel_axis(map.inner[axis], indices, places);
    }
#pragma unroll
    for (int i = 0; i < COUNT; i++)
        step_along(map.outer, indices[i], places[i]);
}

__device__ __forceinline__ Place locate(const tm_map &map, uint32_t index) {
    uint32_t indices[] = {index};
    Place places[1];
    locate_all(map, indices, places);
    return places[0];
}

// Calls take(i, laps, jump) for each index and each of the map's jumps. The first stays clear of the loop.
template <int COUNT, typename Take>
__device__ __forceinline__ void for_each_jump(const tm_jump_map &map, uint32_t (&indices)[COUNT], Take take) {
    const auto take_all = [&](const tm_map_axis &jump) {
#pragma unroll
        for (int i = 0; i < COUNT; i++)
            take(i, indices[i] = divide(indices[i], jump.size).quotient, jump);
    };
    if (map.jump_count > 0) {
        take_all(map.jumps[0]);
#pragma unroll 1
        for (int axis = 1; axis < map.jump_count; axis++)
            take_all(map.jumps[axis]);
    }
}

__device__ __forceinline__ Place locate(const tm_jump_map &map, uint32_t index) {
    uint32_t indices[] = {index};
    Place place = {};
    step_along(map, index, place);
    for_each_jump(map, indices,
                  [&](int, uint32_t laps, const tm_map_axis &jump) { step_along(jump, laps, place); });
    return place;
}

__device__ __forceinline__ Place locate(const tm_axes &axes, uint64_t index) {
    Place place = {};
#pragma unroll 1
    for (int axis = 0; axis < axes.rank - 1; axis++) {
        uint64_t quotient = index / (uint64_t)axes.axis[axis].size;
        step_along(axes.axis[axis], index - quotient * axes.axis[axis].size, place);
        index = quotient;
    }
    if (axes.rank > 0)
        step_along(axes.axis[axes.rank - 1], index, place);
    return place;
}

template <int RANK = ANY_RANK, int COUNT>
__device__ __forceinline__ void locate_all(const tm_axes &axes, uint64_t (&indices)[COUNT],
                                           Place (&places)[COUNT]) {
#pragma unroll
    for (int i = 0; i < COUNT; i++)
        places[i] = locate(axes, indices[i]);
}

__device__ __forceinline__ Place locate(tm_strides strides, uint32_t index) {
    return {index * strides.source, {index * strides.destination}};
}

template <int COUNT>
__device__ __forceinline__ void locate_all(tm_strides strides, uint32_t (&indices)[COUNT],
                                           Place (&places)[COUNT]) {
    for (int i = 0; i < COUNT; i++)
        places[i] = locate(strides, indices[i]);
}

struct TilePlace {
    Place place;
    bool is_first[2], is_last[2]; // along each of the grid's cuts
};

// CUTS may be 1 for a grid that is known to have no second cut.
template <int CUTS = 2>
__device__ __forceinline__ TilePlace locate_tile(const tm_grid &grid, uint32_t index) {
    TilePlace tile = {};
#pragma unroll
    for (int i = 0; i < CUTS; i++) {
        const tm_cut &cut = grid.cuts[i];
        const Division d = divide(index, cut.tiles.size);
        const bool is_last = d.remainder == cut.tiles.size.value - 1;
        step_along(cut.tiles, d.remainder, tile.place);
        tile.place.source -= is_last ? cut.source_overlap : 0;
        tile.place.destination -= is_last ? cut.destination_overlap : 0;
        tile.is_first[i] = d.remainder == 0;
        tile.is_last[i] = is_last;
        index = d.quotient;
    }
    const Place rest = locate(grid.rest, index);
    tile.place = {tile.place.source + rest.source, {tile.place.destination + rest.destination}};
    return tile;
}
