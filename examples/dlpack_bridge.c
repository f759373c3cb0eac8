/* A function that Python can hand any framework's GPU arrays to: see dlpack_arrays.py. */
#include <stdbool.h>
#include <tensormath/dlpack.h>

/* Writes the mean of each row of x to y. Returns NULL, or what went wrong. */
const char *row_means(const DLManagedTensor *x, const DLManagedTensor *y) {
    tm_tensor input, output;
    const char *problem = tm_tensor_from_dlpack(&x->dl_tensor, &input);
    if (problem || (problem = tm_tensor_from_dlpack(&y->dl_tensor, &output)) != NULL)
        return problem;
    tm_context *context;
    bool failed = tm_context_create_cuda(x->dl_tensor.device.device_id, NULL, &context) != TM_OK ||
                  tm_reduce_mean(context, &input, 1, (int[]){-1}, &output) != TM_OK ||
                  tm_synchronize(context) != TM_OK;
    tm_context_destroy(context);
    return failed ? tm_last_error() : NULL;
}
