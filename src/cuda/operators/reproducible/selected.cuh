// Reproducible sums, means and variances of any real type, with any mask and weights.
#pragma once

#include "cuda/operators/readers.cuh"
#include "statistics.cuh"

// Only doubles reach so far that products of three of them need their exponents kept apart.
template <int COUNT>
__device__ __forceinline__ Batch<Unbounded, COUNT> unbounded(const Batch<double, COUNT> &values,
                                                             bool are_doubles) {
    Batch<Unbounded, COUNT> numbers;
    for (int i = 0; i < COUNT; i++)
        numbers.at[i] = {values[i]};
    if (are_doubles)
        for (Unbounded &number : numbers.at)
            number = normalised(number);
    return numbers;
}

// Each element is high + low. The second is 0 but for a 64-bit integer, whose words they are.
template <int COUNT>
struct AnyReals {
    Batch<double, COUNT> high, low;

    template <typename Place>
    static __device__ __forceinline__ AnyReals read(const Place &place, tm_dtype dtype) {
        AnyReals x = {};
        if (dtype <= TM_F64) {
            x.high = read_floating(place, dtype);
        } else if (dtype == TM_I64 || dtype == TM_U64) {
            const auto bits = place.template get<uint64_t>();
            for (int i = 0; i < COUNT; i++) {
                const uint32_t high_word = (uint32_t)(bits[i] >> 32);
                x.high.at[i] = 0x1p32 * (dtype == TM_U64 ? (double)high_word : (double)(int32_t)high_word);
                x.low.at[i] = (uint32_t)bits[i];
            }
        } else {
            const auto words = ShortIntegers::read(place, dtype == TM_U32 ? TM_I32 : dtype);
            for (int i = 0; i < COUNT; i++)
                x.high.at[i] = dtype == TM_U32 ? (double)(uint32_t)words[i] : (double)words[i];
        }
        return x;
    }
};

// An element, less the centre if there is one, is x + rest. An absent one is 0, and so is its weight.
template <int COUNT>
struct WeightedRun {
    Batch<Unbounded, COUNT> x;
    Batch<double, COUNT> rest, weights;

    template <typename Input>
    __device__ __forceinline__ WeightedRun(Input input, const tm_reduce_operands &operands, int count,
                                           bool has_centre, const AnyReals<1> &centre) {
        const tm_selection &selection = operands.selection;
        const tm_dtype dtype = selection.dtypes[0];
        const double missing = !selection.has_missing ? NAN
                               : dtype == TM_F64      ? selection.missing.f64
                               : dtype < TM_F64       ? selection.missing.f32
                               : dtype == TM_U64      ? (double)selection.missing.bits
                                                      : (double)(int64_t)selection.missing.bits;
        const auto elements = AnyReals<COUNT>::read(input(Constant<0>()), dtype);
        Batch<uint8_t, COUNT> mask;
        for (int i = 0; i < COUNT; i++)
            weights.at[i] = mask.at[i] = 1;
        if (selection.dtypes[1])
            weights = read_floating(input(Constant<1>()), selection.dtypes[1]);
        if (selection.dtypes[2])
            mask = read_batch<uint8_t>(input(Constant<2>()));
        Batch<double, COUNT> values;
        for (int i = 0; i < COUNT; i++) {
            values.at[i] = elements.high[i] + elements.low[i];
            rest.at[i] = dtype <= TM_F64 ? 0 : elements.high[i] - values[i] + elements.low[i];
            const bool is_absent = i >= count || !mask[i] || weights[i] == 0 ||
                                   (values[i] == missing && rest[i] == 0) ||
                                   (operands.skips_nan && isnan(values[i]));
            weights.at[i] = is_absent ? 0 : weights[i] < 0 ? NAN : weights[i];
        }
        x = unbounded(values, dtype == TM_F64);
        for (int i = 0; i < COUNT && has_centre; i++) {
            x.at[i] =
                dtype <= TM_F64
                    ? difference_of(values[i], centre.high[0])
                    : Unbounded{(elements.high[i] - centre.high[0]) + (elements.low[i] - centre.low[0]), 0};
            rest.at[i] = 0;
        }
        for (int i = 0; i < COUNT; i++) // a weight of 0 alone would leave NaN as it is
            x.at[i].fraction = weights[i] == 0 ? 0 : x[i].fraction;
    }
};

template <typename Input>
struct UnreadInputs {
    Input input;
    const tm_reduce_operands &operands;
};

// The map of operators that read their inputs themselves, in types that they learn at run time.
template <int COUNT>
struct AnyInputs {
    using Element = void;
    static constexpr int INPUTS = COUNT;

    template <typename Input>
    TM_OPERATION UnreadInputs<Input> read(Input input, const tm_reduce_operands &operands) {
        return {input, operands};
    }
};

