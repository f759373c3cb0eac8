/* tm_summary_merge, on parts kept as an array of structs. */
#include "core/dtype.h"
#include "cpu/element.h"
#include "harness/expectation.h"
#include "reduce/cases.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    int64_t count;
    double sum, mean, variance, deviation;
    float min, max;
} record;

/* The fields of records[parts][groups], or of records[groups] for parts -1. */
typedef struct {
    int64_t shape[2], wide_strides[2], narrow_strides[2];
    tm_tensor count, sum, min, max, mean, variance, deviation;
    tm_summary summary;
} fields;

static const tm_summary *describe(fields *f, record *records, int64_t parts, int64_t groups,
                                  double correction) {
    int first = parts < 0;
    int64_t words = sizeof(record) / 8;
    *f = (fields){{parts, groups}, {groups * words, words}, {2 * groups * words, 2 * words}};
#define FIELD(name, type, strides)                                                                           \
    f->name = (tm_tensor){{&records->name}, type, 2 - first, f->shape + first, f->strides + first};          \
    f->summary.name = &f->name;
    f->summary = *TM_SUMMARY(.correction = correction, .skip_nan = 1);
    FIELD(count, TM_I64, wide_strides)
    FIELD(sum, TM_F64, wide_strides)
    FIELD(mean, TM_F64, wide_strides)
    FIELD(variance, TM_F64, wide_strides)
    FIELD(deviation, TM_F64, wide_strides)
    FIELD(min, TM_F32, narrow_strides)
    FIELD(max, TM_F32, narrow_strides)
    return &f->summary;
}

/* Merges one group's parts, and yields the status of the download. */
static tm_status merge(const record *parts, int64_t count, record *whole) {
    fields from, to;
    record *memory = upload_new(parts, (count + 1) * (int64_t)sizeof *parts);
    assert_ok(tm_summary_merge(tested, describe(&from, memory, count, 1, 0),
                               describe(&to, memory + count, -1, 1, 0)));
    tm_status status = tm_download(tested, whole, memory + count, sizeof *whole);
    assert_ok(tm_free(tested, memory));
    return status;
}

static void assert_record(record got, record want, double share) {
    const double gots[] = {got.sum, got.mean, got.variance, got.deviation},
                 wants[] = {want.sum, want.mean, want.variance, want.deviation};
    assert_int_equal(got.count, want.count);
    assert_true(is_same_value(got.min, want.min) && is_same_value(got.max, want.max));
    for (int i = 0; i < COUNT_OF(gots); i++)
        if (!is_same_value(gots[i], wants[i]) && !(fabs(gots[i] - wants[i]) <= share * fabs(wants[i])))
            FAIL("statistic %d is %.17g, not %.17g", i, gots[i], wants[i]);
}

static void empty_parts_change_nothing(void **state) {
    const record rubbish = {0, NAN, INFINITY, -1, NAN, NAN, 1e30F};
    record whole, parts[5] = {rubbish, {1, 0, 0, 0, 0, -0.0F, -0.0F}, rubbish, {3, 12, 4, 1, 1, 0, 5}};
    assert_ok(merge(parts, 4, &whole));
    assert_record(whole, (record){4, 12, 3, 3.75, sqrt(3.75), -0.0F, 5}, 0x1p-52);
    for (int count = 0; count < 2; count++) {
        assert_ok(merge(parts, count, &whole));
        assert_record(whole, (record){0, 0, NAN, NAN, NAN, INFINITY, -INFINITY}, 0);
    }
}

static void infinities_and_nans_carry_over(void **state) {
    record whole, parts[4] = {{2, INFINITY, INFINITY, NAN, NAN, 1, INFINITY},
                              {5, 5, 1, 0, 0, 1, 1},
                              {1, NAN, NAN, NAN, NAN, NAN, NAN}};
    assert_ok(merge(parts, 2, &whole));
    assert_record(whole, (record){7, INFINITY, INFINITY, NAN, NAN, 1, INFINITY}, 0);
    assert_ok(merge(parts, 3, &whole));
    assert_record(whole, (record){8, NAN, NAN, NAN, NAN, NAN, NAN}, 0);
}

