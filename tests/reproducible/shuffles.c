/* The same values give the same bits in any order, layout, alignment, batch, segment and division. */
#include "core/dtype.h"
#include "cpu/element.h"
#include "results.h"

#include <math.h>
#include <stdlib.h>

/* A group is a box, so that it can be laid out over several axes. */
enum { ROWS = 12, COLUMNS = 35, LENGTH = ROWS * COLUMNS, MOST_GROUPS = 4, MOST_PARTS = 7 };

typedef enum { ORDINARY, WHOLE_RANGE, SUBNORMAL, TIES, CANCELLING, INFINITE, KINDS } value_kind;

typedef struct {
    tm_dtype dtype;
    bool has_weights;
    long double x[LENGTH], z[LENGTH]; /* the weights are z's magnitudes */
    uint64_t random;
} sample;

/* The range of F64 is over 600 decades. */
static long double draw(uint64_t *random, tm_dtype dtype, value_kind kind) {
    const int most = dtype == TM_F16 ? 15 : dtype == TM_F64 ? 1023 : 127;
    const long double fraction = (long double)(int64_t)random_bits(random) * 0x1p-63L;
    if (tm_dtype_is_integer(dtype))
        return ldexpl(fraction, 8 * (int)tm_dtype_size(dtype) - 1);
    switch (kind) {
    case ORDINARY: return 3 + fraction;
    case SUBNORMAL: return ldexpl(fraction, 1 - most - (int)random_below(random, 8));
    /* Halves of the bins' units, and odd multiples of them. */
    case TIES: return ldexpl(2 * random_below(random, 4) - 3, 40 * (int)random_below(random, 5) - 141);
    default: return ldexpl(fraction, most - (int)random_below(random, 2 * most + 10));
    }
}

static sample draw_sample(tm_dtype dtype, value_kind kind, uint64_t seed) {
    sample s = {dtype, tm_dtype_is_floating(dtype) && seed % 2, .random = seed << 32};
    for (int i = 0; i < LENGTH; i++) {
        const bool cancels = kind == CANCELLING && i % 2;
        s.x[i] = cancels ? -s.x[i - 1] : draw(&s.random, dtype, kind);
        s.z[i] = cancels ? s.z[i - 1] : draw(&s.random, dtype, seed % 4 < 2 ? ORDINARY : kind);
    }
    if (kind == INFINITE) {
        s.x[0] = INFINITY;
        s.x[1] = seed % 3 ? -INFINITY : 1;
    }
    return s;
}

/* Buffers for x, z and the weights, alike in layout. */
typedef struct {
    char *memory[3];
    host_inputs in;
} arrangement;

static void put(const arrangement *a, const sample *s, int64_t place, int value) {
    const int64_t at = a->in.origin + place * (int64_t)tm_dtype_size(s->dtype);
    const long double values[] = {s->x[value], s->z[value], fabsl(s->z[value])};
    for (int i = 0; i < 3; i++)
        if (tm_dtype_is_integer(s->dtype))
            tm_write_wrapped(s->dtype, a->memory[i] + at, (uint64_t)(int64_t)values[i]);
        else
            tm_write_element(s->dtype, a->memory[i] + at, values[i]);
}

/* Every place starts with one of the sample's values, so that other groups and gaps are alike in range. */
static arrangement arrange(sample *s, const tm_tensor *x, int64_t places, int64_t origin) {
    const int64_t size = (int64_t)tm_dtype_size(s->dtype), bytes = places * size;
    arrangement a = {{allocate(bytes), allocate(bytes), allocate(bytes)}};
    a.in = (host_inputs){*x,
                         a.memory[0],
                         tm_dtype_is_floating(s->dtype) ? a.memory[1] : NULL,
                         s->has_weights ? a.memory[2] : NULL,
                         bytes,
                         origin * size};
    for (int64_t place = 0; place < places; place++)
        put(&a, s, place - origin, (int)random_below(&s->random, LENGTH));
    return a;
}

static void release(const arrangement *a) {
    for (int i = 0; i < 3; i++)
        free(a->memory[i]);
}

static results as_one_row(sample *s) {
    results one;
    const arrangement a = arrange(s, TENSOR(NULL, s->dtype, 1, LENGTH), LENGTH, 0);
    for (int i = 0; i < LENGTH; i++)
        put(&a, s, i, i);
    summarize_groups(&a.in, &one);
    release(&a);
    return one;
}

