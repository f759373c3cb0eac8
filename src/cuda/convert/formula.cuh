// The arithmetic of a conversion, on a few elements in registers: decode, adjust, finish.
//
// Code is stamped by the elements' sizes and by `Real`, the type that it works in. Which type of a size it
// is, and which steps there are, are branches that a whole grid takes alike, once for all the elements.
#pragma once

#include "convert.h"
#include "cuda/device/kernels.cuh"
#include "cuda/device/memory.cuh"

#include <cuda_bf16.h>
#include <cuda_fp16.h>

template <typename Real>
constexpr bool IS_DOUBLE = sizeof(Real) == sizeof(double);

#define FOR_EACH(i, count) _Pragma("unroll") for (int i = 0; i < (count); i++)

template <typename Real>
__device__ __forceinline__ Real real_of(const tm_real &number) {
    return IS_DOUBLE<Real> ? number.wide : number.narrow;
}

// ---- From bits to values ----

// A byte is a subnormal float, and one instruction compares floats to give 0 or 1.
__device__ __forceinline__ float truth_of(uint32_t byte) {
    float truth;
    asm("set.ne.f32.f32 %0, %1, 0f00000000;" : "=f"(truth) : "f"(bits_as<float>(byte)));
    return truth;
}

// Only a whole register converts quickly, and only to float. Other integers go into the low bits of a power
// of two's fraction.
template <int SIZE, typename Real, int COUNT>
__device__ __forceinline__ void decode_integers(tm_dtype dtype, const Word<SIZE> (&bits)[COUNT],
                                                Real (&values)[COUNT]) {
    constexpr uint32_t SIGN = 1U << (8 * SIZE - 1), FLOAT_POWER = 0x4b000000, DOUBLE_POWER = 0x43300000;
    const uint32_t sign = dtype <= TM_I64 ? SIGN : 0;
    if (SIZE == 1 && dtype == TM_BOOL)
        FOR_EACH (i, COUNT)
            values[i] = IS_DOUBLE<Real> ? bits[i] != 0 : truth_of(bits[i]);
    else if constexpr (IS_DOUBLE<Real>)
        FOR_EACH (i, COUNT)
            values[i] = __hiloint2double(DOUBLE_POWER, bits[i] ^ sign) - __hiloint2double(DOUBLE_POWER, sign);
    else if (!sign)
        FOR_EACH (i, COUNT)
            values[i] = (float)(uint32_t)in_register(bits[i]);
    else
        FOR_EACH (i, COUNT)
            values[i] = SIZE == 4 ? (float)(int32_t)bits[i]
                                  : bits_as<float>(bits[i] ^ in_register(FLOAT_POWER | SIGN)) -
                                        bits_as<float>(FLOAT_POWER | SIGN);
}

template <int SIZE, typename Real, int COUNT>
__device__ __forceinline__ void decode_floating(tm_dtype dtype, const Word<SIZE> (&bits)[COUNT],
                                                Real (&values)[COUNT]) {
    if constexpr (SIZE > 2)
        FOR_EACH (i, COUNT)
            values[i] = bits_as<std::conditional_t<SIZE == 4, float, double>>(bits[i]);
    else if (dtype == TM_F16)
        FOR_EACH (i, COUNT)
            values[i] = __half2float(bits_as<__half>(bits[i]));
    else
        FOR_EACH (i, COUNT)
            values[i] = bits_as<float>((uint32_t)bits[i] << 16);
}

