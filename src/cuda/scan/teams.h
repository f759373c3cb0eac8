/* How a block's threads share a tile. Each group has a team, and each member of it takes a stretch of
 * consecutive positions. */
#pragma once

#include "cuda/device/hardware.h"
#include "cuda/device/index_map.h"

/* It bounds the rounding errors of a stretch, and the growth of a product's significand. */
enum { TM_MOST_STRETCH = 128 };

/* Neighbouring threads take the same stretch of `abreast` groups; then come the other members, and then other
 * groups. If the tile has more groups than there are teams, they take turns. */
typedef struct {
    int member_shift;
    int32_t stretch, count;
    tm_divisor abreast;
} tm_teams;

/* Teams scan their members' partials in shared memory. With groups abreast they need two arrays of this
 * length, which has room for padding. */
enum { TM_PARTIAL_SLOTS = TM_BLOCK_THREADS + TM_BLOCK_THREADS / 16, TM_BLOCK_WARPS = 8 };

static inline int64_t tm_team_scratch_bytes(int partial_bytes, bool is_abreast) {
    return tm_round_up((2 * TM_BLOCK_WARPS + (is_abreast ? 2 * TM_PARTIAL_SLOTS : 0)) * partial_bytes,
                       TM_BANK_ROW_BYTES);
}

/* One tensor's tile in shared memory. Each axis has its stride there as its source. */
typedef struct {
    int element_size;
    tm_axis along;
    tm_axes groups;
} tm_shared_tile;

/* Returns the cost of the best teams, in no particular unit. */
int64_t tm_choose_teams(const tm_shared_tile *x, const tm_shared_tile *y, bool may_take_turns,
                        tm_teams *teams);
