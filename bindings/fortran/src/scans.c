/* Scans and recurrences. */
#include "call.h"

TMF_SUBROUTINE(scan, const tmf_context *context, tmf_descriptor x, tmf_descriptor y, const int *dim,
               const int *op, tmf_descriptor exclusive, tmf_descriptor reverse, tmf_descriptor skip_nan) {
    tmf_call call;
    tmf_begin(&call, "tm_scan", context);
    const tm_tensor *input = TMF_INPUT(&call, x), *output = TMF_OUTPUT(&call, y);
    int axis = tmf_choose_axis(&call, input, dim);
    unsigned flags = (TMF_FLAG(&call, exclusive) ? TM_SCAN_EXCLUSIVE : 0U) |
                     (TMF_FLAG(&call, reverse) ? TM_SCAN_REVERSE : 0U) |
                     (TMF_FLAG(&call, skip_nan) ? TM_SCAN_SKIP_NAN : 0U);
    TMF_RUN(&call,
            tm_scan(call.context, op ? (tm_scan_operator)*op : TM_SCAN_SUM, input, axis, flags, output));
}

TMF_SUBROUTINE(recurrence, const tmf_context *context, tmf_descriptor a, tmf_descriptor b, tmf_descriptor y,
               const int *dim, tmf_descriptor start, tmf_descriptor reverse) {
    tmf_call call;
    tmf_begin(&call, "tm_recurrence", context);
    const tm_tensor *factors = TMF_INPUT(&call, a), *terms = TMF_INPUT(&call, b);
    const tm_tensor *first = TMF_INPUT(&call, start), *output = TMF_OUTPUT(&call, y);
    int axis = tmf_choose_axis(&call, terms, dim);
    unsigned flags = TMF_FLAG(&call, reverse) ? TM_SCAN_REVERSE : 0U;
    TMF_RUN(&call, tm_recurrence(call.context, factors, terms, first, axis, flags, output));
}
