/* Every operator that reduction kernels are stamped out for. C reads all but the last column. */
#pragma once

typedef enum {
    TM_KIND_SUM,   /* sum and mean */
    TM_KIND_RANGE, /* min and max */
    TM_KIND_MOMENTS
} tm_operator_kind;

/* X(kind, input type, accumulation, bytes in a partial, columns a thread holds, longest run, CUDA type) */
#define TM_OPERATORS(X)                                                                                      \
    X(SUM, F16, WIDE, 8, 8, 64, FloatSum<__half, float>)                                                     \
    X(SUM, BF16, WIDE, 8, 8, 64, FloatSum<__nv_bfloat16, float>)                                             \
    X(SUM, F32, WIDE, 8, 4, 64, FloatSum<float, double>)                                                     \
    X(SUM, F32, FAST, 8, 4, 64, FloatSum<float, float>)                                                      \
    X(SUM, F64, WIDE, 8, 2, 64, FloatSum<double, double>)                                                    \
    X(SUM, U8, WIDE, 8, 8, 64, IntegerSum<uint8_t>)                                                          \
    X(SUM, I32, WIDE, 16, 4, 64, IntegerSum<int32_t>)                                                        \
    X(SUM, I64, WIDE, 16, 2, 64, IntegerSum<int64_t>)                                                        \
    X(RANGE, F16, WIDE, 8, 8, 64, Range<__half>)                                                             \
    X(RANGE, BF16, WIDE, 8, 8, 64, Range<__nv_bfloat16>)                                                     \
    X(RANGE, F32, WIDE, 8, 4, 64, Range<float>)                                                              \
    X(RANGE, F64, WIDE, 16, 2, 64, Range<double>)                                                            \
    X(RANGE, U8, WIDE, 8, 8, 64, Range<uint8_t>)                                                             \
    X(RANGE, I32, WIDE, 8, 4, 64, Range<int32_t>)                                                            \
    X(RANGE, I64, WIDE, 16, 2, 64, Range<int64_t>)                                                           \
    X(MOMENTS, F16, WIDE, 32, 4, 16, Moments<__half, float>)                                                 \
    X(MOMENTS, BF16, WIDE, 32, 4, 16, Moments<__nv_bfloat16, float>)                                         \
    X(MOMENTS, F32, WIDE, 32, 4, 16, Moments<float, double>)                                                 \
    X(MOMENTS, F32, FAST, 32, 4, 16, Moments<float, float>)                                                  \
    X(MOMENTS, F64, WIDE, 32, 2, 16, Moments<double, double>)                                                \
    X(MOMENTS, U8, WIDE, 16, 8, 64, ByteMoments<uint8_t>)                                                    \
    X(MOMENTS, I32, WIDE, 32, 4, 16, Moments<int32_t, double>)                                               \
    X(MOMENTS, I64, WIDE, 32, 2, 16, Moments<int64_t, double>)

#define TM_OPERATOR_ID(kind, dtype, accumulation) TM_OPERATOR_##kind##_##dtype##_##accumulation
#define TM_OPERATOR_ENUMERATOR(kind, dtype, accumulation, ...) TM_OPERATOR_ID(kind, dtype, accumulation),
typedef enum { TM_OPERATORS(TM_OPERATOR_ENUMERATOR) TM_OPERATOR_COUNT } tm_operator;
