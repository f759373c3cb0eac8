// The dot product: a sum of products.
#pragma once

#include "sum.cuh"

template <typename T, typename Real>
struct Products : EachPair<Products<T, Real>, T> {
    TM_OPERATION Real term(T x, T z) { return widen<Real>(x) * widen<Real>(z); }
};

template <typename T, typename Real>
using Dot = Operator<Products<T, Real>, FloatSum<Real>>;

template <typename T>
struct ConjugateProducts : EachPair<ConjugateProducts<T>, Complex<T>> {
    TM_OPERATION Complex<double> term(Complex<T> x, Complex<T> z) {
        return {(double)x.real * z.real + (double)x.imaginary * z.imaginary,
                (double)x.real * z.imaginary - (double)x.imaginary * z.real};
    }
};

// Its output has the type of the parts.
struct ComplexSum : Accumulator<ComplexSum> {
    using Part = FloatSum<double>;
    using Run = Complex<double>;
    using Partial = Complex<double>;
    using State = Complex<Part::State>;

    TM_OPERATION State start(const tm_reduce_operands &) { return {}; }
    TM_OPERATION Run open(State &, Run) { return {-0.0, -0.0}; }
    TM_OPERATION void add(Run &run, Run x) { run = merge(run, x); }

    template <typename PositionOf>
    TM_OPERATION void close(State &state, Run run, int count, PositionOf position_of) {
        Part::close(state.real, run.real, count, position_of);
        Part::close(state.imaginary, run.imaginary, count, position_of);
    }

    TM_OPERATION Partial settle(const State &state) {
        return {Part::settle(state.real), Part::settle(state.imaginary)};
    }
    TM_OPERATION Partial merge(Partial a, Partial b) { return {a.real + b.real, a.imaginary + b.imaginary}; }

    template <int COUNT>
    TM_OPERATION void finish(const Partial (&sums)[COUNT], const tm_reduce_operands &,
                             Destination<COUNT> to) {
        to.put_real([&](int i) { return sums[i].real; });
        for (int64_t &offset : to.offsets)
            offset += to.output.dtype == TM_F64 ? sizeof(double) : sizeof(float);
        to.put_real([&](int i) { return sums[i].imaginary; });
    }
};

template <typename T>
using ComplexDot = Operator<ConjugateProducts<T>, ComplexSum>;
