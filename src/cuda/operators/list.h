/* Every reduction operator. Each has a record, which fills the first fields of a tm_operator, and a stamp for
 * each type of input:
 *
 *   X(operator, input types, accumulation, strategies, bytes in a partial, columns a thread holds,
 *     longest run, CUDA type)
 *
 * A call takes the first stamp that can write all its outputs, so cheap operators come first. A WIDE
 * stamp also serves FAST. */
#pragma once

#ifdef __CUDACC__
#include "dot.cuh"
#include "position.cuh"
#include "summary.cuh"
#endif

#define TM_WRITES(statistic) (1U << TM_STAT_##statistic)

/* clang-format off */
#define TM_SUM_RECORD TM_WRITES(SUM) | TM_WRITES(MEAN), 1, TM_ONLY_ADDS
#define TM_SUM_STAMPS(X) \
    X(SUM, F16, WIDE, EVERY_RANK, 8, 8, 64, SumOf<__half, float>) \
    X(SUM, BF16, WIDE, EVERY_RANK, 8, 8, 64, SumOf<__nv_bfloat16, float>) \
    X(SUM, F32, FAST, EVERY_RANK, 8, 4, 64, SumOf<float, float>) \
    X(SUM, F32, WIDE, EVERY_RANK, 8, 4, 64, SumOf<float, double>) \
    X(SUM, F64, WIDE, EVERY_RANK, 8, 2, 64, SumOf<double, double>) \
    X(SUM, U8, WIDE, EVERY_RANK, 8, 8, 64, Plain<IntegerSum<uint8_t>>) \
    X(SUM, I32, WIDE, EVERY_RANK, 16, 4, 64, Plain<IntegerSum<int32_t>>) \
    X(SUM, I64, WIDE, EVERY_RANK, 16, 2, 64, Plain<IntegerSum<int64_t>>) \
    X(SUM, I8, WIDE, EVERY, 8, 8, 64, Plain<IntegerSum<int8_t>>) \
    X(SUM, I16, WIDE, EVERY, 8, 8, 64, Plain<IntegerSum<int16_t>>) \
    X(SUM, U16, WIDE, EVERY, 8, 8, 64, Plain<IntegerSum<uint16_t>>)

#define TM_RANGE_RECORD TM_WRITES(MIN) | TM_WRITES(MAX), 1, TM_ONLY_ADDS
#define TM_RANGE_STAMPS(X) \
    X(RANGE, F16, WIDE, EVERY_RANK, 8, 8, 64, Plain<Range<__half>>) \
    X(RANGE, BF16, WIDE, EVERY_RANK, 8, 8, 64, Plain<Range<__nv_bfloat16>>) \
    X(RANGE, F32, WIDE, EVERY_RANK, 8, 4, 64, Plain<Range<float>>) \
    X(RANGE, F64, WIDE, EVERY_RANK, 16, 2, 64, Plain<Range<double>>) \
    X(RANGE, U8, WIDE, EVERY_RANK, 8, 8, 64, Plain<Range<uint8_t>>) \
    X(RANGE, I32, WIDE, EVERY_RANK, 8, 4, 64, Plain<Range<int32_t>>) \
    X(RANGE, I64, WIDE, EVERY_RANK, 16, 2, 64, Plain<Range<int64_t>>) \
    X(RANGE, I8, WIDE, EVERY, 8, 8, 64, Plain<Range<int8_t>>) \
    X(RANGE, I16, WIDE, EVERY, 8, 8, 64, Plain<Range<int16_t>>) \
    X(RANGE, U16, WIDE, EVERY, 8, 8, 64, Plain<Range<uint16_t>>)

#define TM_MOMENTS_RECORD TM_WRITES(MEAN) | TM_WRITES(VARIANCE), 2, 0
#define TM_MOMENTS_STAMPS(X) \
    X(MOMENTS, F16, WIDE, EVERY_RANK, 32, 4, 16, Plain<Moments<__half, float>>) \
    X(MOMENTS, BF16, WIDE, EVERY_RANK, 32, 4, 16, Plain<Moments<__nv_bfloat16, float>>) \
    X(MOMENTS, F32, FAST, EVERY_RANK, 40, 4, 16, Plain<Moments<float, float>>) \
    X(MOMENTS, F32, WIDE, EVERY_RANK, 32, 4, 16, Plain<Moments<float, double>>) \
    X(MOMENTS, F64, WIDE, EVERY_RANK, 40, 2, 16, Plain<Moments<double, double>>) \
    X(MOMENTS, U8, WIDE, EVERY_RANK, 16, 8, 64, Plain<ByteMoments<uint8_t>>) \
    X(MOMENTS, I32, WIDE, EVERY_RANK, 32, 4, 16, Plain<Moments<int32_t, double>>) \
    X(MOMENTS, I64, WIDE, EVERY_RANK, 32, 2, 16, Plain<Moments<int64_t, double>>) \
    X(MOMENTS, I8, WIDE, EVERY, 16, 8, 64, Plain<ByteMoments<int8_t>>) \
    X(MOMENTS, I16, WIDE, EVERY, 32, 4, 16, Plain<Moments<int16_t, double>>) \
    X(MOMENTS, U16, WIDE, EVERY, 32, 4, 16, Plain<Moments<uint16_t, double>>)

