/* Every operator that reduction kernels are stamped out for. C reads all but the last column. */
#pragma once

/* X(kind, input type, accumulation, bytes in a partial, columns a thread holds, longest run, CUDA type) */
#define TM_CORE_OPERATORS(X)                                                                                 \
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

/* The strided kernel takes its rank at run time for these, which keeps the build short. */
#define TM_FURTHER_OPERATORS(X)                                                                              \
    X(SUM, I8, WIDE, 8, 8, 64, IntegerSum<int8_t>)                                                           \
    X(RANGE, I8, WIDE, 8, 8, 64, Range<int8_t>)                                                              \
    X(MOMENTS, I8, WIDE, 16, 8, 64, ByteMoments<int8_t>)                                                     \
    X(SUM, I16, WIDE, 8, 8, 64, IntegerSum<int16_t>)                                                         \
    X(RANGE, I16, WIDE, 8, 8, 64, Range<int16_t>)                                                            \
    X(MOMENTS, I16, WIDE, 32, 4, 16, Moments<int16_t, double>)                                               \
    X(SUM, U16, WIDE, 8, 8, 64, IntegerSum<uint16_t>)                                                        \
    X(RANGE, U16, WIDE, 8, 8, 64, Range<uint16_t>)                                                           \
    X(MOMENTS, U16, WIDE, 32, 4, 16, Moments<uint16_t, double>)                                              \
    X(POSITION, F16, WIDE, 16, 4, 64, FirstExtreme<__half>)                                                  \
    X(POSITION, BF16, WIDE, 16, 4, 64, FirstExtreme<__nv_bfloat16>)                                          \
    X(POSITION, F32, WIDE, 16, 4, 64, FirstExtreme<float>)                                                   \
    X(POSITION, F64, WIDE, 16, 2, 64, FirstExtreme<double>)                                                  \
    X(POSITION, I8, WIDE, 16, 4, 64, FirstExtreme<int8_t>)                                                   \
    X(POSITION, I16, WIDE, 16, 4, 64, FirstExtreme<int16_t>)                                                 \
    X(POSITION, I32, WIDE, 16, 4, 64, FirstExtreme<int32_t>)                                                 \
    X(POSITION, I64, WIDE, 16, 2, 64, FirstExtreme<int64_t>)                                                 \
    X(POSITION, U8, WIDE, 16, 4, 64, FirstExtreme<uint8_t>)                                                  \
    X(POSITION, U16, WIDE, 16, 4, 64, FirstExtreme<uint16_t>)                                                \
    X(SUMMARY, F16, WIDE, 40, 4, 16, FloatSummary<__half, float>)                                            \
    X(SUMMARY, BF16, WIDE, 40, 4, 16, FloatSummary<__nv_bfloat16, float>)                                    \
    X(SUMMARY, F32, WIDE, 40, 4, 16, FloatSummary<float, double>)                                            \
    X(SUMMARY, F32, FAST, 40, 4, 16, FloatSummary<float, float>)                                             \
    X(SUMMARY, F64, WIDE, 48, 2, 16, FloatSummary<double, double>)                                           \
    X(SUMMARY, I8, WIDE, 32, 4, 64, IntegerSummary<int8_t, ByteMoments<int8_t>>)                             \
    X(SUMMARY, I16, WIDE, 48, 2, 16, IntegerSummary<int16_t, Moments<int16_t, double>>)                      \
    X(SUMMARY, I32, WIDE, 64, 2, 16, IntegerSummary<int32_t, Moments<int32_t, double>>)                      \
    X(SUMMARY, I64, WIDE, 64, 2, 16, IntegerSummary<int64_t, Moments<int64_t, double>>)                      \
    X(SUMMARY, U8, WIDE, 32, 4, 64, IntegerSummary<uint8_t, ByteMoments<uint8_t>>)                           \
    X(SUMMARY, U16, WIDE, 48, 2, 16, IntegerSummary<uint16_t, Moments<uint16_t, double>>)

#define TM_OPERATORS(X) TM_CORE_OPERATORS(X) TM_FURTHER_OPERATORS(X)

#define TM_OPERATOR_ID(kind, dtype, accumulation) TM_OPERATOR_##kind##_##dtype##_##accumulation
#define TM_OPERATOR_ENUMERATOR(kind, dtype, accumulation, ...) TM_OPERATOR_ID(kind, dtype, accumulation),
typedef enum { TM_OPERATORS(TM_OPERATOR_ENUMERATOR) } tm_operator;
