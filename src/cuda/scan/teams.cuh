// Scans one partial from each member of every team in a block.
#pragma once

#include "cuda/device/index_map.cuh"
#include "stamps.cuh"
#include "teams.h"
#include "thread.cuh"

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

    TM_SCAN_STEP Team(const Op &given, const tm_teams &teams) : op(given), plan(teams) {
        const Division row = divide(thread_index(), plan.abreast),
                       rake = divide(row.quotient, plan.rake_length);
        member = (rake.quotient & (lanes() - 1)) * plan.rake_length.value + rake.remainder;
        number = (rake.quotient >> plan.lane_shift) * plan.abreast.value + row.remainder;
    }

    TM_SCAN_STEP bool is_alone() const { return (plan.rake_length.value << plan.lane_shift) == 1; }

    // All threads of the block call this together.
    TM_SCAN_STEP Scanned<Partial> scan(Partial partial) const {
        if (!plan.rakes)
            return scan_lanes(op, partial, lanes());
        hand_in(partial);
        __syncthreads();
        rake([](int32_t, Partial) {});
        __syncthreads();
        const Scanned<Partial> scanned = {before(), total_of(is_spare() ? 0 : number)};
        __syncthreads();
        return scanned;
    }

    // The steps of that for members that are not the lanes of one warp. They leave their partials in shared
    // memory, where a few threads each scan a rake of consecutive ones. The first slot of a rake then takes
    // what comes before the rake, and that of a team takes its total.
    TM_SCAN_STEP void hand_in(Partial partial) const {
        const Division place = divide(member, plan.rake_length);
        if (!is_spare())
            slot((number << plan.lane_shift) + place.quotient, place.remainder) = partial;
    }

    // One thread calls tell(number, total) for each team. Barriers must come before and after.
    template <typename Tell>
    TM_SCAN_STEP void rake(Tell tell) const {
        const int32_t rake = thread_index();
        if ((rake & -TM_WARP_THREADS) >= rake_count())
            return;
        const int32_t length = rake < rake_count() ? plan.rake_length.value : 0;
        Partial sum = length ? slot(rake, 0) : op.identity();
#pragma unroll(sizeof(Partial) <= 8 ? 8 : 1)
        for (int i = 1; i < TM_LONGEST_RAKE; i++) {
            if (i >= length)
                break;
            const Partial next = slot(rake, i);
            slot(rake, i) = sum;
            sum = op.combine(sum, next);
        }
        const Scanned<Partial> rakes = scan_lanes(op, sum, lanes());
        const bool leads = (rake & (lanes() - 1)) == 0;
        if (length)
            slot(rake, 0) = leads ? rakes.total : rakes.before;
        if (length && leads)
            tell(rake >> plan.lane_shift, rakes.total);
    }

    TM_SCAN_STEP Partial before() const {
        const Division place = divide(member, plan.rake_length);
        const int32_t rake = is_spare() ? 0 : (number << plan.lane_shift) + place.quotient;
        const Partial in_rake = place.remainder ? slot(rake, place.remainder) : op.identity();
        return place.quotient ? op.combine(slot(rake, 0), in_rake) : in_rake;
    }

    TM_SCAN_STEP Partial total_of(int32_t team) const {
        return slot(team << plan.lane_shift, 0);
    }

  private:
    TM_SCAN_STEP int32_t rake_count() const {
        return plan.count << plan.lane_shift;
    }
    TM_SCAN_STEP bool is_spare() const {
        return number >= plan.count;
    }
    TM_SCAN_STEP int32_t lanes() const {
        return 1 << plan.lane_shift;
    }

    // An odd pitch spreads a rake over the banks.
    TM_SCAN_STEP Partial &slot(int32_t rake, int32_t place) const {
        return shared_at<Partial>(shared_start() +
                                  (place * (rake_count() | 1) + rake) * (int32_t)sizeof(Partial));
    }
};
