/* Every reduction operator. Each has a record, which fills the first fields of a tm_operator, and a stamp for
 * each type of input:
 *
 *   X(operator, input types, accumulation, strategies, bytes in a partial, columns a thread holds,
 *     longest run, CUDA type)
 *
 * A call takes the first stamp that can write all its outputs, so cheap operators come first. A WIDE
 * stamp serves every mode, but for outputs that come from totals. */
#pragma once

#ifdef __CUDACC__
#include "covariance.cuh"
#include "dot.cuh"
#include "logsumexp.cuh"
#include "norm.cuh"
#include "position.cuh"
#include "product.cuh"
#include "reproducible/plain.cuh"
#include "reproducible/products.cuh"
#include "selected.cuh"
#include "summary.cuh"
#include "truth.cuh"
#endif

#define TM_WRITES(statistic) (1U << TM_STAT_##statistic)

/* clang-format off */
#define TM_SUM_RECORD TM_WRITES(SUM) | TM_WRITES(MEAN), 1, TM_ONLY_ADDS | TM_SCALES_REPEATS
#define TM_SUM_STAMPS(X) \
    X(SUM, U32, WIDE, FEW, 16, 0, 64, Plain<IntegerSum<uint32_t>>) \
    X(SUM, U64, WIDE, FEW, 16, 0, 64, Plain<IntegerSum<uint64_t>>) \
    X(SUM, BOOL, WIDE, FEW, 8, 0, 64, Operator<ZeroOrOne, IntegerSum<uint8_t>>) \
    X(SUM, F16, WIDE, EVERY_RANK, 8, 8, 64, SumOf<__half, float>) \
    X(SUM, BF16, WIDE, EVERY_RANK, 8, 8, 64, SumOf<__nv_bfloat16, float>) \
    X(SUM, F32, FAST, EVERY_RANK, 8, 4, 64, SumOf<float, float>) \
    X(SUM, F32, WIDE, EVERY_RANK, 8, 4, 64, SumOf<float, double>) \
    X(SUM, F64, WIDE, EVERY_RANK, 8, 2, 64, SumOf<double, double>) \
    X(SUM, U8, WIDE, EVERY_RANK, 8, 16, 64, Plain<IntegerSum<uint8_t>>) \
    X(SUM, I32, WIDE, EVERY_RANK, 16, 4, 64, Plain<IntegerSum<int32_t>>) \
    X(SUM, I64, WIDE, EVERY_RANK, 16, 2, 64, Plain<IntegerSum<int64_t>>) \
    X(SUM, I8, WIDE, EVERY, 8, 16, 64, Plain<IntegerSum<int8_t>>) \
    X(SUM, I16, WIDE, EVERY, 8, 8, 64, Plain<IntegerSum<int16_t>>) \
    X(SUM, U16, WIDE, EVERY, 8, 8, 64, Plain<IntegerSum<uint16_t>>)

#define TM_RANGE_RECORD TM_WRITES(MIN) | TM_WRITES(MAX), 1, TM_ONLY_ADDS | TM_SCALES_REPEATS
#define TM_RANGE_STAMPS(X) \
    X(RANGE, U32, WIDE, FEW, 8, 0, 64, Plain<Range<uint32_t>>) \
    X(RANGE, U64, WIDE, FEW, 16, 0, 64, Plain<Range<uint64_t>>) \
    X(RANGE, BOOL, WIDE, FEW, 8, 0, 64, Operator<ZeroOrOne, Range<uint8_t>>) \
    X(RANGE, F16, WIDE, EVERY_RANK, 8, 8, 64, Plain<Range<__half>>) \
    X(RANGE, BF16, WIDE, EVERY_RANK, 8, 8, 64, Plain<Range<__nv_bfloat16>>) \
    X(RANGE, F32, WIDE, EVERY_RANK, 8, 4, 64, Plain<Range<float>>) \
    X(RANGE, F64, WIDE, EVERY_RANK, 16, 2, 64, Plain<Range<double>>) \
    X(RANGE, U8, WIDE, EVERY_RANK, 8, 16, 64, Plain<Range<uint8_t>>) \
    X(RANGE, I32, WIDE, EVERY_RANK, 8, 4, 64, Plain<Range<int32_t>>) \
    X(RANGE, I64, WIDE, EVERY_RANK, 16, 2, 64, Plain<Range<int64_t>>) \
    X(RANGE, I8, WIDE, EVERY, 8, 16, 64, Plain<Range<int8_t>>) \
    X(RANGE, I16, WIDE, EVERY, 8, 8, 64, Plain<Range<int16_t>>) \
    X(RANGE, U16, WIDE, EVERY, 8, 8, 64, Plain<Range<uint16_t>>)

