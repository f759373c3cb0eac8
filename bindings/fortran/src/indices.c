/* Groups, gather and scatter. */
#include "call.h"

TMF_SUBROUTINE(group_scratch_size, const tmf_context *context, tmf_descriptor labels, tmf_descriptor offsets,
               size_t *bytes, tmf_descriptor order) {
    tmf_call call;
    tmf_begin(&call, "tm_group_scratch_size", context);
    const tm_tensor *input = TMF_INPUT(&call, labels), *starts = TMF_INPUT(&call, offsets);
    const tm_tensor *entries = TMF_INPUT(&call, order);
    TMF_RUN(&call, tm_group_scratch_size(call.context, input, starts, entries, bytes));
}

TMF_SUBROUTINE(group, const tmf_context *context, tmf_descriptor labels, tmf_descriptor offsets,
               tmf_descriptor scratch, tmf_descriptor order) {
    tmf_call call;
    tmf_begin(&call, "tm_group", context);
    const tm_tensor *input = TMF_INPUT(&call, labels), *starts = TMF_OUTPUT(&call, offsets);
    const tm_tensor *entries = TMF_OUTPUT(&call, order);
    size_t bytes = tmf_bytes_of(&call, "scratch", scratch);
    TMF_RUN(&call, tm_group(call.context, input, starts, entries, scratch->base_addr, bytes));
}

/* `indexed` is the one of `input` and `output` that the indices point into. */
#define MOVE(name, indexed)                                                                                  \
    TMF_SUBROUTINE(name, const tmf_context *context, tmf_descriptor x, tmf_descriptor indices,               \
                   tmf_descriptor y, const int *dim) {                                                       \
        tmf_call call;                                                                                       \
        tmf_begin(&call, "tm_" #name, context);                                                              \
        const tm_tensor *input = TMF_INPUT(&call, x), *slices = TMF_INPUT(&call, indices);                   \
        const tm_tensor *output = TMF_OUTPUT(&call, y);                                                      \
        int axis = tmf_choose_axis(&call, indexed, dim);                                                     \
        TMF_RUN(&call, tm_##name(call.context, input, axis, slices, output));                                \
    }
MOVE(gather, input)
MOVE(scatter, output)
