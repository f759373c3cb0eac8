/* Totals of format version 1 and reproducible results, which every later release must make again and read.
 * They were worked out in exact fractions by bindings/python/tests/definitions.py. Never change one. */
#include "reproducible/results.h"

#include <math.h>

enum { LENGTH = 5 };

static const struct {
    tm_dtype dtype;
    const void *x, *z;
    bool is_weighted; /* by z */
    results want;     /* with correction 1 */
} stored[] = {
    {TM_F64,
     (const double[]){0.1, -25000000000.0, 3e-20, 25000000000.0, 7.25},
     (const double[]){1.5, -0.3, 2, 0.001, 4},
     false,
     {5,
      {0x746d746f04010401, 0, 0, 0x75999a, 0, -0x6666666660, -0x1, 0x8dabc64b7, 0, 0x3fda21c2133cf387},
      0x1.d666666666666p+2,
      0x1.7851eb851eb85p+0,
      0x1.0f0cf064dd592p+68,
      0x1.076af5266a79ep+34,
      0x1.4p+2,
      0x1.c086635d26666p+32,
      {0x1.74876e80cb2bp+35, 0x1.076af52663aa5p+35, 0x1.74876e7fffefap+34, 0x1.0f0cf064cf54fp+70,
       0x1.d73751c65f944p+33}}},
    {TM_F64,
     (const double[]){1e+150, -3e+130, 7e+110, -1e+150, 5e-324},
     (const double[]){2, 1e-30, 3e+20, 2, 1},
     true,
     {5,
      {0x746d746f0c0d0401, 0, 0, 0, 0, 0x12ef5, 0, 0x5383d5ef4, 0, 0x1bc679fc1f4cabca},
      0x1.2ef505383d5efp+436,
      0x1.2a0ea3ecdc25ep+368,
      0x1.7815088b8e5e9p+930,
      0x1.364910639829cp+465,
      0x1.043561a88293p+68,
      0x1.2ef505383d5efp+436,
      {0x1.38d352e5096afp+499, 0x1.ba66ec32acb5fp+498, 0x1.38d352e5096afp+498, 0x1.7e43c8800759bp+997,
       0x1.8bb24846db10ap+497}}},
    {TM_F32,
     (const float[]){1000.1F, 1000.2F, 999.7F, 3e-25F, 1e-40F},
     (const float[]){0.7F, 0.9F, -1.1F, 1000000000.0F, 1.0F},
     false,
     {5,
      {0x746d746f04000301, 0xbb800000, 0, 0, 0, 0x5cd87, 0, 0, 0, -0x5386c827609f3d74},
      0x1.77p+11,
      0x1.2cp+9,
      0x1.24f8023d68f6p+18,
      0x1.11dc7dcfaca1bp+9,
      0x1.4p+2,
      0x1.f49475b19eb8p+8,
      {0x1.dcd6adc4p+29, 0x1.dcd6500003123p+29, 0x1.dcd65p+29, 0x1.bc16d674f2386p+59,
       0x1.aa7f01b802931p+28}}},
    {TM_I64,
     (const int64_t[]){1700000000000000001, 1700000000000000007, 1700000000000000002, 1700000000000000003,
                       1700000000000000010},
     NULL,
     false,
     {5,
      {0x746d746f00020401, 0x5, 0, 0x25f610f70ef, 0, -0x1dffe900000, -0x1, 0, 0, 0x29696b3de2ba5396},
      0x1.d7d843dc3b48p+62,
      0x1.7979cfe362ap+60,
      0x1.c99999999999ap+3,
      0x1.e4094f09aa587p+1,
      0x1.4p+2}},
    {TM_U8,
     (const uint8_t[]){0, 255, 17, 200, 3},
     NULL,
     false,
     {5,
      {0x746d746f00000201, 0x1db00000, 0, 0, 0, 0, 0, 0, 0, -0xbf0208350cd6e92},
      0x1.dbp+8,
      0x1.7cp+6,
      0x1.d64cp+13,
      0x1.eab4a3252379bp+6,
      0x1.4p+2}},
};

static const results empty = {0, {0x746d746f00800001, [9] = -0x3a74fd538fd52e5f}};
static const results minus_infinity = {
    1, {0x746d746f06800401, [9] = 0x7e968100aec41951}, -INFINITY, -INFINITY};

static void the_same_data_gives_the_stored_bits(void **state) {
    for (int i = 0; i < COUNT_OF(stored); i++) {
        results got;
        summarize_groups(&(host_inputs){*TENSOR(NULL, stored[i].dtype, 1, LENGTH), stored[i].x, stored[i].z,
                                        stored[i].is_weighted ? stored[i].z : NULL,
                                        LENGTH * (int64_t)tm_dtype_size(stored[i].dtype)},
                         &got);
        assert_same_results(&got, &stored[i].want, sizeof got);
    }
    const results special[] = {results_of(TM_F32, NULL, 0), results_of(TM_F64, &minus_infinity.sum, 1)};
    assert_same_results(&special[0], &empty, offsetof(results, sum));
    assert_same_results(&special[1], &minus_infinity, offsetof(results, variance));
}

static void stored_totals_merge(void **state) {
    results whole;
    for (int i = 0; i < COUNT_OF(stored); i++) {
        assert_ok(merge_results((results[]){empty, stored[i].want}, 2, &whole));
        assert_same_results(&whole, &stored[i].want,
                            stored[i].is_weighted ? offsetof(results, mean) : offsetof(results, variance));
    }
    assert_ok(merge_results((results[]){stored[0].want, minus_infinity}, 2, &whole));
    assert_true(whole.count == LENGTH + 1 && whole.sum == -INFINITY);
}

int released_totals_suite(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(the_same_data_gives_the_stored_bits),
                                       cmocka_unit_test(stored_totals_merge)};
    return cmocka_run_group_tests(tests, enter_reproducible_mode, NULL);
}
