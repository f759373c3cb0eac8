/* The paths within kernels that some plan of the `strategies` suite must take. */
#pragma once

#include "cuda/plan/queue.h"

/* For a step of the queue's last plan. */
void note_paths(const tm_queue *queue, const tm_step *step);

/* Prints those that no step has taken, and returns their number. */
int report_missed_paths(void);
