// Writes a packed tile from shared memory as lines, for copies and for conversions.
#pragma once

#include "cuda/device/prefetch.cuh"
#include "staging.cuh"

// Where the elements of a line with a single axis lie in shared memory.
struct EvenPattern {
    const tm_lines &lines;

    template <int COUNT>
    __device__ __forceinline__ void find(int32_t line, int32_t position, int32_t (&offsets)[COUNT]) const {
        const int32_t first = in_register(line + position * lines.period_bytes);
        for (int i = 0; i < COUNT; i++)
            offsets[i] = first + (i ? lines.steps[i] : 0);
    }
};

// The same for two axes, of which the first is so long that a vector passes its end at most once. The
// elements from there on lie a jump further. This spares the banks the reads of a table.
struct JumpingPattern {
    const tm_lines &lines;

    template <int COUNT>
    __device__ __forceinline__ void find(int32_t line, int32_t position, int32_t (&offsets)[COUNT]) const {
        const Division d = divide(position, lines.period);
        const int32_t first =
            in_register(line + d.quotient * lines.period_bytes + d.remainder * lines.steps[1]);
        const int32_t before = lines.period.value - d.remainder;
        offsets[0] = first;
        for (int i = 1; i < COUNT; i++) {
            const uint32_t signs = __funnelshift_lc(0, lines.jump_signs, 8 * max(before - (i & -4), 0));
            offsets[i] = add_byte(first + lines.steps[i], signs, i % 4, lines.jump);
        }
    }
};

// The same for any axes, from a table of one period and a vector more.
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

// The first position from there on whose element starts a block of mask + 1 elements in the output.
template <int SIZE>
__device__ __forceinline__ int32_t round_up(const tm_region &line, int32_t position, int32_t mask) {
    return position + (-(position + (int32_t)((uint32_t)address_bits(line, 0) / SIZE)) & mask);
}

__device__ __forceinline__ int32_t listed_at(const tm_packed_args &args, int32_t index) {
    return shared_start() + args.list_start + index * (int32_t)sizeof(tm_listed_line);
}

__device__ __forceinline__ tm_listed_line read_line(const tm_packed_args &args, int32_t index) {
    return bits_as<tm_listed_line>(shared_at<uint4>(listed_at(args, index)));
}

// The positions that a tile writes of each line. An end that moves on to a sector boundary differs by line.
struct LinePart {
    int32_t begin, end;
    bool begin_moves, end_moves;
    bool is_first; // of several
};

__device__ __forceinline__ LinePart find_part(const tm_lines &lines, const TilePlace &tile) {
    const bool is_first = lines.cut ? tile.is_first[1] : tile.is_first[0];
    const bool is_last = lines.cut ? tile.is_last[1] : tile.is_last[0];
    const bool cut_before = lines.cut >= 0 && !is_first, cut_after = lines.cut >= 0 && !is_last;
    return {cut_before && is_last ? lines.overlap : 0, cut_after ? lines.step : lines.length,
            cut_before && lines.cuts_at_sectors, cut_after && lines.cuts_at_sectors,
            lines.cut >= 0 && is_first};
}

// The last threads do this, as the first ones fill tables. find_tag(index) gives a line's tag.
template <int SIZE, auto PREFETCH, typename FindTag>
__device__ __forceinline__ void list_lines(const tm_packed_args &args, const tm_region &output,
                                           const TilePlace &tile, int32_t origin, FindTag find_tag) {
    constexpr int SECTOR_MASK = TM_SECTOR_BYTES / SIZE - 1;
    const tm_lines &lines = args.lines;
#pragma unroll 1
    for (int32_t i = TM_BLOCK_THREADS - 1 - threadIdx.x; i < lines.count; i += TM_BLOCK_THREADS) {
        const LinePart part = find_part(lines, tile);
        const Place start = locate(lines.starts, i);
        const int64_t destination = tile.place.destination + start.destination;
        const tm_region line = moved(output, destination);
        const int32_t begin = round_up<SIZE>(line, part.begin, part.begin_moves ? SECTOR_MASK : 0);
        const int32_t end = round_up<SIZE>(line, part.end, part.end_moves ? SECTOR_MASK : 0);
        if (args.prefetches && begin < end)
            prefetch_ragged_ends<PREFETCH>(line, begin * SIZE, (end - begin) * SIZE,
                                           lines.prefetches_starts || part.is_first);
        const int32_t grain = 1 << lines.grain_shift,
                      first = min(round_up<SIZE>(line, begin, grain - 1), end);
        shared_at<uint4>(listed_at(args, i)) = bits_as<uint4>(
            tm_listed_line{destination, (uint16_t)(origin + start.source), (uint16_t)find_tag(i),
                           (uint16_t)first, (uint16_t)(first + ((end - first) & -grain))});
    }
}

