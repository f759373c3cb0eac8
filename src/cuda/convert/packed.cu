// Converts any mix of short, odd or unaligned axes, by way of shared memory.
//
// Threads move a tile as in the packed copy, and convert each vector between its gather and its store. While
// the tile loads, they fill a table with its centers and the reciprocals of its spreads.
#include "cuda/copy/packed.cuh"
#include "formula.cuh"
#include "packed.h"
#include "staging.cuh"

namespace {

// Lanes read it for vectors of WIDTH elements.
template <typename Real, int WIDTH>
struct AdjustmentTable {
    const tm_adjustment_table &args;
    int32_t start;

    static constexpr uint32_t BYTES = sizeof(Adjustment<Real>);

    __device__ __forceinline__ Adjustment<Real> *entry(uint32_t index, bool is_skewed) const {
        return &shared_at<Adjustment<Real>>(start +
                                            (is_skewed ? TM_SKEWED(index, BYTES, WIDTH) : index * BYTES));
    }

    __device__ __forceinline__ void fill(const tm_convert_operands &operands) const {
        constexpr int ITEMS = 2;
        if (threadIdx.x >= args.entry_count)
            return;
        const Place tile = locate_tile(args.tiles, blockIdx.x).place;
#pragma unroll 1
        for (uint32_t first = threadIdx.x; first < args.entry_count; first += ITEMS * TM_BLOCK_THREADS) {
            uint32_t entries[ITEMS], indices[ITEMS];
            Place places[ITEMS];
            Adjustment<Real> adjustments[ITEMS];
            FOR_EACH (i, ITEMS) {
                entries[i] =
                    first + i * TM_BLOCK_THREADS < args.entry_count ? first + i * TM_BLOCK_THREADS : first;
                const Division row = divide(entries[i], args.row_length);
                indices[i] = row.quotient * args.period.value + divide(row.remainder, args.period).remainder;
            }
            locate_all(args.entries, indices, places);
            FOR_EACH (i, ITEMS)
                step_along(tile, 1, places[i]);
            load_adjustments(operands, places, adjustments);
            FOR_EACH (i, ITEMS) {
                Adjustment<Real> *place = entry(entries[i], args.is_skewed);
                constexpr uint32_t ROW = TM_BANK_ROW_BYTES / BYTES;
                *place = adjustments[i];
                if (args.is_skewed && entries[i] >= ROW && entries[i] % ROW + 1 < WIDTH)
                    place[1 - WIDTH] = adjustments[i];
            }
        }
    }

    // To COUNT elements from each of those positions of a line.
    template <int COUNT, int PLACES>
    __device__ __forceinline__ void apply(uint32_t row, const int32_t (&positions)[PLACES],
                                          Real (&values)[PLACES * COUNT]) const {
        const auto each = [&](auto find_entry) {
            FOR_EACH (i, PLACES * COUNT) {
                const Adjustment<Real> adjust = *find_entry(positions[i / COUNT], i % COUNT);
                values[i] = adjust(values[i]);
            }
        };
        const auto in_row = [&](uint32_t entries) { return row + divide(entries, args.period).remainder; };
        if (args.period.value == 1)
            each([&](int32_t, int) { return entry(row, false); });
        else if (args.repeats.value == 1)
            each([&](int32_t position, int i) { return entry(in_row(position), args.is_skewed) + i; });
        else
            each([&](int32_t position, int i) {
                const Division d = divide(position, args.repeats);
                return entry(in_row(d.quotient) +
                                 ((d.remainder + i) * args.repeats_inverse >> TM_REPEAT_SHIFT),
                             false);
            });
    }
};

template <int SIZE, typename Real, int COUNT>
__device__ __forceinline__ void gather_values(const tm_formula &f, tm_swizzle swizzle,
                                              int32_t (&offsets)[COUNT], Real (&values)[COUNT]) {
    Word<SIZE> bits[COUNT];
    if (swizzle.mask)
        FOR_EACH (i, COUNT)
            bits[i] = shared_at<Word<SIZE>>(swizzled(offsets[i], swizzle));
    else
        FOR_EACH (i, COUNT)
            bits[i] = shared_at<Word<SIZE>>(offsets[i]);
    decode<SIZE>(f, bits, values);
}

template <int X, int Y, typename Real>
struct LineConverter {
    static constexpr int WIDTH = TM_CONVERTED_WIDTH(Y, IS_DOUBLE<Real>),
                         VECTORS = TM_CONVERTED_VECTORS(X, Y, IS_DOUBLE<Real>);
    const tm_convert_operands &operands;
    const TablePattern<WIDTH> &pattern;
    const AdjustmentTable<Real, WIDTH> &table;
    int32_t line;
    uint32_t row; // of the table
    tm_region output;

    template <int COUNT, int PLACES>
    __device__ __forceinline__ Encoded<Y, PLACES * COUNT> convert(const int32_t (&positions)[PLACES]) const {
        const tm_packed_args &args = pattern.args;
        int32_t found[PLACES][COUNT], offsets[PLACES * COUNT];
        Real values[PLACES * COUNT];
        if (args.lines.period.value > 1)
            FOR_EACH (i, PLACES)
                pattern.find(line, positions[i], found[i]);
        else
            FOR_EACH (i, PLACES)
                EvenPattern{args.lines.period_bytes}.find(line, positions[i], found[i]);
        FOR_EACH (i, PLACES * COUNT)
            offsets[i] = found[i / COUNT][i % COUNT];
        gather_values<X>(operands.formula, args.swizzle, offsets, values);
        if (table.args.entry_count)
            table.template apply<COUNT>(row, positions, values);
        return finish<Y>(operands.formula, values);
    }

