/* A short tour of every kernel, with several tiles and splits each: the run for compute-sanitizer. Without a
 * GPU it only plans, which shows whether it still takes every path. */
#include "convert/cases.h"
#include "cuda/reduce/pipelined.h"
#include "cuda/runtime/launch.h"
#include "harness/family.h"
#include "harness/launches.h"
#include "paths.h"
#include "planted.h"
#include "reproducible/cases.h"
#include "reproducible/results.h"
#include "scan/cases.h"
#include "segments/cases.h"

#include <stdlib.h>

typedef struct {
    const void *at[4096];
    int count;
} pointer_set;

static pointer_set launched, known, whole_strategies, split_strategies;

static bool contains(const pointer_set *set, const void *pointer) {
    for (int i = 0; i < set->count; i++)
        if (set->at[i] == pointer)
            return true;
    return false;
}

static void insert(pointer_set *set, const void *pointer) {
    assert_true(set->count < COUNT_OF(set->at));
    if (!contains(set, pointer))
        set->at[set->count++] = pointer;
}

static void note_launch(const tm_queue *queue, const tm_step *step) {
    insert(&launched, tm_kernel_of(step));
    insert(step->launch.splits > 1 ? &split_strategies : &whole_strategies, step->kernels);
    note_paths(queue, step);
}

/* Several tiles each way, with rows that run backwards or have gaps, and columns of every alignment. */
static void matrices_of_narrow_elements_that_start_anywhere(void **state) {
    static const test_case layouts[] = {
        {SHAPE(701, 467), AXES(1, 0)},
        {SHAPE(512, 448), AXES(1, 0), .x.offset = 31},
        {SHAPE(257, 225), AXES(1, 0), .x = {true, {-231, -1}}, .y.offset = 1},
        {SHAPE(2, 23, 21, 41, 7), AXES(0, 4, 3, 1, 2), .x = {true, {200000, 369, 8500, -9, 1}}},
        {SHAPE(290, 130), AXES(1, 0), .x = {true, {263, 2}}, .y = {true, {301, 1}}},
    };
    for (int i = 0; i < 2 * COUNT_OF(layouts); i++) {
        test_case c = layouts[i / 2];
        c.op = TM_OP_TRANSPOSE;
        c.dtype = i % 2 ? TM_U8 : TM_F16;
        check_case(&c);
    }
}

