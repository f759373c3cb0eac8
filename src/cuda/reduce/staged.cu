// Reduces groups of a few elements, by way of shared memory.
//
// A block copies a tile of whole groups to shared memory. Threads take turns along its bundles: a few groups
// that lie alike in every bundle. Those are reduced side by side, so that they share the cost of being found,
// of the loop and of choosing the output's type.
#include "cuda/device/unaligned.cuh"
#include "cuda/operators/brief_moments.cuh"
#include "cuda/operators/brief_range.cuh"
#include "cuda/tile/stage.cuh"
#include "structs.cuh"

namespace {

using Group = tm_staged_group;

// In 32 bits, which takes half the instructions of a Place.
template <int GROUPS>
__device__ __forceinline__ void locate_bundle(const tm_staged_args &args, Group first, uint32_t index,
                                              Group (&groups)[GROUPS]) {
    const auto move = [&](int, uint32_t steps, const auto &axis) {
        first = {first.address + steps * (uint32_t)axis.source, first.number + steps * (uint32_t)axis.number};
    };
    uint32_t indices[] = {index};
    move(0, index, args.kept);
    for_each_jump(args.kept, indices, move);
    groups[0] = first;
    for (int i = 1; i < GROUPS; i++)
        groups[i] = {first.address + args.members[i].address, first.number + args.members[i].number};
}

// In one instruction for an unsigned byte too, where the compiler would shift it and then mask it.
template <typename T, int COUNT>
__device__ __forceinline__ T unpack(const Vector<T, COUNT> &elements, int index) {
    if constexpr (std::is_same_v<T, uint8_t> && COUNT == 4) {
        const uint32_t byte = __byte_perm(bits_as<uint32_t>(elements), 0, 0x4440 + index);
        __builtin_assume(byte <= UINT8_MAX);
        return byte;
    } else {
        return elements.at[index];
    }
}

// Adds a run of positions, from `first` to `end` - 1. One read gives COUNT positions, or one of ACROSS
// groups. After the first one or two reads it takes them in pairs.
template <typename Op, int COUNT, int ACROSS, int GROUPS>
__device__ __forceinline__ void add_positions(const tm_staged_args &args, const Group (&groups)[GROUPS],
                                              typename Op::State (&states)[GROUPS], uint32_t first,
                                              uint32_t end) {
    using T = typename Op::Element;
    using Elements = Vector<T, COUNT * ACROSS>;
    const auto read = [](int32_t address) {
        if constexpr (ACROSS > 1)
            return bits_as<Elements>(unaligned_word(address));
        else
            return bits_as<Elements>(shared_at<Word<sizeof(Elements)>>(address));
    };
    typename Op::Run runs[GROUPS];
    const auto add_at = [&](int32_t offset, bool opens) {
        for (int i = 0; i < GROUPS; i += ACROSS) {
            const Elements elements = read(groups[i].address + offset);
            for (int k = 0; k < COUNT * ACROSS; k++) {
                const int group = i + k % ACROSS;
                const auto term = Op::Map::term(unpack(elements, k));
                if (opens && k < ACROSS)
                    runs[group] = Op::open(states[group], term);
                Op::add(runs[group], term);
            }
        }
    };
    add_at(first ? args.offsets[first] : 0, true);
    const bool is_even = (end - first) % (2 * COUNT) == 0;
    if (is_even)
        add_at(args.offsets[first + COUNT], false);
#pragma unroll 1
    for (uint32_t position = first + (COUNT << is_even); position < end; position += 2 * COUNT) {
        add_at(args.offsets[position], false);
        add_at(args.offsets[position + COUNT], false);
    }
    for (int i = 0; i < GROUPS; i++)
        Op::close(states[i], runs[i], end - first, [](int position) { return position; });
}

template <typename Op, int GROUPS>
__device__ __forceinline__ void reduce_groups(const tm_staged_args &args, const tm_reduce_operands &operands,
                                              const Group (&groups)[GROUPS],
                                              typename Op::Partial (&partials)[GROUPS]) {
    constexpr int SIZE = sizeof(typename Op::Element),
                  PER_WORD = SIZE < TM_BANK_BYTES ? TM_BANK_BYTES / SIZE : 1;
    constexpr bool HAS_SEVERAL_RUNS = TM_LONGEST_STAGED_GROUP(Op::FACTS) > Op::FACTS.longest_run;
    typename Op::State states[GROUPS];
    for (auto &state : states)
        state = Op::start(operands);
    const auto add_run_from = [&](uint32_t first) {
        const uint32_t end =
            HAS_SEVERAL_RUNS ? min(first + Op::FACTS.longest_run, args.positions) : args.positions;
        if (PER_WORD > 1 && args.reading == TM_WORD_OF_POSITIONS)
            add_positions<Op, PER_WORD, 1>(args, groups, states, first, end);
        else if (TM_READS_WORDS_OF_GROUPS(Op::FACTS, SIZE) && args.reading == TM_WORD_OF_GROUPS)
            add_positions<Op, 1, PER_WORD>(args, groups, states, first, end);
        else
            add_positions<Op, 1, 1>(args, groups, states, first, end);
        return end;
    };
#pragma unroll 1
    for (uint32_t next = add_run_from(0); HAS_SEVERAL_RUNS && next < args.positions;)
        next = add_run_from(next);
    for (int i = 0; i < GROUPS; i++)
        partials[i] = Op::settle_one_run(states[i]);
}

// An operator with another accumulator.
template <typename Op, typename AccumulatorStep>
struct StandIn : Operator<typename Op::Map, AccumulatorStep> {
    static constexpr tm_operator FACTS = Op::FACTS;
    static constexpr int MOST_OUTPUTS = Op::MOST_OUTPUTS < 2 ? Op::MOST_OUTPUTS : 2;
};

template <typename Op, bool IS_MIN>
using OneEnd = StandIn<Op, BriefRange<typename Op::Element, IS_MIN>>;

// One that must see whole runs has a shortcut that need not. It seldom fails to give the same result.
template <typename Op>
__device__ auto quickest_form() {
    if constexpr (Op::READS_RUNS) {
        static_assert(Op::LONGEST_RUN <= Op::Shortcut::LONGEST_RUN);
        return StandIn<Op, typename Op::Shortcut>();
    } else if constexpr (TM_HAS_BRIEF_MOMENTS(Op::FACTS)) {
        return StandIn<Op, decltype(brief_moments_for(Op()))>();
    } else {
        return Op();
    }
}

template <typename Op>
__device__ __noinline__ void reduce_the_long_way(const tm_staged_args &args,
                                                 const tm_reduce_operands &operands, int32_t origin,
                                                 int64_t number) {
    typename Op::State state = Op::start(operands);
#pragma unroll 1
    for (uint32_t position = 0; position < args.positions; position++) {
        const auto term = Op::Map::term(shared_at<typename Op::Element>(origin + args.offsets[position]));
        Op::template add_run<1>(
            state, 1, [&](int) { return term; }, nullptr);
    }
    write_outputs<Op, 1>({Op::settle(state)}, operands, {number});
}

template <typename Op, typename Quick, int GROUPS>
__device__ __forceinline__ void reduce_bundles(const tm_staged_args &args, const tm_reduce_operands &operands,
                                               int32_t origin, uint32_t first_number) {
    const uint32_t skipped = (args.first.base + args.first.step * first_number) & args.first.mask;
    const uint32_t lane = in_register(threadIdx.x % TM_WARP_THREADS);
    for (uint32_t first = my_warp() * TM_WARP_THREADS; first < args.bundles; first += TM_BLOCK_THREADS) {
        Group groups[GROUPS];
        typename Quick::Partial partials[GROUPS];
        int64_t numbers[GROUPS];
        // A thread past the end repeats the last bundle, and writes the same bits again.
        const uint32_t index = min(first + lane, args.bundles - 1) + skipped;
        locate_bundle(args, {(uint32_t)origin, first_number}, min(index, index - args.bundles), groups);
        reduce_groups<Quick>(args, operands, groups, partials);
        for (int i = 0; i < GROUPS; i++)
            numbers[i] = groups[i].number;
        if constexpr (Op::READS_RUNS) {
            bool suffices = true;
            for (const auto &partial : partials)
                suffices &= Quick::suffices(partial, operands);
            for (int i = 0; i < GROUPS && !suffices; i++)
                reduce_the_long_way<Op>(args, operands, groups[i].address, numbers[i]);
            if (!suffices)
                continue;
        }
        if constexpr (TM_MAY_WRITE_STRUCTS(Op::FACTS)) {
            if (args.structs.words.value > 0) {
                write_structs<Op>(partials, args.structs, operands, numbers);
                continue;
            }
        }
        write_outputs<Quick>(partials, operands, numbers);
    }
}

// On a multiprocessor: as many as spill little.
template <typename Op, int GROUPS>
constexpr int STAGED_BLOCKS = Op::MOST_OUTPUTS > 3
                                  ? (sizeof(typename Op::Partial) <= 40 && !Op::READS_RUNS ? 3 : 2)
                              : Op::FACTS.traits &TM_ONLY_ADDS &&
                                      sizeof(typename Op::Partial) <= 8 && GROUPS == TM_STAGED_GROUPS
                                  ? AT_MOST_RESIDENT(5)
                                  : 4;

template <typename Op, int GROUPS>
__global__ void __launch_bounds__(TM_BLOCK_THREADS, STAGED_BLOCKS<Op, GROUPS>)
    reduce_staged(TM_ARGUMENT(tm_staged_args) args, TM_ARGUMENT(OperandsOf<Op>) passed) {
    const tm_reduce_operands &operands = passed.get();
    const Place tile = locate_tile(args.tiles, blockIdx.x).place;
    take_turn(operands.starts_next_early);
    const int32_t origin = stage_tile(args.stage, operands.inputs[0], tile.source, shared_start());
    await_copies();
    const uint32_t first_number = (uint32_t)tile.number;
    if constexpr (!TM_HAS_BRIEF_RANGE(Op::FACTS))
        reduce_bundles<Op, decltype(quickest_form<Op>()), GROUPS>(args, operands, origin, first_number);
    else if (operands.outputs[0].statistic == TM_STAT_MIN)
        reduce_bundles<Op, OneEnd<Op, true>, GROUPS>(args, operands, origin, first_number);
    else
        reduce_bundles<Op, OneEnd<Op, false>, GROUPS>(args, operands, origin, first_number);
}

} // namespace

const void *tm_staged_kernel(int id, int variant) {
    return for_operator<TM_STAGED>(id, [variant](auto op) {
        using Op = decltype(op);
        if constexpr (TM_HAS_DOUBLE_BUNDLES(Op::FACTS))
            return pick(variant, reduce_staged<Op, TM_STAGED_GROUPS>,
                        reduce_staged<Op, TM_MOST_STAGED_GROUPS>);
        else
            return pick(variant, reduce_staged<Op, TM_STAGED_GROUPS>);
    });
}
