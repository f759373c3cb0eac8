#include "table_plan.h"

enum {
    LAPPED_ENTRIES = 500,        /* that the threads fill in one go */
    FINELY_SKEWED_ENTRIES = 700, /* at most: a larger table would take too much of the tile's room */
};

/* As tile_cost.c counts. */
enum {
    TABLE_INSTRUCTIONS = 115,          /* for a block, */
    ENTRY_INSTRUCTIONS = 85,           /* for each entry, */
    ADJUSTED_BATCH_INSTRUCTIONS = 120, /* for each batch of rounds, */
    ADJUSTING_INSTRUCTIONS = 3,        /* and for each element of a line */
    LOOKUP_INSTRUCTIONS = 6,           /* more, if entries change along a line */
};

/* A tile's adjustments. Its strides in shared memory lead to the rows of the table. */
typedef struct {
    tm_tile tile;
    tm_axes entries;
    int64_t repeats, period, row_length, entry_count;
} table_shape;

/* Lanes meet on banks where they pass from a period's end to its start, so a table may repeat a short one. */
static int64_t count_laps(const tm_packing *packing, const table_shape *table) {
    if (table->repeats > 1 || table->period <= TM_WARP_THREADS / 2)
        return 1;
    return tm_max(tm_min(LAPPED_ENTRIES, tm_line_length(packing->line)) / table->period, 1);
}

static void shape_table(const tm_converted_packing *converted, table_shape *table) {
    const tm_packing *packing = &converted->packing;
    tm_tile *tile = &table->tile;
    tm_copy_tile(&packing->tile, 0, &converted->problem->adjustments, NULL, tile);
    int line_rank = packing->writes_singly ? 0 : packing->line.rank, period_rank = line_rank;
    while (period_rank > 0 && !tm_varies(&tile->axis[tile->by_destination[period_rank - 1]].whole))
        period_rank--;

    int first = 0;
    for (table->repeats = 1;
         first < period_rank && !tm_varies(&tile->axis[tile->by_destination[first]].whole); first++)
        table->repeats *= tile->axis[tile->by_destination[first]].extent;

    table->entries.rank = 0;
    table->period = 1;
    for (int i = first; i < period_rank; i++)
        table->period *= tile->axis[tile->by_destination[i]].extent;
    bool has_rows = false;
    for (int i = line_rank; i < tile->rank; i++)
        has_rows |= tile->axis[tile->by_destination[i]].extent > 1 &&
                    tm_varies(&tile->axis[tile->by_destination[i]].whole);
    int64_t laps = has_rows ? 1 : count_laps(packing, table);
    table->period *= laps;
    table->entry_count = table->row_length =
        table->period + (table->period > 1 ? packing->stores.width - 1 : 0);
    for (int i = 0; i < tile->rank; i++) {
        tm_tile_axis *axis = &tile->axis[tile->by_destination[i]];
        bool adds_rows = i >= line_rank && tm_varies(&axis->whole);
        axis->shared = adds_rows ? table->entry_count : 0;
        table->entry_count *= adds_rows ? axis->extent : 1;
        if ((i >= first && i < period_rank) || adds_rows)
            tm_push_axis(&table->entries,
                         tm_make_axis(axis->extent, axis->whole.source, axis->whole.destination));
    }
    tm_push_axis(&table->entries, tm_make_axis(laps, 0, 0));
}

static int entry_bytes(const tm_converted_packing *converted) {
    return 2 * (int)(converted->problem->conversion->needs_double ? sizeof(double) : sizeof(float));
}

/* Spare entries after each row of banks keep most lanes apart. After each vector they part all those along a
 * line, wherever it starts, but take more room, which only conversions between bytes repay. */
static int choose_skew(const tm_converted_packing *converted, const table_shape *table) {
    const int row = TM_BANK_ROW_BYTES / entry_bytes(converted), width = converted->packing.stores.width;
    if (table->repeats > 1 || table->period <= row)
        return TM_NO_SKEW;
    const tm_copy_layout *layout = &converted->problem->copy.layout;
    bool is_finer = layout->input_size == 1 && layout->element_size == 1 && table->period >= row * width &&
                    table->entry_count <= FINELY_SKEWED_ENTRIES;
    return tm_floor_log2(is_finer ? width : row);
}

tm_own_use tm_find_table_use(const tm_packing *packing) {
    const tm_converted_packing *converted = (const tm_converted_packing *)packing;
    table_shape table;
    shape_table(converted, &table);
    int bytes = entry_bytes(converted), width = packing->stores.width;
    int skew_shift = choose_skew(converted, &table);
    bool reads_each = table.repeats == 1 || table.repeats < width - 1;
    return (tm_own_use){
        .bytes = TM_SKEWED(table.entry_count, skew_shift, width - 1) * bytes,
        .loaded_bytes = table.entry_count * bytes,
        .block_instructions =
            (int)(TABLE_INSTRUCTIONS + table.entry_count * ENTRY_INSTRUCTIONS / TM_BLOCK_THREADS),
        .batch_instructions = ADJUSTED_BATCH_INSTRUCTIONS,
        .element_instructions = ADJUSTING_INSTRUCTIONS + (table.period > 1 ? LOOKUP_INSTRUCTIONS : 0),
        .table = {table.period == 1 ? 0
                  : reads_each      ? 1
                                    : 2.0 / width,
                  bytes, (int)table.repeats, (int)table.period, skew_shift, width - 1}};
}

static void map_rows(const tm_packing *packing, const table_shape *shape, tm_map *map) {
    tm_axes lists[2], *rows = &lists[1];
    if (packing->writes_singly) {
        tm_list_element_axes(&shape->tile, false, rows);
    } else {
        tm_list_line_starts((const tm_tile[]){packing->tile, shape->tile}, 2, packing->line,
                            packing->lines_apart, lists);
    }
    tm_make_map(rows, 0, map);
}

void tm_plan_table(const tm_converted_packing *converted, tm_adjustment_table *table) {
    const tm_packing *packing = &converted->packing;
    table_shape shape;
    shape_table(converted, &shape);
    table->start = packing->own_start;
    table->entry_count = (uint32_t)shape.entry_count;
    table->repeats = tm_make_short_divisor(shape.repeats);
    table->repeats_inverse = (uint32_t)tm_ceil_div(1 << 16, shape.repeats);
    table->skew_shift = choose_skew(converted, &shape);
    table->period = tm_make_short_divisor(shape.period);
    table->row_length = tm_make_short_divisor(shape.row_length);
    tm_fuse_axes(&shape.entries, 1);
    tm_make_map(&shape.entries, 0, &table->entries);

    map_rows(packing, &shape, &table->rows);
    tm_make_ordered_grid(&shape.tile, &packing->order, &table->tiles);
}

int64_t tm_count_table_uses(const tm_converted_packing *converted) {
    table_shape table;
    shape_table(converted, &table);
    return table.tile.volume / table.entry_count;
}
