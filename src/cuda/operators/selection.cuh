// The map for statistics of some of the elements: it reads x with its mask and its weights, and gives an
// accumulator an EvenRun or an UnevenRun. A negative weight has become NaN.
#pragma once

#include "presence.cuh"
#include "readers.cuh"

// The sign and exponent, as an integer.
__device__ __forceinline__ int32_t high_word(float x) {
    return __float_as_int(x);
}

__device__ __forceinline__ int32_t high_word(double x) {
    return __double2hiint(x);
}

// Each value that is present has the `common` weight, which is not 0. The others hold anything.
template <typename Value, int COUNT>
struct EvenRun {
    Batch<Value, COUNT> x;
    Presence<COUNT> present;
    double common;

    template <int SIZE>
    __device__ __forceinline__ EvenRun<Value, SIZE> part(int index) const {
        return {part_of<SIZE>(x, index), present.template part<SIZE>(index), common};
    }
};

// Absent values are finite, and their weights are -0. Weights stay in their own type, as choosing between
// doubles takes two instructions.
template <typename Value, typename Weight, int COUNT>
struct UnevenRun {
    Batch<Value, COUNT> x;
    Presence<COUNT> present;
    Batch<Weight, COUNT> weights;

    template <int SIZE>
    __device__ __forceinline__ UnevenRun<Value, Weight, SIZE> part(int index) const {
        return {part_of<SIZE>(x, index), present.template part<SIZE>(index), part_of<SIZE>(weights, index)};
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

// A run whose kind is known only as the kernel runs. Each step that the call needs is a pass over its
// registers, so one branch serves all its elements.
template <typename Reader, bool WEIGHS, typename Input>
struct UnreadRun {
    using Value = typename Reader::Value;
    using Place = decltype(std::declval<Input>()(Constant<1>()));
    static constexpr int COUNT = Place::COUNT;
    using Values = Batch<Value, COUNT>;
    Input input;
    const tm_reduce_operands &operands;
    Selectors selectors;

    __device__ __forceinline__ Values read_values() const {
        Values x;
        const auto loaded = Reader::read(input(Constant<0>()), operands.selection.dtypes[0]);
        for (int i = 0; i < COUNT; i++)
            x.at[i] = loaded[i];
        return x;
    }

    __device__ __forceinline__ void drop_by_value(const Values &x, Presence<COUNT> &present) const {
        const tm_selection &selection = operands.selection;
        if constexpr (std::is_integral_v<Value>) {
            const Value missing = (Value)LongIntegers::shifted(selection.missing.bits, selection.dtypes[0]);
            if (selection.has_missing)
                present.drop([&](int i) { return x[i] == missing; });
        } else {
            const Value missing = sizeof(Value) == 8 ? selection.missing.f64 : selection.missing.f32;
            if (!selection.has_missing && operands.skips_nan)
                present.drop([&](int i) { return x[i] != x[i]; });
            else if (selection.has_missing && operands.skips_nan)
                present.drop([&](int i) { return is_equal_or_nan(x[i], missing); });
            else if (selection.has_missing)
                present.drop([&](int i) { return x[i] == missing; });
        }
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

    template <typename Weight>
    static __device__ __forceinline__ UnevenRun<Value, Weight, COUNT> weigh(Values x, Presence<COUNT> present,
                                                                            Batch<Weight, COUNT> weights) {
        int32_t least = INT32_MAX;
        for (Weight weight : weights.at)
            least = min(least, high_word(weight));
        if (least <= 0) {
            present.drop([&](int i) { return weights[i] == 0; });
            if (least < 0)
                for (Weight &weight : weights.at)
                    weight = weight >= 0 ? weight : NAN;
        }
        present.fill(x, 1);
        present.fill(weights, -0.0F);
        return {x, present, weights};
    }

    // Calls use(run), in which only those that are `present` to begin with may count.
    template <typename Use>
    __device__ __forceinline__ void read(Presence<COUNT> present, Use use) const {
        if (selectors.reads_mask) // first, as x would leave its loads too few registers to overlap
            present.drop_false(input(Constant<2>()).template get<uint8_t>());
        const Values x = read_values();
        drop_by_value(x, present);
        if (!WEIGHS || !selectors.reads_weights)
            use(EvenRun<Value, COUNT>{x, present, selectors.common});
        else if constexpr (WEIGHS)
            with_weights([&](auto weights) { use(weigh(x, present, weights)); });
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

// The base of accumulators that have add(state, run, operands) for both kinds of run.
template <typename Self>
struct SelectingAccumulator : Accumulator<Self> {
    using Brief = void; // or another that does less for a short group

    template <int MOST, int GRAIN = 1, typename State, typename Unread, typename PositionOf>
    TM_OPERATION void add_run(State &state, int count, const Unread &unread, PositionOf) {
        unread.read(Presence<Unread::COUNT>::first(GRAIN == MOST ? MOST : count),
                    [&](const auto &run) { Self::add(state, run, unread.operands); });
    }
};
