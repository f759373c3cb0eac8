/* Fuzzes validation, simplification and planning on a context that launches nothing. */
#include "core/arithmetic.h"
#include "harness/launches.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    const uint8_t *next, *end;
} reader;

static int take(reader *r) {
    return r->next < r->end ? *r->next++ : 0;
}

/* Small, or near a power of two up to 2^63, of either sign. */
static int64_t take_number(reader *r) {
    int first = take(r);
    if (first < 128)
        return first;
    uint64_t magnitude = ((uint64_t)1 << first % 64) + (uint64_t)(int8_t)take(r);
    return (int64_t)(first & 64 ? -magnitude : magnitude);
}

typedef struct {
    tm_tensor tensor;
    int64_t shape[TM_MAX_RANK + 1], strides[TM_MAX_RANK + 1];
} described;

static void *take_address(reader *r, uintptr_t near) {
    return (void *)(near + (uintptr_t)take_number(r)); /* NOLINT(performance-no-int-to-ptr) */
}

static void take_tensor(reader *r, described *d, uintptr_t base) {
    d->tensor.data = take_address(r, base);
    d->tensor.shape = d->shape;
    d->tensor.strides = take(r) % 2 ? d->strides : NULL;
    for (int axis = 0; d->tensor.strides && axis < d->tensor.rank; axis++)
        d->strides[axis] = take_number(r);
}

static void take_repeating_tensor(reader *r, described *d, const described *x, uintptr_t base) {
    d->tensor.rank = x->tensor.rank;
    for (int axis = 0; axis < d->tensor.rank; axis++)
        d->shape[axis] = take(r) % 2 ? 1 : x->shape[axis];
    take_tensor(r, d, base);
}

static void fuzz_scans(reader *r, tm_context *context, const described *x, tm_dtype y_dtype) {
    int rank = x->tensor.rank, axis = take(r) % (2 * TM_MAX_RANK + 2) - TM_MAX_RANK - 1;
    described y = {{.dtype = y_dtype, .rank = rank}}, factors = {{.dtype = x->tensor.dtype, .rank = rank}},
              start = {{.dtype = y_dtype, .rank = rank}};
    unsigned flags = (unsigned)take(r) % 9, is_longer = (unsigned)take(r) % 4 == 0;
    for (int i = 0; i < rank; i++) {
        bool is_scanned = i == axis || i == axis + rank;
        y.shape[i] = (int64_t)((uint64_t)x->shape[i] + (is_scanned && is_longer));
        factors.shape[i] = take(r) % 2 ? 1 : x->shape[i];
        start.shape[i] = is_scanned ? 1 : x->shape[i];
    }
    take_tensor(r, &y, (uintptr_t)7 << 61);
    const tm_tensor *output = take(r) % 4 == 1 ? &x->tensor : &y.tensor;
    (void)tm_scan(context, (tm_scan_operator)(take(r) % 7), &x->tensor, axis, flags, output);
    take_tensor(r, &factors, (uintptr_t)1 << 61);
    take_tensor(r, &start, (uintptr_t)1 << 60);
    (void)tm_recurrence(context, &factors.tensor, &x->tensor, take(r) % 2 ? &start.tensor : NULL, axis,
                        flags & TM_SCAN_REVERSE, output);
}

static void fuzz_conversion(reader *r, tm_context *context, const described *x, const int *axes,
                            const described *y) {
    described center = {{.dtype = (tm_dtype)(take(r) % 6)}}, spread = {{.dtype = (tm_dtype)(take(r) % 6)}};
    take_repeating_tensor(r, &center, y, (uintptr_t)1 << 61);
    take_repeating_tensor(r, &spread, y, (uintptr_t)1 << 60);
    const double number = (double)take_number(r);
    tm_tensor in_place = x->tensor;
    in_place.dtype = y->tensor.dtype;
    int given = take(r);
    (void)tm_convert(
        context, &x->tensor, given & 64 ? NULL : axes,
        TM_SCALING(.center = given & 1 ? &center.tensor : NULL, .spread = given & 2 ? &spread.tensor : NULL,
                   .scale = given & 4 ? &number : NULL, .offset = given & 8 ? &number : NULL,
                   .missing = given & 16 ? &number : NULL, .replacement = given & 32 ? &number : NULL),
        given & 128 ? &in_place : &y->tensor);
}

static described take_vector(reader *r) {
    described vector = {{.dtype = (tm_dtype)(take(r) % 8 ? TM_I32 + take(r) % 2 : take(r) % 16), .rank = 1}};
    vector.shape[0] = take_number(r);
    return vector;
}

