/* Every refusal of the contract: its status and message, with memory untouched and the context usable. */
#include "harness/test.h"

#include <math.h>
#include <string.h>

enum { FLOATS = 1024 };
static float original[FLOATS];
static float *x, *y, *z; /* parts of one block */

#define STRIDED(memory, type, sizes, steps)                                                                  \
    (&(tm_tensor){                                                                                           \
        .data = (memory), .dtype = (type), .rank = COUNT_OF(sizes), .shape = (sizes), .strides = (steps)})
#define LIST(...) ((int64_t[]){__VA_ARGS__})
#define X456 TENSOR(x, TM_F32, 4, 5, 6)
#define Y46 TENSOR(y, TM_F32, 4, 6)
#define AXIS(axis) 1, ((int[]){axis})

static int set_up(void **state) {
    for (int i = 0; i < FLOATS; i++)
        original[i] = (float)i;
    x = upload_new(original, sizeof original);
    y = x + 256;
    z = x + 512;
    return 0;
}

static int tear_down(void **state) {
    return (int)tm_free(tested, x);
}

static void assert_refused(tm_status got, tm_status wanted, const char *message) {
    if (got != wanted || !strstr(tm_last_error(), message))
        FAIL("got %s \"%s\", not %s \"%s\"", tm_status_name(got), tm_last_error(), tm_status_name(wanted),
             message);
    float now[FLOATS], sum;
    assert_ok(tm_download(tested, now, x, sizeof now));
    assert_memory_equal(now, original, sizeof now);
    assert_ok(tm_reduce_sum(tested, TENSOR(x, TM_F32, 5), TM_ALL_AXES, NULL, TENSOR(y, TM_F32, 1)));
    assert_ok(tm_download(tested, &sum, y, sizeof sum));
    assert_true(sum == 10);
    assert_ok(tm_upload(tested, x, original, sizeof original));
}

static void invalid(tm_status got, const char *message) {
    assert_refused(got, TM_ERROR_INVALID_ARGUMENT, message);
}

static void unsupported(tm_status got, const char *message) {
    assert_refused(got, TM_ERROR_UNSUPPORTED, message);
}

static void null_arguments(void **state) {
    void *memory;
    invalid(tm_reduce_sum(NULL, X456, AXIS(1), Y46), "tm_reduce_sum: context is NULL");
    invalid(tm_reduce_min(tested, NULL, AXIS(1), Y46), "tm_reduce_min: x is NULL");
    invalid(tm_reduce_max(tested, X456, AXIS(1), NULL), "tm_reduce_max: y is NULL");
    invalid(tm_reduce_mean(tested, X456, 1, NULL, Y46), "tm_reduce_mean: axes is NULL, but axis_count is 1");
    invalid(tm_moments(tested, X456, AXIS(1), 0, NULL, NULL), "tm_moments: mean and variance are both NULL");
    invalid(tm_transpose(NULL, X456, NULL, Y46), "tm_transpose: context is NULL");
    invalid(tm_broadcast(tested, X456, NULL), "tm_broadcast: y is NULL");
    invalid(tm_reduce_sum(tested, TENSOR(NULL, TM_F32, 4, 5, 6), AXIS(1), Y46),
            "x has NULL data, but it has 120 elements");
    invalid(tm_reduce_sum(tested, &(tm_tensor){.data = x, .dtype = TM_F32, .rank = 3}, AXIS(1), Y46),
            "x has a NULL shape");
    invalid(tm_context_create_cpu(NULL), "tm_context_create_cpu: context is NULL");
    invalid(tm_context_create_cuda(0, NULL, NULL), "tm_context_create_cuda: context is NULL");
    invalid(tm_context_set_stream(NULL, NULL), "tm_context_set_stream: context is NULL");
    invalid(tm_synchronize(NULL), "tm_synchronize: context is NULL");
    invalid(tm_alloc(NULL, 1, &memory), "tm_alloc: context is NULL");
    invalid(tm_alloc(tested, 1, NULL), "tm_alloc: memory is NULL");
    invalid(tm_free(NULL, x), "tm_free: context is NULL");
    invalid(tm_upload(tested, x, NULL, 4), "tm_upload: host is NULL, but bytes is 4");
    invalid(tm_download(tested, original, NULL, 4), "tm_download: memory is NULL");
    invalid(tm_context_preload(NULL), "tm_context_preload: context is NULL");
    invalid(tm_describe_last_call(tested, NULL, 9), "tm_describe_last_call: text is NULL");
    tm_context_destroy(NULL);
    assert_ok(tm_free(tested, NULL));
}

