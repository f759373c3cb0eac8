// Writes a tile from shared memory, as lines or element by element: what packed copies and conversions share.
#pragma once

#include "cuda/device/kernels.cuh"
#include "staging.cuh"

// base + factor * the lower or the upper half of a word, in one instruction.
__device__ __forceinline__ int32_t add_half(uint32_t base, uint32_t word, bool is_upper,
                                            uint32_t factor = 1) {
    return __dp2a_lo(word, is_upper ? factor << 8 : factor, base);
}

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
    static constexpr int GROUP = TM_PATTERN_GROUP(WIDTH);

    __device__ __forceinline__ int32_t entry(uint32_t position) const {
        return table + TM_PATTERN_BYTES(position, WIDTH);
    }

    // Offsets count from the tile's corner, so none is negative.
    __device__ __forceinline__ void build() const {
#pragma unroll 1
        for (uint32_t i = threadIdx.x; i < args.lines.period.value + WIDTH - 1; i += TM_BLOCK_THREADS) {
            const uint16_t offset = (uint16_t)(args.stage.origin + locate(args.lines.pattern, i).source);
            for (int before = 0; before < GROUP; before++)
                if ((int32_t)i >= before)
                    shared_at<uint16_t>(entry(i - before) + before * (int32_t)sizeof offset) = offset;
        }
    }

    template <int COUNT>
    __device__ __forceinline__ void find(int32_t line, int32_t position, int32_t (&offsets)[COUNT]) const {
        const Division d = divide(position, args.lines.period);
        const uint32_t start = line - args.stage.origin + d.quotient * args.lines.period_bytes;
        if constexpr (COUNT == 1) {
            offsets[0] = start + shared_at<uint16_t>(entry(d.remainder));
        } else {
            for (int first = 0; first < COUNT; first += GROUP) {
                const auto pairs = bits_as<Vector<uint32_t, GROUP / 2>>(
                    shared_at<Word<GROUP * 2>>(entry(d.remainder + first)));
                for (int i = 0; i < GROUP; i++)
                    offsets[first + i] = add_half(start, pairs.at[i / 2], i % 2);
            }
        }
    }
};

// A write of part of a sector holds up the L2 cache until the rest has come from memory. So the sectors at
// the ends of a stretch are asked for while the tile loads.
__device__ __forceinline__ void prefetch_ragged_ends(const tm_region &output, int64_t start, int32_t bytes) {
    const int32_t lead = address_bits(output, start) & (TM_SECTOR_BYTES - 1);
    if (lead > 0)
        prefetch_sector(output, start);
    if ((lead + bytes) % TM_SECTOR_BYTES != 0 && (lead == 0 || lead + bytes > TM_SECTOR_BYTES))
        prefetch_sector(output, start + bytes - 1);
}

// The first position from there on whose element starts a block of mask + 1 elements in the output.
template <int SIZE>
__device__ __forceinline__ int32_t round_up(const tm_region &line, int32_t position, int32_t mask) {
    return position + (-(position + (int32_t)((uint32_t)address_bits(line, 0) / SIZE)) & mask);
}

__device__ __forceinline__ int32_t listed_at(const tm_packed_args &args, int32_t index) {
    return shared_start() + args.lines.list_start + index * (int32_t)sizeof(tm_listed_line);
}

// The last threads do this, as the first ones fill tables. find_tag(index) gives a line's tag.
template <int SIZE, typename FindTag>
__device__ __forceinline__ void list_lines(const tm_packed_args &args, const tm_region &output,
                                           const TilePlace &tile, int32_t origin, FindTag find_tag) {
    const tm_lines &lines = args.lines;
#pragma unroll 1
    for (int32_t i = TM_BLOCK_THREADS - 1 - threadIdx.x; i < (int32_t)lines.count.value;
         i += TM_BLOCK_THREADS) {
        const bool is_first = lines.cut ? tile.is_first[1] : tile.is_first[0];
        const bool is_last = lines.cut ? tile.is_last[1] : tile.is_last[0];
        const bool cut_before = lines.cut >= 0 && !is_first, cut_after = lines.cut >= 0 && !is_last;
        const int32_t cut_mask = lines.cuts_at_sectors ? TM_SECTOR_BYTES / SIZE - 1 : 0;
        const Place start = locate(lines.starts, i);
        const int64_t destination = tile.place.destination + start.destination;
        const tm_region line = moved(output, destination);
        const int32_t begin = cut_before ? round_up<SIZE>(line, is_last ? lines.overlap : 0, cut_mask) : 0;
        const int32_t end = cut_after ? round_up<SIZE>(line, lines.step, cut_mask) : lines.length;
        if (args.prefetches && begin < end)
            prefetch_ragged_ends(line, begin * SIZE, (end - begin) * SIZE);
        shared_at<uint4>(listed_at(args, i)) =
            bits_as<uint4>(tm_listed_line{destination, (uint16_t)(origin + start.source),
                                          (uint16_t)find_tag(i), (uint16_t)min(begin, end), (uint16_t)end});
    }
}

