/* Every tuning constant, beside the measurement that chose it.
 *
 * Figures are from an H100, in points of the memory limit: the change in a group's geometric mean when that
 * one constant changed, in the run that chose it. "The sweep" is tm-bench's random reductions or
 * permutations; "level" is within 0.2.
 */
#pragma once

/* clang-format off */
#define TM_TUNING(X) \
    /* ---- Splitting. Blocks in a wave are those that a multiprocessor is sure to hold, by their registers. ---- */ \
    X(wave_blocks, 4) /* rows and strided; 6 loses 1.3 on the sweep */ \
    X(columns_wave_blocks, 2) /* 3 loses 0.6 on the moments group */ \
    X(panel_wave_blocks, 4) /* 3 loses 0.6 on the moments group and 11 on its worst case */ \
    X(split_least_bytes, 16384) /* for a block; 64 KB loses 5 on the medium group */ \
    X(split_wave_bytes, 65536) /* for a block, if there are several waves; 32 KB is level */ \
    X(split_fill_percent, 88) /* of the last wave; 75 loses 0.4 on the sweep, 95 is level */ \
    X(split_most_waves, 6) /* a bound on the search: a sixth of the work hides the last wave; not measured */ \
    /* ---- Rows ---- */ \
    X(rows_vectors, 8) /* for a thread; 4 loses up to 12 on unaligned rows, 16 is level */ \
    X(rows_moments_vectors, 16) /* their fold costs more: layer-norm has 76% with 4, 92% with 8, 95% with 16 */ \
    X(rows_least_vectors, 2) /* for little data; 1 and 4 each lose 1 on the small group */ \
    X(rows_least_team, 2) /* head-norm-128 has 79% with 1 and 94% with 2 */ \
    X(rows_least_aligned_bytes, 64) /* shorter rows go to a tile; 128 loses 0.7 on the reduce group */ \
    X(rows_least_unaligned_bytes, 2048) /* 512 to 4096 are level; forcing all rows loses 3.2 on the sweep */ \
    /* ---- Columns ---- */ \
    X(columns_width_bytes, 512) /* of a block; 128 is level, 2048 loses 3 on the medium group */ \
    X(columns_thread_rows, 128) /* 32 to 256 are level; with 12, climate-over-time has 56% and not 92% */ \
    X(columns_small_bytes, 1048576) /* below this, blocks narrow instead: small-columns gains 13 */ \
    X(columns_small_rows, 4) /* for a thread; 1 to 8 are within 2 */ \
    X(columns_least_bytes, 256) /* narrower rows go to a panel; 128 and 512 are level */ \
    X(columns_least_rows, 65) /* shorter columns are staged: 40 rows of bytes have 88% there and 68% here */ \
    /* ---- Staged and panel tiles ---- */ \
    X(staged_tile_bytes, 32768) /* 16 and 24 KB are level */ \
    X(staged_group_bytes, 128) /* middle-tiny (84 bytes) gains 3 over a panel; longer groups lose */ \
    X(panel_tile_bytes, 32768) /* of whole groups; 24 KB loses 0.3 on the sweep, 42 KB is level */ \
    X(panel_piece_bytes, 22528) /* a block holds two; 16 KB loses 9 on the worst moments case */ \
    X(panel_run_bytes, 1024) /* 512 loses 8 on the worst reduce case, 4096 is level */ \
    X(panel_table_positions, 1024) /* with no limit the sweep's worst case falls from 66% to 54% */ \
    X(panel_bank_conflicts, 2) /* allowed before teams become adjacent; no limit is level */ \
    X(tile_least_run_bytes, 256) /* for a tile of whole groups; 512 loses 24 on one case of the sweep */ \
    X(tile_least_bytes, 4096) /* the least that gives each thread a vector; not measured */ \
    X(scatter_group_bytes, 1024) /* where a sector for each output passes 3% of the traffic; 0 is level on the sweep */ \
    /* ---- Copies ---- */ \
    X(direct_least_bytes, 512) /* of an inner axis that stays put; 2048 is level */ \
    X(tiled_row_bytes, 256) /* 128 is level, 512 loses 0.6 on HPTT */ \
    X(tiled_column_bytes, 256) /* 512 loses 1.9 on HPTT */ \
    X(tiled_least_fill_percent, 50) /* 96 x 96 matrices fill 56%, and have 92% here against 75% packed */ \
    X(tiled_least_bytes, 6000) /* filled in a tile; 0 loses 0.6 on the sweep */ \
    X(packed_tile_bytes, 32768) /* 16 KB loses 5 on the worst transpose and 3 on broadcasts */ \
    X(packed_plenty_bytes, 512) /* runs and lines that suffice for half a tile; never halving loses 0.3 */ \
    X(packed_least_run_bytes, 50) /* between 0 and 100, which are within 0.3; 100 has the worse worst case */ \
    X(packed_long_line_bytes, 1024) /* lines that a halo can cut; with no such lines the transpose group loses 0.4 */ \
    X(packed_ragged_weight_percent, 20) /* 100 takes the sweep's worst case from 55% to 30%; 6 loses 0.3 */ \
    X(packed_halo_percent, 50) /* of an extent; with no halo the worst transpose falls from 88% to 71% */ \
    X(packed_single_length, 40) /* longest ragged line stored singly; 0 loses 1.2 on the sweep, 160 loses 0.9 */ \
    X(packed_lane_bytes, 16) /* over the element size, for a lane; 4 and 64 each lose 0.6 on the sweep */ \
    X(packed_bank_conflicts, 4) /* times the element size; 2 loses 0.2 on the sweep, 1 loses 0.8 */ \
    X(packed_spread_size, 2) /* largest element for which banks come before sectors; 0 loses 1.2, 4 is level */
/* clang-format on */

#define TM_TUNING_FIELD(name, value) int name;
typedef struct {
    TM_TUNING(TM_TUNING_FIELD)
} tm_tuning;

#define TM_TUNING_VALUE(name, value) .name = (value),
#define TM_DEFAULT_TUNING                                                                                    \
    { TM_TUNING(TM_TUNING_VALUE) }
