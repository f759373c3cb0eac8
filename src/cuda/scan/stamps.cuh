// Joins an operator to the types of the elements that it reads and writes.
#pragma once

#include "cuda/device/kernels.cuh"
#include "operators.cuh"
#include "stamps.h"

#include <cuda_bf16.h>
#include <cuda_fp16.h>

struct Truth {
    uint8_t byte;
};

using TypeF16 = __half;
using TypeBF16 = __nv_bfloat16;
using TypeF32 = float;
using TypeF64 = double;
using TypeU8 = uint8_t;
using TypeI32 = int32_t;
using TypeI64 = int64_t;

template <typename Value, typename T>
TM_SCAN_STEP Value value_of(T x) {
    if constexpr (std::is_same_v<T, __half>)
        return __half2float(x);
    else if constexpr (std::is_same_v<T, __nv_bfloat16>)
        return __bfloat162float(x);
    else if constexpr (std::is_same_v<T, Truth>)
        return x.byte != 0;
    else
        return (Value)x;
}

template <typename T, typename Value>
TM_SCAN_STEP T element_of(Value value) {
    if constexpr (std::is_same_v<T, __half> && std::is_same_v<Value, float>)
        return __float2half(value);
    else if constexpr (std::is_same_v<T, __half>)
        return __double2half(value);
    else if constexpr (std::is_same_v<T, __nv_bfloat16> && std::is_same_v<Value, float>)
        return __float2bfloat16(value);
    else if constexpr (std::is_same_v<T, __nv_bfloat16>)
        return __double2bfloat16(value);
    else
        return (T)value;
}

// Each calls `use` with a value of the type.
template <typename Use>
TM_SCAN_STEP void with_floating_type(tm_dtype dtype, Use use) {
    if (dtype == TM_F32)
        use(float());
    else if (dtype == TM_F64)
        use(double());
    else if (dtype == TM_BF16)
        use(__nv_bfloat16());
    else
        use(__half());
}

template <typename Use>
TM_SCAN_STEP void with_integer_type(tm_dtype dtype, Use use) {
    switch (dtype) {
    case TM_I8: return use(int8_t());
    case TM_I16: return use(int16_t());
    case TM_I32: return use(int32_t());
    case TM_U8: return use(uint8_t());
    case TM_U16: return use(uint16_t());
    case TM_U32: return use(uint32_t());
    case TM_U64: return use(uint64_t());
    case TM_BOOL: return use(Truth());
    default: return use(int64_t());
    }
}

// For writing, where the sign makes no difference.
template <typename Use>
TM_SCAN_STEP void with_integer_size(tm_dtype dtype, Use use) {
    if (dtype == TM_I64 || dtype == TM_U64)
        use(uint64_t());
    else if (dtype == TM_I32 || dtype == TM_U32)
        use(uint32_t());
    else if (dtype == TM_I16 || dtype == TM_U16)
        use(uint16_t());
    else
        use(uint8_t());
}

#define TM_NAME_OPERATOR(NAME, Struct, bytes, carry_bytes, record_bytes, clocks)                             \
    using Operator##NAME = Struct;                                                                           \
    static_assert(sizeof(Struct::Partial) == bytes && sizeof(Struct::Carry) == carry_bytes);
TM_SCAN_OPERATORS(TM_NAME_OPERATOR)

// Those of x and y, or void where the operands say.
template <typename XType = void, typename YType = void>
struct Types {
    using X = XType;
    using Y = YType;
    static constexpr bool ARE_KNOWN = !std::is_void_v<X>;
};

