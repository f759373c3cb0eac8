/* Plans valid calls whose counts and strides go up to the limits, far past any memory. Each must give
 * launches that CUDA takes, or be refused as too large. UBSan watches the planners for overflow. */
#include "harness/random_layout.h"
#include "planned.h"

enum {
    SPAN_BITS = 55,      /* in elements, so that seven tensors of any type fit half of the address space */
    MOST_LAUNCHES = 100, /* after which a call is cut short: a vast scan takes millions */
};

typedef struct {
    tm_tensor tensor;
    int64_t shape[TM_MAX_RANK], strides[TM_MAX_RANK];
} made_up_tensor;

/* One round of calls on tensors that share a shape. */
typedef struct {
    uint64_t random;
    tm_context *context;
    int rank, axis, tensor_count;
    bool has_far_tensor; /* which takes the other half of the address space */
    int64_t shape[TM_MAX_RANK];
    made_up_tensor tensors[7];
} trial;

static uint64_t seed;
static int64_t planned, refused, launches;

static tm_status check_step(tm_queue *queue, tm_step *step, const void *first, const void *second) {
    const tm_launch *l = &step->launch;
    if (l->blocks < 1 || l->blocks > INT32_MAX || l->splits < 1 || l->splits > TM_MOST_GRID_ROWS ||
        l->further_layers >= TM_MOST_GRID_ROWS || l->threads < 1 || l->threads > 1024 ||
        l->shared_bytes > (uint32_t)queue->planner.device.block_shared_bytes)
        FAIL("seed %ju: %s launches %u x %u blocks of %u threads", (uintmax_t)seed, step->kernels->name,
             l->blocks, l->splits, l->threads);
    return ++launches < MOST_LAUNCHES ? TM_OK : TM_ERROR_CUDA;
}

static void tally(trial *t, tm_status status) {
    if (status != TM_OK && status != TM_ERROR_UNSUPPORTED && launches < MOST_LAUNCHES)
        FAIL("seed %ju: %s", (uintmax_t)seed, tm_last_error());
    ++*(status == TM_ERROR_UNSUPPORTED ? &refused : &planned);
    launches = 0;
    t->tensor_count = 0;
    t->has_far_tensor = false;
}

/* From 1 to `most`: any number of bits, and often at or next to a power of two. */
static int64_t draw_size(trial *t, int64_t most) {
    const int64_t top = one_in(&t->random, 3) ? most : tm_max(most >> random_below(&t->random, 63), 1);
    const int64_t power = (int64_t)1 << tm_floor_log2(top);
    const int64_t sizes[] = {top, power, tm_max(power - 1, 1), 1 + random_below(&t->random, top)};
    return sizes[random_below(&t->random, COUNT_OF(sizes))];
}

static void draw_shape(trial *t, int64_t most_elements) {
    int order[TM_MAX_RANK] = {0};
    t->rank = 1 + (int)random_below(&t->random, one_in(&t->random, 4) ? TM_MAX_RANK : 3);
    t->axis = (int)random_below(&t->random, t->rank);
    random_order(&t->random, t->rank, order);
    for (int i = 0; i < t->rank; most_elements /= t->shape[order[i++]])
        t->shape[order[i]] =
            draw_size(t, one_in(&t->random, 2) ? tm_min(most_elements, 4096) : most_elements);
}

/* Spreads an axis over more than 2^62 bytes, so that its size times its stride may pass 2^63. */
static void spread_far(trial *t, made_up_tensor *made, int axis) {
    const int64_t bytes = ((int64_t)1 << 62) + random_below(&t->random, (int64_t)1 << 61);
    made->strides[axis] = bytes / (int64_t)tm_dtype_size(made->tensor.dtype) / (made->shape[axis] - 1);
    made->tensor.data = made_up_address((uintptr_t)9 << 60);
    t->has_far_tensor = true;
}

