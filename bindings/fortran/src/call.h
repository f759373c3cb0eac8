/* The steps of every subroutine: begin, describe the arguments, run, and finish.
 *
 * A step that refuses its argument marks the call. Later steps then do nothing, and the call is not run. */
#pragma once

#include "message.h"

enum { TMF_MOST_ARRAYS = 17 };

typedef struct {
    tm_context *handle;
} tmf_context; /* type(tm_context) */

typedef struct {
    const char *function;
    tm_context *context;
    tm_status status;
    int rank; /* of the array whose dims the call names */
    int axis_count, axes[TM_MAX_RANK];
    int array_count;
    tmf_array arrays[TMF_MOST_ARRAYS];
    unsigned padded_outputs; /* a bit for each array */
} tmf_call;

/* Subroutine tm_NAME of the module is this function, with `stat` and `errmsg` after the given parameters. */
#define TMF_SUBROUTINE(name, ...) TM_API void tm_fortran_##name(__VA_ARGS__, int *stat, tmf_descriptor errmsg)

/* `context` is NULL for a call that makes one. */
void tmf_begin(tmf_call *call, const char *function, const tmf_context *context);

/* `reason` follows the argument's name. If it is NULL, nothing is refused. */
void tmf_refuse(tmf_call *call, const char *name, const char *reason);

/* NULL for an absent argument. */
const tm_tensor *tmf_add_array(tmf_call *call, const char *name, tmf_descriptor descriptor, bool is_output);
#define TMF_INPUT(call, argument) tmf_add_array(call, #argument, argument, false)
#define TMF_OUTPUT(call, argument) tmf_add_array(call, #argument, argument, true)

/* A scalar logical on the host, or false if it is absent. */
bool tmf_read_flag(tmf_call *call, const char *name, tmf_descriptor flag);
#define TMF_FLAG(call, argument) tmf_read_flag(call, #argument, argument)

/* The bytes of a contiguous array of any type. */
size_t tmf_bytes_of(tmf_call *call, const char *name, tmf_descriptor descriptor);

/* These name dims of x. The first sets the call's axes: all, if `dim` is absent. */
void tmf_choose_axes(tmf_call *call, const tm_tensor *x, tmf_descriptor dim);
int tmf_choose_axis(tmf_call *call, const tm_tensor *x, const int *dim);
const int *tmf_choose_permutation(tmf_call *call, const tm_tensor *x, tmf_descriptor permutation);

/* Takes the library's answer. */
void tmf_record(tmf_call *call, tm_status status);

/* Reports through `stat` and `errmsg`. Without `stat`, a failure stops the program. */
void tmf_finish(tmf_call *call, int *stat, tmf_descriptor errmsg);

/* The end of a subroutine: evaluates the library's call unless a step refused, and finishes. */
#define TMF_RUN(call, library_call)                                                                          \
    do {                                                                                                     \
        if ((call)->status == TM_OK)                                                                         \
            tmf_record(call, library_call);                                                                  \
        tmf_finish(call, stat, errmsg);                                                                      \
    } while (0)
