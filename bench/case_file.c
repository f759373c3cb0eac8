#include "case_file.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define REFUSE(line, format, ...) (*problem = format_phrase("line %d: " format, line, __VA_ARGS__), false)

enum { MOST_CELLS = 256, MOST_FILE_BYTES = 64 << 20, MOST_HEADER_BYTES = 64 << 10, MOST_TITLE_LINES = 1000 };

typedef struct {
    char *next;
    char separator;
    int line;
} reader;

typedef struct {
    int line, count; /* empty cells at the end are not counted, */
    int width;       /* except here: a spreadsheet pads each row to the widest */
    const char *cells[MOST_CELLS];
} row;

static char *trim(char *begin, char *end) {
    while (end > begin && strchr(" \t\r\n", end[-1]))
        end--;
    *end = '\0';
    return begin + strspn(begin, " \t");
}

/* Unquotes one cell in place. `ending` is what followed it, or '"' if its quote is never closed. */
static char *read_cell(reader *r, char *ending) {
    r->next += strspn(r->next, " ");
    char *begin = r->next, *end = begin;
    bool quoted = *r->next == '"';
    for (r->next += quoted; *r->next && (quoted || (*r->next != r->separator && !strchr("\r\n", *r->next)));
         r->next++) {
        if (quoted && *r->next == '"' && r->next[1] != '"') {
            quoted = false;
            continue;
        }
        r->next += quoted && *r->next == '"';
        r->line += *r->next == '\n';
        *end++ = *r->next;
    }
    *ending = (char)(quoted ? '"' : *r->next);
    r->next += (r->next[0] == '\r' && r->next[1] == '\n') + (r->next[0] != '\0');
    return trim(begin, end);
}

static bool read_row(reader *r, row *cells, phrase *problem) {
    *cells = (row){.line = r->line};
    char ending = r->separator;
    for (int i = 0; ending == r->separator; i++) {
        const char *cell = read_cell(r, &ending);
        if (ending == '"')
            return REFUSE(cells->line, "the quote that opens cell %d is never closed", i + 1);
        cells->width = i + 1;
        if (*cell == '\0')
            continue;
        if (i >= MOST_CELLS)
            return REFUSE(cells->line, "there are more than %d cells", MOST_CELLS);
        cells->cells[i] = cell;
        cells->count = i + 1;
    }
    r->line++;
    return true;
}

/* Other columns are the user's own, and are passed over. */
static bool find_columns(const row *header, int columns[FIELD_COUNT], phrase *problem) {
    for (int field = 0; field < FIELD_COUNT; field++) {
        columns[field] = -1;
        for (int i = 0; i < header->count; i++) {
            if (!header->cells[i] || strcasecmp(header->cells[i], field_names[field]) != 0)
                continue;
            if (columns[field] >= 0)
                return REFUSE(header->line, "the header has two columns named %s", field_names[field]);
            columns[field] = i;
        }
        if (columns[field] < 0 && field >= FIELD_OP && field <= FIELD_AXES)
            return REFUSE(header->line, "the header has no column named %s", field_names[field]);
    }
    return true;
}

/* Where commas have split a list, the row's last numbers spill past the named columns. */
static bool spills_over(const row *cells, const row *header) {
    const char *next = cells->count > header->count ? cells->cells[header->count] : NULL;
    return cells->count > header->width || (next && next[strspn(next, "-0123456789 ")] == '\0');
}

static bool add_case(const row *cells, const row *header, const int columns[FIELD_COUNT], case_list *cases,
                     phrase *problem) {
    if (spills_over(cells, header))
        return REFUSE(cells->line,
                      "there are %d cells, but the header names %d; a list has spaces between its numbers",
                      cells->count, header->count);
    const char *fields[FIELD_COUNT];
    bool is_blank = true;
    for (int field = 0; field < FIELD_COUNT; field++) {
        fields[field] =
            columns[field] >= 0 && cells->cells[columns[field]] ? cells->cells[columns[field]] : "";
        is_blank &= *fields[field] == '\0';
    }
    if (is_blank)
        return true;
    bench_case c;
    phrase cause;
    if (!parse_case(fields, ' ', &c, &cause))
        return REFUSE(cells->line, "%s", cause.text);
    append_case(cases, &c);
    return true;
}

static bool has_op_column(const row *cells) {
    for (int i = 0; i < cells->count; i++)
        if (cells->cells[i] && strcasecmp(cells->cells[i], field_names[FIELD_OP]) == 0)
            return true;
    return false;
}

/* Where the header starts, and its separator. */
typedef struct {
    size_t offset;
    int line;
    char separator;
} header_place;

/* The header is the first row that has an op column when it is split at this separator. A row above it may be
 * anything, such as a title with a lone quote, so each line is tried as the start. */
static header_place find_header(const char *text, char separator) {
    header_place place = {0, 1, separator};
    for (; text[place.offset] && place.line <= MOST_TITLE_LINES; place.line++) {
        char copy[MOST_HEADER_BYTES];
        snprintf(copy, sizeof copy, "%.*s", (int)sizeof copy - 1, text + place.offset);
        row cells;
        if (read_row(&(reader){copy, separator}, &cells, &(phrase){""}) && has_op_column(&cells))
            return place;
        place.offset += strcspn(text + place.offset, "\r\n");
        place.offset += strncmp(text + place.offset, "\r\n", 2) == 0 ? 2 : text[place.offset] != '\0';
    }
    return (header_place){.offset = SIZE_MAX};
}

bool parse_case_file(char *text, size_t size, case_list *cases, phrase *problem) {
    if (memchr(text, '\0', size))
        return REFUSE(1, "%s", "this is not UTF-8 text; save it as \"CSV UTF-8\"");
    text[size] = '\0';
    text += strncmp(text, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
    /* Spreadsheets use semicolons where the comma is the decimal mark, and may name any other in a first
     * line. */
    const char *named = strncasecmp(text + (*text == '"'), "sep=", 4) == 0 ? text + (*text == '"') + 4 : ",";
    const char separators[] = {*named, ',', ';', '\t'};
    header_place place = {.offset = SIZE_MAX};
    for (size_t i = 0; i < sizeof separators && separators[i]; i++) {
        const header_place found = find_header(text, separators[i]);
        place = found.offset < place.offset ? found : place;
    }
    if (place.offset == SIZE_MAX)
        return REFUSE(1, "%s", "no row is a header with a column named op");

    reader r = {text + place.offset, place.separator, place.line};
    row header, cells;
    int columns[FIELD_COUNT];
    size_t count_before = cases->count;
    if (!read_row(&r, &header, problem) || !find_columns(&header, columns, problem))
        return false;
    while (*r.next)
        if (!read_row(&r, &cells, problem) || !add_case(&cells, &header, columns, cases, problem))
            return false;
    return cases->count > count_before || REFUSE(r.line, "%s", "the file ends without a case");
}

bool read_case_file(const char *path, case_list *cases, phrase *problem) {
    FILE *file = fopen(path, "rb");
    char *text = malloc(MOST_FILE_BYTES + 1);
    size_t size = file && text ? fread(text, 1, MOST_FILE_BYTES, file) : 0;
    bool read = file && text && feof(file);
    if (read)
        read = parse_case_file(text, size, cases, problem);
    else
        *problem =
            format_phrase("%s", size == MOST_FILE_BYTES ? "too large to be a case file" : strerror(errno));
    free(text);
    if (file)
        fclose(file);
    return read;
}
