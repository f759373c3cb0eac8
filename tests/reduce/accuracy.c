/* The contract's error bounds, on data that breaks the textbook algorithms, in every kernel family. */
#include "cases.h"
#include "cuda/reduce/reduce.h"
#include "harness/launches.h"

#include <math.h>

/* The last tries the making of periodic cases on both backends. */
static const test_case short_layouts[] = {
    {SHAPE(70001), AXES(0)},         {SHAPE(9000, 8), AXES(0)},
    {SHAPE(400, 3, 49), AXES(0, 2)}, {SHAPE(300, 16), AXES(1)},
    {SHAPE(64, 33), AXES(0)},        {SHAPE(9001), AXES(0)},
    {SHAPE(1100, 25), AXES(0)},      {SHAPE(5000, 2), AXES(0), .period = 101},
};

/* The period is prime, so that no thread's stride keeps step with it. */
#define LONG_GROUPS(count) SHAPE(1 << 28, count), AXES(0), .period = 30011

/* A layout with a type is for that type alone: its rows are single vectors. */
static const test_case long_layouts[] = {
    {LONG_GROUPS(1)},
    {LONG_GROUPS(2)},
    {LONG_GROUPS(4), .dtype = TM_F32},
    {LONG_GROUPS(8), .dtype = TM_F16},
    {LONG_GROUPS(8), .dtype = TM_BF16},
};

static const test_case *layouts;
static int layout_count;

/* `far` is 10^7 deviations, or as many as the type can tell apart. `huge` is near the end of the contract's
 * range, which for some types shrinks as groups grow: `long_huge` is for groups of 2^28. */
typedef struct {
    tm_dtype dtype;
    tm_accumulation accumulation;
    double near, far, huge, long_huge;
} type_levels;

static const type_levels types[] = {
    {TM_F16, TM_ACCUMULATE_WIDE, 100, 1000, 6e4, 6e4},
    {TM_BF16, TM_ACCUMULATE_WIDE, 30, 200, 1e15, 5e14},
    {TM_F32, TM_ACCUMULATE_WIDE, 1e4, 1e7, 3e38, 3e38},
    {TM_F32, TM_ACCUMULATE_FAST, 1e4, 1e7, 1e15, 5e14},
    {TM_F64, TM_ACCUMULATE_WIDE, 1e4, 1e7, 1e150, 4e149},
    {TM_U8, TM_ACCUMULATE_WIDE, 100, 250, 255, 255},
    {TM_I32, TM_ACCUMULATE_WIDE, 3e5, 3e8, 2147483000, 2147483000},
    {TM_I64, TM_ACCUMULATE_WIDE, 3e8, 0x1p62, -0x1p63, -0x1p63},
    {TM_U16, TM_ACCUMULATE_WIDE, 3e4, 65000, 65535, 65535},
};

typedef enum { ZERO, NEAR, FAR, HUGE_LEVEL, INFINITE } level_kind;

static const test_case calls[] = {{TM_OP_SUM},       {TM_OP_MOMENTS},
                                  {TM_OP_SUMMARIZE}, {TM_OP_SUMMARIZE, .has_missing = true, .missing = 77},
                                  {OP_SUM_AND_MEAN}, {OP_NORM, .norm = TM_NORM_L2},
                                  {OP_LOGSUMEXP},    {OP_COVARIANCE}};

/* Operators that select elements share a stamp among types. One type stands for each. */
static bool has_a_selective_stamp(const type_levels *type) {
    return type->accumulation == TM_ACCUMULATE_WIDE && type->dtype != TM_F16 && type->dtype != TM_U8 &&
           type->dtype != TM_I32;
}

/* Only the first three have a FAST form, or a kernel for columns. A periodic case has no second input. */
static bool suits(const test_case *c, const test_case *layout, const type_levels *type) {
    bool summarizes = c->op == TM_OP_SUMMARIZE || c->op == OP_SUM_AND_MEAN;
    if (c->op == OP_SUM_AND_MEAN ? !c->skips_nan : c->skips_nan && !summarizes)
        return false;
    if ((c->op >= OP_DOT || c->has_missing) && (type->accumulation == TM_ACCUMULATE_FAST || layout->dtype))
        return false;
    if (c->has_missing && !has_a_selective_stamp(type))
        return false;
    return (summarizes || c->op < OP_DOT || type->dtype <= TM_F64) &&
           !(c->op == OP_COVARIANCE && layout->period) && (!layout->dtype || layout->dtype == type->dtype);
}

