#include "tiled.h"

static bool plan_tiled(const tm_convert_problem *problem, bool insists, tm_convert_plan *plan) {
    const tm_copy_problem *copy = &problem->copy;
    int x_size = copy->layout.input_size, y_size = copy->layout.element_size;
    int rows = TM_CONVERTED_ROWS(x_size, y_size), columns = TM_CONVERTED_COLUMNS(x_size, y_size);
    return copy->has_matrices && !tm_is_adjusted(problem) &&
           TM_CONVERTS_TILES(x_size, y_size, problem->conversion->needs_double) &&
           copy->matrices.across.length * y_size % TM_VECTOR_BYTES == 0 &&
           (insists || tm_suits_tiles(copy, &plan->operands.copy, rows, columns)) &&
           tm_plan_tiles(copy, &plan->operands.copy, rows, columns, TM_ARGS(plan, tm_tiled_args),
                         &plan->step.launch);
}

static void describe(const tm_convert_plan *plan, tm_text *text) {
    const tm_tiled_args *args = TM_ARGS(plan, const tm_tiled_args);
    tm_append(text, "matrices of %u x %u", args->row_count, args->column_count);
}

const tm_convert_strategy tm_convert_tiled_strategy = {
    {"convert-tiled", TM_FINDER(tm_convert_tiled_kernel)}, plan_tiled, describe};
