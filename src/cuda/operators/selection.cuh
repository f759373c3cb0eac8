// The map for statistics of some of the elements: it reads x with its mask and its weights.
#pragma once

#include "readers.cuh"

// A run of values, of which only some count.
template <typename Values, int COUNT>
struct SelectedRun {
    Values x;
    Batch<double, COUNT> weights; // NaN where they were negative
    uint32_t present;             // a bit for each

    // Drops those from `count` on.
    __device__ __forceinline__ uint32_t present_among(int count) const {
        return present & ~0U >> (32 - count);
    }
};

// Calls use(i) for each bit that is set.
template <int COUNT, typename Use>
__device__ __forceinline__ void for_each_bit(uint32_t bits, Use use) {
#pragma unroll
    for (int i = 0; i < COUNT; i++)
        if (bits >> i & 1)
            use(i);
}

// Clears the bits for which is_absent(i) holds. Where the input repeats, it asks once for each grain.
template <typename Place, typename IsAbsent>
__device__ __forceinline__ void drop_absent(uint32_t &present, bool repeats, IsAbsent is_absent) {
    if (Place::GRAIN > 1 && repeats) {
#pragma unroll
        for (int i = 0; i < Place::COUNT; i += Place::GRAIN)
            present &= is_absent(i) ? ~(~0U >> (32 - Place::GRAIN) << i) : ~0U;
    } else {
#pragma unroll
        for (int i = 0; i < Place::COUNT; i++)
            if (is_absent(i))
                present &= ~(1U << i);
    }
}

template <typename Reader, bool WEIGHS>
struct Selection {
    using Element = typename Reader::Element;
    using Value = typename Reader::Value;
    static constexpr int INPUTS = 3;

    template <typename T, typename Place>
    TM_OPERATION void read_weights(const Place &place, Batch<double, Place::COUNT> &weights,
                                   uint32_t &present) {
        using Real = std::conditional_t<sizeof(T) == 8, double, float>;
        const auto stored = place.template get<T>();
        const auto take = [&](int i) {
            const Real weight = widen<Real>(stored[i]);
            return (double)(weight < 0 ? (Real)NAN : weight);
        };
        if (Place::GRAIN > 1 && place.repeats)
            for (int i = 0; i < Place::COUNT; i++)
                weights.at[i] = take(i / Place::GRAIN * Place::GRAIN);
        else
            for (int i = 0; i < Place::COUNT; i++)
                weights.at[i] = take(i);
        drop_absent<Place>(present, place.repeats, [&](int i) { return widen<Real>(stored[i]) == 0; });
    }

    TM_OPERATION Value missing_value(const tm_selection &selection) {
        if constexpr (std::is_integral_v<Value>)
            return (Value)LongIntegers::shifted(selection.missing.bits, selection.dtypes[0]);
        else
            return sizeof(Value) == 8 ? selection.missing.f64 : selection.missing.f32;
    }

    template <typename Input>
    TM_OPERATION auto read(Input input, const tm_reduce_operands &operands) {
        using Place = decltype(input(Constant<0>()));
        const tm_selection &selection = operands.selection;
        const auto x = Reader::read(input(Constant<0>()), selection.dtypes[0]);
        SelectedRun<decltype(x), Place::COUNT> run = {x, {}, ~0U};
        if (selection.dtypes[2]) {
            const auto place = input(Constant<2>());
            const auto mask = place.template get<uint8_t>();
            drop_absent<Place>(run.present, place.repeats, [&](int i) { return mask[i] == 0; });
        }
        if (WEIGHS && selection.dtypes[1]) {
            const auto place = input(Constant<1>());
            switch (selection.dtypes[1]) {
            case TM_F32: read_weights<float>(place, run.weights, run.present); break;
            case TM_F64: read_weights<double>(place, run.weights, run.present); break;
            case TM_F16: read_weights<__half>(place, run.weights, run.present); break;
            default: read_weights<__nv_bfloat16>(place, run.weights, run.present);
            }
        } else {
            for (double &weight : run.weights.at)
                weight = 1;
        }
        if (selection.has_missing)
            drop_absent<Place>(run.present, false,
                               [&, missing = missing_value(selection)](int i) { return x[i] == missing; });
        if (!std::is_integral_v<Value> && operands.skips_nan)
            drop_absent<Place>(run.present, false, [&](int i) { return x[i] != x[i]; });
        return run;
    }
};
