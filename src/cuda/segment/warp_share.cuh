// How a warp that walks alone finds its share, and reports what was bad in it.
#pragma once

#include "cuda/device/index_map.cuh"
#include "path.cuh"

constexpr unsigned ALL_LANES = ~0U;

// The compiler then knows that a warp's lanes agree.
template <typename T>
__device__ __forceinline__ T uniform(T value) {
    return __shfl_sync(ALL_LANES, value, 0);
}

// Its rows and segments count from `from`.
struct WarpShare {
    Cursor from;
    int rows, segments;
    bool leaves_head, reports;
    bool has_bad_offsets, has_bad_order; // so far

    __device__ __forceinline__ WarpShare(const tm_path &path, const tm_reduce_operands &operands, int number,
                                         bool is_first_strip, int lane) {
        const Share share = find_share<uint32_t>(path, number, lane, TM_WARP_THREADS, [](bool is) {
            return __popc(__ballot_sync(ALL_LANES, is));
        });
        from = {uniform(share.from.segment), uniform(share.from.entry)};
        rows = uniform((int)(share.to.entry - share.from.entry));
        segments = uniform((int)(share.to.segment - share.from.segment));
        leaves_head = uniform(announce_head(path, operands, share, number, is_first_strip && lane == 0));
        reports = is_first_strip && path.reports;
        has_bad_offsets = !uniform(share.starts_well);
        has_bad_order = false;
    }

    __device__ __forceinline__ void report(const tm_path &path, int lane) const {
#pragma unroll 1
        for (int i = lane; has_bad_order && reports && i < rows; i += TM_WARP_THREADS)
            report_bad_order(path, from.entry + i);
#pragma unroll 1
        for (int i = lane; has_bad_offsets && reports && i < segments; i += TM_WARP_THREADS)
            if (report_bad_offsets(path, from.segment + i))
                break;
    }

    // Of a column in output k, at the first segment.
    __device__ __forceinline__ int64_t destination(const tm_path &path, const tm_reduce_operands &operands,
                                                   int k, int64_t column) const {
        return locate(operands.outputs[k].axes, column).destination + from.segment * path.output_strides[k];
    }
};