template <int COUNT>
__device__ __forceinline__ void decode_long_integers(const tm_formula &f, const uint2 (&words)[COUNT],
                                                     double (&values)[COUNT]) {
    constexpr uint32_t LOW = (1 << 11) - 1, EXACT = 1 << 20; // 2^52, in the upper word
    uint64_t bits[COUNT];
    FOR_EACH (i, COUNT)
        bits[i] = bits_as<uint64_t>(words[i]);
    // Past 2^52, the lowest bits fold into the next one, and then a double holds the integer.
    if (f.rounds_to_odd) {
        const uint32_t least = f.x == TM_I64 ? -EXACT : 0;
        FOR_EACH (i, COUNT) {
            const uint32_t lower = words[i].x, folded = (lower | ((lower & LOW) + LOW)) & ~LOW;
            bits[i] = bits_as<uint64_t>(uint2{words[i].y - least < 2 * EXACT ? lower : folded, words[i].y});
        }
    }
    if (f.moves_bits)
        FOR_EACH (i, COUNT)
            values[i] = bits_as<double>(f.saturates && (int64_t)bits[i] < 0 ? f.saturated : bits[i]);
    else if (f.x == TM_I64)
        FOR_EACH (i, COUNT)
            values[i] = (double)(int64_t)bits[i];
    else
        FOR_EACH (i, COUNT)
            values[i] = (double)bits[i];
    if (f.has_missing) {
        const double marker = f.moves_bits ? f.replacement.wide : (double)NAN;
        FOR_EACH (i, COUNT)
            values[i] = bits_as<uint64_t>(words[i]) == f.missing.bits ? marker : values[i];
    }
}

// Elements of x, of which the missing ones become NaN.
template <int SIZE, typename Real, int COUNT>
__device__ __forceinline__ void decode(const tm_formula &f, const Word<SIZE> (&bits)[COUNT],
                                       Real (&values)[COUNT]) {
    if constexpr (SIZE == 1) {
        decode_integers<SIZE>(f.x, bits, values);
    } else if (f.x <= TM_F64) {
        decode_floating<SIZE>(f.x, bits, values);
    } else if constexpr (SIZE == 8) {
        return decode_long_integers(f, bits, values);
    } else {
        decode_integers<SIZE>(f.x, bits, values);
    }
    if (f.has_missing)
        FOR_EACH (i, COUNT)
            values[i] = values[i] == real_of<Real>(f.missing) ? (Real)NAN : values[i];
}

// ---- Centers and spreads ----

// Calls use(Constant<size>) for the size of a type that `Real` holds.
template <typename Real, int LEAST = 1, typename Use>
__device__ __forceinline__ void with_size_of(tm_dtype dtype, Use use) {
    const auto is_one_of = [&](auto... dtypes) { return ((1 << dtypes) | ...) >> dtype & 1; };
    if (is_one_of(TM_F32, TM_I32, TM_U32))
        return use(Constant<4>());
    if constexpr (IS_DOUBLE<Real>)
        if (is_one_of(TM_F64, TM_I64, TM_U64))
            return use(Constant<8>());
    if constexpr (LEAST == 1)
        if (is_one_of(TM_I8, TM_U8, TM_BOOL))
            return use(Constant<1>());
    use(Constant<2>());
}

// GROUP adjacent elements from each offset.
template <int SIZE, int GROUP, int PLACES>
__device__ __forceinline__ void load_groups(const tm_region &region, const int64_t (&offsets)[PLACES],
                                            Word<SIZE> (&bits)[PLACES * GROUP]) {
    constexpr int BYTES = GROUP * SIZE < TM_VECTOR_BYTES ? GROUP * SIZE : TM_VECTOR_BYTES,
                  LOADS = GROUP * SIZE / BYTES;
    Word<BYTES> words[PLACES * LOADS];
    FOR_EACH (i, PLACES * LOADS)
        words[i] = load<Word<BYTES>>(region, offsets[i / LOADS] + i % LOADS * BYTES);
    memcpy(bits, words, sizeof words);
}

template <int GROUP, typename Real, int PLACES>
__device__ __forceinline__ void load_floating(tm_dtype dtype, const tm_region &region,
                                              const int64_t (&offsets)[PLACES],
                                              Real (&values)[PLACES * GROUP]) {
    with_size_of<Real, 2>(dtype, [&](auto size) {
        constexpr int SIZE = decltype(size)::value;
        Word<SIZE> bits[PLACES * GROUP];
        load_groups<SIZE, GROUP>(region, offsets, bits);
        decode_floating<SIZE>(dtype, bits, values);
    });
}

