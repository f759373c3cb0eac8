#include "text.h"

#include <stdarg.h>
#include <stdio.h>

void tm_append(tm_text *text, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    size_t length = (size_t)vsnprintf(text->end, text->room, format, arguments);
    va_end(arguments);
    length = length < text->room ? length : text->room;
    text->end += length;
    text->room -= length;
}
