/* The reductions that have a function each in the library. */
#include "operations.h"

#include "reduction.h"

#include <string.h>

typedef enum reduction_kind {
    PRODUCT,
    ANY,
    ALL,
    LOGSUMEXP,
    NORM,
    DISTANCE,
    DOT,
    COVARIANCE,
    CORRELATION
} reduction_kind;

static const struct {
    const char *name;
    type_rule rule;
    bool takes_z;
} kinds[] = {
    [PRODUCT] = {"prod", TOTAL_TYPE},
    [ANY] = {"any", TRUTH_TYPE},
    [ALL] = {"all", TRUTH_TYPE},
    [LOGSUMEXP] = {"logsumexp", AVERAGE_TYPE},
    [NORM] = {"norm", MAGNITUDE_TYPE},
    [DISTANCE] = {"distance", MAGNITUDE_TYPE, true},
    [DOT] = {"dot", TOTAL_TYPE, true},
    [COVARIANCE] = {"covariance", AVERAGE_TYPE, true},
    [CORRELATION] = {"correlation", AVERAGE_TYPE, true},
};

static bool find_kind(const char *name, reduction_kind *kind) {
    for (*kind = 0; (int)*kind < COUNT_OF(kinds); ++*kind)
        if (strcmp(name, kinds[*kind].name) == 0)
            return true;
    return RAISE(ValueError, "there is no reduction %s", name);
}

static tm_status reduce(tm_context *context, reduction_kind kind, const reduction_call *r, const tm_tensor *z,
                        tm_norm norm, double correction, const tm_tensor *y) {
    switch (kind) {
    case PRODUCT: return tm_reduce_product(context, X_OF(r), AXES_OF(r), y);
    case ANY: return tm_reduce_any(context, X_OF(r), AXES_OF(r), y);
    case ALL: return tm_reduce_all(context, X_OF(r), AXES_OF(r), y);
    case LOGSUMEXP: return tm_reduce_logsumexp(context, X_OF(r), AXES_OF(r), y);
    case NORM: return tm_reduce_norm(context, X_OF(r), AXES_OF(r), norm, y);
    case DISTANCE: return tm_reduce_distance(context, X_OF(r), z, AXES_OF(r), norm, y);
    case DOT: return tm_reduce_dot(context, X_OF(r), z, AXES_OF(r), y);
    case COVARIANCE: return tm_covariance(context, X_OF(r), z, AXES_OF(r), correction, y, NULL);
    case CORRELATION: break;
    }
    return tm_covariance(context, X_OF(r), z, AXES_OF(r), 0, NULL, y);
}

PyObject *core_reduce(PyObject *module, PyObject *arguments) {
    const char *name;
    PyObject *x, *second, *axis, *dtype, *out, *given_correction = NULL;
    int keeps_axes, norm = 0;
    double correction = 0;
    reduction_kind kind;
    if (!PyArg_ParseTuple(arguments, "sOOOpOO|iO", &name, &x, &second, &axis, &keeps_axes, &dtype, &out,
                          &norm, &given_correction) ||
        !find_kind(name, &kind) ||
        (given_correction && !read_number("correction", given_correction, &correction)))
        return NULL;
    reduction_call reduction;
    python_call *call = &reduction.call;
    const tm_tensor *z = NULL, *y;
    bool has_run = begin_reduction(&reduction, x, axis, keeps_axes, dtype) &&
                   (!kinds[kind].takes_z || add_input(call, "z", second, &z)) &&
                   add_result(call, out, &reduction.result_shape, reduction.chosen_type,
                              result_type(kinds[kind].rule, call->inputs[0].type, NO_TYPE), &y) &&
                   RUN(call, reduce, kind, &reduction, z, (tm_norm)norm, correction, y);
    return end_call(call, has_run);
}
