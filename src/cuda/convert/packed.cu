// Converts any mix of short, odd or unaligned axes, by way of shared memory.
//
// Threads move a tile as in the packed copy, and convert each vector between its gather and its store. While
// the tile loads, they fill a table with its centers and the reciprocals of its spreads, and may prefetch a
// later tile.
#include "cuda/copy/lines.cuh"
#include "cuda/copy/rounds.cuh"
#include "cuda/device/prefetch.cuh"
#include "formula.cuh"
#include "packed.h"

namespace {

// The second warp locates the tile's first center and spread. They are there after start_block.
__device__ __forceinline__ const Place &find_adjustments(const tm_convert_packed_args &all) {
    __shared__ TilePair tiles;
    if (all.table.entry_count)
        locate_pair(all.copy, all.table.tiles, 1, tiles);
    return tiles[0].place;
}

__device__ __forceinline__ void prefetch_later_tile(const tm_convert_packed_args &all, const tm_region &input,
                                                    const TilePlace &later) {
    const tm_lookahead &ahead = all.lookahead;
    const tm_stage &stage = all.copy.stage;
    if (all.copy.ahead == 0 || blockIdx.x + all.copy.ahead >= gridDim.x)
        return;
#pragma unroll 1
    for (int32_t i = threadIdx.x; i < ahead.requests; i += TM_BLOCK_THREADS) {
        const Division d = divide(i, ahead.run_requests);
        const int32_t along = min((int32_t)d.remainder * TM_REQUEST_BYTES, stage.run_bytes - 1);
        prefetch_line(input,
                      later.place.source + stage.corner + locate(stage.runs, d.quotient).source + along);
    }
}

// Lanes read it for vectors of WIDTH elements.
template <typename Real, int WIDTH>
struct AdjustmentTable {
    const tm_adjustment_table &args;
    int32_t start = shared_start() + args.start;

    static constexpr uint32_t BYTES = sizeof(Adjustment<Real>);
    static constexpr int ITEMS = 2; // that a thread fills at once
    struct Places {
        Place at[ITEMS];
    };
    using Pending = PendingAdjustments<Real, ITEMS>;

    __device__ __forceinline__ int32_t entry(uint32_t index) const { return start + index * BYTES; }

    __device__ __forceinline__ int32_t skewed_entry(uint32_t index) const {
        return entry(TM_SKEWED(index, args.skew_shift, WIDTH - 1));
    }

    // The first entry for a line, or for an element that is written singly.
    __device__ __forceinline__ int32_t find_row(uint32_t index) const {
        return args.entry_count ? (int32_t)locate(args.rows, index).source : 0;
    }

    __device__ __forceinline__ uint32_t item(uint32_t first, int i) const {
        return first + i * TM_BLOCK_THREADS < args.entry_count ? first + i * TM_BLOCK_THREADS : first;
    }

    // The centers and spreads of a thread's entries from `first` on, counted from the tile's first.
    __device__ __forceinline__ Places locate_entries(uint32_t first) const {
        Places places = {};
        if (first >= args.entry_count)
            return places;
        uint32_t indices[ITEMS];
        FOR_EACH (i, ITEMS) {
            const Division row = divide(item(first, i), args.row_length);
            indices[i] = row.quotient * args.period.value + divide(row.remainder, args.period).remainder;
        }
        locate_all(args.entries, indices, places.at);
        return places;
    }

    __device__ __forceinline__ Pending load(const tm_convert_operands &operands, const Place &tile,
                                            uint32_t first, Places places) const {
        Pending pending = {};
        if (first >= args.entry_count)
            return pending;
        FOR_EACH (i, ITEMS)
            step_along(tile, 1, places.at[i]);
        pending.start(operands, places.at);
        return pending;
    }

