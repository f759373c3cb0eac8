/* Reference statistics by segment: those of the reductions, over a stretch of the axis. */
#include "group.h"
#include "indices.h"

static bool check_offsets(const tm_segments_call *segments, tm_failures *failures) {
    const int64_t base = segments->reduction.options.index_base;
    const uint64_t entries = (uint64_t)tm_entry_count(segments);
    for (int64_t s = 0, least = base; s < segments->offsets.count; s++) {
        const int64_t offset = tm_entry_of(&segments->offsets, s);
        if (offset < least || (uint64_t)(offset - base) > entries) {
            tm_note_bad_index(
                failures, &segments->reduction.call,
                (tm_bad_index){TM_BAD_OFFSET, s + base, offset, least, (int64_t)(entries + (uint64_t)base)});
            return false;
        }
        least = offset;
    }
    return true;
}

static void check_order(const tm_segments_call *segments, tm_failures *failures) {
    const tm_view *order = &segments->order, *offsets = &segments->offsets;
    const int base = segments->reduction.options.index_base;
    const int64_t size = segments->reduction.x.shape[segments->axis];
    for (int64_t k = tm_entry_of(offsets, 0); k < tm_entry_of(offsets, offsets->count - 1); k++)
        if (tm_index_in(order, k - base, base, size) < 0)
            tm_note_bad_index(
                failures, &segments->reduction.call,
                (tm_bad_index){TM_BAD_ORDER, k, tm_entry_of(order, k - base), base, size - 1 + base});
}

void tm_reference_segment(const tm_call *call, tm_failures *failures) {
    const tm_segments_call *segments = (const tm_segments_call *)call;
    const tm_reduction *reduction = &segments->reduction;
    const tm_view *order = tm_is_given(&segments->order) ? &segments->order : NULL;
    const bool are_good = check_offsets(segments, failures); /* else every segment is empty */
    if (order && are_good)
        check_order(segments, failures);
    int64_t index[TM_MAX_RANK] = {0};
    do {
        const int64_t start = are_good ? tm_entry_of(&segments->offsets, index[segments->axis]) : 0;
        const int64_t length =
            are_good ? tm_entry_of(&segments->offsets, index[segments->axis] + 1) - start : 0;
        tm_group_walk group = {reduction,
                               .length = length,
                               .row_length = length,
                               .row_axis = segments->axis,
                               .first_entry = start - reduction->options.index_base,
                               .order = order};
        memcpy(group.index, index, sizeof index);
        group.index[segments->axis] = 0;
        tm_write_outputs(&group, index);
    } while (tm_next_index(reduction->x.rank, reduction->outputs[0].view.shape, index));
}
