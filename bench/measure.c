#include "measure.h"

#include "indices.h"
#include "traffic.h"

#include <stdlib.h>

enum { ALIGNMENT = 256, MOST_SETS = 100 };

/* Calls rotate among several sets of buffers, so that none finds its data in the cache. */
typedef struct {
    const machine *machine;
    const bench_case *c;
    int sets, stream_variant;
    traffic least;
    int64_t x_bytes, y_bytes; /* of one buffer; the first holds every input */
    placement others[OTHER_INPUTS], outputs[MOST_OUTPUTS];
    int64_t other_starts[OTHER_INPUTS];
    int64_t offset_count, index_count, indices_start; /* the offsets come first */
    char *x, *y;
} rig;

static char *x_buffer(const rig *r, int index) {
    return r->x + index % r->sets * r->x_bytes;
}

static int64_t *offsets_in(const rig *r, int index) {
    return (int64_t *)(x_buffer(r, index) + r->indices_start);
}

static char *y_buffer(const rig *r, int index, int output) {
    return r->y +
           (index % r->sets * output_count(r->c) + (r->c->op.writes_structs ? 0 : output)) * r->y_bytes;
}

static tm_tensor tensor_in(char *buffer, const placement *p) {
    return (tm_tensor){.data = buffer + p->offset * (int64_t)tm_dtype_size(p->dtype),
                       .dtype = p->dtype,
                       .rank = p->rank,
                       .shape = p->shape,
                       .strides = p->strides};
}

/* A call with its tensors at hand. */
typedef struct {
    const rig *rig;
    tm_tensor x, others[OTHER_INPUTS], y[MOST_OUTPUTS], offsets, indices;
} described_call;

static described_call describe_call(const rig *r, int index) {
    described_call call = {r, tensor_in(x_buffer(r, index), &r->c->x)};
    for (int input = 0; input < OTHER_INPUTS; input++)
        call.others[input] = tensor_in(x_buffer(r, index) + r->other_starts[input], &r->others[input]);
    for (int output = 0; output < output_count(r->c); output++)
        call.y[output] = tensor_in(y_buffer(r, index, output), &r->outputs[output]);
    call.offsets = (tm_tensor){{offsets_in(r, index)}, TM_I64, 1, &r->offset_count};
    call.indices = (tm_tensor){{offsets_in(r, index) + r->offset_count}, TM_I64, 1, &r->index_count};
    return call;
}

static tm_status summarize(const described_call *call) {
    static const double missing = MISSING_VALUE;
    const bench_case *c = call->rig->c;
    const tm_tensor *y = call->y;
    tm_summary s = {sizeof s, .skip_nan = c->op.skips_nan,
                    .where = c->op.has[IN_WHERE] ? &call->others[IN_WHERE] : NULL,
                    .weights = c->op.has[IN_WEIGHTS] ? &call->others[IN_WEIGHTS] : NULL,
                    .missing = c->op.has_missing ? &missing : NULL};
    const tm_tensor **const fields[MOST_OUTPUTS] = {c->op.kind == OP_SUM   ? &s.sum
                                                    : c->op.kind == OP_MIN ? &s.min
                                                    : c->op.kind == OP_MAX ? &s.max
                                                                           : &s.mean,
                                                    &s.variance,
                                                    &s.deviation,
                                                    &s.sum,
                                                    &s.min,
                                                    &s.max,
                                                    &s.count};
    for (int output = 0; output < output_count(c); output++)
        *fields[output] = &y[output];
    if (c->op.mean_length)
        return tm_summarize_segments(call->rig->machine->context, &call->x, c->axes[0], &call->offsets,
                                     c->op.has_order ? &call->indices : NULL, &s);
    return tm_summarize(call->rig->machine->context, &call->x, c->axis_count, c->axes, &s);
}

static tm_status convert(const described_call *call) {
    static const double scale = SCALE_VALUE, offset = OFFSET_VALUE, missing = MISSING_VALUE;
    const bench_case *c = call->rig->c;
    return tm_convert(call->rig->machine->context, &call->x, c->axes,
                      TM_SCALING(.center = c->op.has[IN_CENTER] ? &call->others[IN_CENTER] : NULL,
                                 .spread = c->op.has[IN_SPREAD] ? &call->others[IN_SPREAD] : NULL,
                                 .scale = c->op.is_scaled ? &scale : NULL,
                                 .offset = c->op.is_scaled ? &offset : NULL,
                                 .missing = c->op.has_missing ? &missing : NULL),
                      call->y);
}