static void reductions_of_several_tiles(void **state) {
    static const test_case cases[] = {
        {SHAPE(3001, 48), AXES(0)},
        {SHAPE(70, 2, 1040), AXES(0), .y.offset = 1},
        {SHAPE(2003, 37), AXES(0)},
        {SHAPE(30011, 3), AXES(1)},
        {SHAPE(1500, 49), AXES(1), .x.offset = 1},
        {SHAPE(1500, 57), AXES(1)},
        {SHAPE(70, 5, 67, 3), AXES(1), .x = {true, {1005, 201, -3, 1}}},
        {SHAPE(41, 5, 37, 13), AXES(0, 2), .x = {true, {-2405, 481, -13, 1}}},
        {SHAPE(3, 50, 517), AXES(1, 2), .x = {true, {30000, 523, 1}}},
        {SHAPE(130, 3, 170), AXES(1), .y = {true, {1, 130}}},
        {SHAPE(7, 777), AXES(1)},
        {SHAPE(2, 150001), AXES(1)},
        {SHAPE(200, 3, 512), AXES(0, 2)},
        {SHAPE(3, 9001), AXES(1), .x.offset = 1},
        {SHAPE(77, 21), AXES(0)},
        {SHAPE(43, 2, 5003), AXES(0), .x = {true, {10007, 5003, -1}}},
        {SHAPE(301, 2, 91), AXES(0, 2), .x.offset = 3},
        {SHAPE(200, 299), AXES(1)},
    };
    for (int i = 0; i < COUNT_OF(cases) * COUNT_OF(reducible_dtypes); i++) {
        test_case c = cases[i % COUNT_OF(cases)];
        c.dtype = reducible_dtypes[i / COUNT_OF(cases)];
        /* Every WIDE operator meets at least three of the layouts. */
        for (int kind = 0; kind < 2; kind++) {
            c.op = reductions[(2 * i + kind) % 5];
            check_case(&c);
        }
    }
    static const tm_dtype narrow[] = {TM_U8, TM_I8, TM_I16, TM_F16, TM_BF16};
    for (int i = 0; i < 5 * COUNT_OF(narrow); i++) /* each group is several short rows */
        check_case(&(test_case){reductions[i % 5], narrow[i / 5], SHAPE(40, 3, 5, 35 + i), AXES(1, 3),
                                .x.offset = i % 4});
    static const test_case narrow_rows[] = {{SHAPE(700, 128), AXES(1)},
                                            {SHAPE(9, 300, 13), AXES(0, 2)},
                                            {SHAPE(1201, 3, 45), AXES(0, 2)},
                                            {SHAPE(70, 3, 128), AXES(1), .y = {true, {1, 70}}}};
    for (int i = 0; i < 3 * COUNT_OF(narrow) * COUNT_OF(narrow_rows); i++) {
        test_case c = narrow_rows[i % COUNT_OF(narrow_rows)];
        c.op = reductions[i / COUNT_OF(narrow_rows) % 3];
        c.dtype = narrow[i / COUNT_OF(narrow_rows) / 3];
        check_case(&c);
    }
    check_case(&(test_case){TM_OP_SUM, TM_U8, SHAPE(3001, 12), AXES(1)}); /* groups of several words */
    for (int i = 0; i < 5; i++) /* in the output's order, groups would meet on banks */
        check_case(&(test_case){reductions[i], TM_U8, SHAPE(9, 144, 4, 79), AXES(1),
                                .x = {true, {576, 4, 1, 5184}}});
    for (int i = 0; i < 5; i++) { /* they would too, unless taken in the input's order, or by two threads */
        check_case(&(test_case){reductions[i], TM_F16, SHAPE(2, 30011, 8), AXES(2), .x = {true, {1, 16, 2}}});
        check_case(&(test_case){reductions[i], TM_U8, SHAPE(6, 3001, 16, 2), AXES(0, 2)});
    }
    /* Drafts whose outputs have no one stride. For F64 results, 16-bit floats are read in strands. */
    for (int i = 0; i < 2 * COUNT_OF(narrow); i++) {
        check_case(&(test_case){OP_WHOLE_SUMMARY, narrow[i / 2], SHAPE(i % 2 ? 40 : 27, 9, 50), AXES(0),
                                .y = {true, {53, 1}}, .has_mask = true});
        check_case(&(test_case){TM_OP_SUMMARIZE, narrow[i / 2], i % 2 ? TM_F64 : 0, SHAPE(27, 9, 50), AXES(0),
                                .y = {true, {53, 1}}, .has_mask = true});
    }
    for (int i = 0; i < 2 * COUNT_OF(cases); i++) { /* with several inputs */
        test_case c = cases[i / 2];
        c.op = i % 2 ? OP_WHOLE_SUMMARY : OP_COVARIANCE;
        c.dtype = reducible_dtypes[i / 2 % (i % 2 ? COUNT_OF(reducible_dtypes) : 4)];
        c.has_mask = i % 2;
        c.weights_dtype = i % 2 ? TM_F32 : 0;
        c.z.repeats = (unsigned)i % 3;
        check_case(&c);
    }
    for (int i = 0; i < COUNT_OF(reducible_dtypes); i++)
        check_case(&(test_case){i % 2 ? TM_OP_ARGMIN : TM_OP_ARGMAX, reducible_dtypes[i], SHAPE(67, 5, 90),
                                AXES(0, 1, 2), .x = {true, {1, 67, 335}}, .data = DATA_TIES});
    for (int i = 0; i < 2 * COUNT_OF(reducible_dtypes);
         i++) /* outputs that start inside a sector, either way */
        check_case(&(test_case){reductions[i % 5], reducible_dtypes[i / 2], SHAPE(3, 9001), AXES(0),
                                .y = {true, {i % 2 ? -1 : 1}, 1 + i % 7}});
    for (int i = 0; i < COUNT_OF(reducible_dtypes); i++) /* outputs with gaps, as fields have */
        check_case(
            &(test_case){TM_OP_SUMMARIZE, reducible_dtypes[i], SHAPE(4, 3001), AXES(0), .y = {true, {3}}});
    check_case(&(test_case){OP_DOT, TM_F32, SHAPE(900, 9), AXES(0), .x = {true, {50, 1}}});
    check_case(&(test_case){OP_DOT, TM_F32, SHAPE(250, 70), AXES(1), .x = {true, {100, 1}, 1},
                            .z = {true, {99, 1}}});
    for (unsigned repeats = 1; repeats < 8;
         repeats++) { /* reduced axes that do not fuse, and that tiles cut */
        check_case(&(test_case){OP_DOT, TM_F32, SHAPE(211, 2, 1009), AXES(0, 2), .z.repeats = repeats});
        check_case(&(test_case){OP_WHOLE_SUMMARY, TM_F16, SHAPE(101, 37, 53), AXES(0, 1, 2), .has_mask = true,
                                .mask.repeats = repeats, .weights_dtype = TM_F32, .z.repeats = 7 - repeats});
        check_case(&(test_case){OP_COVARIANCE, TM_F64, SHAPE(3001, 3, 7), AXES(1, 2), .z.repeats = repeats});
    }
    for (int i = 0; i < 4; i++) { /* drafts of covariances, short or with a z that repeats, and of F64 */
        check_case(&(test_case){OP_COVARIANCE, i % 2 ? TM_F16 : TM_BF16, SHAPE(41, 2 + i, 301), AXES(1),
                                .y = {i / 2, {307, 1}}, .z.repeats = (unsigned)i, .omits_correlation = true});
        check_case(&(test_case){OP_COVARIANCE, i % 2 ? TM_F16 : TM_BF16, SHAPE(101, 7, 53), AXES(0, 2),
                                .z.repeats = i / 2 ? 1 : 4});
        check_case(&(test_case){TM_OP_SUMMARIZE, TM_F64, SHAPE(101, 37, 13), AXES(0, 2), .has_mask = i % 2,
                                .weights_dtype = TM_F64, .z.repeats = (unsigned)i});
    }
    static const int in_rounds[] = {OP_NORM, OP_DOT, OP_PRODUCT, OP_LOGSUMEXP};
    for (int i = 0; i < 4 * COUNT_OF(in_rounds); i++) /* tiles of so many groups that threads take rounds */
        check_case(&(test_case){in_rounds[i / 4], reducible_dtypes[i % 4], SHAPE(41, 2 + i % 2, 1013),
                                AXES(1), .norm = TM_NORM_RMS, .y = {i % 3 == 0, {1019, 1}}});
    check_case(&(test_case){OP_DOT, TM_F16, SHAPE(1201, 2, 67), AXES(1)}); /* of several rows each */
    for (int length = 2; length <= TM_SHORT_LENGTH + 1; length++)
        check_case(&(test_case){length % 3 ? OP_SUM_AND_MEAN : OP_WHOLE_SUMMARY, length % 2 ? TM_F32 : TM_F16,
                                SHAPE(7, length, 333), AXES(1), .has_mask = true,
                                .mask.repeats = (unsigned)length % 5,
                                .weights_dtype = length / 2 % 2 ? TM_F32 : 0});
}

