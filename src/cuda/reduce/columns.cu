// Reduces groups that lie side by side, so that one aligned vector holds an element of SLOTS groups.
//
// A block is a rectangle of threads. Each thread owns one vector of columns and streams down every few rows
// of them. At the end the threads trade partials through shared memory, so that a team folds each column.
#include "columns.h"
#include "reduce.cuh"

namespace {

template <typename Op, int SLOTS>
__device__ __forceinline__ void add_rows(typename Op::State (&states)[SLOTS], const tm_columns_args &args,
                                         const tm_region &columns) {
    using Row = Vector<typename Op::Element, SLOTS>;
    constexpr int LOADS = TM_COLUMN_LOADS(sizeof(Row));
    const uint32_t height = TM_BLOCK_THREADS >> args.width_shift;
    const uint32_t step = LOADS * height, end = args.rows;

    for (uint32_t first = blockIdx.y * step + (threadIdx.x >> args.width_shift); first < end;
         first += gridDim.y * step) {
        // A load past the end repeats the last row, and is not added.
        uint32_t indices[LOADS];
        tm_region places[LOADS];
        Row rows[LOADS];
        for (int i = 0; i < LOADS; i++) {
            indices[i] = min(first + i * height, end - 1);
            places[i] = moved(columns, indices[i] * args.reduced.source);
        }
        for_each_jump(args.reduced, indices, [&](int i, uint32_t laps, const tm_map_axis &jump) {
            places[i] = moved(places[i], laps * jump.source);
        });
        for (int i = 0; i < LOADS; i++)
            rows[i] = load<Row>(places[i], 0);

        const auto add = [&](const auto &terms, auto most, int count) {
#pragma unroll
            for (int slot = 0; slot < SLOTS; slot++)
                Op::template add_run<most.value>(
                    states[slot], count, [&](int i) { return Op::Map::term(terms[i].at[slot]); },
                    [&](int i) { return first + i * height; });
        };
        if constexpr (Op::FACTS.traits & TM_CONDENSES && sizeof(typename Op::Element) == 1)
            add(Op::condense(rows), Constant<2>(), 2);
        else
            add(rows, Constant<LOADS>(),
                min(((end - 1 - first) >> (TM_BLOCK_SHIFT - args.width_shift)) + 1, LOADS));
    }
}

template <typename Op, int SLOTS>
__global__ void __launch_bounds__(TM_BLOCK_THREADS, TM_COLUMN_BLOCKS(Op::FACTS, sizeof(typename Op::Element)))
    reduce_columns(TM_ARGUMENT(tm_columns_args) args, TM_ARGUMENT(OperandsOf<Op>) passed) {
    const tm_reduce_operands &operands = passed.get();
    using Partial = typename Op::Partial;
    __shared__ Partial partials[SLOTS][TM_BLOCK_THREADS + 1];
    take_turn(operands.starts_next_early);
    const int width = 1 << args.width_shift;
    const uint32_t first_vector = blockIdx.x * width, vector = first_vector + (threadIdx.x & (width - 1));

    typename Op::State states[SLOTS];
    for (auto &state : states)
        state = Op::start(operands);
    if (vector < args.vectors)
        add_rows<Op>(states, args, moved(operands.inputs[0], locate(args.kept, vector * SLOTS).source));
    for (int slot = 0; slot < SLOTS; slot++)
        partials[slot][threadIdx.x] = Op::settle(states[slot]);
    __syncthreads();

    // There are SLOTS partials for each thread: of one column, or in a flat block of several.
    const int height = TM_BLOCK_THREADS >> args.width_shift;
    const Team team = my_team(31 - __clz(max(height / SLOTS, 1)));
    for (uint32_t column = team.index; column < (uint32_t)width * SLOTS; column += TM_BLOCK_THREADS) {
        const Partial *rows = &partials[column % SLOTS][column / SLOTS];
        Partial partial = rows[team.lane * width];
#pragma unroll
        for (int i = 1; i < SLOTS && i < height; i++)
            partial = Op::merge(partial, rows[(team.lane + i * team.size) * width]);
        if (team.size > 1)
            partial = fold_team<Op>(Op::tidy(partial), team.size);
        const uint32_t index = first_vector * SLOTS + column;
        if (index < (uint32_t)operands.groups && team.lane == 0)
            emit<Op>(partial, operands, (uint32_t)locate(args.kept, index).number);
    }
}

} // namespace

const void *tm_columns_kernel(int id, int variant) {
    return for_operator<TM_COLUMNS>(id, [variant](auto op) {
        using Op = decltype(op);
        return pick(variant, reduce_columns<Op, Op::COLUMN_SLOTS>);
    });
}
