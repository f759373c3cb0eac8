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

// A lone row is read from its first whole cache line, and then around, so that no load straddles a line.
__device__ __forceinline__ uint32_t vectors_skipped(const tm_rows_args &args, const tm_region &x) {
    return (-address_bits(x, head_bytes(x, 0)) & args.line_mask) / TM_VECTOR_BYTES;
}

// The offsets of a group's vectors in one input, where WIDTH elements take `vector_bytes`, or 0 if it
// repeats.
template <int COUNT>
__device__ __forceinline__ void
locate_vectors(const tm_rows_args &args, const tm_map &map, const tm_region &input, uint32_t vector_bytes,
               uint32_t skipped, uint32_t (&indices)[COUNT], int64_t (&offsets)[COUNT]) {
    const int32_t mask = max(vector_bytes, 1U) - 1;
    if (args.vectors != args.vectors_per_row.value) {
        Place rows[COUNT];
        for (int i = 0; i < COUNT; i++) {
            const Division vector = divide(indices[i], args.vectors_per_row);
            indices[i] = vector.quotient;
            offsets[i] = (int64_t)vector.remainder * vector_bytes;
        }
        locate_all(map, indices, rows);
        for (int i = 0; i < COUNT; i++)
            offsets[i] += rows[i].source + (-address_bits(input, rows[i].source) & mask);
    } else {
        for (int i = 0; i < COUNT; i++) {
            const uint32_t index = indices[i] + skipped;
            offsets[i] =
                (-address_bits(input, 0) & mask) + (int64_t)min(index, index - args.vectors) * vector_bytes;
        }
    }
}

template <typename T, int WIDTH, int LOADS>
struct VectorBatch {
    Vector<T, WIDTH> vectors[LOADS];

    __device__ __forceinline__ T operator[](int i) const { return vectors[i / WIDTH].at[i % WIDTH]; }
};

// Where a step lies in one input, for a map to read. Elements beside x's may have another size.
template <int WIDTH, int LOADS, bool IS_X>
struct Vectors : BatchShape<WIDTH * LOADS, WIDTH> {
    const tm_region &region;
    bool reads_bursts;
    int64_t offsets[LOADS];

    template <typename T>
    __device__ __forceinline__ VectorBatch<T, WIDTH, LOADS> get() const {
        VectorBatch<T, WIDTH, LOADS> batch;
        if constexpr (IS_X) {
            load_all(region, offsets, reads_bursts, batch.vectors);
        } else {
            constexpr int BYTES = WIDTH * sizeof(T) < TM_VECTOR_BYTES ? WIDTH * sizeof(T) : TM_VECTOR_BYTES;
            constexpr int WORDS = WIDTH * sizeof(T) / BYTES;
            using Words =
                Vector<Word<BYTES>, WORDS>; // so that narrow elements stay packed where branches meet
            Words words[LOADS];
            if (this->repeats)
                for (int i = 0; i < LOADS; i++)
                    words[i] = bits_as<Words>(repeated<WIDTH>(load_element<T>(region, offsets[i])));
            else
                for (int i = 0; i < LOADS * WORDS; i++)
                    words[i / WORDS].at[i % WORDS] =
                        load<Word<BYTES>>(region, offsets[i / WORDS] + i % WORDS * BYTES);
            for (int i = 0; i < LOADS; i++)
                batch.vectors[i] = bits_as<Vector<T, WIDTH>>(words[i]);
        }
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
        Op::template add_run<1>(state, 1, Op::Map::read(input, operands),
                                [&](int) { return row.position + along * args.position_step; });
    }
}

template <typename Op>
__device__ __forceinline__ void add_rows(typename Op::State &state, const tm_rows_args &args,
                                         const tm_reduce_operands &operands,
                                         const tm_region (&groups)[Op::INPUTS], Team team, uint32_t split) {
    constexpr int SIZE = sizeof(typename Op::Element), WIDTH = TM_VECTOR_BYTES / SIZE;
    constexpr int LOADS = TM_ROW_LOADS(Op::FACTS, SIZE);
    constexpr int RUN_VECTORS = TM_RUN_LENGTH / WIDTH < LOADS ? TM_RUN_LENGTH / WIDTH : LOADS;
    const uint32_t stride = LOADS * team.size, end = args.vectors;
    const auto position_of = [&](uint32_t index, int slot) {
        const Division vector = divide(index, args.vectors_per_row);
        const Place row = locate(args.inputs[0].rows, vector.quotient);
        const int64_t along =
            head_bytes(groups[0], row.source) / SIZE + (int64_t)vector.remainder * WIDTH + slot;
        return row.position + along * args.position_step;
    };

    for (uint32_t begin = split * stride; begin + team.lane < end; begin += gridDim.y * stride) {
        // A load past the end repeats the last vector, and is not added.
        const uint32_t first = begin + team.lane;
        const auto input = [&](auto k) {
            const tm_rows_input &rows = args.inputs[k.value];
            Vectors<WIDTH, LOADS, k.value == 0> vectors = {
                {k.value > 0 && rows.stride == 0}, groups[k.value], args.reads_bursts};
            const uint32_t skipped = vectors_skipped(args, groups[0]);
            if (Op::INPUTS == 1 && LOADS > 4 && end == args.vectors_per_row.value &&
                first + skipped + (LOADS - 1) * team.size <
                    end) { // most steps of a lone row are evenly spaced
                for (int i = 0; i < LOADS; i++)
                    vectors.offsets[i] = head_bytes(groups[0], 0) +
                                         (int64_t)(first + skipped) * TM_VECTOR_BYTES +
                                         (uint32_t)(i * team.size * TM_VECTOR_BYTES);
                return vectors;
            }
            uint32_t indices[LOADS];
            for (int i = 0; i < LOADS; i++)
                indices[i] = min(first + i * team.size, end - 1);
            locate_vectors(args, rows.rows, groups[k.value],
                           k.value == 0 ? TM_VECTOR_BYTES : WIDTH * rows.stride, skipped, indices,
                           vectors.offsets);
            return vectors;
        };
        const auto add_singles = [&] {
            if (args.leftovers > 0)
                add_leftovers<Op>(state, args, operands, groups, begin, min(begin + stride, end), team);
        };
        const auto position_from = [&](int run) {
            return [&, run](int i) { return position_of(first + (run + i / WIDTH) * team.size, i % WIDTH); };
        };
        const int loaded = ((end - 1 - first) >> args.team_shift) + 1;
        const auto terms = Op::Map::read(input, operands);
        if constexpr (Op::READS_RUNS) {
            constexpr bool SINGLES_COME_FIRST =
                TM_IS_LIGHT_TOTAL(Op::FACTS); // others would spill the vectors
            if (SINGLES_COME_FIRST)
                add_singles();
            Op::template add_run<LOADS * WIDTH, WIDTH>(state, min(loaded, LOADS) * WIDTH, terms,
                                                       position_from(0));
            if (!SINGLES_COME_FIRST)
                add_singles();
        } else {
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
    }
}

template <typename Op>
struct ArgsOf : TM_PREFIX(tm_rows_args, inputs, Op::INPUTS) {};

template <typename Op>
__global__ void __launch_bounds__(TM_BLOCK_THREADS, TM_ROW_BLOCKS(Op::FACTS))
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
