/* The reference scan and recurrence: one group after another, element by element. */
#include "core/scan.h"
#include "compensated.h"
#include "core/arithmetic.h"
#include "core/dtype.h"
#include "element.h"
#include "reference.h"

/* What is known of a prefix. */
typedef struct {
    compensated sum;   /* for logsumexp, of exp(x - value) */
    long double value; /* the extreme, a product's significand, or a recurrence's last result */
    int64_t exponent;  /* a product's */
    uint64_t wrapped;  /* a sum or a product modulo 2^64 */
} prefix;

static bool wraps(const tm_scan_call *scan) {
    return scan->op <= TM_SCAN_PRODUCT && !tm_dtype_is_floating(scan->y.dtype);
}

static prefix empty_prefix(int op) {
    switch (op) {
    case TM_SCAN_PRODUCT: return (prefix){.value = 1, .wrapped = 1};
    case TM_SCAN_MIN: return (prefix){.value = INFINITY};
    case TM_SCAN_MAX:
    case TM_SCAN_LOGSUMEXP: return (prefix){.value = -INFINITY};
    default: return (prefix){0};
    }
}

static void multiply(prefix *p, long double x) {
    int exponent;
    p->value = frexpl(p->value * x, &exponent);
    p->exponent += isfinite(p->value) ? exponent : 0;
}

static void add_exponential(prefix *p, long double x) {
    if (x > p->value) {
        p->sum = (compensated){value_of(p->sum) * expl(p->value - x)};
        p->value = x;
    }
    add_to(&p->sum, x == p->value ? 1 : expl(x - p->value));
}

static void extend(const tm_scan_call *scan, prefix *p, const char *element, const char *factor) {
    if (wraps(scan)) {
        uint64_t x = (uint64_t)tm_read_integer(scan->x.dtype, element);
        p->wrapped = scan->op == TM_SCAN_SUM ? p->wrapped + x : p->wrapped * x;
        return;
    }
    long double x = tm_read_element(scan->x.dtype, element);
    if (scan->flags & TM_SCAN_SKIP_NAN && isnan(x))
        return;
    switch (scan->op) {
    case TM_SCAN_SUM: add_to(&p->sum, x); break;
    case TM_SCAN_PRODUCT: multiply(p, x); break;
    case TM_SCAN_MIN: p->value = -greater(-p->value, -x); break;
    case TM_SCAN_MAX: p->value = greater(p->value, x); break;
    case TM_SCAN_LOGSUMEXP: add_exponential(p, x); break;
    default: p->value = tm_read_element(scan->x.dtype, factor) * p->value + x; break;
    }
}

static long double result_of(int op, const prefix *p) {
    switch (op) {
    case TM_SCAN_SUM: return value_of(p->sum);
    case TM_SCAN_PRODUCT: return ldexpl(p->value, (int)tm_clamp(p->exponent, -INT16_MAX, INT16_MAX));
    case TM_SCAN_LOGSUMEXP: return p->value + logl(value_of(p->sum));
    default: return p->value;
    }
}

static void write_result(const tm_scan_call *scan, const prefix *p, char *y) {
    if (wraps(scan))
        tm_write_wrapped(scan->y.dtype, y, p->wrapped);
    else
        tm_write_element(scan->y.dtype, y, result_of(scan->op, p));
}

/* A view's elements of one group, in the order of the scan. */
typedef struct {
    char *first;
    int64_t stride;
} line;

static line line_of(const tm_scan_call *scan, const tm_view *view, const int64_t *group) {
    if (!tm_is_given(view) || view->count == 0)
        return (line){scan->y.data}; /* never read */
    char *first = view->data + tm_offset_of(view->rank, view->strides, group);
    int64_t stride = view->strides[scan->axis];
    return scan->flags & TM_SCAN_REVERSE ? (line){first + (view->shape[scan->axis] - 1) * stride, -stride}
                                         : (line){first, stride};
}

static void scan_group(const tm_scan_call *scan, const int64_t *group) {
    const line x = line_of(scan, &scan->x, group), y = line_of(scan, &scan->y, group),
               factors = line_of(scan, &scan->factors, group);
    prefix p = empty_prefix(scan->op);
    if (tm_is_given(&scan->start))
        p.value = tm_read_element(scan->start.dtype, line_of(scan, &scan->start, group).first);
    int64_t written = 0;
    if (tm_has_every_prefix(scan))
        write_result(scan, &p, y.first + written++ * y.stride);
    for (int64_t i = 0; i < scan->x.shape[scan->axis]; i++) {
        const prefix before = p;
        extend(scan, &p, x.first + i * x.stride, factors.first + i * factors.stride);
        write_result(scan, scan->flags & TM_SCAN_EXCLUSIVE ? &before : &p, y.first + written++ * y.stride);
    }
}

void tm_reference_scan(const tm_call *call, tm_failures *failures) {
    const tm_scan_call *scan = (const tm_scan_call *)call;
    int64_t groups[TM_MAX_RANK], group[TM_MAX_RANK] = {0};
    memcpy(groups, scan->y.shape, sizeof groups);
    groups[scan->axis] = 1;
    do
        scan_group(scan, group);
    while (tm_next_index(scan->y.rank, groups, group));
}
