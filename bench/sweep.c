#include "sweep.h"

#include "random.h"
#include "traffic.h"

#include <inttypes.h>
#include <math.h>

#define PICK(state, array) (array)[random_below(state, sizeof(array) / sizeof *(array))]

const char *const sweep_names[SWEEP_KINDS] = {"reductions", "permutations", "statistics", "scans",
                                              "conversions"};

static const double least_bytes = 100e6, most_bytes = 500e6;

static double fraction(uint64_t *state) {
    return (double)random_below(state, 1 << 30) / (1 << 30);
}

static bool chance(uint64_t *state, double probability) {
    return fraction(state) < probability;
}

static int64_t next_prime(int64_t n) {
    for (int64_t factor = 2; factor * factor <= n; factor++) {
        if (n % factor == 0) {
            n++;
            factor = 1;
        }
    }
    return n;
}

/* A size near the wanted one: odd, prime, a power of two, a multiple of 8, or as it comes. */
static int64_t styled_size(uint64_t *state, double wanted) {
    int64_t size = wanted < 2 ? 2 : (int64_t)wanted;
    switch (random_below(state, 5)) {
    case 0: return size | 1;
    case 1: return next_prime(size);
    case 2: return (int64_t)exp2(round(log2((double)size)));
    case 3: return (size + 7) / 8 * 8;
    default: return size;
    }
}

/* A quarter of the axes are tiny; the others share the remaining elements at random. */
static void choose_shape(uint64_t *state, placement *x, tm_dtype widest) {
    double left =
        (least_bytes + fraction(state) * (most_bytes - least_bytes)) / (double)tm_dtype_size(widest);
    int order[TM_MAX_RANK] = {0};
    random_order(state, x->rank, order);
    for (int i = 0; i < x->rank; i++) {
        int remaining = x->rank - i;
        int64_t size = remaining == 1 ? styled_size(state, left)
                       : chance(state, 0.25)
                           ? 2 + random_below(state, 4)
                           : styled_size(state, pow(left, (0.4 + 1.2 * fraction(state)) / remaining));
        x->shape[order[i]] = size;
        left /= (double)size;
    }
}

/* Places the tensor in a parent that is a little larger on some axes, whose axes run in the given order. */
static void crop(uint64_t *state, placement *p, const int *order, double probability) {
    int64_t stride = 1;
    for (int left = p->rank; left > 0; left--) {
        int axis = order[left - 1];
        int64_t margin = left > 1 && chance(state, probability)
                             ? 1 + random_below(state, 1 + (p->shape[axis] > 64 ? 16 : p->shape[axis] / 4))
                             : 0;
        p->strides[axis] = stride;
        p->offset += random_below(state, margin + 1) * stride;
        stride *= p->shape[axis] + margin;
    }
}

static void choose_view(uint64_t *state, placement *p, double probability, bool is_input) {
    int order[TM_MAX_RANK] = {0, 1, 2, 3, 4, 5, 6, 7};
    if (is_input && chance(state, 0.1))
        random_order(state, p->rank, order);
    crop(state, p, order, chance(state, probability) ? 0.5 : 0);
    if (chance(state, probability))
        p->offset += 1 + random_below(state, 15);
    if (is_input && chance(state, 0.1)) {
        int64_t axis = random_below(state, p->rank);
        p->offset += (p->shape[axis] - 1) * p->strides[axis];
        p->strides[axis] = -p->strides[axis];
    }
}

static void choose_axes(uint64_t *state, bench_case *c) {
    int64_t subset = 1 + random_below(state, (1 << c->x.rank) - 1);
    for (int axis = 0; axis < c->x.rank; axis++)
        if (subset >> axis & 1)
            c->axes[c->axis_count++] = axis;
}

static void choose_reduction(uint64_t *state, bench_case *c) {
    static const operation_kind ops[] = {OP_SUM, OP_MEAN, OP_MIN, OP_MAX, OP_MOMENTS};
    static const tm_dtype dtypes[] = {TM_F16, TM_BF16, TM_F32, TM_F64, TM_U8, TM_I32, TM_I64};
    c->op.kind = PICK(state, ops);
    c->x.dtype = PICK(state, dtypes);
    choose_axes(state, c);
}

