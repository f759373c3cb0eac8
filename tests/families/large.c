/* Tensors of gigabytes, whose counts and offsets pass 31 and 32 bits. Answers are known by construction. */
#include "cpu/element.h"
#include "cuda/copy/copy.h"
#include "cuda/reduce/reduce.h"
#include "harness/case.h"
#include "harness/launches.h"

#include <math.h>
#include <stdlib.h>

static const tm_kernels *forced;

/* A block that holds `count` copies of a value. */
static char *filled(tm_dtype dtype, int64_t count, long double value) {
    char element[8];
    void *memory;
    tm_write_element(dtype, element, value);
    char *one = upload_new(element, sizeof element);
    assert_ok(tm_alloc(tested, (size_t)count * tm_dtype_size(dtype), &memory));
    assert_ok(tm_broadcast(tested, TENSOR(one, dtype, 1), TENSOR(memory, dtype, count)));
    assert_ok(tm_free(tested, one));
    return memory;
}

static void set(tm_dtype dtype, char *memory, int64_t index, long double value) {
    char element[8];
    tm_write_element(dtype, element, value);
    assert_ok(
        tm_upload(tested, memory + index * (int64_t)tm_dtype_size(dtype), element, tm_dtype_size(dtype)));
}

/* Checks that each element is within a share of the wanted value, and spoils it for the next call. */
static void assert_all(tm_dtype dtype, char *memory, int64_t count, long double want, long double share) {
    size_t size = tm_dtype_size(dtype), bytes = (size_t)count * size;
    char *host = allocate((int64_t)bytes);
    assert_ok(tm_download(tested, host, memory, bytes));
    for (int64_t i = 0; i < count; i++) {
        long double got = tm_read_element(dtype, host + (size_t)i * size);
        if (!(fabsl(got - want) <= share * fabsl(want)))
            FAIL("%s: element %jd is %.21Lg, not %.21Lg", forced ? forced->name : "any", (intmax_t)i, got,
                 want);
    }
    assert_ok(tm_upload(tested, memory, memset(host, 0x77, bytes), bytes));
    free(host);
}

/* Forces each strategy from `first` to `last` in turn, or runs once on the CPU. */
static bool next_between(const tm_kernels *first, const tm_kernels *last) {
    const tm_kernels *next = forced ? NULL : first;
    FOR_ALL_KERNELS (kernels) {
        next = *kernels == forced && forced != last && on_gpu ? kernels[1] : next;
    }
    if (on_gpu)
        queue_of(tested)->planner.forced = next;
    forced = next;
    return next != NULL;
}

#define next_strategy(first, last) next_between(&tm_##first##_strategy.kernels, &tm_##last##_strategy.kernels)

static void release(char *x, char *y) {
    assert_ok(tm_free(tested, x));
    assert_ok(tm_free(tested, y));
}

static void a_count_past_32_bits(void **state) {
    const int64_t rows = 65537, columns = 65536;
    char *x = filled(TM_U8, rows * columns, 0), *y = filled(TM_I64, columns, 9);
    set(TM_U8, x, rows * columns - 1, 1);
    while (next_strategy(rows, strided_wide)) {
        assert_ok(tm_reduce_max(tested, TENSOR(x, TM_U8, rows, columns), TM_ALL_AXES, NULL,
                                TENSOR(y, TM_U8, 1, 1)));
        assert_all(TM_U8, y, 1, 1, 0);
        assert_ok(tm_reduce_argmax(tested, TENSOR(x, TM_U8, rows, columns), TM_ALL_AXES, NULL, NULL,
                                   TENSOR(y, TM_I64, 1, 1)));
        assert_all(TM_I64, y, 1, rows * columns - 1, 0);
        assert_ok(tm_reduce_sum(tested, TENSOR(x, TM_U8, rows, columns), TM_ALL_AXES, NULL,
                                TENSOR(y, TM_I64, 1, 1)));
        assert_all(TM_I64, y, 1, 1, 0);
        assert_ok(tm_reduce_sum(tested, TENSOR(x, TM_U8, rows, columns), 1, (int[]){0},
                                TENSOR(y, TM_I64, columns)));
        assert_all(TM_I64, y, columns - 1, 0, 0);
        assert_all(TM_I64, y + (columns - 1) * 8, 1, 1, 0);
    }
    release(x, y);
}

static void outputs_past_32_bits(void **state) {
    const int64_t groups = (1LL << 32) + 5;
    char *x = filled(TM_U8, 2 * groups, 3), *y = filled(TM_U8, groups, 9), *total = filled(TM_I64, 1, 0);
    set(TM_U8, x, 2 * groups - 1, 4);
    assert_ok(tm_reduce_max(tested, TENSOR(x, TM_U8, groups, 2), 1, (int[]){1}, TENSOR(y, TM_U8, groups)));
    assert_ok(tm_reduce_sum(tested, TENSOR(y, TM_U8, groups), TM_ALL_AXES, NULL, TENSOR(total, TM_I64, 1)));
    assert_all(TM_I64, total, 1, 3 * groups + 1, 0);
    assert_all(TM_U8, y + groups - 1, 1, 4, 0);
    release(x, y);
    release(total, NULL);
}

