/* Elements that a GPU adds in drafts: every loop that a draft may take, and data that makes it fail. */
#include "cases.h"

#include "cpu/element.h"
#include "cuda/reduce/reduce.h"
#include "harness/launches.h"

#include <math.h>
#include <stdlib.h>

static const struct {
    tm_dtype dtype;
    double far, huge;
} types[] = {{TM_F16, 1000, 6e4},     {TM_BF16, 200, 1e15},   {TM_F32, 1e7, 3e38},
             {TM_I16, -32000, 32767}, {TM_U16, 65000, 65535}, {TM_F64, 1e15, 1e140}};

/* Sums, a spread, and a spread with the range. */
static const int ops[] = {OP_SUM_AND_MEAN, TM_OP_MOMENTS, TM_OP_SUMMARIZE};

/* Short groups, some that need a trial, the longest such, groups that one thread takes, and groups that teams
 * take in several pieces.
 */
static const test_case layouts[] = {{SHAPE(7, 3, 70), AXES(0)},      {SHAPE(4, 8, 150), AXES(0, 1)},
                                    {SHAPE(23, 2, 150), AXES(0, 1)}, {SHAPE(8, 8, 70), AXES(0, 1)},
                                    {SHAPE(37, 2, 150), AXES(0, 1)}, {SHAPE(2, 31, 701), AXES(1, 2)}};

typedef enum { ABSENT, EVEN, VARYING, PRESENCES } presence;

/* An even input repeats along the longest reduced axis. */
static unsigned repeats_for(const test_case *c, presence input) {
    return input != EVEN ? 0 : c->axes[0] == 0 ? 1 : 4;
}

/* A kind is an operation, a type and a layout. */
enum { KINDS = COUNT_OF(ops) * COUNT_OF(types) * COUNT_OF(layouts) };

static int type_of(int kind) {
    return kind / COUNT_OF(ops) % COUNT_OF(types);
}

/* Results are F32 but for F64, as short groups of 16-bit floats are drafted only for such. */
static test_case drafted(test_case c, int kind, presence weights, presence mask) {
    take_layout(&c, &layouts[kind / COUNT_OF(ops) / COUNT_OF(types)]);
    c.op = ops[kind % COUNT_OF(ops)];
    c.dtype = types[type_of(kind)].dtype;
    c.out_dtype = c.dtype == TM_F64 ? TM_F64 : TM_F32;
    c.weights_dtype = weights ? c.out_dtype : 0;
    c.z.repeats = repeats_for(&c, weights);
    c.has_mask = mask;
    c.mask.repeats = repeats_for(&c, mask);
    return c;
}

static void every_selection(void **state) {
    uint64_t seed = 0;
    for (int i = 0; i < KINDS; i++)
        for (int way = 0; way < 2 * PRESENCES * PRESENCES; way++, seed++) {
            test_case c = drafted((test_case){.skips_nan = way % 2, .seed = seed}, i,
                                  (presence)(way / 2 % PRESENCES), (presence)(way / 2 / PRESENCES));
            c.has_missing = way < 2 || scramble(seed) % 2;
            c.missing = 77;
            c.data = c.skips_nan ? DATA_MISSING : DATA_OFFSET;
            c.level = 100;
            c.correction = (double)(seed % 3 == 0);
            check_case(&c);
        }
}

/* A thread's first draft may have a pivot of its own, so lean ones need a group of several pieces. */
static test_case long_and_drafted(test_case c, int kind, presence weights, presence mask) {
    c = drafted(c, kind, weights, mask);
    take_layout(&c, &(test_case){SHAPE(1, 37, 3001), AXES(1, 2)});
    c.z.repeats = repeats_for(&c, weights);
    c.mask.repeats = repeats_for(&c, mask);
    return c;
}

static void every_selection_of_data_about_zero(void **state) {
    for (int kind = 0; kind < COUNT_OF(ops) * COUNT_OF(types); kind++)
        for (int way = 0; way < 3 * 2 * 2; way++) {
            const test_case data = {.data = way % 3 == 1 ? DATA_MISSING : DATA_OFFSET,
                                    .skips_nan = way % 3 == 1,
                                    .has_missing = way % 3 == 2,
                                    .weights_data = DATA_DECADES,
                                    .weights_level = 1,
                                    .seed = (uint64_t)way};
            const test_case c = long_and_drafted(data, kind, way / 3 % 2 ? VARYING : EVEN,
                                                 way / 6 ? VARYING : (presence)(kind % 2));
            check_case(&c);
        }
}

