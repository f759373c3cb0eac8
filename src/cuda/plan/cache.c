#include "cache.h"

#include <stdlib.h>
#include <string.h>

enum {
    SET_SHIFT = 4,
    WAYS = 4,
    ADDRESS_PERIOD = 256, /* no plan depends on higher bits of an address */
};

typedef struct {
    tm_plan_key key;
    _Alignas(16) char plan[TM_MOST_PLAN_BYTES];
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

/* Copying every axis is quicker than a loop over the first few. */
static void add_axes(tm_plan_key *key, const int64_t values[TM_MAX_RANK], int rank) {
    memcpy(key->words + key->length, values, TM_MAX_RANK * sizeof *values);
    key->length += rank;
}

void tm_start_key(tm_plan_key *key, tm_family_id family, const tm_view *view) {
    key->length = 0;
    tm_key_word(key, (uint64_t)family << 8 | (uint64_t)view->rank);
    add_axes(key, view->shape, view->rank);
}

void tm_key_view(tm_plan_key *key, const tm_view *view, int role) {
    tm_key_word(key, (uintptr_t)view->data % ADDRESS_PERIOD | view->dtype << 8 | (uint64_t)role << 16);
    add_axes(key, view->strides, view->rank);
}

static uint64_t hash_of(const tm_plan_key *key) {
    uint64_t hash = 0;
    for (int i = 0; i < key->length; i++)
        hash = (hash << 11 | hash >> 53) + key->words[i];
    return hash * 0x9e3779b97f4a7c15;
}

void *tm_find_plan(tm_plan_cache *cache, const tm_planner *planner, tm_plan_key *key, bool *is_new) {
    /* Padding that differs costs a new plan, and no more. */
    /* NOLINTNEXTLINE(bugprone-suspicious-memory-comparison,cert-exp42-c,cert-flp37-c) */
    if (memcmp(&cache->planner, planner, sizeof *planner) != 0) {
        memcpy(&cache->planner, planner, sizeof *planner);
        cache->planner_changes++;
    }
    tm_key_word(key, cache->planner_changes);

    uint64_t hash = hash_of(key);
    size_t set = hash >> (64 - SET_SHIFT), bytes = (size_t)key->length * sizeof *key->words;
    *is_new = false;
    for (int way = 0; way < WAYS; way++) {
        entry *e = &cache->entries[set][way];
        if (cache->sets[set].hashes[way] == hash && e->key.length == key->length &&
            memcmp(e->key.words, key->words, bytes) == 0)
            return e->plan;
    }
    *is_new = true;
    int way = cache->sets[set].oldest;
    cache->sets[set].oldest = (way + 1) % WAYS;
    cache->sets[set].hashes[way] = hash;
    memcpy(&cache->entries[set][way].key, key, offsetof(tm_plan_key, words) + bytes);
    return cache->entries[set][way].plan;
}
