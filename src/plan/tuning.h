/* Every constant that was chosen by measurement. tuning.c has the values and the figures behind them. */
#pragma once

typedef struct {
    int wave_blocks;
    int split_least_bytes;
    int rows_vectors;
    int rows_moments_vectors;
    int rows_least_vectors;
    int rows_least_aligned_bytes;
    int rows_least_unaligned_bytes;
    int columns_wave_blocks;
    int columns_width_bytes;
    int columns_thread_rows;
    int columns_small_bytes;
    int columns_small_rows;
    int columns_least_bytes;
    int columns_least_rows;
    int staged_tile_bytes;
    int staged_group_bytes;
    int panel_tile_bytes;
    int panel_piece_bytes;
    int panel_run_bytes;
    int panel_wave_blocks;
    int panel_bank_conflicts;
    int tile_least_run_bytes;
    int scatter_group_bytes;
    int direct_least_bytes;
    int tiled_row_bytes;
    int tiled_column_bytes;
    int tiled_least_fill_percent;
    int packed_tile_bytes;
    int packed_ragged_weight_percent;
    int packed_long_line_bytes;
    int packed_lane_bytes;
    int packed_bank_conflicts;
    int packed_halo_percent;
    int tile_least_bytes;
    int split_most_waves;
    int split_wave_bytes;
    int split_fill_percent;
    int rows_least_team;
    int packed_single_length;
    int tiled_least_bytes;
    int panel_table_positions;
    int packed_spread_size;
} tm_tuning;

extern const tm_tuning tm_default_tuning;
