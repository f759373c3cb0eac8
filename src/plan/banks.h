/* The banks of shared memory: how often a warp's lanes meet on one, counted for a sample of reads. */
#pragma once

#include "kernel_args.h"
#include "tuning.h"

/* The turns that a warp's read takes: the most words that it needs from one bank. */
int tm_count_turns(int element_size, const int32_t address[TM_WARP_THREADS]);

/* As many as pass while memory delivers what the warp reads. */
static inline int tm_affordable_turns(const tm_tuning *tuning, int element_size) {
    return element_size * tuning->bank_turns;
}

enum { TM_SAMPLED_READS = 2 };
typedef struct {
    int element_size;
    int32_t address[TM_SAMPLED_READS * TM_WARP_THREADS];
} tm_warp_reads;

/* The swizzle that saves the most turns, or none if the reads are quick enough as they are. */
tm_swizzle tm_choose_swizzle(const tm_tuning *tuning, const tm_warp_reads *reads);
