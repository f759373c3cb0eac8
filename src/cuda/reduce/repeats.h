/* Groups that repeat, along a kept axis of stride 0, are reduced once. Their outputs are then copied. */
#pragma once

#include "core/reduction.h"
#include "cuda/plan/queue.h"

tm_status tm_reduce_distinct_groups(tm_queue *queue, const tm_reduction *reduction,
                                    tm_status (*reduce)(tm_queue *queue, const tm_reduction *distinct));