static bool selects(const operation *op) {
    return may_select(op->kind) &&
           (op->skips_nan || op->has_missing || op->has[IN_WHERE] || op->has[IN_WEIGHTS]);
}

static unsigned scan_flags(const operation *op) {
    return (op->is_exclusive ? TM_SCAN_EXCLUSIVE : 0) | (op->is_reversed ? TM_SCAN_REVERSE : 0) |
           (op->skips_nan ? TM_SCAN_SKIP_NAN : 0);
}

static tm_status try_call(const described_call *call) {
    const bench_case *c = call->rig->c;
    tm_context *context = call->rig->machine->context;
    const tm_tensor *x = &call->x, *z = &call->others[IN_Z], *y = call->y;
    if (c->op.kind == OP_CONVERT)
        return convert(call);
    if (c->op.kind == OP_SUMMARY || selects(&c->op) || c->op.mean_length)
        return summarize(call);
    switch (c->op.kind) {
    case OP_SUM: return tm_reduce_sum(context, x, c->axis_count, c->axes, y);
    case OP_MEAN: return tm_reduce_mean(context, x, c->axis_count, c->axes, y);
    case OP_MIN: return tm_reduce_min(context, x, c->axis_count, c->axes, y);
    case OP_MAX: return tm_reduce_max(context, x, c->axis_count, c->axes, y);
    case OP_MOMENTS: return tm_moments(context, x, c->axis_count, c->axes, 0, &y[OUT_MEAN], &y[OUT_VARIANCE]);
    case OP_ARGMIN: return tm_reduce_argmin(context, x, c->axis_count, c->axes, NULL, y);
    case OP_ARGMAX: return tm_reduce_argmax(context, x, c->axis_count, c->axes, NULL, y);
    case OP_DOT: return tm_reduce_dot(context, x, z, c->axis_count, c->axes, y);
    case OP_COVARIANCE: return tm_covariance(context, x, z, c->axis_count, c->axes, 0, y, NULL);
    case OP_NORM: return tm_reduce_norm(context, x, c->axis_count, c->axes, c->op.norm, y);
    case OP_DISTANCE: return tm_reduce_distance(context, x, z, c->axis_count, c->axes, c->op.norm, y);
    case OP_PRODUCT: return tm_reduce_product(context, x, c->axis_count, c->axes, y);
    case OP_LOGSUMEXP: return tm_reduce_logsumexp(context, x, c->axis_count, c->axes, y);
    case OP_ANY: return tm_reduce_any(context, x, c->axis_count, c->axes, y);
    case OP_ALL: return tm_reduce_all(context, x, c->axis_count, c->axes, y);
    case OP_MERGE:
        return tm_summary_merge(context,
                                TM_SUMMARY(.count = &call->others[IN_WEIGHTS], .mean = x, .variance = z),
                                TM_SUMMARY(.mean = &y[OUT_MEAN], .variance = &y[OUT_VARIANCE]));
    case OP_TRANSPOSE: return tm_transpose(context, x, c->axes, y);
    case OP_BROADCAST: return tm_broadcast(context, x, y);
    case OP_GATHER: return tm_gather(context, x, c->axes[0], &call->indices, y);
    case OP_SCATTER: return tm_scatter(context, x, c->axes[0], &call->indices, y);
    case OP_RECURRENCE: return tm_recurrence(context, z, x, NULL, c->axes[0], scan_flags(&c->op), y);
    default:
        return tm_scan(context, (tm_scan_operator)(TM_SCAN_SUM + c->op.kind - OP_CUMSUM), x, c->axes[0],
                       scan_flags(&c->op), y);
    }
}

static void call_described(const void *state, int index) {
    require_ok(try_call(state));
}

/* A change of the context's settings makes it plan afresh, as for a shape that it has not seen. */
static void call_unplanned(const void *state, int index) {
    const described_call *call = state;
    const machine *m = call->rig->machine;
    if (index % 2)
        require_ok(tm_context_set_accumulation(
            m->context, m->accumulation == TM_ACCUMULATE_WIDE ? TM_ACCUMULATE_FAST : TM_ACCUMULATE_WIDE));
    call_described(call, index);
    require_ok(tm_context_set_accumulation(m->context, m->accumulation));
}

static void call_library(const void *state, int index) {
    const described_call call = describe_call(state, index);
    call_described(&call, index);
}

static void call_stream(const void *state, int index) {
    const rig *r = state;
    r->machine->stream(r->stream_variant, x_buffer(r, index), r->least.read, y_buffer(r, index, 0),
                       r->least.written);
}