// A grain of threads takes each line, and each of them an element before the line's vectors and one after.
template <int SIZE, typename Make>
__device__ __forceinline__ void write_ends(const tm_packed_args &args, const tm_region &output, LinePart part,
                                           Make make) {
    const tm_lines &lines = args.lines;
    const int32_t backwards = TM_BLOCK_THREADS - 1 - threadIdx.x; // the first threads may have a turn more
    const int32_t lane = threadIdx.x & ((1 << lines.grain_shift) - 1);
#pragma unroll 1
    for (int32_t i = backwards >> lines.grain_shift; i < lines.count;
         i += TM_BLOCK_THREADS >> lines.grain_shift) {
        const tm_listed_line line = read_line(args, i);
        const bool has_head = !part.begin_moves && part.begin + lane < line.begin;
        const bool has_tail = !part.end_moves && line.end + lane < part.end;
        if (!has_head && !has_tail)
            continue;
        const int32_t positions[] = {has_head ? part.begin + lane : 0, has_tail ? line.end + lane : 0};
        Word<SIZE> elements[2];
        make(line, positions, elements);
        const tm_region place = in_registers(moved(output, line.destination));
        if (has_head)
            store(place, (uint32_t)positions[0] * SIZE, elements[0]);
        if (has_tail)
            store(place, (uint32_t)positions[1] * SIZE, elements[1]);
    }
}

// The block's teams share out the stints of all lines. make(line, positions, words) gives the words of the
// output that start at those positions of a listed line.
template <int SIZE, int WIDTH, int ITEMS, bool TAKES_STINTS = false, typename Make>
__device__ __forceinline__ void write_lines(const tm_packed_args &args, const tm_region &output,
                                            const TilePlace &tile, Make make) {
    constexpr int SECTOR = TM_SECTOR_BYTES / SIZE;
    const tm_lines &lines = args.lines;
    const LinePart part = find_part(lines, tile);
    const bool both_ends_move = part.begin_moves && part.end_moves;
    if (lines.has_ends && !both_ends_move)
        write_ends<SIZE>(args, output, part, make);

    const tm_stints &stints = lines.stints[__any_sync(~0U, both_ends_move)]; // known then to be uniform
    const int32_t step = WIDTH << lines.team_shift, mine = in_register(threadIdx.x * WIDTH & (step - 1));
#pragma unroll 1
    for (int32_t i = threadIdx.x >> lines.team_shift; i < stints.count;
         i += TM_BLOCK_THREADS >> lines.team_shift) {
        const Division d = divide(i, stints.sharing);
        const tm_listed_line line = read_line(args, lines.goes_along ? d.quotient : d.remainder);
        int32_t start = line.begin + (lines.goes_along ? d.remainder : d.quotient) * lines.stint;
        if (start >= line.end)
            continue;

        // A turn starts on a sector, so that one instruction writes all of each. Lanes that this puts before
        // the line take its last vectors.
        const tm_region place = in_registers(moved(output, line.destination));
        const int32_t lead = (line.begin + (uint32_t)address_bits(place, 0) / SIZE) % SECTOR;
        const int32_t stop = min(start + lines.stint, (int32_t)line.end);
#pragma unroll 1
        do {
            const int32_t first = start + mine - (SECTOR > TM_USUAL_GRAIN ? lead : 0);
            int32_t wanted[ITEMS], positions[ITEMS];
#pragma unroll
            for (int j = 0; j < ITEMS; j++)
                wanted[j] = first + j * step;
            if (SECTOR > TM_USUAL_GRAIN && first < line.begin)
                wanted[0] -= (line.begin - line.end) & -(ITEMS * step);
#pragma unroll
            for (int j = 0; j < ITEMS; j++)
                positions[j] = min(wanted[j], line.end - WIDTH);
            Word<WIDTH * SIZE> vectors[ITEMS];
            make(line, positions, vectors);
#pragma unroll
            for (int j = 0; j < ITEMS; j++)
                if (wanted[j] < line.end)
                    store(place, (uint32_t)positions[j] * SIZE, vectors[j]);
        } while (TAKES_STINTS && (start += ITEMS * step) < stop);
    }
}