/* Half of the other inputs are broadcast along some axes. */
static void choose_statistic(uint64_t *state, bench_case *c) {
    static const operation_kind ops[] = {OP_SUM,     OP_MEAN,       OP_MOMENTS, OP_SUMMARY,
                                         OP_DOT,     OP_COVARIANCE, OP_NORM,    OP_DISTANCE,
                                         OP_PRODUCT, OP_LOGSUMEXP,  OP_ANY};
    static const tm_dtype dtypes[] = {TM_F16, TM_BF16, TM_F32, TM_F32, TM_F64, TM_F64, TM_I16};
    operation *op = &c->op;
    *op = plain_operation(PICK(state, ops));
    do
        c->x.dtype = op->kind == OP_ANY && chance(state, 0.5) ? TM_BOOL : PICK(state, dtypes);
    while (c->x.dtype == TM_I16 && !may_select(op->kind));
    if (op->norm)
        op->norm = (tm_norm)(TM_NORM_L1 + random_below(state, TM_NORM_RMS));
    if (may_select(op->kind)) {
        int64_t inputs = 1 + random_below(state, 3);
        op->has[IN_WHERE] = inputs & 1;
        op->has[IN_WEIGHTS] = inputs & 2;
        op->skips_nan = chance(state, 0.25);
        op->has_missing = chance(state, 0.25);
    }
    for (int input = 0; input < OTHER_INPUTS; input++)
        if (op->has[input] && chance(state, 0.5))
            op->repeats[input] = (unsigned)random_below(state, 1 << c->x.rank);
    choose_axes(state, c);
}

static void choose_permutation(uint64_t *state, bench_case *c) {
    static const tm_dtype dtypes[] = {TM_U8, TM_F16, TM_F32, TM_F64, TM_C128};
    c->op.kind = OP_TRANSPOSE;
    c->x.dtype = PICK(state, dtypes);
    c->axis_count = c->x.rank;
    random_order(state, c->x.rank, c->axes);
}

/* Half are sums. The last three operators take only the first four types. */
static void choose_scan(uint64_t *state, bench_case *c) {
    static const operation_kind ops[] = {OP_CUMMIN, OP_CUMMAX, OP_CUMPROD, OP_LOGCUMSUMEXP, OP_RECURRENCE};
    static const tm_dtype dtypes[] = {TM_F16, TM_BF16, TM_F32, TM_F64, TM_U8, TM_I32, TM_I64};
    c->op = plain_operation(chance(state, 0.5) ? OP_CUMSUM : PICK(state, ops));
    bool takes_integers = c->op.kind == OP_CUMSUM || c->op.kind == OP_CUMMIN || c->op.kind == OP_CUMMAX;
    c->x.dtype = takes_integers ? PICK(state, dtypes) : dtypes[random_below(state, 4)];
    c->axes[c->axis_count++] = (int)random_below(state, c->x.rank);
}

static tm_dtype random_real_dtype(uint64_t *state) {
    tm_dtype dtype = (tm_dtype)(TM_F16 + random_below(state, TM_U64 + 1));
    return dtype > TM_U64 ? TM_BOOL : dtype;
}

/* Any two real types. A third are scaled, and a fifth have a center and a spread along one axis. */
static void choose_conversion(uint64_t *state, bench_case *c) {
    choose_permutation(state, c);
    c->op = plain_operation(OP_CONVERT);
    c->x.dtype = random_real_dtype(state);
    do
        c->op.to = random_real_dtype(state);
    while (c->op.to == c->x.dtype);
    c->op.is_scaled = chance(state, 1.0 / 3);
    if (!chance(state, 0.2))
        return;
    c->op.has[IN_CENTER] = c->op.has[IN_SPREAD] = true;
    c->op.repeats[IN_CENTER] = c->op.repeats[IN_SPREAD] =
        ((1U << c->x.rank) - 1) ^ 1U << random_below(state, c->x.rank);
    c->group = format_phrase("adjusted");
}

static bool widens(const bench_case *c) {
    return tm_dtype_size(c->op.to) > tm_dtype_size(c->x.dtype);
}

int64_t swept_bytes(const bench_case *c) {
    return widens(c) ? bytes_written(c) : bytes_read(c);
}

bench_case sweep_case(sweep_kind kind, uint64_t seed, int index) {
    static void (*const choose[SWEEP_KINDS])(uint64_t *, bench_case *) = {
        choose_reduction, choose_permutation, choose_statistic, choose_scan, choose_conversion};
    uint64_t state = scramble(scramble(seed) + 2 * (uint64_t)index + kind % 2 + ((uint64_t)kind / 2 << 32));
    bool permutes = kind == SWEEP_PERMUTATIONS || kind == SWEEP_CONVERSIONS;
    bench_case chosen = {.name = format_phrase("random-%" PRIu64 "-%d", seed, index),
                         .group = format_phrase("%s", sweep_names[kind]),
                         .x.rank =
                             (int)(permutes ? 2 + random_below(&state, 7) : 1 + random_below(&state, 8))};
    choose[kind](&state, &chosen);
    for (;;) {
        bench_case c = chosen;
        choose_shape(&state, &c.x, widens(&c) ? c.op.to : c.x.dtype);
        choose_view(&state, &c.x, 0.25, true);
        derive_output(&c);
        if (permutes)
            choose_view(&state, &c.y, 0.1, false);
        if (permutes && !is_dense(&c.y))
            c.group = format_phrase("gapped-outputs");
        if ((double)swept_bytes(&c) >= least_bytes && (double)swept_bytes(&c) <= most_bytes)
            return c;
    }
}
