#include "choice.h"

bool tm_choose_strategy(const tm_planner *planner, const tm_kernels *const *strategies, int count,
                        tm_trial *trial, const void *problem, void *plan) {
    for (int i = 0; i < count; i++)
        if (strategies[i] == planner->forced && trial(i, problem, true, plan))
            return true;
    for (int i = 0; i < count; i++)
        if (trial(i, problem, false, plan))
            return true;
    for (int i = 0; i < count; i++)
        if (strategies[i]->is_fallback && trial(i, problem, true, plan))
            return true;
    return false;
}