#define TM_MOMENTS_RECORD TM_WRITES(MEAN) | TM_WRITES(VARIANCE), 2, TM_SCALES_REPEATS
#define TM_MOMENTS_STAMPS(X) \
    X(MOMENTS, F16, WIDE, EVERY_RANK, 32, 8, 16, Plain<Moments<__half, float>>) \
    X(MOMENTS, BF16, WIDE, EVERY_RANK, 32, 8, 16, Plain<Moments<__nv_bfloat16, float>>) \
    X(MOMENTS, F32, FAST, EVERY_RANK, 40, 4, 16, Plain<Moments<float, float>>) \
    X(MOMENTS, F32, WIDE, EVERY_RANK, 32, 4, 16, Plain<Moments<float, double>>) \
    X(MOMENTS, F64, WIDE, EVERY_RANK, 40, 2, 16, Plain<Moments<double, double>>) \
    X(MOMENTS, U8, WIDE, EVERY_RANK, 16, 16, 64, Plain<ByteMoments<uint8_t>>) \
    X(MOMENTS, I32, WIDE, EVERY_RANK, 32, 4, 16, Plain<Moments<int32_t, double>>) \
    X(MOMENTS, I64, WIDE, EVERY_RANK, 32, 2, 16, Plain<Moments<int64_t, double>>) \
    X(MOMENTS, I8, WIDE, EVERY, 16, 16, 64, Plain<ByteMoments<int8_t>>) \
    X(MOMENTS, I16, WIDE, EVERY, 32, 4, 16, Plain<Moments<int16_t, double>>) \
    X(MOMENTS, U16, WIDE, EVERY, 32, 4, 16, Plain<Moments<uint16_t, double>>)

#define TM_POSITION_RECORD TM_WRITES(ARGMIN) | TM_WRITES(ARGMAX) | TM_WRITES(EXTREME), 2, TM_FINDS_POSITIONS | TM_ORDERED
#define TM_POSITION_STAMPS(X) \
    X(POSITION, U32, WIDE, FEW, 16, 0, 64, Plain<FirstExtreme<uint32_t>>) \
    X(POSITION, U64, WIDE, FEW, 16, 0, 64, Plain<FirstExtreme<uint64_t>>) \
    X(POSITION, BOOL, WIDE, FEW, 16, 0, 64, Operator<ZeroOrOne, FirstExtreme<uint8_t>>) \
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
    X(DOT, F16, WIDE, RUNS, 8, 0, 32, Dot<__half, float>) \
    X(DOT, BF16, WIDE, RUNS, 8, 0, 32, Dot<__nv_bfloat16, float>) \
    X(DOT, F32, FAST, RUNS, 8, 0, 16, Dot<float, float>) \
    X(DOT, F32, WIDE, RUNS, 8, 0, 16, Dot<float, double>) \
    X(DOT, F64, WIDE, RUNS, 8, 0, 8, Dot<double, double>) \
    X(DOT, C64, WIDE, RUNS, 16, 0, 8, ComplexDot<float>) \
    X(DOT, C128, WIDE, RUNS, 16, 0, 4, ComplexDot<double>)

#define TM_NORM_RECORD TM_WRITES(NORM), 1, TM_ONLY_ADDS | TM_READS_RUNS
#define TM_NORM_STAMPS(X) \
    X(NORM, F16, WIDE, RUNS, 16, 0, 64, NormOf<__half, float>) \
    X(NORM, BF16, WIDE, RUNS, 16, 0, 64, NormOf<__nv_bfloat16, float>) \
    X(NORM, F32, WIDE, RUNS, 16, 0, 32, NormOf<float, double>) \
    X(NORM, F64, WIDE, RUNS, 16, 0, 16, NormOf<double, double>) \
    X(NORM, C64, WIDE, RUNS, 16, 0, 8, NormOf<Complex<float>, double>) \
    X(NORM, C128, WIDE, RUNS, 16, 0, 4, NormOf<Complex<double>, double>)

