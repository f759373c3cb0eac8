// Transposes matrices of 1- or 2-byte elements, however their rows and columns are aligned.
//
// A warp copies the sectors of 32 rows of a tile to shared memory, and transposes them there a slab at a
// time. A slab is as many rows as a vector has elements. Each lane takes a word or two from every row,
// shifted to where the row starts, and leaves a vector for each of their columns. A team of threads then
// takes a column's vector from each slab, and shifts those to where the output's vectors lie.
//
// A row or a column may run along several axes, and a tile may start anywhere in it. So every column can be
// cut at a sector boundary, and only the ends of a matrix write sectors in part.
#include "cuda/device/chaining.cuh"
#include "cuda/device/unaligned.cuh"
#include "shifted_tile.cuh"

namespace {

constexpr int NARROW_TILE_BLOCKS = 4; // on a multiprocessor, whose shared memory holds three of the widest

__device__ __forceinline__ uint4 &listed_line(const tm_shifted_args &args, uint32_t column) {
    return shared_at<uint4>(shared_start() + args.lines_offset + column * sizeof(tm_shifted_line));
}

// A thread lists each column.
template <int SIZE>
__device__ __forceinline__ void list_lines(const tm_shifted_args &args, const tm_region &output,
                                           const ShiftedTile &tile) {
    if (threadIdx.x >= args.tile_columns)
        return;
    const Place column = locate(args.columns, tile.first_column + threadIdx.x);
    const int64_t top = tile.matrix.destination + column.destination + (int64_t)tile.first_row * SIZE;
    const int32_t to_sector = -address_bits(output, top) & (TM_SECTOR_BYTES - 1);
    const int32_t end = tile.is_last ? tile.rows * SIZE : to_sector + args.step * SIZE;
    const int32_t lead = min(to_sector, end), whole = (end - lead) & -TM_SECTOR_BYTES;
    const uint32_t byte = (uint32_t)(column.source - tile.column_source);
    listed_line(args, threadIdx.x) = bits_as<uint4>(tm_shifted_line{
        top + lead, (uint16_t)column_in_slab(args, byte / TM_BANK_BYTES, byte % TM_BANK_BYTES / SIZE),
        (uint16_t)lead, (uint8_t)(tile.is_first ? lead : 0), (uint8_t)(whole / TM_VECTOR_BYTES),
        (uint8_t)(end - lead - whole)});
}

// A team takes each line. A lane's vector starts in the slab of its own number, or in the next.
template <int SIZE>
__device__ __forceinline__ void write_vectors(const tm_shifted_args &args, const tm_region &output) {
    constexpr int TEAM = TM_SHIFTED_HEIGHT * SIZE / TM_VECTOR_BYTES;
    const uint32_t lane = threadIdx.x % TEAM;
    const tm_region mine = in_registers(moved(output, lane * TM_VECTOR_BYTES));
    const uint32_t last_slab = (args.step + args.halo) * SIZE / TM_VECTOR_BYTES - 1;
    int32_t slabs[3];
    for (int i = 0; i < 3; i++)
        slabs[i] = in_register(transposed_slab<SIZE>(args, min(lane + i, last_slab)));
#pragma unroll 4
    for (uint32_t column = threadIdx.x / TEAM; column < args.tile_columns;
         column += TM_BLOCK_THREADS / TEAM) {
        const auto line = bits_as<tm_shifted_line>(listed_line(args, column));
        const bool starts_in_next = line.lead & TM_VECTOR_BYTES;
        const uint4 vector =
            shifted_vector(shared_at<uint4>(line.column + (starts_in_next ? slabs[1] : slabs[0])),
                           shared_at<uint4>(line.column + (starts_in_next ? slabs[2] : slabs[1])), line.lead);
        if (lane < line.vectors)
            store(mine, line.destination, vector);
    }
}

// One instruction writes all that a line has of a sector.
template <int SIZE>
__device__ __forceinline__ void write_ends(const tm_shifted_args &args, const tm_region &output) {
    constexpr int TEAM = TM_SECTOR_BYTES / SIZE;
    const int32_t along = threadIdx.x % TEAM * SIZE;
#pragma unroll 2
    for (uint32_t column = threadIdx.x / TEAM; column < args.tile_columns;
         column += TM_BLOCK_THREADS / TEAM) {
        const auto line = bits_as<tm_shifted_line>(listed_line(args, column));
        const auto copy = [&](int32_t offset) {
            const uint32_t byte = line.lead + offset;
            const int32_t vector = transposed_slab<SIZE>(args, byte / TM_VECTOR_BYTES) + line.column;
            store(output, line.destination + offset, shared_at<Word<SIZE>>(vector + byte % TM_VECTOR_BYTES));
        };
        if (along < line.head)
            copy(along - line.head);
        if (along < line.tail)
            copy(along + line.vectors * TM_VECTOR_BYTES);
    }
}

template <int SIZE>
__global__ void __launch_bounds__(TM_BLOCK_THREADS, NARROW_TILE_BLOCKS)
    copy_shifted(TM_ARGUMENT(tm_copy_operands) operands, TM_ARGUMENT(tm_shifted_args) args) {
    const ShiftedTile tile = find_tile(args);
    if (!tile.exists)
        return;
    const bool is_inside = list_rows(args, operands.input, tile);
    const WarpRows rows(tile);
    take_turn();
    rows.start_copies(args, operands.input, is_inside);
    list_lines<SIZE>(args, operands.output, tile);
    rows.transpose_slabs<SIZE>(args);
    __syncthreads();
    write_vectors<SIZE>(args, operands.output);
    if (args.halo > 0 && (tile.is_first || tile.is_last))
        write_ends<SIZE>(args, operands.output);
}

} // namespace

const void *tm_shifted_kernel(int element_size, int variant) {
    return for_element_size(element_size, [variant](auto size) -> const void * {
        if constexpr (size.value <= TM_WIDEST_SHIFTED)
            return pick(variant, copy_shifted<size.value>);
        else
            return nullptr;
    });
}
