// How a thread of the drafted kernel adds its share of a piece, strand by strand.
#pragma once

#include "cuda/operators/covariance_draft.cuh"
#include "cuda/operators/double_draft.cuh"
#include "cuda/operators/selected_draft.cuh"
#include "strands.cuh"

// The draft for an operator, by the accumulator that it derives from.
template <typename T>
CovarianceDraft<T> draft_for(const Covariance<T> &);
template <bool WEIGHS>
SelectedDraft<SelectedSum<float, WEIGHS>, __half, __nv_bfloat16, float, WEIGHS, false>
draft_for(const SelectedSum<float, WEIGHS> &);
SelectedDraft<SelectedSum<double, true>, int16_t, uint16_t, double, true, false>
draft_for(const SelectedSum<double, true> &);
SelectedDraft<SelectedIntegerSum, int16_t, uint16_t, double, false, false>
draft_for(const SelectedIntegerSum &);

template <typename Value, typename Real, typename First, typename Second = First>
using SummaryDraft = SelectedDraft<WeightedSummary<Value, Real>, First, Second, Real, true, true>;
SummaryDraft<float, float, __half, __nv_bfloat16> draft_for(const WeightedSummary<float, float> &);
SummaryDraft<float, double, float> draft_for(const WeightedSummary<float, double> &);
DoubleDraft draft_for(const WeightedSummary<double> &);
SummaryDraft<int32_t, double, int16_t, uint16_t> draft_for(const WeightedSummary<int32_t, double> &);

// A summary of one of the two 16-bit floats.
template <typename Op, typename T>
struct OfOneHalf : Op {};
template <typename Op, typename T>
SummaryDraft<float, float, T> draft_for(const OfOneHalf<Op, T> &);

template <typename Op>
using DraftOf = decltype(draft_for(Op()));

// The operator with a state of drafts.
template <typename Op>
struct Drafting : Op {
    using Draft = DraftOf<Op>;
    struct State {
        typename Draft::State kept;
        int32_t has_pivot; // a bool would take instructions to pack
    };

    TM_OPERATION State start(const tm_reduce_operands &operands) { return {Draft::start(operands), 0}; }
    TM_OPERATION void begin_piece(State &) {}
    TM_OPERATION typename Op::Partial settle(const State &state) { return Draft::settle(state.kept); }
};

// Reads by the address as it is, so that the instruction can add an offset that the warp shares.
struct AddressedElement : BatchShape<1, 1> {
    int32_t address;

    template <typename T>
    __device__ __forceinline__ Batch<T, 1> get() const {
        if constexpr (sizeof(T) == 8) {
            T value;
            asm volatile("ld.shared.f64 %0, [%1];" : "=d"(value) : "r"(address));
            return {{value}};
        } else {
            return {{get_word<T>()}};
        }
    }

    template <typename T>
    __device__ __forceinline__ T get_word() const {
        int32_t word;
        if constexpr (sizeof(T) == 4)
            asm volatile("ld.shared.b32 %0, [%1];" : "=r"(word) : "r"(address));
        else if constexpr (std::is_same_v<T, int16_t>)
            asm volatile("ld.shared.s16 %0, [%1];" : "=r"(word) : "r"(address));
        else if constexpr (sizeof(T) == 2)
            asm volatile("ld.shared.u16 %0, [%1];" : "=r"(word) : "r"(address));
        else
            asm volatile("ld.shared.u8 %0, [%1];" : "=r"(word) : "r"(address));
        using Bits = std::conditional_t<std::is_integral_v<T>, T, Word<sizeof(T)>>;
        __builtin_assume(sizeof(T) == 4 || word == (Bits)word);
        return bits_as<T>((Bits)word);
    }
};

// The elements at some addresses, each moved by offset_in(input), for a draft to read.
template <int INPUTS, typename OffsetIn>
__device__ __forceinline__ auto elements_at(const int32_t (&addresses)[INPUTS], OffsetIn offset_in) {
    return [&, offset_in](auto k) { return AddressedElement{{}, addresses[k.value] + offset_in(k.value)}; };
}

// From one of a lane's elements to each of its next. Were they arguments, every loop would load them anew.
template <int INPUTS>
struct Offsets {
    int32_t ahead[INPUTS][TM_DRAFT_UNROLL];

    __device__ __forceinline__ explicit Offsets(const tm_pipelined_args &args) {
        for (int k = 0; k < INPUTS; k++)
            for (int i = 0; i < TM_DRAFT_UNROLL; i++)
                ahead[k][i] = in_warp_register((i + 1) * args.lanes.count.value * args.inputs[k].step_bytes);
    }
};

