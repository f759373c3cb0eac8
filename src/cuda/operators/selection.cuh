// The map for statistics of some of the elements: it reads x with its mask and its weights.
//
// It gives an accumulator an EvenRun or an UnevenRun. Both have the values `x`, and with_presence(use), which
// calls use(is_present) with a test of an index. A negative weight has become NaN.
#pragma once

#include "readers.cuh"

// The sign and exponent, as an integer.
__device__ __forceinline__ int32_t high_word(float x) {
    return __float_as_int(x);
}

__device__ __forceinline__ int32_t high_word(double x) {
    return __double2hiint(x);
}

// One instruction, where the compiler would choose between 0 and 1 and then add.
__device__ __forceinline__ void count_if(bool condition, int32_t &count) {
    asm("{ .reg .pred p; setp.ne.b32 p, %1, 0; @p add.s32 %0, %0, 1; }" : "+r"(count) : "r"((int)condition));
}

// Each value that is present has the `common` weight, which is not 0.
template <typename Unread, int GRAIN>
struct EvenRun {
    static constexpr int COUNT = Unread::COUNT;
    Batch<typename Unread::Value, COUNT> x;
    double common;
    const Unread &unread;
    int count;

    template <typename Use>
    __device__ __forceinline__ void with_presence(Use use) const {
        unread.template with_presence<GRAIN>(x, count, use);
    }
};

// Values of weight 0 are absent. Weights stay in their own type, as choosing between doubles takes two
// instructions.
template <typename Value, typename Weight, int SIZE>
struct UnevenRun {
    static constexpr int COUNT = SIZE;
    Batch<Value, COUNT> x;
    Batch<Weight, COUNT> weights;

    __device__ __forceinline__ bool is_present(int i) const { return weights[i] != 0; }

    // Tested in another way, or the compiler would save each comparison for a caller that may never come.
    template <typename Use>
    __device__ __forceinline__ void with_presence(Use use) const {
        use([&](int i) {
            return bits_as<std::conditional_t<sizeof(Weight) == 8, int64_t, int>>(weights[i]) != 0;
        });
    }
};

// A mask or weights that are the same all along a run need not be read with it.
struct Selectors {
    bool reads_weights, reads_mask;
    double common; // the weight of what is present, unless weights are read

    static constexpr int MOST_DOUBLES = 8; // more such weights in a run would take too many registers

    __device__ __forceinline__ bool allow_runs_of(int count, const tm_reduce_operands &operands) const {
        return count <= MOST_DOUBLES || !reads_weights || operands.selection.dtypes[1] != TM_F64;
    }
};

// A run whose kind is known only as the kernel runs.
template <typename Reader, bool WEIGHS, typename Input>
struct UnreadRun {
    using Value = typename Reader::Value;
    using Place = decltype(std::declval<Input>()(Constant<1>()));
    static constexpr int COUNT = Place::COUNT;
    static constexpr bool IS_INTEGER = std::is_integral_v<Value>;
    Input input;
    const tm_reduce_operands &operands;
    Selectors selectors;

    __device__ __forceinline__ Value missing_value() const {
        const tm_selection &selection = operands.selection;
        if constexpr (IS_INTEGER)
            return (Value)LongIntegers::shifted(selection.missing.bits, selection.dtypes[0]);
        else
            return !selection.has_missing ? NAN
                   : sizeof(Value) == 8   ? selection.missing.f64
                                          : selection.missing.f32;
    }

    // `use` is compiled for each set of tests, so that their results can stay in predicates. It gets the
    // first `count` values, which GRAIN divides.
    template <int GRAIN, typename Use>
    __device__ __forceinline__ void with_presence(const Batch<Value, COUNT> &x, int count, Use use) const {
        const auto use_with = [&](auto is_value) {
            const auto is_taken = [&](int i) {
                return is_value(i) & (i < GRAIN || i / GRAIN * GRAIN < count);
            };
            if (!selectors.reads_mask)
                return use(is_taken);
            use([&, mask = input(Constant<2>()).template get<uint8_t>()](int i) {
                return is_taken(i) & (mask[i] != 0);
            });
        };
        if (!operands.selection.has_missing && (IS_INTEGER || !operands.skips_nan))
            return use_with([](int) { return true; });
        use_with([&, missing = missing_value(), keeps_nan = !operands.skips_nan](int i) {
            return (keeps_nan | (x[i] == x[i])) & (x[i] != missing);
        });
    }