static void transposes_of_several_tiles(void **state) {
    static const test_case cases[] = {
        {SHAPE(528, 400), AXES(1, 0)},
        {SHAPE(701, 403), AXES(1, 0)},
        {SHAPE(701, 403), AXES(1, 0), .x.offset = 1, .y.offset = 3},
        {SHAPE(2, 9001, 3), AXES(0, 2, 1)},
        {SHAPE(2, 3, 9001), AXES(0, 2, 1), .y.offset = 1},
        {SHAPE(7001, 3, 3), AXES(0, 2, 1)},
        {SHAPE(5, 3, 20001), AXES(1, 0, 2)},
        {SHAPE(3, 5, 3, 5, 3, 7, 3, 5), AXES(3, 7, 0, 5, 2, 6, 1, 4)},
        {SHAPE(135, 1024), AXES(1, 0), .x.offset = 12},
        {SHAPE(35, 1024), AXES(1, 0), .y = {true, {37, 1}}},
        {SHAPE(3, 9001), AXES(1, 0), .y = {true, {4, 1}}},
        {SHAPE(301, 77), AXES(1, 0), .y = {true, {311, 1}}},
        {SHAPE(3, 80, 144), AXES(0, 2, 1)},
        {SHAPE(151, 3, 1201), AXES(2, 1, 0)}, /* tiles go along the short axis between those that they cut */
    };
    for (int i = 0; i < COUNT_OF(cases) * COUNT_OF(copied_dtypes); i++) {
        test_case c = cases[i % COUNT_OF(cases)];
        c.op = TM_OP_TRANSPOSE;
        c.dtype = copied_dtypes[i / COUNT_OF(cases)];
        check_case(&c);
    }
}

