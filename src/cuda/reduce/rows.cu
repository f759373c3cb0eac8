// Reduces groups that consist of contiguous rows.
//
// A team of 1 to 256 threads takes a group, or one split of it. The aligned vectors of all its rows are
// numbered in one sequence, and the lanes take turns along it, a step of a few vectors at a time. The few
// elements before and after a row's vectors are read singly, in the step where the row starts. Splits take
// turns by steps too. Consecutive blocks take what is adjacent in memory: the next split, or the next groups.
// Other inputs follow x's vectors.
#include "reduce.cuh"
#include "rows.h"

namespace {

// Bytes from a row's start to its first aligned vector.
__device__ __forceinline__ int32_t head_bytes(const tm_region &input, int64_t row) {
    return -address_bits(input, row) & (TM_VECTOR_BYTES - 1);
}

// A step's vectors of x: their rows, and their bytes from the start of the row and of the group.
template <int COUNT>
struct Step {
    uint32_t rows[COUNT];
    int64_t along[COUNT], offsets[COUNT];
};

__device__ __forceinline__ bool has_several_rows(const tm_rows_args &args) {
    return args.vectors != args.vectors_per_row.value;
}

template <int COUNT>
__device__ __forceinline__ Step<COUNT> locate_vectors(const tm_rows_args &args, const tm_region &x,
                                                      uint32_t (&indices)[COUNT]) {
    Step<COUNT> step;
    if (has_several_rows(args)) {
        Place rows[COUNT];
        for (int i = 0; i < COUNT; i++) {
            const Division vector = divide(indices[i], args.vectors_per_row);
            step.rows[i] = indices[i] = vector.quotient;
            step.along[i] = (int64_t)vector.remainder * TM_VECTOR_BYTES;
        }
        locate_all(args.inputs[0].rows, indices, rows);
        for (int i = 0; i < COUNT; i++) {
            step.along[i] += head_bytes(x, rows[i].source);
            step.offsets[i] = rows[i].source + step.along[i];
        }
    } else {
        // A lone row is read from its first whole cache line, and then around, so no load straddles a line.
        const int32_t head = head_bytes(x, 0);
        const uint32_t skipped = (-address_bits(x, head) & args.line_mask) / TM_VECTOR_BYTES;
        for (int i = 0; i < COUNT; i++) {
            const uint32_t index = indices[i] + skipped;
            step.rows[i] = 0;
            step.offsets[i] = step.along[i] =
                head + (int64_t)min(index, index - args.vectors) * TM_VECTOR_BYTES;
        }
    }
    return step;
}

template <typename T, int WIDTH, int LOADS>
struct VectorBatch {
    Vector<T, WIDTH> vectors[LOADS];

    __device__ __forceinline__ T operator[](int i) const { return vectors[i / WIDTH].at[i % WIDTH]; }
};

// Where a step lies in x, for a map to read.
template <int WIDTH, int LOADS>
struct VectorsOfX : BatchShape<WIDTH * LOADS, WIDTH> {
    const tm_region &region;
    const Step<LOADS> &step;
    bool reads_bursts;

    template <typename T>
    __device__ __forceinline__ VectorBatch<T, WIDTH, LOADS> get() const {
        VectorBatch<T, WIDTH, LOADS> batch;
        load_all(region, step.offsets, reads_bursts, batch.vectors);
        return batch;
    }
};

// The same in another input, whose elements may have another size.
template <int WIDTH, int LOADS>
struct VectorsBesideX : BatchShape<WIDTH * LOADS, WIDTH> {
    const tm_region &region;
    const Step<LOADS> &step;
    Place rows[LOADS];

    template <typename T>
    __device__ __forceinline__ VectorBatch<T, WIDTH, LOADS> get() const {
        constexpr int BYTES = WIDTH * sizeof(T) < TM_VECTOR_BYTES ? WIDTH * sizeof(T) : TM_VECTOR_BYTES;
        constexpr int WORDS = WIDTH * sizeof(T) / BYTES, X_SIZE = TM_VECTOR_BYTES / WIDTH;
        Vector<Word<BYTES>, WORDS>
            words[LOADS]; // so that narrow elements stay packed where the branches meet
        if (this->repeats) {
            for (int i = 0; i < LOADS; i++)
                words[i] =
                    bits_as<Vector<Word<BYTES>, WORDS>>(repeated<WIDTH>(load<T>(region, rows[i].source)));
        } else {
            for (int i = 0; i < LOADS; i++)
                for (int j = 0; j < WORDS; j++)
                    words[i].at[j] = load<Word<BYTES>>(
                        region, rows[i].source +
                                    (sizeof(T) == X_SIZE ? step.along[i]
                                                         : (uint64_t)step.along[i] / X_SIZE * sizeof(T)) +
                                    j * BYTES);
        }
        VectorBatch<T, WIDTH, LOADS> batch;
        for (int i = 0; i < LOADS; i++)
            batch.vectors[i] = bits_as<Vector<T, WIDTH>>(words[i]);
        return batch;
    }
};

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
        const Place row = locate(args.inputs[0].rows, leftover.quotient);
        int64_t along = leftover.remainder;
        along += along * SIZE < head_bytes(groups[0], row.source)
                     ? 0
                     : (int64_t)args.vectors_per_row.value * (TM_VECTOR_BYTES / SIZE);
        const auto input = [&](auto k) {
            const tm_rows_input &rows = args.inputs[k.value];
            return SingleElements<1>{
                {},
                groups[k.value],
                {k.value == 0 ? row.source + along * SIZE
                              : locate(rows.rows, leftover.quotient).source + along * rows.stride}};
        };
        Op::template add_run<1>(state, 1, Op::Map::read(input, operands), [&](int) {
            return row.position + along * (Op::IS_ORDERED ? 1 : args.position_step);
        });
    }
}

