// The range of a summary's values, which takes a whole run at once. `sum` is any sum over the run.
#pragma once

#include "range.cuh"

template <typename Value>
struct RunRange {
    using Ends = Range<Value>;
    typename Ends::Partial keys = {Ends::Order::HIGHEST, Ends::Order::LOWEST};

    // Plain comparisons miss NaNs, which show in the sum, and the signs of zeros.
    template <int COUNT>
    __device__ __forceinline__ void widen(const Batch<Value, COUNT> &x, double sum) {
        if constexpr (!std::is_integral_v<Value>) {
            Value low = x[0], high = x[0];
            for (int i = 1; i < COUNT; i++) {
                low = x[i] < low ? x[i] : low;
                high = x[i] > high ? x[i] : high;
            }
            if (!isnan(sum) && low != 0 && high != 0) {
                keys = Ends::merge(keys, {Ends::Order::of(low), Ends::Order::of(high)});
                return;
            }
        }
        for (Value value : x.at)
            Ends::add(keys, value);
    }

    __device__ __forceinline__ typename Ends::Partial settle() const { return keys; }
};

// Integers can be compared three at a time, so this keeps extremes of the floats' bits. As signed integers,
// negative floats come first and in reverse. As unsigned ones they come last.
template <>
struct RunRange<float> {
    using Ends = Range<float>;
    int32_t least = INT32_MAX, most = INT32_MIN;
    uint32_t most_unsigned = 0;

    template <int COUNT>
    __device__ __forceinline__ void widen(const Batch<float, COUNT> &x, double) {
        for (const float value : x.at) {
            least = min(least, __float_as_int(value));
            most = max(most, __float_as_int(value));
            most_unsigned = max(most_unsigned, __float_as_uint(value));
        }
    }

    __device__ __forceinline__ Ends::Partial settle() const {
        if (least > most)
            return {Ends::Order::HIGHEST, Ends::Order::LOWEST};
        return {least < 0 ? Ends::Order::reflect((int32_t)most_unsigned) : least,
                most < 0 ? Ends::Order::reflect(least) : most};
    }
};
