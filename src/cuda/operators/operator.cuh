// What a reduction kernel knows of its operator, which works in three steps: it maps elements to terms,
// accumulates the terms, and finishes by writing outputs.
//
// A map is a struct with:
//
//   Element                   x's type
//   INPUTS                    how many tensors it reads
//   read(input, operands)     loads a batch, and returns a function from an index in it to the term
//   term(x)                   the same for one element, if there is one input
//
// `input(Constant<k>())` says where a batch lies in input k, and its `get<T>()` loads it. So each kernel
// keeps its own way through memory.
//
// An accumulator is a struct with:
//
//   Fold                            the accumulator whose fold kernels serve it, as their partials agree
//   State start(operands)           one thread's running result, good for any number of terms
//   Run open(state, x)              begins a run, whose first term is x
//   add(run, x)                     list.h bounds a run's length, and so its rounding errors
//   close(state, run, n, f)         joins a run of n terms to the state; its i-th has position f(i)
//   Partial settle(state)           a result that can be merged with others
//   merge(a, b)                     combines two; b may be empty, and a is not much shorter than b
//   tidy(partial)                   restores full accuracy after at most 32 partials were merged
//   finish(partials, operands, to)  writes one output for each of a few groups
//
// One that must see a whole run at once has add_run in place of open, add and close. One whose outputs share
// much work also finishes in two steps: `Results conclude(partial, operands)`, then `put(results, operands,
// to)`.
#pragma once

#include "cuda/device/kernels.cuh"
#include "cuda/device/memory.cuh"
#include "cuda/reduce/operands.h"
#include "numbers.cuh"

#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <type_traits>

#define TM_OPERATION static __device__ __forceinline__

template <typename T, int COUNT>
struct Batch {
    T at[COUNT];

    __device__ __forceinline__ T operator[](int i) const { return at[i]; }
};

// The base of what says where a batch lies in one input. If that `repeats`, each GRAIN elements are alike.
template <int SIZE, int ALIKE>
struct BatchShape {
    static constexpr int COUNT = SIZE, GRAIN = ALIKE;
    bool repeats;
};

// Where a batch of single elements lies in one input, for a map to read.
template <int COUNT>
struct SingleElements : BatchShape<COUNT, 1> {
    tm_region region;
    int64_t offsets[COUNT];

    template <typename T>
    __device__ __forceinline__ Batch<T, COUNT> get() const {
        Batch<T, COUNT> batch;
        for (int i = 0; i < COUNT; i++)
            batch.at[i] = load_element<T>(region, offsets[i]);
        return batch;
    }
};

// Calls use(i) for each i below count, where 0 < count <= MOST and GRAIN divides count.
template <int MOST, int GRAIN, typename Use>
__device__ __forceinline__ void for_each_term(int count, Use use) {
    static_assert(MOST % GRAIN == 0);
#pragma unroll
    for (int first = 0; first < MOST; first += GRAIN) {
        if (first == 0 || first < count) {
#pragma unroll
            for (int i = first; i < first + GRAIN; i++)
                use(i);
        }
    }
}

// The usual way through the steps for which some accumulators know a better one.
template <typename Self>
struct Accumulator {
    using Fold = Self;

    // Adds the terms get(0) to get(count - 1).
    template <int MOST, int GRAIN = 1, typename State, typename Get, typename PositionOf>
    TM_OPERATION void add_run(State &state, int count, Get get, PositionOf position_of) {
        auto run = Self::open(state, get(0));
        for_each_term<MOST, GRAIN>(count, [&](int i) { Self::add(run, get(i)); });
        Self::close(state, run, count, position_of);
    }

    // The same for a few positions of a short group, whose earlier ones the state has taken.
    template <int MOST, int GRAIN, typename State, typename Get>
    TM_OPERATION void add_short_run(State &state, bool, int count, Get get) {
        Self::template add_run<MOST, GRAIN>(state, count, get, nullptr);
    }

    // The lanes of a warp call this together, every few runs.
    template <typename State>
    TM_OPERATION void begin_piece(State &) {}

