/* How long the columns kernel takes with a window. */
#pragma once

#include "window.h"

/* Blocks that the device runs at once. */
int64_t tm_window_wave(const tm_reduce_problem *problem, const tm_window *window);

/* The time expected, over that of a call which only waits for memory. */
double tm_window_cost(const tm_reduce_problem *problem, const tm_window *window);
