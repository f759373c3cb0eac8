/* Sees what a context launches, and makes contexts that plan without a GPU. */
#pragma once

#include "cuda/plan/queue.h"

/* The queue of a GPU context, or of one from open_planning_context. */
static inline tm_queue *queue_of(tm_context *context) {
    return (tm_queue *)context;
}

static inline char *made_up_address(uintptr_t address) {
    return (char *)address; /* NOLINT(performance-no-int-to-ptr) */
}

/* A planner for an H100 with that many multiprocessors. */
tm_planner hopper_planner(int multiprocessors);

/* The planner as it is, and two under which small cases take the paths of large ones. */
enum { PLANNER_VARIANTS = 3 };
tm_planner vary_planner(tm_planner planner, int variant);

/* Validates and plans calls, but touches no tensor and launches nothing. Its last plan is in its queue. */
tm_context *open_planning_context(int multiprocessors);

/* The call that such a context is planning, and a count for its launcher that each call starts at 0. */
extern const tm_call *planned_call;
extern int64_t planned_launches;

/* Launches nothing; the first step of each call, but for a reset, goes to `first_step`. */
tm_status skip_launch(tm_queue *queue, tm_step *step, const void *first, const void *second);
extern tm_step first_step;

/* Makes a context tell kernels that their output ends a vector early. Returns the backend to put back. */
const tm_backend *shorten_outputs(tm_context *context);

/* If set, check_case calls this for each step that it really launches. Without a GPU it then only plans, so
 * `tested` must be a planning context. */
extern void (*watch_launch)(const tm_queue *queue, const tm_step *step);

/* A loop in which *each is the kernels of every strategy in turn. */
/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define FOR_ALL_KERNELS(each)                                                                                \
    for (int family_ = 0; family_ < TM_FAMILY_COUNT; family_++)                                              \
        for (const tm_kernels *const *each = tm_families[family_]->kernels; *(each); (each)++)
/* NOLINTEND(bugprone-macro-parentheses) */
