#include "layout.h"

#include "core/dtype.h"

static bool has_elements(const tm_view *view) {
    return tm_is_given(view) && view->count > 0;
}

static tm_region region_or_none(const tm_view *view) {
    return has_elements(view) ? tm_region_of(view) : (tm_region){0};
}

static int64_t take_stride(const tm_view *view, tm_region *region, int axis, bool flips) {
    if (!has_elements(view))
        return 0;
    return flips ? tm_flip(region, view->shape[axis], view->strides[axis]) : view->strides[axis];
}

static void set_keys(const tm_scan_call *scan, tm_scan_operands *operands) {
    tm_dtype dtype = scan->x.dtype;
    bool is_signed = dtype >= TM_I8 && dtype <= TM_I64, is_min = scan->op == TM_SCAN_MIN;
    uint64_t highest = dtype == TM_BOOL ? 1 : UINT64_MAX >> (64 - 8 * scan->x.element_size + is_signed);
    uint64_t lowest = is_signed ? ~highest : 0;
    operands->sign = is_min ? -1 : 1;
    operands->order_key = (is_min ? UINT64_MAX : 0) ^ (uint64_t)(scan->y.dtype == TM_U64) << 63;
    operands->least_key = (int64_t)((is_min ? highest : lowest) ^ operands->order_key);
}

void tm_simplify_scan(const tm_scan_call *scan, tm_scan_layout *layout, tm_scan_operands *operands) {
    bool is_x_empty = scan->x.count == 0;
    *operands = (tm_scan_operands){
        .x = is_x_empty ? (tm_region){scan->y.data} : tm_region_of(&scan->x), /* planning wants an address */
        .y = tm_region_of(&scan->y),
        .factors = region_or_none(&scan->factors),
        .start = region_or_none(&scan->start),
        .x_dtype = scan->x.dtype,
        .y_dtype = scan->y.dtype,
        .start_dtype = tm_is_given(&scan->start) ? scan->start.dtype : 0,
        .prefixes = is_x_empty || scan->flags & TM_SCAN_EXCLUSIVE ? TM_EXCLUSIVE
                    : tm_has_every_prefix(scan)                   ? TM_EVERY_PREFIX
                                                                  : TM_INCLUSIVE,
        .skips_nan = scan->flags & TM_SCAN_SKIP_NAN,
        .is_x_empty = is_x_empty,
    };
    set_keys(scan, operands);
    *layout = (tm_scan_layout){scan->x.element_size, scan->y.element_size, 1 + tm_is_given(&scan->factors),
                               is_x_empty ? scan->y.count : scan->x.count};
    for (int axis = 0; axis < scan->x.rank; axis++) {
        bool flips = axis == scan->axis ? scan->flags & TM_SCAN_REVERSE : scan->y.strides[axis] < 0;
        int64_t size = tm_max(scan->x.shape[axis], 1);
        const tm_axis pairs[TM_SCAN_PAIRS] = {
            tm_make_axis(size, take_stride(&scan->x, &operands->x, axis, flips),
                         take_stride(&scan->y, &operands->y, axis, flips)),
            tm_make_axis(size, take_stride(&scan->factors, &operands->factors, axis, flips),
                         take_stride(&scan->start, &operands->start, axis, flips))};
        for (int pair = 0; pair < TM_SCAN_PAIRS; pair++) {
            if (axis == scan->axis)
                layout->along[pair] = pairs[pair];
            else
                tm_push_axis(&layout->groups[pair], pairs[pair]);
        }
    }
    tm_sort_axes(layout->groups, TM_SCAN_PAIRS, TM_BY_DESTINATION);
    tm_fuse_axes(layout->groups, TM_SCAN_PAIRS);
}
