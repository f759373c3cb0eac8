/* Views of one array in one call, and the rule that tells them apart against brute force. */
#include "core/overlap.h"
#include "harness/launches.h"
#include "harness/test.h"

#include <stdlib.h>
#include <string.h>

enum { SPACE = 1 << 14 };
static const tm_dtype dtypes[] = {TM_U8, TM_F16, TM_F32, TM_F64, TM_C64, TM_C128};

static tm_view view_of(const tm_tensor *tensor) {
    tm_view view;
    assert_ok(tm_view_from_tensor("test", "view", tensor, &view));
    return view;
}

/* Adds `mark` to each byte that the view covers, and says whether any had another mark. */
static bool paint(const tm_view *view, int axis, char *at, char mark) {
    bool met = false;
    if (axis < view->rank) {
        for (int64_t i = 0; i < view->shape[axis]; i++)
            met |= paint(view, axis + 1, at + i * view->strides[axis], mark);
        return met;
    }
    for (int byte = 0; byte < view->element_size; byte++) {
        met |= (at[byte] & ~mark) != 0;
        at[byte] = (char)(at[byte] | mark);
    }
    return met;
}

static bool share_a_byte(const tm_view *a, const tm_view *b) {
    memset(a->data + a->low, 0, (size_t)(a->high - a->low));
    memset(b->data + b->low, 0, (size_t)(b->high - b->low));
    paint(a, 0, a->data, 1);
    return paint(b, 0, b->data, 2);
}

static _Alignas(16) char space[4 * SPACE];

static tm_view any_view(uint64_t *random) {
    int64_t shape[4], strides[4];
    tm_dtype dtype = dtypes[random_below(random, COUNT_OF(dtypes))];
    int64_t alignment = (int64_t)tm_dtype_size(dtype) / (dtype >= TM_C64 ? 2 : 1);
    for (int axis = 0; axis < 4; axis++) {
        shape[axis] = 1 + random_below(random, 4);
        strides[axis] = random_below(random, 81) - 40;
    }
    return view_of(&(tm_tensor){{space + 2 * SPACE + random_below(random, 60) * alignment},
                                dtype,
                                (int)random_below(random, 5),
                                shape,
                                strides});
}

static void any_two_small_views_are_told_exactly(void **state) {
    uint64_t random = 0;
    int shared = 0, interleaved = 0;
    for (int i = 0; i < 200000; i++) {
        const tm_view a = any_view(&random), b = any_view(&random);
        bool shares = share_a_byte(&a, &b);
        assert_int_equal(tm_find_overlap(&a, &b), shares ? TM_SHARES_A_BYTE : TM_APART);
        shared += shares;
        interleaved += !shares && a.data + a.low < b.data + b.high && b.data + b.low < a.data + a.high;
    }
    assert_true(shared > 20000 && interleaved > 20000);
}

typedef struct {
    int64_t first, step, count;
} slice;

static slice any_slice(uint64_t *random, int64_t size) {
    slice s = {random_below(random, size), 1 + random_below(random, random_below(random, 2) ? 3 : size)};
    int64_t most = (size - 1 - s.first) / s.step + 1;
    s.count = random_below(random, 2) ? most : 1 + random_below(random, most);
    return s;
}

static bool slices_meet(slice a, slice b) {
    for (int64_t i = 0, at = a.first; i < a.count; i++, at += a.step)
        if (at >= b.first && (at - b.first) % b.step == 0 && (at - b.first) / b.step < b.count)
            return true;
    return false;
}

/* Slices meet if they do on every axis, so large arrays can be judged too. Some are reversed or transposed.
 */
static void slices_of_one_array_are_told_at_any_size(void **state) {
    uint64_t random = 1ULL << 40;
    int apart = 0;
    for (int i = 0; i < 30000; i++) {
        int rank = 1 + i % TM_MAX_RANK, order[TM_MAX_RANK] = {0};
        tm_dtype dtype = dtypes[random_below(&random, COUNT_OF(dtypes))];
        int64_t shapes[2][TM_MAX_RANK], strides[2][TM_MAX_RANK], offsets[2] = {0}, pitch = 1;
        bool meet = true;
        random_order(&random, rank, order);
        for (int axis = 0; axis < rank; axis++) {
            int64_t size = 1 + random_below(&random, random_below(&random, 2) ? 6 : rank < 5 ? 5000 : 100);
            const slice both[] = {any_slice(&random, size), any_slice(&random, size)};
            meet &= slices_meet(both[0], both[1]);
            for (int k = 0; k < 2; k++) {
                bool is_reversed = random_below(&random, 4) == 0;
                shapes[k][k ? order[axis] : axis] = both[k].count;
                strides[k][k ? order[axis] : axis] = both[k].step * (is_reversed ? -pitch : pitch);
                offsets[k] +=
                    (both[k].first + (is_reversed ? (both[k].count - 1) * both[k].step : 0)) * pitch;
            }
            pitch *= size;
        }
        tm_view views[2];
        for (int k = 0; k < 2; k++)
            views[k] =
                view_of(&(tm_tensor){{made_up_address(4096 + (uintptr_t)offsets[k] * tm_dtype_size(dtype))},
                                     dtype,
                                     rank,
                                     shapes[k],
                                     strides[k]});
        assert_int_equal(tm_find_overlap(&views[0], &views[1]), meet ? TM_SHARES_A_BYTE : TM_APART);
        apart += !meet;
    }
    assert_in_range(apart, 10000, 28000);
}

