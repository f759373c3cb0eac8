/* Garbage as offsets, orders, labels and indices: there is always a report, and no write outside an output.
 * compute-sanitizer and the checked build also see reads. */
#include "cases.h"
#include "cpu/element.h"
#include "harness/random_layout.h"

#include <stdlib.h>

/* From one flaw in good values to nothing but noise, which may be within range. */
static void spoil(uint64_t *state, const buffer_layout *layout, char *buffer, int64_t limit) {
    int64_t *places = list_offsets(layout);
    const int64_t rarity = one_in(state, 2) ? 1 : 1 + random_below(state, 2 * layout->count);
    const bool stays_near = one_in(state, 2);
    for (int64_t i = 0; i < layout->count; i++) {
        const int64_t noise = stays_near ? random_below(state, limit + 1)
                                         : (int64_t)random_bits(state) >> random_below(state, 64);
        if (one_in(state, rarity))
            tm_write_element(layout->dtype, buffer + places[i], (long double)noise);
    }
    free(places);
}

typedef struct {
    int input;
    int64_t limit;
    bool are_offsets;
} victim;

/* Makes sure of one bad value. Among offsets, it is often one that merely decreases. */
static void plant_flaw(uint64_t *state, const buffer_layout *layout, char *buffer, victim v) {
    int64_t *places = list_offsets(layout), at = random_below(state, layout->count);
    const bool decreases = v.are_offsets && at > 0 && one_in(state, 2);
    if (decreases)
        tm_write_element(layout->dtype, buffer + places[at - 1],
                         (long double)(1 + random_below(state, v.limit + 1)));
    tm_write_element(layout->dtype, buffer + places[at],
                     decreases ? tm_read_element(layout->dtype, buffer + places[at - 1]) - 1
                               : (long double)v.limit + 2);
    free(places);
}

static void assert_only_elements_written(const test_case *c, const buffer_layout *y, const char *memory) {
    char *got = allocate(y->bytes);
    int64_t *places = list_offsets(y);
    assert_ok(tm_download(tested, got, memory, (size_t)y->bytes));
    for (int64_t i = 0; i < y->count; i++)
        memset(got + places[i], POISON, (size_t)y->element_size);
    for (int64_t i = 0; i < y->bytes; i++)
        if (got[i] != (char)POISON)
            FAIL("a gap or a guard region was written for%s", format_case(c).text);
    free(places);
    free(got);
}

static void run_every_way(const test_case *c, const case_layout *layout, char **inputs, char **outputs) {
    const tm_planner usual = on_gpu ? queue_of(tested)->planner : (tm_planner){0};
    for (int variant = on_gpu ? PLANNER_VARIANTS - 1 : 0; variant >= 0; variant--) {
        if (on_gpu)
            queue_of(tested)->planner = vary_planner(usual, variant);
        assert_ok(call_case(tested, c, layout, inputs, outputs));
        if (tm_synchronize(tested) != TM_ERROR_ASSERTION ||
            !strstr(tm_last_error(), "tm_synchronize: in tm_"))
            FAIL("the report is \"%s\" for%s", tm_last_error(), format_case(c).text);
    }
}

static void feed(const test_case *c, victim v) {
    const case_layout layout = lay_out_case(c);
    if (layout.inputs[v.input].count == 0 || layout.inputs->count == 0 || layout.outputs->count == 0)
        return;
    char *host[MOST_INPUTS] = {0}, *inputs[MOST_INPUTS] = {0}, *outputs[MOST_OUTPUTS];
    expectation unused[MOST_OUTPUTS];
    uint64_t state = c->seed;
    family_of(c)->prepare(c, &layout, host, unused);
    spoil(&state, &layout.inputs[v.input], host[v.input], v.limit);
    plant_flaw(&state, &layout.inputs[v.input], host[v.input], v);
    for (int i = 0; i < layout.input_count; i++) {
        inputs[i] = host[i] ? upload_new(host[i], layout.inputs[i].bytes) : NULL;
        free(host[i]);
    }
    for (int i = 0; i < layout.output_count; i++) {
        char *poison = make_input_filler(TM_U8, layout.outputs[i].bytes);
        outputs[i] = upload_new(poison, layout.outputs[i].bytes);
        free(poison);
        free(unused[i].values);
        free(unused[i].slack);
    }
    run_every_way(c, &layout, inputs, outputs);
    for (int i = 0; i < layout.output_count; i++) {
        assert_only_elements_written(c, &layout.outputs[i], outputs[i]);
        assert_ok(tm_free(tested, outputs[i]));
    }
    for (int i = 0; i < layout.input_count; i++)
        assert_ok(tm_free(tested, inputs[i]));
}

static void feed_random(test_case (*draw)(uint64_t seed, int64_t most_elements),
                        victim (*choose)(test_case *c)) {
    for (int64_t i = 0; i < setting("TM_TEST_CASES", 600) / 4; i++) {
        test_case c =
            draw(((uint64_t)setting("TM_TEST_SEED", 1) << 32) + (uint64_t)i, i % 8 ? 10000 : 200000);
        c.index_base = 0;
        feed(&c, choose(&c));
    }
}

static victim choose_offsets(test_case *c) {
    return (victim){SEGMENT_OFFSETS, c->indexing.has_order ? c->indexing.entries : c->shape[axis_of(c)],
                    true};
}

/* A case with bad indices uses every entry. */
static victim choose_order(test_case *c) {
    c->indexing.has_order = c->indexing.has_bad_indices = true;
    return (victim){SEGMENT_ORDER, c->shape[axis_of(c)]};
}

static victim choose_indices(test_case *c) {
    return (victim){1, c->shape[axis_of(c)]};
}

static victim choose_labels(test_case *c) {
    c->dtype = tm_dtype_size(c->dtype) < 4 ? TM_I32 : c->dtype;
    return (victim){0, c->indexing.segments};
}

static void garbage_offsets(void **state) {
    feed_random(random_segments, choose_offsets);
}

static void garbage_orders(void **state) {
    feed_random(random_segments, choose_order);
}

static void garbage_indices(void **state) {
    feed_random(random_move, choose_indices);
}

static void garbage_labels(void **state) {
    feed_random(random_grouping, choose_labels);
}

int garbage_suite(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(garbage_offsets), cmocka_unit_test(garbage_orders),
                                       cmocka_unit_test(garbage_indices), cmocka_unit_test(garbage_labels)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