    // Settling in two steps, for a state that has taken one run. The second is needed only before a fold.
    template <typename State>
    TM_OPERATION auto settle_one_run(const State &state) {
        return Self::settle(state);
    }
    template <typename Partial>
    TM_OPERATION Partial ready_to_fold(const Partial &partial) {
        return partial;
    }

    template <typename Partial>
    TM_OPERATION Partial tidy(const Partial &partial) {
        return partial;
    }

    // Up to 32 partials merge by aligning each with the first, which is not much shorter than any other.
    template <typename Partial>
    TM_OPERATION Partial align(const Partial &partial, const Partial &) {
        return partial;
    }
    template <typename Partial>
    TM_OPERATION Partial merge_aligned(const Partial &a, const Partial &b) {
        return Self::merge(a, b);
    }

    // Folds all lanes of a warp at once, or returns false.
    template <typename Partial>
    TM_OPERATION bool fold_warp(Partial &) {
        return false;
    }
};

// The partial of no terms.
template <typename Op>
__device__ __forceinline__ typename Op::Partial nothing(const tm_reduce_operands &operands) {
    return Op::settle(Op::start(operands));
}

template <typename MapStep, typename AccumulatorStep>
struct Operator : AccumulatorStep {
    using Map = MapStep;
    using Element = typename Map::Element;
};

// The base of maps with one input.
template <typename Self, typename T>
struct EachElement {
    using Element = T;
    static constexpr int INPUTS = 1;

    template <typename Input>
    TM_OPERATION auto read(Input input, const tm_reduce_operands &) {
        return [x = input(Constant<0>()).template get<T>()](int i) { return Self::term(x[i]); };
    }
};

// The base of maps that pair each element of x with one of z.
template <typename Self, typename T>
struct EachPair {
    using Element = T;
    static constexpr int INPUTS = 2;

    template <typename Input>
    TM_OPERATION auto read(Input input, const tm_reduce_operands &) {
        const auto x_place = input(Constant<0>());
        const auto z = input(Constant<1>()).template get<T>(); // first, so that no branch follows x's loads
        return [x = x_place.template get<T>(), z](int i) { return Self::term(x[i], z[i]); };
    }
};

template <typename T>
struct Unchanged : EachElement<Unchanged<T>, T> {
    TM_OPERATION T term(T x) { return x; }
};

struct ZeroOrOne : EachElement<ZeroOrOne, uint8_t> {
    TM_OPERATION uint8_t term(uint8_t x) { return x != 0; }
};

// An accumulator whose terms are x's elements as they are.
template <typename AccumulatorStep>
using Plain = Operator<Unchanged<typename AccumulatorStep::Term>, AccumulatorStep>;

template <typename Real, typename T>
__device__ __forceinline__ Real widen(T x) {
    if constexpr (std::is_same_v<T, __half>)
        return __half2float(x);
    else if constexpr (std::is_same_v<T, __nv_bfloat16>)
        return bits_as<float>((uint32_t)bits_as<uint16_t>(x) << 16); // for half of a word, one instruction
    else
        return (Real)x;
}

template <typename T, typename Real>
struct Widened : EachElement<Widened<T, Real>, T> {
    TM_OPERATION Real term(T x) { return widen<Real>(x); }
};

__device__ __forceinline__ double to_double(int64_t value) {
    return (double)value;
}

// Splits at a signed low word, so that the halves of a small negative value do not cancel.
__device__ __forceinline__ double to_double(__int128 value) {
    int64_t low = (int64_t)value;
    return fma((double)(int64_t)((value - low) >> 64), 0x1p64, (double)low);
}

// For a store as that floating type. A narrower one must not round twice, so the last bit keeps what is cut
// off.
template <typename T>
__device__ __forceinline__ double to_double_for(tm_dtype dtype, T value) {
    if constexpr (std::is_integral_v<T> && sizeof(T) == 8) {
        const bool is_inexact = fabs((double)value) >= 0x1p53 && dtype != TM_F64 && (value & 0x7ff) != 0;
        return (double)(is_inexact ? (value & ~(T)0x7ff) | 0x800 : value);
    } else {
        return widen<double>(value);
    }
}

