/* Entry points for scans and recurrences. */
#include "core/scan.h"
#include "core/dtype.h"
#include "rules.h"

#include <string.h>

static tm_status begin_scan(const char *function, const char *name, const tm_tensor *x, int axis,
                            const tm_tensor *y, tm_scan_call *scan) {
    tm_begin_call(&scan->call, TM_FAMILY_SCAN, function);
    TM_TRY(tm_add_input(&scan->call, name, x, &scan->x));
    TM_TRY(tm_add_output(&scan->call, "y", y, &scan->y));
    scan->factors.element_size = scan->start.element_size = 0;
    return tm_resolve_axis(function, &scan->x, axis, &scan->axis);
}

static tm_status check_floating(const char *function, const tm_view *view) {
    return tm_check_type(function, view, tm_dtype_is_floating(view->dtype), "F16, BF16, F32 or F64");
}

static tm_status refuse_output_type(const tm_scan_call *scan, const char *allowed) {
    return TM_FAIL(TM_ERROR_UNSUPPORTED, scan->call.function, "y has type %s, but for %s input it must be %s",
                   tm_dtype_name(scan->y.dtype), tm_dtype_name(scan->x.dtype), allowed);
}

static tm_status check_complex_scan(const tm_scan_call *scan) {
    if (scan->op != TM_SCAN_SUM || scan->flags & TM_SCAN_SKIP_NAN)
        return TM_FAIL(TM_ERROR_UNSUPPORTED, scan->call.function,
                       "x has type %s, but complex input takes only TM_SCAN_SUM, without TM_SCAN_SKIP_NAN",
                       tm_dtype_name(scan->x.dtype));
    return tm_dtype_is_complex(scan->y.dtype) ? TM_OK : refuse_output_type(scan, "C64 or C128");
}

static tm_status check_types(const tm_scan_call *scan) {
    tm_dtype x = scan->x.dtype, y = scan->y.dtype;
    if (tm_dtype_is_complex(x))
        return check_complex_scan(scan);
    if (scan->op == TM_SCAN_LOGSUMEXP)
        TM_TRY(check_floating(scan->call.function, &scan->x));
    if (tm_dtype_is_floating(y))
        return TM_OK;
    if (tm_dtype_is_floating(x))
        return refuse_output_type(scan, "F16, BF16, F32 or F64");
    if (scan->op == TM_SCAN_MIN || scan->op == TM_SCAN_MAX)
        return y == x ? TM_OK : refuse_output_type(scan, "the same, F16, BF16, F32 or F64");
    return tm_takes_wrapped_results(y) ? TM_OK
                                       : refuse_output_type(scan, "F16, BF16, F32, F64, I32, I64 or U64");
}

static tm_status check_scanned_shape(const tm_scan_call *scan) {
    const tm_view *x = &scan->x, *y = &scan->y;
    if (tm_has_shape(y, x->rank, x->shape))
        return TM_OK;
    tm_view shortened = *y;
    shortened.shape[scan->axis]--;
    if (!tm_has_shape(&shortened, x->rank, x->shape))
        return TM_INVALID(scan->call.function,
                          "y has shape (%s), but must have x's, (%s), or be one longer on axis %d",
                          tm_list(y->rank, y->shape).text, tm_list(x->rank, x->shape).text, scan->axis);
    if (scan->flags & TM_SCAN_EXCLUSIVE)
        return TM_INVALID(scan->call.function,
                          "y is one longer than x on axis %d and so holds every prefix: leave out "
                          "TM_SCAN_EXCLUSIVE, or give y x's shape",
                          scan->axis);
    return TM_OK;
}

static bool is_in_place(const tm_view *x, const tm_view *y) {
    return x->data == y->data && x->dtype == y->dtype && tm_has_shape(y, x->rank, x->shape) &&
           memcmp(x->strides, y->strides, sizeof x->strides) == 0;
}

static tm_status check_places(const tm_scan_call *scan) {
    return tm_check_places_in_place(&scan->call, &scan->x, is_in_place(&scan->x, &scan->y),
                                    "type, shape and strides");
}

tm_status tm_scan(tm_context *context, tm_scan_operator op, const tm_tensor *x, int axis, unsigned flags,
                  const tm_tensor *y) {
    TM_TRY(tm_require(__func__, "context", context));
    if (op < TM_SCAN_SUM || op > TM_SCAN_LOGSUMEXP)
        return TM_INVALID(__func__, "op is %d, which is not a tm_scan_operator", (int)op);
    if (flags & ~(unsigned)(TM_SCAN_EXCLUSIVE | TM_SCAN_REVERSE | TM_SCAN_SKIP_NAN))
        return TM_INVALID(__func__,
                          "flags is %u, but may hold only TM_SCAN_EXCLUSIVE, TM_SCAN_REVERSE and "
                          "TM_SCAN_SKIP_NAN",
                          flags);
    tm_scan_call scan;
    scan.op = (int)op;
    scan.flags = flags;
    TM_TRY(begin_scan(__func__, "x", x, axis, y, &scan));
    TM_TRY(check_types(&scan));
    TM_TRY(check_scanned_shape(&scan));
    TM_TRY(check_places(&scan));
    return tm_run_on_parts(context, &scan.call, (tm_view *[]){&scan.x, &scan.y, NULL});
}

static tm_status add_start(tm_scan_call *scan, const tm_tensor *tensor) {
    const char *function = scan->call.function;
    const tm_view *b = &scan->x;
    tm_view *start = &scan->start;
    TM_TRY(tm_add_input(&scan->call, "start", tensor, start));
    TM_TRY(check_floating(function, start));
    bool reduced[TM_MAX_RANK] = {false};
    reduced[scan->axis] = true;
    tm_reduced_shapes shapes;
    if (!tm_fit_reduced_shape(b, reduced, start, &shapes))
        return TM_INVALID(function, "start has shape (%s), but b (%s) without axis %d is (%s) or (%s)",
                          tm_list(start->rank, start->shape).text, tm_list(b->rank, b->shape).text,
                          scan->axis, tm_list(shapes.kept_count, shapes.dropped).text,
                          tm_list(b->rank, shapes.with_ones).text);
    return tm_broadcast_to(function, start, b);
}

tm_status tm_recurrence(tm_context *context, const tm_tensor *a, const tm_tensor *b, const tm_tensor *start,
                        int axis, unsigned flags, const tm_tensor *y) {
    TM_TRY(tm_require(__func__, "context", context));
    if (flags & ~(unsigned)TM_SCAN_REVERSE)
        return TM_INVALID(__func__, "flags is %u, but must be 0 or TM_SCAN_REVERSE", flags);
    tm_scan_call scan;
    scan.op = TM_SCAN_RECURRENCE;
    scan.flags = flags;
    TM_TRY(begin_scan(__func__, "b", b, axis, y, &scan));
    TM_TRY(check_floating(__func__, &scan.x));
    TM_TRY(check_floating(__func__, &scan.y));
    if (!tm_has_shape(&scan.y, b->rank, scan.x.shape))
        return TM_INVALID(__func__, "y has shape (%s), but must have b's, (%s)",
                          tm_list(y->rank, y->shape).text, tm_list(b->rank, b->shape).text);
    TM_TRY(tm_add_input(&scan.call, "a", a, &scan.factors));
    TM_TRY(tm_check_same_type(__func__, &scan.factors, &scan.x));
    TM_TRY(tm_broadcast_to(__func__, &scan.factors, &scan.x));
    if (start)
        TM_TRY(add_start(&scan, start));
    TM_TRY(check_places(&scan));
    return tm_run(context, &scan.call);
}
