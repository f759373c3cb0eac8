// Folds the partials of a block's teams through shared memory. Fewer threads fold them than made them, so
// that the other warps spend no instructions on merging and finishing.
#pragma once

#include "reduce.cuh"
#include "team_fold.h"

template <typename Op>
struct TeamPartials {
    using Partial = typename Op::Partial;
    using Words = Batch<uint64_t, sizeof(Partial) / sizeof(uint64_t)>;
    static constexpr int WORDS = sizeof(Words) / sizeof(uint64_t);
    int32_t buffer;
    uint32_t groups, members;

    __device__ __forceinline__ uint64_t &word_at(uint32_t group, uint32_t member, int word) const {
        const uint32_t pitch = TM_PARTIAL_PITCH(groups) * sizeof(uint64_t), plane = members * pitch;
        return shared_at<uint64_t>(buffer + member * pitch + group * sizeof(uint64_t) + word * plane);
    }

    __device__ __forceinline__ void leave(const Partial &partial, uint32_t group, uint32_t member) const {
        for (int i = 0; i < WORDS; i++)
            word_at(group, member, i) = bits_as<Words>(partial)[i];
    }

    // After a barrier. The warps may be numbered in any order, and `thread` follows that. Gives the partial
    // of group thread >> fold_shift to one thread; others return false.
    __device__ __forceinline__ bool fold(Partial &partial, int fold_shift, uint32_t thread) const {
        const Team team = my_team(fold_shift, thread);
        const auto partial_of = [&](uint32_t member) {
            Words words;
            for (int i = 0; i < WORDS; i++)
                words.at[i] = word_at(min(team.index, groups - 1), member, i);
            return bits_as<Partial>(words);
        };
        if (in_warp_register(team.index) >= groups)
            return false;
        partial = partial_of(team.lane);
#pragma unroll 1
        for (uint32_t member = team.lane + team.size; member < members; member += team.size)
            partial = Op::merge(partial, partial_of(member));
        if (team.size > 1)
            partial = fold_lanes<Op, TM_WARP_THREADS>(Op::tidy(partial), team.size);
        return team.index < groups && team.lane == 0;
    }
};
