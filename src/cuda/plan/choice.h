/* The order in which a family tries its strategies. */
#pragma once

#include "planner.h"

/* Fills in the plan by the strategy of that number, or declines. Unless the caller insists, it also declines
 * what it would run slowly. */
typedef bool tm_trial(int number, const void *problem, bool insists, void *plan);

/* Takes the forced strategy, or the first that accepts, or the first fallback that accepts when insisted on.
 * False if there is none. */
bool tm_choose_strategy(const tm_planner *planner, const tm_kernels *const *strategies, int count,
                        tm_trial *trial, const void *problem, void *plan);
