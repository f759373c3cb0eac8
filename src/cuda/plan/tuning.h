/* Every tuning constant of the planner, beside the measurement that chose it. What kernels must know when
 * they compile is in kernel_args.h.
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
    X(split_most_waves, 6) /* with this many, the last wave does not show; 10 is level */ \
    X(fold_early_bytes, 524288) /* for a multiprocessor; none loses 1.3 on the medium group, no limit 0.5 on moments */ \
    X(fold_lane_splits, 4) /* for a thread, until a team fills a block; 8 is level */ \
    /* ---- Memory ---- */ \
    X(burst_gap_percent, 3) /* of the input's span; 25 is level */ \
    X(burst_reuse_bytes, 6291456) /* none loses 0.7 on transposes, no limit 9 on one case of HPTT */ \
    X(bank_turns, 2) /* for each byte of an element; 1 is level, 4 loses 0.2 on the sweep */ \
    /* ---- Small matrices ---- */ \
    X(small_blocks, 4) /* for a multiprocessor; with 4, 512 rows of 768 still gain 7% over the rows kernel */ \
    X(small_split_bytes, 64) /* of partials for a multiprocessor, if groups are long: 16 MB of F32 gain 4% */ \
    X(small_fold_blocks, 2) /* with 0, 1M moments take 12% longer; 8 is level */ \
    /* ---- Rows ---- */ \
    X(rows_vectors, 16) /* for a thread; with 8 interleaved-8 loses 4 and layer-norm 3, with 32 rows-f64 loses 5 */ \
    X(rows_least_vectors, 2) /* for little data; 1 and 4 each lose 1 on small matrices */ \
    X(rows_rotated_bytes, 512) /* shorter rows are read in order; with all of them so, rows-f64 loses 1.2 */ \
    X(rows_added_split_steps, 2) /* for a block; 8 loses 0.4 on the reduce group, a single wave 0.6 */ \
    X(rows_split_steps, 6) /* the same for other operators; with 4 a summary loses 4 */ \
    X(rows_least_team, 4) /* head-norm-128 has 79% with 1, 93% with 2 and 94% with 4 */ \
    X(rows_least_aligned_bytes, 64) /* shorter rows go to a tile; 128 loses 0.7 on the reduce group */ \
    X(rows_least_unaligned_bytes, 1024) /* 2048 is level; forcing all rows loses 3.2 on the sweep */ \
    /* ---- Columns ---- */ \
    X(columns_width_bytes, 256) /* of a block; 128 is level, 512 loses 1 on the medium group */ \
    X(columns_thread_rows, 128) /* 32 to 256 are level; with 12, climate-over-time has 56% and not 92% */ \
    X(columns_small_bytes, 1048576) /* below this, blocks narrow instead: 128 x 128 gains 13 */ \
    X(columns_small_rows, 4) /* for a thread; 1 to 8 are within 2 */ \
    X(columns_least_bytes, 128) /* narrower rows go to a panel; with 256, interleaved-6 loses 3 */ \
    X(columns_least_rows, 65) /* shorter columns go to a tile; with 256 a summary of 96 rows loses 5 */ \
    X(columns_least_added_rows, 256) /* the same for sums and extremes: 128 rows of BF16 have 97% there and 74% here */ \
    X(columns_least_element, 2) /* bytes have from 1 less to 32 more in a panel */ \
    /* ---- Tiles ---- */ \
    X(staged_tile_bytes, 32768) /* with 20 KB a summary of 2 x 2 pools loses 20 */ \
    X(staged_light_tile_bytes, 20480) /* 16 KB is level, 32 KB loses 0.1 on the reduce group */ \
    X(staged_adjacent_length, 16) /* for a thread to take adjacent groups; never doing so loses 32 on rows of 57 bytes */ \
    X(staged_group_bytes, 128) /* middle-tiny (84 bytes) gains 3 over a panel; longer groups lose */ \
    X(panel_tile_bytes, 32768) /* of whole groups; 24 KB loses 0.3 on the sweep, 42 KB is level */ \
    X(panel_piece_bytes, 22528) /* a block holds two; 16 KB loses 9 on the worst moments case */ \
    X(panel_light_piece_bytes, 16384) /* 22 KB loses 1.5 on columns-odd */ \
    X(panel_run_bytes, 1024) /* 512 loses 8 on the worst reduce case, 4096 is level */ \
    X(panel_table_positions, 1024) /* with no limit the sweep's worst case falls from 66% to 54% */ \
    X(panel_table_groups, 16) /* with this many in a tile, any table pays; level but for long groups of bytes */ \
    X(tile_found_axes, 10) /* that a thread maps alone to find its runs; 3 to 16 are level, no limit loses up to 16 on bytes */ \
    X(tile_least_padded_bytes, 64) /* between runs that padding makes; not measured */ \
    X(tile_least_run_bytes, 256) /* for a tile of whole groups; 512 loses 24 on one case of the sweep */ \
    X(tile_least_bytes, 4096) /* the least that gives each thread a vector; not measured */ \
    X(tile_whole_percent, 150) /* of its share, up to which an axis is not cut; from a model of the packed kernel */ \
    X(tile_excess_percent, 125) /* of the budget, that a tile may take for that; 115 loses 12 on one case of the sweep */ \
    X(tile_output_first_tiles, 100) /* with no limit, one permutation in 25 loses 4 to 17; 400 is level */ \
    X(tile_least_granules, 3) /* in a step that is rounded to them; 1 is level, never rounding loses 0.2 on moments */ \
    X(tile_overlap_percent, 4) /* that rounding may cost; 8 is level */ \
    X(tile_weighed_length, 16) /* longer groups give the output's stretch no less weight; not measured */ \
    X(scatter_group_bytes, 1024) /* where a sector for each output passes 3% of the traffic; 0 is level on the sweep */ \
    /* ---- Copies ---- */ \
    X(repeat_least_times, 8) /* an input that repeats so often counts as cached; not measured */ \
    X(direct_least_bytes, 128) /* of an inner axis that stays put; 256 loses 0.3 on such cases, 64 loses 0.5 on HPTT */ \
    X(direct_least_gapped_bytes, 1024) /* the same beside gaps; with 128, such rows lose 6 to 13 */ \
    X(tiled_least_elements, 64) /* for a multiprocessor; mapped tiles are slower than single elements at 64 x 64 */ \
    X(tiled_large_bytes, 262144) /* for a multiprocessor; in large tiles 4 MB take 4% longer, 17 MB 2% */ \
    X(packed_least_elements, 1024) /* for a multiprocessor; 363 x 363 takes 3.2 us packed and 2.6 element by element */ \
    X(direct_small_threads, 128) /* in a block; 64 x 64 takes 5% longer with 64 and 2% with 256 */ \
    X(tiled_least_fill_percent, 70) /* of small tiles; 50 loses 0.1 on the sweep, 85 loses 0.2 on HPTT */ \
    X(packed_tile_bytes, 32768) /* 16 KB loses 5 on the worst transpose and 3 on broadcasts */ \
    X(packed_gapped_bytes, 8192) /* the same beside gaps; 6 KB is level, 12 KB loses 0.5 on gapped outputs and 32 KB 4 */ \
    X(packed_gapped_stretches, 32) /* of the output, added to that; 16 is level, none loses 5 to 16 at 1 KB */ \
    X(packed_least_team, 8) /* for narrow elements; with 4, short lines of bytes lose 4 */ \
    X(packed_most_team, 16) /* the same; with 32, swizzled lines lose 3 */ \
    X(packed_plenty_bytes, 512) /* runs and lines that suffice for half a tile; never halving loses 0.3 */ \
    X(packed_least_run_bytes, 50) /* 0 to 100 are level; 128 takes the worst byte case from 58% to 44% */ \
    X(packed_long_line_bytes, 1024) /* lines that a halo can cut; with no such lines the transpose group loses 0.4 */ \
    X(packed_single_bytes, 128) /* longest ragged line stored singly; 64 loses 0.4 on gapped outputs, 200 is level */ \
    X(packed_single_length, 100) /* the same in elements; 40 loses 0.3 on gapped outputs, 0 loses 9 */ \
    X(packed_round_elements, 512) /* written singly before threads step on; 1024 is level */ \
    X(packed_prefetched_bytes, 512) /* of a line with no gaps; 256 loses up to 8 on ragged lines, no limit 4 on broadcasts */ \
    X(packed_followed_bytes, 4096) /* of an axis, for tiles to follow the next one; 0 and 1024 lose 4 to 7 on a few permutations */ \
    X(packed_ragged_weight_percent, 20) /* 100 takes the sweep's worst case from 55% to 30%; 6 loses 0.3 */ \
    X(packed_halo_percent, 34) /* of an extent; 0 takes the worst transpose from 88% to 69%, 50 loses 0.2 on the sweep */ \
    X(packed_lane_bytes, 32) /* over the element size, for a lane; 16 and 64 each lose 0.2 on the sweep */ \
    X(packed_swizzle_percent, 70) /* of the turns, that a swizzle may leave; with 100, some cases lose 4 */
/* clang-format on */

#define TM_TUNING_FIELD(name, value) int name;
typedef struct {
    TM_TUNING(TM_TUNING_FIELD)
} tm_tuning;

#define TM_TUNING_VALUE(name, value) .name = (value),
#define TM_DEFAULT_TUNING                                                                                    \
    { TM_TUNING(TM_TUNING_VALUE) }