/* Nests the axes in any order, with flips and gaps. An input repeats some, and any that would not fit. */
static const tm_tensor *draw_tensor(trial *t, tm_dtype dtype, int rank, const int64_t *shape, bool is_input) {
    made_up_tensor *made = &t->tensors[t->tensor_count++];
    int order[TM_MAX_RANK] = {0};
    random_order(&t->random, rank, order);
    const bool is_row_major = one_in(&t->random, 2);
    int64_t stride = 1, spare = (int64_t)1 << SPAN_BITS;
    for (int axis = 0; axis < rank; axis++)
        spare /= made->shape[axis] = shape[axis];
    for (int i = rank - 1; i >= 0; i--) {
        const int axis = is_row_major ? i : order[i];
        const int64_t gap = spare > 1 && one_in(&t->random, 4) ? draw_size(t, spare) : 1;
        const bool repeats =
            is_input && (one_in(&t->random, 8) || shape[axis] > ((int64_t)1 << SPAN_BITS) / stride);
        made->strides[axis] = repeats ? 0 : (one_in(&t->random, 8) ? -stride : stride) * gap;
        stride *= repeats ? 1 : gap * shape[axis];
        spare /= gap;
    }
    char *data = made_up_address((uintptr_t)t->tensor_count << 60);
    made->tensor = (tm_tensor){{data}, dtype, rank, made->shape, made->strides};
    const int outermost = is_row_major ? 0 : order[0];
    if (rank > 0 && shape[outermost] > 1 && !t->has_far_tensor && one_in(&t->random, 8))
        spread_far(t, made, outermost);
    return &made->tensor;
}

static const tm_tensor *input(trial *t, tm_dtype dtype) {
    return draw_tensor(t, dtype, t->rank, t->shape, true);
}

static const tm_tensor *indices(trial *t, int64_t count) {
    return draw_tensor(t, TM_I64, 1, &count, true);
}

/* With the round's shape, but for `size` along its axis. */
static const tm_tensor *output(trial *t, tm_dtype dtype, int64_t size) {
    int64_t shape[TM_MAX_RANK] = {0};
    for (int axis = 0; axis < t->rank; axis++)
        shape[axis] = axis == t->axis ? size : t->shape[axis];
    return draw_tensor(t, dtype, t->rank, shape, false);
}

static tm_dtype draw_dtype(trial *t, tm_dtype last) {
    return (tm_dtype)(TM_F16 + random_below(&t->random, last - TM_F16 + 1));
}

static void reduce(trial *t) {
    int axes[TM_MAX_RANK], count = 0;
    int64_t kept[TM_MAX_RANK], groups = 1;
    for (int axis = 0; axis < t->rank; axis++) {
        const bool is_kept = one_in(&t->random, 2) && t->shape[axis] <= ((int64_t)1 << SPAN_BITS) / groups;
        groups *= kept[axis] = is_kept ? t->shape[axis] : 1;
        if (!is_kept)
            axes[count++] = axis;
    }
    const tm_dtype floating = draw_dtype(t, TM_F64);
    const tm_tensor *y = draw_tensor(t, TM_F64, t->rank, kept, false),
                    *places = draw_tensor(t, TM_I64, t->rank, kept, false),
                    *x = input(t, draw_dtype(t, TM_U64)), *a = input(t, floating), *b = input(t, floating),
                    *mask = input(t, TM_BOOL), *weights = input(t, TM_F32);
    tally(t, tm_reduce_sum(t->context, x, count, axes, y));
    tally(t, tm_moments(t->context, x, count, axes, 0, NULL, y));
    tally(t, tm_reduce_argmax(t->context, x, count, axes, NULL, places));
    tally(t, tm_reduce_product(t->context, x, count, axes, y));
    tally(t, tm_reduce_dot(t->context, a, b, count, axes, y));
    tally(t,
          tm_summarize(t->context, x, count, axes, TM_SUMMARY(.mean = y, .where = mask, .weights = weights)));
}

static void copy(trial *t) {
    const int64_t size = t->shape[t->axis];
    const tm_dtype dtype = draw_dtype(t, TM_U64);
    const tm_tensor *x = input(t, dtype), *same = output(t, dtype, size), *center = input(t, TM_F32),
                    *other = output(t, draw_dtype(t, TM_U64), size);
    tally(t, tm_broadcast(t->context, x, same));
    tally(t, tm_convert(t->context, x, NULL, NULL, other));
    tally(t, tm_convert(t->context, x, NULL, TM_SCALING(.center = center), other));
}

static void scan(trial *t) {
    const tm_dtype dtype = draw_dtype(t, TM_F64);
    const tm_tensor *x = input(t, dtype), *factors = input(t, dtype), *integers = input(t, TM_U8),
                    *y = output(t, dtype, t->shape[t->axis]), *sums = output(t, TM_I64, t->shape[t->axis]);
    const unsigned flags = one_in(&t->random, 2) ? TM_SCAN_REVERSE : 0;
    tally(t, tm_scan(t->context, (tm_scan_operator)(TM_SCAN_SUM + seed % 5), x, t->axis, flags, y));
    tally(t, tm_scan(t->context, TM_SCAN_SUM, integers, t->axis, flags, sums));
    tally(t, tm_recurrence(t->context, factors, x, NULL, t->axis, flags, y));
}