static void fuzz_indices(reader *r, tm_context *context, const described *x, tm_dtype y_dtype) {
    int rank = x->tensor.rank, axis = take(r) % (2 * TM_MAX_RANK + 2) - TM_MAX_RANK - 1, given = take(r);
    described indices = take_vector(r), order = take_vector(r), y = {{.dtype = y_dtype, .rank = rank}};
    described mask = {{.dtype = TM_BOOL}}, weights = {{.dtype = TM_F32}};
    for (int i = 0; i < rank; i++)
        y.shape[i] =
            i == axis || i == axis + rank ? (int64_t)((uint64_t)indices.shape[0] - (given & 1)) : x->shape[i];
    take_tensor(r, &y, (uintptr_t)7 << 61);
    take_tensor(r, &indices, (uintptr_t)1 << 61);
    take_tensor(r, &order, (uintptr_t)1 << 60);
    const tm_tensor *some_order = given & 2 ? &order.tensor : NULL;
    (void)tm_gather(context, &x->tensor, axis, &indices.tensor, &y.tensor);
    (void)tm_scatter(context, &y.tensor, axis, &indices.tensor, &x->tensor);
    (void)tm_group(context, &x->tensor, &indices.tensor, some_order, take_address(r, (uintptr_t)5 << 61),
                   SIZE_MAX);
    take_repeating_tensor(r, &mask, x, (uintptr_t)3 << 61);
    take_repeating_tensor(r, &weights, x, (uintptr_t)5 << 61);
    tm_summary summary = {sizeof summary, .where = given & 4 ? &mask.tensor : NULL,
                          .weights = given & 8 ? &weights.tensor : NULL};
    const tm_tensor **const outputs[] = {&summary.sum, &summary.variance, &summary.min, &summary.argmax};
    *outputs[given >> 6] = &y.tensor;
    (void)tm_summarize_segments(context, &x->tensor, axis, &indices.tensor, some_order, &summary);
}

/* A planning context refuses totals, but only after all their checks. */
static void fuzz_totals(reader *r, tm_context *context, const described *x, int axis_count, const int *axes,
                        const described *y) {
    described words = {{.dtype = TM_I64, .rank = y->tensor.rank + (y->tensor.rank <= TM_MAX_RANK)}};
    memcpy(words.shape, y->shape, sizeof words.shape);
    words.shape[words.tensor.rank - 1] = take(r) % 8 ? TM_TOTAL_WORDS : take_number(r);
    take_tensor(r, &words, (uintptr_t)5 << 61);
    const tm_summary *total = TM_SUMMARY(.total = &words.tensor);
    (void)tm_summarize(context, &x->tensor, axis_count, axes, total);
    tm_tensor counts = y->tensor, first_part = words.tensor;
    counts.dtype = TM_I64;
    first_part.rank--;
    first_part.shape++;
    first_part.strides = first_part.strides ? first_part.strides + 1 : NULL;
    (void)tm_summary_merge(context, TM_SUMMARY(.count = &counts, .total = &words.tensor),
                           take(r) % 2 ? TM_SUMMARY(.total = &first_part) : TM_SUMMARY(.sum = &x->tensor));
}

/* A call that outgrows the workspace launches once for each part, and a made-up tensor can have billions of
 * parts. So a launch fails after so many, but aborts if the call is too small to need them. */
enum { MOST_LAUNCHES = 1000, LEAST_ELEMENTS_OF_LAUNCH = 1 << 14 };