static void broadcasts_of_several_blocks(void **state) {
    for (int i = 0; i < 3 * COUNT_OF(copied_dtypes); i++)
        check_case(
            &(test_case){TM_OP_BROADCAST, copied_dtypes[i / 3], SHAPE(67, 528 + i % 3 / 2), AXES(i % 3 > 0)});
    for (int i = 0; i < 8; i++) /* narrow elements in long, odd lines */
        check_case(&(test_case){TM_OP_BROADCAST, i % 2 ? TM_U8 : TM_F16, SHAPE(101, i / 4 ? 1023 : 4099),
                                AXES(i / 2 % 2)});
}

static void conversions_of_several_tiles(void **state) {
    check_every_conversion_stamp((test_case){SHAPE(80, 144), AXES(1, 0)}, 0);
    check_every_conversion_stamp((test_case){SHAPE(5, 1040), AXES(0, 1)}, 1);
    check_every_conversion_stamp((test_case){SHAPE(3, 1001), AXES(1, 0), .y = {true, {4, 1}}}, 0);
}

static void scans_of_several_tiles(void **state) {
    check_every_scan_stamp((test_case){SHAPE(3, 4000), AXES(1)}, 0);
    check_every_scan_stamp((test_case){SHAPE(701, 19), AXES(0)}, 1);
}

static void segments_of_several_tiles(void **state) {
    check_every_segment_stamp((test_case){SHAPE(9001), AXES(0), .indexing = {SKEWED_SEGMENTS, 200}});
    check_every_segment_stamp(
        (test_case){SHAPE(50, 150), AXES(0), .indexing = {RANDOM_SEGMENTS, 7, true, 90, true}});
    check_every_index_kernel();
}

static void reproducible_sums_of_several_tiles(void **state) {
    check_every_reproducible_stamp((test_case){SHAPE(3, 4001), AXES(1)});
    check_case(&(test_case){TM_OP_SUM, TM_F64, SHAPE(99, 1301), AXES(1),
                            .accumulation = TM_ACCUMULATE_REPRODUCIBLE, .has_reference_bits = true});
    check_every_reproducible_stamp((test_case){SHAPE(3001), AXES(0), .indexing = {SKEWED_SEGMENTS, 70}});
}

/* Gaps between all axes keep them from fusing. */
static test_case unfused(int rank) {
    test_case c = {.rank = rank, .axis_count = rank, .x.strided = true};
    for (int axis = rank - 1, stride = 1; axis >= 0; axis--, stride = 2 * stride + 1) {
        c.shape[axis] = 2;
        c.axes[axis] = axis;
        c.x.strides[axis] = stride;
    }
    return c;
}

