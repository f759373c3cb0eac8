// A partial in its shortest form, for whoever knows how many rows it holds.
#pragma once

#include "cuda/reduce/reduce.cuh"
#include "registers.h"

template <typename Op, typename = void>
struct Slot {
    using Partial = typename Op::Partial;
    Partial partial;

    static __device__ __forceinline__ Slot of(const Partial &partial) { return {partial}; }

    // `state` is as it was when its only run opened.
    static __device__ __forceinline__ Slot of_run(typename Op::State state, const typename Op::Run &run,
                                                  int rows) {
        if constexpr (std::is_same_v<typename Op::Run, Partial>) {
            return {run};
        } else {
            Op::close(state, run, rows, [](int) { return 0; });
            return {Op::settle_one_run(state)};
        }
    }

    __device__ __forceinline__ Partial with_rows(int) const { return partial; }
};

// These moments leave out their count: where segments are short, a warp fills a slot at almost every row.
template <typename Op>
struct Slot<Op, std::enable_if_t<TM_DROPS_COUNT(Op::FACTS)>> {
    using Partial = typename Op::Partial;
    static_assert(!Op::KEEPS_TOTAL);
    double sum, squares;
    typename Op::Pivot pivot;

    static __device__ __forceinline__ Slot of(const Partial &m) { return {m.sum, m.squares, m.pivot}; }

    static __device__ __forceinline__ Slot of_run(typename Op::State, const typename Op::Run &run, int) {
        constexpr double UNSCALE = 1 / Op::SCALE;
        return {run.sum * UNSCALE, run.squares * (UNSCALE * UNSCALE), run.pivot};
    }

    __device__ __forceinline__ Partial with_rows(int rows) const {
        return {(double)rows, sum, squares, pivot};
    }
};