static void bad_tensors(void **state) {
    invalid(tm_reduce_sum(tested, TENSOR(x, TM_F32, 4, -5, 6), AXIS(1), Y46),
            "x has shape (4, -5, 6), but sizes cannot be negative");
    invalid(tm_reduce_sum(tested, &(tm_tensor){.data = x, .dtype = TM_F32, .rank = -1}, AXIS(1), Y46),
            "x has rank -1");
    unsupported(tm_reduce_sum(tested, TENSOR(x, TM_F32, 1, 1, 1, 1, 1, 1, 1, 1, 1), AXIS(1), Y46),
                "x has rank 9, but the highest is 8");
    invalid(tm_reduce_sum(tested, TENSOR(x, 0, 4, 5, 6), AXIS(1), Y46), "x has dtype 0");
    invalid(tm_reduce_sum(tested, X456, AXIS(1), TENSOR(y, TM_BOOL + 1, 4, 6)), "y has dtype 16");
    invalid(tm_reduce_sum(tested, TENSOR((char *)x + 2, TM_F32, 4, 5, 6), AXIS(1), Y46),
            "F32 data must be aligned to 4 bytes");
    invalid(tm_transpose(tested, TENSOR(x, TM_C128, 2), NULL, TENSOR(y + 1, TM_C128, 2)),
            "aligned to 8 bytes");
}

static void counts_and_spans_past_the_limit(void **state) {
    const tm_tensor *one = TENSOR(y, TM_F32, 1);
    invalid(tm_reduce_sum(tested, STRIDED(x, TM_F32, LIST(1LL << 32, 1LL << 31), LIST(0, 0)), AXIS(0), one),
            "count must be below 2^63");
    invalid(tm_reduce_sum(tested, TENSOR(x, TM_F32, 1LL << 61), AXIS(0), one),
            "span must be below 2^63 bytes");
    invalid(tm_reduce_sum(tested, STRIDED(x, TM_U8, LIST(2), LIST(INT64_MIN)), AXIS(0), one),
            "span must be below 2^63 bytes");
    invalid(tm_reduce_sum(tested, STRIDED(x, TM_U8, LIST(2, 2), LIST(1LL << 62, -(1LL << 62))), AXIS(0), one),
            "span must be");
    invalid(tm_reduce_sum(tested, STRIDED(x, TM_U8, LIST(2), LIST(-(1LL << 62))), AXIS(0), one),
            "leaves the address space");
    void *memory = x;
    assert_refused(tm_alloc(tested, SIZE_MAX, &memory), TM_ERROR_OUT_OF_MEMORY, "tm_alloc");
    assert_null(memory);
}

static void bad_axes(void **state) {
    invalid(tm_reduce_sum(tested, X456, AXIS(3), Y46), "axes[0] is 3, but x has rank 3");
    invalid(tm_reduce_sum(tested, X456, AXIS(-4), Y46), "axes[0] is -4");
    invalid(tm_reduce_sum(tested, X456, 2, (int[]){1, -2}, Y46), "axes[1] is -2, which repeats axis 1");
    invalid(tm_reduce_sum(tested, X456, -1, (int[]){1}, Y46), "axis_count is -1");
    invalid(tm_reduce_sum(tested, X456, 4, (int[]){0, 1, 2, 0}, Y46), "axis_count is 4");
    invalid(tm_transpose(tested, X456, (int[]){0, 1, 1}, TENSOR(y, TM_F32, 4, 5, 5)),
            "permutation[2] is 1, which repeats axis 1");
    invalid(tm_transpose(tested, X456, (int[]){0, 1, 3}, TENSOR(y, TM_F32, 4, 5, 6)),
            "permutation[2] is 3, but x has rank 3");
}

