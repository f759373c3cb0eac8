/* The driver calls that choose a GPU, on a made-up driver with several. */
#include "cuda/runtime/current.h"
#include "harness/test.h"

struct CUctx_st {
    int device;
    bool exists;
};

static struct CUctx_st primaries[4], *current;
static int switches;

static CUresult get_current(CUcontext *context) {
    *context = current;
    return CUDA_SUCCESS;
}

static CUresult set_current(CUcontext context) {
    assert_true(!context || context->exists);
    current = context;
    switches++;
    return CUDA_SUCCESS;
}

static CUresult get_device(CUdevice *device) {
    assert_non_null(current);
    *device = current->device;
    return CUDA_SUCCESS;
}

static CUresult retain_primary(CUcontext *context, CUdevice device) {
    primaries[device] = (struct CUctx_st){device, true};
    *context = &primaries[device];
    return CUDA_SUCCESS;
}

static const tm_driver driver = {get_current, set_current, get_device, retain_primary};

/* Makes a context on the device and calls it once, from a thread whose CUDA context is `callers`. */
static CUcontext use_device(int device, CUcontext callers) {
    CUcontext chosen, before;
    current = callers;
    switches = 0;
    assert_int_equal(tm_choose_cuda_context(&driver, device, &chosen), CUDA_SUCCESS);
    assert_int_equal(tm_switch_to(&driver, chosen, &before), CUDA_SUCCESS);
    assert_true(current == chosen && current->device == device);
    assert_int_equal(tm_switch_back(&driver, chosen, before), CUDA_SUCCESS);
    assert_ptr_equal(current, callers);
    return chosen;
}

static void a_thread_without_a_context_gets_none_on_another_gpu(void **state) {
    assert_ptr_equal(use_device(2, NULL), &primaries[2]);
    assert_false(primaries[0].exists);
}

static void the_callers_gpu_comes_back(void **state) {
    struct CUctx_st callers = {1, true};
    assert_ptr_equal(use_device(3, &callers), &primaries[3]);
    assert_false(primaries[0].exists || primaries[1].exists);
}

static void the_callers_own_context_is_used_on_its_gpu(void **state) {
    struct CUctx_st callers = {1, true};
    assert_ptr_equal(use_device(1, &callers), &callers);
    assert_int_equal(switches, 0);
}

int devices_suite(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_thread_without_a_context_gets_none_on_another_gpu),
        cmocka_unit_test(the_callers_gpu_comes_back),
        cmocka_unit_test(the_callers_own_context_is_used_on_its_gpu),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
