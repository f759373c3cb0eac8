/* What the packed kernels assume of the lists that they keep in shared memory. */
#pragma once

#include "cuda/copy/packed.h"
#include "plan/planned.h"

/* A packed tile may ask for more shared memory than usual. */
static inline void check_copy_launch(const test_case *c, tm_launch launch, int block_shared_bytes) {
    REQUIRE(c, launch.shared_bytes <= tm_min(block_shared_bytes, TM_MOST_PACKED_BYTES));
    launch.shared_bytes = 0;
    check_launch(c, launch);
}

/* The lists lie between the tile and `end`, and do not overlap. */
static inline void check_lists(const test_case *c, const tm_packed_args *args, int32_t end) {
    const tm_lines *lines = &args->lines;
    int64_t used = args->tile_bytes;
    REQUIRE(c, args->list_start >= used && args->list_start % TM_VECTOR_BYTES == 0);
    if (args->writes_singly) {
        const tm_elements *elements = &args->elements;
        int64_t slabs = map_count(&elements->places) / elements->slab;
        REQUIRE(c, elements->round <= TM_BLOCK_THREADS && elements->round <= elements->slab);
        REQUIRE(c, elements->slab_rounds.value == tm_ceil_div(elements->slab, elements->round));
        REQUIRE(c, elements->round_count == slabs * elements->slab_rounds.value &&
                       elements->round_count <= UINT16_MAX);
        used = args->list_start +
               tm_ceil_div(elements->round_count, TM_BATCH_ROUNDS) * (int64_t)sizeof(tm_listed_rounds);
    } else {
        REQUIRE(c, lines->length <= UINT16_MAX && lines->count == map_count(&lines->starts));
        for (const tm_stints *stints = lines->stints; stints < lines->stints + 2; stints++) {
            REQUIRE(c, stints->count >= lines->count && stints->count <= UINT16_MAX);
            REQUIRE(c, (int32_t)stints->sharing.value ==
                           (lines->goes_along ? stints->count / lines->count : lines->count));
        }
        used = args->list_start + lines->count * (int64_t)sizeof(tm_listed_line);
    }
    if (args->runs.step > 0) {
        REQUIRE(c, args->runs.start >= used && args->runs.start % (int)sizeof(tm_listed_run) == 0);
        REQUIRE(c, args->runs.step * (int64_t)args->runs.vectors.value <= TM_BLOCK_THREADS);
        REQUIRE(c, args->stage.span < UINT32_MAX);
        used = args->runs.start + args->stage.run_count * (int64_t)sizeof(tm_listed_run);
    }
    REQUIRE(c, used <= end);
}
