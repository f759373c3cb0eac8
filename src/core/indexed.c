#include "indexed.h"

#include <inttypes.h>

void tm_describe_bad_index(const char *function, const tm_bad_index *bad, tm_text *text) {
    static const char *const names[] = {"indices", "offsets", "order", "labels"};
    tm_append(text, "in %s, %s[%" PRId64 "] is ", function, names[bad->argument], bad->position);
    if (bad->argument == TM_BAD_LABEL)
        tm_append(text, "%" PRIu64 ", but must be at most %" PRId64, (uint64_t)bad->value, bad->most);
    else if (bad->most < bad->least)
        tm_append(text, "%" PRId64 ", but the axis is empty", bad->value);
    else
        tm_append(text, "%" PRId64 ", but must be from %" PRId64 " to %" PRId64, bad->value, bad->least,
                  bad->most);
}
