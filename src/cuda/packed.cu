// Copies any mix of short, odd or unaligned axes, by way of shared memory.
//
// A block copies a tile to shared memory in the input's order, and writes it out as lines of the output.
// A team of threads takes each line; its lanes take turns gathering an aligned vector and storing it. The few
// elements at a line's ends are stored singly.
#include "kernels.cuh"
#include "stage.cuh"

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
        for (uint32_t i = threadIdx.x; i < args.period.value + WIDTH - 1; i += TM_BLOCK_THREADS) {
            const uint16_t offset = (uint16_t)(args.stage.origin + locate(args.pattern, i).source);
            entry(i % WIDTH, i / WIDTH) = offset;
            if (i >= WIDTH && i % WIDTH != WIDTH - 1)
                entry(i % WIDTH + WIDTH, i / WIDTH - 1) = offset;
        }
    }

    template <int COUNT>
    __device__ __forceinline__ void find(int32_t line, int32_t position, int32_t (&offsets)[COUNT]) const {
        const Division d = divide(position, args.period);
        const int32_t start = line - args.stage.origin + (int32_t)d.quotient * args.period_bytes;
        for (int i = 0; i < COUNT; i++)
            offsets[i] = start + entry(d.remainder % WIDTH + i, d.remainder / WIDTH);
    }
};

template <int SIZE, int COUNT, typename Pattern>
__device__ __forceinline__ Vector<Word<SIZE>, COUNT> gather(Pattern pattern, int32_t line, int32_t position) {
    int32_t offsets[COUNT];
    Vector<Word<SIZE>, COUNT> elements;
    pattern.find(line, position, offsets);
    for (int i = 0; i < COUNT; i++)
        elements.at[i] = shared_at<Word<SIZE>>(offsets[i]);
    return elements;
}

template <int SIZE, typename Pattern>
__device__ __forceinline__ void write_lines(const tm_packed_args &args, const tm_region &output,
                                            const TilePlace &tile, int32_t origin, Pattern pattern) {
    constexpr int WIDTH = TM_PACKED_STORE_BYTES(SIZE) / SIZE, SECTOR = TM_SECTOR_BYTES / SIZE,
                  CACHE_LINE = 128 / SIZE;
    const int team = 1 << args.team_shift, lane = threadIdx.x & (team - 1);
    const tm_cut &cut = args.tiles.cuts[0];
    const bool cut_before = args.is_cut && !tile.is_first, cut_after = args.is_cut && !tile.is_last;
    const int32_t cut_mask = args.cuts_at_sectors ? SECTOR - 1 : 0;

#pragma unroll 1
    for (int32_t i = threadIdx.x >> args.team_shift; i < args.line_count;
         i += TM_BLOCK_THREADS >> args.team_shift) {
        const Place place = locate(args.lines, i);
        const int32_t line = origin + (int32_t)place.source;
        const int64_t target = tile.place.target + place.target;
        // Positions count from the line's start, which lies `phase` elements into a cache line.
        const int32_t phase = (uint32_t)address_bits(output, target) / SIZE % CACHE_LINE;
        const auto round_up = [&](int32_t position, int32_t mask) {
            return position + (-(position + phase) & mask);
        };
        const int32_t begin =
            cut_before ? round_up(tile.is_last ? cut.overlap * args.period.value : 0, cut_mask) : 0;
        const int32_t end = cut_after ? round_up(cut.step * args.period.value, cut_mask) : args.line_length;

        int32_t vectors_begin = end, vectors_end = end;
        if (args.grain > 0) {
            vectors_begin = min(round_up(begin, args.grain - 1), end);
            vectors_end = vectors_begin + ((end - vectors_begin) & -args.grain);
            // The team keeps to its own alignment, so that one instruction writes whole sectors and lines.
            int32_t position = vectors_begin -
                               ((vectors_begin + phase) & (CACHE_LINE - 1) & (team * WIDTH - 1)) +
                               lane * WIDTH;
            position += position < vectors_begin ? team * WIDTH : 0;
#pragma unroll 1
            for (; position < vectors_end; position += team * WIDTH)
                store(output, target + position * SIZE, gather<SIZE, WIDTH>(pattern, line, position));
        }
#pragma unroll 1
        for (int32_t single = begin + lane; single < end - (vectors_end - vectors_begin); single += team) {
            int32_t position = single < vectors_begin ? single : single + (vectors_end - vectors_begin);
            store(output, target + position * args.line_stride, gather<SIZE, 1>(pattern, line, position));
        }
    }
}

template <int SIZE>
__global__ void __launch_bounds__(TM_BLOCK_THREADS, 6)
    copy_packed(TM_ARGUMENT(tm_packed_args) args, TM_ARGUMENT(tm_copy_operands) operands) {
    const TilePlace tile = locate_tile(args.tiles, blockIdx.x);
    const int32_t origin = stage_tile(args.stage, operands.input, tile.place.source, shared_start());
    if (args.period.value == 1) {
        await_copies();
        write_lines<SIZE>(args, operands.output, tile, origin, EvenPattern{args.period_bytes});
    } else {
        const TablePattern<TM_PACKED_STORE_BYTES(SIZE) / SIZE> pattern = {args,
                                                                          shared_start() + args.table_offset};
        pattern.build();
        await_copies();
        write_lines<SIZE>(args, operands.output, tile, origin, pattern);
    }
}

} // namespace

const void *tm_packed_kernel(int element_size) {
    return for_element_size(element_size,
                            [](auto size) { return address_of(copy_packed<decltype(size)::value>); });
}