__device__ __forceinline__ float reciprocal(float value) {
    return __frcp_rn(value);
}

__device__ __forceinline__ double reciprocal(double value) {
    return __drcp_rn(value);
}

template <typename Real>
struct alignas(2 * sizeof(Real)) Adjustment {
    Real center, gain; // the spread's reciprocal

    __device__ __forceinline__ Real operator()(Real value) const { return (value - center) * gain; }
};

// Floating elements of any size, loaded but not yet waited for.
template <typename Real, int COUNT>
struct PendingFloats {
    uint32_t low[COUNT], high[COUNT];

    template <typename Offset>
    __device__ __forceinline__ void start(tm_dtype dtype, const tm_region &region, Offset offset) {
        FOR_EACH (i, COUNT)
            low[i] = high[i] = 0;
        if (dtype == TM_F32)
            FOR_EACH (i, COUNT)
                low[i] = load<uint32_t>(region, offset(i));
        else if (IS_DOUBLE<Real> && dtype == TM_F64)
            FOR_EACH (i, COUNT) {
                const uint2 words = load<uint2>(region, offset(i));
                low[i] = words.x;
                high[i] = words.y;
            }
        else if (dtype)
            FOR_EACH (i, COUNT)
                low[i] = load<uint16_t>(region, offset(i));
    }

    // 0 if there is no type.
    __device__ __forceinline__ Real value(tm_dtype dtype, int i) const {
        if (IS_DOUBLE<Real> && dtype == TM_F64)
            return __hiloint2double(high[i], low[i]);
        return dtype == TM_F16 ? __half2float(bits_as<__half>((uint16_t)low[i]))
                               : bits_as<float>(dtype == TM_BF16 ? low[i] << 16 : low[i]);
    }
};

template <typename Real, int COUNT>
struct PendingAdjustments {
    PendingFloats<Real, COUNT> centers, spreads;

    // The places' sources lie in the center, and their destinations in the spread.
    template <typename Place>
    __device__ __forceinline__ void start(const tm_convert_operands &operands, const Place (&places)[COUNT]) {
        centers.start(operands.formula.center, operands.center, [&](int i) { return places[i].source; });
        spreads.start(operands.formula.spread, operands.spread, [&](int i) { return places[i].destination; });
    }

    __device__ __forceinline__ Adjustment<Real> value(const tm_formula &f, int i) const {
        return {centers.value(f.center, i), f.spread ? reciprocal(spreads.value(f.spread, i)) : 1};
    }
};

// ---- From values to bits ----

// Elements as the words that they fill, so that every branch leaves them in the same registers.
template <int SIZE, int COUNT>
struct Encoded {
    static constexpr int WORDS = (SIZE * COUNT + 3) / 4;
    uint32_t words[WORDS];

    template <typename Part>
    __device__ __forceinline__ Part part(int index) const {
        Part found;
        memcpy(&found, (const char *)words + index * sizeof found, sizeof found);
        return found;
    }
};

template <int SIZE, int COUNT, typename Encode>
__device__ __forceinline__ Encoded<SIZE, COUNT> encode_each(Encode encode) {
    Encoded<SIZE, COUNT> encoded;
    FOR_EACH (i, encoded.WORDS) {
        if constexpr (SIZE == 8)
            encoded.words[i] = (uint32_t)(bits_as<uint64_t>(encode(i / 2)) >> i % 2 * 32);
        else if constexpr (SIZE == 4 || COUNT == 1)
            encoded.words[i] = bits_as<uint32_t>(encode(i));
        else
            encoded.words[i] = encode(2 * i) | encode(2 * i + 1) << 16;
    }
    return encoded;
}

