/* Indices into more than 2^32 elements, and the error bounds in very long segments. */
#include "harness/test.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { ROWS = 131073, COLUMNS = 32768 };
static const int64_t count = (int64_t)ROWS * COLUMNS;

/* Row r holds r % 251. */
static uint8_t *numbered_rows(void) {
    uint8_t *numbers = allocate(ROWS), *x;
    for (int r = 0; r < ROWS; r++)
        numbers[r] = (uint8_t)(r % 251);
    void *column = upload_new(numbers, ROWS);
    assert_ok(tm_alloc(tested, (size_t)count, (void **)&x));
    assert_ok(tm_broadcast(tested, TENSOR(column, TM_U8, ROWS, 1), TENSOR(x, TM_U8, ROWS, COLUMNS)));
    assert_ok(tm_free(tested, column));
    free(numbers);
    return x;
}

static void assert_row(const uint8_t *memory, int64_t row, int number) {
    uint8_t got[COLUMNS], want[COLUMNS];
    assert_ok(tm_download(tested, got, memory + row * COLUMNS, COLUMNS));
    assert_memory_equal(got, memset(want, number % 251, COLUMNS), COLUMNS);
}

static void rows_past_32_bits(void **state) {
    uint8_t *x = numbered_rows(), *y;
    int32_t *backwards = allocate(ROWS * sizeof *backwards);
    for (int r = 0; r < ROWS; r++)
        backwards[r] = ROWS - 1 - r;
    void *indices = upload_new(backwards, ROWS * sizeof *backwards);
    assert_ok(tm_alloc(tested, (size_t)count + 1, (void **)&y));
    for (int i = 0; i < 4; i++) { /* out of alignment, the units are bytes, and more than 2^32 */
        assert_ok((i % 2 ? tm_scatter : tm_gather)(tested, TENSOR(x, TM_U8, ROWS, COLUMNS), 0,
                                                   TENSOR(indices, TM_I32, ROWS),
                                                   TENSOR(y + i / 2, TM_U8, ROWS, COLUMNS)));
        for (int r = 0; r < ROWS; r += ROWS / 4) {
            assert_row(y + i / 2, r, ROWS - 1 - r);
            assert_ok(tm_upload(tested, y + (int64_t)r * COLUMNS + 1, &(uint8_t){255}, 1));
        }
    }
    assert_ok(tm_free(tested, indices) || tm_free(tested, x) || tm_free(tested, y));
    free(backwards);
}

static void offsets_past_32_bits(void **state) {
    uint8_t *x = numbered_rows();
    struct {
        int64_t offsets[3], sums[2], places[2];
    } host = {{5, (1LL << 32) + 3, count}}, *data = upload_new(&host, sizeof host);
    assert_ok(tm_upload(tested, x + count - 9, &(uint8_t){255}, 1));
    assert_ok(tm_summarize_segments(
        tested, TENSOR(x, TM_U8, count), 0, TENSOR(data->offsets, TM_I64, 3), NULL,
        TM_SUMMARY(.sum = TENSOR(data->sums, TM_I64, 2), .argmax = TENSOR(data->places, TM_I64, 2))));
    assert_ok(tm_download(tested, &host, data, sizeof host));
    int64_t before_last = 0, last = (ROWS - 1) % 251;
    for (int64_t r = 0; r < ROWS - 1; r++)
        before_last += r % 251 * COLUMNS;
    assert_int_equal(host.sums[0], before_last + 3 * last);
    assert_int_equal(host.sums[1], (COLUMNS - 4) * last + 255);
    assert_int_equal(host.places[0], 250 * COLUMNS);
    assert_int_equal(host.places[1], count - 9);
    assert_ok(tm_free(tested, data) || tm_free(tested, x));
}

/* Equal terms round the same way each time, so they drift the most. */
static void constant_data_does_not_drift(void **state) {
    const int64_t rows = 1LL << 32;
    struct {
        double x[4], sums[4], variances[4];
        int64_t offsets[2];
    } host = {{0.1, 1 / 3.0, 1e9 + 0.7, 0.7}, .offsets = {0, rows}}, *data = upload_new(&host, sizeof host);
    for (int64_t width = 1; width <= 4; width *= 4) {
        const tm_tensor x = {{data->x}, TM_F64, 2, (int64_t[]){rows, width}, (int64_t[]){0, 1}};
        const tm_tensor *offsets = TENSOR(data->offsets, TM_I64, 2);
        assert_ok(tm_summarize_segments(tested, &x, 0, offsets, NULL,
                                        TM_SUMMARY(.sum = TENSOR(data->sums, TM_F64, 1, width))));
        assert_ok(tm_summarize_segments(tested, &x, 0, offsets, NULL,
                                        TM_SUMMARY(.variance = TENSOR(data->variances, TM_F64, 1, width))));
        assert_ok(tm_download(tested, &host, data, sizeof host));
        for (int i = 0; i < width; i++)
            assert_true(fabs(host.sums[i] / (double)rows - host.x[i]) <= 0x1p-44 * host.x[i] &&
                        host.variances[i] == 0);
    }
    assert_ok(tm_free(tested, data));
}

int long_segments_suite(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(rows_past_32_bits),
                                       cmocka_unit_test(offsets_past_32_bits),
                                       cmocka_unit_test(constant_data_does_not_drift)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
