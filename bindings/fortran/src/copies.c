/* Transposes, broadcasts and conversions. */
#include "call.h"

TMF_SUBROUTINE(transpose, const tmf_context *context, tmf_descriptor x, tmf_descriptor y,
               tmf_descriptor permutation) {
    tmf_call call;
    tmf_begin(&call, "tm_transpose", context);
    const tm_tensor *input = TMF_INPUT(&call, x), *output = TMF_OUTPUT(&call, y);
    const int *axes = tmf_choose_permutation(&call, input, permutation);
    TMF_RUN(&call, tm_transpose(call.context, input, axes, output));
}

TMF_SUBROUTINE(broadcast, const tmf_context *context, tmf_descriptor x, tmf_descriptor y) {
    tmf_call call;
    tmf_begin(&call, "tm_broadcast", context);
    const tm_tensor *input = TMF_INPUT(&call, x), *output = TMF_OUTPUT(&call, y);
    TMF_RUN(&call, tm_broadcast(call.context, input, output));
}

TMF_SUBROUTINE(convert, const tmf_context *context, tmf_descriptor x, tmf_descriptor y,
               tmf_descriptor permutation, tmf_descriptor center, tmf_descriptor spread, const double *scale,
               const double *offset, const double *missing, const double *replacement) {
    tmf_call call;
    tmf_begin(&call, "tm_convert", context);
    const tm_tensor *input = TMF_INPUT(&call, x), *output = TMF_OUTPUT(&call, y);
    const int *axes = tmf_choose_permutation(&call, input, permutation);
    const tm_scaling *scaling =
        TM_SCALING(.center = TMF_INPUT(&call, center), .spread = TMF_INPUT(&call, spread), .scale = scale,
                   .offset = offset, .missing = missing, .replacement = replacement);
    TMF_RUN(&call, tm_convert(call.context, input, axes, scaling, output));
}
