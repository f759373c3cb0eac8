/* A case to and from the text of its fields. */
#include "case.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define REFUSE(...) (*problem = format_phrase(__VA_ARGS__), false)

/* Far more elements than any memory holds, and few enough that byte counts cannot overflow. */
static const double most_elements = 0x1p50;

const char *const field_names[FIELD_COUNT] = {"name", "group",   "op",     "dtype",       "shape",
                                              "axes", "strides", "offset", "out_strides", "out_offset"};

typedef struct {
    const char *const *fields;
    char separator;
} source;

static bool parse_list(source s, case_field field, int most, int64_t *values, int *count, phrase *problem) {
    const char gaps[] = {' ', s.separator, '\0'}, *next = s.fields[field];
    for (*count = 0; *(next += strspn(next, gaps)) != '\0'; ++*count) {
        char *end;
        errno = 0;
        int64_t value = strtoll(next, &end, 10);
        if (end == next || !strchr(gaps, *end) || errno == ERANGE || (double)value > most_elements ||
            (double)value < -most_elements)
            return REFUSE("%s is \"%.60s\", but takes only whole numbers below 2^50, in plain digits, with "
                          "%s between them",
                          field_names[field], s.fields[field], s.separator == ',' ? "commas" : "spaces");
        if (*count == most)
            return REFUSE("%s is \"%.60s\", but takes at most %d of these numbers", field_names[field],
                          s.fields[field], most);
        values[*count] = value;
        next = end;
    }
    return true;
}

static bool parse_shape(source s, placement *x, phrase *problem) {
    if (!parse_list(s, FIELD_SHAPE, TM_MAX_RANK, x->shape, &x->rank, problem))
        return false;
    double count = x->rank > 0;
    for (int axis = 0; axis < x->rank; axis++)
        count *= x->shape[axis] > 0 ? (double)x->shape[axis] : 0;
    if (count == 0 || count > most_elements)
        return REFUSE("shape is \"%.60s\", but needs 1 to 8 positive sizes with a product below 2^50",
                      s.fields[FIELD_SHAPE]);
    return true;
}

static bool parse_axes(source s, bench_case *c, phrase *problem) {
    int64_t axes[TM_MAX_RANK];
    int count, rank = c->x.rank;
    if (!parse_list(s, FIELD_AXES, TM_MAX_RANK, axes, &count, problem))
        return false;
    for (int i = 0; i < count; i++) {
        int64_t axis = axes[i] < 0 ? axes[i] + rank : axes[i];
        if (axis < 0 || axis >= rank || lists_axis(c, (int)axis))
            return REFUSE("axes is \"%.60s\", but must name distinct axes from 0 to %d", s.fields[FIELD_AXES],
                          rank - 1);
        c->axes[c->axis_count++] = (int)axis;
    }
    if (is_permutation(c) && count != rank)
        return REFUSE("axes is \"%.60s\", but a %s must list all %d", s.fields[FIELD_AXES],
                      c->op.kind == OP_CONVERT ? "conversion" : "transpose", rank);
    if (is_scan(c) && count != 1)
        return REFUSE("axes is \"%.60s\", but a scan must list one", s.fields[FIELD_AXES]);
    if (c->op.kind == OP_MERGE && (count != 1 || c->axes[0] != 0))
        return REFUSE("axes is \"%.60s\", but a merge's parts lie along axis 0", s.fields[FIELD_AXES]);
    if (is_indexed(c) && count != 1)
        return REFUSE("axes is \"%.60s\", but segments, gather and scatter take one", s.fields[FIELD_AXES]);
    if (c->op.order_entries > c->x.shape[c->axes[0]])
        return REFUSE("op has order:%" PRId64 ", but the axis has only %" PRId64 " slices",
                      c->op.order_entries, c->x.shape[c->axes[0]]);
    return true;
}