#define TM_DISTANCE_RECORD TM_WRITES(NORM), 1, TM_ONLY_ADDS | TM_READS_RUNS | TM_TAKES_Z | TM_BULKY
#define TM_DISTANCE_STAMPS(X) \
    X(DISTANCE, F16, WIDE, RUNS, 16, 0, 32, DistanceOf<__half, float>) \
    X(DISTANCE, BF16, WIDE, RUNS, 16, 0, 32, DistanceOf<__nv_bfloat16, float>) \
    X(DISTANCE, F32, WIDE, RUNS, 16, 0, 16, DistanceOf<float, double>) \
    X(DISTANCE, F64, WIDE, RUNS, 16, 0, 8, DistanceOf<double, double>) \
    X(DISTANCE, C64, WIDE, RUNS, 16, 0, 4, DistanceOf<Complex<float>, double>) \
    X(DISTANCE, C128, WIDE, RUNS, 16, 0, 2, DistanceOf<Complex<double>, double>)

#define TM_COVARIANCE_RECORD TM_WRITES(COVARIANCE) | TM_WRITES(CORRELATION), 2, TM_READS_RUNS | TM_TAKES_Z | TM_HEAVY
#define TM_COVARIANCE_STAMPS(X) \
    X(COVARIANCE, F16, WIDE, ALL_RUNS, 64, 0, 32, CovarianceOf<__half>) \
    X(COVARIANCE, BF16, WIDE, ALL_RUNS, 64, 0, 32, CovarianceOf<__nv_bfloat16>) \
    X(COVARIANCE, F32, WIDE, RUNS, 64, 0, 16, CovarianceOf<float>) \
    X(COVARIANCE, F64, WIDE, RUNS, 64, 0, 8, CovarianceOf<double>)

#define TM_PRODUCT_RECORD TM_WRITES(PRODUCT), 1, TM_READS_RUNS
#define TM_PRODUCT_STAMPS(X) \
    X(PRODUCT, HALVES, WIDE, RUNS, 16, 0, 32, ProductOf<Halves>) \
    X(PRODUCT, F32, WIDE, RUNS, 16, 0, 16, ProductOf<Floats<float>>) \
    X(PRODUCT, F64, WIDE, RUNS, 16, 0, 8, ProductOf<Floats<double>>) \
    X(PRODUCT, SHORT, WIDE, PIPELINE, 24, 0, 8, ProductOf<ShortIntegers>) \
    X(PRODUCT, LONG, WIDE, PIPELINE, 24, 0, 8, ProductOf<LongIntegers>)

#define TM_LOGSUMEXP_RECORD TM_WRITES(LOGSUMEXP), 1, TM_READS_RUNS
#define TM_LOGSUMEXP_STAMPS(X) \
    X(LOGSUMEXP, HALVES, WIDE, RUNS, 16, 0, 32, LogSumExpOf<Halves>) \
    X(LOGSUMEXP, F32, WIDE, RUNS, 16, 0, 32, LogSumExpOf<Floats<float>>) \
    X(LOGSUMEXP, F64, WIDE, PIPELINE, 16, 0, 8, LogSumExpOf<Floats<double>>)

#define TM_TRUTH_RECORD TM_WRITES(ANY) | TM_WRITES(ALL), 1, TM_ONLY_ADDS | TM_SCALES_REPEATS
#define TM_TRUTH_STAMPS(X) \
    X(TRUTH, OF_8_BITS, WIDE, EVERY, 8, 16, 64, Plain<Truth<uint8_t>>) \
    X(TRUTH, OF_16_BITS, WIDE, EVERY, 8, 8, 64, Plain<Truth<uint16_t>>) \
    X(TRUTH, OF_32_BITS, WIDE, EVERY, 8, 4, 64, Plain<Truth<uint32_t>>) \
    X(TRUTH, OF_64_BITS, WIDE, EVERY, 8, 2, 64, Plain<Truth<uint64_t>>)

/* The next four take any selection of elements, and so serve whatever those above cannot. */
#define TM_SELECTIVE (TM_READS_RUNS | TM_SKIPS_NAN | TM_SELECTS)

#define TM_SELECTED_SUM_RECORD \
    TM_WRITES(COUNT) | TM_WRITES(SUM) | TM_WRITES(MEAN), 3, TM_SELECTIVE | TM_ONLY_ADDS | TM_BULKY
