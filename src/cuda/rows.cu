// Reduces groups that consist of contiguous rows.
//
// A team of 1 to 256 threads takes a group, or one split of it. The aligned vectors of all its rows are
// numbered in one sequence, and the lanes take turns along it. The few elements before and after each row's
// vectors form a second sequence, which is read singly.
#include "reduce.cuh"

namespace {

// Bytes from a row's start to its first aligned vector.
__device__ __forceinline__ int32_t head_bytes(const tm_region &input, int64_t row) {
    return -address_bits(input, row) & (TM_VECTOR_BYTES - 1);
}

template <typename Op>
__device__ __forceinline__ void add_vectors(typename Op::State &state, const tm_rows_args &args,
                                            const tm_region &input, int64_t group, Team team) {
    using T = typename Op::Element;
    constexpr int WIDTH = TM_VECTOR_BYTES / sizeof(T);
    constexpr int RUN_VECTORS = TM_RUN_LENGTH / WIDTH < TM_ROW_LOADS ? TM_RUN_LENGTH / WIDTH : TM_ROW_LOADS;
    const uint32_t step = TM_ROW_LOADS * team.size, end = args.vectors;
    const bool one_row = args.vectors == args.vectors_per_row.value;
    const int64_t first_vector = group + head_bytes(input, group);
    const auto position_of = [&](uint32_t index) {
        const Division vector = divide(index, args.vectors_per_row);
        const Place row = locate(args.rows, vector.quotient);
        return row.target + head_bytes(input, group + row.source) / (int)sizeof(T) +
               (int64_t)vector.remainder * WIDTH;
    };

    for (uint32_t first = blockIdx.y * step + team.lane; first < end; first += gridDim.y * step) {
        // A load past the end repeats the last vector, and is not added.
        uint32_t indices[TM_ROW_LOADS];
        int64_t offsets[TM_ROW_LOADS];
        for (int i = 0; i < TM_ROW_LOADS; i++) {
            indices[i] = min(first + i * team.size, end - 1);
            offsets[i] = first_vector + (int64_t)indices[i] * TM_VECTOR_BYTES;
        }
        if (!one_row) {
            Place rows[TM_ROW_LOADS];
            for (int i = 0; i < TM_ROW_LOADS; i++) {
                Division vector = divide(indices[i], args.vectors_per_row);
                indices[i] = vector.quotient;
                offsets[i] = group + (int64_t)vector.remainder * TM_VECTOR_BYTES;
            }
            locate_all(args.rows, indices, rows);
            for (int i = 0; i < TM_ROW_LOADS; i++)
                offsets[i] += rows[i].source + head_bytes(input, group + rows[i].source);
        }
        Vector<T, WIDTH> vectors[TM_ROW_LOADS];
        for (int i = 0; i < TM_ROW_LOADS; i++)
            vectors[i] = load<Vector<T, WIDTH>>(input, offsets[i]);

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
__device__ __forceinline__ void add_leftovers(typename Op::State &state, const tm_rows_args &args,
                                              const tm_region &input, int64_t group, Team team) {
    using T = typename Op::Element;
    for (uint32_t i = blockIdx.y * team.size + team.lane; i < args.leftovers; i += gridDim.y * team.size) {
        Division leftover = divide(i, args.leftovers_per_row);
        const Place place = locate(args.rows, leftover.quotient);
        const int64_t row = group + place.source;
        int32_t along = leftover.remainder * sizeof(T);
        int64_t skipped =
            along < head_bytes(input, row) ? 0 : (int64_t)args.vectors_per_row.value * TM_VECTOR_BYTES;
        T element = load<T>(input, row + along + skipped);
        add_run<Op, 1>(
            state, 1, [&](int) { return element; },
            [&](int) { return place.target + (along + skipped) / sizeof(T); });
    }
}

template <typename Op>
__global__ void __launch_bounds__(TM_BLOCK_THREADS, 4)
    reduce_rows(TM_ARGUMENT(tm_rows_args) args, TM_ARGUMENT(OperandsOf<Op>) passed) {
    const tm_reduce_operands &operands = passed.get();
    let_fold_start();
    const Team team = my_team(args.team_shift);
    const uint32_t index = blockIdx.x * (blockDim.x >> args.team_shift) + team.index;
    const bool active = index < (uint32_t)operands.groups;
    const Place group = locate(args.kept, index);

    typename Op::State state = Op::start(operands);
    if (active) {
        add_vectors<Op>(state, args, operands.input, group.source, team);
        add_leftovers<Op>(state, args, operands.input, group.source, team);
    }
    typename Op::Partial partial = fold_team<Op>(Op::settle(state), team.size);
    if (active && team.lane == 0)
        emit<Op>(partial, operands, (uint32_t)group.target);
}

} // namespace

const void *tm_rows_kernel(tm_operator op) {
    return for_operator(op,
                        [](auto listed) { return address_of(reduce_rows<typename decltype(listed)::Type>); });
}
