extern "C" {
#include "late_work.h"

#include "test.h"
}

#include "cuda/device/chaining.cuh"

#include <tensormath/device.cuh>

namespace {

constexpr int BLOCKS = 128, THREADS = 256, DELAY_CYCLES = 40000;

// While it waits, each block reads the memory, which leaves spoilt copies in its multiprocessor's cache.
__device__ void linger(const memory_list &memory) {
    let_next_kernel_start();
    for (int k = 0; k < memory.count; k++) {
        const int64_t byte = threadIdx.x * 32;
        if (byte < memory.at[k].bytes)
            asm volatile(
                "{ .reg .u32 t; ld.global.ca.u8 t, [%0]; nanosleep.u32 t; }" ::"l"(memory.at[k].data + byte)
                : "memory");
    }
    for (const long long start = clock64(); clock64() - start < DELAY_CYCLES;) {
    }
}

__global__ void flip_bits(tm_checks, const __grid_constant__ memory_list memory, bool is_late) {
    if (is_late)
        linger(memory);
    for (int k = 0; k < memory.count; k++)
        for (int64_t i = blockIdx.x * THREADS + threadIdx.x; i < memory.at[k].bytes; i += BLOCKS * THREADS)
            memory.at[k].data[i] ^= 0x5a;
}

} // namespace

void spoil_for_a_while(tm_context *context, memory_list memory) {
    for (const bool is_late : {false, true})
        assert_ok(TM_LAUNCH(context, flip_bits, BLOCKS, THREADS, 0, memory, is_late));
}