static void a_light_outlier_costs_no_digits(void **state) {
    const double n = 0x1p40, gap = 0x1p30 - 1.1, variance = gap * gap * n / (n + 1) / (n + 1);
    record whole, parts[3] = {{1, 0, 0x1p30, 0, 0, 0, 0}, {1LL << 40, 0, 1.1, 0, 0, 0, 0}};
    assert_ok(merge(parts, 2, &whole));
    assert_record(whole, (record){(1LL << 40) + 1, 0, 1.1 + gap / (n + 1), variance, sqrt(variance), 0, 0},
                  0x1p-44);
}

static void a_negative_count_is_an_assertion(void **state) {
    record whole, parts[4] = {{-3}, {2, 4, 2, 1, 1, 1, 3}, {-3}};
    assert_int_equal(merge(parts, 3, &whole), TM_ERROR_ASSERTION);
    assert_non_null(strstr(tm_last_error(), "`count >= 0` failed with value -3"));
    assert_non_null(strstr(tm_last_error(), "launched by tm_summary_merge; 1 further failures"));
    assert_record(whole, parts[1], 0);
    assert_ok(tm_synchronize(tested));
}

static void uneven_pieces_give_the_summary_of_the_whole(void **state) {
    enum { GROUPS = 5, ROWS = 20000 };
    static float host[ROWS][GROUPS];
    uint64_t random = 0;
    for (int i = 0; i < ROWS * GROUPS; i++)
        host[i / GROUPS][i % GROUPS] = i % 7 ? 1000 + (float)random_below(&random, 1 << 16) / 1024 : NAN;
    float *x = upload_new(host, sizeof host);
    fields from, to;
    record got[GROUPS], want[GROUPS] = {{0}};
    assert_ok(tm_summarize(reference, TENSOR(host, TM_F32, ROWS, GROUPS), 1, (int[]){0},
                           describe(&to, want, -1, GROUPS, 1)));
    for (int64_t parts = 1; parts <= 1500; parts = 6 * parts + 1) {
        void *memory;
        assert_ok(tm_alloc(tested, (size_t)(parts + 1) * sizeof got, &memory));
        record *records = memory, *whole = records + parts * GROUPS;
        assert_ok(tm_upload(tested, whole, want, sizeof want));
        for (int64_t part = 0, begin = 0, end; part < parts; part++, begin = end) {
            end = ROWS * (part + 1) * (part + 1) / (parts * parts);
            assert_ok(tm_summarize(tested, TENSOR(x + begin * GROUPS, TM_F32, end - begin, GROUPS), 1,
                                   (int[]){0}, describe(&to, records + part * GROUPS, -1, GROUPS, 0)));
        }
        assert_ok(tm_upload(tested, whole, memset(got, POISON, sizeof got), sizeof got));
        assert_ok(tm_summary_merge(tested, describe(&from, records, parts, GROUPS, 0),
                                   describe(&to, whole, -1, GROUPS, 1)));
        assert_ok(tm_download(tested, got, whole, sizeof got));
        for (int group = 0; group < GROUPS; group++)
            assert_record(got[group], want[group], 0x1p-40);
        assert_ok(tm_free(tested, memory));
    }
    assert_ok(tm_free(tested, x));
}

static void integer_parts_merge_exactly(void **state) {
    struct {
        int64_t counts[2], sums[2], sum;
        int16_t mins[2], min;
    } host = {{1, 1}, {(1LL << 62) + 1, -3}, 0, {-7, 4}, 0}, *m = upload_new(&host, sizeof host);
    assert_ok(
        tm_summary_merge(tested,
                         TM_SUMMARY(.count = TENSOR(m->counts, TM_I64, 2), .sum = TENSOR(m->sums, TM_I64, 2),
                                    .min = TENSOR(m->mins, TM_I16, 2)),
                         TM_SUMMARY(.sum = TENSOR(&m->sum, TM_I64, 1), .min = TENSOR(&m->min, TM_I16, 1))));
    assert_ok(tm_download(tested, &host, m, sizeof host));
    assert_true(host.sum == (1LL << 62) - 2 && host.min == -7);
    assert_ok(tm_free(tested, m));
}

