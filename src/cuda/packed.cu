// Copies any mix of short, odd or unaligned axes, by way of shared memory.
//
// A block copies a tile to shared memory in the input's order, and writes it out as lines of the output.
// A team of threads takes each line; its lanes take turns gathering an aligned vector and storing it. The few
// elements at a line's ends are stored singly. Where lines are too short for that, consecutive threads take
// consecutive elements of the whole tile. If lanes would meet on a few banks, the tile is swizzled first.
#include "kernels.cuh"
#include "stage.cuh"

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

template <int SIZE, typename Pattern>
__device__ __forceinline__ void write_lines(const tm_packed_args &args, const tm_region &output,
                                            const TilePlace &tile, int32_t origin, Pattern pattern,
                                            tm_swizzle swizzle) {
    constexpr int WIDTH = TM_PACKED_STORE_BYTES(SIZE) / SIZE, SECTOR = TM_SECTOR_BYTES / SIZE,
                  CACHE_LINE = TM_CACHE_LINE_BYTES / SIZE;
    const int team = 1 << args.lines.team_shift, lane = threadIdx.x & (team - 1);
    const bool is_first = args.lines.cut ? tile.is_first[1] : tile.is_first[0];
    const bool is_last = args.lines.cut ? tile.is_last[1] : tile.is_last[0];
    const bool cut_before = args.lines.cut >= 0 && !is_first, cut_after = args.lines.cut >= 0 && !is_last;
    const int32_t cut_mask = args.lines.cuts_at_sectors ? SECTOR - 1 : 0;

#pragma unroll 1
    for (int32_t i = threadIdx.x >> args.lines.team_shift; i < args.lines.count;
         i += TM_BLOCK_THREADS >> args.lines.team_shift) {
        const Place place = locate(args.lines.starts, i);
        const int32_t line = origin + (int32_t)place.source;
        const int64_t target = tile.place.target + place.target;
        // Positions count from the line's start, which lies `phase` elements into a cache line.
        const int32_t phase = (uint32_t)address_bits(output, target) / SIZE % CACHE_LINE;
        const auto round_up = [&](int32_t position, int32_t mask) {
            return position + (-(position + phase) & mask);
        };
        const int32_t begin = cut_before ? round_up(is_last ? args.lines.overlap : 0, cut_mask) : 0;
        const int32_t end = cut_after ? round_up(args.lines.step, cut_mask) : args.lines.length;

        const int32_t vectors_begin = min(round_up(begin, args.lines.grain - 1), end);
        const int32_t vectors_end = vectors_begin + ((end - vectors_begin) & -args.lines.grain);

        // The team keeps to its own alignment, so that one instruction writes whole sectors and cache lines.
        const int32_t lead = (vectors_begin + phase) & (CACHE_LINE - 1) & (team * WIDTH - 1);
        int32_t position = vectors_begin - lead + lane * WIDTH;
        position +=
            lane * WIDTH < (lead & -SECTOR) ? team * WIDTH : 0; // whole sectors before the line skip ahead
#pragma unroll 1
        for (; position < vectors_end; position += team * WIDTH)
            if (position >= vectors_begin)
                store(output, target + position * SIZE,
                      gather<SIZE, WIDTH>(pattern, swizzle, line, position));
#pragma unroll 1
        for (int32_t single = begin + lane; single < end - (vectors_end - vectors_begin); single += team) {
            position = single < vectors_begin ? single : single + (vectors_end - vectors_begin);
            store(output, target + position * SIZE, gather<SIZE, 1>(pattern, swizzle, line, position));
        }
    }
}

template <int SIZE>
__global__ void __launch_bounds__(TM_BLOCK_THREADS, AT_MOST_RESIDENT(5))
    copy_packed_elements(TM_ARGUMENT(tm_copy_operands) operands, TM_ARGUMENT(tm_packed_args) args) {
    constexpr int ITEMS = TM_PACKED_ITEMS;
    const Place tile = locate_tile(args.tiles, blockIdx.x).place;
    const int32_t origin = stage_tile(args.stage, operands.input, tile.source, shared_start());
    const tm_region output = moved(operands.output, tile.target);
    await_copies();
    if (args.swizzle.mask)
        swizzle_tile(args);
#pragma unroll 1
    for (uint32_t first = threadIdx.x; first < args.elements.count; first += ITEMS * TM_BLOCK_THREADS) {
        uint32_t indices[ITEMS];
        Place places[ITEMS];
        for (int i = 0; i < ITEMS; i++)
            indices[i] = first + i * TM_BLOCK_THREADS;
        locate_all(args.elements.places, indices, places);
        for (int i = 0; i < ITEMS; i++)
            if (first + i * TM_BLOCK_THREADS < args.elements.count)
                store(output, places[i].target,
                      shared_at<Word<SIZE>>(swizzled(origin + (int32_t)places[i].source, args.swizzle)));
    }
}

template <int SIZE, bool SWIZZLES>
__global__ void __launch_bounds__(TM_BLOCK_THREADS, AT_MOST_RESIDENT(6))
    copy_packed_lines(TM_ARGUMENT(tm_copy_operands) operands, TM_ARGUMENT(tm_packed_args) args) {
    const TilePlace tile = locate_tile(args.tiles, blockIdx.x);
    const int32_t origin = stage_tile(args.stage, operands.input, tile.place.source, shared_start());
    const TablePattern<TM_PACKED_STORE_BYTES(SIZE) / SIZE> table = {args, shared_start() + args.tile_bytes};
    if (args.lines.period.value > 1)
        table.build();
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

const void *tm_packed_kernel(int element_size, const tm_packed_args *args) {
    return for_element_size(element_size, [args](auto size) {
        constexpr int SIZE = decltype(size)::value;
        return address_of(args->writes_singly  ? copy_packed_elements<SIZE>
                          : args->swizzle.mask ? copy_packed_lines<SIZE, true>
                                               : copy_packed_lines<SIZE, false>);
    });
}
