#include "error.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

static _Thread_local char last_error[2048];

void tm_set_error(const char *function, const char *format, ...) {
    int used = snprintf(last_error, sizeof last_error, "%s: ", function);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(last_error + used, sizeof last_error - (size_t)used, format, arguments);
    va_end(arguments);
}

tm_list_text tm_list(int count, const int64_t *values) {
    tm_list_text list = {""};
    size_t used = 0;
    for (int i = 0; i < count; i++)
        used += (size_t)snprintf(list.text + used, sizeof list.text - used, "%s%" PRId64, i ? ", " : "",
                                 values[i]);
    return list;
}

const char *tm_last_error(void) {
    return last_error;
}

const char *tm_status_name(tm_status status) {
    switch (status) {
    case TM_OK: return "TM_OK";
    case TM_ERROR_INVALID_ARGUMENT: return "TM_ERROR_INVALID_ARGUMENT";
    case TM_ERROR_UNSUPPORTED: return "TM_ERROR_UNSUPPORTED";
    case TM_ERROR_NO_DEVICE: return "TM_ERROR_NO_DEVICE";
    case TM_ERROR_OUT_OF_MEMORY: return "TM_ERROR_OUT_OF_MEMORY";
    case TM_ERROR_CUDA: return "TM_ERROR_CUDA";
    case TM_ERROR_ASSERTION: return "TM_ERROR_ASSERTION";
    }
    return "unknown status";
}