static void wrong_output_shapes(void **state) {
    invalid(tm_reduce_sum(tested, X456, AXIS(1), TENSOR(y, TM_F32, 4, 3)),
            "tm_reduce_sum: y has shape (4, 3), but reducing x (4, 5, 6) over axes {1} gives (4, 6) or (4, "
            "1, 6)");
    invalid(tm_reduce_sum(tested, X456, 2, (int[]){0, 1}, TENSOR(y, TM_F32, 1, 6)), "gives (6) or (1, 1, 6)");
    invalid(tm_moments(tested, X456, AXIS(1), 0, Y46, TENSOR(z, TM_F32, 24)), "variance has shape (24)");
    invalid(tm_transpose(tested, X456, NULL, TENSOR(y, TM_F32, 4, 5, 6)),
            "transposing x (4, 5, 6) by (2, 1, 0) gives (6, 5, 4)");
    invalid(tm_broadcast(tested, TENSOR(x, TM_F32, 4), Y46),
            "y has shape (4, 6), but x (4) does not repeat to it");
    invalid(tm_broadcast(tested, TENSOR(x, TM_F32, 1, 4, 6), Y46), "does not repeat");
}

static void types_that_an_operation_does_not_take(void **state) {
    const tm_tensor *integers = TENSOR(x, TM_I32, 4), *complexes = TENSOR(x, TM_C64, 4);
    const tm_tensor *real = TENSOR(y, TM_F32, 1);
    unsupported(tm_reduce_sum(tested, complexes, AXIS(0), real), "must be C64 or C128 for complex input");
    unsupported(tm_reduce_max(tested, complexes, AXIS(0), real), "x has type C64, but must be real");
    unsupported(tm_reduce_any(tested, complexes, AXIS(0), real), "x has type C64, but must be real");
    unsupported(tm_moments(tested, complexes, AXIS(0), 0, NULL, real), "x has type C64, but must be real");
    unsupported(tm_reduce_norm(tested, complexes, AXIS(0), TM_NORM_L2, TENSOR(y, TM_C64, 1)), "F32 or F64");
    unsupported(tm_reduce_norm(tested, integers, AXIS(0), TM_NORM_L2, real), "must be floating or complex");
    unsupported(tm_reduce_logsumexp(tested, integers, AXIS(0), real), "x has type I32, but must be floating");
    unsupported(tm_reduce_all(tested, integers, AXIS(0), real), "y has type F32, but must be BOOL or U8");
    unsupported(tm_reduce_sum(tested, X456, AXIS(1), TENSOR(y, TM_I64, 4, 6)),
                "y has type I64, but must be F16, BF16, F32 or F64");
    unsupported(tm_reduce_product(tested, integers, AXIS(0), TENSOR(y, TM_I16, 1)), "I32, I64 or U64");
    unsupported(tm_reduce_mean(tested, integers, AXIS(0), TENSOR(y, TM_I64, 1)), "F32 or F64");
    unsupported(tm_reduce_max(tested, integers, AXIS(0), TENSOR(y, TM_I64, 1)),
                "y has type I64, but must be floating, or have the input's type");
    unsupported(tm_transpose(tested, X456, NULL, TENSOR(y, TM_I32, 6, 5, 4)), "must have x's type");
}

static void second_inputs(void **state) {
    const tm_tensor *z6 = TENSOR(z, TM_F32, 6);
    invalid(tm_reduce_dot(tested, X456, NULL, AXIS(1), Y46), "tm_reduce_dot: z is NULL");
    invalid(tm_reduce_dot(tested, X456, TENSOR(z, TM_F32, 5), AXIS(1), Y46),
            "x has shape (4, 5, 6), but z (5) does not repeat to it");
    invalid(tm_reduce_dot(tested, X456, z6, AXIS(1), TENSOR(z + 5, TM_F32, 4, 6)), "overlaps z");
    unsupported(tm_reduce_dot(tested, X456, TENSOR(z, TM_F64, 6), AXIS(1), Y46),
                "z has type F64, but must have x's type, F32");
    unsupported(
        tm_reduce_dot(tested, TENSOR(x, TM_I32, 6), TENSOR(z, TM_I32, 6), AXIS(0), TENSOR(y, TM_F32, 1)),
        "x has type I32, but must be floating");
    invalid(tm_reduce_distance(tested, X456, NULL, AXIS(1), TM_NORM_L1, Y46), "z is NULL");
    invalid(tm_covariance(tested, X456, z6, AXIS(1), 0, NULL, NULL), "correlation are both NULL");
    invalid(tm_covariance(tested, X456, z6, AXIS(1), 0, Y46, Y46), "overlaps covariance");
}

