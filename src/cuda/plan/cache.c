#include "cache.h"

#include <stdlib.h>
#include <string.h>

enum {
    SET_SHIFT = 4,
    WAYS = 4,
    TENSORS = 1 + TM_MAX_OUTPUTS,
    ADDRESS_PERIOD = 256, /* no plan depends on higher bits of an address */
};

/* All that a plan depends on. */
typedef struct {
    int length;
    uint64_t words[3 + TM_MAX_RANK + TENSORS * (1 + TM_MAX_RANK)];
} plan_key;

typedef struct {
    plan_key key;
    ptrdiff_t origins[TENSORS]; /* of the plan's regions, from their tensors' data: flipping moves them */
    union {
        tm_reduce_plan reduction;
        tm_copy_plan copy;
    };
} entry;

struct tm_plan_cache {
    tm_planner planner;
    uint64_t planner_changes;
    struct {
        uint64_t hashes[WAYS];
        int oldest;
    } sets[1 << SET_SHIFT];
    entry entries[1 << SET_SHIFT][WAYS];
};

tm_plan_cache *tm_new_plan_cache(void) {
    return calloc(1, sizeof(tm_plan_cache));
}

static void add_word(plan_key *key, uint64_t word) {
    key->words[key->length++] = word;
}

/* Copying every axis is quicker than a loop over the first few. */
static void add_axes(plan_key *key, const int64_t values[TM_MAX_RANK], int rank) {
    memcpy(key->words + key->length, values, TM_MAX_RANK * sizeof *values);
    key->length += rank;
}

static void add_view(plan_key *key, const tm_view *view, tm_statistic statistic) {
    add_word(key, (uintptr_t)view->data % ADDRESS_PERIOD | view->dtype << 8 | statistic << 16);
    add_axes(key, view->strides, view->rank);
}

static uint64_t hash_of(const plan_key *key) {
    uint64_t hash = 0;
    for (int i = 0; i < key->length; i++)
        hash = (hash << 11 | hash >> 53) + key->words[i];
    return hash * 0x9e3779b97f4a7c15;
}

static void start_key(tm_plan_cache *cache, const tm_planner *planner, const tm_view *x, plan_key *key) {
    /* Padding that differs costs a new plan, and no more. */
    /* NOLINTNEXTLINE(bugprone-suspicious-memory-comparison,cert-exp42-c,cert-flp37-c) */
    if (memcmp(&cache->planner, planner, sizeof *planner) != 0) {
        memcpy(&cache->planner, planner, sizeof *planner);
        cache->planner_changes++;
    }
    key->length = 0;
    add_word(key, cache->planner_changes << 8 | (uint64_t)x->rank);
    add_axes(key, x->shape, x->rank);
    add_view(key, x, 0);
}

/* Finds the key's entry, or gives it the oldest of its set and returns false. */
static bool find_entry(tm_plan_cache *cache, const plan_key *key, entry **found) {
    uint64_t hash = hash_of(key);
    size_t set = hash >> (64 - SET_SHIFT), bytes = (size_t)key->length * sizeof *key->words;
    for (int way = 0; way < WAYS; way++) {
        *found = &cache->entries[set][way];
        if (cache->sets[set].hashes[way] == hash && (*found)->key.length == key->length &&
            memcmp((*found)->key.words, key->words, bytes) == 0)
            return true;
    }
    int way = cache->sets[set].oldest;
    cache->sets[set].oldest = (way + 1) % WAYS;
    cache->sets[set].hashes[way] = hash;
    *found = &cache->entries[set][way];
    memcpy(&(*found)->key, key, offsetof(plan_key, words) + bytes);
    return false;
}

/* Notes where a new plan's region lies in its tensor, or points an old plan's at this call's tensor. */
static void adopt_region(tm_region *region, ptrdiff_t *origin, const tm_view *view, bool is_new) {
    if (is_new)
        *origin = view->count ? region->data - view->data : 0;
    else
        region->data = view->count ? view->data + *origin : view->data;
}

tm_reduce_plan *tm_cached_reduction(tm_plan_cache *cache, const tm_planner *planner, const tm_reduction *call,
                                    void *workspace) {
    const tm_question *question = &call->question;
    uint64_t correction,
        flags = question->kind << 2 | (unsigned)question->wants_min << 1 | question->skips_nan;
    memcpy(&correction, &question->correction, sizeof correction);
    for (int axis = 0; axis < TM_MAX_RANK; axis++)
        flags = flags << 1 | call->reduced[axis];
    plan_key key;
    start_key(cache, planner, &call->x, &key);
    add_word(&key, flags);
    add_word(&key, correction);
    for (int i = 0; i < call->output_count; i++)
        add_view(&key, &call->outputs[i].view, call->outputs[i].statistic);

    entry *e;
    bool is_new = !find_entry(cache, &key, &e);
    if (is_new)
        tm_plan_reduction(planner, call, workspace, &e->reduction);
    tm_reduce_operands *operands = &e->reduction.operands;
    operands->workspace.data = workspace;
    adopt_region(&operands->input, &e->origins[0], &call->x, is_new);
    for (int i = 0; i < call->output_count; i++)
        adopt_region(&operands->outputs[i].region, &e->origins[1 + i], &call->outputs[i].view, is_new);
    return &e->reduction;
}

/* Its key is at least two words shorter than that of any reduction of the same rank. */
tm_copy_plan *tm_cached_copy(tm_plan_cache *cache, const tm_planner *planner, const tm_copy *call) {
    plan_key key;
    start_key(cache, planner, &call->x, &key);
    add_view(&key, &call->y, 0);

    entry *e;
    bool is_new = !find_entry(cache, &key, &e);
    if (is_new)
        tm_plan_copy(planner, call, &e->copy);
    adopt_region(&e->copy.operands.input, &e->origins[0], &call->x, is_new);
    adopt_region(&e->copy.operands.output, &e->origins[1], &call->y, is_new);
    return &e->copy;
}
