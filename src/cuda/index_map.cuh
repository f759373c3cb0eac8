// Flat indices to offsets, through strides. A half of the result that a kernel ignores costs nothing.
#pragma once

#include "plan/kernel_args.h"

struct Place {
    int64_t source, target;
};

struct Division {
    uint32_t quotient, remainder;
};

__device__ __forceinline__ Division divide(uint32_t n, const tm_divisor &divisor) {
    uint32_t quotient = (__umulhi(n, divisor.magic) + n) >> divisor.shift;
    return {quotient, n - quotient * divisor.value};
}

template <typename Axis, typename Index>
__device__ __forceinline__ void step_along(const Axis &axis, Index steps, Place &place) {
    place.source += (int64_t)steps * axis.source;
    place.target += (int64_t)steps * axis.target;
}

constexpr int ANY_RANK = 0;

// Maps COUNT indices together, so that a rank known only at run time costs one loop for all of them.
template <int RANK = ANY_RANK, int COUNT>
__device__ __forceinline__ void locate_all(const tm_map &map, uint32_t (&indices)[COUNT], Place (&places)[COUNT]) {
    const int last = (RANK == ANY_RANK ? map.rank : RANK) - 1;
    for (Place &place : places)
        place = {};
#pragma unroll(RANK == ANY_RANK ? 1 : RANK)
    for (int axis = 0; axis < last; axis++) {
#pragma unroll
        for (int i = 0; i < COUNT; i++) {
            Division d = divide(indices[i], map.axis[axis].size);
            step_along(map.axis[axis], d.remainder, places[i]);
            indices[i] = d.quotient;
        }
    }
#pragma unroll
    for (int i = 0; i < COUNT; i++)
        step_along(map.axis[last], indices[i], places[i]);
}

__device__ __forceinline__ Place locate(const tm_map &map, uint32_t index) {
    uint32_t indices[] = {index};
    Place places[1];
    locate_all(map, indices, places);
    return places[0];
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
__device__ __forceinline__ void locate_all(const tm_axes &axes, uint64_t (&indices)[COUNT], Place (&places)[COUNT]) {
#pragma unroll
    for (int i = 0; i < COUNT; i++)
        places[i] = locate(axes, indices[i]);
}

struct TilePlace {
    Place place;
    // Along the grid's first axis:
    bool is_first, is_last;
    int32_t overlap; // indices that the tile before has covered
};

__device__ __forceinline__ TilePlace locate_tile(const tm_grid &grid, uint32_t index) {
    TilePlace tile = {{}, true, true, 0};
#pragma unroll 1
    for (int i = 0; i < grid.rank; i++) {
        const auto &axis = grid.axis[i];
        Division d = divide(index, axis.tiles);
        bool is_last = d.remainder == axis.tiles.value - 1;
        int32_t overlap = is_last ? axis.overlap : 0;
        step_along(axis, (int64_t)d.remainder * axis.step - overlap, tile.place);
        if (i == 0)
            tile = {tile.place, d.remainder == 0, is_last, overlap};
        index = d.quotient;
    }
    return tile;
}