/* One group of a batch, with the axes in any order and direction, with gaps, and at any alignment. */
static void check_in_a_batch(sample *s, const results *want) {
    const int64_t shape[] = {1 + random_below(&s->random, MOST_GROUPS), ROWS, COLUMNS};
    const int64_t group = random_below(&s->random, shape[0]);
    int64_t strides[3], span = 1, origin = random_below(&s->random, 4);
    const int64_t lead = origin;
    int axes[3] = {0}, order[LENGTH] = {0};
    random_order(&s->random, 3, axes);
    for (int i = 0; i < 3; i++) {
        const int64_t stride = span + random_below(&s->random, 2), reach = stride * (shape[axes[i]] - 1);
        const bool is_flipped = random_below(&s->random, 3) == 0;
        strides[axes[i]] = is_flipped ? -stride : stride;
        origin += is_flipped ? reach : 0;
        span += reach;
    }
    const arrangement a = arrange(s, &(tm_tensor){{NULL}, s->dtype, 3, shape, strides}, lead + span, origin);
    random_order(&s->random, LENGTH, order);
    for (int i = 0; i < LENGTH; i++)
        put(&a, s, group * strides[0] + i / COLUMNS * strides[1] + i % COLUMNS * strides[2], order[i]);
    results each[MOST_GROUPS];
    summarize_groups(&a.in, each);
    assert_same_results(&each[group], want, sizeof *want);
    release(&a);
}

/* The sample is the segments between the first and the last, through a random order. */
static void summarize_in_segments(sample *s, int parts, results each[MOST_PARTS + 2]) {
    int order[2 * LENGTH] = {0};
    int64_t entries[2 * LENGTH], offsets[MOST_PARTS + 3] = {0, random_below(&s->random, LENGTH)};
    const int64_t length = COUNT_OF(order), end = offsets[1] + LENGTH;
    for (int part = 1; part < parts; part++)
        offsets[part + 1] = offsets[part] + random_below(&s->random, end - offsets[part] + 1);
    offsets[parts + 1] = end;
    offsets[parts + 2] = length;
    const arrangement a = arrange(s, TENSOR(NULL, s->dtype, length), length, 0);
    random_order(&s->random, COUNT_OF(order), order);
    for (int i = 0; i < length; i++)
        entries[i] = order[i];
    random_order(&s->random, LENGTH, order);
    for (int i = 0; i < LENGTH; i++)
        put(&a, s, entries[offsets[1] + i], order[i]);
    summarize_segments(&a.in, parts + 2, offsets, entries, each);
    release(&a);
}

static void check_as_a_segment(sample *s, const results *want) {
    results each[MOST_PARTS + 2];
    summarize_in_segments(s, 1, each);
    assert_same_results(&each[1], want, offsetof(results, dot));
}

/* Merges the first few parts, and then that result with the rest. */
static void check_in_parts(sample *s, const results *want) {
    const int parts = 1 + (int)random_below(&s->random, MOST_PARTS);
    const int few = 1 + (int)random_below(&s->random, parts);
    results each[MOST_PARTS + 2], whole;
    summarize_in_segments(s, parts, each);
    assert_ok(merge_results(each + 1, few, &each[few]));
    assert_ok(merge_results(each + few, parts - few + 1, &whole));
    assert_same_results(&whole, want, s->has_weights ? offsetof(results, mean) : offsetof(results, variance));
}

static void check_samples(void (*check)(sample *s, const results *want)) {
    static const tm_dtype dtypes[] = {TM_F64, TM_F32, TM_BF16, TM_F16, TM_I64, TM_I32};
    const uint64_t first = (uint64_t)setting("TM_TEST_SEED", 1) << 16;
    for (int i = 0; i < 4 * KINDS * COUNT_OF(dtypes); i++) {
        const tm_dtype dtype = dtypes[i / 4 / KINDS];
        const value_kind kind = tm_dtype_is_integer(dtype) ? ORDINARY : (value_kind)(i / 4 % KINDS);
        sample s = draw_sample(dtype, kind, first + (uint64_t)i);
        const results want = as_one_row(&s);
        assert_true(kind != CANCELLING || (want.sum == 0 && !signbit(want.sum)));
        for (int trial = 0; trial < 3; trial++)
            check(&s, &want);
    }
}

static void any_order_layout_alignment_and_batch(void **state) {
    check_samples(check_in_a_batch);
}

static void any_segment(void **state) {
    check_samples(check_as_a_segment);
}

static void any_division_into_parts(void **state) {
    check_samples(check_in_parts);
}

int shuffles_suite(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_order_layout_alignment_and_batch),
        cmocka_unit_test(any_segment),
        cmocka_unit_test(any_division_into_parts),
    };
    return cmocka_run_group_tests(tests, enter_reproducible_mode, NULL);
}
