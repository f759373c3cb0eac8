// Norms and distances, all five kinds in one stamp.
#pragma once

#include "operator.cuh"

// The term x - z, left undone so that a run can be added again in a wider range.
template <typename T, bool HAS_Z>
struct Difference {
    T x, z;

    template <typename Real>
    __device__ __forceinline__ Real scaled(Real factor) const {
        if (!HAS_Z || factor >= 1) // a scale below 1 comes first, as the difference itself may overflow
            return (HAS_Z ? widen<Real>(x) - widen<Real>(z) : widen<Real>(x)) * factor;
        return widen<Real>(x) * factor - widen<Real>(z) * factor;
    }

    template <typename Real>
    __device__ __forceinline__ Real magnitude() const {
        return fabs(scaled<Real>(1));
    }

    template <typename Real>
    __device__ __forceinline__ Real square(Real factor = 1) const {
        return scaled(factor) * scaled(factor);
    }
};

__device__ __noinline__ inline double modulus(double real, double imaginary) {
    return isnan(real) || isnan(imaginary) ? NAN : hypot(real, imaginary);
}

template <typename Part, bool HAS_Z>
struct Difference<Complex<Part>, HAS_Z> {
    Complex<Part> x, z;

    __device__ __forceinline__ Difference<Part, HAS_Z> real() const { return {x.real, z.real}; }
    __device__ __forceinline__ Difference<Part, HAS_Z> imaginary() const {
        return {x.imaginary, z.imaginary};
    }

    template <typename Real>
    __device__ __forceinline__ Real magnitude() const {
        return sizeof(Part) < sizeof(Real) ? sqrt(square<Real>())
                                           : modulus(real().scaled(1.0), imaginary().scaled(1.0));
    }

    template <typename Real>
    __device__ __forceinline__ Real square(Real factor = 1) const {
        return real().square(factor) + imaginary().square(factor);
    }
};

template <typename T>
struct FromZero : EachElement<FromZero<T>, T> {
    TM_OPERATION Difference<T, false> term(T x) { return {x, x}; }
};

template <typename T>
struct FromZ : EachPair<FromZ<T>, T> {
    TM_OPERATION Difference<T, true> term(T x, T z) { return {x, z}; }
};

// The greater of two magnitudes, where NaN is above all.
template <typename Real>
__device__ __forceinline__ Real greater_magnitude(Real a, Real b) {
    using Bits = std::conditional_t<sizeof(Real) == 8, uint64_t, uint32_t>;
    return bits_as<Real>(max(bits_as<Bits>(a), bits_as<Bits>(b)));
}

// A sum of squares stands for value * NORM_STEP_UP^(2 scale), with a scale from -1 to 1.
struct NormPartial {
    double value;
    int scale;
    int takes_max;
};
constexpr double NORM_STEP_UP = 0x1p600, NORM_STEP_DOWN = 0x1p-600;

// A run is added in Real. If that has no range to spare and the result comes near an end of it, the run is
// added again: in double for BF16, and scaled for F64.
template <typename Part, typename Real>
struct Norm : Accumulator<Norm<Part, Real>> {
    static constexpr bool SCALES = std::is_same_v<Part, double>, WIDENS = std::is_same_v<Part, __nv_bfloat16>;
    static constexpr Real LEAST_SAFE = SCALES ? 0x1p-900 : 0x1p-100, MOST_SAFE = SCALES ? 0x1p900 : 0x1p120;
    using Fold = Norm<std::conditional_t<SCALES, double, float>, double>;
    using Partial = NormPartial;
    struct State {
        double value, lost;
        Partial scaled; // the runs that were out of range
        tm_norm norm;
    };

    TM_OPERATION State start(const tm_reduce_operands &operands) {
        return {0, 0, {0, -1, operands.norm == TM_NORM_MAX}, operands.norm};
    }

    template <typename Result, int MOST, int GRAIN, typename Get>
    TM_OPERATION Result largest(int count, Get get) {
        Result result = 0;
        for_each_term<MOST, GRAIN>(
            count, [&](int i) { result = greater_magnitude(result, get(i).template magnitude<Result>()); });
        return result;
    }

