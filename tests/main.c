/* tm-test SUITE cpu|gpu runs a suite; tm-test rerun cpu|gpu 'CASE' runs the case that a failure printed. */
#include "harness/case.h"
#include "suites.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { EXIT_USAGE = 2, EXIT_SKIPPED = 77 };

static const char *rerun_text;

static void printed_case_passes(void **state) {
    test_case c;
    if (!rerun_text || !parse_test_case(rerun_text, &c))
        FAIL("%s", "give the case in quotes, just as the failure printed it");
    check_case(&c);
}

static int rerun_suite(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(printed_case_passes)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}

#define SUITE_ROW(name) {#name, name##_suite},
static const struct {
    const char *name;
    int (*run)(void);
} suites[] = {SUITES(SUITE_ROW) SUITE_ROW(rerun)};

static int run_suite(const char *name) {
    for (int i = 0; i < COUNT_OF(suites); i++)
        if (strcmp(name, suites[i].name) == 0)
            return suites[i].run() ? EXIT_FAILURE : EXIT_SUCCESS;
    fprintf(stderr, "tm-test: there is no suite named %s\n", name);
    return EXIT_USAGE;
}

int main(int argc, char **argv) {
    on_gpu = argc >= 3 && strcmp(argv[2], "gpu") == 0;
    if (argc < 3 || (!on_gpu && strcmp(argv[2], "cpu") != 0)) {
        fputs("usage: tm-test SUITE cpu|gpu, or tm-test rerun cpu|gpu 'CASE'\n", stderr);
        return EXIT_USAGE;
    }
    rerun_text = argv[3];
    tm_status status = on_gpu ? tm_context_create_cuda(0, NULL, &tested) : tm_context_create_cpu(&tested);
    if (status == TM_OK)
        status = tm_context_create_cpu(&reference);
    if (status != TM_OK) {
        bool skipped = status == TM_ERROR_NO_DEVICE && !setting("TM_REQUIRE_GPU", 0);
        fprintf(stderr, "%s: %s\n", skipped ? "skipped" : "failed", tm_last_error());
        return skipped ? EXIT_SKIPPED : EXIT_FAILURE;
    }
    int result = run_suite(argv[1]);
    tm_context_destroy(tested);
    tm_context_destroy(reference);
    return result;
}
