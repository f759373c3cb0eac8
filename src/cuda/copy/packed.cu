// Copies any mix of short, odd or unaligned axes, by way of shared memory.
//
// A block copies a tile to shared memory in the input's order, and writes it out as lines of the output.
// A team of threads takes each line; its lanes take turns gathering an aligned vector and storing it. The few
// elements at a line's ends are stored singly. Where lines are too short for that, consecutive threads take
// consecutive elements of a slice of the tile, and step on from slice to slice. If lanes would meet on a few
// banks, the tile is swizzled first.
#include "cuda/device/kernels.cuh"
#include "cuda/tile/stage.cuh"
#include "packed.h"

#if __CUDA_ARCH__ == 750 // holds 1024 threads on a multiprocessor
#define AT_MOST_RESIDENT(blocks) 4
#else
#define AT_MOST_RESIDENT(blocks) blocks
#endif

namespace {

// Where the elements of a line with a single axis lie in shared memory.
struct EvenPattern {
    int32_t stride;

    template <int COUNT>
    __device__ __forceinline__ void find(int32_t line, int32_t position, int32_t (&offsets)[COUNT]) const {
        for (int i = 0; i < COUNT; i++)
            offsets[i] = line + (position + i) * stride;
    }
};

// The same for several axes, from a table of one period and a vector more.
template <int WIDTH>
struct TablePattern {
    const tm_packed_args &args;
    int32_t table;
    static constexpr int COLUMNS = TM_PATTERN_COLUMNS(WIDTH);

    __device__ __forceinline__ uint16_t &entry(uint32_t row, uint32_t column) const {
        return shared_at<uint16_t>(table + (row * COLUMNS + column) * sizeof(uint16_t));
    }

    // Entries count from the tile's corner, so none is negative.
    __device__ __forceinline__ void build() const {
        for (uint32_t i = threadIdx.x; i < args.lines.period.value + WIDTH - 1; i += TM_BLOCK_THREADS) {
            const uint16_t offset = (uint16_t)(args.stage.origin + locate(args.lines.pattern, i).source);
            entry(i % WIDTH, i / WIDTH) = offset;
            if (i >= WIDTH && i % WIDTH != WIDTH - 1)
                entry(i % WIDTH + WIDTH, i / WIDTH - 1) = offset;
        }
    }

    template <int COUNT>
    __device__ __forceinline__ void find(int32_t line, int32_t position, int32_t (&offsets)[COUNT]) const {
        const Division d = divide(position, args.lines.period);
        const int32_t start = line - args.stage.origin + (int32_t)d.quotient * args.lines.period_bytes;
        for (int i = 0; i < COUNT; i++)
            offsets[i] = start + entry(d.remainder % WIDTH + i, d.remainder / WIDTH);
    }
};

__device__ __forceinline__ int32_t swizzled(int32_t address, tm_swizzle swizzle) {
    return address ^ (address >> swizzle.shift & swizzle.mask);
}

// Swizzles a tile in place, as copies move only whole vectors. Eight lanes take each row of banks.
__device__ __forceinline__ void swizzle_tile(const tm_packed_args &args) {
#pragma unroll 2
    for (int32_t first = threadIdx.x / TM_WARP_THREADS * TM_WARP_THREADS * TM_VECTOR_BYTES;
         first < args.tile_bytes; first += TM_BLOCK_THREADS * TM_VECTOR_BYTES) {
        const int32_t from = shared_start() + first + threadIdx.x % TM_WARP_THREADS * TM_VECTOR_BYTES;
        const int32_t to = swizzled(from, args.swizzle);
        uint4 words = shared_at<uint4>(from);
        words = to & 4 ? uint4{words.y, words.x, words.w, words.z} : words;
        words = to & 8 ? uint4{words.z, words.w, words.x, words.y} : words;
        __syncwarp();
        shared_at<uint4>(to & -TM_VECTOR_BYTES) = words;
    }
    __syncthreads();
}

template <int SIZE, int COUNT, typename Pattern>
__device__ __forceinline__ Vector<Word<SIZE>, COUNT> gather(Pattern pattern, tm_swizzle swizzle, int32_t line,
                                                            int32_t position) {
    int32_t offsets[COUNT];
    Vector<Word<SIZE>, COUNT> elements;
    pattern.find(line, position, offsets);
    for (int i = 0; i < COUNT; i++)
        elements.at[i] = shared_at<Word<SIZE>>(swizzled(offsets[i], swizzle));
    return elements;
}

// A write of part of a sector holds up the L2 cache until the rest has come from memory. So the sectors at
// the ends of a stretch are asked for while the tile loads.
__device__ __forceinline__ void prefetch_ragged_ends(const tm_region &output, int64_t start, int32_t bytes) {
    const int32_t lead = address_bits(output, start) & (TM_SECTOR_BYTES - 1);
    if (lead > 0)
        prefetch_sector(output, start);
    if ((lead + bytes) % TM_SECTOR_BYTES != 0 && (lead == 0 || lead + bytes > TM_SECTOR_BYTES))
        prefetch_sector(output, start + bytes - 1);
}

// Positions count from the line's start, which lies `phase` elements into a cache line.
struct Line {
    Place start;
    int32_t phase, begin, end; // the last two bound what this tile writes