// The totals of w, of w x and, if it HAS_SQUARES, of w x^2, each as deep as any call needs. With weights, a
// variance may come from light elements alone, whose terms the heavy ones' would drown. So x is then taken
// about a centre.
template <bool HAS_SQUARES>
struct WeightedTotals : Totalling<WeightedTotals<HAS_SQUARES>, TM_MOST_BINS, 2 + HAS_SQUARES> {
    using Partial = Totals<TM_MOST_BINS, 2 + HAS_SQUARES>;
    struct State : Partial {
        AnyReals<1> centre;
    };
    enum { WEIGHTS, TERMS, SQUARES = 1 + HAS_SQUARES };

    TM_OPERATION State start(const tm_reduce_operands &operands) {
        return {WeightedTotals::Totalling::start(operands)};
    }

    TM_OPERATION bool has_centres(const tm_reduce_operands &operands) {
        return HAS_SQUARES && operands.selection.dtypes[1];
    }

    TM_OPERATION void centre_on(State &state, const tm_reduce_operands &operands, int64_t offset) {
        const tm_output &centres = operands.outputs[0];
        if (has_centres(operands))
            state.centre = AnyReals<1>::read(SingleElements<1>{{}, centres.region, {offset}}, centres.dtype);
    }

    // The other pieces of a product that is not finite would be NaN.
    TM_OPERATION Unbounded piece_of(Unbounded a, Unbounded x, double rest, int piece) {
        const Unbounded term = piece_of_product(a, piece < 2 ? x : Unbounded{rest, 0}, piece % 2);
        return {piece == 0 || isfinite(term.fraction) ? term.fraction : 0, term.exponent};
    }

    template <int MOST, int GRAIN = 1, typename Unread, typename PositionOf>
    TM_OPERATION void add_run(State &state, int count, Unread unread, PositionOf) {
        const WeightedRun<MOST> run(unread.input, unread.operands, count, has_centres(unread.operands),
                                    state.centre);
        const tm_dtype *dtypes = unread.operands.selection.dtypes;
        const auto weights = unbounded(run.weights, dtypes[1] == TM_F64);
        if (dtypes[1]) {
            state.at[WEIGHTS].add(weights.at);
        } else {
            Unbounded present[1] = {};
            for (int i = 0; i < MOST; i++)
                present->fraction += run.weights[i];
            state.at[WEIGHTS].add(present);
        }
        // A product with x has two pieces, or four with its rest. Without weights, the odd ones of w x are 0.
        const int pieces =
            (dtypes[0] == TM_I64 || dtypes[0] == TM_U64) && !has_centres(unread.operands) ? 4 : 2;
#pragma unroll 1
        for (int piece = 0; piece < pieces; piece += dtypes[1] ? 1 : 2) {
            Unbounded terms[MOST], squares[MOST];
            bool are_zero = true;
            for (int i = 0; i < MOST; i++) {
                terms[i] = piece_of(weights[i], run.x[i], run.rest[i], piece);
                are_zero &= terms[i].fraction == 0;
            }
            if (are_zero)
                continue;
            state.at[TERMS].add(terms);
#pragma unroll 1
            for (int of_square = 0; HAS_SQUARES && of_square < pieces; of_square++) {
                for (int i = 0; i < MOST; i++)
                    squares[i] = piece_of(terms[i], run.x[i], run.rest[i], of_square);
                state.at[SQUARES].add(squares);
            }
        }
    }

    static __device__ __noinline__ void put(Partial totals, tm_dtype x, tm_dtype w, double correction,
                                            Destination<1> to) {
        const tm_statistic statistic = to.output.statistic;
        const int depth = !w ? depth_for(x) : max(3, max(depth_for(x), depth_for(w)));
        const auto sum_of = [&](int k) { return [&, k] { return totals.at[k].value(depth); }; };
        if (statistic == TM_STAT_TOTAL) {
            const bool is_empty = totals.at[WEIGHTS].top == TM_BELOW_ALL_BINS;
            const unsigned kind = w ? TM_IS_FLOATING | TM_IS_WEIGHTED : x <= TM_F64 ? TM_IS_FLOATING : 0;
            return put_record(to,
                              TotalRecord::of(totals.at[TERMS], is_empty ? 0 : depth, is_empty ? 0 : kind));
        }
        if (statistic != TM_STAT_CENTRE || (!HAS_SQUARES && to.is_floating()))
            put_statistic<HAS_SQUARES>(to, correction, sum_of(WEIGHTS), sum_of(TERMS), sum_of(SQUARES));
        else if (!HAS_SQUARES)
            to.put([&](int) { return nearest_integer(sum_of(TERMS)(), sum_of(WEIGHTS)()); });
    }

    TM_OPERATION void finish(const Partial (&totals)[1], const tm_reduce_operands &operands,
                             const Destination<1> &to) {
        put(totals[0], operands.selection.dtypes[0], operands.selection.dtypes[1], operands.correction, to);
    }
};

template <bool HAS_SQUARES>
using WeightedTotalsOf = Operator<AnyInputs<3>, WeightedTotals<HAS_SQUARES>>;
