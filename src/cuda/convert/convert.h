/* The family of converting copies: what its strategies share. An *adjustment* is an element's center and
 * spread. */
#pragma once

#include "cuda/copy/copy.h"
#include "formula.h"

/* X(name): the record is tm_convert_name_strategy. The first that accepts a conversion is taken. */
#define TM_CONVERT_STRATEGIES(X) X(rows) X(tiled) X(packed) X(direct) X(direct_wide)

typedef struct {
    tm_copy_operands copy;
    tm_region center, spread;
    tm_formula formula;
} tm_convert_operands;

/* A conversion is planned as the copy that it makes, whose elements are never widened. */
typedef struct {
    tm_copy_problem copy;
    tm_axes adjustments; /* the copy's axes, with the center as their source and the spread as their
                            destination */
    const tm_conversion *conversion;
} tm_convert_problem;

static inline bool tm_is_adjusted(const tm_convert_problem *problem) {
    return tm_is_given(&problem->conversion->center) || tm_is_given(&problem->conversion->spread);
}

/* Whether the adjustments change along one of their axes. */
static inline bool tm_varies(const tm_axis *adjustments) {
    return adjustments->source != 0 || adjustments->destination != 0;
}

/* Unless a strategy says otherwise, a stamp is a pair of sizes, or 0 for kernels that take any. A variant is
 * whether they work in double. */
#define TM_CONVERT_STAMP(input_size, output_size) ((input_size) << 4 | (output_size))
#define TM_INPUT_SIZE_OF(stamp) ((stamp) >> 4)
#define TM_OUTPUT_SIZE_OF(stamp) ((stamp)&15)

typedef struct {
    tm_step step;
    tm_convert_operands operands;
    TM_ARGS_STORAGE(3072);
} tm_convert_plan;

/* As tm_copy_strategy. */
typedef struct {
    tm_kernels kernels;
    bool (*plan)(const tm_convert_problem *problem, bool insists, tm_convert_plan *plan);
    void (*describe)(const tm_convert_plan *plan, tm_text *text);
} tm_convert_strategy;

#define TM_DECLARE_CONVERT_STRATEGY(name) extern const tm_convert_strategy tm_convert_##name##_strategy;
TM_CONVERT_STRATEGIES(TM_DECLARE_CONVERT_STRATEGY)
