/* Elements that a GPU adds in drafts: every loop that a draft may take, and data that makes it fail. */
#include "cases.h"

#include <math.h>

static const struct {
    tm_dtype dtype;
    double far, huge;
} types[] = {{TM_F16, 1000, 6e4},
             {TM_BF16, 200, 1e15},
             {TM_F32, 1e7, 3e38},
             {TM_I16, -32000, 32767},
             {TM_U16, 65000, 65535}};

/* Sums, a spread, and a spread with the range. */
static const int ops[] = {OP_SUM_AND_MEAN, TM_OP_MOMENTS, TM_OP_SUMMARIZE};

/* Short groups, the longest such, groups that one thread takes, and groups that teams take in several pieces.
 */
static const test_case layouts[] = {{SHAPE(7, 3, 70), AXES(0)},
                                    {SHAPE(4, 8, 150), AXES(0, 1)},
                                    {SHAPE(23, 2, 150), AXES(0, 1)},
                                    {SHAPE(2, 31, 701), AXES(1, 2)}};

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

/* Results are F32, as short groups of 16-bit floats are drafted only for such. */
static test_case drafted(test_case c, int kind, presence weights, presence mask) {
    take_layout(&c, &layouts[kind / COUNT_OF(ops) / COUNT_OF(types)]);
    c.op = ops[kind % COUNT_OF(ops)];
    c.dtype = types[type_of(kind)].dtype;
    c.out_dtype = TM_F32;
    c.weights_dtype = weights ? TM_F32 : 0;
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

/* `level` is a multiple of the type's far or huge level. */
static void check_hard(test_case hard, bool is_huge) {
    for (int i = 0; i < KINDS; i++)
        for (presence weights = hard.weights_data ? EVEN : ABSENT; weights < PRESENCES; weights++) {
            const int type = type_of(i);
            if (isinf(hard.level) && types[type].dtype > TM_F32)
                continue;
            test_case c = drafted(hard, i, weights, VARYING);
            c.level *= is_huge ? types[type].huge : types[type].far;
            c.seed = (uint64_t)i;
            check_case(&c);
            c.out_dtype = TM_F64; /* F32's own rounding would hide the errors of a draft in double */
            if (c.dtype > TM_BF16)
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
}

static void covariances_in_groups_of_every_short_length(void **state) {
    for (int type = 0; types[type].dtype <= TM_BF16; type++) {
        const test_case kinds[] = {{.data = DATA_OFFSET, .level = types[type].far},
                                   {.data = DATA_STEP, .level = types[type].huge},
                                   {.data = DATA_CONSTANT, .level = types[type].far},
                                   {.data = DATA_OUTLIER, .level = types[type].huge},
                                   {.data = DATA_OUTLIER, .level = INFINITY, .where = 0.5}};
        for (int length = 2; length <= 33; length++)
            for (int i = 0; i < COUNT_OF(kinds); i++)
                check_case(&(test_case){OP_COVARIANCE, types[type].dtype, TM_F32, SHAPE(length, 70), AXES(0),
                                        .correction = length % 2, .data = kinds[i].data,
                                        .level = kinds[i].level, .where = kinds[i].where});
    }
}

int drafts_suite(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_selection),
        cmocka_unit_test(a_pivot_that_is_far_from_the_mean),
        cmocka_unit_test(values_that_leave_no_sound_sum),
        cmocka_unit_test(uneven_weights),
        cmocka_unit_test(a_spike_that_weighs_little_or_much),
        cmocka_unit_test(weights_that_are_negative_or_near_the_ends_of_their_range),
        cmocka_unit_test(covariances_in_groups_of_every_short_length),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
