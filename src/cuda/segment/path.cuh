// Where a walker's share of the path lies, and the checks of what it meets on its way.
//
// Bad offsets may give any shares at all. But those still cover every segment once, so some walker meets each
// offset and checks it, and none has more rows than it would have had.
#pragma once

#include "cuda/device/indices.cuh"
#include "segment.h"

// A point of the path: that many segments have ended, and that entry comes next.
struct Cursor {
    int64_t segment, entry;
};

struct Share {
    Cursor from, to;
    int first_share;  // in which its first segment began
    bool starts_well; // that segment's start is in range, and not after its end
};

__device__ __forceinline__ int64_t clamped_offset(const tm_path &path, uint64_t offset) {
    return min(max((int64_t)offset, (int64_t)0), path.entries);
}

__device__ __forceinline__ bool are_good_offsets(const tm_path &path, uint64_t start, uint64_t end) {
    return start <= end && end <= (uint64_t)path.entries;
}

// Cuts the path evenly, and searches for both ends of a share at once. Each of the walker's threads, a power
// of two, has a probe. count(condition) says for how many of them a condition holds.
template <typename Segment, typename Count>
__device__ __forceinline__ Share find_share(const tm_path &path, int number, int thread, int threads,
                                            Count count) {
    const int radix_shift = 31 - __clz(threads);
    const Segment segments = path.segments;
    int shift = max(64 - __clzll(path.segments) - radix_shift, 0);
    const auto probe = [&](Segment low) { return low + ((Segment)(thread + 1) << shift); };
    uint64_t loaded[3];
    load_indices(path.offsets, loaded, [&](int i) {
        return i == 0 ? 0 : i == 1 ? segments : min(probe(0), segments);
    });
    const int64_t first = clamped_offset(path, loaded[0]), last = max(clamped_offset(path, loaded[1]), first);
    if (path.shares == 1)
        return {{0, first}, {path.segments, last}, 0, loaded[0] == (uint64_t)first};
    const int64_t length = (uint64_t)(last - first + path.segments * path.end_cost) / path.shares + 1;
    const int64_t cuts[2] = {first + number * length, first + (number + 1) * length};
    uint64_t probed[2] = {loaded[2], loaded[2]};
    Segment ended[2] = {};
    while (true) {
        for (int i = 0; i < 2; i++) {
            const Segment segment = probe(ended[i]);
            const uint64_t place = probed[i] + (uint64_t)segment * (uint32_t)path.end_cost;
            ended[i] += (Segment)count(segment <= segments && place <= (uint64_t)cuts[i]) << shift;
        }
        if (shift == 0)
            break;
        shift = max(shift - radix_shift, 0);
        load_indices(path.offsets, probed, [&](int i) { return min(probe(ended[i]), segments); });
    }
    ended[0] = number == 0 ? 0 : ended[0];
    ended[1] = number == path.shares - 1 ? segments : ended[1];
    load_indices(path.offsets, loaded, [&](int i) { return i < 2 ? min(ended[i] + 1, segments) : ended[0]; });
    int64_t entries[2];
    for (int i = 0; i < 2; i++) { // a cut may fall within the cost of an end
        const int64_t entry = cuts[i] - (int64_t)ended[i] * path.end_cost;
        entries[i] =
            min(max(max(min(entry, clamped_offset(path, loaded[i])), entry - path.end_cost), first), last);
    }
    const int64_t start =
        max(clamped_offset(path, loaded[2]) + (int64_t)ended[0] * path.end_cost - first, (int64_t)0);
    return {{(int64_t)ended[0], entries[0]},
            {(int64_t)max(ended[0], ended[1]), max(entries[0], entries[1])},
            (int)min((uint64_t)start / length, (uint64_t)number),
            are_good_offsets(path, loaded[2], loaded[0])};
}

// Whether the share ends a segment that began in an earlier one. One thread `tells` the join.
__device__ __forceinline__ bool announce_head(const tm_path &path, const tm_reduce_operands &operands,
                                              const Share &share, int number, bool tells) {
    const bool has_head = share.first_share < number && share.from.segment < share.to.segment;
    if (tells && number > 0)
        store_record(operands.workspace, number,
                     tm_share_header{has_head ? share.from.segment : -1, share.first_share});
    return has_head;
}

// An offset among the rows of a step.
__device__ __forceinline__ int row_in_step(uint64_t offset, const Cursor &at, int rows) {
    return (int)min(max((int64_t)(offset - at.entry), (int64_t)0), (int64_t)rows);
}

// These two report a segment or an entry only if it is bad. The first returns whether it did.
static __device__ __noinline__ bool report_bad_offsets(const tm_path &path, int64_t segment) {
    const uint64_t start = load_index(path.offsets, segment), end = load_index(path.offsets, segment + 1);
    const bool start_is_good = start <= (uint64_t)path.entries;
    if (!are_good_offsets(path, start, end))
        report_bad_index(path.checks, TM_BAD_OFFSET, path.offsets.base,
                         path.segments_before + segment + start_is_good, start_is_good ? end : start,
                         start_is_good ? start : 0, path.entries);
    return !are_good_offsets(path, start, end);
}

static __device__ __noinline__ void report_bad_order(const tm_path &path, int64_t entry) {
    if (const uint64_t slice = load_index(path.order, entry); slice >= (uint64_t)path.slices)
        report_bad_index(path.checks, TM_BAD_ORDER, path.order.base, entry, slice, 0, path.slices - 1);
}