static void what_ends_a_run_of_lean_drafts(void **state) {
    const test_case surprises[] = {
        {.data = DATA_OFFSET, .weights_data = DATA_WEIGHTS},
        {.data = DATA_OFFSET, .weights_data = DATA_OUTLIER, .weights_level = -1, .where = 0.9},
        {.data = DATA_OFFSET, .weights_data = DATA_OUTLIER, .weights_level = 0, .where = 0.9},
        {.data = DATA_OFFSET, .weights_data = DATA_OUTLIER, .weights_level = INFINITY, .where = 0.9},
        {.data = DATA_OFFSET, .weights_data = DATA_OUTLIER, .weights_level = NAN, .where = 0.9},
        {.data = DATA_OFFSET, .weights_data = DATA_OUTLIER, .weights_level = 1e30, .where = 0.9},
        {.data = DATA_SPIKE,
         .level = 30000,
         .weights_data = DATA_OUTLIER,
         .weights_level = 1e15,
         .where = 0.9},
        {.data = DATA_STEP, .weights_data = DATA_POWERS, .weights_level = 20}};
    for (int kind = 0; kind < COUNT_OF(ops) * COUNT_OF(types); kind++)
        for (int i = 0; i < COUNT_OF(surprises); i++) {
            test_case c = long_and_drafted(surprises[i], kind, VARYING, ABSENT);
            c.out_dtype = TM_F64;
            if (!isinf(c.weights_level) || c.op == TM_OP_MOMENTS) /* a sum may then be infinite or NaN */
                check_case(&c);
        }
    for (tm_dtype dtype = TM_F16; dtype <= TM_BF16; dtype++)
        for (int i = 0; i < COUNT_OF(surprises); i += COUNT_OF(surprises) - 1)
            check_case(&(test_case){OP_COVARIANCE, dtype, TM_F64, SHAPE(37, 3001), AXES(0, 1),
                                    .data = surprises[i].data});
}

enum { COMPANY_LENGTH = 3001, COMPANY_GROUPS = 64, COMPANY_RESULTS = 2 * COMPANY_GROUPS };

/* Even groups always have the same elements and weights. Odd ones lie about `level`, and with a level a tenth
 * of their weights are 0. Means and variances go to `results`. */
static void summarize_in_company(tm_dtype dtype, bool has_weights, double level, double *results) {
    const int64_t count = (int64_t)COMPANY_LENGTH * COMPANY_GROUPS, size = (int64_t)tm_dtype_size(dtype);
    char *elements = allocate(count * size);
    float *weights = allocate(count * (int64_t)sizeof *weights);
    for (int64_t i = 0; i < count; i++) {
        const uint64_t bits = scramble((uint64_t)i);
        tm_write_element(dtype, elements + i * size, (double)(bits % 2001) / 100 - 10 + (i % 2 ? level : 0));
        weights[i] = i % 2 && level != 0 && bits % 10 == 0 ? 0 : 0.1F + (float)(bits >> 40) / (1 << 24);
    }
    void *x = upload_new(elements, count * size), *w = upload_new(weights, count * (int64_t)sizeof *weights);
    double *y = (double *)upload_new(results, COMPANY_RESULTS * sizeof *results);
    assert_ok(tm_summarize(
        tested, TENSOR(x, dtype, COMPANY_LENGTH, COMPANY_GROUPS), 1, (int[]){0},
        TM_SUMMARY(.weights = has_weights ? TENSOR(w, TM_F32, COMPANY_LENGTH, COMPANY_GROUPS) : NULL,
                   .missing = &(double){7}, .mean = TENSOR(y, TM_F64, COMPANY_GROUPS),
                   .variance = TENSOR(y + COMPANY_GROUPS, TM_F64, COMPANY_GROUPS))));
    assert_ok(tm_download(tested, results, y, COMPANY_RESULTS * sizeof *results));
    void *const uploaded[] = {x, w, y};
    for (int i = 0; i < COUNT_OF(uploaded); i++)
        assert_ok(tm_free(tested, uploaded[i]));
    free(elements);
    free(weights);
}

