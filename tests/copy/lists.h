/* What the packed kernels assume of the lists that they keep in shared memory. */
#pragma once

#include "cuda/copy/packed.h"
#include "plan/planned.h"

/* The lists lie between the tile and `end`, and do not overlap. */
static inline void check_lists(const test_case *c, const tm_packed_args *args, int32_t end) {
    const tm_lines *lines = &args->lines;
    int64_t used = args->tile_bytes;
    if (!args->writes_singly) {
        REQUIRE(c, lines->list_start >= used && lines->list_start % (int)sizeof(tm_listed_line) == 0);
        REQUIRE(c, lines->length <= UINT16_MAX && lines->count.value == map_count(&lines->starts));
        REQUIRE(c, lines->teams >= 1 && lines->shares == lines->teams * (int64_t)lines->count.value);
        used = lines->list_start + lines->count.value * (int64_t)sizeof(tm_listed_line);
    }
    if (args->runs.step > 0) {
        REQUIRE(c, args->runs.start >= used && args->runs.start % (int)sizeof(tm_listed_run) == 0);
        REQUIRE(c, args->runs.step * (int64_t)args->runs.vectors.value <= TM_BLOCK_THREADS);
        REQUIRE(c, args->stage.span < UINT32_MAX);
        used = args->runs.start + args->stage.run_count * (int64_t)sizeof(tm_listed_run);
    }
    REQUIRE(c, used <= end);
}