static void masks_weights_and_fill_values(void **state) {
    const tm_tensor *mask = TENSOR(z, TM_BOOL, 5, 6), *weights = TENSOR(z, TM_F32, 5, 1);
    const tm_tensor *shorts = TENSOR(x, TM_I16, 4, 5, 6), *exact = TENSOR(y, TM_I64, 4, 6);
    unsupported(tm_summarize(tested, X456, AXIS(1), TM_SUMMARY(.sum = Y46, .where = weights)),
                "where has type F32, but must be BOOL or U8");
    unsupported(tm_summarize(tested, X456, AXIS(1), TM_SUMMARY(.sum = Y46, .weights = mask)),
                "weights has type BOOL, but must be floating");
    invalid(tm_summarize(tested, X456, AXIS(1), TM_SUMMARY(.sum = Y46, .weights = TENSOR(z, TM_F32, 5))),
            "x has shape (4, 5, 6), but weights (5) does not repeat to it");
    invalid(tm_summarize(tested, X456, AXIS(1), TM_SUMMARY(.sum = TENSOR(z, TM_F32, 4, 6), .where = mask)),
            "overlaps where");
    unsupported(tm_summarize(tested, shorts, AXIS(1), TM_SUMMARY(.sum = exact, .weights = weights)),
                "F32 or F64, as there are weights");
    unsupported(tm_summarize(tested, X456, AXIS(1), TM_SUMMARY(.weight_sum = exact)), "F32 or F64");
    const double beyond_i16[] = {32768, -32769, 1e20, INFINITY, NAN};
    for (int i = 0; i < COUNT_OF(beyond_i16); i++)
        invalid(tm_summarize(tested, shorts, AXIS(1), TM_SUMMARY(.sum = Y46, .missing = &beyond_i16[i])),
                "outside the range of x's type, I16");
    invalid(tm_summarize(tested, TENSOR(x, TM_F16, 4, 5, 6), AXIS(1),
                         TM_SUMMARY(.sum = Y46, .missing = &(double){1e20})),
            "missing is 1e+20, which is outside the range of x's type, F16");
    unsupported(tm_summarize(tested, X456, AXIS(1), TM_SUMMARY(.sum = Y46, .total = mask)),
                "total has type BOOL, but must be I64");
}

static void bad_settings(void **state) {
    invalid(tm_context_set_index_base(tested, 2), "base is 2");
    invalid(tm_reduce_norm(tested, X456, AXIS(1), 0, Y46), "norm is 0");
    invalid(tm_moments(tested, X456, AXIS(1), -1, Y46, NULL), "correction is -1");
    invalid(tm_moments(tested, X456, AXIS(1), NAN, NULL, Y46), "correction is nan");
    invalid(tm_context_set_accumulation(tested, (tm_accumulation)3), "accumulation is 3");
    invalid(tm_describe_plan(tested, 0, X456, AXIS(1), Y46, (char[8]){0}, 8), "operation is 0");
}

static void overlap(void **state) {
    invalid(tm_reduce_sum(tested, X456, AXIS(1), STRIDED(y, TM_F32, LIST(4, 6), LIST(0, 1))),
            "y overlaps itself");
    invalid(tm_reduce_sum(tested, X456, AXIS(1), STRIDED(y, TM_F32, LIST(4, 6), LIST(5, 1))),
            "stride 5, but must step at least 6");
    invalid(tm_reduce_sum(tested, X456, AXIS(1), TENSOR(x + 119, TM_F32, 4, 6)), "overlaps x");
    invalid(tm_reduce_sum(tested, X456, AXIS(1), STRIDED(x + 142, TM_F32, LIST(4, 6), LIST(-6, -1))),
            "overlaps x");
    invalid(tm_transpose(tested, X456, NULL, TENSOR(x, TM_F32, 6, 5, 4)), "overlaps x");
    invalid(tm_moments(tested, X456, AXIS(1), 0, Y46, Y46), "overlaps mean");
    invalid(tm_moments(tested, X456, AXIS(1), 0, Y46, TENSOR(y + 23, TM_F32, 4, 6)), "overlaps mean");
    invalid(tm_moments(tested, X456, AXIS(1), 0, STRIDED(y, TM_F32, LIST(4, 6), LIST(12, 2)),
                       STRIDED(y + 2, TM_F32, LIST(4, 6), LIST(24, 4))),
            "overlaps mean");
    invalid(tm_moments(tested, X456, AXIS(1), 0, STRIDED(y, TM_F64, LIST(4, 6), LIST(12, 2)),
                       STRIDED(y + 1, TM_F32, LIST(4, 6), LIST(24, 4))),
            "may share no byte");
    invalid(tm_moments(tested, X456, AXIS(1), 0, STRIDED(y, TM_F32, LIST(4, 6), LIST(12, 1)),
                       STRIDED(y + 7, TM_F32, LIST(4, 6), LIST(12, 1))),
            "may share no byte");
}