/* Reads the strides in `field` and the offset in the field after it. */
static bool parse_view(source s, case_field field, placement *p, phrase *problem) {
    int stride_count, offset_count;
    make_dense(p);
    if (!parse_list(s, field, TM_MAX_RANK, p->strides, &stride_count, problem) ||
        !parse_list(s, field + 1, 1, &p->offset, &offset_count, problem))
        return false;
    if (stride_count != 0 && stride_count != p->rank)
        return REFUSE("%s has %d numbers, but the tensor has %d axes", field_names[field], stride_count,
                      p->rank);
    double before = 0, after = 0;
    for (int axis = 0; axis < p->rank; axis++)
        *(p->strides[axis] < 0 ? &before : &after) +=
            (double)(p->shape[axis] - 1) * (double)llabs(p->strides[axis]);
    if (before + after > most_elements)
        return REFUSE("%s is \"%.60s\", which spans more than 2^50 elements", field_names[field],
                      s.fields[field]);
    if ((double)p->offset < before)
        return REFUSE("%s is %" PRId64
                      ", but must be at least %.0f for the tensor to start inside its buffer",
                      field_names[field + 1], p->offset, before);
    return true;
}

static bool parse_label(source s, case_field field, const char *otherwise, phrase *label, phrase *problem) {
    if (strlen(s.fields[field]) >= sizeof label->text)
        return REFUSE("%s is longer than %zu bytes", field_names[field], sizeof label->text - 1);
    *label = format_phrase("%s", *s.fields[field] ? s.fields[field] : otherwise);
    return true;
}

bool parse_case(const char *const fields[FIELD_COUNT], char separator, bench_case *c, phrase *problem) {
    source s = {fields, separator};
    *c = (bench_case){0};
    if (!parse_operation(fields[FIELD_OP], &c->op, problem) ||
        !parse_dtype("dtype", fields[FIELD_DTYPE], &c->x.dtype, problem) || !parse_shape(s, &c->x, problem) ||
        !parse_axes(s, c, problem))
        return false;
    for (int input = 0; input < OTHER_INPUTS; input++)
        if (c->op.repeats[input] >> c->x.rank)
            return REFUSE("op is \"%.60s\", but the last axis is %d", fields[FIELD_OP], c->x.rank - 1);
    if (c->op.kind == OP_MERGE && c->x.dtype != TM_F32 && c->x.dtype != TM_F64)
        return REFUSE("dtype is %s, but a merge takes f32 or f64", dtype_name(c->x.dtype));
    if (c->op.writes_structs && (*fields[FIELD_OUT_STRIDES] || *fields[FIELD_OUT_OFFSET]))
        return REFUSE("op has the modifier structs, so out_strides and out_offset must be empty");
    derive_output(c);
    return parse_view(s, FIELD_STRIDES, &c->x, problem) && parse_view(s, FIELD_OUT_STRIDES, &c->y, problem) &&
           parse_label(s, FIELD_NAME, format_operation(&c->op).text, &c->name, problem) &&
           parse_label(s, FIELD_GROUP, "custom", &c->group, problem);
}

static phrase format_list(int count, const int64_t *values) {
    phrase list = {""};
    for (int i = 0; i < count; i++)
        list = format_phrase("%s%s%" PRId64, list.text, i ? " " : "", values[i]);
    return list;
}

phrase format_field(const bench_case *c, case_field field) {
    const placement *p = field >= FIELD_OUT_STRIDES ? &c->y : &c->x;
    int64_t axes[TM_MAX_RANK];
    switch (field) {
    case FIELD_NAME: return c->name;
    case FIELD_GROUP: return c->group;
    case FIELD_OP: return format_operation(&c->op);
    case FIELD_DTYPE: return format_phrase("%s", dtype_name(p->dtype));
    case FIELD_SHAPE: return format_list(p->rank, c->op.kind == OP_BROADCAST ? c->y.shape : p->shape);
    case FIELD_AXES:
        for (int i = 0; i < c->axis_count; i++)
            axes[i] = c->axes[i];
        return format_list(c->axis_count, axes);
    case FIELD_STRIDES:
    case FIELD_OUT_STRIDES: return format_list(is_dense(p) ? 0 : p->rank, p->strides);
    default: return format_list(p->offset != 0, &p->offset);
    }
}
