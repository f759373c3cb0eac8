#include "operation.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define COUNT_OF(array) ((int)(sizeof(array) / sizeof *(array)))
#define REFUSE(...) (*problem = format_phrase(__VA_ARGS__), false)

#define OPERATION_NAME(NAME, name) #name,
static const char *const kind_names[] = {BENCH_OPERATIONS(OPERATION_NAME) "nansummary"};
static const char *const input_names[OTHER_INPUTS] = {"z", "where", "weights", "center", "spread"};
static const char *const norm_names[] = {"1", "2", "max", "squared", "rms"};
static const char *const length_names[] = {"exponential", "even", "skewed", "giant"};
static const char *const dtype_names[] = {"f16", "bf16", "f32", "f64", "i8",  "i16",  "i32", "i64",
                                          "u8",  "u16",  "u32", "u64", "c64", "c128", "bool"};

phrase format_phrase(const char *format, ...) {
    phrase p;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(p.text, sizeof p.text, format, arguments);
    va_end(arguments);
    return p;
}

static bool parse_name(const char *field, const char *text, const char *const *names, int count, int *value,
                       phrase *problem) {
    phrase known = {""};
    for (*value = 0; *value < count; ++*value) {
        if (strcasecmp(text, names[*value]) == 0)
            return true;
        known = format_phrase("%s %s", known.text, names[*value]);
    }
    return REFUSE("%s is \"%.20s\", but must be one of:%s", field, text, known.text);
}

bool parse_dtype(const char *field, const char *text, tm_dtype *dtype, phrase *problem) {
    int index;
    bool is_known = parse_name(field, text, dtype_names, COUNT_OF(dtype_names), &index, problem);
    *dtype = (tm_dtype)(TM_F16 + index);
    return is_known;
}

const char *dtype_name(tm_dtype dtype) {
    return dtype_names[dtype - TM_F16];
}

/* Ends the text at the first separator, and returns what followed that, or NULL. */
static char *split_at(char *text, char separator) {
    char *rest = strchr(text, separator);
    if (rest)
        *rest++ = '\0';
    return rest;
}

static bool parse_repeats(const char *name, char *axes, unsigned *repeats, phrase *problem) {
    for (char *axis = axes; axis; axis = axes) {
        axes = split_at(axis, ':');
        if (axis[0] < '0' || axis[0] >= '0' + TM_MAX_RANK || axis[1] != '\0')
            return REFUSE("op has %s:%.20s, but only axes from 0 to 7 may follow %s", name, axis, name);
        *repeats |= 1U << (axis[0] - '0');
    }
    return true;
}

operation plain_operation(operation_kind kind) {
    return (operation){kind, .norm = kind == OP_NORM || kind == OP_DISTANCE ? TM_NORM_L2 : 0,
                       .has[IN_Z] = kind == OP_DOT || kind == OP_COVARIANCE || kind == OP_DISTANCE ||
                                    kind == OP_RECURRENCE || kind == OP_MERGE,
                       .has[IN_WEIGHTS] = kind == OP_MERGE};
}

bool may_select(operation_kind kind) {
    return kind == OP_SUM || kind == OP_MEAN || kind == OP_MOMENTS || kind == OP_SUMMARY;
}

static bool parse_count(const char *name, const char *text, int64_t *count, phrase *problem) {
    char *end;
    *count = strtoll(text, &end, 10);
    return (*end == '\0' && *count > 0 && *count < (int64_t)1 << 50) ||
           REFUSE("op has %s:%.20s, but %s takes a positive whole number below 2^50", name, text, name);
}

static bool parse_segments(char *value, operation *op, phrase *problem) {
    const char *kind = value ? split_at(value, ':') : NULL;
    int index = LENGTHS_EXPONENTIAL;
    bool is_known = parse_count("segments", value ? value : "", &op->mean_length, problem) &&
                    (!kind || parse_name("the kind of segments", kind, length_names, COUNT_OF(length_names),
                                         &index, problem));
    op->lengths = (length_kind)index;
    return is_known;
}

/* The field that a modifier with no value sets, or NULL if the operation has no such modifier. */
static bool *find_flag(const char *name, operation *op) {
    const bool selects = may_select(op->kind), converts = op->kind == OP_CONVERT;
    const bool scans = is_scan_kind(op->kind), recurs = op->kind == OP_RECURRENCE;
    const struct {
        const char *name;
        bool applies, *field;
    } flags[] = {{"skip_nan", selects || (scans && !recurs), &op->skips_nan},
                 {"missing", selects || converts, &op->has_missing},
                 {"scaled", converts, &op->is_scaled},
                 {"structs", op->kind == OP_SUMMARY, &op->writes_structs},
                 {"exclusive", scans && !recurs, &op->is_exclusive},
                 {"reverse", scans, &op->is_reversed}};
    for (int i = 0; i < COUNT_OF(flags); i++)
        if (flags[i].applies && strcasecmp(name, flags[i].name) == 0)
            return flags[i].field;
    return NULL;
}

