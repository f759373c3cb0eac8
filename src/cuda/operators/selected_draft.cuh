// The draft for sums and summaries of some elements.
#pragma once

#include "draft_sums.cuh"
#include "weighted_summary.cuh"

// The least and the greatest value of a sound draft, which has met no NaN.
template <typename Value>
struct PlainRange : Range<Value> {
    struct Partial {
        Value low, high;
    };

    TM_OPERATION Value end_of(const Partial &range, tm_statistic which) {
        return which == TM_STAT_MIN ? range.low : range.high;
    }
};

// The accumulator is SelectedSum, SelectedIntegerSum or, with SPREADS, WeightedSummary.
template <typename Accumulator, typename First, typename Second, typename Real, bool WEIGHS, bool SPREADS>
struct SelectedDraft : DraftSums<First, Second, Real, WEIGHS, SPREADS> {
    using Sums = DraftSums<First, Second, Real, WEIGHS, SPREADS>;
    using Value = typename Sums::Value;
    using Sums::IS_INTEGER, Sums::pivot, Sums::sums;
    static constexpr bool HAS_PIVOT = SPREADS, IS_FALLIBLE = WEIGHS, HAS_LEAN_WAYS = WEIGHS,
                          REOPENS = SPREADS && Sums::IS_HALF;
    using Partial = typename Accumulator::Partial;
    using Results = SummaryResults<Value, Real, PlainRange<Value>>;
    using Spread = Moments<Value, double>;
    using Ends = Range<Value>;

    struct State {
        typename Spread::Partial moments; // whose count is the weight
        double total;                     // exact for integers without weights
        typename Ends::Partial range;
        int64_t count;
    };

    using Pivot = Value;

    __device__ __forceinline__ void open_group(Pivot given, const tm_reduce_operands &operands) {
        this->missing = Sums::missing_value(operands);
        pivot = given;
    }

    __device__ __forceinline__ Pivot better_pivot(const tm_reduce_operands &operands) const {
        const float mean = pivot + (float)Divisor(sums.weight)(sums.sum);
        return (Value)nearest_element<First>(mean, operands.selection.dtypes[0]);
    }

    __device__ __forceinline__ void open_share(const State &state, const tm_reduce_operands &operands) {
        this->missing = in_warp_register(Sums::missing_value(operands));
        pivot = SPREADS ? (Value)state.moments.pivot : 0;
    }

    __device__ __forceinline__ typename Ends::Partial range() const {
        return {Ends::Order::of(this->low), Ends::Order::of(this->high)};
    }

    TM_OPERATION State start(const tm_reduce_operands &operands) { return {{}, 0, Ends::start(operands), 0}; }

    // Plain sums of a few elements, about 0.
    struct Sample {
        Value sum = 0, count = 0;
        float squares = 0;

        template <int COUNT>
        __device__ __forceinline__ Sample(const Batch<Value, COUNT> &x, Value missing) {
            for (const Value value : x.at) {
                const bool counts = Sums::template counts_by_value<SKIPS_NAN>(value, missing);
                add_if(counts, sum, value);
                add_if(counts, count, (Value)1);
                add_product_if(counts, squares, value, value);
            }
        }

        // A double has so many digits to spare that so few can show it.
        __device__ __forceinline__ bool lies_about_zero(float most_gain) const {
            return !Sums::IS_HALF && is_zero_near<float>(count, sum, squares, 0, most_gain);
        }
    };

    // The plain mean of those that count, or else any of them, unless 0 will do. If too few count to show
    // that, those that the mask or the weights leave out are asked as well.
    template <typename Input>
    TM_OPERATION void lead(State &state, Input few, const tm_reduce_operands &operands, float most_gain) {
        constexpr int COUNT = decltype(few(Constant<0>()))::COUNT;
        const tm_dtype *dtypes = operands.selection.dtypes;
        Batch<Value, COUNT> x;
        if (dtypes[0] == tensormath::dtype_of<First>)
            read_as<First>(few(Constant<0>()), x);
        else
            read_as<Second>(few(Constant<0>()), x);
        const Value any = x[0], missing = Sums::missing_value(operands);
        const Sample all(x, missing);
        Sums::drop_unselected(x, few, missing, dtypes);
        const Sample counted(x, missing);
        const float mean = counted.count > 0 ? counted.sum * quick_inverse(counted.count) : any;
        const bool takes_zero = (counted.count < COUNT - 1 ? all : counted).lies_about_zero(most_gain);
        state.moments.pivot = takes_zero ? 0 : nearest_element<First>(mean, dtypes[0]);
    }

    TM_OPERATION bool is_about_zero(const State &state) { return !SPREADS || state.moments.pivot == 0; }

