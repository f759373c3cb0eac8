/* Every strategy for reductions, and the sets of them that operators are stamped for. */
#pragma once

/* X(NAME, name): the record is tm_name_strategy. The first that accepts a reduction is taken. */
#define TM_REDUCE_STRATEGIES(X)                                                                              \
    X(SMALL, small)                                                                                          \
    X(ROWS, rows)                                                                                            \
    X(COLUMNS, columns) X(STAGED, staged) X(PANEL, panel) X(STRIDED, strided) X(STRIDED_WIDE, strided_wide)

#define TM_STRATEGY_ENUMERATOR(NAME, name) TM_##NAME,
typedef enum {
    TM_REDUCE_STRATEGIES(TM_STRATEGY_ENUMERATOR)
        TM_STRIDED_BY_RANK /* the strided kernel, once for each number of reduced axes */
} tm_reduce_strategy_id;

enum {
    TM_FOR_PANELS = 1 << TM_PANEL | 1 << TM_STRIDED_WIDE, /* the second runs anything */
    TM_FOR_FEW = TM_FOR_PANELS | 1 << TM_ROWS,
    TM_FOR_EVERY = (1 << TM_STRIDED_BY_RANK) - 1,
    TM_FOR_EVERY_RANK = TM_FOR_EVERY | 1 << TM_STRIDED_BY_RANK,
};
