#include "test.h"

#include <stdlib.h>

tm_context *tested, *reference;
bool on_gpu;

int64_t setting(const char *name, int64_t otherwise) {
    const char *value = getenv(name);
    return value && *value ? strtoll(value, NULL, 10) : otherwise;
}

void *allocate(int64_t bytes) {
    void *memory = calloc(1, (size_t)bytes + 1);
    if (!memory)
        FAIL("no host memory for %jd bytes", (intmax_t)bytes);
    return memory;
}

void *upload_new(const void *host, int64_t bytes) {
    void *memory;
    assert_ok(tm_alloc(tested, (size_t)bytes, &memory));
    assert_ok(tm_upload(tested, memory, host, (size_t)bytes));
    return memory;
}
