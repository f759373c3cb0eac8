/* tm-bench: see the help text in options.c, and docs/benchmark.md. */
#include "options.h"
#include "report.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>

enum { CPU_ELEMENTS = 2 << 20, SLOWEST_LISTED = 10 };

/* Overwrites earlier results, but never another file: it could be the user's cases. */
static FILE *open_csv(const char *path) {
    if (strcmp(path, "-") == 0)
        return stdout;
    struct stat status;
    if (stat(path, &status) == 0 && S_ISREG(status.st_mode) && status.st_size > 0) {
        phrase first_line = {""};
        FILE *existing = fopen(path, "r");
        if (!existing || !fgets(first_line.text, sizeof first_line.text, existing) ||
            strcmp(first_line.text, csv_header().text) != 0)
            refuse("--csv would overwrite %s, which does not hold results; to run its cases, give it without "
                   "--csv",
                   path);
        fclose(existing);
    }
    FILE *file = fopen(path, "w");
    if (!file)
        refuse("%s: %s", path, strerror(errno));
    return file;
}

static machine open_machine(options *o, FILE *table) {
    machine m;
    if (!o->on_cpu && !open_gpu(&m)) {
        fprintf(table, "No GPU (%s).\n", tm_last_error());
        o->on_cpu = true;
    }
    if (o->on_cpu)
        open_cpu(&m);
    m.accumulation = o->accumulation;
    require_ok(tm_context_set_accumulation(m.context, m.accumulation));
    fprintf(table, "tensormath %s on %s\n", tm_version(), m.name.text);
    if (o->on_cpu && (o->is_suite || o->is_sweep)) {
        fprintf(table, "The CPU backend runs each case cut to at most %d elements.\n", CPU_ELEMENTS);
        for (size_t i = 0; i < o->cases.count; i++)
            shrink_case(&o->cases.items[i], CPU_ELEMENTS);
    } else if (o->on_cpu) {
        fputs("The CPU backend runs each case at its full size, which takes long for a large one.\n", table);
    }
    return m;
}

int main(int argc, char **argv) {
    options o = read_options(argc, argv);
    FILE *csv = o.csv ? open_csv(o.csv) : NULL, *table = csv == stdout ? stderr : stdout;
    machine m = open_machine(&o, table);
    measurement *results = calloc(o.cases.count, sizeof *results);
    if (!results)
        refuse("%s", strerror(errno));

    print_heading(table);
    if (csv)
        fputs(csv_header().text, csv);
    size_t failures = 0;
    for (size_t i = 0; i < o.cases.count; i++) {
        results[i] = measure(&m, &o.cases.items[i]);
        failures += !results[i].ran || results[i].wrong;
        print_result(table, &o.cases.items[i], &results[i]);
        if (csv)
            write_csv_row(csv, &o.cases.items[i], &results[i]);
    }
    print_summary(table, &o.cases, results, o.is_sweep ? SLOWEST_LISTED : 0);
    if (failures > 0)
        fprintf(table, "\n%zu of %zu cases were refused or wrong.\n", failures, o.cases.count);
    if (csv && (ferror(csv) || fclose(csv) != 0))
        refuse("%s: the results could not be written", o.csv);

    free(results);
    free(o.cases.items);
    tm_context_destroy(m.context);
    return failures > 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}
