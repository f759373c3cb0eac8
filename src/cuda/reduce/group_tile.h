/* Tiles of groups and their positions, for the staged, panel and pipelined strategies. */
#pragma once

#include "cuda/tile/banks.h"
#include "cuda/tile/tile.h"
#include "reduce.h"
#include "walks.h"

/* Starts a tile of whole groups, as many as fit. False if none does, or its runs would read badly. */
bool tm_take_whole_groups(const tm_reduce_problem *problem, tm_tile *tile, int64_t budget);

/* How threads find their elements in a tile. The source of each axis is shared memory. */
typedef struct {
    int64_t tile_bytes; /* the rest is of no use unless this fits TM_SHARED_BYTES */
    tm_axes kept, reduced;
    int turns, unpadded_turns; /* that the first read of a warp takes */
    int team_shift;
    bool team_is_adjacent; /* else adjacent threads take adjacent groups */
} tm_thread_layout;

/* Who reads a group. */
typedef enum { TM_ONE_THREAD, TM_TEAMS, TM_TEAMS_OF_VECTORS } tm_group_readers;

/* Lays the tile out and places threads on it, so that few meet on a bank. */
void tm_stage_groups(const tm_reduce_problem *problem, const tm_region *input, tm_tile *tile,
                     tm_group_readers readers, tm_stage *stage, tm_thread_layout *threads);

/* The turns that a warp takes if each lane reads that position of that group. */
int tm_turns_to_read(const tm_thread_layout *threads, int element_size, const tm_lanes *groups,
                     const tm_lanes *positions);

/* Whether a read that takes that many turns would hold up the tile. */
bool tm_is_crowded(const tm_tile *tile, int turns);

/* Whether runs that start at the axis would be long enough. */
bool tm_may_pad(const tm_tile_axis *axis);

int64_t tm_groups_in(const tm_tile *tile);
tm_tile_shape tm_shape_of(const tm_tile *tile);
void tm_number_kept_tiles(const tm_tile *tile, tm_grid *grid);

/* Sets all but the stage and the table, from a tile that has been laid out and its listed axes. */
void tm_map_input(const tm_tile *tile, const tm_axes *kept, const tm_axes *reduced, tm_tiled_input *input);

/* Puts the table at an offset in shared memory, if the input needs one. Returns the offset after it. */
int64_t tm_place_table(tm_tiled_input *input, int64_t positions, int64_t lanes, int64_t offset);
