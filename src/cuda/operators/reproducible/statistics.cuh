// What the reproducible operators share: a few totals as their partial, and the way from those to outputs.
#pragma once

#include "cuda/operators/operator.cuh"
#include "total.cuh"

template <int DEPTH, int COUNT>
struct alignas(8) Totals {
    Total<DEPTH> at[COUNT];
};

template <typename Self, int DEPTH, int COUNT>
struct Totalling : Accumulator<Self> {
    using Partial = Totals<DEPTH, COUNT>;
    using State = Partial;

    TM_OPERATION State start(const tm_reduce_operands &) {
        State state = {};
        for (Total<DEPTH> &total : state.at)
            total = Total<DEPTH>::empty();
        return state;
    }
    TM_OPERATION Partial settle(const State &state) { return state; }
    TM_OPERATION Partial merge(Partial a, const Partial &b) {
#pragma unroll
        for (int i = 0; i < COUNT; i++)
            a.at[i].join(b.at[i]);
        return a;
    }
};

__device__ __forceinline__ int depth_for(tm_dtype dtype) {
    constexpr unsigned OF_8_BYTES = 1 << TM_F64 | 1 << TM_I64 | 1 << TM_U64 | 1 << TM_C128;
    constexpr unsigned OF_4_BYTES = 1 << TM_F32 | 1 << TM_I32 | 1 << TM_U32 | 1 << TM_C64;
    return OF_8_BYTES >> dtype & 1 ? 4 : OF_4_BYTES >> dtype & 1 ? 3 : 2;
}

// Part 1 is the imaginary one of a complex output.
template <int LIMBS>
__device__ __forceinline__ void put_exact(const Destination<1> &to, const Exact<LIMBS> &value, int part = 0) {
    const tm_output &y = to.output;
    const uint64_t bits = encoded(value, y.dtype);
    if (y.dtype == TM_F64)
        store(y.region, to.offsets[0] + part * sizeof(double), bits);
    else if (y.dtype == TM_F32)
        store(y.region, to.offsets[0] + part * sizeof(float), (uint32_t)bits);
    else
        store(y.region, to.offsets[0], (uint16_t)bits);
}

__device__ __forceinline__ void put_record(const Destination<1> &to, const TotalRecord &record) {
    for (int i = 0; i < TM_TOTAL_WORDS; i++)
        store(to.output.region, to.offsets[0] + i * TM_WORD_STRIDE(to.output), record.words[i]);
}

// (W Q - T^2) / (W (W - correction)). Nothing is rounded before the subtraction, so it may cancel freely.
template <int W, int LIMBS>
__device__ __noinline__ Unbounded variance_of(Exact<W> weight, Exact<LIMBS> sum, Exact<LIMBS> squares,
                                              double correction) {
    const Unbounded mass = rounded(weight), freedom = mass + normalised({-correction});
    if (weight.special != 0 || sum.special != 0 || mass.fraction == 0 || !(freedom.fraction > 0))
        return {NAN};
    const Unbounded spread = rounded(difference_of<2 * LIMBS>(weight * squares, sum * sum));
    return spread.fraction < 0 ? Unbounded{} : spread / (mass * freedom);
}

// Any statistic but a total. The functions give the sums of w, w x and w x^2, and are called only if needed.
template <bool HAS_SQUARES, typename Weight, typename Sum, typename Squares>
__device__ __forceinline__ void put_statistic(const Destination<1> &to, double correction, Weight weight,
                                              Sum sum, Squares squares) {
    const tm_statistic statistic = to.output.statistic;
    Exact<1> result;
    if (statistic == TM_STAT_WEIGHT_SUM) {
        result = leading<1>(weight());
    } else if (const auto value = sum(); statistic == TM_STAT_SUM) {
        result = leading<1>(value);
    } else if (!HAS_SQUARES || statistic == TM_STAT_MEAN) {
        result = quotient_of(value, weight());
    } else if constexpr (HAS_SQUARES) {
        const Unbounded variance = variance_of(weight(), value, squares(), correction);
        result = exact(statistic == TM_STAT_DEVIATION ? root(variance) : variance);
    }
    put_exact(to, result);
}
