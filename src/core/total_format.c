#include "total_format.h"

#include <inttypes.h>

void tm_describe_bad_total(const char *function, const tm_bad_total *bad, tm_text *text) {
    const int version = (uint8_t)bad->first_word;
    tm_append(text, "%s: the total of part %" PRId64 " in group %" PRId64 " ", function, bad->part,
              bad->group);
    if (bad->fault == TM_FLOATING_TOTAL)
        tm_append(text, "is of floating terms, but sum has an integer type");
    else if (bad->fault == TM_TOTAL_OF_OTHER_DEPTH)
        tm_append(
            text,
            "has another depth than the parts before it: make all from x and weights of the same types");
    else if (__builtin_bswap64(bad->first_word) >> 32 == TM_TOTAL_MARK)
        tm_append(text, "has the other byte order: swap the bytes of each word");
    else if (bad->first_word >> 32 != TM_TOTAL_MARK ||
             version == 0) /* a double keeps the mark but not the version */
        tm_append(text,
                  "is no total: it was never written, or is damaged, or was stored in another type than I64");
    else if (version != TM_TOTAL_VERSION)
        tm_append(text, "has format version %d, but this release reads only version %d", version,
                  TM_TOTAL_VERSION);
    else
        tm_append(text, "is damaged: its words do not agree with its check word");
}
