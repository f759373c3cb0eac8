/* The geometry of a case. */
#include "case.h"

#include "indices.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { KEPT_OFFSET = 256 }; /* a cut view's offset is kept modulo this, for its alignment */

void append_case(case_list *list, const bench_case *c) {
    list->items = realloc(list->items, (list->count + 1) * sizeof *c); /* NOLINT: failure ends the program */
    if (!list->items) {
        perror("tm-bench");
        exit(EXIT_FAILURE);
    }
    list->items[list->count++] = *c;
}

bool lists_axis(const bench_case *c, int axis) {
    for (int i = 0; i < c->axis_count; i++)
        if (c->axes[i] == axis)
            return true;
    return false;
}

void make_dense(placement *p) {
    int64_t stride = 1;
    for (int axis = p->rank - 1; axis >= 0; axis--) {
        p->strides[axis] = stride;
        stride *= p->shape[axis];
    }
}

bool is_dense(const placement *p) {
    placement dense = *p;
    make_dense(&dense);
    return memcmp(dense.strides, p->strides, sizeof p->strides) == 0;
}

static tm_dtype result_dtype(const bench_case *c) {
    tm_dtype dtype = c->x.dtype;
    if (c->op.to)
        return c->op.to;
    if (finds_position(c))
        return TM_I64;
    if (c->op.kind == OP_ANY || c->op.kind == OP_ALL)
        return TM_BOOL;
    if (dtype == TM_C64 || dtype == TM_C128)
        return !c->op.norm ? dtype : dtype == TM_C64 ? TM_F32 : TM_F64;
    if (dtype <= TM_F64 || is_copy(c) || moves_slices(c) || c->op.kind == OP_MIN || c->op.kind == OP_MAX ||
        c->op.kind == OP_CUMMIN || c->op.kind == OP_CUMMAX)
        return dtype;
    return (c->op.kind == OP_SUM && !c->op.has[IN_WEIGHTS]) || is_scan(c) ? TM_I64 : TM_F32;
}

void derive_output(bench_case *c) {
    placement y = {.dtype = result_dtype(c)};
    for (int axis = 0; axis < c->x.rank; axis++) {
        if (is_permutation(c))
            y.shape[y.rank++] = c->x.shape[c->axes[axis]];
        else if (c->op.kind == OP_BROADCAST || is_scan(c) || moves_slices(c) || !lists_axis(c, axis))
            y.shape[y.rank++] = c->x.shape[axis];
        else if (c->op.mean_length)
            y.shape[y.rank++] = offset_count(c) - 1;
    }
    for (int i = 0; c->op.kind == OP_BROADCAST && i < c->axis_count; i++)
        c->x.shape[c->axes[i]] = 1;
    make_dense(&y);
    c->y = y;
}

/* Of the field with that number, or of the struct's end. */
static int64_t field_start(const bench_case *c, int field) {
    int64_t start = 0;
    for (int output = 0; output <= field && output < MOST_OUTPUTS; output++) {
        const int64_t size = (int64_t)tm_dtype_size(output_dtype(c, output));
        start = (start + size - 1) / size * size + (output < field ? size : 0);
    }
    return start;
}

int64_t struct_bytes(const bench_case *c) {
    return field_start(c, MOST_OUTPUTS); /* the last field, the count, is the widest */
}

placement output_placement(const bench_case *c, int output) {
    placement p = c->y;
    p.dtype = output_dtype(c, output);
    if (c->op.writes_structs) {
        const int64_t size = (int64_t)tm_dtype_size(p.dtype);
        for (int axis = 0; axis < p.rank; axis++)
            p.strides[axis] *= struct_bytes(c) / size;
        p.offset = field_start(c, output) / size;
    }
    return p;
}

placement other_placement(const bench_case *c, other_input input) {
    const placement *model = input == IN_CENTER || input == IN_SPREAD ? &c->y : &c->x;
    placement p = *model;
    p.dtype = input == IN_Z ? p.dtype : input == IN_WHERE ? TM_BOOL : c->x.dtype == TM_F64 ? TM_F64 : TM_F32;
    p.dtype = input == IN_WEIGHTS && c->op.kind == OP_MERGE ? TM_I64 : p.dtype;
    p.offset = 0;
    for (int axis = 0; axis < p.rank; axis++) {
        p.strides[axis] = !(c->op.repeats[input] >> axis & 1);
        for (int inner = 0; inner < p.rank; inner++) {
            int64_t ahead = llabs(model->strides[axis]) - llabs(model->strides[inner]);
            if ((ahead > 0 || (ahead == 0 && inner > axis)) && !(c->op.repeats[input] >> inner & 1))
                p.strides[axis] *= p.shape[inner];
        }
    }
    return p;
}

/* Of the axes whose strides are shorter than `stride` in `order`, the elements from the first to the last. */
static double span_within(const placement *p, const placement *order, int64_t stride) {
    int64_t span = 1;
    for (int axis = 0; axis < p->rank; axis++)
        if (llabs(order->strides[axis]) < llabs(stride))
            span += (p->shape[axis] - 1) * llabs(p->strides[axis]);
    return (double)span;
}

/* How many elements the tensor extends from its first one: forwards for direction 1, backwards for -1. */
static int64_t reach(const placement *p, int direction) {
    int64_t count = 0;
    for (int axis = 0; axis < p->rank; axis++)
        count += p->strides[axis] * direction > 0 ? (p->shape[axis] - 1) * llabs(p->strides[axis]) : 0;
    return count;
}

/* Each stride shrinks as what it steps over did, so gaps and overlaps keep their share. A round settles one
 * more axis. */
static void shrink_strides(placement *cut, const placement *whole) {
    for (int round = 0; round < cut->rank; round++) {
        for (int axis = 0; axis < cut->rank; axis++) {
            const int64_t stride = whole->strides[axis];
            const double share = (double)stride / span_within(whole, whole, stride);
            cut->strides[axis] =
                (int64_t)copysign(ceil(fabs(share) * span_within(cut, whole, stride)), share);
        }
    }
    cut->offset = reach(cut, -1) + (whole->offset - reach(whole, -1)) % KEPT_OFFSET;
}

void shrink_case(bench_case *c, int64_t most_elements) {
    bool dense = is_dense(&c->x), shrunk = false;
    placement x = c->x;
    if (c->op.kind == OP_BROADCAST)
        memcpy(x.shape, c->y.shape, sizeof x.shape);
    for (; element_count(&x) > most_elements; shrunk = true) {
        int longest = 0;
        for (int axis = 1; axis < x.rank; axis++)
            longest = x.shape[axis] > x.shape[longest] ? axis : longest;
        x.shape[longest] = (x.shape[longest] + 1) / 2;
    }
    if (!shrunk)
        return;
    const placement whole = c->x;
    c->x = x;
    derive_output(c);
    shrink_strides(&c->x, &whole);
    if (dense)
        make_dense(&c->x);
}

int64_t element_count(const placement *p) {
    int64_t count = 1;
    for (int axis = 0; axis < p->rank; axis++)
        count *= p->shape[axis];
    return count;
}

int64_t buffer_bytes(const placement *p) {
    return (p->offset + reach(p, 1) + 1) * (int64_t)tm_dtype_size(p->dtype);
}