#define TM_SELECTED_SUM_STAMPS(X) \
    X(SELECTED_SUM, HALVES, WIDE, ALL_RUNS, 16, 0, 32, SelectedSumOf<Halves, float>) \
    X(SELECTED_SUM, F32, WIDE, RUNS, 16, 0, 16, SelectedSumOf<Floats<float>, double>) \
    X(SELECTED_SUM, F64, WIDE, RUNS, 16, 0, 8, SelectedSumOf<Floats<double>, double>) \
    X(SELECTED_SUM, SHORT, WIDE, DRAFTS, 32, 0, 16, Operator<Selection<ShortIntegers, false>, SelectedIntegerSum>)

#define TM_WEIGHTED_SUM_RECORD \
    TM_WRITES(COUNT) | TM_WRITES(SUM) | TM_WRITES(MEAN) | TM_WRITES(WEIGHT_SUM), 4, \
    TM_SELECTIVE | TM_WEIGHS | TM_ROUNDS_SUMS | TM_HEAVY
#define TM_WEIGHTED_SUM_STAMPS(X) \
    X(WEIGHTED_SUM, HALVES, WIDE, DRAFTS, 24, 0, 16, WeightedSumOf<Halves>) \
    X(WEIGHTED_SUM, F32, WIDE, PIPELINE, 24, 0, 16, WeightedSumOf<Floats<float>>) \
    X(WEIGHTED_SUM, F64, WIDE, PIPELINE, 24, 0, 8, WeightedSumOf<Floats<double>>) \
    X(WEIGHTED_SUM, SHORT, WIDE, DRAFTS, 24, 0, 16, WeightedSumOf<ShortIntegers>)

#define TM_WEIGHTED_RECORD 2 * TM_WRITES(WEIGHT_SUM) - 1, 8, TM_SELECTIVE | TM_WEIGHS | TM_HEAVY
#define TM_WEIGHTED_STAMPS(X) \
    X(WEIGHTED, HALVES, WIDE, DRAFTS, 48, 0, 16, WeightedSummaryOf<Halves>) \
    X(WEIGHTED, F32, WIDE, DRAFTS, 48, 0, 16, WeightedSummaryOf<Floats<float>>) \
    X(WEIGHTED, F64, WIDE, DRAFTS, 64, 0, 8, WeightedSummaryOf<Floats<double>>) \
    X(WEIGHTED, SHORT, WIDE, DRAFTS, 64, 0, 16, WeightedSummaryOf<ShortIntegers>) \
    X(WEIGHTED, LONG, WIDE, PIPELINE, 80, 0, 8, WeightedSummaryOf<LongIntegers>)

#define TM_SELECTED_POSITION_RECORD TM_WRITES(ARGMIN) | TM_WRITES(ARGMAX), 1, TM_SELECTIVE | TM_WEIGHS | TM_FINDS_POSITIONS
#define TM_SELECTED_POSITION_STAMPS(X) \
    X(SELECTED_POSITION, HALVES, WIDE, PIPELINE, 16, 0, 8, SelectedExtremeOf<Halves>) \
    X(SELECTED_POSITION, F32, WIDE, PIPELINE, 16, 0, 8, SelectedExtremeOf<Floats<float>>) \
    X(SELECTED_POSITION, F64, WIDE, PIPELINE, 16, 0, 8, SelectedExtremeOf<Floats<double>>) \
    X(SELECTED_POSITION, SHORT, WIDE, PIPELINE, 16, 0, 8, SelectedExtremeOf<ShortIntegers>) \
    X(SELECTED_POSITION, LONG, WIDE, PIPELINE, 16, 0, 8, SelectedExtremeOf<LongIntegers>)

/* The rest work in totals. The first three are quick, for common cases, and the others serve any. */
#define TM_WRITES_SUMS (TM_WRITES(SUM) | TM_WRITES(MEAN) | TM_WRITES(TOTAL))
#define TM_WRITES_SPREADS (TM_WRITES_SUMS | TM_WRITES(VARIANCE) | TM_WRITES(DEVIATION))

#define TM_TOTAL_RECORD TM_WRITES_SUMS, 3, TM_READS_RUNS
#define TM_TOTAL_STAMPS(X) \
    X(TOTAL, F32, REPRODUCIBLE, MOST, 40, 2, 32, PlainTotalsOf<float, false>) \
    X(TOTAL, F64, REPRODUCIBLE, SOME, 56, 2, 16, PlainTotalsOf<double, false>)