static void positions_and_summaries(void **state) {
    const tm_tensor *counts = TENSOR(x, TM_I64, 4, 6), *means = TENSOR(z, TM_F32, 4, 6),
                    *y6 = TENSOR(y, TM_F32, 6);
    invalid(tm_reduce_argmax(tested, X456, AXIS(1), Y46, NULL), "tm_reduce_argmax: indices is NULL");
    invalid(tm_reduce_argmin(tested, TENSOR(x, TM_F32, 4, 0, 6), AXIS(1), NULL, TENSOR(y, TM_I64, 4, 6)),
            "an empty group has no extreme");
    unsupported(tm_reduce_argmax(tested, X456, AXIS(1), NULL, TENSOR(y, TM_I16, 4, 6)),
                "indices has type I16, but must be I32 or I64");
    unsupported(tm_reduce_argmax(tested, STRIDED(x, TM_F32, LIST((1LL << 31) + 1), LIST(0)), AXIS(0), NULL,
                                 TENSOR(y, TM_I32, 1)),
                "positions reach 2147483648, so it must be I64");
    unsupported(tm_summarize(tested, X456, AXIS(1), TM_SUMMARY(.count = Y46)), "must be I64");
    invalid(tm_summarize(tested, X456, AXIS(1), NULL), "summary is NULL");
    invalid(tm_summarize(tested, X456, AXIS(1), &(tm_summary){.sum = Y46}), "struct_size is 0");
    invalid(tm_summarize(tested, X456, AXIS(1), TM_SUMMARY(.skip_nan = 1)),
            "all outputs of summary are NULL");
    invalid(tm_summarize(tested, X456, AXIS(1), TM_SUMMARY(.sum = Y46, .max = Y46)), "overlaps sum");
    struct {
        tm_summary known;
        int64_t unknown;
    } later = {{sizeof later, .sum = Y46}, 1};
    unsupported(tm_summarize(tested, X456, AXIS(1), &later.known), "which this version does not have");

    invalid(tm_summary_merge(tested, TM_SUMMARY(.mean = means), TM_SUMMARY(.mean = y6)),
            "parts->count is NULL");
    invalid(
        tm_summary_merge(tested, TM_SUMMARY(.count = counts, .variance = means), TM_SUMMARY(.deviation = y6)),
        "parts->mean is NULL, but deviation needs it");
    invalid(tm_summary_merge(tested, TM_SUMMARY(.count = counts, .mean = means, .correction = 1),
                             TM_SUMMARY(.mean = y6)),
            "parts->correction is 1");
    invalid(tm_summary_merge(tested, TM_SUMMARY(.count = counts, .mean = y6), TM_SUMMARY(.mean = y6)),
            "parts->count (4, 6) does not repeat to it");
    invalid(tm_summary_merge(tested, TM_SUMMARY(.count = counts, .mean = means), TM_SUMMARY(.mean = Y46)),
            "gives (6) or (1, 6)");
    invalid(tm_summary_merge(tested, TM_SUMMARY(.count = counts, .mean = Y46),
                             TM_SUMMARY(.mean = TENSOR(y + 6, TM_F32, 6))),
            "overlaps parts->mean");
    unsupported(tm_summary_merge(tested, TM_SUMMARY(.count = means, .mean = means), TM_SUMMARY(.mean = y6)),
                "parts->count has type F32");
}

static void outputs_may_interleave(void **state) {
    struct {
        double mean;
        float variance, untouched;
    } records[2];
    const tm_tensor *input = TENSOR(x, TM_F32, 2, 3);
    assert_ok(tm_moments(tested, input, AXIS(1), 1, STRIDED(y, TM_F64, LIST(2), LIST(2)),
                         STRIDED(y + 2, TM_F32, LIST(2), LIST(4))));
    assert_ok(tm_download(tested, records, y, sizeof records));
    assert_true(records[0].mean == 1 && records[1].mean == 4 && records[0].variance == 1 &&
                records[1].variance == 1);
    assert_true(records[0].untouched == original[y - x + 3]);
    assert_ok(tm_moments(tested, X456, AXIS(1), 0, STRIDED(y + 6, TM_F32, LIST(4, 6), LIST(12, 1)),
                         STRIDED(y, TM_F32, LIST(4, 6), LIST(12, 1))));
    assert_ok(tm_upload(tested, x, original, sizeof original));
}

