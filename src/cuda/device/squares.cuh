// Transposes a square of 2- or 1-byte elements that has a word for each row.
#pragma once

#include <stdint.h>

__device__ __forceinline__ void transpose(uint32_t (&words)[2]) {
    const uint32_t first = words[0];
    words[0] = __byte_perm(first, words[1], 0x5410);
    words[1] = __byte_perm(first, words[1], 0x7632);
}

__device__ __forceinline__ void transpose(uint32_t (&words)[4]) {
    for (int i = 0; i < 4; i += 2) {
        const uint32_t first = words[i];
        words[i] = __byte_perm(first, words[i + 1], 0x6240);
        words[i + 1] = __byte_perm(first, words[i + 1], 0x7351);
    }
    for (int i = 0; i < 2; i++) {
        uint32_t pair[] = {words[i], words[i + 2]};
        transpose(pair);
        words[i] = pair[0];
        words[i + 2] = pair[1];
    }
}
