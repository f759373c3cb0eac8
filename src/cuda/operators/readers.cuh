// Loading x as one of a set of types, chosen at run time, so that one stamp serves them all. A reader has:
//
//   Element            of the size that its types share, if they do
//   Value              holds any element of theirs
//   read(place, dtype) a batch of values
#pragma once

#include "operator.cuh"

// Loads a batch as T, and converts each element.
template <typename T, typename Value, int COUNT, typename Place, typename Convert>
__device__ __forceinline__ void read_as(const Place &place, Batch<Value, COUNT> &values, Convert convert) {
    const auto elements = place.template get<T>();
#pragma unroll
    for (int i = 0; i < COUNT; i++)
        values.at[i] = convert(elements[i]);
}

template <typename T, typename Value, int COUNT, typename Place>
__device__ __forceinline__ void read_as(const Place &place, Batch<Value, COUNT> &values) {
    read_as<T>(place, values, [](T x) { return widen<Value>(x); });
}

template <typename T, typename Place>
__device__ __forceinline__ Batch<T, Place::COUNT> read_batch(const Place &place) {
    Batch<T, Place::COUNT> values;
    read_as<T>(place, values);
    return values;
}

template <typename T>
struct Floats {
    using Element = T;
    using Value = T;

    template <typename Place>
    TM_OPERATION auto read(const Place &place, tm_dtype) {
        return place.template get<T>();
    }
};

struct Halves {
    using Element = uint16_t;
    using Value = float;

    template <typename Place>
    TM_OPERATION auto read(const Place &place, tm_dtype dtype) {
        const auto bits = place.template get<uint16_t>();
        Batch<float, Place::COUNT> values;
        if (dtype == TM_F16)
            for (int i = 0; i < Place::COUNT; i++)
                values.at[i] = widen<float>(bits_as<__half>(bits[i]));
        else
            for (int i = 0; i < Place::COUNT; i++)
                values.at[i] = widen<float>(bits_as<__nv_bfloat16>(bits[i]));
        return values;
    }
};

template <typename Place>
__device__ __forceinline__ Batch<double, Place::COUNT> read_floating(const Place &place, tm_dtype dtype) {
    if (dtype == TM_F64)
        return read_batch<double>(place);
    const auto narrow = dtype == TM_F32 ? read_batch<float>(place) : Halves::read(place, dtype);
    Batch<double, Place::COUNT> values;
    for (int i = 0; i < Place::COUNT; i++)
        values.at[i] = narrow[i];
    return values;
}

struct ShortIntegers {
    using Element = void;
    using Value = int32_t;

    template <typename Place>
    TM_OPERATION auto read(const Place &place, tm_dtype dtype) {
        Batch<int32_t, Place::COUNT> values;
        switch (dtype) {
        case TM_I8: read_as<int8_t>(place, values); break;
        case TM_I16: read_as<int16_t>(place, values); break;
        case TM_U16: read_as<uint16_t>(place, values); break;
        case TM_I32: read_as<int32_t>(place, values); break;
        default:
            read_as<uint8_t>(place, values,
                             [most = dtype == TM_BOOL ? 1 : 255](uint8_t x) { return min((int)x, most); });
        }
        return values;
    }
};

// A U64 comes less 2^63, which keeps its order and its differences.
struct LongIntegers {
    using Element = void;
    using Value = int64_t;

    template <typename Place>
    TM_OPERATION auto read(const Place &place, tm_dtype dtype) {
        Batch<int64_t, Place::COUNT> values;
        if (dtype == TM_U32)
            read_as<uint32_t>(place, values);
        else
            read_as<int64_t>(place, values, [dtype](int64_t x) { return shifted(x, dtype); });
        return values;
    }

    // To a value, or back to the element's bits.
    TM_OPERATION int64_t shifted(int64_t bits, tm_dtype dtype) {
        return bits ^ (dtype == TM_U64 ? INT64_MIN : 0);
    }
};

// The element that a reader's value stands for, as for to_double_for.
template <typename Value>
__device__ __forceinline__ double element_as_double(Value value, tm_dtype from, tm_dtype to) {
    if constexpr (std::is_same_v<Value, int64_t>)
        if (from == TM_U64)
            return to_double_for(to, (uint64_t)LongIntegers::shifted(value, from));
    return to_double_for(to, value);
}

// Stores minima or maxima, which are a reader's values, in their own integer type. An empty group gets the
// far end of its range.
template <int COUNT, typename IsEmpty, typename End>
__device__ __forceinline__ void put_integer_ends(const Destination<COUNT> &to, tm_dtype dtype, int bytes,
                                                 IsEmpty is_empty, End end) {
    const uint64_t lowest = dtype <= TM_I64 ? 1ULL << (8 * bytes - 1) : 0,
                   highest = dtype == TM_BOOL ? 1 : lowest - 1;
    uint64_t bits[COUNT];
    for (int i = 0; i < COUNT; i++)
        bits[i] = !is_empty(i)                         ? LongIntegers::shifted(end(i), dtype)
                  : to.output.statistic == TM_STAT_MIN ? highest
                                                       : lowest;
    if (bytes == 1)
        to.put([&](int i) { return (uint8_t)bits[i]; });
    else if (bytes == 2)
        to.put([&](int i) { return (uint16_t)bits[i]; });
    else if (bytes == 4)
        to.put([&](int i) { return (uint32_t)bits[i]; });
    else
        to.put([&](int i) { return bits[i]; });
}

// The map whose terms are a reader's values.
template <typename Reader>
struct EachValue {
    using Element = typename Reader::Element;
    static constexpr int INPUTS = 1;

    template <typename Input>
    TM_OPERATION auto read(Input input, const tm_reduce_operands &operands) {
        return [x = Reader::read(input(Constant<0>()), operands.selection.dtypes[0])](int i) { return x[i]; };
    }
};