static tm_status count_launch(tm_queue *queue, tm_step *step, const void *first, const void *second) {
    if (++planned_launches < MOST_LAUNCHES)
        return TM_OK;
    const int64_t elements = tm_max(planned_call->inputs[0]->count, planned_call->outputs[0]->count);
    if (elements / planned_launches < LEAST_ELEMENTS_OF_LAUNCH)
        abort();
    return TM_ERROR_CUDA;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    reader r = {data, data + size};
    static tm_context *context;
    context = context ? context : open_planning_context(1);
    queue_of(context)->launch = count_launch;
    tm_planner *planner = &queue_of(context)->planner;
    planner->device.multiprocessors = 1 + take(&r);
    planner->forced = NULL;
    int forced = take(&r) % 32;
    FOR_ALL_KERNELS (kernels) {
        planner->forced = forced-- == 0 ? *kernels : planner->forced;
    }
    (void)tm_context_set_accumulation(context,
                                      take(&r) % 8 == 7 ? TM_ACCUMULATE_REPRODUCIBLE : TM_ACCUMULATE_WIDE);
    tm_operation op = (tm_operation)(1 + take(&r) % TM_OP_SUMMARIZE);
    described x = {{.dtype = (tm_dtype)(take(&r) % 16)}}, y = {{.dtype = (tm_dtype)(take(&r) % 16)}};
    int rank = x.tensor.rank = take(&r) % (TM_MAX_RANK + 2), axes[TM_MAX_RANK + 1], axis_count = 0;
    for (int axis = 0; axis < rank; axis++)
        x.shape[axis] = take_number(&r);
    const int family = take(&r) % 8;
    if (family == 1 || family == 7) {
        take_tensor(&r, &x, (uintptr_t)1 << 62);
        (family == 1 ? fuzz_scans : fuzz_indices)(&r, context, &x, y.tensor.dtype);
        return 0;
    }

    /* y mostly gets the shape that fits, or few inputs would get past validation. */
    y.tensor.rank = rank;
    for (int axis = 0; axis < rank; axis++) {
        int choice = take(&r);
        y.shape[axis] = op == TM_OP_TRANSPOSE                 ? x.shape[choice % rank]
                        : choice % 2 && op != TM_OP_BROADCAST ? 1
                                                              : x.shape[axis];
        y.shape[axis] = choice >= 240 ? take_number(&r) : y.shape[axis];
        if (op == TM_OP_TRANSPOSE || choice % 2)
            axes[axis_count++] = choice == 239           ? (int)take_number(&r)
                                 : op == TM_OP_TRANSPOSE ? choice % rank
                                                         : axis;
    }
    take_tensor(&r, &x, (uintptr_t)1 << 62);
    take_tensor(&r, &y, (uintptr_t)7 << 61);
    if (op == TM_OP_TRANSPOSE)
        fuzz_conversion(&r, context, &x, axes, &y);
    if (family == 2)
        fuzz_totals(&r, context, &x, axis_count, axes, &y);

    char text[256];
    if (tm_describe_plan(context, op, &x.tensor, axis_count, axes, &y.tensor, text, sizeof text) != TM_OK ||
        op > TM_OP_MOMENTS)
        return 0;
    described variance = y;
    variance.tensor.data = take_address(&r, (uintptr_t)y.tensor.data);
    const tm_summary *summary = TM_SUMMARY(.mean = &y.tensor, .variance = &variance.tensor);
    (void)tm_summarize(context, &x.tensor, axis_count, axes, summary);
    tm_tensor counts = x.tensor;
    counts.dtype = TM_I64;
    (void)tm_summary_merge(context, TM_SUMMARY(.count = &counts, .mean = &x.tensor, .variance = &x.tensor),
                           summary);

    described z = {{.dtype = x.tensor.dtype}};
    take_repeating_tensor(&r, &z, &x, (uintptr_t)1 << 61);
    (void)tm_reduce_dot(context, &x.tensor, &z.tensor, axis_count, axes, &y.tensor);
    (void)tm_reduce_distance(context, &x.tensor, &z.tensor, axis_count, axes, (tm_norm)(take(&r) % 7),
                             &y.tensor);
    (void)tm_covariance(context, &x.tensor, &z.tensor, axis_count, axes, 1, &y.tensor, &variance.tensor);
    (void)tm_reduce_norm(context, &x.tensor, axis_count, axes, TM_NORM_L2, &y.tensor);
    (void)tm_reduce_product(context, &x.tensor, axis_count, axes, &y.tensor);
    (void)tm_reduce_logsumexp(context, &x.tensor, axis_count, axes, &y.tensor);
    (void)tm_reduce_any(context, &x.tensor, axis_count, axes, &y.tensor);

    described mask = {{.dtype = TM_BOOL}};
    take_repeating_tensor(&r, &mask, &x, (uintptr_t)3 << 61);
    z.tensor.dtype = (tm_dtype)(take(&r) % 6);
    variance.tensor.dtype = (tm_dtype)(take(&r) % 16);
    const double missing = (double)take_number(&r);
    int given = take(&r);
    (void)tm_summarize(
        context, &x.tensor, axis_count, axes,
        TM_SUMMARY(.mean = &y.tensor, .deviation = given & 16 ? &variance.tensor : NULL,
                   .where = given & 1 ? &mask.tensor : NULL, .weights = given & 2 ? &z.tensor : NULL,
                   .missing = given & 4 ? &missing : NULL, .argmax = given & 8 ? &variance.tensor : NULL));
    return 0;
}
