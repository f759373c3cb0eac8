// Shares out the vectors of a lattice among a block's threads.
#pragma once

#include "cuda/device/memory.cuh"
#include "lattice.h"

// Calls move(shared, global) for each. Both arguments start at the first run.
template <typename Move>
__device__ __forceinline__ void for_lattice_vectors(const tm_lattice &lattice, tm_region global,
                                                    int32_t shared, Move move) {
    constexpr int UNROLL = 4;
    const int32_t teams = TM_BLOCK_THREADS >> lattice.team_shift, team = threadIdx.x >> lattice.team_shift;
    const int32_t mine = (threadIdx.x - (team << lattice.team_shift)) * TM_VECTOR_BYTES;
    const int64_t global_step = teams * lattice.global_pitch;
    const int32_t shared_step = teams * lattice.shared_pitch;
    global = moved(global, team * lattice.global_pitch + mine);
    shared += team * lattice.shared_pitch + mine;
    int32_t left = mine < lattice.run_bytes ? lattice.runs - team : 0;
    const auto take_one = [&] {
        move(shared, global);
        global = moved(global, global_step);
        shared += shared_step;
        left -= teams;
    };
#pragma unroll 1
    while (left > (UNROLL - 1) * teams)
        for (int i = 0; i < UNROLL; i++)
            take_one();
#pragma unroll 1
    while (left > 0)
        take_one();
}
