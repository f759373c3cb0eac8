/* The plans of recent calls. Programs repeat their shapes, and planning a tile takes over a microsecond. */
#pragma once

#include "core/call.h"
#include "planner.h"

enum { TM_MOST_PLAN_BYTES = 12 << 10 };

/* All that a plan depends on. Scalars that only the kernel reads stay out, and are set at each call. */
typedef struct {
    int length;
    uint64_t words[4 + TM_MAX_RANK + (TM_MAX_TENSORS + 1) * (1 + TM_MAX_RANK)];
} tm_plan_key;

/* Starts with the family and the shape that the call's views share. */
void tm_start_key(tm_plan_key *key, tm_family_id family, const tm_view *view);

static inline void tm_key_word(tm_plan_key *key, uint64_t word) {
    key->words[key->length++] = word;
}

/* Adds a view's type, strides and alignment, and a small number that says what it is for. */
void tm_key_view(tm_plan_key *key, const tm_view *view, int role);

typedef struct tm_plan_cache tm_plan_cache;

/* NULL if the host has no memory for it. Release it with free. */
tm_plan_cache *tm_new_plan_cache(void);

/* Returns the key's plan, which lasts until the cache is next used. If `is_new` is set, the caller must fill
 * it in. A change of the planner makes every plan new. */
void *tm_find_plan(tm_plan_cache *cache, const tm_planner *planner, tm_plan_key *key, bool *is_new);
