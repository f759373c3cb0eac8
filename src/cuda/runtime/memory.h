/* A CUDA context's memory functions, and its waits. */
#pragma once

#include "scope.h"

tm_status tm_allocate(const tm_device_scope *scope, size_t bytes, void **memory);

/* Waits for the work that may use memory which is about to be freed. */
tm_status tm_wait_to_free(const tm_device_scope *scope);

/* For a tm_backend. */
tm_status tm_cuda_synchronize(tm_context *context, const char *function);
tm_status tm_cuda_alloc(tm_context *context, const char *function, size_t bytes, void **memory);
tm_status tm_cuda_free(tm_context *context, const char *function, void *memory);
tm_status tm_cuda_upload(tm_context *context, const char *function, void *memory, const void *host,
                         size_t bytes);
tm_status tm_cuda_download(tm_context *context, const char *function, void *host, const void *memory,
                           size_t bytes);