template <typename Op>
__device__ __forceinline__ void add_rows(typename Op::State &state, const tm_rows_args &args,
                                         const tm_reduce_operands &operands,
                                         const tm_region (&groups)[Op::INPUTS], Team team, uint32_t split) {
    constexpr int SIZE = sizeof(typename Op::Element), WIDTH = TM_VECTOR_BYTES / SIZE;
    constexpr int LOADS = TM_ROW_LOADS(Op::FACTS, SIZE);
    constexpr int RUN_VECTORS =
        !Op::READS_RUNS && TM_RUN_LENGTH / WIDTH < LOADS ? TM_RUN_LENGTH / WIDTH : LOADS;
    const uint32_t stride = LOADS * team.size, end = args.vectors;
    const auto position_of = [&](uint32_t index, int slot) {
        const Division vector = divide(index, args.vectors_per_row);
        const Place row = locate(args.inputs[0].rows, vector.quotient);
        const int64_t along =
            head_bytes(groups[0], row.source) / SIZE + (int64_t)vector.remainder * WIDTH + slot;
        return row.position + along * (Op::IS_ORDERED ? 1 : args.position_step);
    };

    for (uint32_t begin = split * stride; begin + team.lane < end; begin += gridDim.y * stride) {
        // A load past the end repeats the last vector, and is not added.
        const uint32_t first = begin + team.lane;
        uint32_t indices[LOADS];
        for (int i = 0; i < LOADS; i++)
            indices[i] = min(first + i * team.size, end - 1);
        const Step<LOADS> step = locate_vectors(args, groups[0], indices);
        const auto input = [&](auto k) {
            if constexpr (k.value == 0) {
                return VectorsOfX<WIDTH, LOADS>{{}, groups[0], step, args.reads_bursts};
            } else {
                VectorsBesideX<WIDTH, LOADS> vectors = {
                    {args.inputs[k.value].stride == 0}, groups[k.value], step};
                for (int i = 0; i < LOADS; i++)
                    indices[i] = step.rows[i];
                if (has_several_rows(args))
                    locate_all(args.inputs[k.value].rows, indices, vectors.rows);
                return vectors;
            }
        };
        const auto add_singles = [&] {
            if (args.leftovers > 0)
                add_leftovers<Op>(state, args, operands, groups, begin, min(begin + stride, end), team);
        };
        const auto term = Op::Map::read(input, operands);
        // While the vectors load. A loop here also keeps the compiler from putting off the last of them.
        if (!Op::READS_RUNS)
            add_singles();

        const int loaded = ((end - 1 - first) >> args.team_shift) + 1;
#pragma unroll
        for (int run = 0; run < LOADS; run += RUN_VECTORS)
            if (run == 0 || run < loaded)
                Op::template add_run<RUN_VECTORS * WIDTH, WIDTH>(
                    state, min(loaded - run, RUN_VECTORS) * WIDTH,
                    [&](int i) { return term(run * WIDTH + i); },
                    [&](int i) { return position_of(first + (run + i / WIDTH) * team.size, i % WIDTH); });
        if (Op::READS_RUNS) // a whole run leaves no registers to spare
            add_singles();
    }
}

template <typename Op>
struct ArgsOf : TM_PREFIX(tm_rows_args, inputs, Op::INPUTS) {};

template <typename Op>
__global__ void __launch_bounds__(TM_BLOCK_THREADS, 4)
    reduce_rows(TM_ARGUMENT(ArgsOf<Op>) given, TM_ARGUMENT(OperandsOf<Op>) passed) {
    const tm_rows_args &args = given.get();
    const tm_reduce_operands &operands = passed.get();
    let_fold_start(operands.starts_fold_early);
    const Team team = my_team(args.team_shift);
    const Division block = args.splits_are_adjacent ? divide(blockIdx.y * gridDim.x + blockIdx.x, args.splits)
                                                    : Division{blockIdx.x, blockIdx.y};
    const uint32_t split = block.remainder;
    const uint32_t index = block.quotient * (blockDim.x >> args.team_shift) + team.index;
    const bool active = index < (uint32_t)operands.groups;
    const Place group = locate(args.inputs[0].kept, index);
    tm_region groups[Op::INPUTS] = {moved(operands.inputs[0], group.source)};
    for (int k = 1; k < Op::INPUTS; k++)
        groups[k] = moved(operands.inputs[k], locate(args.inputs[k].kept, index).source);

    typename Op::State state = Op::start(operands);
    if (active)
        add_rows<Op>(state, args, operands, groups, team, split);
    typename Op::Partial partial = fold_team<Op>(Op::settle(state), team.size);
    if (active && team.lane == 0)
        emit<Op>(partial, operands, (uint32_t)group.number, split);
}

} // namespace

const void *tm_rows_kernel(int id, int variant) {
    return for_operator<TM_ROWS>(id, [variant](auto op) {
        using Op = decltype(op);
        return pick(variant, reduce_rows<Op>);
    });
}
