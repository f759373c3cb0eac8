/* A context: a backend's functions and the state that they share. */
#pragma once

#include "call.h"
#include "cpu/reference.h"
#include "cuda/plan/cache.h"

/* Arguments arrive checked, sizes are not 0, and operations have at least one output element.
 * `function` names the API call in messages. */
typedef struct {
    void (*release)(tm_context *context);
    tm_status (*synchronize)(tm_context *context, const char *function);
    tm_status (*alloc)(tm_context *context, const char *function, size_t bytes, void **memory);
    tm_status (*free)(tm_context *context, const char *function, void *memory);
    tm_status (*upload)(tm_context *context, const char *function, void *memory, const void *host,
                        size_t bytes);
    tm_status (*download)(tm_context *context, const char *function, void *host, const void *memory,
                          size_t bytes);
    tm_status (*reduce)(tm_context *context, const tm_reduction *call);
    tm_status (*merge)(tm_context *context, const tm_merge *call);
    tm_status (*copy)(tm_context *context, const tm_copy *call);
    tm_status (*run_launcher)(tm_context *context, tm_launch_site site, tm_launcher *launcher,
                              void *closure); /* or NULL */
    bool uses_planner;
} tm_backend;

struct tm_context {
    const tm_backend *backend;
    tm_planner planner;
    tm_plan_cache *plans;
    int device;
    struct CUstream_st *stream;
    void *workspace;
    tm_assertion_record *record;
    tm_negative_counts negative_counts; /* the one assertion of a CPU context */
};

/* Puts a copy of `contents` on the heap. */
tm_status tm_context_new(const char *function, const tm_context *contents, tm_context **context);
