// Where segments end among the rows of a warp's step, which are chunks of ROWS. A place counts from the first
// chunk's start, which may lie `lead` rows before the step's first, for alignment.
#pragma once

#include "copy_async.cuh"
#include "registers.h"
#include "warp_share.cuh"

// A segment that ends in a step.
struct Ending {
    uint32_t bits;

    __device__ __forceinline__ int slot() const { return bits >> 16; }
    __device__ __forceinline__ int rows() const { return bits & 0xffff; } // within the step
};

template <int ROWS>
struct StepEnds {
    const tm_registers_args &args;
    const WarpShare &share;
    int32_t flags, endings, offsets; // in shared memory; the last is this lane's first
    int lane;
    tm_region source; // of this lane's first offset
    int requested;    // offsets, from the open segment's end on

    int limit;   // the place at which the step ends
    bool is_cut; // it used up the offsets, so more segments may end at the limit
    int ends;    // of segments
    int slots;   // for the lead and those segments. The next is for the rows that stay open.
    int open_rows;

    __device__ __forceinline__ StepEnds(const tm_registers_args &args, const WarpShare &share, int32_t shared,
                                        int lane)
        : args(args), share(share), flags(shared + args.flags_at), endings(shared + args.endings_at),
          offsets(shared + args.offsets_at + lane * (int)sizeof(int64_t)), lane(lane),
          source(pinned(moved(args.path.offsets, share.from.segment + 1 + lane).region)) {}

    __device__ __forceinline__ Ending &ending(int i) const {
        return shared_at<Ending>(endings + i * (int)sizeof(Ending));
    }
    __device__ __forceinline__ uint32_t &flag_word(int chunk) const {
        return shared_at<uint32_t>(flags + chunk * (int)sizeof(uint32_t));
    }

    template <int BYTES>
    __device__ __forceinline__ void copy_offsets(tm_region from) const {
        constexpr int TURNS = 3;
        int32_t to = offsets;
#pragma unroll 1
        for (int left = requested; left > 0; left -= TURNS * TM_WARP_THREADS) {
            for (int turn = 0; turn < TURNS; turn++, to += TM_WARP_THREADS * sizeof(int64_t)) {
                copy_async_if<BYTES>(turn * TM_WARP_THREADS < left - lane, to, from);
                from = pinned(moved(from, TM_WARP_THREADS * args.path.offsets.stride));
            }
        }
    }

    // Starts to copy the ends of the next segments.
    __device__ __forceinline__ void request(int segment, int wanted) {
        const tm_indices &all = args.path.offsets;
        requested = min(min(wanted, args.most_ends), share.segments - segment);
        const tm_region from = moved(source, (uint32_t)segment * all.stride);
        if (all.bytes == sizeof(int64_t))
            copy_offsets<sizeof(int64_t)>(from);
        else
            copy_offsets<sizeof(int32_t)>(from);
    }

    // How many the next step will want: somewhat more than this one.
    __device__ __forceinline__ int guess_next() const {
        return is_cut ? args.most_ends : ends + ends / 2 + TM_WARP_THREADS;
    }

    // Flags the last row of each segment that ends within that many rows, as far as the requested offsets go.
    // Good offsets rise within the share's rows; at others this returns false.
    __device__ __forceinline__ bool flag(int segment, int row, int lead, int rows) {
        const tm_indices &all = args.path.offsets;
        const uint64_t origin = share.from.entry + all.base + (row - lead);
        const uint32_t share_end = share.rows - (row - lead), earlier_lanes = (1U << lane) - 1;
        flag_word(lane) = 0;
        __syncwarp();
        limit = lead + rows;
        slots = lead > 0;
        uint32_t start, carried = lead, high_words = 0, highest = 0;
        unsigned ended = ALL_LANES;
        int i = 0;
#pragma unroll 1
        for (; ended == ALL_LANES; i += TM_WARP_THREADS) {
            const bool exists = i < requested - lane;
            int2 words = shared_at<int2>(offsets + i * (int)sizeof(int64_t));
            words.y = all.bytes == sizeof(int64_t) ? words.y : words.x >> 31;
            const uint64_t place = bits_as<uint64_t>(words) - origin;
            const uint32_t end = place,
                           before = __shfl_sync(ALL_LANES, end, lane - 1); // lane 0 gets the last's
            start = lane ? before : carried;
            carried = before;
            if (exists) { // a fall leaves a huge difference
                high_words |= place >> 32;
                highest = max(highest, max(end, end - start));
            }
            const bool has_ended = exists & (end <= (uint32_t)limit), has_rows = has_ended & (end > start);
            const unsigned filled = __ballot_sync(ALL_LANES, has_rows);
            ended = __ballot_sync(ALL_LANES, has_ended);
            if (has_ended)
                ending(i + lane) = {((slots + __popc(filled & earlier_lanes)) << 16) + (end - start)};
            if (has_rows)
                atomicOr(&flag_word((end - 1) / ROWS), 1U << (end - 1) % ROWS);
            slots += __popc(filled);
        }
        const int last_end = __shfl_sync(ALL_LANES, start, __popc(ended));
        ends = i - TM_WARP_THREADS + __popc(ended);
        is_cut = ends == requested && segment + ends < share.segments;
        limit = is_cut ? last_end : limit;
        open_rows = limit - last_end;
        return !__any_sync(ALL_LANES, high_words != 0 || highest > share_end);
    }

    // A chunk's flags, with those that end the lead and the step.
    __device__ __forceinline__ uint32_t flags_of(int chunk, int lead) const {
        const auto before = [&](int place) {
            const uint32_t bit = place - 1 - chunk * ROWS;
            return bit < ROWS ? 1U << bit : 0;
        };
        return flag_word(chunk) | before(lead) | before(limit);
    }
};