#define TM_POSITION_RECORD TM_WRITES(ARGMIN) | TM_WRITES(ARGMAX) | TM_WRITES(EXTREME), 2, TM_FINDS_POSITIONS | TM_ORDERED
#define TM_POSITION_STAMPS(X) \
    X(POSITION, F16, WIDE, EVERY, 16, 4, 64, Plain<FirstExtreme<__half>>) \
    X(POSITION, BF16, WIDE, EVERY, 16, 4, 64, Plain<FirstExtreme<__nv_bfloat16>>) \
    X(POSITION, F32, WIDE, EVERY, 16, 4, 64, Plain<FirstExtreme<float>>) \
    X(POSITION, F64, WIDE, EVERY, 16, 2, 64, Plain<FirstExtreme<double>>) \
    X(POSITION, I8, WIDE, EVERY, 16, 4, 64, Plain<FirstExtreme<int8_t>>) \
    X(POSITION, I16, WIDE, EVERY, 16, 4, 64, Plain<FirstExtreme<int16_t>>) \
    X(POSITION, I32, WIDE, EVERY, 16, 4, 64, Plain<FirstExtreme<int32_t>>) \
    X(POSITION, I64, WIDE, EVERY, 16, 2, 64, Plain<FirstExtreme<int64_t>>) \
    X(POSITION, U8, WIDE, EVERY, 16, 4, 64, Plain<FirstExtreme<uint8_t>>) \
    X(POSITION, U16, WIDE, EVERY, 16, 4, 64, Plain<FirstExtreme<uint16_t>>)

#define TM_SUMMARY_RECORD 2 * TM_WRITES(DEVIATION) - 1, 7, TM_SKIPS_NAN
#define TM_SUMMARY_STAMPS(X) \
    X(SUMMARY, F16, WIDE, EVERY, 40, 4, 16, Plain<FloatSummary<__half, float>>) \
    X(SUMMARY, BF16, WIDE, EVERY, 40, 4, 16, Plain<FloatSummary<__nv_bfloat16, float>>) \
    X(SUMMARY, F32, FAST, EVERY, 48, 2, 16, Plain<FloatSummary<float, float>>) \
    X(SUMMARY, F32, WIDE, EVERY, 40, 4, 16, Plain<FloatSummary<float, double>>) \
    X(SUMMARY, F64, WIDE, EVERY, 56, 2, 16, Plain<FloatSummary<double, double>>) \
    X(SUMMARY, I8, WIDE, EVERY, 32, 4, 64, Plain<IntegerSummary<int8_t>>) \
    X(SUMMARY, I16, WIDE, EVERY, 48, 2, 16, Plain<IntegerSummary<int16_t>>) \
    X(SUMMARY, I32, WIDE, EVERY, 64, 2, 16, Plain<IntegerSummary<int32_t>>) \
    X(SUMMARY, I64, WIDE, EVERY, 64, 2, 16, Plain<IntegerSummary<int64_t>>) \
    X(SUMMARY, U8, WIDE, EVERY, 32, 4, 64, Plain<IntegerSummary<uint8_t>>) \
    X(SUMMARY, U16, WIDE, EVERY, 48, 2, 16, Plain<IntegerSummary<uint16_t>>)

#define TM_DOT_RECORD TM_WRITES(DOT), 1, TM_ONLY_ADDS | TM_READS_RUNS | TM_TAKES_Z
#define TM_DOT_STAMPS(X) \
    X(DOT, F16, WIDE, FEW, 8, 0, 32, Dot<__half, float>) \
    X(DOT, BF16, WIDE, FEW, 8, 0, 32, Dot<__nv_bfloat16, float>) \
    X(DOT, F32, FAST, FEW, 8, 0, 16, Dot<float, float>) \
    X(DOT, F32, WIDE, FEW, 8, 0, 16, Dot<float, double>) \
    X(DOT, F64, WIDE, FEW, 8, 0, 8, Dot<double, double>)

#define TM_OPERATORS(X) \
    TM_SUM_STAMPS(X) TM_RANGE_STAMPS(X) TM_MOMENTS_STAMPS(X) TM_POSITION_STAMPS(X) TM_SUMMARY_STAMPS(X) \
    TM_DOT_STAMPS(X)
/* clang-format on */
