// Reduces groups that consist of contiguous rows.
//
// A team of 1 to 256 threads takes a group, or one split of it. The aligned vectors of all its rows are
// numbered in one sequence, and the lanes take turns along it, a step of a few vectors at a time. The few
// elements before and after a row's vectors are read singly, in the step where the row starts. Splits take
// turns by steps too. Consecutive blocks take what is adjacent in memory: the next split, or the next groups.
#include "reduce.cuh"

namespace {

// Bytes from a row's start to its first aligned vector.
__device__ __forceinline__ int32_t head_bytes(const tm_region &input, int64_t row) {
    return -address_bits(input, row) & (TM_VECTOR_BYTES - 1);
}

template <int COUNT>
__device__ __forceinline__ void locate_vectors(const tm_rows_args &args, const tm_region &input,
                                               uint32_t (&indices)[COUNT], int64_t (&offsets)[COUNT]) {
    if (args.vectors != args.vectors_per_row.value) {
        Place rows[COUNT];
        for (int i = 0; i < COUNT; i++) {
            const Division vector = divide(indices[i], args.vectors_per_row);
            indices[i] = vector.quotient;
            offsets[i] = (int64_t)vector.remainder * TM_VECTOR_BYTES;
        }
        locate_all(args.rows, indices, rows);
        for (int i = 0; i < COUNT; i++)
            offsets[i] += rows[i].source + head_bytes(input, rows[i].source);
    } else {
        // A lone row is read from its first whole cache line, and then around, so no load straddles a line.
        const int32_t head = head_bytes(input, 0);
        const uint32_t skipped = (-address_bits(input, head) & args.line_mask) / TM_VECTOR_BYTES;
        for (int i = 0; i < COUNT; i++) {
            const uint32_t index = indices[i] + skipped;
            offsets[i] = head + (int64_t)min(index, index - args.vectors) * TM_VECTOR_BYTES;
        }
    }
}

// Adds the single elements of the rows that start among vectors `begin` to `end` - 1.
template <typename Op>
__device__ __forceinline__ void add_leftovers(typename Op::State &state, const tm_rows_args &args,
                                              const tm_region &input, uint32_t begin, uint32_t end,
                                              Team team) {
    using T = typename Op::Element;
    const auto leftovers_before = [&](uint32_t vector) {
        const Division d = divide(vector, args.vectors_per_row);
        return (d.quotient + (d.remainder > 0)) * args.leftovers_per_row.value;
    };
    const uint32_t lanes = min(end - begin, team.size), last = leftovers_before(end);
#pragma unroll 1
    for (uint32_t i = leftovers_before(begin) + team.lane; i < last; i += lanes) {
        const Division leftover = divide(i, args.leftovers_per_row);
        const Place row = locate(args.rows, leftover.quotient);
        int64_t along = leftover.remainder * sizeof(T);
        along +=
            along < head_bytes(input, row.source) ? 0 : (int64_t)args.vectors_per_row.value * TM_VECTOR_BYTES;
        const T element = load<T>(input, row.source + along);
        add_run<Op, 1>(
            state, 1, [&](int) { return element; }, [&](int) { return row.target + along / (int)sizeof(T); });
    }
}

template <typename Op>
__device__ __forceinline__ void add_rows(typename Op::State &state, const tm_rows_args &args,
                                         const tm_region &input, Team team, uint32_t split) {
    using T = typename Op::Element;
    constexpr int WIDTH = TM_VECTOR_BYTES / sizeof(T);
    constexpr int RUN_VECTORS = TM_RUN_LENGTH / WIDTH < TM_ROW_LOADS ? TM_RUN_LENGTH / WIDTH : TM_ROW_LOADS;
    const uint32_t step = TM_ROW_LOADS * team.size, end = args.vectors;
    const auto position_of = [&](uint32_t index) {
        const Division vector = divide(index, args.vectors_per_row);
        const Place row = locate(args.rows, vector.quotient);
        return row.target + head_bytes(input, row.source) / (int)sizeof(T) +
               (int64_t)vector.remainder * WIDTH;
    };

    for (uint32_t begin = split * step; begin + team.lane < end; begin += gridDim.y * step) {
        // A load past the end repeats the last vector, and is not added.
        const uint32_t first = begin + team.lane;
        uint32_t indices[TM_ROW_LOADS];
        int64_t offsets[TM_ROW_LOADS];
        for (int i = 0; i < TM_ROW_LOADS; i++)
            indices[i] = min(first + i * team.size, end - 1);
        locate_vectors(args, input, indices, offsets);
        Vector<T, WIDTH> vectors[TM_ROW_LOADS];
        load_all(input, offsets, args.reads_bursts, vectors);
        // While the vectors load. A loop here also keeps the compiler from putting off the last of them.
        if (args.leftovers > 0)
            add_leftovers<Op>(state, args, input, begin, min(begin + step, end), team);

        const int loaded = ((end - 1 - first) >> args.team_shift) + 1;
#pragma unroll
        for (int run = 0; run < TM_ROW_LOADS; run += RUN_VECTORS)
            if (run == 0 || run < loaded)
                add_run<Op, RUN_VECTORS * WIDTH, WIDTH>(
                    state, min(loaded - run, RUN_VECTORS) * WIDTH,
                    [&](int i) { return vectors[run + i / WIDTH].at[i % WIDTH]; },
                    [&](int i) { return position_of(first + (run + i / WIDTH) * team.size) + i % WIDTH; });
    }
}

template <typename Op>
__global__ void __launch_bounds__(TM_BLOCK_THREADS, 4)
    reduce_rows(TM_ARGUMENT(tm_rows_args) args, TM_ARGUMENT(OperandsOf<Op>) passed) {
    const tm_reduce_operands &operands = passed.get();
    let_fold_start(operands.starts_fold_early);
    const Team team = my_team(args.team_shift);
    const Division block = args.splits_are_adjacent ? divide(blockIdx.y * gridDim.x + blockIdx.x, args.splits)
                                                    : Division{blockIdx.x, blockIdx.y};
    const uint32_t split = block.remainder;
    const uint32_t index = block.quotient * (blockDim.x >> args.team_shift) + team.index;
    const bool active = index < (uint32_t)operands.groups;
    const Place group = locate(args.kept, index);

    typename Op::State state = Op::start(operands);
    if (active)
        add_rows<Op>(state, args, moved(operands.input, group.source), team, split);
    typename Op::Partial partial = fold_team<Op>(Op::settle(state), team.size);
    if (active && team.lane == 0)
        emit<Op>(partial, operands, (uint32_t)group.target, split);
}

} // namespace

const void *tm_rows_kernel(tm_operator op) {
    return for_operator(op,
                        [](auto listed) { return address_of(reduce_rows<typename decltype(listed)::Type>); });
}
