#include "group.h"

#include "core/dtype.h"
#include "indices.h"

#include <math.h>

tm_group_walk tm_walk_groups(const tm_reduction *reduction) {
    const tm_view *x = &reduction->x;
    tm_group_walk group = {reduction, .length = x->count / reduction->outputs[0].view.count, .row_length = 1};
    for (int axis = x->rank - 1; axis >= 0; axis--) {
        group.row_shape[axis] = reduction->reduced[axis] ? x->shape[axis] : 1;
        if (group.row_length == 1) {
            group.row_axis = axis;
            group.row_length = group.row_shape[axis];
            group.row_shape[axis] = 1;
        }
    }
    return group;
}

tm_piece *tm_first_piece(tm_piece *piece) {
    piece->passed = piece->along = 0;
    memset(piece->row, 0, sizeof piece->row);
    return piece;
}

/* The row in one input, or nothing if the call lacks that. */
typedef struct {
    const char *start;
    int64_t step;
} row;

static row row_in(const tm_view *view, const tm_group_walk *group, const tm_piece *piece) {
    if (!tm_is_given(view))
        return (row){"", 0};
    return (row){view->data + tm_offset_of(view->rank, view->strides, group->index) +
                     tm_offset_of(view->rank, view->strides, piece->row),
                 view->strides[group->row_axis]};
}

bool tm_next_piece(const tm_group_walk *group, tm_piece *piece) {
    const tm_reduction *r = group->reduction;
    if (piece->passed == group->length)
        return false;
    if (piece->along == group->row_length) {
        tm_next_index(r->x.rank, group->row_shape, piece->row);
        piece->along = 0;
    }
    const row x = row_in(&r->x, group, piece), second = row_in(&r->second, group, piece),
              where = row_in(&r->where, group, piece);
    for (piece->count = 0; piece->count < TM_PIECE_LENGTH && piece->along < group->row_length;
         piece->along++) {
        int64_t along = group->first_entry + piece->along;
        if (group->order)
            along = tm_index_in(group->order, along, r->options.index_base, r->x.shape[group->row_axis]);
        const int64_t row_start = piece->passed++ - piece->along;
        if (along < 0)
            continue;
        tm_element *e = &piece->at[piece->count];
        e->x_bytes = x.start + along * x.step;
        e->second_bytes = second.start + along * second.step;
        e->position = row_start + along;
        e->x = tm_read_element(tm_real_dtype(r->x.dtype), e->x_bytes);
        e->weight = r->options.has_weights ? tm_read_element(r->second.dtype, e->second_bytes) : 1;
        e->weight = e->weight < 0 ? NAN : e->weight;
        bool is_masked = tm_is_given(&r->where) && where.start[along * where.step] == 0;
        bool is_missing =
            (r->options.skips_nan && isnan(e->x)) || (r->options.has_missing && e->x == r->options.missing);
        piece->count += !is_masked && !is_missing && e->weight != 0;
    }
    return true;
}

int64_t tm_count_present(const tm_group_walk *group) {
    int64_t count = 0;
    TM_FOR_PIECES (group, piece) {
        count += piece->count;
    }
    return count;
}

long double tm_part_of(const tm_group_walk *group, const char *element, int part) {
    const tm_dtype dtype = group->reduction->x.dtype, real = tm_real_dtype(dtype);
    return part > 0 && real == dtype ? 0
                                     : tm_read_element(real, element + (size_t)part * tm_dtype_size(real));
}

long double tm_z_of(const tm_group_walk *group, const tm_element *e, int part) {
    return tm_is_given(&group->reduction->second) ? tm_part_of(group, e->second_bytes, part) : 0;
}
