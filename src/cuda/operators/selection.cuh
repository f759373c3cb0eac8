// The map for statistics of some of the elements: it reads x with its mask and its weights.
#pragma once

#include "readers.cuh"

// A run of values. Those of weight 0 are absent.
template <typename Value, typename Weight, int COUNT>
struct SelectedRun {
    Batch<Value, COUNT> x;
    Batch<Weight, COUNT> weights; // NaN where they were negative

    // Drops those from `count` on, which GRAIN divides, and sets the absent to 0, so that sums need no
    // branches.
    template <int GRAIN>
    __device__ __forceinline__ void keep_first(int count) {
        for (int i = 0; i < COUNT; i++) {
            weights.at[i] = i < GRAIN || i / GRAIN * GRAIN < count ? weights[i] : 0;
            x.at[i] = weights[i] != 0 ? x[i] : 0;
        }
    }

    // By the bits, or the compiler would save each of the comparisons above for a caller that may never come.
    __device__ __forceinline__ bool has(int i) const {
        if constexpr (std::is_integral_v<Weight>)
            return weights[i] != 0;
        else
            return ((__double2hiint(weights[i]) & INT32_MAX) | __double2loint(weights[i])) != 0;
    }

    template <typename Use>
    __device__ __forceinline__ void for_each_present(Use use) const {
#pragma unroll
        for (int i = 0; i < COUNT; i++)
            if (has(i))
                use(i);
    }

    __device__ __forceinline__ int count_present() const {
        float present = 0; // as integer instructions have half the rate
        for_each_present([&](int) { present++; });
        return (int)present;
    }
};

// The sign and exponent, as an integer.
__device__ __forceinline__ int32_t high_word(float x) {
    return __float_as_int(x);
}

__device__ __forceinline__ int32_t high_word(double x) {
    return __double2hiint(x);
}

// They stay in their branch, where the compiler would set constants ahead of it, for every call.
template <typename T, int COUNT>
__device__ __forceinline__ Batch<T, COUNT> ones() {
    Batch<T, COUNT> batch;
    for (T &one : batch.at)
        one = (T)1;
    asm volatile("" ::: "memory");
    return batch;
}

// Without WEIGHS, a weight is just 0 or not.
template <typename Reader, bool WEIGHS>
struct Selection {
    using Element = typename Reader::Element;
    using Value = typename Reader::Value;
    using Weight = std::conditional_t<WEIGHS, double, uint32_t>;
    static constexpr int INPUTS = 3;

    TM_OPERATION Value missing_value(const tm_selection &selection) {
        if constexpr (std::is_integral_v<Value>)
            return (Value)LongIntegers::shifted(selection.missing.bits, selection.dtypes[0]);
        else
            return sizeof(Value) == 8 ? selection.missing.f64 : selection.missing.f32;
    }

    // Gives no weight to the values that stand for none.
    template <typename Real, int COUNT>
    TM_OPERATION void screen(const Batch<Value, COUNT> &x, const tm_reduce_operands &operands,
                             Batch<Real, COUNT> &weights) {
        if (operands.selection.has_missing)
            for (int i = 0; i < COUNT; i++)
                weights.at[i] = x[i] == missing_value(operands.selection) ? 0 : weights[i];
        if (!std::is_integral_v<Value> && operands.skips_nan)
            for (int i = 0; i < COUNT; i++)
                weights.at[i] = x[i] != x[i] ? 0 : weights[i];
    }

    // Weights stay in their own type until the end, as choosing between doubles takes two instructions.
    template <typename Real, int COUNT, typename Input>
    TM_OPERATION void weigh(Batch<Real, COUNT> weights, Input input, const tm_reduce_operands &operands,
                            SelectedRun<Value, double, COUNT> &run) {
        if (operands.selection.dtypes[2]) {
            const auto mask = input(Constant<2>()).template get<uint8_t>();
            for (int i = 0; i < COUNT; i++)
                weights.at[i] = mask[i] ? weights[i] : 0;
        }
        screen(run.x, operands, weights);
        int32_t signs = 0;
        for (Real weight : weights.at)
            signs |= high_word(weight);
        if (signs < 0)
            for (Real &weight : weights.at)
                weight = weight < 0 ? NAN : weight;
        for (int i = 0; i < COUNT; i++)
            run.weights.at[i] = weights[i];
    }

    template <int COUNT, typename Input>
    TM_OPERATION void read_weights(Input input, const tm_reduce_operands &operands,
                                   SelectedRun<Value, double, COUNT> &run) {
        const tm_dtype dtype = operands.selection.dtypes[1];
        Batch<float, COUNT> floats;
        if (dtype) {
            const auto place = input(Constant<1>());
            if (dtype == TM_F64)
                return weigh(read_batch<double>(place), input, operands, run);
            floats = dtype == TM_F32 ? read_batch<float>(place) : Halves::read(place, dtype);
        } else {
            floats = ones<float, COUNT>();
        }
        weigh(floats, input, operands, run);
    }

    template <typename Input>
    TM_OPERATION auto read(Input input, const tm_reduce_operands &operands) {
        constexpr int COUNT = decltype(input(Constant<0>()))::COUNT;
        SelectedRun<Value, Weight, COUNT> run;
        const auto x = Reader::read(input(Constant<0>()), operands.selection.dtypes[0]);
        for (int i = 0; i < COUNT; i++)
            run.x.at[i] = x[i];
        if constexpr (WEIGHS) {
            read_weights(input, operands, run);
        } else {
            if (operands.selection.dtypes[2])
                read_as<uint8_t>(input(Constant<2>()), run.weights);
            else
                run.weights = ones<uint32_t, COUNT>();
            screen(run.x, operands, run.weights);
        }
        return run;
    }
};
