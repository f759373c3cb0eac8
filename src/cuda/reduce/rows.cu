// Reduces groups that consist of contiguous rows.
//
// A team of 1 to 256 threads takes a group, or one split of it. The aligned vectors of all its rows are
// numbered in one sequence, and the lanes take turns along it, a step of a few vectors at a time. The few
// elements before and after a row's vectors are read singly, in the step where the row starts. Splits take
// turns by steps too. Consecutive blocks take what is adjacent in memory: the next split, or the next groups.
// Other inputs follow x's vectors. For totals, the last blocks may have wider teams than the usual ones.
// With little data, the splits of a group run as a cluster and fold themselves.
#include "cluster_fold.cuh"
#include "cuda/operators/words.cuh"
#include "row_vectors.cuh"

namespace {

// Adds the single elements of the rows that start among vectors `begin` to `end` - 1.
template <typename Op>
__device__ __forceinline__ void
add_leftovers(typename Op::State &state, const tm_rows_args &args, const tm_reduce_operands &operands,
              const tm_region (&groups)[Op::INPUTS], uint32_t begin, uint32_t end, Team team) {
    constexpr int SIZE = sizeof(typename Op::Element);
    const auto leftovers_before = [&](uint32_t vector) {
        const Division d = divide(vector, args.vectors_per_row);
        return (d.quotient + (d.remainder > 0)) * args.leftovers_per_row.value;
    };
    const uint32_t lanes = min(end - begin, team.size), last = leftovers_before(end);
#pragma unroll 1
    for (uint32_t i = leftovers_before(begin) + team.lane; i < last; i += lanes) {
        const Division leftover = divide(i, args.leftovers_per_row);
        const uint32_t vector = leftover.quotient * args.vectors_per_row.value;
        const Place row = locate(args.inputs[0].vectors, vector);
        int64_t along = leftover.remainder;
        along += along * SIZE < head_bytes(groups[0], row.source)
                     ? 0
                     : (int64_t)args.vectors_per_row.value * (TM_VECTOR_BYTES / SIZE);
        const auto input = [&](auto k) {
            const tm_rows_input &rows = args.inputs[k.value];
            return SingleElements<1>{{},
                                     groups[k.value],
                                     {k.value == 0
                                          ? row.source + along * SIZE
                                          : locate(rows.vectors, vector).source + along * rows.stride}};
        };
        Op::template add_run<1>(state, 1, Op::Map::read(input, operands),
                                [&](int) { return row.position + along * args.position_step; });
    }
}

template <typename Op, int VARIANT>
__device__ __forceinline__ void
add_rows(typename Op::State &state, const tm_rows_args &args, const tm_reduce_operands &operands,
         const tm_region (&groups)[Op::INPUTS], int team_shift, uint32_t split) {
    const Team team = my_team(team_shift);
    constexpr int SIZE = sizeof(typename Op::Element), WIDTH = TM_VECTOR_BYTES / SIZE;
    constexpr int LOADS = VARIANT == TM_SHORT_ROWS ? TM_FEW_ROW_LOADS : TM_ROW_LOADS(Op::FACTS, SIZE);
    constexpr int RUN_VECTORS = TM_RUN_LENGTH / WIDTH < LOADS ? TM_RUN_LENGTH / WIDTH : LOADS;
    const uint32_t stride = LOADS * team.size, end = args.vectors;
    const auto position_of = [&](uint32_t index, int slot) {
        const Place vector = locate(args.inputs[0].vectors, index);
        return vector.position + (head_bytes(groups[0], vector.source) / SIZE + slot) * args.position_step;
    };
    // Reading starts at the first whole cache line, and goes around, so that no load straddles two lines.
    const uint32_t line_mask = VARIANT == TM_ANY_ROWS ? args.line_mask : 0;
    const uint32_t skipped =
        (-address_bits(groups[0], head_bytes(groups[0], 0)) & line_mask) / TM_VECTOR_BYTES;

    for (uint32_t begin = split * stride; begin + team.lane < end; begin += gridDim.y * stride) {
        // A load past the end repeats the last vector, and is not added.
        const uint32_t first = begin + team.lane;
        const auto input = [&](auto k) {
            const tm_rows_input &rows = args.inputs[k.value];
            Vectors<WIDTH, LOADS, k.value == 0> vectors = {
                {k.value > 0 && rows.stride == 0},
                args.reads_bursts && TM_ROWS_MAY_READ_BURSTS(Op::FACTS),
                !Op::READS_RUNS && end - begin <= TM_FEW_ROW_LOADS * team.size};
            const uint32_t bytes = k.value == 0 ? TM_VECTOR_BYTES : WIDTH * rows.stride;
            const GroupVectors group = {rows.vectors, groups[k.value], bytes};
            if ((Op::READS_RUNS || TM_TAKES_WORDS(Op::FACTS)) && Op::INPUTS == 1 &&
                rows.vectors.jump_count == 0 && first + skipped + (LOADS - 1) * team.size < end) {
                group.locate_evenly(first + skipped, team.size, vectors.places);
                return vectors;
            }
            uint32_t indices[LOADS];
            for (int i = 0; i < LOADS; i++) {
                const uint32_t index = min(first + skipped + i * team.size, end - 1 + skipped);
                indices[i] = min(index, index - end);
            }
            group.locate(indices, vectors.places);
            return vectors;
        };
        const auto add_singles = [&] {
            if (VARIANT == TM_ANY_ROWS && args.leftovers > 0)
                add_leftovers<Op>(state, args, operands, groups, begin, min(begin + stride, end), team);
        };
        const auto position_from = [&](int run) {
            return [&, run](int i) { return position_of(first + (run + i / WIDTH) * team.size, i % WIDTH); };
        };
        const int loaded = ((end - 1 - first) >> team_shift) + 1;
        if constexpr (TM_TAKES_WORDS(Op::FACTS)) {
            const auto batch = input(Constant<0>()).template get<typename Op::Element>();
            // While the vectors load, but for moments, which need those to find a pivot.
            constexpr bool SINGLES_COME_FIRST = Op::FACTS.traits & TM_ONLY_ADDS || SIZE == 1;
            if (SINGLES_COME_FIRST)
                add_singles();
            WordsOf<Op>::add_vectors(state, bits_as<Batch<uint4, LOADS>>(batch).at, min(loaded, LOADS));
            if (!SINGLES_COME_FIRST)
                add_singles();
        } else if constexpr (Op::READS_RUNS) {
            const auto terms = Op::Map::read(input, operands);
            constexpr bool SINGLES_COME_FIRST =
                TM_IS_LIGHT_TOTAL(Op::FACTS); // others would spill the vectors
            if (SINGLES_COME_FIRST)
                add_singles();
            Op::template add_run<LOADS * WIDTH, WIDTH>(state, min(loaded, LOADS) * WIDTH, terms,
                                                       position_from(0));
            if (!SINGLES_COME_FIRST)
                add_singles();
        } else {
            const auto terms = Op::Map::read(input, operands);
            // While the vectors load. A loop here also keeps the compiler from putting off the last of them.
            add_singles();
            const auto add_runs = [&](auto vectors) {
#pragma unroll
                for (int run = 0; run < LOADS; run += vectors.value)
                    if (run == 0 || run < loaded)
                        Op::template add_run<vectors.value * WIDTH, WIDTH>(
                            state, min(loaded - run, vectors.value) * WIDTH,
                            [&](int i) { return terms(run * WIDTH + i); }, position_from(run));
            };
            if (Op::IS_ORDERED && RUN_VECTORS > 1 && args.rows_are_out_of_order)
                add_runs(Constant<1>());
            else
                add_runs(Constant<RUN_VECTORS>());
        }
        if (VARIANT == TM_SHORT_ROWS)
            break;
    }
}

struct BlockGroups {
    uint32_t first;
    int team_shift;
};

template <typename Op>
__device__ __forceinline__ BlockGroups groups_of(const tm_rows_args &args, uint32_t block) {
    if (!TM_IS_LIGHT_TOTAL(Op::FACTS))
        return {block * (blockDim.x >> args.team_shift), args.team_shift};
    const uint32_t usual = min(block, args.usual_blocks);
    const int shift = block < args.usual_blocks ? args.team_shift : args.last_team_shift;
    return {usual * (blockDim.x >> args.team_shift) + (block - usual) * (blockDim.x >> shift), shift};
}

template <typename Op>
struct ArgsOf : TM_PREFIX(tm_rows_args, inputs, Op::INPUTS) {};

template <typename Op, int VARIANT>
__global__ void __launch_bounds__(TM_BLOCK_THREADS, VARIANT == TM_SHORT_ROWS
                                                        ? AT_MOST_RESIDENT(TM_SHORT_ROW_BLOCKS)
                                                        : TM_ROW_BLOCKS(Op::FACTS))
    reduce_rows(TM_ARGUMENT(ArgsOf<Op>) given, TM_ARGUMENT(OperandsOf<Op>) passed) {
    const tm_rows_args &args = given.get();
    const tm_reduce_operands &operands = passed.get();
    constexpr bool MAY_CLUSTER = VARIANT == TM_ANY_ROWS && TM_ROWS_MAY_CLUSTER(Op::FACTS);
    Division block = {blockIdx.x, blockIdx.y};
    if (args.split_order != TM_GROUPS_ADJACENT) {
        if (MAY_CLUSTER && args.split_order == TM_SPLITS_CLUSTERED)
            join_cluster<Op>();
        else
            block = divide(blockIdx.y * gridDim.x + blockIdx.x, args.splits);
    }
    const uint32_t split = block.remainder;
    const auto [first_group, team_shift] = groups_of<Op>(args, block.quotient);
    const Team team = my_team(team_shift);
    const uint32_t index = first_group + team.index;
    const bool active = index < (uint32_t)operands.groups;
    tm_region groups[Op::INPUTS];
    for (int k = 0; k < Op::INPUTS; k++)
        groups[k] = moved(operands.inputs[k], locate(args.inputs[k].kept, index).source);

    typename Op::State state = Op::start(operands);
    take_turn(operands.starts_next_early);
    if (active)
        add_rows<Op, VARIANT>(state, args, operands, groups, team_shift, split);
    typename Op::Partial partial = fold_lanes<Op, TM_WARP_THREADS>(Op::settle(state), team.size);
    if (team.size > TM_WARP_THREADS) {
        if (!MAY_CLUSTER || args.split_order != TM_SPLITS_CLUSTERED)
            partial = fold_warps<Op>(partial, team.size);
        else if (!fold_cluster<Op>(partial, operands))
            return;
    }
    if (active && team.lane == 0)
        emit<Op>(partial, operands, (uint32_t)locate(args.inputs[0].kept, index).number, split);
}

} // namespace

const void *tm_rows_kernel(int id, int variant) {
    return for_operator<TM_ROWS>(id, [variant](auto op) {
        using Op = decltype(op);
        if constexpr (TM_HAS_SHORT_ROWS(Op::FACTS))
            return pick(variant, reduce_rows<Op, TM_ANY_ROWS>, reduce_rows<Op, TM_SHORT_ROWS>);
        else
            return pick(variant, reduce_rows<Op, TM_ANY_ROWS>);
    });
}
