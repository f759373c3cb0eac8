#include "options.h"

#include "case_file.h"
#include "sweep.h"

#include <errno.h>
#include <getopt.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char help[] =
    "Checks and times tensormath against the memory limit.\n"
    "\n"
    "  tm-bench                   the suite\n"
    "  tm-bench FILE.csv ...      your own cases, in the columns of bench/cases.csv\n"
    "  tm-bench --op moments --dtype f32 --shape 256,64,56,56 --axes 0,2,3\n"
    "  tm-bench --sweep reductions|permutations|statistics|scans|conversions [--count 200] [--seed 1]\n"
    "\n"
    "One case:\n"
    "  --op NAME         sum, mean, min, max, moments, argmin, argmax, summary, nansummary,\n"
    "                    dot, covariance, norm, distance, product, logsumexp, any, all, merge,\n"
    "                    cumsum, cumprod, cummin, cummax, logcumsumexp, recurrence,\n"
    "                    transpose, broadcast, convert, gather or scatter; modifiers may follow,\n"
    "                    as in convert+to:f16 or sum+segments:100, and docs/benchmark.md lists them\n"
    "  --dtype NAME      f16, bf16, f32, f64, u8, i32, i64, ...; f32 if left out\n"
    "  --shape LIST      the input's; for a broadcast, the output's\n"
    "  --axes LIST       the reduced axes, the scanned one, the permutation, or the repeated axes\n"
    "  --strides LIST, --offset N, --out_strides LIST, --out_offset N\n"
    "                    views, in elements; dense if left out\n"
    "\n"
    "Options:\n"
    "  --only NAMES      only these cases or groups, with commas between them\n"
    "  --csv [FILE]      write the results as CSV, to FILE or to the standard output\n"
    "  --cpu             use the CPU backend even if there is a GPU\n"
    "  --fast            use TM_ACCUMULATE_FAST\n"
    "  --reproducible    use TM_ACCUMULATE_REPRODUCIBLE\n"
    "  --help            show this text\n"
    "\n"
    "Columns: % limit is the time of a plain kernel that moves as many bytes, over ours; x CUB is CUB's\n"
    "time over ours; host us is what a call costs the host beyond its bare launches, and first us\n"
    "the same for a shape that the context has yet to plan.\n";

enum { ONLY = FIELD_COUNT, CSV, CPU, FAST, REPRODUCIBLE, SWEEP, COUNT, SEED, HELP, OPTION_COUNT };

void refuse(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    fputs("tm-bench: ", stderr);
    vfprintf(stderr, format, arguments);
    fputc('\n', stderr);
    va_end(arguments);
    exit(2);
}

/* Sets values[option] to each given option's value, or to "" if it takes none. */
static void read_flags(int argc, char **argv, const char *values[OPTION_COUNT]) {
    struct option known[OPTION_COUNT + 1] = {[ONLY] = {"only", required_argument},
                                             [CSV] = {"csv", optional_argument},
                                             [CPU] = {"cpu", no_argument},
                                             [FAST] = {"fast", no_argument},
                                             [SWEEP] = {"sweep", required_argument},
                                             [COUNT] = {"count", required_argument},
                                             [SEED] = {"seed", required_argument},
                                             [HELP] = {"help", no_argument},
                                             [REPRODUCIBLE] = {"reproducible", no_argument}};
    for (int option = 0; option < OPTION_COUNT; option++) {
        if (option < FIELD_COUNT)
            known[option] = (struct option){.name = field_names[option], .has_arg = required_argument};
        known[option].val = option;
    }
    for (int option; (option = getopt_long(argc, argv, "h", known, NULL)) != -1;) {
        option = option == 'h' ? HELP : option;
        if (option >= OPTION_COUNT)
            refuse("see --help");
        if (values[option])
            refuse("--%s is given twice", known[option].name);
        values[option] = optarg ? optarg : "";
        if (option == CSV && !optarg)
            values[CSV] = optind < argc && strncmp(argv[optind], "--", 2) != 0 ? argv[optind++] : "-";
    }
}