static void empty_tensors_with_huge_axes_return_at_once(void **state) {
    const int64_t huge = INT64_MAX;
    assert_ok(
        tm_reduce_sum(tested, TENSOR(NULL, TM_F32, huge, 0, huge), AXIS(0), TENSOR(NULL, TM_F32, 0, huge)));
    assert_ok(
        tm_transpose(tested, TENSOR(NULL, TM_F32, huge, 0, huge), NULL, TENSOR(NULL, TM_F32, huge, 0, huge)));
    assert_ok(tm_broadcast(tested, TENSOR(x, TM_F32, 1), TENSOR(NULL, TM_F32, huge, 0)));
    assert_ok(tm_reduce_sum(tested, TENSOR(NULL, TM_F32, huge, huge, 0), TM_ALL_AXES, NULL,
                            TENSOR(y, TM_F32, 1, 1, 1)));
    float sum;
    assert_ok(tm_download(tested, &sum, y, sizeof sum));
    assert_true(sum == 0);
    assert_ok(tm_upload(tested, x, original, sizeof original));
}

static void devices_and_their_memory(void **state) {
    tm_context *context = tested;
    tm_status status = tm_context_create_cuda(-1, NULL, &context);
    assert_null(context);
    assert_int_equal(tm_context_device(tested), on_gpu ? 0 : -1);
    assert_null(tm_context_stream(tested));
    if (!on_gpu) {
        assert_true(status == TM_ERROR_NO_DEVICE || status == TM_ERROR_INVALID_ARGUMENT);
        assert_refused(status, status, "tm_context_create_cuda: ");
        return;
    }
    invalid(status, "device is -1");
    assert_in_range(tm_device_count(), 1, 999);
    invalid(tm_context_create_cuda(1000, NULL, &context), "device is 1000");
    invalid(tm_free(tested, original), "a plain host pointer");
    void *memory;
    assert_refused(tm_alloc(tested, (size_t)1 << 50, &memory), TM_ERROR_OUT_OF_MEMORY,
                   "no room for 1125899906842624 bytes");
}

static void names_and_sizes(void **state) {
    const size_t sizes[] = {0, 2, 2, 4, 8, 1, 2, 4, 8, 1, 2, 4, 8, 8, 16, 1, 0};
    for (int dtype = 0; dtype < COUNT_OF(sizes); dtype++)
        assert_int_equal(tm_dtype_size((tm_dtype)dtype), sizes[dtype]);
    assert_string_equal(tm_status_name(TM_ERROR_NO_DEVICE), "TM_ERROR_NO_DEVICE");
    assert_string_equal(tm_status_name((tm_status)99), "unknown status");
    assert_string_equal(tm_version(), TM_VERSION_TEXT);
}

static void segments_that_do_not_fit(void **state) {
    const tm_tensor *offsets = TENSOR(z, TM_I64, 3), *sum = TENSOR(y, TM_F32, 4, 2, 6);
    const tm_summary *sums = TM_SUMMARY(.sum = sum);
    invalid(tm_summarize_segments(NULL, X456, 1, offsets, NULL, sums), "context is NULL");
    invalid(tm_summarize_segments(tested, X456, 1, NULL, NULL, sums), "offsets is NULL");
    invalid(tm_summarize_segments(tested, X456, -4, offsets, NULL, sums), "axis is -4, but x has rank 3");
    invalid(tm_summarize_segments(tested, X456, 0, offsets, NULL, sums),
            "sum has shape (4, 2, 6), but x (4, 5, 6) with 2 segments on axis 0 gives (2, 5, 6)");
    invalid(tm_summarize_segments(tested, X456, 1, TENSOR(z, TM_I64, 0), NULL, sums), "offsets is empty");
    invalid(tm_summarize_segments(tested, X456, 1, TENSOR(y, TM_I64, 3), NULL, sums), "offsets");
    invalid(tm_summarize_segments(tested, X456, 1, offsets, TENSOR(z, TM_I32, 2, 2), sums),
            "order has rank 2");
    unsupported(tm_summarize_segments(tested, X456, 1, TENSOR(z, TM_U32, 3), NULL, sums),
                "offsets has type U32");
    unsupported(tm_summarize_segments(tested, X456, 1, offsets, NULL, TM_SUMMARY(.count = sum)),
                "must be I64");
    unsupported(tm_summarize_segments(tested, X456, 1, offsets, NULL, TM_SUMMARY(.sum = sum, .total = sum)),
                "total has type F32");
    unsupported(tm_summarize_segments(tested, STRIDED(x, TM_F32, LIST(1LL << 32), LIST(0)), 0, offsets, NULL,
                                      TM_SUMMARY(.argmax = TENSOR(y, TM_I32, 2))),
                "positions reach 4294967295");
}