#define TM_USE_IF_QUICK(NAME, X, Y, has_rows)                                                                \
    if constexpr (std::is_same_v<Op, Operator##NAME>)                                                        \
        if (this->operands.types == TM_##NAME##_##X##_##Y)                                                   \
            return use(Types<Type##X, Type##Y>());

template <typename Op>
struct Stamp : Op {
    using Value = typename Op::Value;
    using Run = typename Op::Run;
    static constexpr bool IS_INTEGER = std::is_integral_v<Value>;

    TM_SCAN_STEP explicit Stamp(const tm_scan_operands &given) : Op{{given}} {}

    // Calls `use` with the call's Types.
    template <typename Use>
    TM_SCAN_STEP void with_types(Use use) const {
        TM_QUICK_SCANS(TM_USE_IF_QUICK)
        use(Types<>());
    }

    // This and `write` move several elements in shared memory, the i-th at address(i), which share the choice
    // of a type.
    template <typename Known, int COUNT, typename Address>
    TM_SCAN_STEP void read(Known, Address address, Value (&values)[COUNT]) const {
        const auto read_as = [&](auto type) {
#pragma unroll
            for (int i = 0; i < COUNT; i++)
                values[i] = value_of<Value>(shared_at<decltype(type)>(address(i)));
        };
        const tm_dtype dtype = this->operands.x_dtype;
        if constexpr (Known::ARE_KNOWN) {
            read_as(typename Known::X());
        } else if constexpr (IS_INTEGER) {
            with_integer_type(dtype, read_as);
        } else {
            if (!Op::READS_INTEGERS || dtype <= TM_F64)
                with_floating_type(dtype, read_as);
            else if constexpr (Op::READS_INTEGERS)
                with_integer_type(dtype, read_as);
            if constexpr (Op::INPUTS == 1)
                if (this->operands.skips_nan)
                    for (Value &value : values)
                        value = isnan(value) ? this->absent() : value;
        }
    }

    // These two let a kernel treat one input and two alike.
    template <typename Known, int COUNT, typename Address>
    TM_SCAN_STEP void read_factors(Known types, Address address, Value (&factors)[COUNT]) const {
        if constexpr (Op::INPUTS > 1)
            read(types, address, factors);
    }

    TM_SCAN_STEP Run append(Run run, Value x, const Value &factor) const {
        if constexpr (Op::INPUTS > 1)
            return this->extend(run, x, factor);
        else
            return this->extend(run, x);
    }

    // For when no results are wanted.
    template <int COUNT>
    TM_SCAN_STEP Run append_all(Run run, const Value (&xs)[COUNT], const Value (&factors)[COUNT]) const {
        if constexpr (Op::TAKES_BATCHES && COUNT > 1) {
            return this->extend_all(run, xs);
        } else {
#pragma unroll
            for (int i = 0; i < COUNT; i++)
                run = tidy_after<COUNT>(i, append(run, xs[i], factors[i]));
            return run;
        }
    }

    // Replaces each element with its result.
    template <int COUNT>
    TM_SCAN_STEP Run scan_all(Run run, Value (&xs)[COUNT], const Value (&factors)[COUNT]) const {
        if constexpr (Op::TAKES_BATCHES && COUNT > 1) {
            return this->scan_batch(run, xs);
        } else {
#pragma unroll
            for (int i = 0; i < COUNT; i++) {
                run = append(run, xs[i], factors[i]);
                xs[i] = this->result(run);
                run = tidy_after<COUNT>(i, run);
            }
            return run;
        }
    }

    template <int COUNT>
    TM_SCAN_STEP Run tidy_after(int i, Run run) const {
        return (i + 1) % TM_TIDY_PERIOD == 0 || i + 1 == COUNT ? this->tidy(run) : run;
    }

    template <typename Known, int COUNT, typename Address>
    TM_SCAN_STEP void write(Known, Address address, const Value (&values)[COUNT]) const {
        const auto write_as = [&](auto type) {
#pragma unroll
            for (int i = 0; i < COUNT; i++)
                shared_at<decltype(type)>(address(i)) = element_of<decltype(type)>(values[i]);
        };
        if constexpr (Known::ARE_KNOWN)
            write_as(typename Known::Y());
        else if constexpr (IS_INTEGER)
            with_integer_size(this->operands.y_dtype, write_as);
        else
            with_floating_type(this->operands.y_dtype, write_as);
    }
};

template <typename Op, int STAMP, int CLOCKS>
struct StampTag {
    using Type = Stamp<Op>;
    static constexpr int NUMBER = STAMP, STEP_CLOCKS = CLOCKS;
};

#define TM_OPERATOR_CASE(NAME, Operator, bytes, carry_bytes, record_bytes, clocks)                           \
    case TM_STAMP_##NAME: return choose(StampTag<Operator, TM_STAMP_##NAME, clocks>());

template <typename Choose>
static const void *for_scan_stamp(int stamp, Choose choose) {
    switch (stamp) {
        TM_SCAN_OPERATORS(TM_OPERATOR_CASE)
    default: return nullptr;
    }
}
