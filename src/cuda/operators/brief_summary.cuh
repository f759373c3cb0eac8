// A weighted summary of one short group, in fewer registers and instructions than one of any length needs.
#pragma once

#include "run_range.cuh"
#include "run_sums.cuh"

// The pivot is the heaviest value so far. That one has a fair share of the weight, so the few digits that it
// costs are within the bounds, and so are the roundings of so few terms.
template <typename Summary, typename Value>
struct BriefSummary {
    using Spread = Moments<Value, double>;
    using Pivot = typename Spread::Pivot;
    struct State {
        typename Spread::Partial sums;
        RunRange<Value> range;
        int32_t count;
        int32_t heaviest; // the high word of the pivot's weight
        Value stand_in;   // for absent values. It is the pivot if it is finite
    };

    TM_OPERATION State start(const tm_reduce_operands &) { return {{}, {}, 0, -1, 0}; }

    template <int COUNT>
    TM_OPERATION void add_sums(State &state, Presence<COUNT> present, const RunSums &run) {
        state.sums.count += run.weight;
        state.sums.sum += run.sum;
        state.sums.squares += run.squares;
        if constexpr (Spread::KEEPS_TOTAL)
            state.sums.total += run.total;
        state.count += present.count();
    }

    // The common weight must be 1.
    template <int COUNT>
    TM_OPERATION void add(State &state, EvenRun<Value, COUNT> run, const tm_reduce_operands &operands) {
        if (run.present.bits == 0)
            return;
        if (state.count == 0)
            state.sums.pivot = Spread::finite_or((Pivot)(state.stand_in = present_value(run)), 0);
        run.present.fill(run.x, state.stand_in);
        RunSums sums = sum_deviations<double, COUNT>(
            [&](int i) { return Spread::deviation_of(run.x[i], state.sums.pivot); });
        sums.weight = run.present.count();
        add_present(sums.total, run);
        add_sums(state, run.present, sums);
        if (operands.wants_count)
            state.range.widen(run.x, sums.sum);
    }

    template <typename Weight, int COUNT>
    TM_OPERATION void add(State &state, UnevenRun<Value, Weight, COUNT> run,
                          const tm_reduce_operands &operands) {
        if (run.present.bits == 0)
            return;
        const int32_t heaviest = heaviest_word(run);
        if (heaviest > state.heaviest) {
            state.heaviest = heaviest;
            state.stand_in = value_of_weight(run, heaviest);
            state.sums =
                Spread::moved_to(state.sums, Spread::finite_or((Pivot)state.stand_in, state.sums.pivot));
        }
        const RunSums sums = sum_unevenly(run, state.sums.pivot);
        add_sums(state, run.present, sums);
        if (operands.wants_count) {
            run.present.fill(run.x, state.stand_in);
            state.range.widen(run.x, sums.sum);
        }
    }

    TM_OPERATION typename Summary::Partial settle_one_run(const State &state) {
        typename Summary::Partial p;
        p.moments = state.sums;
        p.range = state.range.settle();
        p.count = (uint32_t)state.count;
        if constexpr (std::is_integral_v<Value>) // a double holds the sum of so few exactly
            p.exact = Summary::Exact::settle((int64_t)Spread::total(state.sums));
        return p;
    }
};
