// Reduces groups that come back in the same places of many rows.
//
// A block looks through a window: a stretch of memory with any mix of kept axes, reduced axes and gaps. The
// other reduced axes move the window from row to row. A thread owns one aligned vector of the window, and
// takes only rows of one phase, which lie whole vectors apart. So each of its slots stays in one column, and
// is added to with no thought of what that is. At the end the threads put their columns' partials in shared
// memory, where a team picks out those of each group, and passes over the rest.
//
// Narrow elements can have too many phases. A second variant takes any row, and shifts it into place.
#include "columns.h"
#include "cuda/device/unaligned.cuh"
#include "cuda/operators/words.cuh"
#include "reduce.cuh"

namespace {

// A state for each slot.
template <typename Op>
struct WideColumns {
    using Row = Vector<typename Op::Element, Op::COLUMN_SLOTS>;
    using Brief = typename Op::Partial;
    typename Op::State states[Op::COLUMN_SLOTS];

    __device__ __forceinline__ explicit WideColumns(const tm_reduce_operands &operands) {
        for (auto &state : states)
            state = Op::start(operands);
    }

    template <int MOST, typename PositionOf>
    __device__ __forceinline__ void add(const Word<sizeof(Row)> (&rows)[MOST], int count,
                                        PositionOf position_of) {
#pragma unroll
        for (int slot = 0; slot < Op::COLUMN_SLOTS; slot++)
            Op::template add_run<MOST>(
                states[slot], count, [&](int i) { return Op::Map::term(bits_as<Row>(rows[i]).at[slot]); },
                position_of);
    }

