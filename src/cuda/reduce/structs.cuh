// Writes outputs that are the fields of an array of structs, with a few whole structs in each store.
//
// A warp finishes its groups into shared memory, field by field. Then each lane takes one word of a struct.
#pragma once

#include "reduce.cuh"
#include "staged.h"

// Copies the lane's word of 32 groups, whose numbers the lanes hold, and which lie from `first` on in each
// field.
__device__ __forceinline__ void copy_words(const tm_struct_outputs &structs,
                                           const tm_reduce_operands &operands, int32_t fields, int first,
                                           int64_t number) {
    const auto [turn, word] = divide(threadIdx.x % TM_WARP_THREADS, structs.words);
    const uint32_t at_once = divide(TM_WARP_THREADS, structs.words).quotient;
    const int field = structs.halves[word] / 2, within = structs.halves[word] % 2 * TM_BANK_BYTES;
    const int size = structs.field_sizes[field];
    const tm_region output = moved(operands.outputs[field].region, within);
    const int64_t offset = number * operands.outputs[0].axes.axis[0].destination;
#pragma unroll 4
    for (uint32_t done = 0; done < TM_WARP_THREADS; done += at_once) {
        const uint32_t group = done + turn;
        const int64_t to = __shfl_sync(~0U, offset, group);
        const int32_t from = fields + structs.field_starts[field] + (first + group) * size + within;
        if (turn >= at_once || group >= TM_WARP_THREADS)
            continue;
        if (size >= TM_BANK_BYTES)
            store(output, to, shared_at<uint32_t>(from));
        else if (size == 2)
            store(output, to, shared_at<uint16_t>(from));
        else
            store(output, to, shared_at<uint8_t>(from));
    }
}

// Every lane of the warp must call.
template <typename Op, int COUNT>
__device__ __forceinline__ void
write_structs(const typename Op::Partial (&partials)[COUNT], const tm_struct_outputs &structs,
              const tm_reduce_operands &operands, const int64_t (&numbers)[COUNT]) {
    const int32_t fields =
        shared_start() + structs.start + threadIdx.x / TM_WARP_THREADS * structs.warp_bytes;
#pragma unroll 1
    for (int k = 0; k < operands.output_count; k++) {
        const int size = structs.field_sizes[k];
        tm_output field = {operands.outputs[k].region, operands.outputs[k].dtype,
                           operands.outputs[k].statistic};
        field.region.data = &shared_at<char>(fields + structs.field_starts[k]);
        field.region.low = 0;
        field.region.high = COUNT * TM_WARP_THREADS * size;
        Destination<COUNT> to = {field};
        for (int i = 0; i < COUNT; i++)
            to.offsets[i] = (i * TM_WARP_THREADS + threadIdx.x % TM_WARP_THREADS) * size;
        Op::finish(partials, operands, to);
    }
    __syncwarp();
    for (int i = 0; i < COUNT; i++)
        copy_words(structs, operands, fields, i * TM_WARP_THREADS, numbers[i]);
    __syncwarp();
}