/* Only y must fit the address space, so x's axis may grow to the limit. */
static void follow_indices(trial *t) {
    const int64_t count = draw_size(t, t->shape[t->axis]);
    int64_t most = INT64_MAX;
    for (int axis = 0; axis < t->rank; axis++)
        most /= axis == t->axis ? 1 : t->shape[axis];
    const int64_t size = t->shape[t->axis] = one_in(&t->random, 2) ? draw_size(t, most) : t->shape[t->axis];
    const tm_dtype dtype = draw_dtype(t, TM_F64);
    const tm_tensor *x = input(t, dtype), *y = output(t, dtype, count), *picks = indices(t, count),
                    *places = indices(t, size), *offsets = indices(t, count + 1), *mask = input(t, TM_BOOL);
    tally(t, tm_gather(t->context, x, t->axis, picks, y));
    tally(t, tm_scatter(t->context, x, t->axis, places, y));
    tally(t, tm_summarize_segments(t->context, x, t->axis, offsets, NULL, TM_SUMMARY(.sum = y)));
    tally(t, tm_summarize_segments(t->context, x, t->axis, offsets, one_in(&t->random, 2) ? picks : places,
                                   TM_SUMMARY(.variance = y, .where = mask)));
}

static void merge(trial *t) {
    const tm_tensor *counts = input(t, TM_I64), *means = input(t, TM_F64),
                    *mean = draw_tensor(t, TM_F64, t->rank - 1, t->shape + 1, false);
    tally(t,
          tm_summary_merge(t->context, TM_SUMMARY(.count = counts, .mean = means), TM_SUMMARY(.mean = mean)));
}

/* Complex elements go as their parts, which are twice as many. */
static void split_complex(trial *t) {
    const int64_t size = draw_size(t, INT64_MAX), two = 2, one = 1;
    tm_tensor x = *draw_tensor(t, TM_C64, 1, &size, true);
    x.data = (char *)x.data + sizeof(float); /* or a gather would move whole elements */
    const tm_tensor *y = draw_tensor(t, TM_C64, 1, &one, false), *pick = indices(t, one),
                    *places = indices(t, size), *offsets = indices(t, two);
    tally(t, tm_reduce_sum(t->context, &x, TM_ALL_AXES, NULL, y));
    tally(t, tm_gather(t->context, &x, 0, pick, y));
    tally(t, tm_scatter(t->context, &x, 0, places, y));
    tally(t, tm_summarize_segments(t->context, &x, 0, offsets, NULL, TM_SUMMARY(.mean = y)));
}

/* Two dense tensors of bytes have room for far more elements than the others. */
static void fill_address_space(trial *t) {
    draw_shape(t, (int64_t)1 << 62);
    const tm_tensor x = {{made_up_address((uintptr_t)1 << 62)}, TM_U8, t->rank, t->shape},
                    y = {{made_up_address((uintptr_t)1 << 63)}, TM_U8, t->rank, t->shape};
    tally(t, tm_scan(t->context, TM_SCAN_MAX, &x, t->axis, 0, &y));
}

static void vast_calls_are_planned_or_refused(void **state) {
    trial t = {.context = open_planning_context(132)};
    queue_of(t.context)->launch = check_step;
    for (seed = 0; seed < 13000; seed++) {
        t.random = seed;
        tm_planner *planner = &queue_of(t.context)->planner;
        *planner = varied_planner(seed);
        int64_t forced = random_below(&t.random, 64);
        FOR_ALL_KERNELS (kernels) {
            planner->forced = forced-- == 0 ? *kernels : planner->forced;
        }
        draw_shape(&t, INT64_MAX); /* only repeated elements can be so many */
        reduce(&t);
        draw_shape(&t, one_in(&t.random, 4) ? 64 : (int64_t)1 << SPAN_BITS);
        reduce(&t);
        copy(&t);
        scan(&t);
        merge(&t);
        follow_indices(&t);
        split_complex(&t);
        fill_address_space(&t);
    }
    tm_context_destroy(t.context);
    assert_true(planned > 5 * refused);
}

int vast_suite(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(vast_calls_are_planned_or_refused)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
