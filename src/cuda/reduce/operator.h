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
    TM_SELECTS = 1 << 5, /* it takes `where` and `missing` */
    TM_WEIGHS = 1 << 6,
    TM_HEAVY = 1 << 7,           /* it needs twice the usual registers */
    TM_READS_RUNS = 1 << 8,      /* it takes `longest_run` elements at once, and not one by one */
    TM_ROUNDS_SUMS = 1 << 9,     /* even of integers, so it cannot write one as an integer */
    TM_SCALES_REPEATS = 1 << 10, /* it needs each repeated element only once, and the number of repeats */
    TM_BULKY = 1 << 11,          /* it needs a few more registers than usual */
    TM_CENTRES = 1 << 12,        /* its `centre_on` must tell it a state's group, before that takes terms */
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

/* A stamp serves one type, or one of these sets, among which it chooses at run time. */
#define TM_ONE_DTYPE(dtype) TM_DTYPES_##dtype = 1 << TM_##dtype
enum {
    TM_ONE_DTYPE(F16),
    TM_ONE_DTYPE(BF16),
    TM_ONE_DTYPE(F32),
    TM_ONE_DTYPE(F64),
    TM_ONE_DTYPE(I8),
    TM_ONE_DTYPE(I16),
    TM_ONE_DTYPE(I32),
    TM_ONE_DTYPE(I64),
    TM_ONE_DTYPE(U8),
    TM_ONE_DTYPE(U16),
    TM_ONE_DTYPE(U32),
    TM_ONE_DTYPE(U64),
    TM_ONE_DTYPE(C64),
    TM_ONE_DTYPE(C128),
    TM_ONE_DTYPE(BOOL),
    TM_DTYPES_HALVES = TM_DTYPES_F16 | TM_DTYPES_BF16,
    TM_DTYPES_OF_8_BITS = TM_DTYPES_I8 | TM_DTYPES_U8 | TM_DTYPES_BOOL,
    TM_DTYPES_OF_16_BITS = TM_DTYPES_HALVES | TM_DTYPES_I16 | TM_DTYPES_U16,
    TM_DTYPES_OF_32_BITS = TM_DTYPES_F32 | TM_DTYPES_I32 | TM_DTYPES_U32,
    TM_DTYPES_OF_64_BITS = TM_DTYPES_F64 | TM_DTYPES_I64 | TM_DTYPES_U64,
    TM_DTYPES_SHORT =
        TM_DTYPES_OF_8_BITS | TM_DTYPES_I16 | TM_DTYPES_U16 | TM_DTYPES_I32, /* an int32_t holds them */
    TM_DTYPES_LONG = TM_DTYPES_U32 | TM_DTYPES_I64 | TM_DTYPES_U64,
    TM_DTYPES_REAL = TM_DTYPES_OF_8_BITS | TM_DTYPES_OF_16_BITS | TM_DTYPES_OF_32_BITS | TM_DTYPES_OF_64_BITS,
    TM_DTYPES_INEXACT = TM_DTYPES_HALVES | TM_DTYPES_F32 | TM_DTYPES_F64 | TM_DTYPES_C64 | TM_DTYPES_C128,
};

/* A reproducible sum that has no squares, and so leaves registers for more blocks. */
#define TM_IS_LIGHT_TOTAL(op)                                                                                \
    ((op).accumulation == TM_ACCUMULATE_REPRODUCIBLE &&                                                      \
     ((op).traits & (TM_READS_RUNS | TM_HEAVY)) == TM_READS_RUNS)

#define TM_IS_MOMENTS(op) ((op).statistics == (TM_WRITES(MEAN) | TM_WRITES(VARIANCE)))

/* Its elements are so narrow that kernels hand it whole words where they can: see operators/words.cuh. */
#define TM_TAKES_WORDS(op) ((op).column_slots >= 8)

/* The workspace ends with the centres, for an operator that writes or reads those. */
enum { TM_CENTRES_BYTES = 4 << 20 };
#define TM_ROOM_FOR_PARTIALS(op)                                                                             \
    (TM_WORKSPACE_BYTES - ((op).statistics & TM_WRITES(CENTRE) ? TM_CENTRES_BYTES : 0))

/* Blocks that a multiprocessor's registers hold. */
#define TM_OPERATOR_BLOCKS(op) ((op).traits & TM_HEAVY ? 2 : (op).traits & TM_BULKY ? 3 : 4)

#define TM_OPERATOR_ID(name, types, accumulation) TM_OPERATOR_##name##_##types##_##accumulation
#define TM_OPERATOR_ENUMERATOR(name, types, accumulation, ...) TM_OPERATOR_ID(name, types, accumulation),
enum { TM_OPERATORS(TM_OPERATOR_ENUMERATOR) TM_OPERATOR_COUNT };

#define TM_OPERATOR_FACTS(name, types, accumulation, strategies, partial_bytes, slots, longest_run, ...)     \
    {TM_##name##_RECORD,  TM_DTYPES_##types, TM_ACCUMULATE_##accumulation,                                   \
     TM_FOR_##strategies, partial_bytes,     slots,                                                          \
     longest_run},

extern const tm_operator tm_operators[TM_OPERATOR_COUNT];

/* The first that can make the call, from `first` on in tm_operators. NULL if there is none. */
const tm_operator *tm_next_operator(const tm_operator *first, const tm_reduction *reduction,
                                    tm_accumulation accumulation);

static inline const tm_operator *tm_choose_operator(const tm_reduction *reduction,
                                                    tm_accumulation accumulation) {
    return tm_next_operator(tm_operators, reduction, accumulation);
}

static inline int tm_input_count(const tm_operator *op) {
    return op->traits & TM_SELECTS ? 3 : op->traits & TM_TAKES_Z ? 2 : 1;
}