/* Where tiles overlap, two blocks write one group's results, and only one of them may make lean drafts. */
static void a_group_has_the_same_bits_in_any_company(void **state) {
    if (!on_gpu)
        skip();
    tm_planner *planner = &queue_of(tested)->planner;
    const tm_planner usual = *planner;
    planner->device.multiprocessors = 1; /* so that a thread takes many pieces */
    planner->forced = &tm_drafted_strategy.kernels;
    double lean[2 * COUNT_OF(types)][COMPANY_RESULTS] = {{0}},
                    full[2 * COUNT_OF(types)][COMPANY_RESULTS] = {{0}};
    for (int i = 0; i < COUNT_OF(lean); i++) {
        summarize_in_company(types[i / 2].dtype, i % 2, 0, lean[i]);
        summarize_in_company(types[i / 2].dtype, i % 2, 500, full[i]);
    }
    *planner = usual;
    for (int i = 0; i < COUNT_OF(lean); i++) {
        assert_true(lean[i][COMPANY_GROUPS] > 1 && full[i][1] > 400);
        for (int result = 0; result < COMPANY_RESULTS; result += 2)
            assert_memory_equal(&lean[i][result], &full[i][result], sizeof(double));
    }
}

enum { SHORT_LENGTH = 16 };

/* Of every four groups the first is all -0, and the next two are noise. The last starts with `outlier`. Sums
 * and variances go to `results`. */
static void summarize_short_groups_in_company(double outlier, float *results) {
    uint16_t elements[SHORT_LENGTH * COMPANY_GROUPS];
    for (int i = 0; i < COUNT_OF(elements); i++) {
        const double noise =
            (double)(scramble((uint64_t)i) % 1001) / 1000 + (i / COMPANY_GROUPS % 2 ? 9 : -9);
        tm_write_element(TM_F16, &elements[i],
                         i % 4 == 0                         ? -0.0
                         : i % 4 == 3 && i < COMPANY_GROUPS ? outlier
                                                            : noise);
    }
    void *x = upload_new(elements, sizeof elements);
    float *y = (float *)upload_new(results, COMPANY_RESULTS * sizeof *results);
    assert_ok(tm_summarize(tested, TENSOR(x, TM_F16, SHORT_LENGTH, COMPANY_GROUPS), 1, (int[]){0},
                           TM_SUMMARY(.missing = &(double){77}, .sum = TENSOR(y, TM_F32, COMPANY_GROUPS),
                                      .variance = TENSOR(y + COMPANY_GROUPS, TM_F32, COMPANY_GROUPS))));
    assert_ok(tm_download(tested, results, y, COMPANY_RESULTS * sizeof *results));
    assert_ok(tm_free(tested, x));
    assert_ok(tm_free(tested, y));
}

/* One group that is off centre makes its whole warp draft again. */
static void a_short_group_has_the_same_bits_in_any_company(void **state) {
    if (!on_gpu)
        skip();
    float once[COMPANY_RESULTS] = {0}, twice[COMPANY_RESULTS] = {0};
    queue_of(tested)->planner.forced = &tm_drafted_strategy.kernels;
    summarize_short_groups_in_company(-9, once);
    summarize_short_groups_in_company(3000, twice);
    queue_of(tested)->planner.forced = NULL;
    assert_true(once[COMPANY_GROUPS + 1] > 70 && twice[3] > 3000);
    for (int result = 0; result < COMPANY_RESULTS; result += 4)
        assert_memory_equal(&once[result], &twice[result], 3 * sizeof *once);
}

/* `level` is a multiple of the type's far or huge level. */
static void check_hard(test_case hard, bool is_huge) {
    for (int i = 0; i < KINDS; i++)
        for (presence weights = hard.weights_data ? EVEN : ABSENT; weights < PRESENCES; weights++) {
            const int type = type_of(i);
            if (isinf(hard.level) && types[type].dtype > TM_F64)
                continue;
            test_case c = drafted(hard, i, weights, VARYING);
            c.level *= is_huge ? types[type].huge : types[type].far;
            c.seed = (uint64_t)i;
            check_case(&c);
            c.out_dtype = TM_F64; /* F32's own rounding would hide the errors of a draft in double */
            if (c.dtype > TM_BF16 && c.dtype != TM_F64)
                check_case(&c);
        }
}

