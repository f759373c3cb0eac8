// Writes a tile from shared memory, as lines or element by element: what packed copies and conversions share.
#pragma once

#include "cuda/device/kernels.cuh"
#include "cuda/tile/stage.cuh"
#include "packed.h"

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

template <int SIZE>
__device__ __forceinline__ void prefetch_line(const tm_region &output, const Line &line) {
    if (line.begin < line.end)
        prefetch_ragged_ends(output, line.start.destination + line.begin * SIZE,
                             (line.end - line.begin) * SIZE);
}

// open(index, start in shared memory, start in the output) gives a line's writer. Its `vectors` stores the
// ITEMS vectors that lie a step apart from a position on, if they are within bounds; `single` stores one
// element.
template <int SIZE, int WIDTH, int ITEMS, typename Open>
__device__ __forceinline__ void write_lines(const tm_packed_args &args, const tm_region &output,
                                            const TilePlace &tile, int32_t origin, Open open) {
    constexpr int SECTOR = TM_SECTOR_BYTES / SIZE, CACHE_LINE = TM_CACHE_LINE_BYTES / SIZE;
    const int team = 1 << args.lines.team_shift, lane = threadIdx.x & (team - 1);

#pragma unroll 1
    for (int32_t i = threadIdx.x >> args.lines.team_shift; i < args.lines.count;
         i += TM_BLOCK_THREADS >> args.lines.team_shift) {
        const Line found = find_line<SIZE>(args.lines, output, tile, i);
        const auto writer = open(i, origin + (int32_t)found.start.source, found.start.destination);
        const int32_t begin = found.begin, end = found.end;
        const int32_t vectors_begin = min(found.round_up(begin, args.lines.grain - 1), end);
        const int32_t vectors_end = vectors_begin + ((end - vectors_begin) & -args.lines.grain);

        // The team keeps to its own alignment, so that one instruction writes whole sectors and cache lines.
        const int32_t lead = (vectors_begin + found.phase) & (CACHE_LINE - 1) & (team * WIDTH - 1);
        int32_t position = vectors_begin - lead + lane * WIDTH;
        position +=
            lane * WIDTH < (lead & -SECTOR) ? team * WIDTH : 0; // whole sectors before the line skip ahead
#pragma unroll 1
        for (; position < vectors_end; position += ITEMS * team * WIDTH)
            writer.vectors(position, team * WIDTH, vectors_begin, vectors_end);
#pragma unroll 1
        for (int32_t single = begin + lane; single < end - (vectors_end - vectors_begin); single += team)
            writer.single(single < vectors_begin ? single : single + (vectors_end - vectors_begin));
    }
}

// Calls use(source, destination, elements left in the tile) for every `step`-th element of every ROUNDS-th
// round. A thread finds its place only once.
template <int UNROLL, int ROUNDS = 1, typename Use>
__device__ __forceinline__ void for_each_element(const tm_elements &elements, uint32_t step, int32_t origin,
                                                 const tm_region &output, Use use) {
#pragma unroll 1
    for (uint32_t first = threadIdx.x * step; first < elements.round; first += TM_BLOCK_THREADS * step) {
        const Place place = locate(elements.places, first);
        int32_t source = origin + (int32_t)place.source;
        tm_region destination = moved(output, place.destination);
#pragma unroll UNROLL
        for (uint32_t i = first; i < elements.count; i += ROUNDS * elements.round) {
            use(source, destination, elements.count - i);
            source += ROUNDS * elements.round_source;
            destination = moved(destination, ROUNDS * elements.round_destination);
        }
    }
}

__device__ __forceinline__ void prefetch_elements(const tm_packed_args &args, int32_t origin,
                                                  const tm_region &output) {
    if (args.prefetches)
        for_each_element<1>(args.elements, args.elements.prefetch_step, origin, output,
                            [&](int32_t, const tm_region &line, uint32_t) {
                                prefetch_ragged_ends(line, 0, args.elements.line_bytes);
                            });
}
