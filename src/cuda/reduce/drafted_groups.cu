// The drafted kernel for short groups.
//
// A thread takes a few at once, as in short_groups.cuh. It adds them position by position, and works out
// their results from the drafts.
#include "drafted_strands.cuh"
#include "short_groups.cuh"
#include "teams.cuh"

namespace {

template <typename Draft, typename Way, int INPUTS, int GROUPS>
__device__ __forceinline__ void
draft_positions(Draft (&drafts)[GROUPS], Way way, const tm_pipelined_args &args,
                const GroupPlace<INPUTS> (&places)[GROUPS], int length, bool seeks) {
    constexpr int STEP = TM_DRAFT_UNROLL / GROUPS;
    static_assert(STEP <= 2, "one position may be left over");
    int position = 0;
    const auto take_position = [&](auto add) {
        const auto offset_in = [&](int k) { return args.inputs[k].offsets[position]; };
        typename Draft::Term terms[GROUPS];
        for_each_index<GROUPS>(
            [&](int i) { terms[i] = drafts[i].read(way, elements_at(places[i].offsets, offset_in)); });
        for_each_index<GROUPS>([&](int i) { add(drafts[i], terms[i]); });
        position++;
    };
    const auto add = [&](Draft &draft, auto term) { draft.add(way, 0, term, true, seeks); };
    for_each_index<GROUPS>([&](int i) { drafts[i].expect(way, true, length); });
    take_position([&](Draft &draft, auto term) { draft.add_pivot(way, term, seeks); });
    position = seeks;
    if (STEP == 1 || position + STEP <= length) { // a group has two elements or more
#pragma unroll 1
        do
            for_each_index<STEP>([&](int) { take_position(add); });
        while (position + STEP <= length);
    }
    if (STEP > 1 && position < length)
        take_position(add);
    for_each_index<GROUPS>([&](int i) { drafts[i].close_strands(way); });
}

template <typename Op, typename Results, int COUNT>
__device__ __forceinline__ void write_results(const Results (&results)[COUNT], const tm_pipelined_args &args,
                                              const tm_reduce_operands &operands,
                                              const GroupNumbers<COUNT> &numbers) {
    if constexpr (Op::FACTS.traits & TM_SELECTS)
        write_statistics<Op::FACTS.statistics>(results, args, operands, numbers);
    else if (args.flat_statistics == TM_WRITES(COVARIANCE)) // the usual call is spared all tests
        Results::finish(results, operands, numbers.in(operands.outputs[0], true));
    else
        write_groups<Results>(results, args, operands, numbers);
}

template <typename Op>
struct DraftedGroup {
    typename DraftOf<Op>::Results results;
    bool is_kept;
    GroupPlace<Op::INPUTS> place;
};

// It takes all that the caller holds, so that only it spills registers. The whole warp must call it: see
// "Traps in nvcc" in docs/architecture.md.
template <typename Op, int GROUPS>
__device__ __noinline__ void finish_carefully(Batch<DraftedGroup<Op>, GROUPS> groups, int64_t first_number,
                                              const tm_pipelined_args &args,
                                              const tm_reduce_operands &operands) {
#pragma unroll 1
    for (const DraftedGroup<Op> &group : groups.at) {
        if (group.is_kept)
            write_results<Op, typename DraftOf<Op>::Results, 1>({group.results}, args, operands,
                                                                {first_number, {group.place.number}});
        else
            reduce_short_groups<Op, 1>(args, operands, {group.place}, first_number);
    }
}

// A trial takes only the first few positions, and their mean becomes the pivot.
enum { TRIAL, FIRST_TRY, SECOND_TRY };

template <typename Op, int GROUPS>
__device__ __forceinline__ void
draft_short_groups(const tm_pipelined_args &args, const tm_reduce_operands &operands, unsigned way,
                   const GroupPlace<Op::INPUTS> (&places)[GROUPS], int64_t first_number) {
    using Draft = DraftOf<Op>;
    typename Draft::Pivot pivots[GROUPS] = {};
    typename Draft::Results results[GROUPS];
    bool are_kept[GROUPS], are_all_kept;
    const int first_try = Draft::REOPENS && args.trial_length > 0 ? TRIAL : FIRST_TRY;
#pragma unroll 1
    for (int turn = first_try;; turn++) {
        Draft drafts[GROUPS];
        for_each_index<GROUPS>([&](int i) { drafts[i].open_group(pivots[i], operands); });
        const int length = turn == TRIAL ? args.trial_length : args.strands;
        Draft::template choose_way<false>(
            way, [&](auto way) { draft_positions(drafts, way, args, places, length, turn == first_try); });
        if (turn == TRIAL) {
            for_each_index<GROUPS>([&](int i) { are_kept[i] = false; });
        } else {
            Draft::conclude(drafts, results, are_kept, operands, args.most_gain);
            are_all_kept = true;
            for_each_index<GROUPS>([&](int i) { are_all_kept &= are_kept[i]; });
            are_all_kept = !Draft::IS_FALLIBLE || __all_sync(~0U, are_all_kept);
            if (are_all_kept || turn == (Draft::REOPENS ? SECOND_TRY : FIRST_TRY))
                break;
        }
        for_each_index<GROUPS>(
            [&](int i) { pivots[i] = are_kept[i] ? drafts[i].pivot : drafts[i].better_pivot(operands); });
    }
    if (Draft::IS_FALLIBLE && !are_all_kept) {
        Batch<DraftedGroup<Op>, GROUPS> groups;
        for (int i = 0; i < GROUPS; i++)
            groups.at[i] = {results[i], are_kept[i], places[i]};
        return finish_carefully(groups, first_number, args, operands);
    }
    write_results<Op>(results, args, operands, numbers_of(places, first_number));
}

template <typename Op>
__global__ void __launch_bounds__(tm_drafting_warps(Op::FACTS, TM_SHORT_GROUPS) * TM_WARP_THREADS +
                                      TM_FEEDERS,
                                  TM_PIPELINED_BLOCKS)
    reduce_drafted_groups(TM_ARGUMENT(PipelinedArgsOf<Op>) given, TM_ARGUMENT(OperandsOf<Op>) passed) {
    const tm_pipelined_args &args = given.get();
    const tm_reduce_operands &operands = passed.get();
    const int steps = count_steps(args);
    const unsigned way = DraftOf<Op>::way_of(
        operands, [&](int k) { return Op::FACTS.traits & TM_TAKES_Z || operands.selection.dtypes[k] != 0; });
    if (is_feeder())
        feed_pieces<Op::INPUTS>(args, operands, steps);
    else
        read_short_groups<Op, TM_DRAFTED_GROUPS(Op::FACTS)>(
            args, operands, steps, [&](const auto &places, int64_t first_number) {
                draft_short_groups<Op>(args, operands, way, places, first_number);
            });
}

} // namespace

const void *tm_drafted_groups_kernel(int id, int) {
    return for_operator<TM_DRAFTED>(id, [](auto op) -> const void * {
        using Op = decltype(op);
        if constexpr (TM_DRAFTS_SHORT_GROUPS(Op::FACTS))
            return address_of(reduce_drafted_groups<Op>);
        else
            return nullptr;
    });
}
