// Scans one partial from each member of every team in a block.
#pragma once

#include "cuda/device/index_map.cuh"
#include "stamps.cuh"
#include "teams.h"

template <typename T, typename Shuffle>
TM_SCAN_STEP T shuffled(T value, Shuffle shuffle) {
    struct Words {
        uint32_t at[sizeof(T) / 4];
    } words = bits_as<Words>(value);
#pragma unroll
    for (uint32_t &word : words.at)
        word = shuffle(word);
    return bits_as<T>(words);
}

template <typename T>
TM_SCAN_STEP T from_lane(T value, int lane) {
    return shuffled(value, [=](uint32_t word) { return __shfl_sync(~0U, word, lane); });
}

template <typename T>
TM_SCAN_STEP T from_lane_below(T value, int distance) {
    return shuffled(value, [=](uint32_t word) { return __shfl_up_sync(~0U, word, distance); });
}

template <typename Partial>
struct Scanned {
    Partial before, total; // of the earlier members, and of all
};

// For teams of adjacent lanes, whose number is a power of two.
template <typename Op, typename Partial>
TM_SCAN_STEP Scanned<Partial> scan_lanes(const Op &op, Partial partial, int lanes) {
    const int member = threadIdx.x & (lanes - 1);
#pragma unroll(sizeof(Partial) <= 8 ? 5 : 1)
    for (int distance = 1; distance < TM_WARP_THREADS; distance *= 2) {
        if (distance >= lanes)
            break;
        const Partial earlier = from_lane_below(partial, distance);
        if (member >= distance)
            partial = op.combine(earlier, partial);
    }
    const Partial before = from_lane_below(partial, 1);
    return {member > 0 ? before : op.identity(), from_lane(partial, threadIdx.x | (lanes - 1))};
}

// A thread's place among the teams.
template <typename Op>
struct Team {
    using Partial = typename Op::Partial;

    const Op &op;
    const tm_teams &plan;
    int32_t number, member; // a spare thread has a number past the teams' count
    int32_t scratch;
    int32_t warp_totals; // alternates between two arrays, which saves a barrier

    TM_SCAN_STEP Team(const Op &given, const tm_teams &teams, int32_t shared)
        : op(given), plan(teams), scratch(shared), warp_totals(0) {
        const Division row = divide(threadIdx.x, plan.abreast);
        member = row.quotient & (size() - 1);
        number = (row.quotient >> plan.member_shift) * plan.abreast.value + row.remainder;
    }

    TM_SCAN_STEP int32_t size() const { return 1 << plan.member_shift; }

    // All threads of the block call this together.
    TM_SCAN_STEP Scanned<Partial> scan(Partial partial) {
        const bool is_abreast = plan.abreast.value > 1, is_spare = number >= plan.count;
        const int32_t first = number << plan.member_shift;
        if (is_abreast) { // threads swap partials, so that each team's lie in adjacent lanes
            if (!is_spare)
                slot(0, first + member) = partial;
            __syncthreads();
            partial =
                (int32_t)threadIdx.x < plan.count << plan.member_shift ? slot(0, threadIdx.x) : op.identity();
        }
        const Scanned<Partial> scanned = scan_adjacent(partial);
        if (!is_abreast)
            return scanned;
        // A first member has nothing before it, so its slot takes the total.
        slot(1, threadIdx.x) = threadIdx.x & (size() - 1) ? scanned.before : scanned.total;
        __syncthreads();
        if (is_spare)
            return scanned;
        return {member > 0 ? slot(1, first + member) : op.identity(), slot(1, first)};
    }

  private:
    TM_SCAN_STEP Partial &scratch_at(int32_t index) const {
        return shared_at<Partial>(scratch + index * (int32_t)sizeof(Partial));
    }

    TM_SCAN_STEP Partial &slot(int array, int32_t index) const {
        return scratch_at(2 * TM_BLOCK_WARPS + array * TM_PARTIAL_SLOTS + index + (index >> 4));
    }

    TM_SCAN_STEP Scanned<Partial> scan_adjacent(Partial partial) {
        const Scanned<Partial> lanes = scan_lanes(op, partial, min(size(), (int32_t)TM_WARP_THREADS));
        if (size() <= TM_WARP_THREADS)
            return lanes;
        const int warp = threadIdx.x / TM_WARP_THREADS;
        warp_totals ^= TM_BLOCK_WARPS;
        if (threadIdx.x % TM_WARP_THREADS == 0)
            scratch_at(warp_totals + warp) = lanes.total;
        __syncthreads();
        const Scanned<Partial> warps =
            scan_lanes(op, scratch_at(warp_totals + threadIdx.x % TM_BLOCK_WARPS), size() / TM_WARP_THREADS);
        return {op.combine(from_lane(warps.before, warp), lanes.before), from_lane(warps.total, warp)};
    }
};
