/* The operators that the scan kernels are stamped out for. */
#pragma once

#include "core/scan.h"

/* X(NAME, its struct in operators.cuh, bytes in its Partial, in its Carry and in a chain's record, rough
 * clocks that a warp's step along its stretches costs a multiprocessor) */
#define TM_SCAN_OPERATORS(X)                                                                                 \
    X(SUM, Sum, 8, 16, 16, 4)                                                                                \
    X(PRECISE_SUM, PreciseSum, 16, 16, 32, 6)                                                                \
    X(WRAPPING_SUM, WrappingSum, 8, 8, 16, 4)                                                                \
    X(FLOAT_PRODUCT, Product<float>, 16, 16, 16, 5)                                                          \
    X(DOUBLE_PRODUCT, Product<double>, 16, 16, 16, 16)                                                       \
    X(WRAPPING_PRODUCT, WrappingProduct, 8, 8, 16, 6)                                                        \
    X(FLOAT_EXTREME, Extreme<float>, 4, 4, 16, 3)                                                            \
    X(DOUBLE_EXTREME, Extreme<double>, 8, 8, 16, 8)                                                          \
    X(NARROW_EXTREME, IntegerExtreme<int32_t>, 4, 4, 16, 3)                                                  \
    X(WIDE_EXTREME, IntegerExtreme<int64_t>, 8, 8, 16, 6)                                                    \
    X(FLOAT_LOGSUMEXP, FloatLogSumExp, 12, 12, 16, 7)                                                        \
    X(DOUBLE_LOGSUMEXP, DoubleLogSumExp, 16, 24, 32, 30)                                                     \
    X(FLOAT_RECURRENCE, Recurrence<float>, 24, 8, 32, 6)                                                     \
    X(DOUBLE_RECURRENCE, Recurrence<double>, 24, 8, 32, 10)

/* A kernel looks up the types of x and y every few elements, and can skip NaNs. Where there is no time for
 * that, common types have loops of their own: X(operator, x, y, whether the short scan has them too). */
#define TM_QUICK_SCANS(X)                                                                                    \
    X(SUM, F16, F16, true)                                                                                   \
    X(SUM, BF16, BF16, true)                                                                                 \
    X(SUM, F32, F32, true)                                                                                   \
    X(PRECISE_SUM, F64, F64, true)                                                                           \
    X(WRAPPING_SUM, U8, I64, false)                                                                          \
    X(WRAPPING_SUM, I32, I64, false)                                                                         \
    X(WRAPPING_SUM, I32, I32, true)                                                                          \
    X(WRAPPING_SUM, I64, I64, true)                                                                          \
    X(FLOAT_PRODUCT, F16, F16, false)                                                                        \
    X(FLOAT_PRODUCT, BF16, BF16, false)                                                                      \
    X(FLOAT_PRODUCT, F32, F32, false)                                                                        \
    X(FLOAT_EXTREME, F16, F16, true)                                                                         \
    X(FLOAT_EXTREME, BF16, BF16, true)                                                                       \
    X(FLOAT_EXTREME, F32, F32, true)                                                                         \
    X(DOUBLE_EXTREME, F64, F64, false)                                                                       \
    X(NARROW_EXTREME, U8, U8, true)                                                                          \
    X(FLOAT_LOGSUMEXP, F16, F16, false)                                                                      \
    X(FLOAT_LOGSUMEXP, BF16, BF16, false)                                                                    \
    X(FLOAT_LOGSUMEXP, F32, F32, false)                                                                      \
    X(DOUBLE_LOGSUMEXP, F64, F64, false)                                                                     \
    X(FLOAT_RECURRENCE, F16, F16, false)                                                                     \
    X(FLOAT_RECURRENCE, BF16, BF16, false)                                                                   \
    X(FLOAT_RECURRENCE, F32, F32, false)

#define TM_OPERATOR_STAMP(NAME, Operator, bytes, carry_bytes, record_bytes, clocks) TM_STAMP_##NAME,
#define TM_QUICK_TYPES(NAME, X, Y, has_rows) TM_##NAME##_##X##_##Y,
enum { TM_SCAN_OPERATORS(TM_OPERATOR_STAMP) };
enum { TM_ANY_TYPES, TM_QUICK_SCANS(TM_QUICK_TYPES) };

typedef struct {
    int number;
    int partial_bytes, carry_bytes, record_bytes, step_clocks;
    int types;
    bool has_rows;
} tm_scan_stamp;

tm_scan_stamp tm_choose_scan_stamp(const tm_scan_call *scan);
