/* How teams fold their partials through shared memory: what team_fold.cuh reads. */
#pragma once

#include "core/arithmetic.h"
#include "cuda/device/hardware.h"

/* Partials pass word by word. An odd pitch from member to member spreads those over the banks. */
#define TM_PARTIAL_PITCH(groups) ((groups) | 1)

/* Of the threads that fold a team's partials. Each merges a few alone. */
static inline int tm_fold_shift(int64_t team) {
    enum { FOLDED_EACH = 4 };
    return tm_ceil_log2(tm_min(tm_ceil_div(team, FOLDED_EACH), TM_WARP_THREADS));
}

static inline int64_t tm_team_fold_bytes(int64_t groups, int64_t team, int partial_bytes) {
    return team > 1 ? team * TM_PARTIAL_PITCH(groups) * partial_bytes : 0;
}
