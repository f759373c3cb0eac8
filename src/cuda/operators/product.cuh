// Products, with the exponent kept apart so that none overflows on the way.
#pragma once

#include "readers.cuh"

// For terms that are floats, doubles or integers.
template <typename Term>
struct RealProduct : Accumulator<RealProduct<Term>> {
    using Fold = RealProduct<double>;
    using State = Scaled;
    using Partial = Scaled;
    static constexpr int SAFE_FACTORS = 4; // floats that a double can multiply

    TM_OPERATION State start(const tm_reduce_operands &) { return {1, 0}; }

    template <int MOST, int GRAIN = 1, typename Get, typename PositionOf>
    TM_OPERATION void add_run(State &state, int count, Get get, PositionOf) {
        int exponent = 0;
        for_each_term<MOST, GRAIN>(count, [&](int i) {
            double x = get(i);
            if constexpr (std::is_same_v<Term, double>) {
                const bool is_tiny = fabs(x) < 0x1p-1000;
                exponent -= is_tiny ? 100 : 0;
                x = take_exponent(x * (is_tiny ? 0x1p100 : 1), exponent);
            } else if (i > 0 && i % SAFE_FACTORS == 0) {
                state.fraction = take_exponent(state.fraction, exponent);
            }
            state.fraction *= x;
        });
        state.fraction = take_exponent(state.fraction, exponent);
        state.exponent += exponent;
    }

    TM_OPERATION Partial settle(const State &state) { return state; }

    TM_OPERATION Partial merge(const Partial &a, const Partial &b) {
        int gained = 0;
        const double fraction = take_exponent(a.fraction * b.fraction, gained);
        return {fraction, a.exponent + b.exponent + gained};
    }

    TM_OPERATION double value_of(const Partial &p) {
        constexpr int64_t NORMAL = 1022, FAR = 4096;
        if ((uint64_t)(p.exponent + NORMAL) <= 2 * NORMAL) // the power of two is a double itself
            return p.fraction * __hiloint2double((int)(p.exponent + 1023) << 20, 0);
        return ldexp(p.fraction, (int)max(min(p.exponent, FAR), -FAR));
    }

    template <int COUNT>
    TM_OPERATION void finish(const Partial (&products)[COUNT], const tm_reduce_operands &,
                             const Destination<COUNT> &to) {
        to.put_real([&](int i) { return value_of(products[i]); });
    }
};

// Keeps the product twice: modulo 2^64 for an integer output, and rounded for a floating one.
struct IntegerProduct : Accumulator<IntegerProduct> {
    using Rounded = RealProduct<float>;
    struct Partial {
        Scaled rounded;
        uint64_t wrapped;
    };
    struct State {
        Partial product;
        tm_dtype dtype;
    };

    TM_OPERATION State start(const tm_reduce_operands &operands) {
        return {{Rounded::start(operands), 1}, operands.selection.dtypes[0]};
    }

    template <int MOST, int GRAIN = 1, typename Get, typename PositionOf>
    TM_OPERATION void add_run(State &state, int count, Get get, PositionOf position_of) {
        for_each_term<MOST, GRAIN>(
            count, [&](int i) { state.product.wrapped *= LongIntegers::shifted(get(i), state.dtype); });
        Rounded::add_run<MOST, GRAIN>(
            state.product.rounded, count,
            [&](int i) { return element_as_double(get(i), state.dtype, TM_F64); }, position_of);
    }

    TM_OPERATION Partial settle(const State &state) { return state.product; }
    TM_OPERATION Partial merge(const Partial &a, const Partial &b) {
        return {Rounded::merge(a.rounded, b.rounded), a.wrapped * b.wrapped};
    }

    template <int COUNT>
    TM_OPERATION void finish(const Partial (&products)[COUNT], const tm_reduce_operands &,
                             const Destination<COUNT> &to) {
        if (to.is_floating())
            to.put_real([&](int i) { return Rounded::value_of(products[i].rounded); });
        else
            to.put_integer([&](int i) { return products[i].wrapped; });
    }
};

template <typename Reader, typename Value = typename Reader::Value>
using ProductOf = Operator<EachValue<Reader>,
                           std::conditional_t<std::is_integral_v<Value>, IntegerProduct, RealProduct<Value>>>;
