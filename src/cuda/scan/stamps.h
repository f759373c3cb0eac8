/* The operators that the scan kernels are stamped out for. */
#pragma once

#include "core/scan.h"

/* X(NAME, its struct in operators.cuh, bytes in its Partial) */
#define TM_SCAN_OPERATORS(X)                                                                                 \
    X(SUM, Sum, 8)                                                                                           \
    X(PRECISE_SUM, PreciseSum, 16)                                                                           \
    X(WRAPPING_SUM, WrappingSum, 8)                                                                          \
    X(FLOAT_PRODUCT, Product<float>, 16)                                                                     \
    X(DOUBLE_PRODUCT, Product<double>, 16)                                                                   \
    X(WRAPPING_PRODUCT, WrappingProduct, 8)                                                                  \
    X(FLOAT_EXTREME, Extreme<float>, 4)                                                                      \
    X(DOUBLE_EXTREME, Extreme<double>, 8)                                                                    \
    X(NARROW_EXTREME, IntegerExtreme<int32_t>, 4)                                                            \
    X(WIDE_EXTREME, IntegerExtreme<int64_t>, 8)                                                              \
    X(FLOAT_LOGSUMEXP, LogSumExp<float>, 12)                                                                 \
    X(DOUBLE_LOGSUMEXP, LogSumExp<double>, 24)                                                               \
    X(FLOAT_RECURRENCE, Recurrence<float>, 24)                                                               \
    X(DOUBLE_RECURRENCE, Recurrence<double>, 24)

/* An operator's own stamp looks up the types of x and y as it runs, and can skip NaNs. Common calls have a
 * quicker one too, in which both have one type: X(operator, type, whether the rows kernel has it). */
#define TM_TYPED_SCANS(X)                                                                                    \
    X(SUM, F16, true)                                                                                        \
    X(SUM, BF16, true)                                                                                       \
    X(SUM, F32, true)                                                                                        \
    X(PRECISE_SUM, F64, true)                                                                                \
    X(WRAPPING_SUM, I32, true)                                                                               \
    X(WRAPPING_SUM, I64, true)                                                                               \
    X(NARROW_EXTREME, U8, false)                                                                             \
    X(FLOAT_EXTREME, F16, true)                                                                              \
    X(FLOAT_EXTREME, BF16, true)                                                                             \
    X(FLOAT_EXTREME, F32, true)                                                                              \
    X(FLOAT_LOGSUMEXP, F32, false)                                                                           \
    X(FLOAT_RECURRENCE, F32, false)

#define TM_OPERATOR_STAMP(NAME, Operator, bytes) TM_STAMP_##NAME,
#define TM_TYPED_STAMP(NAME, TYPE, has_rows) TM_STAMP_##NAME##_##TYPE,
enum { TM_SCAN_OPERATORS(TM_OPERATOR_STAMP) TM_TYPED_SCANS(TM_TYPED_STAMP) };

typedef struct {
    int number;
    int partial_bytes;
    bool has_rows;
} tm_scan_stamp;

tm_scan_stamp tm_choose_scan_stamp(const tm_scan_call *scan);
