// Gathers and scatters slices.
//
// Consecutive threads take consecutive units of the tensor whose slices come in turn: y for a gather, x for a
// scatter. The index map places a unit but for its slice on the other side, which its index adds. A thread
// that meets a bad index starts again on a slow path.
#include "cuda/device/index_map.cuh"
#include "cuda/device/indices.cuh"
#include "cuda/device/kernels.cuh"
#include "index.h"

namespace {

// Where a thread lies among the indices. Of all that share an index, the first reports it if it is bad.
template <typename Index>
struct Position {
    Index at, count;
    bool is_first;
};

__device__ __forceinline__ Position<uint32_t> position_of(const tm_index_args &args, uint32_t thread) {
    const Division inner = divide(thread, args.below), outer = divide(inner.quotient, args.positions);
    return {outer.remainder, args.positions.value, (inner.remainder | outer.quotient) == 0};
}

__device__ __forceinline__ Position<uint64_t> position_of(const tm_index_wide_args &args, uint64_t thread) {
    const uint64_t at = thread / args.below % args.positions;
    return {at, args.positions, thread == at * args.below};
}

// The slow path. In each part, it moves the units of a run from `first` to `end` bytes.
template <int UNIT, int PARTS, typename Args, typename Index>
__device__ __noinline__ void move_with_care(const tm_index_operands &operands, const Args &args, Index thread,
                                            int first, int end) {
    const auto position = position_of(args, thread);
    const Place place = locate(args.units, thread);
#pragma unroll 1
    for (int64_t i = 0, passed = 0; i < PARTS; passed = operands.parts[i++].position + position.count) {
        const int64_t at = position.at + operands.parts[i].position;
        const uint64_t index = load_index(operands.indices, at);
        const bool is_good = index < (uint64_t)operands.size;
        if (!is_good && position.is_first && at >= passed && operands.reports)
            report_bad_index(operands.checks, TM_BAD_INDEX, operands.indices.base, at, index, 0,
                             operands.size - 1);
        const uint64_t source = place.source + index * operands.source_step + operands.parts[i].source;
        const uint64_t destination =
            place.destination + index * operands.destination_step + operands.parts[i].destination;
        const int phase =
            end - first > UNIT ? address_bits(operands.y, destination) & (TM_VECTOR_BYTES - 1) : 0;
#pragma unroll 1
        for (int byte = max(first - phase, 0);
             byte < min(end - phase, operands.run_bytes) && (is_good || !operands.scatters); byte += UNIT)
            store(operands.y, destination + byte,
                  is_good ? load<Word<UNIT>>(operands.x, source + byte) : Word<UNIT>());
    }
}

// A thread's unit in each part.
template <int PARTS, typename Index>
struct Moves {
    const tm_index_operands &operands;
    tm_region x, y;
    Index indices[PARTS];
    bool are_good;

