/* Every constant that was chosen by measurement. tuning.c has the values and the figures behind them. */
#pragma once

typedef struct {
    int wave_blocks;
    int split_least_bytes;
    int split_most_bytes;
    int split_wave_limit;

    int rows_vectors_per_thread;
    int rows_least_aligned_bytes;
    int rows_least_unaligned_bytes;

    int columns_wave_blocks;
    int columns_width;
    int columns_least_bytes;
    int columns_least_rows;

    int staged_tile_bytes;
    int staged_run_bytes;
    int staged_least_run_bytes;
    int staged_bank_conflicts;
    int scatter_group_bytes;

    int direct_least_bytes;
    int tiled_row_bytes;
    int tiled_column_bytes;
    int tiled_least_fill_percent;
    int packed_tile_bytes;
    int packed_output_weight_percent;
    int packed_team_bytes;
    int packed_halo_percent;

    int tile_least_bytes;
} tm_tuning;

extern const tm_tuning tm_default_tuning;
