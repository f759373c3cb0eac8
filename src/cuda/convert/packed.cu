// Converts any mix of short, odd or unaligned axes, by way of shared memory.
//
// Threads move a tile as in the packed copy, and convert each vector between its gather and its store. While
// the tile loads, they fill a table with its centers and the reciprocals of its spreads.
#include "cuda/copy/packed.cuh"
#include "formula.cuh"
#include "packed.h"

namespace {

// A thread of the second warp locates the tile's first center and spread. They are there after a barrier.
__device__ __forceinline__ const Place &find_adjustments(const tm_adjustment_table &args) {
    __shared__ Place tile;
    if (args.entry_count && threadIdx.x == TM_WARP_THREADS)
        tile = locate_tile(args.tiles, blockIdx.x).place;
    return tile;
}

// Lanes read it for vectors of WIDTH elements.
template <typename Real, int WIDTH>
struct AdjustmentTable {
    const tm_adjustment_table &args;
    int32_t start;

    static constexpr uint32_t BYTES = sizeof(Adjustment<Real>);
    static constexpr int ITEMS = 2; // that a thread fills at once
    using Pending = PendingAdjustments<Real, ITEMS>;

    __device__ __forceinline__ int32_t entry(uint32_t index, bool is_skewed) const {
        return start + (is_skewed ? TM_SKEWED(index, BYTES, WIDTH) : index * BYTES);
    }

    __device__ __forceinline__ uint32_t item(uint32_t first, int i) const {
        return first + i * TM_BLOCK_THREADS < args.entry_count ? first + i * TM_BLOCK_THREADS : first;
    }

    // The first loads start before the tile's, or the block would wait for them after it.
    __device__ __forceinline__ Pending start_filling(const tm_convert_operands &operands, const Place &tile,
                                                     uint32_t first) const {
        Pending pending = {};
        if (first >= args.entry_count)
            return pending;
        uint32_t indices[ITEMS];
        Place places[ITEMS];
        FOR_EACH (i, ITEMS) {
            const Division row = divide(item(first, i), args.row_length);
            indices[i] = row.quotient * args.period.value + divide(row.remainder, args.period).remainder;
        }
        locate_all(args.entries, indices, places);
        FOR_EACH (i, ITEMS)
            step_along(tile, 1, places[i]);
        pending.start(operands, places);
        return pending;
    }

    // `pending` has the thread's first entries.
    __device__ __forceinline__ void fill(const tm_convert_operands &operands, const Place &tile,
                                         Pending pending) const {
        constexpr uint32_t ROW = TM_BANK_ROW_BYTES / BYTES;
#pragma unroll 1
        for (uint32_t first = threadIdx.x; first < args.entry_count;) {
            FOR_EACH (i, ITEMS) {
                const uint32_t index = item(first, i);
                const Adjustment<Real> adjustment = pending.value(operands.formula, i);
                Adjustment<Real> *place = &shared_at<Adjustment<Real>>(entry(index, args.is_skewed));
                *place = adjustment;
                if (args.is_skewed && index >= ROW && index % ROW + 1 < WIDTH)
                    place[1 - WIDTH] = adjustment;
            }
            first += ITEMS * TM_BLOCK_THREADS;
            pending = start_filling(operands, tile, first);
        }
    }

