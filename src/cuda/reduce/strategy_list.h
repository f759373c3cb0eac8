/* Every strategy for reductions, and the sets of them that operators are stamped for. */
#pragma once

/* X(NAME, name): the record is tm_name_strategy. The first that accepts a reduction is taken. */
/* clang-format off */
#define TM_REDUCE_STRATEGIES(X) \
    X(SMALL, small) X(COLUMNS, columns) X(ROWS, rows) X(STAGED, staged) X(PANEL, panel) X(DRAFTED, drafted) \
    X(PIPELINED, pipelined) X(STRIDED, strided) X(STRIDED_WIDE, strided_wide)
/* clang-format on */

#define TM_STRATEGY_ENUMERATOR(NAME, name) TM_##NAME,
typedef enum {
    TM_REDUCE_STRATEGIES(TM_STRATEGY_ENUMERATOR)
        TM_STRIDED_BY_RANK /* the strided kernel, once for each number of reduced axes */
} tm_reduce_strategy_id;

enum {
    /* For operators that read whole runs. The strided-wide kernel runs anything. */
    TM_FOR_PIPELINE = 1 << TM_PIPELINED | 1 << TM_STRIDED_WIDE,
    TM_FOR_RUNS = TM_FOR_PIPELINE | 1 << TM_ROWS,
    TM_FOR_DRAFTS = TM_FOR_PIPELINE | 1 << TM_DRAFTED,
    TM_FOR_ALL_RUNS = TM_FOR_RUNS | 1 << TM_DRAFTED,
    /* For those of one input, whose type is the stamp's. */
    TM_FOR_FEW = 1 << TM_ROWS | 1 << TM_PANEL | 1 << TM_STRIDED_WIDE,
    TM_FOR_SOME = TM_FOR_FEW | 1 << TM_COLUMNS,
    TM_FOR_MOST = TM_FOR_SOME | 1 << TM_STAGED,
    TM_FOR_EVERY = TM_FOR_MOST | 1 << TM_SMALL | 1 << TM_STRIDED,
    TM_FOR_EVERY_RANK = TM_FOR_EVERY | 1 << TM_STRIDED_BY_RANK,
};
