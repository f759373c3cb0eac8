/* One call from Python: its arrays, its context and its results. An operation reads
 *
 *     begin_call(&call, "x", x) && add_input(...) && add_result(...) && RUN(&call, tm_function, ...)
 *
 * and hands that to end_call. The first array decides the device, the stream and the kind of the results. */
#ifndef TM_PYTHON_CALL_H
#define TM_PYTHON_CALL_H

#include "array.h"

#include "contexts.h"
#include "dtypes.h"

enum { MOST_INPUTS = 5, MOST_RESULTS = 10 };

typedef struct python_call {
    const char *first_name;
    int input_count, result_count;
    held_array inputs[MOST_INPUTS], results[MOST_RESULTS];
    bool is_new[MOST_RESULTS];
    bool waits;
    context_loan loan;
    PyThreadState *thread;
} python_call;

bool begin_call(python_call *call, const char *name, PyObject *first);
bool add_input(python_call *call, const char *name, PyObject *object, const tm_tensor **tensor);

/* The same, but None gives NULL. */
bool add_optional_input(python_call *call, const char *name, PyObject *object, const tm_tensor **tensor);

/* Takes `out`, or makes an array if that is None. `chosen` is the caller's dtype, or NO_TYPE. */
bool add_result(python_call *call, PyObject *out, const size_list *shape, DLDataType chosen, DLDataType usual,
                const tm_tensor **tensor);

/* An array of the caller's to write to. */
bool add_target(python_call *call, const char *name, PyObject *object, const tm_tensor **tensor);

/* Calls a function of the library with a context, and without the GIL. */
#define RUN(call, function, ...)                                                                             \
    (start_work(call) && finish_work(call, function((call)->loan.context, __VA_ARGS__)))
bool start_work(python_call *call);
bool finish_work(python_call *call, tm_status status);

/* Lets go of the arrays. Returns the result, or a tuple of several. */
PyObject *end_call(python_call *call, bool has_run);

/* Raises the exception for a failure. */
bool check_outcome(outcome result);

#endif