static bool parse_modifier(char *name, operation *op, phrase *problem) {
    char *value = split_at(name, ':');
    const bool selects = may_select(op->kind), converts = op->kind == OP_CONVERT;
    const bool takes[OTHER_INPUTS] = {op->has[IN_Z] && op->kind != OP_MERGE, selects, selects, converts,
                                      converts};
    for (int input = 0; input < OTHER_INPUTS; input++)
        if (takes[input] && strcasecmp(name, input_names[input]) == 0) {
            op->has[input] = true;
            return parse_repeats(name, value, &op->repeats[input], problem);
        }
    if ((selects || op->kind == OP_MIN || op->kind == OP_MAX) && strcasecmp(name, "segments") == 0)
        return parse_segments(value, op, problem);
    if (strcasecmp(name, "order") == 0) {
        if (!op->mean_length)
            return REFUSE("op has the modifier order, which must follow segments");
        op->has_order = true;
        return !value || parse_count("order", value, &op->order_entries, problem);
    }
    if (op->norm && strcasecmp(name, "ord") == 0) {
        int index;
        bool is_known =
            parse_name("ord", value ? value : "", norm_names, COUNT_OF(norm_names), &index, problem);
        op->norm = (tm_norm)(TM_NORM_L1 + index);
        return is_known;
    }
    if (converts && strcasecmp(name, "to") == 0)
        return parse_dtype("to", value ? value : "", &op->to, problem);
    bool *flag = find_flag(name, op);
    if (!flag)
        return REFUSE("op has the modifier \"%.20s\", which %s does not take", name, kind_names[op->kind]);
    *flag = true;
    return !value || REFUSE("op has %s:%.20s, but nothing may follow %s", name, value, name);
}

bool parse_operation(const char *text, operation *op, phrase *problem) {
    phrase words = format_phrase("%s", text);
    char *rest = split_at(words.text, '+');
    int kind;
    if (!parse_name("op", words.text, kind_names, COUNT_OF(kind_names), &kind, problem))
        return false;
    *op = plain_operation(kind == OP_COUNT ? OP_SUMMARY : (operation_kind)kind);
    op->skips_nan = kind == OP_COUNT;
    for (char *word = rest; word; word = rest) {
        rest = split_at(word, '+');
        phrase reason;
        if (!parse_modifier(word, op, &reason)) /* a problem opens with its column's name */
            return REFUSE("%s%s",
                          strncmp(reason.text, "op ", 3) == 0 ? "" : "op has a bad modifier: ", reason.text);
    }
    return true;
}

phrase format_operation(const operation *op) {
    phrase p = format_phrase("%s", kind_names[op->kind == OP_SUMMARY && op->skips_nan ? OP_COUNT : op->kind]);
    if (op->norm)
        p = format_phrase("%s+ord:%s", p.text, norm_names[op->norm - TM_NORM_L1]);
    if (op->to)
        p = format_phrase("%s+to:%s", p.text, dtype_name(op->to));
    p = format_phrase("%s%s%s", p.text, op->is_exclusive ? "+exclusive" : "",
                      op->is_reversed ? "+reverse" : "");
    p = format_phrase(
        "%s%s%s%s%s", p.text, op->is_scaled ? "+scaled" : "", op->writes_structs ? "+structs" : "",
        op->skips_nan && op->kind != OP_SUMMARY ? "+skip_nan" : "", op->has_missing ? "+missing" : "");
    for (int input = 0; input < OTHER_INPUTS; input++) {
        if (op->has[input] && (!plain_operation(op->kind).has[input] || op->repeats[input]))
            p = format_phrase("%s+%s", p.text, input_names[input]);
        for (int axis = 0; axis < TM_MAX_RANK; axis++)
            p = op->repeats[input] >> axis & 1 ? format_phrase("%s:%d", p.text, axis) : p;
    }
    if (op->mean_length)
        p = format_phrase("%s+segments:%" PRId64 "%s%s%s", p.text, op->mean_length, op->lengths ? ":" : "",
                          op->lengths ? length_names[op->lengths] : "", op->has_order ? "+order" : "");
    return op->order_entries ? format_phrase("%s:%" PRId64, p.text, op->order_entries) : p;
}