    TM_OPERATION void try_zero(State &state, float most_gain) {
        const auto &m = state.moments;
        if (SPREADS && is_zero_near(m.count, m.sum, m.squares, m.pivot, most_gain))
            state.moments = Spread::moved_to(m, 0);
    }

    TM_OPERATION void move_to_mean(State &state, const typename Spread::Partial &moments, tm_dtype dtype) {
        state.moments =
            Spread::moved_to(state.moments, nearest_element<First>(Spread::rough_mean(moments), dtype));
    }

    __device__ __forceinline__ Verdict join(State &state, const tm_reduce_operands &operands,
                                            float most_gain) const {
        const tm_dtype dtype = operands.selection.dtypes[0];
        if (!this->is_sound(dtype))
            return UNSOUND;
        const auto &before = state.moments;
        const typename Spread::Partial m = {before.count + sums.weight, before.sum + sums.sum,
                                            before.squares + sums.squares, before.pivot};
        if (SPREADS && is_pivot_too_far(m.count, m.sum, m.squares, most_gain)) {
            move_to_mean(state, m, dtype);
            return OFF_CENTRE;
        }
        state = {m, state.total + sums.total, Ends::merge(state.range, range()),
                 state.count + (uint32_t)this->count};
        return KEPT;
    }

    TM_OPERATION void absorb(State &state, const Partial &partial, const tm_reduce_operands &operands) {
        state.count += partial.count;
        if constexpr (SPREADS) {
            state.total += Spread::total(partial.moments);
            state.range = Ends::merge(state.range, partial.range);
            state.moments = merge_uneven<Spread>(state.moments, partial.moments);
            move_to_mean(state, state.moments, operands.selection.dtypes[0]);
        } else {
            state.total += partial.sum;
            state.moments.count += partial.weight;
        }
    }

    TM_OPERATION Partial settle(const State &state) {
        if constexpr (SPREADS) {
            Partial partial;
            partial.moments = Spread::tidy(state.moments);
            mend_small_mean(partial.moments, state.total);
            partial.range = state.range;
            partial.count = state.count;
            if constexpr (IS_INTEGER)
                partial.exact = Accumulator::Exact::settle((int64_t)state.total);
            return partial;
        } else if constexpr (IS_INTEGER && !WEIGHS) {
            return Accumulator::settle({(int64_t)state.total, state.count});
        } else {
            return Accumulator::totals_of(state.total, state.count, state.moments.count);
        }
    }

    // A sound draft's weight is 0, or has an inverse in range.
    struct Divisor {
        Real weight, inverse;

        __device__ __forceinline__ explicit Divisor(Real given) : weight(given) {
            if constexpr (!Sums::IS_HALF)
                inverse = WeightDivisor(weight).inverse;
            else
                inverse = quick_inverse(weight);
        }

        __device__ __forceinline__ Real operator()(Real x) const {
            return WEIGHS || IS_INTEGER ? finite_quotient(x, weight, inverse) : quotient(x, weight, inverse);
        }
    };

    // Leaves the sum of squares about the mean in `squares`.
    __device__ __forceinline__ bool conclude_one(Results &results, Real &squares, tm_dtype dtype,
                                                 float most_gain) const {
        const Divisor divide(sums.weight);
        results = {(uint32_t)this->count, {this->low, this->high}, sums.weight, sums.total};
        if constexpr (IS_INTEGER)
            results.exact = Results::Exact::settle((int32_t)sums.total);
        results.mean = divide(sums.total);
        if constexpr (!SPREADS)
            return this->is_sound(dtype);
        const Real offset = divide(sums.sum);
        squares = fma(-sums.sum, offset, sums.squares);
        results.mean = results.mean * sums.total < squares ? results.mean : pivot + offset;
        results.variance = divide(squares);
        return this->is_sound(dtype) & !(squares * most_gain < sums.squares);
    }

    // The one branch comes last, so that the groups' steps can overlap.
    template <int COUNT>
    TM_OPERATION void conclude(const SelectedDraft (&drafts)[COUNT], Results (&results)[COUNT],
                               bool (&are_kept)[COUNT], const tm_reduce_operands &operands, float most_gain) {
        Real squares[COUNT];
#pragma unroll
        for (int i = 0; i < COUNT; i++)
            are_kept[i] =
                drafts[i].conclude_one(results[i], squares[i], operands.selection.dtypes[0], most_gain);
        if (SPREADS && operands.correction != 0) {
#pragma unroll
            for (int i = 0; i < COUNT; i++)
                results[i].variance =
                    WeightDivisor(fmax(results[i].weight - operands.correction, 0.0))(squares[i]);
        }
    }
};