// A team takes every `teams`-th turn along a line, and the last of those teams also stores its ragged ends.
// make(line, positions, words) gives the words of the output that start at those positions of a listed line.
template <int SIZE, int WIDTH, int ITEMS, typename Make>
__device__ __forceinline__ void write_lines(const tm_packed_args &args, const tm_region &output, Make make) {
    constexpr int SECTOR = TM_SECTOR_BYTES / SIZE;
    const tm_lines &lines = args.lines;
    const int32_t team = 1 << lines.team_shift, lane = threadIdx.x & (team - 1), step = team * WIDTH;

#pragma unroll 1
    for (int32_t i = threadIdx.x >> lines.team_shift; i < lines.shares;
         i += TM_BLOCK_THREADS >> lines.team_shift) {
        const Division share = divide(i, lines.count);
        const auto line = bits_as<tm_listed_line>(shared_at<uint4>(listed_at(args, share.remainder)));
        const tm_region place = in_registers(moved(output, line.destination));
        const int32_t begin = min(round_up<SIZE>(place, line.begin, lines.grain - 1), (int32_t)line.end);
        const int32_t end = begin + ((line.end - begin) & -lines.grain);
        const int32_t singles_end = share.quotient == lines.teams - 1 ? line.end - (end - begin) : 0;
#pragma unroll 1
        for (int32_t single = line.begin + lane; single < singles_end; single += team) {
            const int32_t positions[] = {single < begin ? single : single + (end - begin)};
            Word<SIZE> elements[1];
            make(line, positions, elements);
            store(place, (uint32_t)positions[0] * SIZE, elements[0]);
        }

        // The team keeps to its own alignment, so that one instruction writes whole sectors and cache lines.
        const int32_t lead = (begin + (uint32_t)address_bits(place, 0) / SIZE) & lines.lead_mask;
        int32_t first = begin - lead + lane * WIDTH + share.quotient * ITEMS * step;
        first += lane * WIDTH < (lead & -SECTOR) ? step : 0; // whole sectors before the line skip ahead
#pragma unroll 1
        for (; first < end; first += ITEMS * step * lines.teams) {
            if (ITEMS == 1 ? first < begin : begin == end)
                continue;
            // In place of a vector that is out of bounds, it makes one that is within them.
            int32_t positions[ITEMS];
            Word<WIDTH * SIZE> vectors[ITEMS];
#pragma unroll
            for (int j = 0; j < ITEMS; j++)
                positions[j] = ITEMS == 1 ? first
                               : j == 0   ? max(first, begin)
                                          : min(first + j * step, end - WIDTH);
            make(line, positions, vectors);
#pragma unroll
            for (int j = 0; j < ITEMS; j++)
                if (positions[j] == first + j * step)
                    store(place, (uint32_t)positions[j] * SIZE, vectors[j]);
        }
    }
}

__device__ __forceinline__ void prefetch_elements(const tm_packed_args &args, const tm_region &output) {
    const tm_elements &elements = args.elements;
    if (!args.prefetches)
        return;
#pragma unroll 1
    for (uint32_t first = threadIdx.x * elements.prefetch_step; first < elements.round;
         first += TM_BLOCK_THREADS * elements.prefetch_step) {
        int64_t line = locate(elements.places, first).destination;
#pragma unroll 1
        for (uint32_t i = first; i < elements.count; i += elements.round, line += elements.round_destination)
            prefetch_ragged_ends(output, line, elements.line_bytes);
    }
}
