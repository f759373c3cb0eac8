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

#define OPERATOR_ROW(NAME, Operator, bytes, carry_bytes, record_bytes, clocks)                               \
    {TM_STAMP_##NAME, bytes, carry_bytes, record_bytes, clocks},
#define QUICK_ROW(NAME, X, Y, has_rows) {TM_STAMP_##NAME, TM_##X, TM_##Y, TM_##NAME##_##X##_##Y, has_rows},

tm_scan_stamp tm_choose_scan_stamp(const tm_scan_call *scan) {
    static const tm_scan_stamp operators[] = {TM_SCAN_OPERATORS(OPERATOR_ROW)};
    static const struct {
        int number;
        tm_dtype x, y;
        int types;
        bool has_rows;
    } quick[] = {TM_QUICK_SCANS(QUICK_ROW)};
    tm_scan_stamp stamp = operators[choose_operator(scan->op, scan->x.dtype, scan->y.dtype)];
    for (size_t i = 0; !(scan->flags & TM_SCAN_SKIP_NAN) && i < sizeof quick / sizeof *quick; i++) {
        if (quick[i].number == stamp.number && quick[i].x == scan->x.dtype && quick[i].y == scan->y.dtype) {
            stamp.types = quick[i].types;
            stamp.has_rows = quick[i].has_rows;
        }
    }
    return stamp;
}
