// Copies any mix of short, odd or unaligned axes, by way of shared memory.
//
// A block copies a tile to shared memory in the input's order, and writes it out as lines of the output.
// Teams of threads share out the turns along those lines; in a turn, each lane gathers two aligned vectors
// and stores them. The few elements at a line's ends are stored singly. Where lines are too short for that,
// the tile is written in rounds, in which consecutive threads take consecutive elements. If lanes would meet
// on a few banks, the tile is swizzled. What would be the same in many threads is worked out by a few, and
// listed in shared memory: where the tile, its runs and its lines or rounds are.
#include "cuda/device/kernels.cuh"
#include "lines.cuh"
#include "rounds.cuh"

namespace {

template <int SIZE, typename Pattern>
struct LineGatherer {
    Pattern pattern;
    tm_swizzle swizzle;

    template <typename Gathered, int PLACES>
    __device__ __forceinline__ void operator()(const tm_listed_line &line, const int32_t (&positions)[PLACES],
                                               Gathered (&words)[PLACES]) const {
        constexpr int COUNT = sizeof(Gathered) / SIZE;
        for (int place = 0; place < PLACES; place++) {
            int32_t offsets[COUNT];
            Vector<Word<SIZE>, COUNT> elements;
            pattern.find(line.source, positions[place], offsets);
            for (int i = 0; i < COUNT; i++)
                elements.at[i] = shared_at<Word<SIZE>>(swizzled(offsets[i], swizzle));
            words[place] = bits_as<Gathered>(elements);
        }
    }
};

template <int SIZE>
__global__ void __launch_bounds__(TM_BLOCK_THREADS, AT_MOST_RESIDENT(TM_PACKED_BLOCKS))
    copy_packed_elements(TM_ARGUMENT(tm_copy_operands) operands, TM_ARGUMENT(tm_packed_args) args) {
    const TilePlace &tile = find_tiles(args)[0];
    list_rounds(args, [](uint32_t) { return 0; });
    start_block();
    const StagedTile staged = stage_packed(args, operands.input, tile.place.source);
    const tm_region output = moved(operands.output, tile.place.destination);
    RoundPrefetcher prefetcher = {args};
    prefetcher.start(output);
    const Place mine = find_element(args, staged.origin);
    await_tile(args, staged);

    if (threadIdx.x < args.elements.round)
        write_rounds(args, output, mine, prefetcher, [&](const tm_listed_rounds &, auto &offsets, auto put) {
#pragma unroll
            for (int i = 0; i < TM_BATCH_ROUNDS; i++)
                put(i, shared_at<Word<SIZE>>(swizzled(offsets[i], args.swizzle)));
        });
}

template <int SIZE, bool SWIZZLES>
__global__ void __launch_bounds__(TM_BLOCK_THREADS, AT_MOST_RESIDENT(TM_PACKED_BLOCKS))
    copy_packed_lines(TM_ARGUMENT(tm_copy_operands) operands, TM_ARGUMENT(tm_packed_args) args) {
    const TilePlace &tile = find_tiles(args)[0];
    start_block();
    const StagedTile staged = stage_packed(args, operands.input, tile.place.source);
    constexpr int WIDTH = TM_PACKED_STORE_BYTES(SIZE) / SIZE;
    const TablePattern<WIDTH> table = {args, shared_start() + args.tile_bytes};
    if (args.lines.kind == TM_TABLE_PATTERN)
        table.build();
    list_lines<SIZE, prefetch_sector>(args, operands.output, tile, staged.origin, [](int32_t) { return 0; });
    await_tile(args, staged);

    const auto copy = [&](auto pattern) {
        write_lines<SIZE, WIDTH, TM_PACKED_VECTORS, TM_IS_NARROW(SIZE)>(
            args, operands.output, tile,
            LineGatherer<SIZE, decltype(pattern)>{pattern, SWIZZLES ? args.swizzle : tm_swizzle{0, 0}});
    };
    if (args.lines.kind == TM_TABLE_PATTERN)
        copy(table);
    else if (TM_IS_NARROW(SIZE) && args.lines.kind == TM_JUMPING_PATTERN)
        copy(JumpingPattern{args.lines});
    else
        copy(EvenPattern{args.lines});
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
