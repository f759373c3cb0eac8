#include "stamps.h"

#include "core/dtype.h"

static int choose_operator(int op, tm_dtype x, tm_dtype y) {
    bool is_integer = !tm_dtype_is_floating(y), has_double = x == TM_F64 || y == TM_F64;
    switch (op) {
    case TM_SCAN_SUM:
        return is_integer ? TM_STAMP_WRAPPING_SUM : has_double ? TM_STAMP_PRECISE_SUM : TM_STAMP_SUM;
    case TM_SCAN_PRODUCT:
        return is_integer    ? TM_STAMP_WRAPPING_PRODUCT
               : x == TM_F64 ? TM_STAMP_DOUBLE_PRODUCT
                             : TM_STAMP_FLOAT_PRODUCT;
    case TM_SCAN_LOGSUMEXP: return has_double ? TM_STAMP_DOUBLE_LOGSUMEXP : TM_STAMP_FLOAT_LOGSUMEXP;
    case TM_SCAN_RECURRENCE: return x == TM_F64 ? TM_STAMP_DOUBLE_RECURRENCE : TM_STAMP_FLOAT_RECURRENCE;
    default:
        if (is_integer)
            return tm_dtype_size(x) < 4 || x == TM_I32 ? TM_STAMP_NARROW_EXTREME : TM_STAMP_WIDE_EXTREME;
        return x <= TM_F32 ? TM_STAMP_FLOAT_EXTREME : TM_STAMP_DOUBLE_EXTREME;
    }
}

#define PARTIAL_BYTES(NAME, Operator, bytes) bytes,
#define TYPED_ROW(NAME, TYPE, has_rows) {TM_STAMP_##NAME, TM_##TYPE, TM_STAMP_##NAME##_##TYPE, has_rows},

tm_scan_stamp tm_choose_scan_stamp(const tm_scan_call *scan) {
    static const int partial_bytes[] = {TM_SCAN_OPERATORS(PARTIAL_BYTES)};
    static const struct {
        int general;
        tm_dtype dtype;
        int number;
        bool has_rows;
    } typed[] = {TM_TYPED_SCANS(TYPED_ROW)};
    int general = choose_operator(scan->op, scan->x.dtype, scan->y.dtype);
    bool is_plain = scan->x.dtype == scan->y.dtype && !(scan->flags & TM_SCAN_SKIP_NAN);
    for (size_t i = 0; is_plain && i < sizeof typed / sizeof *typed; i++)
        if (typed[i].general == general && typed[i].dtype == scan->x.dtype)
            return (tm_scan_stamp){typed[i].number, partial_bytes[general], typed[i].has_rows};
    return (tm_scan_stamp){general, partial_bytes[general], false};
}