    // `pending` has the thread's entries from `first` on.
    __device__ __forceinline__ void fill(const tm_convert_operands &operands, const Place &tile,
                                         uint32_t first, Pending pending) const {
        const uint32_t period = 1U << args.skew_shift;
#pragma unroll 1
        while (first < args.entry_count) {
            FOR_EACH (i, ITEMS) {
                const uint32_t index = item(first, i);
                const Adjustment<Real> adjustment = pending.value(operands.formula, i);
                Adjustment<Real> *place = &shared_at<Adjustment<Real>>(skewed_entry(index));
                *place = adjustment;
                if (index >= period && (index & (period - 1)) + 1 < WIDTH)
                    place[1 - WIDTH] = adjustment;
            }
            first += ITEMS * TM_BLOCK_THREADS;
            pending = load(operands, tile, first, locate_entries(first));
        }
    }

    // The first `count` values take the entry at that address, and the others the next. Choosing costs less
    // than a read for each.
    template <int COUNT>
    static __device__ __forceinline__ void adjust_by_either(int32_t address, int32_t count, Real *values) {
        const Adjustment<Real> first = shared_at<Adjustment<Real>>(address),
                               next = shared_at<Adjustment<Real>>(address + BYTES);
        const uint32_t takes_next = in_register(~0U << min(count, COUNT));
        FOR_EACH (i, COUNT) {
            const bool is_next = i > 0 && takes_next & 1 << i;
            if constexpr (IS_DOUBLE<Real>) // both results would spill a register
                values[i] = (is_next ? next : first)(values[i]);
            else
                values[i] = is_next ? next(values[i]) : first(values[i]);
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
        if (args.period.value > 1 && args.repeats.value == 1) {
            FOR_EACH (place, PLACES) {
                const int32_t first = skewed_entry(in_row(positions[place]));
                adjust(place, [&](int i) { return first + i * BYTES; });
            }
            return;
        }
        int32_t firsts[PLACES];
        FOR_EACH (place, PLACES)
            firsts[place] = entry(row);
        if (args.period.value > 1) {
            uint32_t passed[PLACES], most = 0;
            FOR_EACH (place, PLACES) {
                const Division d = divide(positions[place], args.repeats);
                firsts[place] = entry(in_row(d.quotient));
                passed[place] = d.remainder;
                most = max(most, d.remainder);
            }
            const bool spans_entries = most + COUNT > args.repeats.value,
                       spans_many = args.repeats.value + 1 < COUNT;
            if (!spans_many && __any_sync(__activemask(), spans_entries)) {
                FOR_EACH (place, PLACES)
                    adjust_by_either<COUNT>(firsts[place], args.repeats.value - passed[place],
                                            values + place * COUNT);
                return;
            }
            if (spans_many) {
                FOR_EACH (place, PLACES) {
                    const uint32_t fraction = passed[place] * args.repeats_inverse;
                    adjust(place, [&](int i) {
                        return i ? add_half(firsts[place], fraction + i * args.repeats_inverse, true, BYTES)
                                 : firsts[place];
                    });
                }
                return;
            }
        }
        FOR_EACH (place, PLACES)
            adjust(place, [&](int) { return firsts[place]; });
    }
};

template <int SIZE, typename Real, int COUNT>
__device__ __forceinline__ void gather_values(const tm_formula &f, tm_swizzle swizzle,
                                              int32_t (&offsets)[COUNT], Real (&values)[COUNT]) {
    Word<SIZE> bits[COUNT];
    if (swizzle.mask)
        FOR_EACH (i, COUNT)
            offsets[i] = swizzled(offsets[i], swizzle);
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
        if (args.lines.kind == TM_TABLE_PATTERN)
            FOR_EACH (i, PLACES)
                pattern.find(line.source, positions[i], found[i]);
        else
            FOR_EACH (i, PLACES)
                EvenPattern{args.lines}.find(line.source, positions[i], found[i]);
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

// Loads the tile and fills the table, and calls meanwhile(the tile's origin) before it waits for either. The
// table's first loads start before the tile's, or the block would wait for them after it.
template <typename Table, typename Meanwhile>
__device__ __forceinline__ void load_tile(const tm_convert_operands &operands,
                                          const tm_convert_packed_args &all, const TilePair &tiles,
                                          const Table &table, Meanwhile meanwhile) {
    const Place &adjustments = find_adjustments(all);
    const uint32_t first = number_from_warp(2);
    const auto entries = table.locate_entries(first);
    start_block();
    const auto pending = table.load(operands, adjustments, first, entries);
    const StagedTile staged = stage_packed(all.copy, operands.copy.input, tiles[0].place.source);
    meanwhile(staged.origin);
    table.fill(operands, adjustments, first, pending);
    prefetch_later_tile(all, operands.copy.input, tiles[1]);
    await_tile(all.copy, staged);
}

// Staging is most of the code and knows no size, so one kernel holds the loops for every size of x.
template <int Y, typename Real>
__global__ void __launch_bounds__(TM_BLOCK_THREADS, TM_CONVERTING_BLOCKS)
    convert_packed_lines(TM_ARGUMENT(tm_convert_operands) operands, TM_ARGUMENT(tm_convert_packed_args) all) {
    constexpr int WIDTH = TM_CONVERTED_WIDTH(Y);
    const tm_packed_args &args = all.copy;
    const AdjustmentTable<Real, WIDTH> table = {all.table};
    const TablePattern<WIDTH> pattern = {args, shared_start() + args.tile_bytes};
    const TilePair &tiles = find_tiles(args);
    const TilePlace &tile = tiles[0];
    load_tile(operands, all, tiles, table, [&](int32_t origin) {
        if (args.lines.kind == TM_TABLE_PATTERN)
            pattern.build();
        list_lines<Y, prefetch_line>(args, operands.copy.output, tile, origin,
                                     [&](uint32_t line) { return table.find_row(line); });
    });

    with_size_of<Real>(operands.formula.x, [&](auto size) {
        write_lines<Y, WIDTH, TM_CONVERTED_VECTORS(Y, IS_DOUBLE<Real>)>(
            args, operands.copy.output, tile,
            LineConverter<decltype(size)::value, Y, Real, WIDTH>{operands.formula, pattern, table});
    });
}

// A thread converts its element of a batch of rounds at once. It learns the sizes at run time.
template <typename Real>
__global__ void __launch_bounds__(TM_BLOCK_THREADS, TM_CONVERTING_BLOCKS)
    convert_packed_elements(TM_ARGUMENT(tm_convert_operands) operands,
                            TM_ARGUMENT(tm_convert_packed_args) all) {
    const tm_packed_args &args = all.copy;
    const tm_formula &f = operands.formula;
    const AdjustmentTable<Real, 1> table = {all.table};
    const TilePair &tiles = find_tiles(args);
    const TilePlace &tile = tiles[0];
    list_rounds(args, [&](uint32_t first) { return table.find_row(first) * table.BYTES; });
    Place mine;
    RoundPrefetcher prefetcher = {args};
    load_tile(operands, all, tiles, table, [&](int32_t origin) {
        mine = find_element(args, origin);
        prefetcher.start(moved(operands.copy.output, tile.place.destination));
    });
    if (threadIdx.x >= args.elements.round)
        return;

    const int32_t entry = table.entry(table.find_row(threadIdx.x));
    write_rounds(args, moved(operands.copy.output, tile.place.destination), mine, prefetcher,
                 [&](const tm_listed_rounds &batch, auto &offsets, auto put) {
                     Real values[TM_BATCH_ROUNDS];
                     with_size_of<Real>(f.x, [&](auto size) {
                         gather_values<decltype(size)::value>(f, args.swizzle, offsets, values);
                     });
                     if (table.args.entry_count)
                         FOR_EACH (i, TM_BATCH_ROUNDS) {
                             const Adjustment<Real> adjustment =
                                 shared_at<Adjustment<Real>>(entry + batch.tags[i]);
                             values[i] = adjustment(values[i]);
                         }
                     finish_singly(f, values, put);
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