    // In place of a vector that is out of bounds, it converts one that is within them.
    __device__ __forceinline__ void vectors(int32_t first, int32_t step, int32_t begin, int32_t end) const {
        if (VECTORS == 1 ? first < begin : begin == end)
            return;
        int32_t positions[VECTORS];
        FOR_EACH (i, VECTORS)
            positions[i] = VECTORS == 1 ? first
                           : i == 0     ? max(first, begin)
                                        : min(first + i * step, end - WIDTH);
        const auto encoded = convert<WIDTH>(positions);
        FOR_EACH (i, VECTORS)
            if (positions[i] == first + i * step)
                store(output, (uint32_t)positions[i] * Y, encoded.template part<Word<WIDTH * Y>>(i));
    }

    __device__ __forceinline__ void single(int32_t position) const {
        const int32_t positions[] = {position};
        store(output, (uint32_t)position * Y, convert<1>(positions).template part<Word<Y>>(0));
    }
};

// Staging is most of the code and knows no size, so one kernel holds the loops for every size of x.
template <int Y, typename Real>
__global__ void __launch_bounds__(TM_BLOCK_THREADS, AT_MOST_RESIDENT(5))
    convert_packed_lines(TM_ARGUMENT(tm_convert_operands) operands, TM_ARGUMENT(tm_convert_packed_args) all) {
    const tm_packed_args &args = all.copy;
    const TilePlace tile = locate_tile(args.tiles, blockIdx.x);
    const StagedTile staged = stage_packed(args, all.rounds, operands.copy.input, tile.place.source);
    constexpr int WIDTH = TM_CONVERTED_WIDTH(Y, IS_DOUBLE<Real>);
    const AdjustmentTable<Real, WIDTH> table = {all.table, shared_start() + all.table.start};
    const TablePattern<WIDTH> pattern = {args, shared_start() + args.tile_bytes};
    if (args.lines.period.value > 1)
        pattern.build();
    table.fill(operands);
#pragma unroll 1
    for (int32_t i = threadIdx.x; args.prefetches && i < args.lines.count; i += TM_BLOCK_THREADS)
        prefetch_line<Y>(operands.copy.output, find_line<Y>(args.lines, operands.copy.output, tile, i));
    await_copies();
    if (staged.needs_swizzle)
        swizzle_tile(args);

    with_size_of<Real>(operands.formula.x, [&](auto size) {
        using Converter = LineConverter<decltype(size)::value, Y, Real>;
        write_lines<Y, WIDTH, Converter::VECTORS>(
            args, operands.copy.output, tile, staged.origin,
            [&](int32_t index, int32_t line, int64_t destination) {
                const uint32_t row =
                    table.args.entry_count ? (uint32_t)locate(table.args.rows, index).source : 0;
                return Converter{operands, pattern, table,
                                 line,     row,     moved(operands.copy.output, destination)};
            });
    });
}

// A thread converts its element of several rounds at once. It learns the sizes at run time.
template <typename Real>
__global__ void __launch_bounds__(TM_BLOCK_THREADS, AT_MOST_RESIDENT(5))
    convert_packed_elements(TM_ARGUMENT(tm_convert_operands) operands,
                            TM_ARGUMENT(tm_convert_packed_args) all) {
    constexpr int ROUNDS = 4;
    const tm_packed_args &args = all.copy;
    const tm_elements &elements = args.elements;
    const Place tile = locate_tile(args.tiles, blockIdx.x).place;
    const StagedTile staged = stage_packed(args, all.rounds, operands.copy.input, tile.source);
    const tm_region output = moved(operands.copy.output, tile.destination);
    const AdjustmentTable<Real, 1> table = {all.table, shared_start() + all.table.start};
    table.fill(operands);
    prefetch_elements(args, staged.origin, output);
    await_copies();
    if (staged.needs_swizzle)
        swizzle_tile(args);

    for_each_element<1, ROUNDS>(
        elements, 1, staged.origin, output, [&](int32_t source, const tm_region &destination, uint32_t left) {
            int32_t offsets[ROUNDS];
            Real values[ROUNDS];
            FOR_EACH (i, ROUNDS)
                offsets[i] = source + (i * elements.round < left ? i * elements.round_source : 0);
            with_size_of<Real>(operands.formula.x, [&](auto size) {
                gather_values<decltype(size)::value>(operands.formula, args.swizzle, offsets, values);
            });
            if (all.table.entry_count) {
                const uint32_t first = (uint32_t)locate(all.table.rows, elements.count - left).source;
                FOR_EACH (i, ROUNDS)
                    values[i] =
                        (*table.entry(first + (i * elements.round < left ? i * all.table.round_entries : 0),
                                      false))(values[i]);
            }
            finish_singly(operands.formula, values, [&](int i, auto element) {
                if (i * elements.round < left)
                    store(destination, i * elements.round_destination, element);
            });
        });
}

} // namespace

const void *tm_convert_packed_kernel(int stamp, int is_double) {
    switch (stamp) {
    case 0: return pick(is_double, convert_packed_elements<float>, convert_packed_elements<double>);
    case 1: return pick(is_double, convert_packed_lines<1, float>, convert_packed_lines<1, double>);
    case 2: return pick(is_double, convert_packed_lines<2, float>, convert_packed_lines<2, double>);
    case 4: return pick(is_double, convert_packed_lines<4, float>, convert_packed_lines<4, double>);
    case 8: return is_double == 1 ? address_of(convert_packed_lines<8, double>) : nullptr;
    default: return nullptr;
    }
}
