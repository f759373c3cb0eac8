/* Text that is built piece by piece in a caller's buffer, and cut to fit it. */
#pragma once

#include <stddef.h>

typedef struct {
    char *end;
    size_t room;
} tm_text;

void tm_append(tm_text *text, const char *format, ...) __attribute__((format(printf, 2, 3)));