static void tangled_views_are_refused_in_good_time(void **state) {
    uint64_t random = 0;
    int64_t shape[TM_MAX_RANK], strides[2][TM_MAX_RANK];
    for (int axis = 0; axis < TM_MAX_RANK; axis++) {
        shape[axis] = 9;
        for (int k = 0; k < 2; k++)
            strides[k][axis] = (1LL << 50) + random_below(&random, 1LL << 50);
    }
    const tm_view a = view_of(&(tm_tensor){{made_up_address(4096)}, TM_U8, TM_MAX_RANK, shape, strides[0]}),
                  b = view_of(&(tm_tensor){{made_up_address(4097)}, TM_U8, TM_MAX_RANK, shape, strides[1]});
    assert_int_equal(tm_check_apart("test", &a, &b), TM_ERROR_INVALID_ARGUMENT);
    assert_non_null(strstr(tm_last_error(), "too intricate to tell"));
}

static tm_tensor part_of(float *grid, int64_t first, int rank, const int64_t *shape, const int64_t *strides) {
    return (tm_tensor){{grid + first}, TM_F32, rank, shape, strides};
}

/* The large side takes the kernels that read gaps and whole tiles. */
static void a_grid_fills_its_halo_and_its_spare_column(void **state) {
    for (int64_t side = 6; side < 1000; side = 166 * side + 2) {
        int64_t bytes = side * side * 4, inner[] = {side - 2}, half[] = {side, side / 2 - 1},
                pitch[] = {side, 1};
        float *host = allocate(bytes), *got = allocate(bytes);
        for (int64_t i = 0; i < side * side; i++)
            host[i] = (float)(i % 97);
        float *grid = upload_new(host, bytes);
        const tm_tensor face = part_of(grid, 2 * side - 2, 1, inner, pitch),
                        halo = part_of(grid, side, 1, inner, pitch), left = part_of(grid, 0, 2, half, pitch),
                        right = part_of(grid, side / 2, 2, half, pitch),
                        spare = part_of(grid, side - 1, 1, half, pitch);
        assert_ok(tm_transpose(tested, &face, NULL, &halo));
        assert_ok(tm_transpose(tested, &left, (int[]){0, 1}, &right));
        assert_ok(tm_reduce_sum(tested, &right, 1, (int[]){1}, &spare));
        assert_ok(tm_download(tested, got, grid, (size_t)bytes));
        for (float *row = host; row < host + side * side; row += side) {
            row[0] = row == host || row == host + side * (side - 1) ? row[0] : row[side - 2];
            memcpy(row + side / 2, row, (size_t)half[1] * 4);
            row[side - 1] = 0;
            for (int64_t i = 0; i < half[1]; i++)
                row[side - 1] += row[i];
        }
        assert_memory_equal(got, host, (size_t)bytes);
        assert_ok(tm_free(tested, grid));
        free(host);
        free(got);
    }
}

static void one_field_of_a_struct_goes_to_another(void **state) {
    struct {
        float speed[3], fastest;
        double mean;
    } host[2] = {{{1, 5, 3}}, {{-1, -2, -6}}}, *cells = upload_new(host, sizeof host);
    const int64_t shape[] = {2, 3};
    const tm_tensor speed = {{cells->speed}, TM_F32, 2, shape, (int64_t[]){6, 1}};
    assert_ok(
        tm_summarize(tested, &speed, 1, (int[]){1},
                     TM_SUMMARY(.max = &(tm_tensor){{&cells->fastest}, TM_F32, 1, shape, (int64_t[]){6}},
                                .mean = &(tm_tensor){{&cells->mean}, TM_F64, 1, shape, (int64_t[]){3}})));
    assert_ok(tm_download(tested, host, cells, sizeof host));
    assert_true(host[0].fastest == 5 && host[0].mean == 3 && host[1].fastest == -1 && host[1].mean == -3);
    assert_ok(tm_free(tested, cells));
}

int overlap_suite(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_two_small_views_are_told_exactly),
        cmocka_unit_test(slices_of_one_array_are_told_at_any_size),
        cmocka_unit_test(tangled_views_are_refused_in_good_time),
        cmocka_unit_test(a_grid_fills_its_halo_and_its_spare_column),
        cmocka_unit_test(one_field_of_a_struct_goes_to_another),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
