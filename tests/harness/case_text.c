/* A case as words of the form name=numbers, so that a failure can be run again. */
#include "case.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* X(field, type, count): each is stored as `count` values of that type. */
/* clang-format off */
/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define VIEW_FIELDS(X, view) \
    X(view.strided, bool, 1) X(view.strides, int64_t, c->view.strided ? c->rank : 0) \
    X(view.offset, int64_t, 1) X(view.repeats, unsigned, 1)
/* NOLINTEND(bugprone-macro-parentheses) */
#define FIELDS(X) \
    X(op, int, 1) X(dtype, tm_dtype, 1) X(out_dtype, tm_dtype, 1) X(rank, int, 1) X(shape, int64_t, c->rank) \
    X(axis_count, int, 1) X(axes, int, c->axis_count) X(keeps_axes, bool, 1) \
    VIEW_FIELDS(X, x) VIEW_FIELDS(X, y) VIEW_FIELDS(X, z) VIEW_FIELDS(X, mask) \
    X(correction, double, 1) X(norm, tm_norm, 1) X(index_base, int, 1) X(index_dtype, tm_dtype, 1) \
    X(weights_dtype, tm_dtype, 1) X(skips_nan, bool, 1) X(has_mask, bool, 1) X(nan_if_empty, bool, 1) \
    X(has_missing, bool, 1) X(missing, double, 1) X(accumulation, tm_accumulation, 1) \
    X(data, data_kind, 1) X(seed, uint64_t, 1) X(level, double, 1) X(where, double, 1) X(period, int64_t, 1) \
    X(weights_data, data_kind, 1) X(weights_level, double, 1) X(has_floating_ends, bool, 1) \
    X(center_dtype, tm_dtype, 1) X(spread_dtype, tm_dtype, 1) X(scale, double, 1) X(offset, double, 1) \
    X(replacement, double, 1) X(has_reference_bits, bool, 1) X(omits_correlation, bool, 1) \
    X(scan_flags, unsigned, 1) X(has_every_prefix, bool, 1) X(is_in_place, bool, 1) X(start_dtype, tm_dtype, 1) \
    X(indexing.lengths, segment_lengths, 1) X(indexing.segments, int64_t, 1) X(indexing.has_order, bool, 1) \
    X(indexing.entries, int64_t, 1) X(indexing.has_bad_indices, bool, 1)
/* clang-format on */

case_text format_case(const test_case *c) {
    case_text out = {""};
    size_t used = 0;
#define FORMAT(field, type, count)                                                                           \
    for (int i = 0; i < (count); i++)                                                                        \
        used += (size_t)snprintf(out.text + used, sizeof out.text - used, "%s%.21Lg",                        \
                                 i ? "," : " " #field "=", (long double)((const type *)&c->field)[i]);
    FIELDS(FORMAT)
    return out;
}

static bool parse_number(const char **text, const char *prefix, long double *number) {
    size_t length = strlen(prefix);
    if (strncmp(*text, prefix, length) != 0)
        return false;
    char *end;
    *number = strtold(*text + length, &end);
    *text = end;
    return true;
}

bool parse_test_case(const char *text, test_case *c) {
    *c = (test_case){0};
    long double number;
#define PARSE(field, type, count)                                                                            \
    for (int i = 0; i < (count); i++) {                                                                      \
        if (i == TM_MAX_RANK || !parse_number(&text, i ? "," : " " #field "=", &number))                     \
            return false;                                                                                    \
        ((type *)&c->field)[i] = (type)number;                                                               \
    }
    FIELDS(PARSE)
    return *text == '\0';
}