/* CUB takes dense rows: the reduced axes are the last ones. It scans only one row, and has segments
 * only of a vector. */
static bool cub_can_run(const bench_case *c) {
    if (c->op.kind == OP_CUMSUM)
        return c->x.rank == 1 && c->x.dtype <= TM_F64 && is_dense(&c->x) && !scan_flags(&c->op);
    bool can = c->op.kind <= OP_MAX && !selects(&c->op) && c->axis_count > 0 && is_dense(&c->x);
    for (int i = 0; i < c->axis_count; i++)
        can &= c->op.mean_length ? c->x.rank == 1 && !c->op.has_order : c->axes[i] >= c->y.rank;
    return can && tm_dtype_size(c->y.dtype) >= tm_dtype_size(c->x.dtype);
}

static void call_cub(const void *state, int index) {
    const rig *r = state;
    int64_t rows = is_scan(r->c) ? 1 : element_count(&r->c->y);
    r->machine->cub(r->c->op.kind, r->c->x.dtype, tensor_in(x_buffer(r, index), &r->c->x).data, rows,
                    element_count(&r->c->x) / rows, r->offset_count ? offsets_in(r, index) : NULL,
                    y_buffer(r, index, 0));
}

static void add_axis(walk *w, int64_t size, int64_t stride) {
    w->shape[w->rank] = size;
    w->strides[w->rank++] = stride;
    w->count *= size;
}

/* The axis of the segments or indices is among the groups' too, where it moves no input. */
static void add_indexed_axis(const rig *r, int axis, walk *groups) {
    if (is_indexed(r->c) && axis == r->c->axes[0])
        add_axis(groups, r->c->y.shape[axis], 0);
}

static probed_indices probe_indices(const rig *r) {
    probed_indices indices = {r->offset_count ? offsets_in(r, 0) : NULL,
                              r->index_count ? offsets_in(r, 0) + r->offset_count : NULL, 1, 1};
    for (int axis = r->c->axes[0]; is_indexed(r->c) && axis < r->c->y.rank; axis++)
        *(axis == r->c->axes[0] ? &indices.size : &indices.inner_count) *= r->c->y.shape[axis];
    return indices;
}

static probe make_probe(const rig *r) {
    const bench_case *c = r->c;
    probe p = {.op = c->op.kind,
               .norm = c->op.norm,
               .has_missing = c->op.has_missing,
               .is_scaled = c->op.is_scaled,
               .is_exclusive = c->op.is_exclusive,
               .is_reversed = c->op.is_reversed,
               .x_dtype = c->x.dtype,
               .y_dtype = c->y.dtype,
               .element_size = (int)tm_dtype_size(c->x.dtype),
               .x = x_buffer(r, 0),
               .groups = {.count = 1, .offset = c->x.offset},
               .positions = {.count = 1},
               .outputs = {.count = 1, .offset = c->y.offset},
               .indices = probe_indices(r)};
    for (int axis = 0; axis < c->x.rank; axis++) {
        add_indexed_axis(r, axis, &p.groups);
        if (is_permutation(c))
            add_axis(&p.groups, c->y.shape[axis], c->x.strides[c->axes[axis]]);
        else if (c->op.kind == OP_BROADCAST)
            add_axis(&p.groups, c->y.shape[axis], lists_axis(c, axis) ? 0 : c->x.strides[axis]);
        else
            add_axis(lists_axis(c, axis) ? &p.positions : &p.groups, c->x.shape[axis], c->x.strides[axis]);
    }
    for (int input = 0; input < OTHER_INPUTS; input++) {
        p.others[input] = (probed_input){c->op.has[input] ? p.x + r->other_starts[input] : NULL,
                                         r->others[input].dtype,
                                         {.count = 1},
                                         {.count = 1}};
        for (int axis = 0; axis < c->x.rank; axis++) {
            add_indexed_axis(r, axis, &p.others[input].groups);
            add_axis(lists_axis(c, axis) && !is_copy(c) ? &p.others[input].positions
                                                        : &p.others[input].groups,
                     r->others[input].shape[axis], r->others[input].strides[axis]);
        }
    }
    p.output_step = c->y.strides[c->axes[0]];
    for (int output = 0; output < output_count(c); output++) {
        const placement *y = &r->outputs[output];
        const int64_t size = (int64_t)tm_dtype_size(y->dtype);
        p.y[output] = y_buffer(r, 0, output) + (y->offset - c->y.offset) * size;
        p.spacings[output] = c->op.writes_structs ? struct_bytes(c) / size : 1;
    }
    for (int axis = 0; axis < c->y.rank; axis++)
        if (!is_scan(c) || axis != c->axes[0])
            add_axis(&p.outputs, c->y.shape[axis], c->y.strides[axis]);
    return p;
}

