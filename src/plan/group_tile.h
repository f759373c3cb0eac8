/* Tiles of groups and their positions, for the staged and panel strategies. */
#pragma once

#include "strategies.h"
#include "tile.h"

/* Starts a tile of whole groups, as many as fit. False if none does, or its runs would read badly. */
bool tm_take_whole_groups(const tm_reduce_problem *problem, tm_tile *tile, int64_t budget);

/* Lays the tile out, for single threads or teams to read. Returns the bytes that it takes. */
int64_t tm_stage_groups(const tm_region *input, tm_tile *tile, bool has_teams, tm_stage *stage);

/* The tile's own axes, with shared memory as their source. */
void tm_list_tile_axes(const tm_reduce_problem *problem, const tm_tile *tile, tm_axes *kept,
                       tm_axes *reduced);
