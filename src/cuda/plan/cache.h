/* The plans of recent calls. Programs repeat their shapes, and planning a tile takes over a microsecond. */
#pragma once

#include "plan.h"

typedef struct tm_plan_cache tm_plan_cache;

/* NULL if the host has no memory for it. Release it with free. */
tm_plan_cache *tm_new_plan_cache(void);

/* The plan that tm_plan_reduction or tm_plan_copy would make, valid until the cache is next used. */
tm_reduce_plan *tm_cached_reduction(tm_plan_cache *cache, const tm_planner *planner, const tm_reduction *call,
                                    void *workspace);
tm_copy_plan *tm_cached_copy(tm_plan_cache *cache, const tm_planner *planner, const tm_copy *call);
