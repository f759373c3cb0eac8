/* The instructions that the warps of the pipelined kernel's readers issue. */
#pragma once

#include "tile_cost.h"

/* Fills in a search's figures for instructions, from its other fields. */
void tm_price_readers(tm_tile_search *s);

/* That each warp spends to leave its partials for a team's fold. */
double tm_fold_instructions(const tm_tile_search *s);

enum { TM_MOST_TEAMS = 20, TM_MOST_ROUNDS = 16 };

/* Those worth weighing for a tile. Returns their number. */
int tm_list_teams(const tm_tile_search *s, tm_tile_counts counts, tm_team_shape teams[TM_MOST_TEAMS]);

/* For a piece, of which a job has `job_steps` and a block holds `buffers`. Idle warps count in part. */
double tm_team_instructions(const tm_tile_search *s, tm_tile_counts counts, tm_team_shape team,
                            double job_steps, int64_t buffers);

/* Short groups, as the first of a tile's rounds has them: that many, along `rank` axes. */
typedef struct {
    int64_t groups, rank, count;
} tm_rounds;

/* For a piece, likewise. */
double tm_short_instructions(const tm_tile_search *s, tm_rounds rounds, int64_t buffers);
