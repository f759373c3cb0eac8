// Users' own kernels: views, assertions and the checked launch.
#define TM_CHECKED 1
#include <tensormath/device.cuh>

#include <initializer_list>
#include <stdio.h>

extern "C" {
#include "harness/test.h"
}

using tensormath::make_view;
using tensormath::View;

namespace {

enum { ROWS = 3, COLUMNS = 40, GUARDED = 3 * ROWS * COLUMNS };
const int64_t SHAPE_2D[] = {ROWS, COLUMNS};

// A block takes a row. The barrier shows that a thread with a bad index runs on.
template <typename Index>
__global__ void number(tm_checks, View<int32_t, 2, Index, tensormath::Restrict> x, int row_shift) {
    x[(int)blockIdx.x + row_shift][threadIdx.x] = 100 * blockIdx.x + threadIdx.x;
    __syncthreads();
}

constexpr int ASSERTION_LINE = __LINE__ + 2;
__global__ void demand_small(tm_checks checks, int limit) {
    TM_ASSERT(checks, (int)threadIdx.x < limit, 1000 + threadIdx.x);
}

void assert_reports(tm_status status, std::initializer_list<const char *> parts) {
    assert_int_equal(status, TM_ERROR_ASSERTION);
    for (const char *part : parts)
        if (!strstr(tm_last_error(), part))
            FAIL("\"%s\" lacks \"%s\"", tm_last_error(), part);
}

template <typename Index>
void views_follow_strides_and_stop_bad_indices(void **) {
    int32_t host[GUARDED] = {}, *memory = (int32_t *)upload_new(host, sizeof host);
    const int64_t strides[] = {-1, ROWS}, first = GUARDED / 3 + ROWS - 1;
    const tm_tensor tensor = {{memory + first}, TM_I32, 2, SHAPE_2D, strides};
    View<int32_t, 2, Index, tensormath::Restrict> x;
    assert_ok(make_view(&tensor, &x));

    assert_ok(TM_LAUNCH(tested, number<Index>, 1, COLUMNS, 0, x, -1));
    assert_reports(tm_synchronize(tested), {"value -1", "; 39 further failures"});
    assert_ok(TM_LAUNCH(tested, number<Index>, ROWS, COLUMNS + 1, 0, x, 0));
    assert_reports(tm_download(tested, host, memory, sizeof host),
                   {"tm_download: assertion `0 <= at && at < size` failed with value 40",
                    "kernel number<Index>", "thread (40, 0, 0)", "; 2 further failures"});
    for (int row = 0; row < ROWS; row++) {
        for (int column = 0; column < COLUMNS; column++) {
            assert_int_equal(host[first - row + ROWS * column], 100 * row + column);
            host[first - row + ROWS * column] = 0;
        }
    }
    for (int32_t untouched : host)
        assert_int_equal(untouched, 0);
    assert_ok(TM_LAUNCH(tested, number<Index>, ROWS, COLUMNS, 0, x, 0));
    assert_ok(tm_synchronize(tested));
    assert_ok(tm_free(tested, memory));
}

void a_failure_says_what_and_where(void **) {
    char where[64], launch[64];
    snprintf(where, sizeof where, "kernels.cu:%d, in kernel demand_small", ASSERTION_LINE);
    snprintf(launch, sizeof launch, "kernels.cu:%d; 0 further", __LINE__ + 1);
    assert_ok(TM_LAUNCH(tested, demand_small, 1, 8, 0, 7));
    assert_reports(tm_synchronize(tested), {"`(int)threadIdx.x < limit` failed with value 1007", where,
                                            "block (0, 0, 0), thread (7, 0, 0), launched by ", launch});
    assert_ok(tm_synchronize(tested));
}

void each_replay_reports_to_its_own_context(void **) {
    cudaStream_t stream;
    cudaGraph_t graph;
    cudaGraphExec_t executable;
    tm_context *context;
    assert_int_equal(cudaStreamCreate(&stream), cudaSuccess);
    assert_ok(tm_context_create_cuda(0, stream, &context));
    assert_int_equal(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal), cudaSuccess);
    assert_ok(TM_LAUNCH(context, demand_small, 5, 8, 0, 6));
    assert_int_equal(cudaStreamEndCapture(stream, &graph), cudaSuccess);
    assert_int_equal(cudaGraphInstantiate(&executable, graph), cudaSuccess);
    for (int replay = 0; replay < 3; replay++) {
        assert_ok(tm_synchronize(context));
        assert_int_equal(cudaGraphLaunch(executable, stream), cudaSuccess);
        assert_int_equal(cudaDeviceSynchronize(), cudaSuccess);
        assert_ok(tm_synchronize(tested));
        assert_reports(tm_synchronize(context), {"; 9 further failures"});
    }
    assert_int_equal(cudaGraphExecDestroy(executable), cudaSuccess);
    assert_int_equal(cudaGraphDestroy(graph), cudaSuccess);
    tm_context_destroy(context);
    assert_int_equal(cudaStreamDestroy(stream), cudaSuccess);
}

void bad_views_and_launches_are_refused(void **) {
    static float element;
    const int64_t far[] = {1, 1LL << 26};
    const tm_tensor tensor = {{&element}, TM_F32, 2, SHAPE_2D, far};
    View<const double, 2, int64_t> wrong_type;
    View<float, 3, int64_t> wrong_rank;
    View<float, 2> narrow;
    View<float, 2, int64_t> wide;
    assert_int_equal(make_view(&tensor, &wrong_type), TM_ERROR_INVALID_ARGUMENT);
    assert_string_equal(tm_last_error(), "make_view: tensor is F32 of rank 2, but the view is F64 of rank 2");
    assert_int_equal(make_view(&tensor, &wrong_rank), TM_ERROR_INVALID_ARGUMENT);
    assert_int_equal(make_view(&tensor, &narrow), TM_ERROR_INVALID_ARGUMENT);
    assert_non_null(strstr(tm_last_error(), "use int64_t"));
    assert_ok(make_view(&tensor, &wide));

    assert_int_equal(TM_LAUNCH(reference, demand_small, 1, 1, 0, 1), TM_ERROR_INVALID_ARGUMENT);
    assert_int_equal(TM_LAUNCH(tested, demand_small, 1, 4096, 0, 1), TM_ERROR_CUDA);
    assert_non_null(strstr(tm_last_error(), "launching demand_small at "));
    assert_int_equal(cudaGetLastError(), cudaSuccess);
    assert_ok(tm_synchronize(tested));
}

} // namespace

extern "C" int kernels_suite(void) {
    const CMUnitTest tests[] = {
        cmocka_unit_test(views_follow_strides_and_stop_bad_indices<int32_t>),
        cmocka_unit_test(views_follow_strides_and_stop_bad_indices<int64_t>),
        cmocka_unit_test(a_failure_says_what_and_where),
        cmocka_unit_test(each_replay_reports_to_its_own_context),
        cmocka_unit_test(bad_views_and_launches_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
