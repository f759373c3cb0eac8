/* The banks of shared memory: how often a warp's lanes meet on one, counted for a sample read. */
#pragma once

#include "cuda/device/hardware.h"
#include "stage.h"

/* A number for each lane. Shared addresses fit 16 bits, so loops over these compile to vector code. */
typedef struct {
    _Alignas(TM_VECTOR_BYTES) uint16_t at[TM_WARP_THREADS];
} tm_lanes;

static inline tm_lanes tm_lane_numbers(void) {
    tm_lanes numbers;
    for (int lane = 0; lane < TM_WARP_THREADS; lane++)
        numbers.at[lane] = (uint16_t)lane;
    return numbers;
}

/* A shift that the compiler can see is below 16, or it would widen the numbers first. */
static inline int tm_short_shift(int shift) {
    return shift & 15;
}

/* Moves each lane's address on by the source offset of its index. Indices past the axes' end start over. */
void tm_step_lanes(const tm_axes *axes, tm_lanes indices, tm_lanes *addresses);

/* The turns that a warp's read takes: the most words that it needs from one bank. Wider elements are read by
 * a part of the warp at a time, and those turns add up. */
int tm_count_turns(int element_size, const tm_lanes *addresses, tm_swizzle swizzle);

/* The same for wider elements, by their numbers in a table. */
int tm_count_wide_turns(int entry_bytes, const tm_lanes *entries);

/* As many as pass while memory delivers what the warp reads. */
static inline int tm_affordable_turns(int element_size) {
    return 2 * element_size;
}

/* A swizzle that saves turns, or none if the read takes few enough as it is. The first `team` lanes show the
 * step from lane to lane. */
tm_swizzle tm_choose_swizzle(int element_size, int affordable_turns, int team, const tm_lanes *addresses);