static void upload_indices(const rig *r) {
    int64_t *indices = make_indices(r->c);
    for (int set = 0; set < r->sets; set++)
        require_ok(tm_upload(r->machine->context, offsets_in(r, set), indices,
                             (size_t)(r->offset_count + r->index_count) * sizeof *indices));
    free(indices);
}

static void run(rig *r, measurement *result) {
    const machine *m = r->machine;
    /* One sequence fills both, so that no output starts out as its answer. */
    m->fill(r->c->x.dtype, false, r->x, r->sets * (r->x_bytes + r->y_bytes * output_count(r->c)) / 8);
    for (other_input input = r->c->op.kind == OP_MERGE ? IN_Z : IN_WHERE; input < OTHER_INPUTS; input++)
        for (int set = 0; r->c->op.has[input] && set < r->sets; set++)
            m->fill(r->others[input].dtype, input != IN_WHERE && input != IN_CENTER,
                    x_buffer(r, set) + r->other_starts[input], (buffer_bytes(&r->others[input]) + 7) / 8);
    if (is_indexed(r->c))
        upload_indices(r);
    const described_call first = describe_call(r, 0);
    result->ran = try_call(&first) == TM_OK;
    if (!result->ran)
        return;
    require_ok(tm_describe_last_call(m->context, result->plan.text, sizeof result->plan.text));
    probe p = make_probe(r);
    result->wrong = m->count_wrong(&p);

    int calls = (m->least_calls + r->sets - 1) / r->sets * r->sets;
    result->time = m->time((series){call_library, r}, calls);
    for (r->stream_variant = 0; r->stream_variant < m->stream_variants; r->stream_variant++)
        result->limit = fmin(result->limit, m->time((series){call_stream, r}, calls));
    if (m->cub && cub_can_run(r->c))
        result->cub = m->time((series){call_cub, r}, calls);
    if (m->host_overhead) {
        result->host_overhead = m->host_overhead((series){call_described, &first});
        result->first_host_overhead = m->host_overhead((series){call_unplanned, &first});
    }
}

static int64_t aligned_bytes(const placement *p) {
    return (buffer_bytes(p) + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
}

measurement measure(const machine *m, const bench_case *c) {
    measurement result = {
        .time = NAN, .limit = NAN, .cub = NAN, .host_overhead = NAN, .first_host_overhead = NAN};
    placement widest = c->y;
    widest.dtype = c->op.kind == OP_SUMMARY ? TM_I64 : widest.dtype;
    rig r = {.machine = m, .c = c, .x_bytes = aligned_bytes(&c->x), .y_bytes = aligned_bytes(&widest)};
    for (other_input input = 0; input < OTHER_INPUTS; input++) {
        r.others[input] = other_placement(c, input);
        r.other_starts[input] = r.x_bytes;
        r.x_bytes += c->op.has[input] ? aligned_bytes(&r.others[input]) : 0;
    }
    for (int output = 0; output < output_count(c); output++)
        r.outputs[output] = output_placement(c, output);
    r.offset_count = offset_count(c);
    r.index_count = index_count(c);
    r.indices_start = r.x_bytes;
    if (is_indexed(c))
        r.x_bytes += aligned_bytes(&(placement){TM_I64, 1, {r.offset_count + r.index_count}, {1}});
    r.least = least_traffic(c);
    if (r.least.read > r.x_bytes) /* the plain kernel reads the outputs' sectors here too */
        r.x_bytes = aligned_bytes(&(placement){TM_U8, 1, {r.least.read}, {1}});
    int64_t moved = bytes_read(c) > bytes_written(c) ? bytes_read(c) : bytes_written(c);
    int64_t sets = moved > 2 * m->cold_bytes ? 1 : m->cold_bytes / moved + 1 + (moved > m->cold_bytes);
    r.sets = (int)(sets < MOST_SETS ? sets : MOST_SETS);

    void *memory;
    tm_status status =
        tm_alloc(m->context, (size_t)(r.sets * (r.x_bytes + r.y_bytes * output_count(c))), &memory);
    if (status == TM_OK) {
        r.x = memory;
        r.y = r.x + r.sets * r.x_bytes;
        run(&r, &result);
    }
    if (!result.ran)
        result.plan = format_phrase("%s", tm_last_error());
    require_ok(tm_free(m->context, memory));
    return result;
}
