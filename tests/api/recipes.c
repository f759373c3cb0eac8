/* The recipes of docs/api.md, as they are written there. */
#include "harness/test.h"

static const int64_t zeros[8];

static void assert_holds(const tm_tensor *y, const void *want, size_t bytes) {
    char got[sizeof zeros];
    assert_ok(tm_download(tested, got, y->data, bytes));
    assert_memory_equal(got, want, bytes);
    assert_ok(tm_free(tested, y->data));
}

#define OUTPUT(type, ...) TENSOR(upload_new(zeros, sizeof zeros), type, __VA_ARGS__)

static void rolling_windows(void **state) {
    const float values[] = {1, 2, 4, 8, 16, 32}, sums[][4] = {{7, 14, 28, 56}, {7, 28}};
    const int64_t n = COUNT_OF(values), w = 3;
    void *memory = upload_new(values, sizeof values);
    for (int64_t s = 1; s <= 2; s++) {
        const tm_tensor x = {{memory}, TM_F32, 2, (int64_t[]){(n - w) / s + 1, w}, (int64_t[]){s, 1}};
        const tm_tensor *y = OUTPUT(TM_F32, x.shape[0]);
        assert_ok(tm_reduce_sum(tested, &x, 1, (int[]){1}, y));
        assert_holds(y, sums[s - 1], sizeof *sums);
    }
    assert_ok(tm_free(tested, memory));
}

static void swapping_byte_order(void **state) {
    const uint32_t values[] = {0x01020304, 0xa0b0c0d0, 5}, swapped[] = {0x04030201, 0xd0c0b0a0, 0x05000000};
    const int64_t n = COUNT_OF(values), b = sizeof *values;
    char *memory = upload_new(values, sizeof values);
    const tm_tensor x = {{memory + b - 1}, TM_U8, 2, (int64_t[]){n, b}, (int64_t[]){b, -1}};
    const tm_tensor *y = OUTPUT(TM_U8, n, b);
    assert_ok(tm_transpose(tested, &x, (int[]){0, 1}, y));
    assert_holds(y, swapped, sizeof swapped);
    assert_ok(tm_free(tested, memory));
}

/* The greatest value is at (1, 1) and at (0, 2). A third row lies outside the matrix. */
static void positions_in_column_major_data(void **state) {
    const float columns[] = {1, 2, 99, 3, 7, 99, 7, 4};
    const int64_t m = 2, n = 3, ld = 3;
    const tm_tensor x = {
        {upload_new(columns, sizeof columns)}, TM_F32, 2, (int64_t[]){n, m}, (int64_t[]){ld, 1}};
    const tm_tensor *position = OUTPUT(TM_I64, 1, 1);
    assert_ok(tm_reduce_argmax(tested, &x, 2, (int[]){0, 1}, NULL, position));
    assert_holds(position, &(int64_t){1 + m * 1}, sizeof(int64_t));
    assert_ok(tm_free(tested, x.data));
}

int recipes_suite(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(rolling_windows),
                                       cmocka_unit_test(swapping_byte_order),
                                       cmocka_unit_test(positions_in_column_major_data)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
