// Writes outputs that are the fields of an array of structs, with a few whole structs in each store.
//
// A warp finishes its groups into shared memory, field by field. Then each lane takes one word of a struct.
#pragma once

#include "reduce.cuh"
#include "staged.h"

// Copies the lane's word of some of the warp's groups. Their offsets in an output come before the fields.
template <int GROUPS>
__device__ __forceinline__ void copy_words(const tm_struct_outputs &structs,
                                           const tm_reduce_operands &operands, int32_t fields) {
    const auto [turn, word] = divide(threadIdx.x % TM_WARP_THREADS, structs.words);
    const uint32_t at_once = divide(TM_WARP_THREADS, structs.words).quotient;
    const int field = structs.halves[word] / 2, within = structs.halves[word] % 2 * TM_BANK_BYTES;
    const int size = structs.field_sizes[field];
    const tm_region output = moved(operands.outputs[field].region, within);
    const auto copy_as = [&, turn = turn](auto piece) {
        int32_t from = fields + structs.field_starts[field] + within + turn * size;
#pragma unroll 4
        for (int32_t at = fields + turn * sizeof(int64_t); at < fields + GROUPS * (int)sizeof(int64_t);
             at += at_once * sizeof(int64_t), from += at_once * size)
            store(output, shared_at<int64_t>(at), shared_at<decltype(piece)>(from));
    };
    if (turn >= at_once)
        return;
    if (size >= TM_BANK_BYTES)
        copy_as(uint32_t());
    else if (size == 2)
        copy_as(uint16_t());
    else
        copy_as(uint8_t());
}

// Every lane of the warp must call.
template <typename Op, int COUNT>
__device__ __forceinline__ void
write_structs(const typename Op::Partial (&partials)[COUNT], const tm_struct_outputs &structs,
              const tm_reduce_operands &operands, const int64_t (&numbers)[COUNT]) {
    const int32_t fields =
        shared_start() + structs.start + threadIdx.x / TM_WARP_THREADS * structs.warp_bytes;
    for (int i = 0; i < COUNT; i++)
        shared_at<int64_t>(fields + (i * TM_WARP_THREADS + threadIdx.x % TM_WARP_THREADS) * sizeof(int64_t)) =
            numbers[i] * operands.outputs[0].axes.axis[0].destination;
    const Finisher<Op, COUNT> finish(partials, operands);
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
        finish(to);
    }
    __syncwarp();
    copy_words<COUNT * TM_WARP_THREADS>(structs, operands, fields);
    __syncwarp();
}