/* One weight and count for each part, and a mean and variance for each of its two groups. */
static void weighted_parts_keep_a_running_total(void **state) {
    struct {
        int64_t counts[2];
        double weights[2], means[2][2], variances[2][2];
    } host = {{7, 1}, {1, 3}, {{2, 10}, {6, 10}}, {{0, 4}, {0, 8}}}, *m = upload_new(&host, sizeof host);
    assert_ok(tm_summary_merge(
        tested,
        TM_SUMMARY(.count = TENSOR(m->counts, TM_I64, 2, 1), .weight_sum = TENSOR(m->weights, TM_F64, 2, 1),
                   .mean = TENSOR(m->means, TM_F64, 2, 2), .variance = TENSOR(m->variances, TM_F64, 2, 2)),
        TM_SUMMARY(.mean = TENSOR(m->means, TM_F64, 2), .variance = TENSOR(m->variances, TM_F64, 2))));
    assert_ok(tm_summary_merge(
        tested,
        TM_SUMMARY(.count = TENSOR(m->counts, TM_I64, 2), .weight_sum = TENSOR(m->weights, TM_F64, 2)),
        TM_SUMMARY(.count = TENSOR(m->counts, TM_I64, 1), .weight_sum = TENSOR(m->weights, TM_F64, 1))));
    assert_ok(tm_download(tested, &host, m, sizeof host));
    assert_true(host.counts[0] == 8 && host.weights[0] == 4 && host.means[0][0] == 5 &&
                host.means[0][1] == 10);
    assert_true(host.variances[0][0] == 3 && host.variances[0][1] == 7 && host.means[1][0] == 6);
    assert_ok(tm_free(tested, m));
}

static void the_whole_may_be_part_zero(void **state) {
    enum { PARTS = 300 };
    static record parts[PARTS + 1];
    for (int i = 0; i < PARTS; i++)
        parts[i] = (record){1 + i % 3, i, 100 - i, i % 5, 0, (float)-i, (float)i};
    for (int count = 2; count <= PARTS; count += PARTS - 2) {
        fields from, to;
        record apart, in_place, *memory = upload_new(parts, sizeof parts);
        assert_ok(merge(parts, count, &apart));
        assert_ok(
            tm_summary_merge(tested, describe(&from, memory, count, 1, 0), describe(&to, memory, -1, 1, 0)));
        assert_ok(tm_download(tested, &in_place, memory, sizeof in_place));
        assert_record(in_place, apart, 0);
        assert_ok(tm_free(tested, memory));
    }
}

/* Dense fields of one shape, each in a slot of its own. The last row of each is the output. */
enum { COUNTS, SUMS, MINS, MAXES, MEANS, VARIANCES, SLOTS };
typedef struct {
    int64_t parts, groups;
    bool parts_are_adjacent;
    tm_dtype from[SLOTS], to[SLOTS];
} stacked;

static int64_t slot_bytes(const stacked *s) {
    return (s->parts + 1) * s->groups * (int64_t)sizeof(double);
}

static char *output_in(const stacked *s, char *memory, int slot) {
    return memory + (slot + 1) * slot_bytes(s) - s->groups * (int64_t)sizeof(double);
}

static void merge_stacked(tm_context *context, const stacked *s, char *memory) {
    const int64_t shape[] = {s->parts, s->groups}, transposed[] = {1, s->parts};
    tm_tensor x[SLOTS], y[SLOTS];
    for (int i = 0; i < SLOTS; i++) {
        x[i] = (tm_tensor){
            {memory + i * slot_bytes(s)}, s->from[i], 2, shape, s->parts_are_adjacent ? transposed : NULL};
        y[i] = (tm_tensor){{output_in(s, memory, i)}, s->to[i], 1, shape + 1};
    }
#define ALL_OF(t)                                                                                            \
    TM_SUMMARY(.count = &(t)[COUNTS], .sum = &(t)[SUMS], .min = &(t)[MINS], .max = &(t)[MAXES],              \
               .mean = &(t)[MEANS], .variance = &(t)[VARIANCES])
    assert_ok(tm_summary_merge(context, ALL_OF(x), ALL_OF(y)));
}

