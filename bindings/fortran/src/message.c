#include "message.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static _Thread_local char message[2048];

static void append_list(const char *format, va_list arguments) {
    size_t used = strlen(message);
    vsnprintf(message + used, sizeof message - used, format, arguments);
}

__attribute__((format(printf, 1, 2))) static void append(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    append_list(format, arguments);
    va_end(arguments);
}

void tmf_set_message(const char *function, const char *format, ...) {
    snprintf(message, sizeof message, "%s: ", function);
    va_list arguments;
    va_start(arguments, format);
    append_list(format, arguments);
    va_end(arguments);
}

static const char *after(const char *text, const char *prefix) {
    size_t length = strlen(prefix);
    return strncmp(text, prefix, length) == 0 ? text + length : NULL;
}

/* Each of the next three appends the translation of what `text` starts with, and returns the rest. It returns
 * NULL if the text starts with something else. */

static const char *translate_phrase(const char *text) {
    static const char *const phrases[][2] = {
        {" is NULL", " is absent or not allocated"},
        {"NULL", "absent"},
        {"parts->", "part_"},
        {"outputs of summary", "outputs"},
        {"outputs of whole", "outputs"},
        {"tm_group: bytes", "tm_group: the size of scratch in bytes"},
        {"TM_SCAN_EXCLUSIVE", "exclusive"},
        {"TM_SCAN_SKIP_NAN", "skip_nan"},
        {"counted from the end", "counted from the first"},
        {"stacked along axis 0", "stacked along their last dim"},
        {"an axis", "a dim"},
        {"each axis", "each dim"},
        {"the axis", "the dim"},
        {"axes", "dims"},
        {"[", "("},
        {"]", ")"},
    };
    for (size_t i = 0; i < sizeof phrases / sizeof *phrases; i++) {
        const char *rest = after(text, phrases[i][0]);
        if (rest) {
            append("%s", phrases[i][1]);
            return rest;
        }
    }
    return NULL;
}

static const char *translate_axis(const char *text, int rank) {
    const char *digits = after(text, "axis ");
    if (!digits || !isdigit((unsigned char)*digits))
        return NULL;
    char *rest;
    append("dim %lld", rank - strtoll(digits, &rest, 10));
    return rest;
}

/* A shape is reversed. So are a set of axes and a permutation, whose axes become dims. */
static const char *translate_list(const char *text, int rank) {
    const char *first = after(text, "by (");
    const bool has_axes = first || *text == '{';
    if (!first && *text != '(' && *text != '{')
        return NULL;
    first = first ? first : text + 1;
    long long values[TM_MAX_RANK];
    int count = 0;
    const char *rest = first;
    for (char *end; count < TM_MAX_RANK && isdigit((unsigned char)*rest); rest = end + strspn(end, ", "))
        values[count++] = strtoll(rest, &end, 10);
    if (*rest != ')' && *rest != '}')
        return NULL;
    append("%.*s", (int)(first - text), text);
    while (count-- > 0)
        append("%lld%s", has_axes ? rank - values[count] : values[count], count ? ", " : "");
    return rest;
}

void tmf_translate_message(tm_status status, int rank) {
    message[0] = '\0';
    for (const char *text = tm_last_error(), *rest; *text; text = rest) {
        rest = translate_phrase(text);
        if (!rest)
            rest = translate_axis(text, rank);
        if (!rest && status != TM_ERROR_ASSERTION) /* its lists are blocks and threads */
            rest = translate_list(text, rank);
        if (!rest) {
            append("%c", *text);
            rest = text + 1;
        }
    }
}

const char *tmf_message(void) {
    return message;
}

void tmf_assign_text(tmf_descriptor variable, const char *text) {
    char *characters = variable->base_addr;
    for (size_t i = 0; i < variable->elem_len; i++)
        characters[i] = (char)(*text ? *text++ : ' ');
}
