/* What the instructions of the pipelined kernel's readers cost, in the units of tile_cost.h. */
#pragma once

#include "tile_cost.h"

/* Fills in a search's figures for instructions, from its other fields. */
void tm_price_readers(tm_tile_search *s);

/* For a block whose teams fold their partials. */
double tm_cost_of_folding(const tm_tile_search *s);

/* For a piece, with the team that costs least. `crowding` is the cost of one turn at the banks for every
 * element of the inputs whose strands lie whole vectors apart. */
double tm_cost_of_reading(const tm_tile_search *s, tm_tile_counts counts, double job_steps, double crowding,
                          tm_team_shape *best);

/* In instructions, for a tile whose first round has that many short groups, along `rank` axes. */
double tm_cost_of_rounds(const tm_tile_search *s, int64_t groups, int rank, int64_t rounds);
