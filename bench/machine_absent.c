/* Stands in for the GPU in a build without CUDA. The library gives the reason. */
#include "machine.h"

bool open_gpu(machine *m) {
    return tm_context_create_cuda(0, NULL, &m->context) == TM_OK;
}