#define TM_TOTAL_MOMENTS_RECORD TM_WRITES_SPREADS, 5, TM_READS_RUNS | TM_HEAVY
#define TM_TOTAL_MOMENTS_STAMPS(X) \
    X(TOTAL_MOMENTS, F16, REPRODUCIBLE, FEW, 56, 0, 32, PlainTotalsOf<__half, true>) \
    X(TOTAL_MOMENTS, BF16, REPRODUCIBLE, FEW, 56, 0, 32, PlainTotalsOf<__nv_bfloat16, true>) \
    X(TOTAL_MOMENTS, F32, REPRODUCIBLE, FEW, 80, 0, 32, PlainTotalsOf<float, true>) \
    X(TOTAL_MOMENTS, F64, REPRODUCIBLE, FEW, 104, 0, 16, PlainTotalsOf<double, true>)

#define TM_BYTE_TOTAL_RECORD TM_WRITES_SPREADS & ~TM_WRITES(TOTAL), 4, 0
#define TM_BYTE_TOTAL_STAMPS(X) X(BYTE_TOTAL, U8, REPRODUCIBLE, FEW, 16, 0, 64, Plain<ByteTotals>)

#define TM_WRITES_WEIGHTED (TM_WRITES(WEIGHT_SUM) | TM_WRITES(CENTRE))
#define TM_SELECTED_TOTAL_RECORD TM_WRITES_SUMS | TM_WRITES_WEIGHTED, 5, TM_SELECTIVE | TM_WEIGHS | TM_HEAVY
#define TM_SELECTED_SPREAD_RECORD \
    TM_WRITES_SPREADS | TM_WRITES_WEIGHTED, 6, TM_SELECTIVE | TM_WEIGHS | TM_HEAVY | TM_CENTRES
#define TM_TOTAL_DOT_RECORD TM_WRITES(DOT), 1, TM_READS_RUNS | TM_TAKES_Z | TM_HEAVY
#define TM_TOTAL_NORM_RECORD TM_WRITES(NORM), 1, TM_READS_RUNS | TM_HEAVY
#define TM_TOTAL_DISTANCE_RECORD TM_WRITES(NORM), 1, TM_READS_RUNS | TM_TAKES_Z | TM_HEAVY
#define TM_GENERAL_TOTAL_STAMPS(X) \
    X(SELECTED_TOTAL, REAL, REPRODUCIBLE, PIPELINE, 104, 0, 4, WeightedTotalsOf<false>) \
    X(SELECTED_SPREAD, REAL, REPRODUCIBLE, PIPELINE, 160, 0, 4, WeightedTotalsOf<true>) \
    X(TOTAL_DOT, INEXACT, REPRODUCIBLE, PIPELINE, 104, 0, 4, DotTotalsOf) \
    X(TOTAL_NORM, INEXACT, REPRODUCIBLE, PIPELINE, 72, 0, 4, NormTotalOf<1>) \
    X(TOTAL_DISTANCE, INEXACT, REPRODUCIBLE, PIPELINE, 72, 0, 4, NormTotalOf<2>)

#define TM_OPERATORS(X) \
    TM_SUM_STAMPS(X) TM_RANGE_STAMPS(X) TM_MOMENTS_STAMPS(X) TM_POSITION_STAMPS(X) TM_SUMMARY_STAMPS(X) \
    TM_DOT_STAMPS(X) TM_NORM_STAMPS(X) TM_DISTANCE_STAMPS(X) TM_COVARIANCE_STAMPS(X) TM_PRODUCT_STAMPS(X) \
    TM_LOGSUMEXP_STAMPS(X) TM_TRUTH_STAMPS(X) TM_SELECTED_SUM_STAMPS(X) TM_WEIGHTED_SUM_STAMPS(X) \
    TM_WEIGHTED_STAMPS(X) TM_SELECTED_POSITION_STAMPS(X) TM_TOTAL_STAMPS(X) TM_TOTAL_MOMENTS_STAMPS(X) \
    TM_BYTE_TOTAL_STAMPS(X) TM_GENERAL_TOTAL_STAMPS(X)
/* clang-format on */