/* Half of the parts are empty. Ends and integer sums are any bits at all. */
static char *draw_stacked(const stacked *s, uint64_t *random) {
    char *memory = allocate(SLOTS * slot_bytes(s));
    for (int i = 0; i < SLOTS; i++)
        for (int64_t k = 0, size = (int64_t)tm_dtype_size(s->from[i]); k < s->parts * s->groups; k++) {
            char *element = memory + i * slot_bytes(s) + k * size;
            if (i == MINS || i == MAXES || (i == SUMS && tm_dtype_is_integer(s->from[i])))
                memcpy(element, &(uint64_t){random_bits(random)}, (size_t)size);
            else
                tm_write_element(s->from[i], element,
                                 (long double)(random_below(random, 2) * random_below(random, 99)));
        }
    return memory;
}

static void check_stacked(const stacked *s, uint64_t *random) {
    const int64_t bytes = SLOTS * slot_bytes(s);
    char *want = draw_stacked(s, random), *got = allocate(bytes), *memory = upload_new(want, bytes);
    merge_stacked(tested, s, memory);
    merge_stacked(reference, s, want);
    assert_ok(tm_download(tested, got, memory, (size_t)bytes));
    for (int i = 0; i < SLOTS; i++)
        for (int64_t group = 0, size = (int64_t)tm_dtype_size(s->to[i]); group < s->groups; group++) {
            const long double a = tm_read_element(s->to[i], output_in(s, got, i) + group * size),
                              b = tm_read_element(s->to[i], output_in(s, want, i) + group * size);
            const bool is_rounded = s->to[i] == TM_F64 && i != MINS && i != MAXES;
            if (!is_same_value(a, b) && !(is_rounded && fabsl(a - b) <= 0x1p-44 * fabsl(b)))
                FAIL("field %d of group %jd is %Lg, not %Lg, for %jd parts of %s", i, (intmax_t)group, a, b,
                     (intmax_t)s->parts, tm_dtype_name(s->from[i]));
        }
    assert_ok(tm_free(tested, memory));
    free(want);
    free(got);
}

static void any_types_and_any_mix_of_parts_and_groups(void **state) {
    static const int64_t shapes[][2] = {{0, 3},    {1, 300},  {3, 1000}, {70, 33},
                                        {9001, 1}, {3000, 5}, {600, 70}};
    static const tm_dtype sums[] = {TM_F16, TM_BF16, TM_F32, TM_F64, TM_I32, TM_I64, TM_U64};
    uint64_t random = 1;
    for (int i = 0; i < 2 * COUNT_OF(shapes) * COUNT_OF(reducible_dtypes); i++) {
        const int64_t *shape = shapes[i / 2 % COUNT_OF(shapes)];
        const tm_dtype end = reducible_dtypes[i / 2 / COUNT_OF(shapes)],
                       sum = sums[random_below(&random, COUNT_OF(sums))];
        const tm_dtype real = sums[random_below(&random, 4)], other_end = i % 3 ? end : real;
        check_stacked(&(stacked){shape[0],
                                 shape[1],
                                 i % 2,
                                 {TM_I64, sum, end, end, real, real},
                                 {TM_I64, tm_dtype_is_integer(sum) && i % 5 ? sum : TM_F64, other_end, end,
                                  TM_F64, TM_F64}},
                      &random);
    }
}

int merge_suite(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(empty_parts_change_nothing),
        cmocka_unit_test(infinities_and_nans_carry_over),
        cmocka_unit_test(a_light_outlier_costs_no_digits),
        cmocka_unit_test(a_negative_count_is_an_assertion),
        cmocka_unit_test(uneven_pieces_give_the_summary_of_the_whole),
        cmocka_unit_test(integer_parts_merge_exactly),
        cmocka_unit_test(weighted_parts_keep_a_running_total),
        cmocka_unit_test(the_whole_may_be_part_zero),
        cmocka_unit_test(any_types_and_any_mix_of_parts_and_groups),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
