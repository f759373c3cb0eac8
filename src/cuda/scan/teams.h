/* How a block's threads share a tile. Each group has a team, and each member of it takes a stretch of
 * consecutive positions. */
#pragma once

#include "cuda/device/hardware.h"
#include "cuda/device/index_map.h"
#include "scan.h"

/* It bounds the rounding errors of a stretch, and the growth of a product's fraction. */
enum { TM_MOST_STRETCH = 256 };

/* Neighbouring threads take the same stretch of `abreast` groups; then come the other members, and then other
 * groups. If the tile has more groups than there are teams, they take turns. */
typedef struct {
    tm_divisor rake_length; /* members whose partials one lane joins; 1 unless the team rakes */
    int lane_shift;         /* of the lanes that then scan what they have */
    int32_t stretch, count;
    tm_divisor abreast;
    bool rakes;       /* members meet in shared memory, as they are not the lanes of one warp */
    bool has_bunches; /* there are no teams: each thread takes TM_BUNCH groups at a time */
} tm_teams;

/* Where the groups of a bunch lie. */
typedef struct {
    int32_t spacing;       /* of their numbers */
    bool are_even;         /* so are their places in shared memory, and only the first needs locating */
    int32_t x, y, factors; /* that spacing, in each tile */
} tm_bunches;

enum { TM_BUNCH = 4, TM_RAKE_SHIFT = 3, TM_LONGEST_RAKE = 1 << TM_RAKE_SHIFT };
enum { TM_LARGEST_TEAM = TM_LONGEST_RAKE * TM_WARP_THREADS };

static inline int32_t tm_team_size(const tm_teams *teams) {
    return (int32_t)teams->rake_length.value << teams->lane_shift;
}

/* The most members that each of so many teams can have: a rake's length times a power of two. */
int32_t tm_largest_team(int32_t threads, int64_t count);

/* What rakes need: a partial for each thread, and padding. */
static inline int64_t tm_rake_bytes(int32_t threads, int partial_bytes) {
    return (int64_t)(threads + TM_LONGEST_RAKE) * partial_bytes;
}

/* One tensor's tile in shared memory. Each axis has its stride there as its source. */
typedef struct {
    int element_size;
    tm_axis along;
    tm_axes groups;
} tm_shared_tile;

typedef struct {
    const tm_scan_problem *problem;
    tm_shared_tile x, y, factors; /* the last has no element size if there are none */
    int32_t threads;
    bool has_whole_groups, is_chained, may_rake, may_bunch;
} tm_team_problem;

/* Rough clocks of a multiprocessor for a tile, and what they would be if no lanes met on a bank. */
typedef struct {
    int64_t clocks, least_clocks;
} tm_team_cost;

/* Whether those cost enough to try another layout. */
static inline bool tm_has_conflicts(tm_team_cost cost) {
    enum { CONFLICT_PERCENT = 15 };
    return cost.clocks * 100 > cost.least_clocks * (100 + CONFLICT_PERCENT);
}

/* May list the axes of the groups in y's order. */
tm_team_cost tm_choose_teams(tm_team_problem *work, tm_teams *teams);

/* May list the axes of the groups in another order. */
tm_bunches tm_space_bunches(tm_team_problem *work);