/* Outputs are F64, so that no rounding to a narrow type hides an error. */
static void check_everywhere(data_kind data, level_kind level, double where) {
    for (const type_levels *type = types; type < types + COUNT_OF(types); type++) {
        if (level == INFINITE && type->dtype > TM_F64)
            continue;
        double huge = layouts == long_layouts ? type->long_huge : type->huge;
        for (int i = 0; i < COUNT_OF(calls) * layout_count; i++) {
            test_case c = calls[i % COUNT_OF(calls)];
            const test_case *layout = &layouts[i / COUNT_OF(calls)];
            c.skips_nan = data == DATA_MISSING;
            if (!suits(&c, layout, type))
                continue;
            take_layout(&c, layout);
            c.dtype = type->dtype;
            c.out_dtype = TM_F64;
            c.accumulation = type->accumulation;
            c.data = data;
            c.level = (double[]){0, type->near, type->far, huge, -INFINITY}[level];
            c.where = where;
            check_case(&c);
        }
    }
}

static void noise_about_zero(void **state) {
    check_everywhere(DATA_NOISE, ZERO, 0);
}

static void far_from_zero(void **state) {
    check_everywhere(DATA_OFFSET, NEAR, 0);
    check_everywhere(DATA_OFFSET, FAR, 0);
}

static void sorted(void **state) {
    check_everywhere(DATA_SORTED, NEAR, 0);
    check_everywhere(DATA_STEP, HUGE_LEVEL, 0);
}

static void constant(void **state) {
    check_everywhere(DATA_CONSTANT, HUGE_LEVEL, 0);
}

static void outlier_first_middle_or_last(void **state) {
    check_everywhere(DATA_OUTLIER, FAR, 0);
    for (int half = 0; half <= 2; half++)
        check_everywhere(DATA_OUTLIER, HUGE_LEVEL, half / 2.0);
}

static void infinity_first_middle_or_last(void **state) {
    for (int half = 0; half <= 2; half++)
        check_everywhere(DATA_OUTLIER, INFINITE, half / 2.0);
}

static void missing_values(void **state) {
    check_everywhere(DATA_MISSING, FAR, 0);
    check_everywhere(DATA_MISSING, FAR, 0.9);
}