static void a_pivot_that_is_far_from_the_mean(void **state) {
    check_hard((test_case){.data = DATA_OFFSET, .level = 1}, false);
    check_hard((test_case){.data = DATA_SORTED, .level = 1}, false);
    check_hard((test_case){.data = DATA_STEP, .level = 1}, true);
    for (int half = 0; half <= 2; half++)
        check_hard((test_case){.data = DATA_OUTLIER, .level = 1, .where = half / 2.0}, true);
}

static void values_that_leave_no_sound_sum(void **state) {
    for (int half = 0; half <= 2; half++)
        check_hard((test_case){.data = DATA_OUTLIER, .level = INFINITY, .where = half / 2.0}, false);
    check_hard((test_case){.data = DATA_MISSING, .level = 1, .where = 0.9, .skips_nan = true}, false);
}

static void uneven_weights(void **state) {
    check_hard(
        (test_case){.data = DATA_OFFSET, .level = 1, .weights_data = DATA_DECADES, .weights_level = 20},
        false);
    for (int decades = -20; decades <= 20; decades += 40)
        check_hard(
            (test_case){
                .data = DATA_SORTED, .level = 1, .weights_data = DATA_POWERS, .weights_level = decades},
            false);
}

/* The spike may be the pivot, and then dwarfs the mean. */
static void a_spike_that_weighs_little_or_much(void **state) {
    const double weights[] = {1e-30, 1e-6, 1e15};
    for (int i = 0; i < 2 * COUNT_OF(weights); i++)
        check_hard((test_case){.data = DATA_SPIKE,
                               .level = 1,
                               .where = i % 2,
                               .weights_data = DATA_OUTLIER,
                               .weights_level = weights[i / 2]},
                   false);
}

static void weights_that_are_negative_or_near_the_ends_of_their_range(void **state) {
    const double weights[] = {-1, 1e-42, 1e-25, 1e30};
    for (int i = 0; i < COUNT_OF(weights); i++)
        check_hard((test_case){.data = DATA_OFFSET,
                               .level = 0.1,
                               .weights_data = i == 0 ? DATA_OUTLIER : DATA_CONSTANT,
                               .weights_level = weights[i]},
                   false);
    /* The sums are in range, but the inverse of the weight is not. */
    check_hard(
        (test_case){.data = DATA_STEP, .level = 1, .weights_data = DATA_CONSTANT, .weights_level = 1e-42},
        true);
}

/* Summaries of F64, in every layout. */
static void check_doubles(test_case data) {
    for (int kind = 0; kind < KINDS; kind++)
        for (presence weights = data.weights_data ? EVEN : ABSENT; weights < PRESENCES; weights++) {
            const test_case c = drafted(data, kind, weights, VARYING);
            if (c.dtype == TM_F64 && c.op == TM_OP_SUMMARIZE)
                check_case(&c);
        }
}

static void zeros_of_either_sign_as_the_ends_of_doubles(void **state) {
    check_doubles((test_case){VALUES(0.0)});
    check_doubles((test_case){VALUES(-0.0)});
    check_doubles((test_case){VALUES(0.0, -0.0)});
    check_doubles((test_case){VALUES(-0.0, 0.0, 3)});
    check_doubles((test_case){VALUES(-0.0, 0.0, -3)});
}

static void check_scaled_doubles(long double scale, double weight) {
    const long double low = 1e9L * scale, high = (1e9L + 1) * scale;
    check_doubles((test_case){VALUES(low, high, low, low, high), .weights_data = DATA_CONSTANT,
                              .weights_level = weight});
}

/* At either end, the products that show a pivot to be too far off would leave the range. */
static void doubles_near_the_ends_of_their_range(void **state) {
    static const long double scales[] = {1e-65L, 1e-55L, 1e50L, 1e140L};
    for (const long double *scale = scales; scale < scales + COUNT_OF(scales); scale++)
        for (int decades = -130; decades <= 10; decades += 70)
            check_scaled_doubles(*scale, pow(10, decades));
    check_scaled_doubles(1e-145L, 1e-3);
    check_scaled_doubles(1e-200L, 1e-3);
}