// The lanes of a warp keep in step, as only then do the offsets stay in its own registers. So a lane that has
// no strand left reads the last one, and counts none of it. All lanes have the `fewest` elements of a strand.
template <typename Draft, typename Way, int INPUTS>
__device__ __forceinline__ void draft_strands(Draft &draft, Way way, const tm_pipelined_args &args,
                                              const tm_reduce_operands &operands, Strands<INPUTS> strands,
                                              const Offsets<INPUTS> &offsets, int fewest) {
    static_assert(TM_DRAFT_UNROLL == 4);
    const int quads = in_warp_register(fewest >> 2), singles = in_register(strands.turns - (fewest & ~3));
#pragma unroll 1
    for (bool goes_on = true; goes_on;) {
        int32_t addresses[INPUTS];
        strands.or_last().find_starts(addresses);
        const bool counts =
            draft.open_strand(way, elements_at(addresses, [](int) { return 0; }), strands.exists(), operands);
        draft.expect(way, counts, strands.turns);
        const auto add = [&](auto count) {
            typename Draft::Term terms[count.value];
            for_each_index<count.value>([&](int i) {
                const auto offset_in = [&](int k) { return i > 0 ? offsets.ahead[k][i - 1] : 0; };
                terms[i] = draft.read(way, elements_at(addresses, offset_in));
            });
            for (int k = 0; k < INPUTS; k++)
                addresses[k] = in_register(addresses[k] + offsets.ahead[k][count.value - 1]);
            for_each_index<count.value>([&](int i) { draft.add(way, i % 2, terms[i], counts, false); });
        };
#pragma unroll 1
        for (int left = quads; left != 0; left--)
            add(Constant<TM_DRAFT_UNROLL>());
#pragma unroll 1
        for (int left = singles; left != 0; left--)
            add(Constant<1>());
        strands.next(args);
        goes_on = __any_sync(~0U, strands.exists());
        if (Draft::scales_strands(Way::value) && (args.scales_strands || !goes_on))
            draft.close_strands(way);
    }
    if (!Draft::scales_strands(Way::value))
        draft.close_strands(way);
}

// A job's first pivot comes from the last few elements of the thread's first strand.
template <typename Draft, int INPUTS>
__device__ __forceinline__ void find_first_pivot(typename Draft::State &state, const tm_pipelined_args &args,
                                                 const tm_reduce_operands &operands,
                                                 const Strands<INPUTS> &strands) {
    int32_t starts[INPUTS];
    strands.find_starts(starts);
    const auto few = [&](auto k) {
        const tm_pipelined_input &input = args.inputs[k.value];
        return StrandRun<TM_PIPELINED_TAIL, false>{
            {}, input.offsets, in_register(starts[k.value] + (strands.turns - 1) * input.turn_bytes)};
    };
    Draft::lead(state, few, operands, args.most_gain);
}

// By the operator's own steps. Single elements need the fewest registers.
template <typename Op>
__device__ __forceinline__ typename Op::Partial add_carefully(const tm_pipelined_args &args,
                                                              const tm_reduce_operands &operands,
                                                              Strands<Op::INPUTS> strands) {
    typename Op::State state = Op::start(operands);
#pragma unroll 1
    for (; strands.exists(); strands.next(args)) {
#pragma unroll 1
        for (int turn = 0; turn < strands.turns; turn++) {
            int32_t starts[Op::INPUTS];
            strands.find_starts(starts);
            const auto element = [&](auto k) {
                return SharedElement{{}, starts[k.value] + turn * args.inputs[k.value].turn_bytes};
            };
            Op::template add_run<1>(state, 1, Op::Map::read(element, operands), nullptr);
        }
    }
    return Op::settle(state);
}

// A warp makes no more lean drafts once one has been unsound. A lane's bits must not depend on the others, as
// another block may have the same group in other company.
template <typename Op>
__device__ __forceinline__ void
draft_share(typename Drafting<Op>::State &state, const tm_pipelined_args &args,
            const tm_reduce_operands &operands, unsigned way, bool &may_be_lean,
            const Offsets<Op::INPUTS> &offsets, const Share<Op::INPUTS> &share) {
    using Draft = DraftOf<Op>;
    const Strands<Op::INPUTS> all = share.strands();
    bool is_due = all.exists() & (all.turns > 0);
    if (!__any_sync(~0U, is_due))
        return;
    if constexpr (Draft::HAS_PIVOT) {
        if (is_due && !state.has_pivot) {
            find_first_pivot<Draft>(state.kept, args, operands, all);
            state.has_pivot = 1;
        }
    }
    bool is_lean = false;
    if constexpr (Draft::HAS_LEAN_WAYS)
        is_lean = may_be_lean && __all_sync(~0U, !is_due || Draft::is_about_zero(state.kept));
    Verdict verdict = KEPT;
#pragma unroll 1
    for (int tries = 0;; is_lean = false) {
        Draft draft;
        draft.open_share(state.kept, operands);
        Strands<Op::INPUTS> strands = all;
        strands.at = is_due ? strands.at : strands.end;
        const auto add = [&](auto is_lean) {
            Draft::template choose_way<is_lean.value>(way, [&](auto way) {
                draft_strands(draft, way, args, operands, strands, offsets, share.piece.turns.fewest);
            });
        };
        if (is_lean)
            add(Constant<Draft::HAS_LEAN_WAYS>());
        else
            add(Constant<false>());
        if (is_due)
            verdict = draft.join(state.kept, operands, args.most_gain);
        const bool is_doubted = is_lean & (verdict == UNSOUND);
        is_due = is_doubted || (Draft::HAS_PIVOT && verdict == OFF_CENTRE && tries++ == 0);
        if (!Draft::IS_FALLIBLE || !__any_sync(~0U, is_due))
            break;
        may_be_lean &= !__any_sync(~0U, is_doubted);
    }
    if constexpr (Draft::IS_FALLIBLE)
        if (verdict != KEPT)
            Draft::absorb(state.kept, add_carefully<Op>(args, operands, share.strands()), operands);
    if constexpr (Draft::HAS_LEAN_WAYS)
        if (!Draft::is_about_zero(state.kept) && share.piece.finished_split < 0)
            Draft::try_zero(state.kept, args.most_gain);
}