    __device__ __forceinline__ Brief brief(int slot) const {
        return Op::settle(states[slot]);
    }
    TM_OPERATION Brief expand(const Brief &partial) {
        return partial;
    }
};

template <typename Op>
using ColumnsOf = std::conditional_t<TM_TAKES_WORDS(Op::FACTS), NarrowColumns<Op>, WideColumns<Op>>;

template <typename Op>
constexpr int VECTOR_BYTES = Op::COLUMN_SLOTS * sizeof(typename Op::Element);

// Whether a step with all its rows has code of its own, which tests for none. Moments of 16-bit floats are
// slower with it.
template <typename Op>
constexpr bool HAS_FULL_STEPS = Op::FACTS.traits &TM_ONLY_ADDS
                                    ? Op::FACTS.statistics &TM_WRITES(SUM)
                                    : TM_IS_MOMENTS(Op::FACTS) && !TM_TAKES_WORDS(Op::FACTS);

// Where a block looks. Bytes count from the window's lowest.
struct Window {
    Place place;
    int32_t begin, end;
};

__device__ __forceinline__ Window my_window(const tm_columns_args &args) {
    const auto [outer, along] = divide(blockIdx.x, args.cut.size);
    const bool is_last = along == args.cut.size.value - 1;
    Window window = {locate(args.windows, outer), is_last ? args.last_begin : 0,
                     is_last ? args.last_end : args.window_bytes};
    step_along(args.cut, along, window.place);
    return window;
}

// What a thread reads.
struct Strip {
    tm_region vector; // in the first row of its phase
    tm_column_length length;
    uint32_t turn;
    uint32_t slots;         // that it serves, as bits
    uint32_t first_element; // of the block's partials, which have a layer for each phase and turn
};

template <typename Op, int VARIANT>
__device__ __forceinline__ Strip my_strip(const tm_columns_args &args, const tm_region &input) {
    constexpr int SIZE = sizeof(typename Op::Element), BYTES = VECTOR_BYTES<Op>;
    const Window window = my_window(args);
    const auto [layer, across] = divide(threadIdx.x, args.width);
    const auto [turn, phase] = divide(layer, args.phase_count);
    const tm_region row = moved(input, window.place.source + args.corner + locate(args.phases, phase).source);
    const bool is_beyond = across >= args.long_width;
    const int32_t begin = is_beyond ? args.long_bytes : window.begin;
    const int32_t end = is_beyond ? window.end : min(window.end, args.long_bytes);
    const int32_t lead = VARIANT == TM_ALIGNED_ROWS ? address_bits(row, begin) & (BYTES - 1) : 0;
    const int32_t start = begin - lead + (across - (is_beyond ? args.long_width : 0)) * BYTES;
    const auto slots_before = [&](int32_t byte) {
        return (1U << min(max(byte - start, 0), BYTES) / SIZE) - 1;
    };
    return {moved(row, start), args.lengths[is_beyond || phase >= args.long_phases], turn,
            turn < args.turns.value ? slots_before(end) & ~slots_before(begin) : 0,
            (uint32_t)(((int32_t)layer * args.window_bytes + start) / SIZE)};
}

// Maps evenly spaced indices. Those beyond `last` repeat it.
template <int COUNT>
__device__ __forceinline__ void locate_evenly(const tm_jump_map &map, uint32_t first, uint32_t apart,
                                              uint32_t last, uint32_t (&offsets)[COUNT]) {
    uint32_t indices[COUNT];
    for (int i = 0; i < COUNT; i++) {
        indices[i] = i == 0 ? first : min(first + i * apart, last);
        offsets[i] = indices[i] * (uint32_t)map.source;
    }
    for_each_jump(map, indices, [&](int i, uint32_t laps, const tm_map_axis &jump) {
        offsets[i] += laps * (uint32_t)jump.source;
    });
}

// Only the elements that lie within the tensor.
template <typename Op>
__device__ __forceinline__ auto load_clipped(const tm_region &vector) {
    constexpr int SIZE = sizeof(typename Op::Element);
    Vector<Word<SIZE>, Op::COLUMN_SLOTS> elements = {};
    const int32_t low = (int32_t)max(vector.low, (int64_t)0),
                  high = (int32_t)min(vector.high, (int64_t)TM_VECTOR_BYTES);
    for (int i = 0; i < Op::COLUMN_SLOTS; i++)
        if (i * SIZE >= low && i * SIZE < high)
            elements.at[i] = load<Word<SIZE>>(vector, i * SIZE);
    return bits_as<Word<VECTOR_BYTES<Op>>>(elements);
}

template <int COUNT>
__device__ __forceinline__ void load_shifted(const tm_region &vector, uint32_t (&offsets)[COUNT],
                                             uint4 (&rows)[COUNT]) {
    const tm_region aligned = rounded_down(vector, TM_PIECE_BYTES - 1);
    Batch<uint2, TM_PIECES> pieces[COUNT];
    for (int i = 0; i < COUNT; i++) {
        offsets[i] += address_bits(vector, 0) & (TM_PIECE_BYTES - 1);
        const tm_region first = moved(aligned, offsets[i] / TM_PIECE_BYTES * TM_PIECE_BYTES);
        for (int k = 0; k < TM_PIECES; k++)
            pieces[i].at[k] = load<uint2>(first, k * TM_PIECE_BYTES);
    }
    for (int i = 0; i < COUNT; i++)
        rows[i] = shifted_vector(pieces[i].at, offsets[i]);
}

template <typename Op, int VARIANT>
__device__ __forceinline__ void add_strip(ColumnsOf<Op> &columns, const tm_columns_args &args,
                                          const Strip &strip) {
    constexpr int BYTES = VECTOR_BYTES<Op>, LOADS = TM_COLUMN_LOADS(Op::FACTS, VARIANT, BYTES);
    constexpr int OVERREACH = VARIANT == TM_SHIFTED_ROWS ? TM_PIECE_BYTES : 0;
    using Row = Word<BYTES>;

    // A load from the first or the last row might leave the tensor. Then one thread adds that row apart.
    const auto [row_count, last] = strip.length;
    const uint32_t begin = strip.vector.low > -OVERREACH;
    const uint32_t end = row_count - (row_count > begin && strip.vector.high < last + BYTES + OVERREACH);
    if (strip.turn == 0 && blockIdx.y == 0) {
#pragma unroll 1
        for (uint32_t row = begin ? 0 : end; row < row_count; row = max(row + 1, end))
            columns.add({load_clipped<Op>(moved(strip.vector, row ? last : 0))}, 1, [&](int) { return row; });
    }

    const uint32_t apart = args.turns.value, step = LOADS * apart;
    const tm_region vector = in_registers(strip.vector);
#pragma unroll 1
    for (uint32_t first = begin + blockIdx.y * step + strip.turn; first < end; first += gridDim.y * step) {
        uint32_t offsets[LOADS];
        locate_evenly(args.rows, first, apart, end - 1, offsets);
        Row rows[LOADS];
        if constexpr (VARIANT == TM_SHIFTED_ROWS)
            load_shifted(vector, offsets, rows);
        else
            for (int i = 0; i < LOADS; i++)
                rows[i] = load<Row>(vector, (int64_t)(int32_t)offsets[i] * BYTES);
        const int count = min(divide(end - 1 - first, args.turns).quotient + 1, LOADS);
        const auto position_of = [&](int i) { return first + i * apart; };
        if (HAS_FULL_STEPS<Op> && count == LOADS)
            columns.add(rows, LOADS, position_of);
        else
            columns.add(rows, count, position_of);
    }
}

template <typename Op>
__device__ __forceinline__ auto &brief_at(int32_t briefs, uint32_t element) {
    using Brief = typename ColumnsOf<Op>::Brief;
    static_assert(sizeof(Brief) == TM_COLUMN_PARTIAL_BYTES(Op::FACTS));
    return shared_at<Brief>(briefs + TM_COLUMN_PLACE(element) * sizeof(Brief));
}

// A lane's share of the partials of the group that starts at element `first`.
template <typename Op>
__device__ __forceinline__ auto merge_positions(const tm_columns_args &args, int32_t briefs, uint32_t first,
                                                Team team) {
    constexpr int LOADS = Op::FACTS.traits & TM_ONLY_ADDS ? 4 : 2;
    const auto partial_at = [&](uint32_t element) {
        return ColumnsOf<Op>::expand(brief_at<Op>(briefs, element));
    };
    typename Op::Partial partial = partial_at(first + (uint32_t)locate(args.reduced, team.lane).source);
#pragma unroll 1
    for (uint32_t position = team.lane + team.size; position < args.positions;
         position += LOADS * team.size) {
        uint32_t elements[LOADS];
        locate_evenly(args.reduced, position, team.size, args.positions - 1, elements);
        const int count = ((args.positions - 1 - position) >> args.team_shift) + 1;
        typename Op::Partial others[LOADS];
        for (int i = 0; i < LOADS; i++)
            others[i] = partial_at(first + elements[i]);
        for_each_term<LOADS, 1>(count, [&](int i) { partial = Op::merge(partial, others[i]); });
    }
    return partial;
}

// Teams of several threads have only one pass.
template <typename Op>
__device__ __forceinline__ void fold_groups(const tm_columns_args &args, const tm_reduce_operands &operands,
                                            int32_t briefs) {
    constexpr int SIZE = sizeof(typename Op::Element);
    const Window window = my_window(args);
    const Team team = my_team(args.team_shift);
#pragma unroll 1
    for (uint32_t pass = 0; pass < args.groups; pass += blockDim.x) {
        const Place group = locate(args.kept, pass + team.index);
        const int32_t byte = (args.origin + (int32_t)group.source) * SIZE;
        const bool exists = pass + team.index < args.groups && byte >= window.begin && byte < window.end;
        const uint32_t first = (uint32_t)(exists ? byte : window.begin) / SIZE;
        typename Op::Partial partial = merge_positions<Op>(args, briefs, first, team);
        if (team.size > 1)
            partial = fold_team<Op>(Op::tidy(partial), team.size);
        if (exists && team.lane == 0)
            emit<Op>(partial, operands, window.place.number + group.number);
    }
}

template <typename Op, int VARIANT>
__global__ void __launch_bounds__(TM_BLOCK_THREADS, TM_COLUMN_BLOCKS(Op::FACTS, VARIANT))
    reduce_columns(TM_ARGUMENT(tm_columns_args) args, TM_ARGUMENT(OperandsOf<Op>) passed) {
    const tm_reduce_operands &operands = passed.get();
    const Strip strip = my_strip<Op, VARIANT>(args, operands.inputs[0]);
    ColumnsOf<Op> columns(operands);
    take_turn(operands.starts_next_early);
    if (strip.slots)
        add_strip<Op, VARIANT>(columns, args, strip);
    const int32_t briefs = shared_start();
#pragma unroll
    for (int slot = 0; slot < Op::COLUMN_SLOTS; slot++)
        if (strip.slots >> slot & 1)
            brief_at<Op>(briefs, strip.first_element + slot) = columns.brief(slot);
    __syncthreads();
    fold_groups<Op>(args, operands, briefs);
}

} // namespace

const void *tm_columns_kernel(int id, int variant) {
    return for_operator<TM_COLUMNS>(id, [variant](auto op) {
        using Op = decltype(op);
        if constexpr (TM_TAKES_WORDS(Op::FACTS))
            return pick(variant, reduce_columns<Op, TM_ALIGNED_ROWS>, reduce_columns<Op, TM_SHIFTED_ROWS>);
        else
            return pick(variant, reduce_columns<Op, TM_ALIGNED_ROWS>);
    });
}
