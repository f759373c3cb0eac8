// How a thread of the drafted kernel adds its share of a piece, strand by strand.
#pragma once

#include "cuda/operators/covariance_draft.cuh"
#include "cuda/operators/selected_draft.cuh"
#include "strands.cuh"

// The draft for an operator, by the accumulator that it derives from.
template <typename T>
CovarianceDraft<T> draft_for(const Covariance<T> &);
template <typename Real, bool WEIGHS>
SelectedDraft<SelectedSum<Real, WEIGHS>, std::conditional_t<sizeof(Real) == 4, float, int32_t>, WEIGHS, false>
draft_for(const SelectedSum<Real, WEIGHS> &);
SelectedDraft<SelectedIntegerSum, int32_t, false, false> draft_for(const SelectedIntegerSum &);
template <typename Value, typename Real>
SelectedDraft<WeightedSummary<Value, Real>, Value, true, true>
draft_for(const WeightedSummary<Value, Real> &);

template <typename Op>
using DraftOf = decltype(draft_for(Op()));

// The operator with a state of drafts.
template <typename Op>
struct Drafting : Op {
    using Draft = DraftOf<Op>;
    struct State {
        typename Draft::State kept;
        bool has_pivot;
    };

    TM_OPERATION State start(const tm_reduce_operands &operands) { return {Draft::start(operands), false}; }
    TM_OPERATION void begin_piece(State &) {}
    TM_OPERATION typename Op::Partial settle(const State &state) { return Draft::settle(state.kept); }
};

// Reads by the address as it is, so that the instruction can add an offset that the warp shares.
struct AddressedElement : BatchShape<1, 1> {
    int32_t address;

    template <typename T>
    __device__ __forceinline__ Batch<T, 1> get() const {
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
        return {{bits_as<T>((Bits)word)}};
    }
};

// The elements at some addresses, each moved by offset_in(input), for a draft to read.
template <int INPUTS, typename OffsetIn>
__device__ __forceinline__ auto elements_at(const int32_t (&addresses)[INPUTS], OffsetIn offset_in) {
    return [&, offset_in](auto k) { return AddressedElement{{}, addresses[k.value] + offset_in(k.value)}; };
}

template <typename Draft, typename Way, int INPUTS>
__device__ __forceinline__ void draft_strands(Draft &draft, Way way, const tm_pipelined_args &args,
                                              const tm_reduce_operands &operands, Strands<INPUTS> strands) {
#pragma unroll 1
    for (; strands.exists(); strands.next(args)) {
        int32_t addresses[INPUTS];
        strands.find_starts(addresses);
        if (!draft.open_strand(way, elements_at(addresses, [](int) { return 0; }), operands))
            continue;
        const auto add = [&](auto count) {
            typename Draft::Term terms[count.value];
            for_each_index<count.value>([&](int i) {
                const auto offset_in = [&](int k) { return i > 0 ? args.inputs[k].ahead[i - 1] : 0; };
                terms[i] = draft.read(way, elements_at(addresses, offset_in));
            });
            for (int k = 0; k < INPUTS; k++)
                addresses[k] = in_register(addresses[k] + args.inputs[k].ahead[count.value - 1]);
            for_each_index<count.value>([&](int i) { draft.template add<false>(way, i % 2, terms[i]); });
        };
        static_assert(TM_DRAFT_UNROLL == 4);
#pragma unroll 1
        for (int left = strands.turns; left >= 4; left -= 4)
            add(Constant<4>());
        if (strands.turns & 2)
            add(Constant<2>());
        if (strands.turns & 1)
            add(Constant<1>());
        draft.close_strand(way);
    }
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
    Draft::lead(state, few, operands);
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

template <typename Op>
__device__ __forceinline__ void draft_share(typename Drafting<Op>::State &state,
                                            const tm_pipelined_args &args, const tm_reduce_operands &operands,
                                            unsigned way, const Share<Op::INPUTS> &share) {
    using Draft = DraftOf<Op>;
    if (!share.strands().exists())
        return;
    if constexpr (Draft::HAS_PIVOT)
        if (!state.has_pivot)
            find_first_pivot<Draft>(state.kept, args, operands, share.strands());
    state.has_pivot = true;
    Verdict verdict;
#pragma unroll 1
    for (bool may_retry = Draft::HAS_PIVOT;; may_retry = false) {
        Draft draft;
        draft.open_share(state.kept, operands);
        const Strands<Op::INPUTS> strands = share.strands();
        Draft::choose_way(way, [&](auto way) { draft_strands(draft, way, args, operands, strands); });
        verdict = draft.join(state.kept, operands, args.most_gain);
        if (verdict != OFF_CENTRE || !may_retry)
            break;
    }
    if constexpr (Draft::IS_FALLIBLE)
        if (verdict != KEPT)
            Draft::absorb(state.kept, add_carefully<Op>(args, operands, share.strands()), operands);
}