static int64_t read_number(const char *name, const char *text, int64_t otherwise, int64_t least,
                           int64_t most) {
    if (!text)
        return otherwise;
    char *end;
    errno = 0;
    int64_t value = strtoll(text, &end, 10);
    if (end == text || *end || errno || value < least || value > most)
        refuse("--%s is \"%s\", but must be a whole number from %jd to %jd", name, text, (intmax_t)least,
               (intmax_t)most);
    return value;
}

static void add_sweep(const char *const values[OPTION_COUNT], case_list *cases) {
    sweep_kind kind = 0;
    while (kind < SWEEP_KINDS && strcmp(values[SWEEP], sweep_names[kind]) != 0)
        kind++;
    if (kind == SWEEP_KINDS)
        refuse("--sweep is \"%s\", but must be reductions, permutations, statistics, scans or conversions",
               values[SWEEP]);
    int64_t count = read_number("count", values[COUNT], 200, 1, 100000),
            seed = read_number("seed", values[SEED], 1, 0, INT64_MAX);
    for (int i = 0; i < count; i++) {
        bench_case c = sweep_case(kind, (uint64_t)seed, i);
        append_case(cases, &c);
    }
}

static void add_flagged_case(const char *const values[OPTION_COUNT], case_list *cases) {
    const char *fields[FIELD_COUNT];
    bool any = false;
    for (int field = 0; field < FIELD_COUNT; field++) {
        any |= values[field] != NULL;
        fields[field] = values[field] ? values[field] : field == FIELD_DTYPE ? "f32" : "";
    }
    if (!any)
        return;
    if (!values[FIELD_OP] || !values[FIELD_SHAPE] || !values[FIELD_AXES])
        refuse("a case needs --op, --shape and --axes");
    bench_case c;
    phrase problem;
    if (!parse_case(fields, ',', &c, &problem))
        refuse("--%s", problem.text);
    append_case(cases, &c);
}

static void add_file(const char *path, case_list *cases) {
    phrase problem;
    if (!read_case_file(path, cases, &problem))
        refuse("%s: %s", path, problem.text);
}

static bool is_called(const bench_case *c, const char *name, size_t length) {
    phrase wanted = format_phrase("%.*s", (int)length, name);
    return strcmp(c->name.text, wanted.text) == 0 || strcmp(c->group.text, wanted.text) == 0;
}

static void keep_only(const char *names, case_list *cases) {
    case_list kept = {0};
    for (const char *name = names;; name++) {
        size_t length = strcspn(name, ","), before = kept.count;
        for (size_t i = 0; i < cases->count; i++)
            if (is_called(&cases->items[i], name, length))
                append_case(&kept, &cases->items[i]);
        if (kept.count == before)
            refuse("--only names \"%.*s\", which is neither a case nor a group", (int)length, name);
        if (*(name += length) == '\0')
            break;
    }
    free(cases->items);
    *cases = kept;
}

options read_options(int argc, char **argv) {
    const char *values[OPTION_COUNT] = {0};
    read_flags(argc, argv, values);
    if (values[HELP]) {
        fputs(help, stdout);
        exit(EXIT_SUCCESS);
    }
    options o = {.csv = values[CSV], .on_cpu = values[CPU], .is_sweep = values[SWEEP]};
    if (values[FAST] && values[REPRODUCIBLE])
        refuse("--fast and --reproducible are two accumulations: give one");
    o.accumulation = values[FAST]           ? TM_ACCUMULATE_FAST
                     : values[REPRODUCIBLE] ? TM_ACCUMULATE_REPRODUCIBLE
                                            : TM_ACCUMULATE_WIDE;
    for (int i = optind; i < argc; i++)
        add_file(argv[i], &o.cases);
    add_flagged_case(values, &o.cases);
    if (o.is_sweep && o.cases.count > 0)
        refuse("--sweep makes its own cases, so it goes without a file or --op");
    if (!o.is_sweep && (values[COUNT] || values[SEED]))
        refuse("--count and --seed go with --sweep");
    if (o.is_sweep)
        add_sweep(values, &o.cases);
    o.is_suite = o.cases.count == 0;
    if (o.is_suite)
        add_file(SUITE_PATH, &o.cases);
    if (values[ONLY])
        keep_only(values[ONLY], &o.cases);
    return o;
}
