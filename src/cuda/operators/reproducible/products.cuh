// Reproducible dot products, norms and distances, of any floating or complex type.
#pragma once

#include "selected.cuh"

__device__ __forceinline__ bool is_complex(tm_dtype dtype) {
    return dtype == TM_C64 || dtype == TM_C128;
}

// The elements from `count` on are 0, as are the imaginary parts of a real type.
template <int COUNT>
struct ComplexRun {
    Batch<double, COUNT> real, imaginary;

    template <typename Real, typename Place>
    __device__ __forceinline__ void read_parts(const Place &place) {
        const auto elements = place.template get<Complex<Real>>();
        for (int i = 0; i < COUNT; i++) {
            real.at[i] = elements[i].real;
            imaginary.at[i] = elements[i].imaginary;
        }
    }

    template <typename Place>
    static __device__ __forceinline__ ComplexRun read(const Place &place, tm_dtype dtype, int count) {
        ComplexRun run = {};
        if (dtype == TM_C128)
            run.read_parts<double>(place);
        else if (dtype == TM_C64)
            run.read_parts<float>(place);
        else
            run.real = read_floating(place, dtype);
        for (int i = 1; i < COUNT; i++) {
            run.real.at[i] = i < count ? run.real[i] : 0;
            run.imaginary.at[i] = i < count ? run.imaginary[i] : 0;
        }
        return run;
    }
};

// A total for each part of the result.
struct DotTotals : Totalling<DotTotals, TM_MOST_BINS, 2> {
    template <int COUNT>
    TM_OPERATION void add_products(Total<TM_MOST_BINS> &total, const Batch<double, COUNT> &x,
                                   const Batch<double, COUNT> &z, bool are_doubles) {
        const auto a = unbounded(x, are_doubles), b = unbounded(z, are_doubles);
#pragma unroll 1
        for (int piece = 0; piece <= are_doubles; piece++) {
            Unbounded terms[COUNT];
            for (int i = 0; i < COUNT; i++)
                terms[i] = WeightedTotals<false>::piece_of(a[i], b[i], 0, piece);
            total.add(terms);
        }
    }

    // The sum of conj(x) z. Each turn adds the products of one part of x and one of z. Between turns, the
    // parts and the totals trade places, so that all stay in registers.
    template <int MOST, int GRAIN = 1, typename Unread, typename PositionOf>
    TM_OPERATION void add_run(State &state, int count, Unread unread, PositionOf) {
        const tm_dtype dtype = unread.operands.selection.dtypes[0];
        auto x = ComplexRun<MOST>::read(unread.input(Constant<0>()), dtype, count);
        auto z = ComplexRun<MOST>::read(unread.input(Constant<1>()), dtype, count);
#pragma unroll 1
        for (int turn = 0; turn < 4; turn++) {
            add_products(state.at[0], x.real, z.real, depth_for(dtype) == 4);
            if (!is_complex(dtype))
                return;
            if (turn % 2 == 0) { // from x.re z.re to x.im z.im, or from -x.im z.re to x.re z.im
                x = {x.imaginary, x.real};
                z = {z.imaginary, z.real};
            } else {
                state = {{state.at[1], state.at[0]}};
                z = {z.imaginary, z.real};
                for (double &part : x.real.at)
                    part = -part;
            }
        }
    }

    static __device__ __noinline__ void put(Total<TM_MOST_BINS> total, int depth, int part,
                                            Destination<1> to) {
        put_exact(to, total.value(depth), part);
    }

    TM_OPERATION void finish(const Partial (&totals)[1], const tm_reduce_operands &operands,
                             const Destination<1> &to) {
        const tm_dtype dtype = operands.selection.dtypes[0];
        put(totals[0].at[0], depth_for(dtype), 0, to);
        if (is_complex(dtype))
            put(totals[0].at[1], depth_for(dtype), 1, to);
    }
};

// The total of the magnitudes or of their squares. The max norm has the greatest, and only the total's
// infinities.
struct NormTotal : Accumulator<NormTotal> {
    struct Partial {
        Unbounded most;
        Total<TM_MOST_BINS> total;
    };
    using State = Partial;

    TM_OPERATION State start(const tm_reduce_operands &) { return {{}, Total<TM_MOST_BINS>::empty()}; }
    TM_OPERATION Partial settle(const State &state) { return state; }
    TM_OPERATION Partial merge(Partial a, const Partial &b) {
        a.most = a.most < b.most ? b.most : a.most;
        a.total.join(b.total);
        return a;
    }

    template <int MOST>
    TM_OPERATION void add_distances(State &state, const ComplexRun<MOST> &x, const ComplexRun<MOST> &z,
                                    const tm_reduce_operands &operands) {
        const bool squares = operands.norm != TM_NORM_L1 && operands.norm != TM_NORM_MAX;
        const bool has_parts = is_complex(operands.selection.dtypes[0]);
#pragma unroll 1
        for (int part = 0; part <= (squares && has_parts); part++) {
            Unbounded terms[MOST];
            for (int i = 0; i < MOST; i++) {
                const Unbounded d =
                    difference_of(part ? x.imaginary[i] : x.real[i], part ? z.imaginary[i] : z.real[i]);
                terms[i] = squares || has_parts ? d * d : Unbounded{fabs(d.fraction), d.exponent};
            }
            for (int i = 0; i < MOST && has_parts && !squares; i++) {
                const Unbounded d = difference_of(x.imaginary[i], z.imaginary[i]);
                terms[i] = root(terms[i] + d * d);
            }
            if (operands.norm != TM_NORM_MAX) {
                state.total.add(terms);
                continue;
            }
            for (const Unbounded &term : terms) {
                state.total.note_infinities(term.fraction);
                state.most = state.most < term ? term : state.most;
            }
        }
    }

    static __device__ __noinline__ void put(Partial sums, tm_norm norm, int depth, double length,
                                            Destination<1> to) {
        Exact<1> result = leading<1>(sums.total.value(depth));
        if (norm == TM_NORM_MAX && result.special == 0)
            result = exact(sums.most);
        else if (norm == TM_NORM_L2 || norm == TM_NORM_RMS)
            result = exact(root(rounded(result) / Unbounded{norm == TM_NORM_RMS ? length : 1}));
        put_exact(to, result);
    }

    TM_OPERATION void finish(const Partial (&sums)[1], const tm_reduce_operands &operands,
                             const Destination<1> &to) {
        put(sums[0], operands.norm, depth_for(operands.selection.dtypes[0]), operands.length, to);
    }
};

// Of x, or with two INPUTS of x - z.
template <int INPUTS>
struct NormTotalOf : Operator<AnyInputs<INPUTS>, NormTotal> {
    template <int MOST, int GRAIN = 1, typename Unread, typename PositionOf>
    TM_OPERATION void add_run(NormTotal::State &state, int count, Unread unread, PositionOf) {
        const tm_dtype dtype = unread.operands.selection.dtypes[0];
        ComplexRun<MOST> z = {};
        if constexpr (INPUTS == 2)
            z = ComplexRun<MOST>::read(unread.input(Constant<1>()), dtype, count);
        NormTotal::add_distances(state, ComplexRun<MOST>::read(unread.input(Constant<0>()), dtype, count), z,
                                 unread.operands);
    }
};

using DotTotalsOf = Operator<AnyInputs<2>, DotTotals>;
