/* How a conversion's tile reaches shared memory. It has fewer instructions and turns at the banks to spare
 * than a copy's. */
#pragma once

#include "cuda/copy/packed.h"

/* Short runs are copied in rounds, which differ only by steps along one axis. Those keep a run's place within
 * a vector, so a thread finds its vector of the first round, and then only adds strides. */
typedef struct {
    uint32_t count, round;  /* of vectors, in all rounds and in one; the first is 0 if there are no rounds */
    tm_divisor run_vectors; /* that a run touches at most */
    int32_t round_shared;
    int64_t round_global;
    tm_map runs; /* global to shared, with that axis outermost */
} tm_rounds;

void tm_plan_rounds(const tm_stage *stage, tm_rounds *rounds);

/* Changes a copy's swizzle to one of whole vectors, or to none, where that is quicker. Those spread lanes
 * less well, but need no pass over the tile. A lane stores `width` elements at once. */
void tm_swizzle_vectors(const tm_copy_layout *layout, int width, tm_packed_args *args);
