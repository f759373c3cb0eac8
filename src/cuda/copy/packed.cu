// Copies any mix of short, odd or unaligned axes, by way of shared memory.
//
// A block copies a tile to shared memory in the input's order, and writes it out as lines of the output.
// A team of threads takes each line; its lanes take turns gathering an aligned vector and storing it. The few
// elements at a line's ends are stored singly. Where lines are too short for that, consecutive threads take
// consecutive elements of a slice of the tile, and step on from slice to slice. If lanes would meet on a few
// banks, the tile is swizzled first.
#include "packed.cuh"

namespace {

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
struct LineCopier {
    static constexpr int WIDTH = TM_PACKED_STORE_BYTES(SIZE) / SIZE;
    const tm_region &output;
    Pattern pattern;
    tm_swizzle swizzle;
    int32_t line;
    int64_t destination;

    __device__ __forceinline__ void vectors(int32_t position, int32_t, int32_t begin, int32_t) const {
        if (position >= begin)
            store(output, destination + position * SIZE,
                  gather<SIZE, WIDTH>(pattern, swizzle, line, position));
    }

    __device__ __forceinline__ void single(int32_t position) const {
        store(output, destination + position * SIZE, gather<SIZE, 1>(pattern, swizzle, line, position));
    }
};

template <int SIZE, int WIDTH>
__device__ __forceinline__ void copy_lines(const tm_packed_args &args, const tm_region &output,
                                           const TilePlace &tile, int32_t origin,
                                           const TablePattern<WIDTH> &table, tm_swizzle swizzle) {
    const auto copy = [&](auto pattern) {
        write_lines<SIZE, WIDTH, 1>(
            args, output, tile, origin, [&](int32_t, int32_t line, int64_t destination) {
                return LineCopier<SIZE, decltype(pattern)>{output, pattern, swizzle, line, destination};
            });
    };
    if (args.lines.period.value > 1)
        copy(table);
    else
        copy(EvenPattern{args.lines.period_bytes});
}

template <int SIZE>
__global__ void __launch_bounds__(TM_BLOCK_THREADS, AT_MOST_RESIDENT(6))
    copy_packed_elements(TM_ARGUMENT(tm_copy_operands) operands, TM_ARGUMENT(tm_packed_args) args) {
    const Place tile = locate_tile(args.tiles, blockIdx.x).place;
    const int32_t origin = stage_tile(args.stage, operands.input, tile.source, shared_start());
    const tm_region output = moved(operands.output, tile.destination);
    prefetch_elements(args, origin, output);
    await_copies();
    if (args.swizzle.mask)
        swizzle_tile(args);
    for_each_element<2>(args.elements, 1, origin, output,
                        [&](int32_t source, const tm_region &destination, uint32_t) {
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
    for (int32_t i = threadIdx.x; args.prefetches && i < args.lines.count; i += TM_BLOCK_THREADS)
        prefetch_line<SIZE>(operands.output, find_line<SIZE>(args.lines, operands.output, tile, i));
    await_copies();
    if (SWIZZLES)
        swizzle_tile(args);
    const tm_swizzle swizzle = SWIZZLES ? args.swizzle : tm_swizzle{};
    copy_lines<SIZE>(args, operands.output, tile, origin, table, swizzle);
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