    // To COUNT elements from each of those positions of a line.
    template <int COUNT, int PLACES>
    __device__ __forceinline__ void apply(uint32_t row, const int32_t (&positions)[PLACES],
                                          Real (&values)[PLACES * COUNT]) const {
        const auto adjust = [&](int place, auto find_entry) {
            FOR_EACH (i, COUNT) {
                const Adjustment<Real> adjustment = shared_at<Adjustment<Real>>(find_entry(i));
                values[place * COUNT + i] = adjustment(values[place * COUNT + i]);
            }
        };
        const auto in_row = [&](uint32_t entries) { return row + divide(entries, args.period).remainder; };
        if (args.period.value == 1)
            FOR_EACH (place, PLACES)
                adjust(place, [&](int) { return entry(row, false); });
        else if (args.repeats.value == 1)
            FOR_EACH (place, PLACES) {
                const int32_t first = entry(in_row(positions[place]), args.is_skewed);
                adjust(place, [&](int i) { return first + i * BYTES; });
            }
        else
            FOR_EACH (place, PLACES) {
                const Division d = divide(positions[place], args.repeats);
                const int32_t first = entry(in_row(d.quotient), false);
                const uint32_t passed =
                    max((int32_t)d.remainder - args.far_repeats, 0) * args.repeats_inverse;
                adjust(place, [&](int i) {
                    return i ? add_half(first, passed + i * args.repeats_inverse, true, BYTES) : first;
                });
            }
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

template <int X, int Y, typename Real, int WIDTH>
struct LineConverter {
    const tm_formula &f;
    const TablePattern<WIDTH> &pattern;
    const AdjustmentTable<Real, WIDTH> &table;

    // A line's tag is its row of the table.
    template <typename Converted, int PLACES>
    __device__ __forceinline__ void operator()(const tm_listed_line &line, const int32_t (&positions)[PLACES],
                                               Converted (&words)[PLACES]) const {
        constexpr int COUNT = sizeof(Converted) / Y;
        const tm_packed_args &args = pattern.args;
        int32_t found[PLACES][COUNT], offsets[PLACES * COUNT];
        Real values[PLACES * COUNT];
        if (args.lines.period.value > 1)
            FOR_EACH (i, PLACES)
                pattern.find(line.source, positions[i], found[i]);
        else
            FOR_EACH (i, PLACES)
                EvenPattern{args.lines.period_bytes}.find(line.source, positions[i], found[i]);
        FOR_EACH (i, PLACES * COUNT)
            offsets[i] = found[i / COUNT][i % COUNT];
        gather_values<X>(f, args.swizzle, offsets, values);
        if (table.args.entry_count)
            table.template apply<COUNT>(line.tag, positions, values);
        const auto encoded = finish<Y>(f, values);
        FOR_EACH (i, PLACES)
            words[i] = encoded.template part<Converted>(i);
    }
};

// Staging is most of the code and knows no size, so one kernel holds the loops for every size of x. Doubles
// take more registers: a spill costs more than a block fewer.
template <int Y, typename Real>
__global__ void __launch_bounds__(TM_BLOCK_THREADS, AT_MOST_RESIDENT(IS_DOUBLE<Real> ? 4 : 5))
    convert_packed_lines(TM_ARGUMENT(tm_convert_operands) operands, TM_ARGUMENT(tm_convert_packed_args) all) {
    constexpr int WIDTH = TM_CONVERTED_WIDTH(Y);
    const tm_packed_args &args = all.copy;
    const TilePlace &tile = find_tile(args);
    const Place &adjustments = find_adjustments(all.table);
    __syncthreads();
    const AdjustmentTable<Real, WIDTH> table = {all.table, shared_start() + all.table.start};
    const auto pending = table.start_filling(operands, adjustments, threadIdx.x);
    const StagedTile staged = stage_packed(args, operands.copy.input, tile.place.source);
    const TablePattern<WIDTH> pattern = {args, shared_start() + args.tile_bytes};
    if (args.lines.period.value > 1)
        pattern.build();
    list_lines<Y>(args, operands.copy.output, tile, staged.origin, [&](int32_t index) {
        return table.args.entry_count ? locate(table.args.rows, index).source : 0;
    });
    table.fill(operands, adjustments, pending);
    await_tile(args, staged);

    with_size_of<Real>(operands.formula.x, [&](auto size) {
        constexpr int X = decltype(size)::value;
        write_lines<Y, WIDTH, TM_CONVERTED_VECTORS(X, Y)>(
            args, operands.copy.output, LineConverter<X, Y, Real, WIDTH>{operands.formula, pattern, table});
    });
}

// A thread converts its element of several rounds at once. It learns the sizes at run time.
template <typename Real>
__global__ void __launch_bounds__(TM_BLOCK_THREADS, AT_MOST_RESIDENT(5))
    convert_packed_elements(TM_ARGUMENT(tm_convert_operands) operands,
                            TM_ARGUMENT(tm_convert_packed_args) all) {
    constexpr int ROUNDS = 4, WIDTH = 1;
    const tm_packed_args &args = all.copy;
    const tm_elements &elements = args.elements;
    const TilePlace &tile = find_tile(args);
    const Place &adjustments = find_adjustments(all.table);
    __syncthreads();
    const AdjustmentTable<Real, WIDTH> table = {all.table, shared_start() + all.table.start};
    const auto pending = table.start_filling(operands, adjustments, threadIdx.x);
    const StagedTile staged = stage_packed(args, operands.copy.input, tile.place.source);
    const tm_region output = moved(operands.copy.output, tile.place.destination);
    prefetch_elements(args, output);
    table.fill(operands, adjustments, pending);
    await_tile(args, staged);

#pragma unroll 1
    for (uint32_t first = threadIdx.x; first < elements.round; first += TM_BLOCK_THREADS) {
        const Place place = locate(elements.places, first);
        int32_t source = staged.origin + (int32_t)place.source;
        int32_t entry = table.entry(all.table.entry_count ? locate(all.table.rows, first).source : 0, false);
        tm_region destination = moved(output, place.destination);
#pragma unroll 1
        for (int32_t left = elements.count - first; left > 0; left -= ROUNDS * elements.round) {
            const auto exists = [&](int i) { return i == 0 || left > (int32_t)(i * elements.round); };
            int32_t offsets[ROUNDS];
            Real values[ROUNDS];
            FOR_EACH (i, ROUNDS)
                offsets[i] = source + (exists(i) ? i * elements.round_source : 0);
            with_size_of<Real>(operands.formula.x, [&](auto size) {
                gather_values<decltype(size)::value>(operands.formula, args.swizzle, offsets, values);
            });
            const int32_t entry_step = all.table.round_entries * table.BYTES;
            if (all.table.entry_count)
                FOR_EACH (i, ROUNDS) {
                    const Adjustment<Real> adjustment =
                        shared_at<Adjustment<Real>>(entry + (exists(i) ? i * entry_step : 0));
                    values[i] = adjustment(values[i]);
                }
            finish_singly(operands.formula, values, [&](int i, auto element) {
                if (exists(i))
                    store(destination, i * elements.round_destination, element);
            });
            source += ROUNDS * elements.round_source;
            entry += ROUNDS * entry_step;
            destination = moved(destination, ROUNDS * elements.round_destination);
        }
    }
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