static void slices_that_do_not_fit(void **state) {
    const tm_tensor *indices = TENSOR(z, TM_I32, 2), *two = TENSOR(y, TM_F32, 2, 5, 6);
    invalid(tm_gather(NULL, X456, 0, indices, two), "tm_gather: context is NULL");
    invalid(tm_gather(tested, X456, 2, indices, two), "with 2 indices on axis 2 gives (4, 5, 2)");
    invalid(tm_scatter(tested, X456, 0, indices, two),
            "x has shape (4, 5, 6), but y (2, 5, 6) with 2 indices");
    invalid(tm_scatter(tested, two, 3, indices, X456), "axis is 3, but y has rank 3");
    invalid(tm_scatter(tested, two, 0, indices, TENSOR(x, TM_F32, 0, 5, 6)), "no index can be in range");
    invalid(tm_gather(tested, two, 0, indices, two), "overlap");
    unsupported(tm_gather(tested, X456, 0, TENSOR(z, TM_I16, 2), two), "indices has type I16");
    unsupported(tm_gather(tested, X456, 0, indices, TENSOR(y, TM_I32, 2, 5, 6)), "must have x's type");
}

static void groups_that_do_not_fit(void **state) {
    const tm_tensor *labels = TENSOR(x, TM_I32, 5), *offsets = TENSOR(y, TM_I32, 3);
    size_t bytes;
    assert_ok(tm_group_scratch_size(tested, labels, offsets, NULL, &bytes));
    invalid(tm_group_scratch_size(tested, labels, offsets, NULL, NULL), "bytes is NULL");
    invalid(tm_group(tested, labels, offsets, NULL, z, bytes - 1), "as tm_group_scratch_size says");
    invalid(tm_group(tested, labels, offsets, NULL, NULL, bytes), "scratch is NULL");
    invalid(tm_group(tested, labels, offsets, NULL, x, bytes), "overlap");
    invalid(tm_group(tested, labels, offsets, TENSOR(z, TM_I32, 4), z, bytes),
            "order has 4 entries, but labels has 5");
    unsupported(tm_group(tested, TENSOR(x, TM_F32, 5), offsets, NULL, z, bytes), "labels has type F32");
    unsupported(tm_group(tested, STRIDED(x, TM_I8, LIST(1LL << 31), LIST(0)), offsets, NULL, z, bytes),
                "offsets has type I32, but its values reach 2147483648");
    unsupported(tm_group_scratch_size(tested, TENSOR(x, TM_I8, 1LL << 40), TENSOR(y, TM_I64, 1LL << 30), NULL,
                                      &bytes),
                "too many to sort");
}

int errors_suite(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(null_arguments),
        cmocka_unit_test(segments_that_do_not_fit),
        cmocka_unit_test(slices_that_do_not_fit),
        cmocka_unit_test(groups_that_do_not_fit),
        cmocka_unit_test(bad_tensors),
        cmocka_unit_test(counts_and_spans_past_the_limit),
        cmocka_unit_test(bad_axes),
        cmocka_unit_test(wrong_output_shapes),
        cmocka_unit_test(types_that_an_operation_does_not_take),
        cmocka_unit_test(second_inputs),
        cmocka_unit_test(masks_weights_and_fill_values),
        cmocka_unit_test(bad_settings),
        cmocka_unit_test(overlap),
        cmocka_unit_test(positions_and_summaries),
        cmocka_unit_test(outputs_may_interleave),
        cmocka_unit_test(empty_tensors_with_huge_axes_return_at_once),
        cmocka_unit_test(devices_and_their_memory),
        cmocka_unit_test(names_and_sizes),
    };
    return cmocka_run_group_tests(tests, set_up, tear_down);
}
