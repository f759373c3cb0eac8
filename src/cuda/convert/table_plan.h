/* Plans the table in which a packed tile keeps its adjustments. */
#pragma once

#include "cuda/copy/packing.h"
#include "packed.h"

typedef struct {
    tm_packing packing;
    const tm_convert_problem *problem;
} tm_converted_packing;

/* For a tm_converted_packing's find_own_use. */
tm_own_use tm_find_table_use(const tm_packing *packing);

/* The elements of the tile for each entry. */
int64_t tm_count_table_uses(const tm_converted_packing *converted);

void tm_plan_table(const tm_converted_packing *converted, tm_adjustment_table *table);