static void an_offset_past_31_bits(void **state) {
    for (int64_t columns = 8388609; columns <= 8388612; columns += 3) {
        char *x = filled(TM_F32, 64 * columns, 0), *y = filled(TM_F32, columns, 1);
        assert_ok(tm_transpose(tested, TENSOR(y, TM_F32, columns), NULL,
                               TENSOR(x + 63 * columns * 4, TM_F32, columns)));
        assert_all(TM_F32, y, columns, 1, 0);
        while (next_strategy(columns, strided_wide)) {
            assert_ok(tm_reduce_sum(tested, TENSOR(x, TM_F32, 64, columns), 1, (int[]){0},
                                    TENSOR(y, TM_F32, columns)));
            assert_all(TM_F32, y, columns, 1, 0);
        }
        release(x, y);
    }
}

/* Groups of 2^28 constant values but for an outlier, where sums that drift or stall show most. */
static void nearly_constant_long_groups(void **state) {
    const struct {
        tm_dtype dtype;
        long double usual, outlier, mean_share, variance_share;
    } rows[] = {{TM_F16, 1.099609375, 60000, 0x1p-16, 0x1p-14},
                {TM_BF16, 1.1015625, 0x1p23, 0x1p-16, 0x1p-14},
                {TM_F32, 1.1F, 1e7, 0x1p-40, 0x1p-26},
                {TM_F64, 1.1, 1e12, 0x1p-44, 0x1p-40},
                {TM_I32, 2e9, -7, 0x1p-40, 0x1p-26},
                {TM_U8, 255, 254, 0x1p-40, 0x1p-26}};
    const int64_t length = 1 << 28;
    for (int i = 0; i < 2 * COUNT_OF(rows); i++) {
        tm_dtype dtype = rows[i / 2].dtype;
        int64_t width = i % 2 ? 8 : 1;
        char *x = filled(dtype, length * width, rows[i / 2].usual), *y = filled(TM_F64, 2 * width, 0);
        for (int64_t column = 0; column < width; column++)
            set(dtype, x, (column % 3) * (length - 1) / 2 * width + column, rows[i / 2].outlier);
        long double n = length, gap = rows[i / 2].outlier - rows[i / 2].usual,
                    mean = rows[i / 2].usual + gap / n;
        const tm_tensor *input = TENSOR(x, dtype, length, width), *first = TENSOR(y, TM_F64, width);
        while (next_strategy(rows, strided_wide)) {
            assert_ok(tm_reduce_sum(tested, input, 1, (int[]){0}, first));
            assert_all(TM_F64, y, width, mean * n, rows[i / 2].mean_share);
            assert_ok(
                tm_moments(tested, input, 1, (int[]){0}, 0, first, TENSOR(y + 8 * width, TM_F64, width)));
            assert_all(TM_F64, y, width, mean, rows[i / 2].mean_share);
            assert_all(TM_F64, y + 8 * width, width, gap * gap * (n - 1) / n / n, rows[i / 2].variance_share);
        }
        release(x, y);
    }
}

/* x[row][column] = f(row + 3 column) is a view of one short vector, so both it and its transpose can be built
 * by plain copies, and are compared whole. */
static void check_byte_transpose(int64_t rows, int64_t columns) {
    int64_t count = rows * columns, pattern_bytes = rows + 3 * columns;
    uint64_t random = 0;
    char *pattern = allocate(pattern_bytes), *host = allocate(count);
    for (int64_t i = 0; i < pattern_bytes; i++)
        pattern[i] = (char)random_below(&random, 127);
    char *source = upload_new(pattern, pattern_bytes), *x = filled(TM_U8, count, 0);
    tm_tensor view = *TENSOR(source, TM_U8, rows, columns);
    view.strides = (int64_t[]){1, 3};
    assert_ok(tm_transpose(tested, &view, (int[]){0, 1}, TENSOR(x, TM_U8, rows, columns)));
    while (next_strategy(direct, direct_wide)) {
        char *y = filled(TM_U8, count, 255);
        assert_ok(
            tm_transpose(tested, TENSOR(x, TM_U8, rows, columns), NULL, TENSOR(y, TM_U8, columns, rows)));
        assert_ok(tm_download(tested, host, y, (size_t)count));
        for (int64_t column = 0; column < columns; column++)
            if (memcmp(host + column * rows, pattern + 3 * column, (size_t)rows) != 0)
                FAIL("%s: row %jd of the output is wrong", forced ? forced->name : "any", (intmax_t)column);
        release(y, NULL);
    }
    release(source, x);
    free(pattern);
    free(host);
}

static void transposes_around_31_and_32_bits(void **state) {
    check_byte_transpose(46340, 46341);
    check_byte_transpose(65552, 65536);
}

static void long_axes_beside_tiny_ones(void **state) {
    check_case(&(test_case){TM_OP_TRANSPOSE, TM_F16, SHAPE(2160, 3840, 3), AXES(2, 0, 1)});
    check_case(&(test_case){TM_OP_MEAN, TM_F32, SHAPE(20000000, 2), AXES(0), VALUES(1), ANSWERS(1)});
}

int large_suite(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_count_past_32_bits),
        cmocka_unit_test(outputs_past_32_bits),
        cmocka_unit_test(an_offset_past_31_bits),
        cmocka_unit_test(nearly_constant_long_groups),
        cmocka_unit_test(transposes_around_31_and_32_bits),
        cmocka_unit_test(long_axes_beside_tiny_ones),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
