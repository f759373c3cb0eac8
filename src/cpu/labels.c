/* The reference grouping: a counting sort, which keeps its counts in the offsets. */
#include "indices.h"

static void set_entry(const tm_view *vector, int64_t position, int64_t value) {
    tm_write_wrapped(vector->dtype, vector->data + position * vector->strides[0], (uint64_t)value);
}

static long double label_at(const tm_group_call *group, int64_t position) {
    const tm_view *labels = &group->labels;
    return tm_read_element(labels->dtype, labels->data + position * labels->strides[0]) - group->index_base;
}

/* What is in no group goes to one more, after the last. */
static int64_t group_of(const tm_group_call *group, int64_t position) {
    const int64_t groups = group->offsets.count - 1;
    const long double label = label_at(group, position);
    return label >= 0 && label < groups ? (int64_t)label : groups;
}

void tm_reference_group(const tm_call *call, tm_failures *failures) {
    const tm_group_call *group = (const tm_group_call *)call;
    const tm_view *offsets = &group->offsets;
    const int64_t count = group->labels.count, groups = offsets->count - 1, base = group->index_base;
    for (int64_t g = 0; g <= groups; g++)
        set_entry(offsets, g, 0);
    for (int64_t i = 0; i < count; i++) {
        const int64_t g = group_of(group, i);
        set_entry(offsets, g, tm_entry_of(offsets, g) + 1);
        if (label_at(group, i) >= groups)
            tm_note_bad_index(failures, call,
                              (tm_bad_index){TM_BAD_LABEL, i + base, tm_entry_of(&group->labels, i),
                                             .most = groups - 1 + base});
    }
    /* Each offset becomes its group's end, and falls back to the start as the group fills from behind. */
    for (int64_t g = 0, end = base; g <= groups; g++) {
        end += tm_entry_of(offsets, g);
        set_entry(offsets, g, end);
    }
    for (int64_t i = count - 1; i >= 0; i--) {
        const int64_t g = group_of(group, i), place = tm_entry_of(offsets, g) - 1;
        set_entry(offsets, g, place);
        if (tm_is_given(&group->order))
            set_entry(&group->order, place - base, i + base);
    }
}
