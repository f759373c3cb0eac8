#include "report.h"

#include "traffic.h"

#include <inttypes.h>

static double share_of_limit(const measurement *m) {
    return 100 * m->limit / m->time;
}

static double gigabytes_a_second(const bench_case *c, const measurement *m) {
    return (double)(bytes_read(c) + bytes_written(c)) / m->time / 1000;
}

static bool ran_right(const measurement *m) {
    return m->ran && m->wrong == 0;
}

static const char *verdict(const measurement *m) {
    return !m->ran ? "refused" : m->wrong ? "WRONG" : "ok";
}

static phrase figure(double value, int decimals, const char *absent) {
    return isnan(value) ? format_phrase("%s", absent) : format_phrase("%.*f", decimals, value);
}

void print_heading(FILE *out) {
    fprintf(out, "%-22s %-7s %-12s %10s %8s %8s %8s %8s %8s\n", "case", "result", "strategy", "time us",
            "GB/s", "% limit", "x CUB", "host us", "first us");
}

void print_result(FILE *out, const bench_case *c, const measurement *m) {
    fprintf(out, "%-22s %-7s ", c->name.text, verdict(m));
    if (m->ran)
        fprintf(out, "%-12.*s %10.2f %8.1f %8.1f %8s %8s %8s\n", (int)strcspn(m->plan.text, ":"),
                m->plan.text, m->time, gigabytes_a_second(c, m), share_of_limit(m),
                figure(m->cub / m->time, 2, "-").text, figure(m->host_overhead, 2, "-").text,
                figure(m->first_host_overhead, 2, "-").text);
    else
        fprintf(out, "%s\n", m->plan.text);
    fflush(out);
}

/* Prints the group of case `first`, unless an earlier case has; or with no name, all cases. */
static void print_group(FILE *out, const case_list *cases, const measurement *results, size_t first,
                        const char *name) {
    size_t count = 0, worst = first;
    double logarithms = 0;
    for (size_t i = 0; i < cases->count; i++) {
        if (!ran_right(&results[i]) || (name && strcmp(cases->items[i].group.text, name) != 0))
            continue;
        if (i < first)
            return;
        count++;
        logarithms += log(share_of_limit(&results[i]));
        worst = share_of_limit(&results[i]) < share_of_limit(&results[worst]) ? i : worst;
    }
    fprintf(out, "%-22s %5zu %8.1f %8.1f  %s\n", name ? name : "(all)", count,
            exp(logarithms / (double)count), share_of_limit(&results[worst]), cases->items[worst].name.text);
}

static void print_in_full(FILE *out, const bench_case *c, const measurement *m) {
    fprintf(out, "%5.1f%%  %s:", share_of_limit(m), c->name.text);
    for (case_field field = FIELD_OP; field < FIELD_COUNT; field++) {
        phrase value = format_field(c, field);
        for (char *space = value.text; (space = strchr(space, ' '));)
            *space = ',';
        if (*value.text)
            fprintf(out, " --%s %s", field_names[field], value.text);
    }
    fprintf(out, "\n        %s\n", m->plan.text);
}

void print_summary(FILE *out, const case_list *cases, const measurement *results, int slowest) {
    fprintf(out, "\n%-22s %5s %8s %8s  %s\n", "group, % of the limit", "cases", "geomean", "worst",
            "worst case");
    for (int all = 0; all < 2; all++)
        for (size_t i = 0; i < cases->count; i++)
            if (ran_right(&results[i]))
                print_group(out, cases, results, i, all ? NULL : cases->items[i].group.text);

    if (slowest > 0)
        fprintf(out, "\nslowest:\n");
    for (double floor = 0; slowest > 0; slowest--) {
        const measurement *next = NULL;
        for (const measurement *m = results; m < results + cases->count; m++)
            if (ran_right(m) && share_of_limit(m) > floor &&
                (!next || share_of_limit(m) < share_of_limit(next)))
                next = m;
        if (!next)
            break;
        print_in_full(out, &cases->items[next - results], next);
        floor = share_of_limit(next);
    }
}

phrase csv_header(void) {
    phrase header = {""};
    for (case_field field = 0; field < FIELD_COUNT; field++)
        header = format_phrase("%s%s,", header.text, field_names[field]);
    return format_phrase(
        "%sresult,plan,time_us,gb_per_s,limit_us,percent_of_limit,cub_us,host_us,first_host_us\n",
        header.text);
}

/* A leading apostrophe keeps a spreadsheet from running text that looks like a formula. */
static void write_text(FILE *out, const char *text) {
    fputs(*text && strchr("=+-@\t\r", *text) ? "\"'" : "\"", out);
    for (; *text; text++)
        fprintf(out, *text == '"' ? "\"%c" : "%c", *text);
    fputs("\",", out);
}

void write_csv_row(FILE *out, const bench_case *c, const measurement *m) {
    write_text(out, c->name.text);
    write_text(out, c->group.text);
    for (case_field field = FIELD_OP; field < FIELD_COUNT; field++)
        fprintf(out, "%s,", format_field(c, field).text);
    fprintf(out, "%s,", verdict(m));
    write_text(out, m->plan.text);
    fprintf(out, "%s,%s,%s,%s,%s,%s,%s\n", figure(m->time, 3, "").text,
            figure(gigabytes_a_second(c, m), 1, "").text, figure(m->limit, 3, "").text,
            figure(share_of_limit(m), 1, "").text, figure(m->cub, 3, "").text,
            figure(m->host_overhead, 2, "").text, figure(m->first_host_overhead, 2, "").text);
    fflush(out);
}