static int run_on(const test_case *chosen, int count) {
    layouts = chosen;
    layout_count = count;
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(noise_about_zero),
        cmocka_unit_test(far_from_zero),
        cmocka_unit_test(sorted),
        cmocka_unit_test(constant),
        cmocka_unit_test(missing_values),
        cmocka_unit_test(outlier_first_middle_or_last),
        cmocka_unit_test(infinity_first_middle_or_last),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

/* Each thread takes one run here, so the outlier is still the first thread's pivot when a team folds. The
 * error then depends on how the values round, hence the many levels. */
static void outlier_first_in_single_runs(void **state) {
    static const test_case single_runs[] = {{SHAPE(4096), AXES(0)},
                                            {SHAPE(1024), AXES(0)},
                                            {SHAPE(9, 512), AXES(1), .x = {true, {1024, 2}}},
                                            {SHAPE(512, 8), AXES(0)}};
    static const tm_dtype dtypes[] = {TM_F64, TM_F32, TM_BF16, TM_F64};
    for (int i = 0; i < 24 * COUNT_OF(single_runs); i++) {
        test_case c = single_runs[i / 24];
        c.op = i % 3 ? TM_OP_MOMENTS : TM_OP_SUMMARIZE;
        c.dtype = dtypes[i % COUNT_OF(dtypes)];
        c.out_dtype = TM_F64;
        c.data = DATA_OUTLIER;
        c.level = 1.03e5 * pow(1.7, i % 24);
        check_case(&c);
    }
}

/* These are finished in float, unless an output is F64. */
static void moments_of_16_bit_floats_in_groups_of_every_short_length(void **state) {
    for (const type_levels *type = types; tm_dtype_size(type->dtype) == 2; type++) {
        const test_case kinds[] = {{.data = DATA_OFFSET, .level = type->far},
                                   {.data = DATA_SORTED, .level = type->near},
                                   {.data = DATA_STEP, .level = type->huge},
                                   {.data = DATA_OUTLIER, .level = type->huge},
                                   {.data = DATA_OUTLIER, .level = type->far, .where = 0.3},
                                   {.data = DATA_OUTLIER, .level = INFINITY, .where = 0.5}};
        for (int length = 2; length <= TM_LONGEST_RUN; length += 1 + length / 16)
            for (int i = 0; i < COUNT_OF(kinds); i++)
                check_case(&(test_case){TM_OP_MOMENTS, type->dtype, TM_F32, SHAPE(length, 70), AXES(0),
                                        .correction = length % 2, .data = kinds[i].data,
                                        .level = kinds[i].level, .where = kinds[i].where});
    }
}

/* Sorted data moves the shift as often as it can. An F64 output shows errors that a narrower one would hide.
 */
static void logsumexp_in_groups_of_every_short_length(void **state) {
    const tm_dtype dtypes[] = {TM_F16, TM_BF16, TM_F32};
    const test_case kinds[] = {{.data = DATA_OFFSET, .level = 1000},
                               {.data = DATA_SORTED, .level = 1},
                               {.data = DATA_STEP, .level = 2},
                               {.data = DATA_OUTLIER, .level = 6e4, .where = 0.7},
                               {.data = DATA_OUTLIER, .level = -INFINITY},
                               {.data = DATA_OUTLIER, .level = INFINITY, .where = 0.5}};
    for (const tm_dtype *dtype = dtypes; dtype < dtypes + COUNT_OF(dtypes); dtype++)
        for (int length = 1; length <= TM_LONGEST_RUN; length += 1 + length / 5)
            for (int i = 0; i < 2 * COUNT_OF(kinds); i++)
                check_case(&(test_case){OP_LOGSUMEXP, *dtype, i % 2 ? TM_F64 : *dtype, SHAPE(length, 70),
                                        AXES(0), .data = kinds[i / 2].data, .level = kinds[i / 2].level,
                                        .where = kinds[i / 2].where});
}

/* Holds weighted statistics to the bounds of unweighted ones. */
static void check_weighted(test_case c) {
    for (const type_levels *type = types; type < types + COUNT_OF(types); type++)
        for (const test_case *layout = short_layouts; !layout->period && has_a_selective_stamp(type);
             layout++) {
            take_layout(&c, layout);
            c.op = OP_WHOLE_SUMMARY;
            c.dtype = type->dtype;
            c.out_dtype = c.weights_dtype = TM_F64;
            c.level = type->far;
            check_case(&c);
            c.weights_dtype = TM_F32;
            if (tm_dtype_size(c.dtype) == 2 || c.dtype == TM_F32) /* these are drafted */
                check_case(&c);
        }
}

static void weights_over_twenty_decades(void **state) {
    check_weighted((test_case){.data = DATA_OFFSET, .weights_data = DATA_DECADES, .weights_level = 20});
    for (int decades = -20; decades <= 20; decades += 40)
        check_weighted(
            (test_case){.data = DATA_SORTED, .weights_data = DATA_POWERS, .weights_level = decades});
}

static void a_weight_for_each_row_over_twenty_decades(void **state) {
    for (const type_levels *type = types; type < types + COUNT_OF(types); type++)
        for (int i = 0; i < 4 && has_a_selective_stamp(type); i++)
            check_case(&(test_case){i % 2 ? OP_WHOLE_SUMMARY : OP_SUM_AND_MEAN, type->dtype, TM_F64,
                                    SHAPE(9, 40, 500), AXES(1, 2), .z.repeats = 5, .weights_dtype = TM_F64,
                                    .has_mask = i / 2, .data = DATA_OFFSET, .level = type->far,
                                    .weights_data = DATA_DECADES, .weights_level = 20});
}

/* The pivot must follow weights that grow from row to row, though it seldom moves along one. */
static void row_weights_that_grow_or_shrink(void **state) {
    for (const type_levels *type = types; type < types + COUNT_OF(types); type++)
        for (int i = 0; i < 4 && type->accumulation == TM_ACCUMULATE_WIDE; i++)
            check_case(&(test_case){OP_WHOLE_SUMMARY, type->dtype, TM_F64, SHAPE(3, 60, 300), AXES(1, 2),
                                    .z.repeats = 5, .weights_dtype = TM_F32, .has_mask = i / 2,
                                    .data = DATA_SORTED, .level = type->near, .weights_data = DATA_POWERS,
                                    .weights_level = i % 2 ? 20 : -20});
}

/* Unweighted, a run of these overflows a float. */
static void huge_elements_of_little_weight(void **state) {
    for (int i = 0; i < 4; i++)
        check_case(&(test_case){i % 2 ? OP_WHOLE_SUMMARY : OP_SUM_AND_MEAN, TM_BF16, TM_F64, SHAPE(40, 900),
                                AXES(1), .z.repeats = 3, .weights_dtype = TM_F64, .has_mask = i / 2,
                                .data = DATA_STEP, .level = 3e38, .weights_data = DATA_CONSTANT,
                                .weights_level = 1e-60});
    check_case(&(test_case){OP_WHOLE_SUMMARY, TM_BF16, TM_F64, SHAPE(40, 900), AXES(1),
                            .weights_dtype = TM_F32, .data = DATA_STEP, .level = 3e38,
                            .weights_data = DATA_CONSTANT, .weights_level = 1e-44});
}

/* Products with the first two leave float's range, and the inverses of the others' sums come near the ends of
 * double's. */
static void weights_near_the_ends_of_their_range(void **state) {
    const double weights[] = {1e-42, 3e38, 1e-290, 1e290};
    for (int i = 0; i < 4 * COUNT_OF(weights); i++)
        check_case(&(test_case){
            i % 2 ? OP_WHOLE_SUMMARY : OP_SUM_AND_MEAN, TM_F16, TM_F64, SHAPE(40, i / 2 % 2 ? 3 : 900),
            AXES(1), .weights_dtype = i / 4 < 2 ? TM_F32 : TM_F64, .has_mask = true, .data = DATA_OFFSET,
            .level = 10, .weights_data = DATA_CONSTANT, .weights_level = weights[i / 4]});
}

static void hard_weights_in_groups_of_every_short_length(void **state) {
    for (const type_levels *type = types; type < types + COUNT_OF(types); type++)
        for (int length = 2; length <= 65 && has_a_selective_stamp(type); length += 1 + length / 4)
            check_case(&(test_case){OP_WHOLE_SUMMARY, type->dtype, TM_F64, SHAPE(length, 70), AXES(0),
                                    .weights_dtype = length % 2 ? TM_F32 : TM_F64, .has_mask = length % 3,
                                    .data = DATA_OFFSET, .level = type->far, .weights_data = DATA_DECADES,
                                    .weights_level = 20});
}

static void an_outlier_that_weighs_little_or_nothing(void **state) {
    const double weights[] = {0, 1e-30, 1e-12};
    for (int i = 0; i < 2 * COUNT_OF(weights); i++)
        check_weighted((test_case){.data = DATA_OUTLIER,
                                   .where = i % 2 * 0.5,
                                   .weights_data = DATA_OUTLIER,
                                   .weights_level = weights[i / 2]});
}

static void one_weight_far_above_the_rest(void **state) {
    for (int half = 0; half <= 2; half++)
        check_weighted((test_case){
            .data = DATA_OUTLIER, .where = half / 2.0, .weights_data = DATA_OUTLIER, .weights_level = 1e20});
}

int accuracy_suite(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(outlier_first_in_single_runs),
        cmocka_unit_test(moments_of_16_bit_floats_in_groups_of_every_short_length),
        cmocka_unit_test(logsumexp_in_groups_of_every_short_length),
        cmocka_unit_test(weights_over_twenty_decades),
        cmocka_unit_test(a_weight_for_each_row_over_twenty_decades),
        cmocka_unit_test(row_weights_that_grow_or_shrink),
        cmocka_unit_test(huge_elements_of_little_weight),
        cmocka_unit_test(weights_near_the_ends_of_their_range),
        cmocka_unit_test(hard_weights_in_groups_of_every_short_length),
        cmocka_unit_test(an_outlier_that_weighs_little_or_nothing),
        cmocka_unit_test(one_weight_far_above_the_rest)};
    return cmocka_run_group_tests(tests, NULL, NULL) + run_on(short_layouts, COUNT_OF(short_layouts));
}

enum { SPLITTING = 5 };
static const tm_reduce_strategy *unsplit[SPLITTING] = {&tm_rows_strategy, &tm_columns_strategy,
                                                       &tm_panel_strategy, &tm_strided_strategy,
                                                       &tm_strided_wide_strategy};

static void note_splits(const tm_queue *queue, const tm_step *step) {
    for (int i = 0; i < SPLITTING; i++)
        if (unsplit[i] && step->kernels == &unsplit[i]->kernels && step->launch.splits > 1)
            unsplit[i] = NULL;
}

static void every_family_took_long_groups(void **state) {
    if (!on_gpu)
        skip();
    for (int i = 0; i < SPLITTING; i++)
        if (unsplit[i])
            FAIL("%s never ran", unsplit[i]->kernels.name);
}

int long_accuracy_suite(void) {
    const struct CMUnitTest afterwards[] = {cmocka_unit_test(every_family_took_long_groups)};
    watch_launch = note_splits;
    int failures = run_on(long_layouts, COUNT_OF(long_layouts));
    return failures + cmocka_run_group_tests(afterwards, NULL, NULL);
}
