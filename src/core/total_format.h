/* The constants of docs/totals.md and docs/reproducibility.md, and the report of a bad total. Stored totals
 * and reproducible results depend on every one of them. */
#pragma once

#include "text.h"

#include <stdint.h>

enum { TM_BIN_BITS = 40, TM_UNIT_OF_BIN_0 = -20, TM_BELOW_ALL_BINS = -128 };
enum { TM_MOST_BINS = 4, TM_HIGHEST_STORED_BIN = 51 };
enum { TM_TOTAL_VERSION = 1, TM_TOTAL_MARK = 0x746d746f };
enum { TM_HAS_PLUS_INFINITY = 1, TM_HAS_MINUS_INFINITY = 2, TM_IS_FLOATING = 4, TM_IS_WEIGHTED = 8 };
#define TM_CHECK_FACTOR 0x9e3779b97f4a7c15

typedef enum {
    TM_SOUND_TOTAL,
    TM_DAMAGED_TOTAL, /* or no total at all: its first word tells */
    TM_FLOATING_TOTAL,
    TM_TOTAL_OF_OTHER_DEPTH
} tm_total_fault;

/* The part and the group count from the index base. */
typedef struct {
    tm_total_fault fault;
    int64_t part, group;
    uint64_t first_word;
} tm_bad_total;

void tm_describe_bad_total(const char *function, const tm_bad_total *bad, tm_text *text);

/* The `line` of an assertion record whose `condition` holds a tm_bad_total. */
enum { TM_BAD_TOTAL_LINE = -2 };
