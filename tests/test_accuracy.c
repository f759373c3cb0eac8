/* The contract's error bounds, on data that breaks the textbook algorithms, in every kernel family. */
#include "harness/case.h"

#include <math.h>

static const test_case layouts[] = {
    {SHAPE(70001), AXES(0)},   {SHAPE(9000, 8), AXES(0)}, {SHAPE(400, 3, 49), AXES(0, 2)},
    {SHAPE(300, 16), AXES(1)}, {SHAPE(64, 33), AXES(0)},
};

/* `far` is 10^7 deviations, or as many as the type can tell apart; `huge` is near the end of its range. */
static const struct {
    tm_dtype dtype;
    tm_accumulation accumulation;
    double near, far, huge;
} types[] = {
    {TM_F16, TM_ACCUMULATE_WIDE, 100, 1000, 6e4},       {TM_BF16, TM_ACCUMULATE_WIDE, 30, 200, 1e15},
    {TM_F32, TM_ACCUMULATE_WIDE, 1e4, 1e7, 3e38},       {TM_F32, TM_ACCUMULATE_FAST, 1e4, 1e7, 1e15},
    {TM_F64, TM_ACCUMULATE_WIDE, 1e4, 1e7, 1e150},      {TM_U8, TM_ACCUMULATE_WIDE, 100, 250, 255},
    {TM_I32, TM_ACCUMULATE_WIDE, 3e5, 3e8, 2147483000}, {TM_I64, TM_ACCUMULATE_WIDE, 3e8, 0x1p62, -0x1p63},
    {TM_U16, TM_ACCUMULATE_WIDE, 3e4, 65000, 65535},
};

typedef enum { NEAR, FAR, HUGE_LEVEL, INFINITE } level_kind;

/* Outputs are F64, so that no rounding to a narrow type hides an error. */
static void check_everywhere(data_kind data, level_kind level, double where) {
    for (int type = 0; type < COUNT_OF(types); type++) {
        if (level == INFINITE && types[type].dtype > TM_F64)
            continue;
        for (int i = 0; i < 3 * COUNT_OF(layouts); i++) {
            test_case c = layouts[i / 3];
            c.op = (tm_operation[]){TM_OP_SUM, TM_OP_MOMENTS, TM_OP_SUMMARIZE}[i % 3];
            c.skips_nan = data == DATA_MISSING;
            if (c.skips_nan && c.op != TM_OP_SUMMARIZE)
                continue;
            c.dtype = types[type].dtype;
            c.out_dtype = TM_F64;
            c.accumulation = types[type].accumulation;
            c.data = data;
            c.level = (double[]){types[type].near, types[type].far, types[type].huge, -INFINITY}[level];
            c.where = where;
            check_case(&c);
        }
    }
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

int accuracy_suite(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(far_from_zero),
        cmocka_unit_test(sorted),
        cmocka_unit_test(constant),
        cmocka_unit_test(missing_values),
        cmocka_unit_test(outlier_first_middle_or_last),
        cmocka_unit_test(infinity_first_middle_or_last),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
