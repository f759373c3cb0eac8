// The map for statistics of some of the elements: it reads x with its mask and its weights.
#pragma once

#include "readers.cuh"

// The sign and exponent, as an integer.
__device__ __forceinline__ int32_t high_word(float x) {
    return __float_as_int(x);
}

__device__ __forceinline__ int32_t high_word(double x) {
    return __double2hiint(x);
}

// A run of values, of which those of weight 0 are absent. Weights are doubles, or if the run IS_EVEN they are
// flags, and each present value has the `common` weight. A negative weight has become NaN.
template <typename Value, int COUNT, bool IS_EVEN>
struct SelectedRun {
    using Weight = std::conditional_t<IS_EVEN, uint32_t, double>;
    static constexpr bool EVEN = IS_EVEN;
    Batch<Value, COUNT> x;
    Batch<Weight, COUNT> weights;
    double common = 1;

    // Drops those from `count` on, which GRAIN divides.
    template <int GRAIN>
    __device__ __forceinline__ void keep_first(int count) {
        for (int i = GRAIN; i < COUNT; i++)
            weights.at[i] = i / GRAIN * GRAIN < count ? weights[i] : 0;
    }

    // Sums take a stand-in for each absent value, and so need no branches.
    __device__ __forceinline__ Value value_or(int i, Value stand_in) const {
        return weights[i] != 0 ? x[i] : stand_in;
    }

    // But for the common weight.
    template <typename Real>
    __device__ __forceinline__ Real weighted(int i, Real term) const {
        return IS_EVEN ? term : (Real)(weights[i] * term);
    }

    // Of two values, the heavier has the greater.
    __device__ __forceinline__ int32_t heft(int i) const {
        return IS_EVEN ? (int32_t)weights[i] : high_word((double)weights[i]);
    }

    // Tested in another way, or the compiler would save each comparison above for a caller that may never
    // come.
    template <typename Use>
    __device__ __forceinline__ void for_each_present(Use use) const {
#pragma unroll
        for (int i = 0; i < COUNT; i++)
            if (IS_EVEN ? heft(i) > 0 : bits_as<uint64_t>((double)weights[i]) << 1 != 0)
                use(i);
    }

    __device__ __forceinline__ float count_present() const {
        float present = 0; // as integer instructions have half the rate
        for_each_present([&](int) { present++; });
        return present;
    }

    __device__ __forceinline__ double weight() const {
        Weight sum = weights[0];
        for (int i = 1; i < COUNT; i++)
            sum += weights[i];
        return !IS_EVEN ? sum : sum > 0 ? sum * common : 0;
    }
};

// They stay in their branch, where the compiler would set constants ahead of it, for every call.
template <typename T, int COUNT>
__device__ __forceinline__ Batch<T, COUNT> ones() {
    Batch<T, COUNT> batch;
    for (T &one : batch.at)
        one = (T)1;
    asm volatile("" ::: "memory");
    return batch;
}

// A run whose kind is known only as the kernel runs.
template <typename Reader, bool WEIGHS, typename Input>
struct UnreadRun {
    using Value = typename Reader::Value;
    using Place = decltype(std::declval<Input>()(Constant<1>()));
    static constexpr int COUNT = Place::COUNT;
    Input input;
    const tm_reduce_operands &operands;

    __device__ __forceinline__ Value missing_value() const {
        const tm_selection &selection = operands.selection;
        if constexpr (std::is_integral_v<Value>)
            return (Value)LongIntegers::shifted(selection.missing.bits, selection.dtypes[0]);
        else
            return sizeof(Value) == 8 ? selection.missing.f64 : selection.missing.f32;
    }

    // Gives no weight to the values that stand for none.
    template <typename Weight>
    __device__ __forceinline__ void screen(const Batch<Value, COUNT> &x,
                                           Batch<Weight, COUNT> &weights) const {
        if (operands.selection.has_missing)
            for (int i = 0; i < COUNT; i++)
                weights.at[i] = x[i] == missing_value() ? 0 : weights[i];
        if (!std::is_integral_v<Value> && operands.skips_nan)
            for (int i = 0; i < COUNT; i++)
                weights.at[i] = x[i] != x[i] ? 0 : weights[i];
    }

    // Calls use(batch) with the weights as floats or doubles. There must be some.
    template <typename Use>
    __device__ __forceinline__ auto with_weights(Use use) const {
        const tm_dtype dtype = operands.selection.dtypes[1];
        const Place place = input(Constant<1>());
        if (dtype == TM_F64)
            return use(read_batch<double>(place));
        return use(dtype == TM_F32 ? read_batch<float>(place) : Halves::read(place, dtype));
    }

    __device__ __forceinline__ auto read_even(const Batch<Value, COUNT> &x) const {
        SelectedRun<Value, COUNT, true> run = {x};
        if (operands.selection.dtypes[2])
            read_as<uint8_t>(input(Constant<2>()), run.weights, [one = in_register(1)](int32_t flag) {
                return WEIGHS ? min(flag, one) : flag; // so that they add up
            });
        else
            run.weights = ones<uint32_t, COUNT>();
        screen(x, run.weights);
        if (WEIGHS && operands.selection.dtypes[1])
            run.common = with_weights([](auto weights) { return weights[0] < 0 ? NAN : (double)weights[0]; });
        return run;
    }

    // Weights stay in their own type until the end, as choosing between doubles takes two instructions.
    template <typename Real>
    __device__ __forceinline__ auto weigh(const Batch<Value, COUNT> &x, Batch<Real, COUNT> weights) const {
        if (operands.selection.dtypes[2]) {
            const auto mask = input(Constant<2>()).template get<uint8_t>();
            for (int i = 0; i < COUNT; i++)
                weights.at[i] = mask[i] ? weights[i] : 0;
        }
        screen(x, weights);
        int32_t signs = 0;
        for (Real weight : weights.at)
            signs |= high_word(weight);
        if (signs < 0)
            for (Real &weight : weights.at)
                weight = weight < 0 ? NAN : weight;
        SelectedRun<Value, COUNT, false> run = {x};
        for (int i = 0; i < COUNT; i++)
            run.weights.at[i] = weights[i];
        return run;
    }

    // Calls use(run) with a SelectedRun of the first `count`, unless it is plain that none is present.
    template <int GRAIN, typename Use>
    __device__ __forceinline__ void read(int count, Use use) const {
        Batch<Value, COUNT> x;
        const auto loaded = Reader::read(input(Constant<0>()), operands.selection.dtypes[0]);
        for (int i = 0; i < COUNT; i++)
            x.at[i] = loaded[i];
        const auto use_first = [&](auto run) {
            run.template keep_first<GRAIN>(count);
            if (run.common != 0)
                use(run);
        };
        if (!WEIGHS || !operands.selection.dtypes[1] ||
            (Place::GRAIN == COUNT && input(Constant<1>()).repeats))
            use_first(read_even(x));
        else if constexpr (WEIGHS)
            use_first(with_weights([&](auto weights) { return weigh(x, weights); }));
    }
};

template <typename Reader, bool WEIGHS>
struct Selection {
    using Element = typename Reader::Element;
    static constexpr int INPUTS = 3;

    template <typename Input>
    TM_OPERATION UnreadRun<Reader, WEIGHS, Input> read(Input input, const tm_reduce_operands &operands) {
        return {input, operands};
    }
};
