/* The right answers of scans, with the bounds of docs/scans.md. It shares no code with either backend. */
#include "cases.h"
#include "core/dtype.h"
#include "cpu/element.h"

#include <math.h>
#include <stdlib.h>

typedef struct {
    long double value, lost;
    long double magnitude; /* the same of absolute values; for logsumexp, the greatest element */
    long double exponent;  /* of a product */
    uint64_t wrapped;
    int64_t count;
} running;

static void add(running *r, long double x) {
    long double sum = r->value + x;
    if (isfinite(sum))
        r->lost += fabsl(x) > fabsl(r->value) ? x - sum + r->value : r->value - sum + x;
    r->value = sum;
}

static void take(int op, running *r, long double x, long double factor) {
    r->count++;
    if (op == OP_SCAN_SUM) {
        add(r, x);
        r->magnitude += fabsl(x);
    } else if (op == OP_SCAN_PRODUCT) {
        r->value *= x;
        if (isnormal(r->value)) {
            r->exponent += logbl(r->value);
            r->value = scalbnl(r->value, -ilogbl(r->value));
        }
    } else if (op == OP_RECURRENCE) {
        r->value = factor * r->value + x;
        r->magnitude = fabsl(factor) * r->magnitude + fabsl(x);
    } else if (op == OP_SCAN_LOGSUMEXP) {
        if (x > r->magnitude)
            *r = (running){(r->value + r->lost) * expl(r->magnitude - x), 0, x};
        add(r, isinf(x) && x == r->magnitude ? 1 : expl(x - r->magnitude));
    } else if (!isnan(r->value)) {
        bool is_below = x < r->value || (x == r->value && signbit(x)),
             is_above = x > r->value || (x == r->value && !signbit(x));
        r->value = isnan(x) || (op == OP_SCAN_MIN ? is_below : is_above) ? x : r->value;
    }
}

static void record(const test_case *c, const running *r, tm_dtype y_dtype, expectation *e, int64_t index) {
    char *answer = e->values + (size_t)index * tm_dtype_size(e->dtype);
    long double value = r->value, slack = 0;
    if (c->op == OP_SCAN_SUM) {
        value += r->lost;
        slack = 0x1p-44 * r->magnitude;
    } else if (c->op == OP_SCAN_PRODUCT) {
        value = scalbnl(value, (int)fminl(fmaxl(r->exponent, -2000), 2000));
        slack = 0x1p-52 * (long double)r->count * fabsl(value);
    } else if (c->op == OP_SCAN_LOGSUMEXP) {
        value = r->magnitude + logl(value + r->lost);
        slack = c->dtype == TM_F64 || y_dtype == TM_F64 ? 0x1p-44 : 0x1p-18;
    } else if (c->op == OP_RECURRENCE) {
        slack = 0x1p-51 * (long double)r->count * r->magnitude;
    }
    if (e->slack)
        e->slack[index] = (double)slack;
    if (c->op <= OP_SCAN_PRODUCT && !tm_dtype_is_floating(y_dtype))
        tm_write_wrapped(y_dtype, answer, r->wrapped);
    else
        tm_write_element(e->dtype, answer, value);
}

static running start_of(int op, long double start) {
    switch (op) {
    case OP_SCAN_PRODUCT: return (running){1, .wrapped = 1};
    case OP_SCAN_MIN: return (running){INFINITY};
    case OP_SCAN_MAX: return (running){-INFINITY};
    case OP_SCAN_LOGSUMEXP: return (running){.magnitude = -INFINITY};
    default: return (running){start, .magnitude = fabsl(start)};
    }
}

static int64_t *list_repeated_offsets(buffer_layout layout, const buffer_layout *x) {
    for (int axis = 0; axis < x->rank; axis++) {
        layout.strides[axis] *= layout.shape[axis] > 1;
        layout.shape[axis] = x->shape[axis];
    }
    layout.count = x->count;
    return list_offsets(&layout);
}

void expect_scan(const test_case *c, const case_layout *layout, char *const *inputs, expectation *answers) {
    const buffer_layout *x = &layout->inputs[SCAN_X], *y = layout->outputs;
    bool is_extreme = c->op == OP_SCAN_MIN || c->op == OP_SCAN_MAX;
    bool is_exact = !tm_dtype_is_floating(y->dtype) ||
                    (is_extreme && (x->element_size < 8 || tm_dtype_is_floating(x->dtype)));
    *answers = start_expectation(y, !is_exact);
    int64_t *offsets = list_offsets(x), *factors = list_repeated_offsets(layout->inputs[SCAN_FACTORS], x),
            *starts = list_offsets(&layout->inputs[SCAN_START]);
    int64_t pitch = scan_pitch(c), length = x->shape[scan_axis(c)], y_length = y->shape[scan_axis(c)];
    bool reverses = c->scan_flags & TM_SCAN_REVERSE,
         lags = c->scan_flags & TM_SCAN_EXCLUSIVE || y_length > length;
    for (int64_t group = 0; y->count > 0 && group < y->count / y_length; group++) {
        running r = start_of(
            c->op, c->start_dtype ? tm_read_element(c->start_dtype, inputs[SCAN_START] + starts[group]) : 0);
        for (int64_t i = 0, taken = 0; i < y_length; i++) {
            for (; taken < i + !lags; taken++) {
                int64_t index = (group / pitch * length + (reverses ? length - 1 - taken : taken)) * pitch +
                                group % pitch;
                const char *element = inputs[SCAN_X] + offsets[index];
                long double value = tm_read_element(c->dtype, element);
                uint64_t bits =
                    tm_dtype_is_floating(c->dtype) ? 0 : (uint64_t)tm_read_integer(c->dtype, element);
                r.wrapped = c->op == OP_SCAN_SUM ? r.wrapped + bits : r.wrapped * bits;
                if (c->op == OP_RECURRENCE)
                    take(c->op, &r, value, tm_read_element(c->dtype, inputs[SCAN_FACTORS] + factors[index]));
                else if (!isnan(value) || !(c->scan_flags & TM_SCAN_SKIP_NAN))
                    take(c->op, &r, value, 1);
            }
            record(c, &r, y->dtype, answers,
                   (group / pitch * y_length + (reverses ? y_length - 1 - i : i)) * pitch + group % pitch);
        }
    }
    free(offsets);
    free(factors);
    free(starts);
}