    // Calls use(batch) with the weights as floats or doubles. There must be some.
    template <typename Use>
    __device__ __forceinline__ auto with_weights(Use use) const {
        const tm_dtype dtype = operands.selection.dtypes[1];
        const Place place = input(Constant<1>());
        if constexpr (COUNT <= Selectors::MOST_DOUBLES)
            if (dtype == TM_F64)
                return use(read_batch<double>(place));
        return use(dtype == TM_F32 ? read_batch<float>(place) : Halves::read(place, dtype));
    }

    template <int GRAIN, typename Weight>
    __device__ __forceinline__ UnevenRun<Value, Weight, COUNT>
    weigh(const Batch<Value, COUNT> &x, Batch<Weight, COUNT> weights, int count) const {
        with_presence<GRAIN>(x, count, [&](auto is_present) {
            for (int i = 0; i < COUNT; i++)
                weights.at[i] = is_present(i) ? weights[i] : 0;
        });
        int32_t signs = 0;
        for (Weight weight : weights.at)
            signs |= high_word(weight);
        if (signs < 0)
            for (Weight &weight : weights.at)
                weight = weight >= 0 ? fabs(weight) : NAN;
        return {x, weights};
    }

    __device__ __forceinline__ Batch<Value, COUNT> read_values() const {
        Batch<Value, COUNT> x;
        const auto loaded = Reader::read(input(Constant<0>()), operands.selection.dtypes[0]);
        for (int i = 0; i < COUNT; i++)
            x.at[i] = loaded[i];
        return x;
    }

    // Calls use(run) with the first `count`.
    template <int GRAIN, typename Use>
    __device__ __forceinline__ void read(int count, Use use) const {
        const Batch<Value, COUNT> x = read_values();
        if (!WEIGHS || !selectors.reads_weights)
            use(EvenRun<UnreadRun, GRAIN>{x, selectors.common, *this, count});
        else if constexpr (WEIGHS)
            with_weights([&](auto weights) { use(weigh<GRAIN>(x, weights, count)); });
    }
};

template <typename Reader, bool WEIGHS>
struct Selection {
    using Element = typename Reader::Element;
    static constexpr int INPUTS = 3;

    template <typename Input>
    TM_OPERATION UnreadRun<Reader, WEIGHS, Input> read(Input input, const tm_reduce_operands &operands,
                                                       Selectors selectors) {
        return {input, operands, selectors};
    }

    template <typename Input>
    TM_OPERATION auto read(Input input, const tm_reduce_operands &operands) {
        static_assert(!WEIGHS || UnreadRun<Reader, WEIGHS, Input>::COUNT <= Selectors::MOST_DOUBLES);
        return read(input, operands,
                    {operands.selection.dtypes[1] != 0, operands.selection.dtypes[2] != 0, 1});
    }

    // For many runs at once. `first` has one element of theirs, and says which inputs repeat along them all.
    // If the common weight is 0, none is present.
    template <typename Input>
    TM_OPERATION Selectors survey(Input first, const tm_reduce_operands &operands) {
        const tm_dtype *dtypes = operands.selection.dtypes;
        Selectors selectors = {!first(Constant<1>()).repeats, !first(Constant<2>()).repeats, 1};
        if (WEIGHS && dtypes[1] && !selectors.reads_weights)
            selectors.common = read(first, operands).with_weights([](auto weights) {
                return weights[0] < 0 ? NAN : (double)weights[0];
            });
        if (dtypes[2] && !selectors.reads_mask && !first(Constant<2>()).template get<uint8_t>()[0])
            selectors.common = 0;
        return selectors;
    }
};