    __device__ __forceinline__ int32_t round_up(int32_t position, int32_t mask) const {
        return position + (-(position + phase) & mask);
    }
};

template <int SIZE>
__device__ __forceinline__ Line find_line(const tm_lines &lines, const tm_region &output,
                                          const TilePlace &tile, int32_t index) {
    const bool is_first = lines.cut ? tile.is_first[1] : tile.is_first[0];
    const bool is_last = lines.cut ? tile.is_last[1] : tile.is_last[0];
    const bool cut_before = lines.cut >= 0 && !is_first, cut_after = lines.cut >= 0 && !is_last;
    const int32_t cut_mask = lines.cuts_at_sectors ? TM_SECTOR_BYTES / SIZE - 1 : 0;
    Line line = {locate(lines.starts, index)};
    line.start.destination += tile.place.destination;
    line.phase = (uint32_t)address_bits(output, line.start.destination) % TM_CACHE_LINE_BYTES / SIZE;
    line.begin = cut_before ? line.round_up(is_last ? lines.overlap : 0, cut_mask) : 0;
    line.end = cut_after ? line.round_up(lines.step, cut_mask) : lines.length;
    return line;
}

template <int SIZE, typename Pattern>
__device__ __forceinline__ void write_lines(const tm_packed_args &args, const tm_region &output,
                                            const TilePlace &tile, int32_t origin, Pattern pattern,
                                            tm_swizzle swizzle) {
    constexpr int WIDTH = TM_PACKED_STORE_BYTES(SIZE) / SIZE, SECTOR = TM_SECTOR_BYTES / SIZE,
                  CACHE_LINE = TM_CACHE_LINE_BYTES / SIZE;
    const int team = 1 << args.lines.team_shift, lane = threadIdx.x & (team - 1);

#pragma unroll 1
    for (int32_t i = threadIdx.x >> args.lines.team_shift; i < args.lines.count;
         i += TM_BLOCK_THREADS >> args.lines.team_shift) {
        const Line found = find_line<SIZE>(args.lines, output, tile, i);
        const int32_t line = origin + (int32_t)found.start.source, begin = found.begin, end = found.end;
        const int64_t destination = found.start.destination;
        const int32_t vectors_begin = min(found.round_up(begin, args.lines.grain - 1), end);
        const int32_t vectors_end = vectors_begin + ((end - vectors_begin) & -args.lines.grain);

        // The team keeps to its own alignment, so that one instruction writes whole sectors and cache lines.
        const int32_t lead = (vectors_begin + found.phase) & (CACHE_LINE - 1) & (team * WIDTH - 1);
        int32_t position = vectors_begin - lead + lane * WIDTH;
        position +=
            lane * WIDTH < (lead & -SECTOR) ? team * WIDTH : 0; // whole sectors before the line skip ahead
#pragma unroll 1
        for (; position < vectors_end; position += team * WIDTH)
            if (position >= vectors_begin)
                store(output, destination + position * SIZE,
                      gather<SIZE, WIDTH>(pattern, swizzle, line, position));
#pragma unroll 1
        for (int32_t single = begin + lane; single < end - (vectors_end - vectors_begin); single += team) {
            position = single < vectors_begin ? single : single + (vectors_end - vectors_begin);
            store(output, destination + position * SIZE, gather<SIZE, 1>(pattern, swizzle, line, position));
        }
    }
}

// Calls use(source, destination) for every `step`-th element of each round. A thread finds its place only
// once.
template <int UNROLL, typename Use>
__device__ __forceinline__ void for_each_element(const tm_elements &elements, uint32_t step, int32_t origin,
                                                 const tm_region &output, Use use) {
#pragma unroll 1
    for (uint32_t first = threadIdx.x * step; first < elements.round; first += TM_BLOCK_THREADS * step) {
        const Place place = locate(elements.places, first);
        int32_t source = origin + (int32_t)place.source;
        tm_region destination = moved(output, place.destination);
#pragma unroll UNROLL
        for (uint32_t i = first; i < elements.count; i += elements.round) {
            use(source, destination);
            source += elements.round_source;
            destination = moved(destination, elements.round_destination);
        }
    }
}

template <int SIZE>
__global__ void __launch_bounds__(TM_BLOCK_THREADS, AT_MOST_RESIDENT(6))
    copy_packed_elements(TM_ARGUMENT(tm_copy_operands) operands, TM_ARGUMENT(tm_packed_args) args) {
    const Place tile = locate_tile(args.tiles, blockIdx.x).place;
    const int32_t origin = stage_tile(args.stage, operands.input, tile.source, shared_start());
    const tm_region output = moved(operands.output, tile.destination);
    if (args.prefetches)
        for_each_element<1>(
            args.elements, args.elements.prefetch_step, origin, output,
            [&](int32_t, const tm_region &line) { prefetch_ragged_ends(line, 0, args.elements.line_bytes); });
    await_copies();
    if (args.swizzle.mask)
        swizzle_tile(args);
    for_each_element<2>(args.elements, 1, origin, output, [&](int32_t source, const tm_region &destination) {
        store(destination, 0, shared_at<Word<SIZE>>(swizzled(source, args.swizzle)));
    });
}

template <int SIZE, bool SWIZZLES>
__global__ void __launch_bounds__(TM_BLOCK_THREADS, AT_MOST_RESIDENT(6))
    copy_packed_lines(TM_ARGUMENT(tm_copy_operands) operands, TM_ARGUMENT(tm_packed_args) args) {
    const TilePlace tile = locate_tile(args.tiles, blockIdx.x);
    const int32_t origin = stage_tile(args.stage, operands.input, tile.place.source, shared_start());
    const TablePattern<TM_PACKED_STORE_BYTES(SIZE) / SIZE> table = {args, shared_start() + args.tile_bytes};
    if (args.lines.period.value > 1)
        table.build();
#pragma unroll 1
    for (int32_t i = threadIdx.x; args.prefetches && i < args.lines.count; i += TM_BLOCK_THREADS) {
        const Line line = find_line<SIZE>(args.lines, operands.output, tile, i);
        if (line.begin < line.end)
            prefetch_ragged_ends(operands.output, line.start.destination + line.begin * SIZE,
                                 (line.end - line.begin) * SIZE);
    }
    await_copies();
    if (SWIZZLES)
        swizzle_tile(args);
    const tm_swizzle swizzle = SWIZZLES ? args.swizzle : tm_swizzle{};
    if (args.lines.period.value > 1)
        write_lines<SIZE>(args, operands.output, tile, origin, table, swizzle);
    else
        write_lines<SIZE>(args, operands.output, tile, origin, EvenPattern{args.lines.period_bytes}, swizzle);
}

} // namespace

const void *tm_packed_kernel(int element_size, int variant) {
    return for_element_size(element_size, [variant](auto size) {
        constexpr int SIZE = decltype(size)::value;
        constexpr bool MAY_SWIZZLE = SIZE < TM_VECTOR_BYTES; // whole vectors can afford any number of turns
        return pick(variant, copy_packed_lines<SIZE, false>, copy_packed_lines<SIZE, MAY_SWIZZLE>,
                    copy_packed_elements<SIZE>);
    });
}