    template <typename Result, int MOST, int GRAIN, typename Get>
    TM_OPERATION Result measure(tm_norm norm, int count, Get get) {
        Result result = -Result(0);
        if (norm == TM_NORM_MAX)
            result = largest<Result, MOST, GRAIN>(count, get);
        else if (norm == TM_NORM_L1)
            for_each_term<MOST, GRAIN>(count, [&](int i) { result += get(i).template magnitude<Result>(); });
        else
            for_each_term<MOST, GRAIN>(count, [&](int i) { result += get(i).template square<Result>(); });
        return result;
    }

    template <int MOST, int GRAIN = 1, typename Get, typename PositionOf>
    TM_OPERATION void add_run(State &state, int count, Get get, PositionOf) {
        const Real quick = measure<Real, MOST, GRAIN>(state.norm, count, get);
        const bool squares = state.norm != TM_NORM_MAX && state.norm != TM_NORM_L1;
        const bool is_large = !(quick <= MOST_SAFE), is_small = squares && quick < LEAST_SAFE;
        double run = quick;
        if constexpr (WIDENS) {
            if (is_large || is_small)
                run = measure<double, MOST, GRAIN>(state.norm, count, get);
        } else if constexpr (SCALES) {
            if (squares && (is_large || is_small)) {
                double sum = run = 0;
                for_each_term<MOST, GRAIN>(
                    count, [&](int i) { sum += get(i).square(is_large ? NORM_STEP_DOWN : NORM_STEP_UP); });
                state.scaled = merge(state.scaled, {sum, is_large ? 1 : -1});
            }
        }
        if (state.norm == TM_NORM_MAX)
            state.value = greater_magnitude(state.value, run);
        else if constexpr (sizeof(Real) == 8)
            add_compensated(state.value, state.lost, run);
        else
            state.value += run;
    }

    TM_OPERATION Partial settle(const State &state) {
        const double value = sizeof(Real) == 8 ? compensated_value(state.value, state.lost) : state.value;
        if constexpr (SCALES)
            return merge({value, value == 0 ? -1 : 0, state.scaled.takes_max}, state.scaled);
        else
            return {value, 0, state.scaled.takes_max};
    }

    TM_OPERATION double at_scale(const Partial &p, int scale) {
        const double factor = p.scale == scale ? 1 : p.scale + 1 == scale ? NORM_STEP_DOWN : 0;
        return SCALES ? p.value * factor * factor : p.value;
    }

    TM_OPERATION Partial merge(const Partial &a, const Partial &b) {
        const int scale = SCALES ? max(a.scale, b.scale) : 0;
        const double first = at_scale(a, scale), second = at_scale(b, scale);
        return {a.takes_max ? greater_magnitude(first, second) : first + second, scale, a.takes_max};
    }

    template <int COUNT>
    TM_OPERATION void finish(const Partial (&partials)[COUNT], const tm_reduce_operands &operands,
                             const Destination<COUNT> &to) {
        const auto factor = [&](int i) {
            return !SCALES || partials[i].scale == 0 ? 1
                   : partials[i].scale > 0           ? NORM_STEP_UP
                                                     : NORM_STEP_DOWN;
        };
        double values[COUNT];
        for (int i = 0; i < COUNT; i++)
            values[i] = partials[i].value;
        if (operands.norm == TM_NORM_RMS)
            for (double &value : values)
                value = quotient(value, operands.length, operands.inverse_length);
        if (operands.norm == TM_NORM_L2 || operands.norm == TM_NORM_RMS)
            for (int i = 0; i < COUNT; i++)
                values[i] = sqrt(values[i]) * factor(i);
        else
            for (int i = 0; i < COUNT; i++)
                values[i] = values[i] * factor(i) * factor(i);
        to.put_rounded(values);
    }
};

template <typename T>
struct PartOf {
    using Type = T;
};
template <typename Part>
struct PartOf<Complex<Part>> {
    using Type = Part;
};

template <typename T, typename Real>
using NormOf = Operator<FromZero<T>, Norm<typename PartOf<T>::Type, Real>>;
template <typename T, typename Real>
using DistanceOf = Operator<FromZ<T>, Norm<typename PartOf<T>::Type, Real>>;
