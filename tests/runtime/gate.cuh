// A kernel that runs until the host lets it go, to show what waits for it and what does not.
#pragma once

extern "C" {
#include "harness/test.h"
}

#define assert_cuda(call) assert_int_equal(call, cudaSuccess)

// It gives up after a few seconds, so that a wrong wait fails a test and does not hang it.
static __global__ void hold_until_opened(volatile int *state, float *word, float value) {
    for (const long long start = clock64(); state[0] == 0;) {
        if (clock64() - start > 6000000000LL) {
            state[1] = 1;
            break;
        }
    }
    if (word)
        *word = value;
}

struct Gate {
    volatile int *state;

    Gate() {
        cudaFuncAttributes loaded;
        assert_cuda(cudaFuncGetAttributes(&loaded, hold_until_opened));
        assert_cuda(cudaHostAlloc((void **)&state, 2 * sizeof(int), cudaHostAllocMapped));
        state[0] = state[1] = 0;
    }

    // The stream goes on once the gate is open, after `value` has gone to `word`.
    void hold(cudaStream_t stream, float *word = nullptr, float value = 0) const {
        hold_until_opened<<<1, 1, 0, stream>>>(state, word, value);
    }

    void open() const { state[0] = 1; }

    void assert_nothing_waited() const {
        open();
        assert_cuda(cudaDeviceSynchronize());
        assert_int_equal(state[1], 0);
        assert_cuda(cudaFreeHost((void *)state));
    }
};