static bool is_new;

static tm_status note_if_new(tm_queue *queue, tm_step *step, const void *first, const void *second) {
    is_new |= !contains(&launched, tm_kernel_of(step));
    return TM_OK;
}

/* Runs the case if it would launch a kernel that has yet to run. */
static void check_if_new(const test_case *c) {
    static tm_context *planning;
    planning = planning ? planning : open_planning_context(1);
    tm_queue *queue = queue_of(planning);
    const case_layout layout = lay_out_case(c);
    char *inputs[MOST_INPUTS], *outputs[MOST_OUTPUTS];
    make_up_addresses(inputs, outputs);
    queue->launch = note_if_new;
    planning->accumulation = c->accumulation;
    is_new = false;
    for (int variant = 0; variant < PLANNER_VARIANTS; variant++) {
        queue->planner = vary_planner(queue_of(tested)->planner, variant);
        FOR_ALL_KERNELS (kernels) {
            queue->planner.forced = *kernels;
            (void)call_case(planning, c, &layout, inputs, outputs); /* most operations refuse some types */
        }
    }
    if (is_new)
        check_case(c);
}

static void the_remaining_kernels(void **state) {
    test_case layouts[TM_MAX_RANK + 10] = {
        {SHAPE(90, 7), AXES(1), .out_dtype = TM_F32},
        {SHAPE(3, 48), AXES(1)},
        {SHAPE(3, 500), AXES(1)},
        {SHAPE(2, 5000), AXES(1)},
        {SHAPE(2, 40000), AXES(1)},
        {SHAPE(1100, 37), AXES(0)},
        {SHAPE(48, 64), AXES(0)},
        {SHAPE(48, 64), AXES(1, 0)},
        {SHAPE(30, 4099), AXES(1, 0)},
        {SHAPE(9, 9, 9, 33), AXES(0, 1, 2), .x = {true, {9001, 901, 99, 1}}}};
    for (int rank = 1; rank <= TM_MAX_RANK; rank++)
        layouts[COUNT_OF(layouts) - rank] = unfused(rank);
    for (test_case *c = layouts; c < layouts + COUNT_OF(layouts); c++) {
        c->norm = TM_NORM_L2;
        c->mask = c->x;
        for (c->op = TM_OP_SUM; c->op < OP_END; c->op++) {
            c->has_mask = c->op >= OP_SUM_AND_MEAN;
            c->data = c->op == OP_PRODUCT ? DATA_FACTORS : DATA_NOISE;
            for (c->dtype = TM_F16; tm_dtype_size(c->dtype); c->dtype++)
                for (c->accumulation = 0; c->accumulation <= TM_ACCUMULATE_REPRODUCIBLE; c->accumulation++)
                    for (int weighs = 0; weighs <= 2 * c->has_mask; weighs++) {
                        c->weights_dtype = weighs ? TM_F32 : 0;
                        c->z = weighs == 2 ? (test_view){.repeats = (1U << c->rank) - 1} : c->x;
                        if (c->op != TM_OP_TRANSPOSE || c->axis_count == c->rank)
                            check_if_new(c);
                    }
        }
    }
}

static void merges_of_counts_and_of_ends(void **state) {
    int64_t counts[] = {2, 3, 0}, *memory = upload_new(counts, sizeof counts);
    assert_ok(tm_summary_merge(tested, TM_SUMMARY(.count = TENSOR(memory, TM_I64, 2)),
                               TM_SUMMARY(.count = TENSOR(memory + 2, TM_I64, 1))));
    insert(&launched, tm_kernel_of(queue_of(tested)->last_plan));
    assert_ok(tm_download(tested, counts, memory, sizeof counts));
    assert_int_equal(counts[2], 5);
    assert_ok(tm_summary_merge(
        tested, TM_SUMMARY(.count = TENSOR(memory, TM_I64, 2), .max = TENSOR(memory, TM_I64, 2)),
        TM_SUMMARY(.max = TENSOR(memory + 2, TM_I64, 1))));
    insert(&launched, tm_kernel_of(queue_of(tested)->last_plan));
    assert_ok(tm_download(tested, counts, memory, sizeof counts));
    assert_int_equal(counts[2], 3);
    assert_ok(tm_free(tested, memory));
}