// A float's two 16-bit types come in pairs from one instruction.
template <bool IS_BRAIN, typename Real, int COUNT>
__device__ __forceinline__ Encoded<2, COUNT> encode_halves(const Real (&values)[COUNT]) {
    if constexpr (IS_DOUBLE<Real>) {
        return encode_each<2, COUNT>([&](int i) -> uint32_t {
            return IS_BRAIN ? bits_as<uint16_t>(__double2bfloat16(values[i]))
                            : bits_as<uint16_t>(__double2half(values[i]));
        });
    } else {
        return bits_as<Encoded<2, COUNT>>(encode_each<4, (COUNT + 1) / 2>([&](int i) {
            const float low = values[2 * i], high = values[(2 * i + 1) % COUNT];
            return IS_BRAIN ? bits_as<uint32_t>(__floats2bfloat162_rn(low, high))
                            : bits_as<uint32_t>(__floats2half2_rn(low, high));
        }));
    }
}

// Saturates two integers to that size, and shifts them into a word from below.
template <int SIZE, bool IS_SIGNED>
__device__ __forceinline__ uint32_t push_pair(uint32_t word, int high, int low) {
#if __CUDA_ARCH__ >= 750
    if (SIZE == 1 && IS_SIGNED)
        asm("cvt.pack.sat.s8.s32.b32 %0, %1, %2, %0;" : "+r"(word) : "r"(high), "r"(low));
    else if (SIZE == 1)
        asm("cvt.pack.sat.u8.s32.b32 %0, %1, %2, %0;" : "+r"(word) : "r"(high), "r"(low));
    else if (IS_SIGNED)
        asm("cvt.pack.sat.s16.s32 %0, %1, %2;" : "=r"(word) : "r"(high), "r"(low));
    else
        asm("cvt.pack.sat.u16.s32 %0, %1, %2;" : "=r"(word) : "r"(high), "r"(low));
    return word;
#else
    constexpr int BITS = 8 * SIZE, MASK = (1 << BITS) - 1, LEAST = IS_SIGNED ? -(1 << (BITS - 1)) : 0;
    const auto saturated = [](int value) -> uint32_t { return min(max(value, LEAST), LEAST + MASK) & MASK; };
    return (word << BITS | saturated(high)) << BITS | saturated(low);
#endif
}

template <int SIZE, bool IS_SIGNED, typename Real, int COUNT>
__device__ __forceinline__ Encoded<SIZE, COUNT> encode_short_integers(const Real (&values)[COUNT]) {
    const auto rounded = [&](int i) {
        return i >= COUNT        ? 0
               : IS_DOUBLE<Real> ? __double2int_rn(values[i % COUNT])
                                 : __float2int_rn((float)values[i % COUNT]);
    };
    Encoded<SIZE, COUNT> encoded;
    FOR_EACH (i, encoded.WORDS) {
        const int first = i * 4 / SIZE;
        const uint32_t upper = SIZE == 1 && COUNT > 2
                                   ? push_pair<SIZE, IS_SIGNED>(0, rounded(first + 3), rounded(first + 2))
                                   : 0;
        encoded.words[i] = push_pair<SIZE, IS_SIGNED>(upper, rounded(first + 1), rounded(first));
    }
    return encoded;
}

// The GPU's conversions to integers saturate.
template <int SIZE, typename Real, int COUNT>
__device__ __forceinline__ Encoded<SIZE, COUNT> encode(const tm_formula &f, const Real (&values)[COUNT]) {
    const auto each = [](auto encode_one) { return encode_each<SIZE, COUNT>(encode_one); };
    if constexpr (SIZE == 8) {
        if (f.y == TM_F64)
            return each([&](int i) { return values[i]; });
        return f.y == TM_I64 ? each([&](int i) { return __double2ll_rn(values[i]); })
                             : each([&](int i) { return __double2ull_rn(values[i]); });
    } else if constexpr (SIZE == 4) {
        if (!IS_DOUBLE<Real> || f.y == TM_F32)
            return each([&](int i) { return (float)values[i]; });
        return f.y == TM_I32 ? each([&](int i) { return __double2int_rn(values[i]); })
                             : each([&](int i) { return __double2uint_rn(values[i]); });
    } else {
        if constexpr (SIZE == 2) {
            if (f.y == TM_F16)
                return encode_halves<false>(values);
            if (f.y == TM_BF16)
                return encode_halves<true>(values);
        } else if (f.y == TM_BOOL) {
            float truths[COUNT];
            FOR_EACH (i, COUNT)
                truths[i] = values[i] != 0;
            return encode_short_integers<1, false>(truths);
        }
        return f.y <= TM_I64 ? encode_short_integers<SIZE, true>(values)
                             : encode_short_integers<SIZE, false>(values);
    }
}

