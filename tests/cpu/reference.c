/* The CPU backend, held to answers that come from outside the project. */
#include "cpu/element.h"
#include "harness/expectation.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

__extension__ typedef __int128 wide_integer;

static void values_derived_by_hand(void **state) {
    float x[2][3] = {{1, 2, 6}, {-4, 0, 1}}, y[6] = {0}, variance[3] = {0};
    const tm_tensor *input = TENSOR(x, TM_F32, 2, 3);
    assert_ok(tm_reduce_sum(reference, input, 1, (int[]){0}, TENSOR(y, TM_F32, 3)));
    assert_memory_equal(y, ((float[]){-3, 2, 7}), 12);
    assert_ok(tm_reduce_mean(reference, input, 1, (int[]){-1}, TENSOR(y, TM_F32, 2, 1)));
    assert_memory_equal(y, ((float[]){3, -1}), 8);
    assert_ok(tm_reduce_min(reference, input, TM_ALL_AXES, NULL, &(tm_tensor){.data = y, .dtype = TM_F32}));
    assert_true(y[0] == -4);
    assert_ok(tm_reduce_max(reference, input, 1, (int[]){1}, TENSOR(y, TM_F32, 2)));
    assert_memory_equal(y, ((float[]){6, 1}), 8);
    assert_ok(
        tm_moments(reference, input, 1, (int[]){0}, 0, TENSOR(y, TM_F32, 3), TENSOR(variance, TM_F32, 3)));
    assert_memory_equal(y, ((float[]){-1.5F, 1, 3.5F}), 12);
    assert_memory_equal(variance, ((float[]){6.25F, 1, 6.25F}), 12);
    assert_ok(tm_moments(reference, input, 1, (int[]){1}, 1, NULL, TENSOR(variance, TM_F32, 2)));
    assert_memory_equal(variance, ((float[]){7, 7}), 8);
    assert_ok(tm_transpose(reference, input, NULL, TENSOR(y, TM_F32, 3, 2)));
    assert_memory_equal(y, ((float[]){1, -4, 2, 0, 6, 1}), 24);
    assert_ok(tm_broadcast(reference, TENSOR(x, TM_F32, 2), TENSOR(y, TM_F32, 3, 2)));
    assert_memory_equal(y, ((float[]){1, 2, 1, 2, 1, 2}), 24);
}

/* Every 16-bit float reads and writes back, and a value halfway to the next goes to the even one. */
static void narrow_floats_round_to_nearest_even(void **state) {
    assert_true(tm_read_element(TM_F16, &(uint16_t){0x3c00}) == 1 &&
                tm_read_element(TM_F16, &(uint16_t){0xfbff}) == -65504);
    assert_true(tm_read_element(TM_F16, &(uint16_t){1}) == 0x1p-24 &&
                tm_read_element(TM_BF16, &(uint16_t){0x3fc0}) == 1.5);
    for (tm_dtype dtype = TM_F16; dtype <= TM_BF16; dtype++) {
        uint16_t infinity = dtype == TM_F16 ? 0x7c00 : 0x7f80, written;
        for (uint16_t bits = 0; bits < infinity; bits++) {
            long double value = tm_read_element(dtype, &bits),
                        next = tm_read_element(dtype, &(uint16_t){(uint16_t)(bits + 1)});
            tm_write_element(dtype, &written, -value);
            assert_int_equal(written, bits | 0x8000);
            next = isinf(next) ? ldexpl(1, ilogbl(value) + 1) : next;
            tm_write_element(dtype, &written, (value + next) / 2);
            assert_int_equal(written, bits + bits % 2);
        }
    }
}

static void assert_close(double got, long double want, long double share, const char *what) {
    if (!(fabsl(got - want) <= share * fabsl(want)))
        FAIL("%s is %.17g, not %.20Lg", what, got, want);
}

/* Integers stored as each type: n * sum(x^2) - sum(x)^2 is exact in 128 bits. */
static void exact_integer_arithmetic(void **state) {
    enum { LENGTH = 1000003 };
    const int64_t offsets[] = {
        1000,   100,   16000000,         1LL << 52,      0, INT32_MAX - 100, INT64_MAX - 100, -128,
        -32000, 65000, UINT32_MAX - 100, INT64_MAX - 100};
    char *x = allocate(LENGTH * 8LL);
    for (int type = 0; type < COUNT_OF(offsets); type++) {
        tm_dtype dtype = reducible_dtypes[type];
        uint64_t random = 0;
        wide_integer sum = 0, squares = 0;
        for (int64_t i = 0; i < LENGTH; i++) {
            int64_t deviation = random_below(&random, 100);
            tm_write_element(dtype, x + i * (int64_t)tm_dtype_size(dtype),
                             (long double)(offsets[type] + deviation));
            sum += deviation;
            squares += (wide_integer)deviation * deviation;
        }
        double total = NAN, mean = NAN, variance = NAN;
        const tm_tensor *input = TENSOR(x, dtype, LENGTH);
        assert_ok(tm_reduce_sum(reference, input, TM_ALL_AXES, NULL, TENSOR(&total, TM_F64, 1)));
        assert_ok(tm_moments(reference, input, TM_ALL_AXES, NULL, 0, TENSOR(&mean, TM_F64, 1),
                             TENSOR(&variance, TM_F64, 1)));
        long double exact_total = (long double)(sum + (wide_integer)offsets[type] * LENGTH);
        assert_close(total, exact_total, 0x1p-52L, "the sum");
        assert_close(mean, exact_total / LENGTH, 0x1p-52L, "the mean");
        assert_close(variance, (long double)(squares * LENGTH - sum * sum) / LENGTH / LENGTH, 0x1p-52L,
                     "the variance");
    }
    free(x);
}

