/* Running and loading CUB's sort, which launches kernels that the library does not list. */
#pragma once

#include "scope.h"

/* A tm_queue's `sort`. */
tm_status tm_launch_sort(tm_queue *queue, struct tm_sort *sort);

tm_status tm_preload_sort(const tm_device_scope *scope);
