/* What the planner knows of an operator, from its record and its stamp in operators/list.h. */
#pragma once

#include "core/reduction.h"
#include "cuda/operators/list.h"
#include "strategy_list.h"

enum {
    TM_ONLY_ADDS = 1 << 0,       /* or compares: a block's result is cheap to fold */
    TM_FINDS_POSITIONS = 1 << 1, /* so no reduced axis is flipped */
    TM_ORDERED = 1 << 2,         /* it must meet the elements of a run in their logical order */
    TM_SKIPS_NAN = 1 << 3,       /* if asked to */
    TM_TAKES_Z = 1 << 4,
    TM_READS_RUNS = 1 << 5, /* it takes `longest_run` elements at once, and not one by one */
};

typedef struct {
    unsigned statistics; /* that it can write, as bits */
    int most_outputs;
    unsigned traits;

    unsigned dtypes; /* as bits */
    tm_accumulation accumulation;
    unsigned strategies; /* that it is stamped for, as bits */
    int partial_bytes, column_slots, longest_run;
} tm_operator;

#define TM_TYPE_BIT(dtype) (1U << TM_##dtype)

#define TM_OPERATOR_ID(name, types, accumulation) TM_OPERATOR_##name##_##types##_##accumulation
#define TM_OPERATOR_ENUMERATOR(name, types, accumulation, ...) TM_OPERATOR_ID(name, types, accumulation),
enum { TM_OPERATORS(TM_OPERATOR_ENUMERATOR) TM_OPERATOR_COUNT };

#define TM_OPERATOR_FACTS(name, types, accumulation, strategies, partial_bytes, slots, longest_run, ...)     \
    {TM_##name##_RECORD,  TM_TYPE_BIT(types), TM_ACCUMULATE_##accumulation,                                  \
     TM_FOR_##strategies, partial_bytes,      slots,                                                         \
     longest_run},

extern const tm_operator tm_operators[TM_OPERATOR_COUNT];

/* NULL if there is none for the call. */
const tm_operator *tm_choose_operator(const tm_reduction *reduction, tm_accumulation accumulation);

static inline int tm_input_count(const tm_operator *op) {
    return op->traits & TM_TAKES_Z ? 2 : 1;
}
