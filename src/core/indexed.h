/* Validated calls that read indices, and the report of a bad one. */
#pragma once

#include "reduction.h"
#include "text.h"

typedef struct {
    tm_reduction reduction; /* over the axis, but its outputs have a place there for each segment */
    int axis;
    tm_view offsets, order; /* the second may be absent */
} tm_segments_call;

static inline int64_t tm_segment_count(const tm_segments_call *segments) {
    return segments->offsets.count - 1;
}

/* What the offsets count: the order's entries, or else x's slices. */
static inline int64_t tm_entry_count(const tm_segments_call *segments) {
    return tm_is_given(&segments->order) ? segments->order.count
                                         : segments->reduction.x.shape[segments->axis];
}

typedef struct {
    tm_call call;
    tm_view labels, offsets, order, scratch; /* the order may be absent */
    int index_base;
} tm_group_call;

/* The scratch holds two arrays of 64-bit keys, each a label above its position, and then the sort's own
 * storage. Each starts at a multiple of this. */
enum { TM_SCRATCH_ALIGNMENT = 256 };

/* A gather or a scatter. */
typedef struct {
    tm_call call;
    tm_view x, y, indices;
    int axis, index_base;
    bool scatters;
} tm_index_call;

typedef enum { TM_BAD_INDEX, TM_BAD_OFFSET, TM_BAD_ORDER, TM_BAD_LABEL } tm_index_argument;

/* All are as the caller counts, from the index base. */
typedef struct {
    tm_index_argument argument;
    int64_t position, value;
    int64_t least, most; /* that would do; a label has no least */
} tm_bad_index;

void tm_describe_bad_index(const char *function, const tm_bad_index *bad, tm_text *text);
