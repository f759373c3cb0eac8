/* Entry points for grouping labels. */
#include "core/arithmetic.h"
#include "core/dtype.h"
#include "index_rules.h"

#include <inttypes.h>

enum { MOST_LABEL_BITS = 56, SORT_BYTES = 64 << 10 };

/* Beside the keys, CUB's sort keeps counts that take under half a byte a key. */
static int64_t scratch_bytes(int64_t labels) {
    int64_t keys = tm_round_up(labels * (int64_t)sizeof(uint64_t), TM_SCRATCH_ALIGNMENT);
    return labels > 0 ? TM_SCRATCH_ALIGNMENT + 2 * keys + labels + SORT_BYTES : 0;
}

static tm_status check_range(const char *function, const tm_view *view, int64_t largest) {
    if (view->dtype == TM_I64 || largest <= INT32_MAX)
        return TM_OK;
    return TM_FAIL(TM_ERROR_UNSUPPORTED, function,
                   "%s has type I32, but its values reach %" PRId64 ", so it must be I64", view->name,
                   largest);
}

static tm_status check_shapes(const tm_context *context, const char *function, const tm_tensor *labels,
                              const tm_tensor *offsets, const tm_tensor *order, tm_group_call *group) {
    TM_TRY(tm_require(function, "context", context));
    tm_begin_call(&group->call, TM_FAMILY_GROUP, function);
    group->index_base = context->index_base;
    TM_TRY(tm_add_input(&group->call, "labels", labels, &group->labels));
    TM_TRY(tm_check_vector(function, &group->labels));
    TM_TRY(tm_check_type(function, &group->labels, tm_dtype_is_integer(labels->dtype), "an integer type"));
    TM_TRY(tm_add_output(&group->call, "offsets", offsets, &group->offsets));
    TM_TRY(tm_check_offsets(function, &group->offsets));
    int64_t count = group->labels.count;
    if (tm_ceil_log2(count) > tm_min(MOST_LABEL_BITS, 64 - tm_ceil_log2(group->offsets.count)))
        return TM_FAIL(TM_ERROR_UNSUPPORTED, function,
                       "%" PRId64 " labels in %" PRId64 " groups are too many to sort: group them in parts",
                       count, group->offsets.count - 1);
    TM_TRY(check_range(function, &group->offsets, count + group->index_base));
    group->order.element_size = 0;
    if (!order)
        return TM_OK;
    TM_TRY(tm_add_output(&group->call, "order", order, &group->order));
    TM_TRY(tm_check_index_vector(function, &group->order));
    if (group->order.count != count)
        return TM_INVALID(function, "order has %" PRId64 " entries, but labels has %" PRId64,
                          group->order.count, count);
    return check_range(function, &group->order, count - 1 + group->index_base);
}

/* A copy whose data passes any check, so that the size may be asked for before memory exists. */
static const tm_tensor *without_data(const tm_tensor *tensor, tm_tensor *copy) {
    static int64_t stand_in;
    if (!tensor)
        return NULL;
    *copy = *tensor;
    copy->data = &stand_in;
    copy->strides = NULL;
    return copy;
}

tm_status tm_group_scratch_size(tm_context *context, const tm_tensor *labels, const tm_tensor *offsets,
                                const tm_tensor *order, size_t *bytes) {
    tm_group_call group;
    tm_tensor copies[3];
    TM_TRY(tm_require(__func__, "bytes", bytes));
    TM_TRY(check_shapes(context, __func__, without_data(labels, &copies[0]),
                        without_data(offsets, &copies[1]), without_data(order, &copies[2]), &group));
    *bytes = (size_t)scratch_bytes(group.labels.count);
    return TM_OK;
}

tm_status tm_group(tm_context *context, const tm_tensor *labels, const tm_tensor *offsets,
                   const tm_tensor *order, void *scratch, size_t bytes) {
    tm_group_call group;
    TM_TRY(check_shapes(context, __func__, labels, offsets, order, &group));
    const int64_t needed = scratch_bytes(group.labels.count);
    if (bytes < (size_t)needed)
        return TM_INVALID(__func__,
                          "bytes is %zu, but must be at least %" PRId64 ", as tm_group_scratch_size says",
                          bytes, needed);
    if (needed > 0)
        TM_TRY(tm_require(__func__, "scratch", scratch));
    const tm_tensor used = {.data = scratch, .dtype = TM_U8, .rank = 1, .shape = &needed};
    TM_TRY(tm_add_output(&group.call, "scratch", &used, &group.scratch));
    TM_TRY(tm_check_places(&group.call));
    return tm_run(context, &group.call);
}