// One instruction tests two values.
template <typename Real, int COUNT>
__device__ __forceinline__ bool has_nan(const Real (&values)[COUNT]) {
    uint32_t found = 0;
    FOR_EACH (i, (COUNT + 1) / 2) {
        const Real a = values[2 * i], b = values[(2 * i + 1) % COUNT];
        uint32_t either;
        if constexpr (IS_DOUBLE<Real>)
            asm("{ .reg .pred p; setp.nan.f64 p, %1, %2; selp.u32 %0, 1, 0, p; }"
                : "=r"(either)
                : "d"(a), "d"(b));
        else
            asm("{ .reg .pred p; setp.nan.f32 p, %1, %2; selp.u32 %0, 1, 0, p; }"
                : "=r"(either)
                : "f"(a), "f"(b));
        found |= either;
    }
    return found;
}

// In place: from a conditional expression, the compiler makes a copy of every value, NaN or not.
__device__ __forceinline__ void replace_nan(double &value, double replacement) {
    asm volatile("{ .reg .pred p; setp.nan.f64 p, %0, %0; @p mov.f64 %0, %1; }"
                 : "+d"(value)
                 : "d"(replacement));
}

__device__ __forceinline__ void replace_nan(float &value, float replacement) {
    asm volatile("{ .reg .pred p; setp.nan.f32 p, %0, %0; @p mov.f32 %0, %1; }"
                 : "+f"(value)
                 : "f"(replacement));
}

template <typename Real, int COUNT>
__device__ __forceinline__ void scale_and_replace(const tm_formula &f, Real (&values)[COUNT]) {
    if (f.has_scale_or_offset)
        FOR_EACH (i, COUNT)
            values[i] = fma(values[i], real_of<Real>(f.scale), real_of<Real>(f.offset));
    if (f.replaces_nan && has_nan(values))
        FOR_EACH (i, COUNT)
            replace_nan(values[i], real_of<Real>(f.replacement));
}

// The steps after the adjustment.
template <int SIZE, typename Real, int COUNT>
__device__ __forceinline__ Encoded<SIZE, COUNT> finish(const tm_formula &f, Real (&values)[COUNT]) {
    scale_and_replace(f, values);
    return encode<SIZE>(f, values);
}

// The same for kernels that learn the size at run time: calls put(index, element) for each.
template <typename Real, int COUNT, typename Put>
__device__ __forceinline__ void finish_singly(const tm_formula &f, Real (&values)[COUNT], Put put) {
    scale_and_replace(f, values);
    with_size_of<Real>(f.y, [&](auto size) {
        constexpr int SIZE = decltype(size)::value;
        const auto encoded = encode<SIZE>(f, values);
        FOR_EACH (i, COUNT)
            put(i, encoded.template part<Word<SIZE>>(i));
    });
}

// ---- Stamps ----

// Calls choose(x's size, y's size, a Real), the sizes as Constants, if there is such a stamp.
template <typename Choose>
static const void *for_conversion(int stamp, int is_double, Choose choose) {
    return for_element_size(TM_INPUT_SIZE_OF(stamp), [=](auto x_size) {
        return for_element_size(TM_OUTPUT_SIZE_OF(stamp), [=](auto y_size) -> const void * {
            constexpr int X = decltype(x_size)::value, Y = decltype(y_size)::value, WIDER = X > Y ? X : Y;
            if constexpr (WIDER <= sizeof(float))
                if (is_double == 0)
                    return choose(Constant<X>(), y_size, float());
            if constexpr (WIDER <= sizeof(double))
                if (is_double == 1)
                    return choose(Constant<X>(), y_size, double());
            return nullptr;
        });
    });
}
