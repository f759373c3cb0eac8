// Reduces groups of a few elements, by way of shared memory.
//
// A block copies a tile of whole groups to shared memory. Each thread reduces four groups side by side, so
// that they share the cost of the loop and of choosing the output's type. A warp's groups are
// consecutive; each thread takes every 32nd, or four adjacent ones if that spares it bank conflicts.
#include "cuda/tile/stage.cuh"
#include "structs.cuh"

namespace {

constexpr int GROUPS = TM_STAGED_GROUPS;

struct Group {
    uint32_t address, number;
};

// In 32 bits, which takes half the instructions of a Place.
__device__ __forceinline__ void locate_groups(const tm_jump_map &map, Group first,
                                              uint32_t (&indices)[GROUPS], Group (&groups)[GROUPS]) {
    const auto moved_by = [](Group group, uint32_t steps, const auto &axis) {
        return Group{group.address + steps * (uint32_t)axis.source,
                     group.number + steps * (uint32_t)axis.number};
    };
    for (int i = 0; i < GROUPS; i++)
        groups[i] = moved_by(first, indices[i], map);
    for_each_jump(map, indices, [&](int i, uint32_t laps, const tm_map_axis &jump) {
        groups[i] = moved_by(groups[i], laps, jump);
    });
}

// Reads COUNT elements at a time.
template <typename Op, int COUNT>
__device__ __forceinline__ void add_groups(const tm_staged_args &args, const Group (&groups)[GROUPS],
                                           typename Op::State (&states)[GROUPS],
                                           typename Op::Run (&runs)[GROUPS]) {
    using T = typename Op::Element;
    const auto add_at = [&](int i, int32_t offset, bool opens) {
        const auto elements =
            bits_as<Vector<T, COUNT>>(shared_at<Word<COUNT * sizeof(T)>>(groups[i].address + offset));
        if (opens)
            runs[i] = Op::open(states[i], Op::Map::term(elements.at[0]));
        for (const T element : elements.at)
            Op::add(runs[i], Op::Map::term(element));
    };
    for (int i = 0; i < GROUPS; i++)
        add_at(i, 0, true);
#pragma unroll(COUNT > 1 ? 1 : 2)
    for (uint32_t position = COUNT; position < args.positions; position += COUNT)
        for (int i = 0; i < GROUPS; i++)
            add_at(i, args.offsets[position], false);
}

template <typename Op>
__device__ __forceinline__ void reduce_groups(const tm_staged_args &args, const tm_reduce_operands &operands,
                                              const Group (&groups)[GROUPS],
                                              typename Op::Partial (&partials)[GROUPS]) {
    constexpr int SIZE = sizeof(typename Op::Element),
                  PER_WORD = SIZE < TM_BANK_BYTES ? TM_BANK_BYTES / SIZE : 1;
    typename Op::State states[GROUPS];
    typename Op::Run runs[GROUPS];
    for (auto &state : states)
        state = Op::start(operands);
    if (PER_WORD > 1 && args.reads_words)
        add_groups<Op, PER_WORD>(args, groups, states, runs);
    else
        add_groups<Op, 1>(args, groups, states, runs);
    for (int i = 0; i < GROUPS; i++) {
        Op::close(states[i], runs[i], args.positions, [](int position) { return position; });
        partials[i] = Op::settle_one_run(states[i]);
    }
}

// An operator that must see whole runs has a shortcut that need not. It seldom fails to give the same result.
template <typename Op>
struct ShortcutOf : Operator<typename Op::Map, typename Op::Shortcut> {
    static constexpr int MOST_OUTPUTS = 2;
    static_assert(Op::LONGEST_RUN <= Op::Shortcut::LONGEST_RUN);
};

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

// On a multiprocessor: as many as spill little.
template <typename Op>
constexpr int STAGED_BLOCKS = Op::MOST_OUTPUTS > 3
                                  ? (sizeof(typename Op::Partial) <= 40 && !Op::READS_RUNS ? 3 : 2)
                              : Op::FACTS.traits &TM_ONLY_ADDS && sizeof(typename Op::Partial) <= 8
                                  ? AT_MOST_RESIDENT(5)
                                  : 4;

template <typename Op>
__global__ void __launch_bounds__(TM_BLOCK_THREADS, STAGED_BLOCKS<Op>)
    reduce_staged(TM_ARGUMENT(tm_staged_args) args, TM_ARGUMENT(OperandsOf<Op>) passed) {
    const tm_reduce_operands &operands = passed.get();
    using Quick = std::conditional_t<Op::READS_RUNS, ShortcutOf<Op>, Op>;
    const Place tile = locate_tile(args.tiles, blockIdx.x).place;
    take_turn(operands.starts_next_early);
    const int32_t origin = stage_tile(args.stage, operands.inputs[0], tile.source, shared_start());
    await_copies();

    const uint32_t lane = threadIdx.x % TM_WARP_THREADS;
    const uint32_t mine = in_register(args.groups_are_adjacent ? lane * GROUPS : lane);
    const uint32_t apart = in_register(args.groups_are_adjacent ? 1 : TM_WARP_THREADS);
    for (uint32_t first = my_warp() * TM_WARP_THREADS * GROUPS; first < args.groups;
         first += TM_BLOCK_THREADS * GROUPS) {
        // A thread past the end repeats the last group, and writes the same bits again.
        uint32_t indices[GROUPS];
        Group groups[GROUPS];
        typename Quick::Partial partials[GROUPS];
        int64_t numbers[GROUPS];
        for (int i = 0; i < GROUPS; i++)
            indices[i] = min(first + mine + i * apart, args.groups - 1);
        locate_groups(args.kept, {(uint32_t)origin, (uint32_t)tile.number}, indices, groups);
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

} // namespace

const void *tm_staged_kernel(int id, int variant) {
    return for_operator<TM_STAGED>(id, [variant](auto op) {
        using Op = decltype(op);
        return pick(variant, reduce_staged<Op>);
    });
}