    __device__ __forceinline__ tm_region from(int i) const {
        return moved(x, indices[i] * (uint64_t)operands.source_step + operands.parts[i].source);
    }
    __device__ __forceinline__ tm_region to(int i) const {
        return moved(y, indices[i] * (uint64_t)operands.destination_step + operands.parts[i].destination);
    }
};

template <int PARTS, bool SHARE_INDEX, typename Args, typename Index>
__device__ __forceinline__ Moves<PARTS, Index> find_moves(const tm_index_operands &operands, const Args &args,
                                                          Index thread) {
    const Index position = position_of(args, thread).at;
    tm_indices own = moved(operands.indices, position);
    own.stride = 1;
    uint64_t indices[PARTS];
    load_indices(own, indices, [&](int i) { return SHARE_INDEX ? 0 : operands.parts[i].index; });
    const Place first = locate(args.units, thread);
    Moves<PARTS, Index> moves = {operands,
                                 pinned(moved(operands.x, first.source)),
                                 pinned(moved(operands.y, first.destination)),
                                 {},
                                 true};
    for (int i = 0; i < PARTS; i++) {
        moves.are_good &= indices[i] < (uint64_t)operands.size;
        moves.indices[i] = (Index)indices[i];
    }
    return moves;
}

template <int UNIT, typename Args, typename Index>
__global__ void __launch_bounds__(TM_BLOCK_THREADS, AT_MOST_RESIDENT(sizeof(Index) == 4 ? 6 : 4))
    move_units(TM_ARGUMENT(tm_index_operands) operands, TM_ARGUMENT(Args) args) {
    constexpr int PARTS = TM_INDEX_PARTS(UNIT, TM_INDEX_PLAIN);
    for (Index thread = (Index)blockIdx.x * TM_BLOCK_THREADS + threadIdx.x; thread < args.count;
         thread += (Index)gridDim.x * TM_BLOCK_THREADS) {
        const auto move = [&](const Moves<PARTS, Index> &moves) {
            if (!moves.are_good)
                return move_with_care<UNIT, PARTS>(operands, args, thread, 0, UNIT);
            Word<UNIT> units[PARTS];
            for (int i = 0; i < PARTS; i++)
                units[i] = load<Word<UNIT>>(moves.from(i), 0);
            for (int i = 0; i < PARTS; i++)
                store(moves.to(i), 0, units[i]);
        };
        if (sizeof(Index) == 4 && operands.parts_share_index)
            move(find_moves<PARTS, true>(operands, args, thread));
        else
            move(find_moves<PARTS, false>(operands, args, thread));
        if (sizeof(Index) == 4) // the grid has a thread for everything
            return;
    }
}

// The vector that starts `shift` bytes into a pair.
__device__ __forceinline__ uint4 shifted(uint4 low, uint4 high, int shift) {
    uint32_t words[] = {low.x, low.y, low.z, low.w, high.x, high.y, high.z, high.w};
    for (int i = 0; i < 6; i++)
        words[i] = shift & 8 ? words[i + 2] : words[i];
    for (int i = 0; i < 5; i++)
        words[i] = shift & 4 ? words[i + 1] : words[i];
    for (int i = 0; i < 4; i++)
        words[i] = __funnelshift_r(words[i], words[i + 1], 8 * shift);
    return {words[0], words[1], words[2], words[3]};
}

// Stores what lies in a run of an aligned vector that starts `start` bytes into it. At an end of the run that
// is whole words, and the units of one more.
template <int UNIT>
__device__ __forceinline__ void store_in_run(const tm_region &to, int start, int run_bytes, uint4 vector) {
    if ((uint32_t)start <= (uint32_t)(run_bytes - TM_VECTOR_BYTES))
        return store(to, 0, vector);
    const uint32_t words[] = {vector.x, vector.y, vector.z, vector.w};
#pragma unroll
    for (int i = 0; i < 4; i++)
        if ((uint32_t)(start + 4 * i) <= (uint32_t)(run_bytes - 4))
            store(to, 4 * i, words[i]);
    if constexpr (UNIT < 4) {
        const int cut =
            (start < 0 ? -start : run_bytes - start) & ~3; // the word in which the run starts or ends
        const uint32_t word = cut & 8 ? (cut & 4 ? words[3] : words[2]) : cut & 4 ? words[1] : words[0];
#pragma unroll
        for (int at = 0; at < 4; at += UNIT)
            if (cut >= 0 && (uint32_t)(start + cut + at) < (uint32_t)run_bytes)
                store(to, cut + at, (Word<UNIT>)(word >> 8 * at));
    }
}

// A thread writes an aligned vector of y, from the two aligned vectors of x that hold it. Near the ends of x
// those may leave it, and the thread takes the slow path.
template <int UNIT>
__global__ void __launch_bounds__(TM_BLOCK_THREADS, 4)
    move_realigned(TM_ARGUMENT(tm_index_operands) operands, TM_ARGUMENT(tm_index_args) args) {
    constexpr int PARTS = TM_INDEX_PARTS(UNIT, TM_INDEX_REALIGNED), LAST_BYTE = TM_VECTOR_BYTES - 1;
    const uint32_t thread = blockIdx.x * TM_BLOCK_THREADS + threadIdx.x;
    if (thread >= args.count)
        return;
    const auto moves = find_moves<PARTS, false>(operands, args, thread);
    const int first = divide(thread, args.vectors).remainder * TM_VECTOR_BYTES,
              run_bytes = operands.run_bytes;
    const uintptr_t lowest = (uintptr_t)operands.x.data + operands.x.low + TM_VECTOR_BYTES;
    const uint64_t room = max(operands.x.high - operands.x.low - 3 * TM_VECTOR_BYTES, (int64_t)0);
    tm_region sources[PARTS];
    int starts[PARTS];
    bool is_safe = moves.are_good;
    for (int i = 0; i < PARTS; i++) {
        starts[i] = first - (address_bits(moves.to(i), 0) & LAST_BYTE);
        sources[i] = moved(moves.from(i), starts[i]);
        is_safe &= (uintptr_t)sources[i].data - lowest < room;
    }
    if (!is_safe)
        return move_with_care<UNIT, PARTS>(operands, args, thread, first, first + TM_VECTOR_BYTES);
    uint4 lows[PARTS], highs[PARTS];
    int shifts[PARTS];
    for (int i = 0; i < PARTS; i++) { // a vector that holds nothing of the run gives way to its neighbour
        shifts[i] = address_bits(sources[i], 0) & LAST_BYTE;
        const int boundary = starts[i] + TM_VECTOR_BYTES - shifts[i];
        lows[i] = load<uint4>(sources[i], (boundary > 0 ? 0 : TM_VECTOR_BYTES) - shifts[i]);
        highs[i] = load<uint4>(sources[i], (boundary < run_bytes ? TM_VECTOR_BYTES : 0) - shifts[i]);
    }
    for (int i = 0; i < PARTS; i++)
        store_in_run<UNIT>(moved(moves.to(i), starts[i]), starts[i], run_bytes,
                           shifted(lows[i], highs[i], shifts[i]));
}

} // namespace

const void *tm_index_kernel(int unit, int variant) {
    return for_element_size(unit, [variant](auto size) {
        constexpr int UNIT = decltype(size)::value;
        if constexpr (UNIT <= TM_MOST_REALIGNED_UNIT)
            if (variant == TM_INDEX_REALIGNED)
                return address_of(move_realigned<UNIT>);
        return pick(variant, move_units<UNIT, tm_index_args, uint32_t>,
                    move_units<UNIT, tm_index_wide_args, uint64_t>);
    });
}