// x / n from 1 / n. The correction makes a quotient that is representable come out exactly.
template <typename Real>
__device__ __forceinline__ Real finite_quotient(Real x, Real n, Real inverse) {
    const Real estimate = x * inverse;
    return fma(fma(-estimate, n, x), inverse, estimate);
}

// The same if the result may be infinite.
template <typename Real>
__device__ __forceinline__ Real quotient(Real x, Real n, Real inverse) {
    const Real estimate = x * inverse, corrected = finite_quotient(x, n, inverse);
    return isfinite(estimate) ? corrected : estimate;
}

// Where one output of COUNT groups goes. Several at once share the branches on its statistic and type.
template <int COUNT>
struct Destination {
    const tm_output &output;
    int64_t offsets[COUNT];

    // Stores value(i) for each group i.
    template <typename Value>
    __device__ __forceinline__ void put(Value value) const {
#pragma unroll
        for (int i = 0; i < COUNT; i++)
            store(output.region, offsets[i], value(i));
    }

    // The same for an output of 32 or 64 bits, modulo its range.
    template <typename Value>
    __device__ __forceinline__ void put_integer(Value value) const {
        if (output.dtype == TM_I32)
            put([&](int i) { return (uint32_t)value(i); });
        else
            put([&](int i) { return (uint64_t)value(i); });
    }

    __device__ __forceinline__ bool is_floating() const {
        return output.dtype <= TM_F64;
    }

    // Stores value(i), a double, as a floating output's type.
    template <typename Value>
    __device__ __forceinline__ void put_real(Value value) const {
        double values[COUNT];
#pragma unroll
        for (int i = 0; i < COUNT; i++)
            values[i] = value(i);
        put_rounded(values);
    }

    // Without a branch, which would take longer than the conversions.
    __device__ __forceinline__ void put_one_rounded(double value) const {
        const uint16_t half = bits_as<uint16_t>(__double2half(value));
        const uint16_t brain = bits_as<uint16_t>(__double2bfloat16(value));
        const tm_region place = moved(output.region, offsets[0]);
        store_if(output.dtype == TM_F32, place, (float)value);
        store_if(output.dtype == TM_F64, place, value);
        store_if(output.dtype < TM_F32, place, output.dtype == TM_F16 ? half : brain);
    }

    template <typename Real>
    __device__ __forceinline__ void put_rounded(const Real (&values)[COUNT]) const {
        if (COUNT == 1)
            put_one_rounded(values[0]);
        else if (output.dtype == TM_F32)
            put([&](int i) { return (float)values[i]; });
        else if (output.dtype == TM_F16)
            put([&](int i) { return __half(values[i]); });
        else if (output.dtype == TM_BF16)
            put([&](int i) { return __nv_bfloat16(values[i]); });
        else
            put([&](int i) { return (double)values[i]; });
    }
};

// Writes outputs for a few groups, one output a call.
template <typename Op, int COUNT, typename = void>
struct Finisher {
    const typename Op::Partial (&partials)[COUNT];
    const tm_reduce_operands &operands;

    __device__ __forceinline__ Finisher(const typename Op::Partial (&partials)[COUNT],
                                        const tm_reduce_operands &operands)
        : partials(partials), operands(operands) {}
    __device__ __forceinline__ void operator()(const Destination<COUNT> &to) const {
        Op::finish(partials, operands, to);
    }
};

template <typename Op, int COUNT>
struct Finisher<Op, COUNT, std::void_t<typename Op::Results>> {
    typename Op::Results results[COUNT];
    const tm_reduce_operands &operands;

    __device__ __forceinline__ Finisher(const typename Op::Partial (&partials)[COUNT],
                                        const tm_reduce_operands &operands)
        : operands(operands) {
        for (int i = 0; i < COUNT; i++)
            results[i] = Op::conclude(partials[i], operands);
    }
    __device__ __forceinline__ void operator()(const Destination<COUNT> &to) const {
        Op::put(results, operands, to);
    }
};