/* On one multiprocessor a thread joins hundreds of drafts, and their rounding errors all go one way. */
static void long_sums_of_doubles(void **state) {
    for (int i = 0; i < 4; i++)
        check_case(&(test_case){TM_OP_SUMMARIZE, TM_F64, SHAPE(1000003), AXES(0), .weights_dtype = TM_F64,
                                .data = i % 2 ? DATA_SORTED : DATA_STEP, .level = 0.3,
                                .weights_data = i / 2 ? DATA_CONSTANT : DATA_POWERS, .weights_level = 0.1});
}

static void covariances_in_groups_of_every_short_length(void **state) {
    for (int type = 0; types[type].dtype <= TM_BF16; type++) {
        const test_case kinds[] = {{.data = DATA_OFFSET, .level = types[type].far},
                                   {.data = DATA_STEP, .level = types[type].huge},
                                   {.data = DATA_CONSTANT, .level = types[type].far},
                                   {.data = DATA_OUTLIER, .level = types[type].huge},
                                   {.data = DATA_OUTLIER, .level = INFINITY, .where = 0.5},
                                   {.data = DATA_OUTLIER, .level = INFINITY},
                                   {.data = DATA_BINADES, .level = 8}};
        for (int length = 2; length <= 33; length++)
            for (int i = 0; i < 2 * COUNT_OF(kinds); i++) {
                const test_case *kind = &kinds[i / 2];
                check_case(&(test_case){OP_COVARIANCE, types[type].dtype, TM_F32, SHAPE(length, 70), AXES(0),
                                        .correction = length % 2, .omits_correlation = i % 2,
                                        .seed = (uint64_t)length, .data = kind->data, .level = kind->level,
                                        .where = kind->where});
            }
    }
}

/* Along a strand z is then read once. It may differ from strand to strand, or be the same for a whole group.
 */
static void covariances_with_a_z_that_repeats(void **state) {
    for (int type = 0; types[type].dtype <= TM_BF16; type++) {
        const test_case kinds[] = {{.data = DATA_OFFSET},
                                   {.data = DATA_OFFSET, .level = types[type].far},
                                   {.data = DATA_STEP, .level = types[type].huge},
                                   {.data = DATA_OUTLIER, .level = INFINITY, .where = 0.5},
                                   {.data = DATA_BINADES, .level = 8}};
        for (int i = 0; i < 4 * COUNT_OF(kinds); i++) {
            const test_case *kind = &kinds[i / 4];
            test_case c = {OP_COVARIANCE,       types[type].dtype,  TM_F64,
                           SHAPE(2, 37, 1501),  AXES(1, 2),         .z.repeats = i % 2 ? 4 : 6,
                           .seed = (uint64_t)i, .data = kind->data, .level = kind->level,
                           .where = kind->where};
            if (i / 2 % 2) {
                take_layout(&c, &(test_case){SHAPE(23, 5, 150), AXES(0, 1)});
                c.z.repeats = i % 2 ? 1 : 3;
            }
            check_case(&c);
        }
    }
}

int drafts_suite(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_selection),
        cmocka_unit_test(every_selection_of_data_about_zero),
        cmocka_unit_test(what_ends_a_run_of_lean_drafts),
        cmocka_unit_test(a_group_has_the_same_bits_in_any_company),
        cmocka_unit_test(a_short_group_has_the_same_bits_in_any_company),
        cmocka_unit_test(a_pivot_that_is_far_from_the_mean),
        cmocka_unit_test(values_that_leave_no_sound_sum),
        cmocka_unit_test(uneven_weights),
        cmocka_unit_test(a_spike_that_weighs_little_or_much),
        cmocka_unit_test(weights_that_are_negative_or_near_the_ends_of_their_range),
        cmocka_unit_test(zeros_of_either_sign_as_the_ends_of_doubles),
        cmocka_unit_test(doubles_near_the_ends_of_their_range),
        cmocka_unit_test(long_sums_of_doubles),
        cmocka_unit_test(covariances_in_groups_of_every_short_length),
        cmocka_unit_test(covariances_with_a_z_that_repeats),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