static void a_merge_of_totals(void **state) {
    enum { PARTS = 5000 };
    results *parts = allocate(PARTS * sizeof *parts), whole;
    parts[0] = results_of(TM_F64, (double[]){1.5, 2}, 2);
    for (int i = 1; i < PARTS; i++)
        parts[i] = parts[0];
    assert_ok(merge_results(parts, PARTS, &whole));
    insert(&launched, tm_kernel_of(queue_of(tested)->last_plan));
    assert_true(whole.sum == 3.5 * PARTS);
    free(parts);
}

static tm_status report_if_idle(const tm_step *step, void *idle) {
    if (!contains(&known, tm_kernel_of(step)) && !contains(&launched, tm_kernel_of(step))) {
        print_error("the %s kernel for stamp %d, variant %d never ran\n", step->kernels->name, step->stamp,
                    step->variant);
        ++*(int *)idle;
    }
    insert(&known, tm_kernel_of(step));
    return TM_OK;
}

/* With those, as on a GPU with little shared memory, the cases above miss a few kernels and paths. */
static bool has_smaller_tiles(void) {
    return queue_of(tested)->planner.tile_bytes < hopper_planner(1).tile_bytes;
}

static void every_kernel_has_run(void **state) {
#define CHECK_WHOLE_AND_SPLIT(NAME, name)                                                                    \
    assert_true(contains(&whole_strategies, &tm_##name##_strategy));                                         \
    assert_true(contains(&split_strategies, &tm_##name##_strategy) || TM_##NAME == TM_STAGED ||              \
                TM_##NAME == TM_DRAFTED || TM_##NAME == TM_PIPELINED);
    TM_REDUCE_STRATEGIES(CHECK_WHOLE_AND_SPLIT)
    if (has_smaller_tiles())
        skip();
    int idle = 0;
    assert_ok(tm_for_each_kernel(report_if_idle, &idle));
    print_message("%d of %d kernels ran\n", known.count - idle, known.count);
    assert_int_equal(idle, 0);
    assert_int_equal(launched.count, known.count);
}

static void every_path_has_run(void **state) {
    if (has_smaller_tiles())
        skip();
    assert_int_equal(report_missed_paths(), 0);
}

int strategies_suite(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(matrices_of_narrow_elements_that_start_anywhere),
        cmocka_unit_test(reductions_of_several_tiles),
        cmocka_unit_test(transposes_of_several_tiles),
        cmocka_unit_test(broadcasts_of_several_blocks),
        cmocka_unit_test(conversions_of_several_tiles),
        cmocka_unit_test(scans_of_several_tiles),
        cmocka_unit_test(segments_of_several_tiles),
        cmocka_unit_test(reproducible_sums_of_several_tiles),
        cmocka_unit_test(every_path_has_run),
    };
    const struct CMUnitTest gpu_tests[] = {
        cmocka_unit_test(the_remaining_kernels),
        cmocka_unit_test(merges_of_counts_and_of_ends),
        cmocka_unit_test(a_merge_of_totals),
        cmocka_unit_test(every_kernel_has_run),
        cmocka_unit_test(a_checked_build_stops_a_planted_access),
    };
    watch_launch = note_launch;
    if (!on_gpu) {
        tm_context_destroy(tested);
        tested = open_planning_context(132);
    }
    const int failures = cmocka_run_group_tests(tests, NULL, NULL);
    return failures + (on_gpu ? cmocka_run_group_tests(gpu_tests, NULL, NULL) : 0);
}
