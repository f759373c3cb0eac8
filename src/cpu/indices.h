/* Reading indices, and reporting bad ones. */
#pragma once

#include "core/indexed.h"
#include "element.h"
#include "reference.h"

/* As stored, with the index base. */
static inline int64_t tm_entry_of(const tm_view *vector, int64_t position) {
    return tm_read_integer(vector->dtype, vector->data + position * vector->strides[0]);
}

/* The entry counted from 0, or -1 if it is no index of an axis of that size. */
static inline int64_t tm_index_in(const tm_view *vector, int64_t position, int base, int64_t size) {
    int64_t entry = tm_entry_of(vector, position);
    return entry >= base && entry - base < size ? entry - base : -1;
}

static inline void tm_note_bad_index(tm_failures *failures, const tm_call *call, tm_bad_index bad) {
    if (failures->count++ == 0)
        tm_describe_bad_index(call->function, &bad, &(tm_text){failures->first, sizeof failures->first});
}
