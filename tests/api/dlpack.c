/* <tensormath/dlpack.h>. A program of its own, as it needs DLPack's header. */
#include "harness/test.h"

#include <string.h>
#include <tensormath/dlpack.h>

static float data[] = {99, 1, 2, 3, 4, 5, 6};
static int64_t shape[] = {2, 3};
static const DLTensor matrix = {data, {kDLCPU, 0}, 2, {kDLFloat, 32, 1}, shape, NULL, sizeof(float)};

static void offset_and_strides_are_honoured(void **state) {
    tm_context *context;
    assert_ok(tm_context_create_cpu(&context));
    for (int column_major = 0; column_major < 2; column_major++) {
        DLTensor from = matrix;
        from.strides = column_major ? (int64_t[]){1, 2} : NULL;
        tm_tensor x;
        float sums[2] = {0};
        assert_null(tm_tensor_from_dlpack(&from, &x));
        assert_ok(tm_reduce_sum(context, &x, 1, (int[]){1}, TENSOR(sums, TM_F32, 2)));
        assert_true(sums[0] == (column_major ? 9 : 6) && sums[1] == (column_major ? 12 : 15));
    }
    tm_context_destroy(context);
}

static void booleans_are_taken(void **state) {
    DLTensor from = matrix;
    from.dtype = (DLDataType){6, 8, 1}; /* kDLBool, which headers before 0.8 lack */
    tm_tensor x = {0};
    assert_null(tm_tensor_from_dlpack(&from, &x));
    assert_int_equal(x.dtype, TM_BOOL);
}

static void what_cannot_be_described_is_refused(void **state) {
    DLTensor bad[] = {matrix, matrix, matrix, matrix};
    const char *const reasons[] = {"neither CPU nor CUDA", "ndim", "more than one lane", "no tm_dtype"};
    bad[0].device.device_type = kDLVulkan;
    bad[1].ndim = 9;
    bad[2].dtype.lanes = 4;
    bad[3].dtype.bits = 8;
    for (int i = 0; i < COUNT_OF(bad); i++) {
        tm_tensor x = {.rank = -7};
        const char *reason = tm_tensor_from_dlpack(&bad[i], &x);
        assert_true(reason && strstr(reason, reasons[i]) && x.rank == -7);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(offset_and_strides_are_honoured),
                                       cmocka_unit_test(booleans_are_taken),
                                       cmocka_unit_test(what_cannot_be_described_is_refused)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
