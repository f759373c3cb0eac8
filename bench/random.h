/* Seeded random numbers, for the benchmark and the tests. */
#pragma once

#include <stdint.h>

#ifdef __CUDACC__
#define ANYWHERE static inline __host__ __device__
#else
#define ANYWHERE static inline
#endif

/* The splitmix64 finaliser. */
ANYWHERE uint64_t scramble(uint64_t n) {
    n = (n + 1) * 0x9e3779b97f4a7c15U;
    n = (n ^ n >> 30) * 0xbf58476d1ce4e5b9U;
    n = (n ^ n >> 27) * 0x94d049bb133111ebU;
    return n ^ n >> 31;
}

static inline uint64_t random_bits(uint64_t *state) {
    return scramble((*state)++);
}

static inline int64_t random_below(uint64_t *state, int64_t limit) {
    return (int64_t)(random_bits(state) % (uint64_t)limit);
}

static inline void random_order(uint64_t *state, int count, int *order) {
    for (int i = 0; i < count; i++) {
        int64_t other = random_below(state, i + 1);
        order[i] = order[other];
        order[other] = i;
    }
}