/* Storing the decimals as doubles already moves the deviation of two sets this far. */
static void check_nist_set(const char *name, double *x, int64_t count, long double mean,
                           long double deviation) {
    double got_mean = NAN, got_variance = NAN;
    assert_ok(tm_moments(reference, TENSOR(x, TM_F64, count), TM_ALL_AXES, NULL, 1,
                         TENSOR(&got_mean, TM_F64, 1), TENSOR(&got_variance, TM_F64, 1)));
    long double share = strcmp(name, "NumAcc4") == 0   ? 5.7e-9
                        : strcmp(name, "NumAcc3") == 0 ? 3.6e-10
                                                       : 1e-13;
    assert_close(got_mean, mean, 1e-15, name);
    assert_close(sqrt(got_variance), deviation, share, name);
}

/* NIST built these from a formula: the mean, then values one deviation below and above it by turns. */
static void nist_constructed_sets(void **state) {
    check_nist_set("NumAcc1", (double[]){10000001, 10000003, 10000002}, 3, 10000002, 1);
    static const struct {
        const char *name;
        double tenths;
    } sets[] = {{"NumAcc2", 12}, {"NumAcc3", 10000002}, {"NumAcc4", 100000002}};
    for (int set = 0; set < COUNT_OF(sets); set++) {
        double x[1001];
        for (int i = 0; i < COUNT_OF(x); i++)
            x[i] = (sets[set].tenths + (i == 0 ? 0 : i % 2 ? -1 : 1)) / 10;
        check_nist_set(sets[set].name, x, COUNT_OF(x), sets[set].tenths / 10.0L, 0.1L);
    }
}

static FILE *open_nist(const char *folder, const char *name, const char *ending) {
    char path[4096];
    snprintf(path, sizeof path, "%s/%s%s", folder, name, ending);
    FILE *file = fopen(path, "r");
    if (!file)
        FAIL("TM_NIST_DIR is set, but %s does not open", path);
    return file;
}

static double *read_nist_set(const char *folder, const char *name, int64_t count) {
    double *x = allocate(count * 8);
    FILE *file = open_nist(folder, name, ".txt");
    char line[128];
    for (int64_t i = 0; i < count; i++) {
        assert_non_null(fgets(line, sizeof line, file));
        x[i] = strtod(line, NULL);
    }
    fclose(file);
    return x;
}

static void nist_observed_sets(void **state) {
    const char *folder = getenv("TM_NIST_DIR");
    if (!folder || !*folder) {
        print_message("Set TM_NIST_DIR to the folder of NIST's data sets to run this.\n");
        skip();
    }
    FILE *certified = open_nist(folder, "certified", ".csv");
    char line[256];
    int sets = 0;
    assert_non_null(fgets(line, sizeof line, certified)); /* the header */
    for (; fgets(line, sizeof line, certified); sets++) {
        char *next = strchr(line, ',');
        assert_non_null(next);
        *next = '\0';
        int64_t count = strtoll(next + 1, &next, 10);
        long double mean = strtold(next + 1, &next), deviation = strtold(next + 1, NULL);
        double *x = read_nist_set(folder, line, count);
        check_nist_set(line, x, count, mean, deviation);
        free(x);
    }
    fclose(certified);
    assert_int_equal(sets, 9);
}

static void the_comparison_can_fail(void **state) {
    double wanted[] = {1, NAN, INFINITY, 0}, slack[] = {0, 0, 0, 0};
    const expectation e[] = {{TM_F64, (char *)wanted, slack},
                             {TM_F64, (char *)wanted, slack, .is_spread = true}};
    const struct {
        int output, index;
        float got;
        bool allowed;
    } trials[] = {{0, 0, 1 + 0x1p-23F, true}, {0, 0, 1 + 0x1p-22F, false}, {0, 0, NAN, false},
                  {0, 0, INFINITY, false},    {0, 1, NAN, true},           {0, 1, 1, false},
                  {0, 2, -INFINITY, false},   {0, 2, NAN, false},          {1, 3, 0, true},
                  {1, 3, 0x1p-149F, false}};
    for (int i = 0; i < COUNT_OF(trials); i++)
        assert_int_equal(
            is_allowed(&e[trials[i].output], trials[i].index, TM_F32, (const char *)&trials[i].got),
            trials[i].allowed);
}

int reference_suite(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(values_derived_by_hand),   cmocka_unit_test(narrow_floats_round_to_nearest_even),
        cmocka_unit_test(exact_integer_arithmetic), cmocka_unit_test(nist_constructed_sets),
        cmocka_unit_test(nist_observed_sets),       cmocka_unit_test(the_comparison_can_fail),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
