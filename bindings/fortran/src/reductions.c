/* The reductions that have a subroutine each. */
#include "call.h"

static const tm_tensor *begin_reduction(tmf_call *call, const char *function, const tmf_context *context,
                                        tmf_descriptor x, tmf_descriptor dim) {
    tmf_begin(call, function, context);
    const tm_tensor *input = TMF_INPUT(call, x);
    tmf_choose_axes(call, input, dim);
    return input;
}

#define PLAIN_REDUCTION(name)                                                                                \
    TMF_SUBROUTINE(name, const tmf_context *context, tmf_descriptor x, tmf_descriptor y,                     \
                   tmf_descriptor dim) {                                                                     \
        tmf_call call;                                                                                       \
        const tm_tensor *input = begin_reduction(&call, "tm_" #name, context, x, dim);                       \
        const tm_tensor *output = TMF_OUTPUT(&call, y);                                                      \
        TMF_RUN(&call, tm_##name(call.context, input, call.axis_count, call.axes, output));                  \
    }
PLAIN_REDUCTION(reduce_sum)
PLAIN_REDUCTION(reduce_mean)
PLAIN_REDUCTION(reduce_min)
PLAIN_REDUCTION(reduce_max)
PLAIN_REDUCTION(reduce_product)
PLAIN_REDUCTION(reduce_logsumexp)
PLAIN_REDUCTION(reduce_any)
PLAIN_REDUCTION(reduce_all)

#define SEARCH(name)                                                                                         \
    TMF_SUBROUTINE(name, const tmf_context *context, tmf_descriptor x, tmf_descriptor indices,               \
                   tmf_descriptor dim, tmf_descriptor values) {                                              \
        tmf_call call;                                                                                       \
        const tm_tensor *input = begin_reduction(&call, "tm_" #name, context, x, dim);                       \
        const tm_tensor *positions = TMF_OUTPUT(&call, indices), *extremes = TMF_OUTPUT(&call, values);      \
        TMF_RUN(&call, tm_##name(call.context, input, call.axis_count, call.axes, extremes, positions));     \
    }
SEARCH(reduce_argmin)
SEARCH(reduce_argmax)

TMF_SUBROUTINE(moments, const tmf_context *context, tmf_descriptor x, tmf_descriptor mean,
               tmf_descriptor variance, tmf_descriptor dim, const double *correction) {
    tmf_call call;
    const tm_tensor *input = begin_reduction(&call, "tm_moments", context, x, dim);
    const tm_tensor *means = TMF_OUTPUT(&call, mean), *variances = TMF_OUTPUT(&call, variance);
    TMF_RUN(&call, tm_moments(call.context, input, call.axis_count, call.axes, correction ? *correction : 0,
                              means, variances));
}

static tm_norm chosen_norm(const int *norm) {
    return norm ? (tm_norm)*norm : TM_NORM_L2;
}

TMF_SUBROUTINE(reduce_norm, const tmf_context *context, tmf_descriptor x, tmf_descriptor y,
               tmf_descriptor dim, const int *norm) {
    tmf_call call;
    const tm_tensor *input = begin_reduction(&call, "tm_reduce_norm", context, x, dim);
    const tm_tensor *output = TMF_OUTPUT(&call, y);
    TMF_RUN(&call,
            tm_reduce_norm(call.context, input, call.axis_count, call.axes, chosen_norm(norm), output));
}

TMF_SUBROUTINE(reduce_distance, const tmf_context *context, tmf_descriptor x, tmf_descriptor z,
               tmf_descriptor y, tmf_descriptor dim, const int *norm) {
    tmf_call call;
    const tm_tensor *input = begin_reduction(&call, "tm_reduce_distance", context, x, dim);
    const tm_tensor *second = TMF_INPUT(&call, z), *output = TMF_OUTPUT(&call, y);
    TMF_RUN(&call, tm_reduce_distance(call.context, input, second, call.axis_count, call.axes,
                                      chosen_norm(norm), output));
}

TMF_SUBROUTINE(reduce_dot, const tmf_context *context, tmf_descriptor x, tmf_descriptor z, tmf_descriptor y,
               tmf_descriptor dim) {
    tmf_call call;
    const tm_tensor *input = begin_reduction(&call, "tm_reduce_dot", context, x, dim);
    const tm_tensor *second = TMF_INPUT(&call, z), *output = TMF_OUTPUT(&call, y);
    TMF_RUN(&call, tm_reduce_dot(call.context, input, second, call.axis_count, call.axes, output));
}

TMF_SUBROUTINE(covariance, const tmf_context *context, tmf_descriptor x, tmf_descriptor z,
               tmf_descriptor covariance, tmf_descriptor correlation, tmf_descriptor dim,
               const double *correction) {
    tmf_call call;
    const tm_tensor *input = begin_reduction(&call, "tm_covariance", context, x, dim);
    const tm_tensor *second = TMF_INPUT(&call, z), *covariances = TMF_OUTPUT(&call, covariance);
    const tm_tensor *correlations = TMF_OUTPUT(&call, correlation);
    TMF_RUN(&call, tm_covariance(call.context, input, second, call.axis_count, call.axes,
                                 correction ? *correction : 0, covariances, correlations));
}
