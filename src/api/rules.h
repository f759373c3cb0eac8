/* The steps of validation that every family shares. Each refuses with a message that names the argument. */
#pragma once

#include "core/context.h"
#include "core/error.h"

static inline void tm_begin_call(tm_call *call, tm_family_id family, const char *function) {
    call->family = family;
    call->function = function;
    call->input_count = call->output_count = 0;
}

/* Each checks a tensor into `view`, and lists it in the call. */
tm_status tm_add_input(tm_call *call, const char *name, const tm_tensor *tensor, tm_view *view);
tm_status tm_add_output(tm_call *call, const char *name, const tm_tensor *tensor, tm_view *view);

/* Refuses outputs that overlap themselves, each other or an input. An output that a call updates in place may
 * overlap the input that `replaced` gives for it. */
tm_status tm_check_places_but(const tm_call *call, const tm_view *const replaced[TM_MAX_TENSORS]);

static inline tm_status tm_check_places(const tm_call *call) {
    return tm_check_places_but(call, NULL);
}

/* For a call whose first output may be exactly `x`. One that only starts where x does is told what it
 * lacks: `sameness` ends the sentence "to work in place, it must have the same ...". */
tm_status tm_check_places_in_place(const tm_call *call, const tm_view *x, bool is_in_place,
                                   const char *sameness);

/* Turns a list of axes, which may count from the end, into distinct axes of x. */
tm_status tm_resolve_axes(const char *function, const char *name, int count, const int *axes, int rank,
                          int resolved[TM_MAX_RANK]);

/* The same for one axis of a view. */
tm_status tm_resolve_axis(const char *function, const tm_view *view, int axis, int *resolved);

bool tm_has_shape(const tm_view *view, int rank, const int64_t *shape);

/* Arranges a view to another's shape, with stride 0 where it repeats. */
tm_status tm_broadcast_to(const char *function, tm_view *view, const tm_view *whole);

tm_status tm_check_same_type(const char *function, const tm_view *view, const tm_view *model);

/* Refuses a view's type unless it `fits`. `types` says in words which would. */
tm_status tm_check_type(const char *function, const tm_view *view, bool fits, const char *types);

/* Copies a struct that opens with its size into `known`, which has today's. An earlier program's lacks some
 * fields, which read as zero; a later one's may have more, if those are zero. */
typedef struct {
    const char *type, *macro;
    size_t first_size, size;
} tm_growing_struct;

tm_status tm_read_struct(const char *function, const char *name, const void *given, tm_growing_struct kind,
                         void *known);

/* Hands a validated call to the context's backend, unless its output is empty. */
tm_status tm_run(tm_context *context, const tm_call *call);

/* The same for a call that treats each part of a complex element as a real one. `views` lists those of its
 * views that go element by element, x first and up to a NULL; complex calls have few. They are changed in
 * place. */
tm_status tm_run_on_parts(tm_context *context, const tm_call *call, tm_view *const views[]);

/* The two shapes that are left of a tensor when some of its axes are reduced. */
typedef struct {
    int kept_count;
    int64_t dropped[TM_MAX_RANK], with_ones[TM_MAX_RANK];
} tm_reduced_shapes;

/* Whether the view has one of those shapes. If it drops the reduced axes, they are put back with size 1. */
bool tm_fit_reduced_shape(const tm_view *whole, const bool reduced[TM_MAX_RANK], tm_view *view,
                          tm_reduced_shapes *shapes);

/* The types that take an integer sum or product modulo their range. */
static inline bool tm_takes_wrapped_results(tm_dtype dtype) {
    return dtype == TM_I32 || dtype == TM_I64 || dtype == TM_U64;
}
