#include "cases.h"

#include "core/dtype.h"

#include <stdlib.h>
#include <string.h>

static test_case as_usual(const test_case *c) {
    test_case usual = *c;
    usual.has_reference_bits = false;
    return usual;
}

/* A total's words are adjacent, or lie furthest apart and run backwards. */
static void lay_out(const test_case *c, case_layout *layout) {
    const test_case usual = as_usual(c);
    *layout = lay_out_case(&usual);
    const bool is_summary = c->op == TM_OP_SUMMARIZE || c->op >= OP_SUM_AND_MEAN || c->indexing.lengths;
    if (!is_summary || tm_dtype_is_complex(c->dtype) || layout->outputs->rank == TM_MAX_RANK ||
        c->seed % 3 == 0)
        return;
    buffer_layout *total = &layout->outputs[layout->output_count++];
    *total = (buffer_layout){TM_I64, layout->outputs->rank + 1};
    test_view view = {c->seed % 3 == 1};
    int64_t groups = 1;
    for (int axis = total->rank - 2; axis >= 0; groups *= total->shape[axis--]) {
        total->shape[axis] = layout->outputs->shape[axis];
        view.strides[axis] = groups;
    }
    total->shape[total->rank - 1] = TM_TOTAL_WORDS;
    view.strides[total->rank - 1] = -groups;
    place_buffer(total, &view);
}

static tm_status call(tm_context *context, const test_case *c, const tm_tensor *x, const tm_tensor *y) {
    const test_case usual = as_usual(c);
    return family_of(&usual)->call(context, &usual, x, y);
}

static expectation bits_of(const buffer_layout *y, const char *buffer) {
    expectation answer = start_expectation(y, false);
    answer.bit_for_bit = true;
    int64_t *offsets = list_offsets(y);
    for (int64_t i = 0; i < y->count; i++)
        memcpy(answer.values + i * y->element_size, buffer + offsets[i], (size_t)y->element_size);
    free(offsets);
    return answer;
}

/* Outputs that are not rounded keep the oracle's answers, which allow any NaN. */
static void prepare(const test_case *c, const case_layout *layout, char **inputs, expectation *answers) {
    const test_case usual = as_usual(c);
    family_of(&usual)->prepare(&usual, layout, inputs, answers);
    char *outputs[MOST_OUTPUTS] = {0};
    for (int i = 0; i < layout->output_count; i++)
        outputs[i] = allocate(layout->outputs[i].bytes);
    assert_ok(tm_context_set_accumulation(reference, TM_ACCUMULATE_REPRODUCIBLE));
    assert_ok(tm_context_set_index_base(reference, c->index_base));
    assert_ok(call_case(reference, c, layout, inputs, outputs));
    assert_int_equal(tm_synchronize(reference), layout->is_reported ? TM_ERROR_ASSERTION : TM_OK);
    assert_ok(tm_context_set_accumulation(reference, TM_ACCUMULATE_WIDE));
    assert_ok(tm_context_set_index_base(reference, 0));
    for (int i = 0; i < layout->output_count; i++) {
        const expectation oracle = answers[i];
        if (oracle.slack || !oracle.values) {
            answers[i] = bits_of(&layout->outputs[i], outputs[i]);
            free(oracle.values);
            free(oracle.slack);
        }
        free(outputs[i]);
    }
}

const case_family bitwise_cases = {lay_out, prepare, call};

test_case held_to_reference(test_case c) {
    static const double spreads[] = {0, 2, 20, 60, 170, 2100};
    uint64_t state = scramble(c.seed);
    c.accumulation = TM_ACCUMULATE_REPRODUCIBLE;
    c.has_reference_bits = true;
    if (random_below(&state, 4) == 0)
        return c;
    c.data = tm_dtype_is_integer(c.dtype) ? DATA_BITS : random_below(&state, 3) ? DATA_BINADES : DATA_MASSES;
    c.level = spreads[random_below(&state, COUNT_OF(spreads))];
    c.weights_data = random_below(&state, 3) ? DATA_MASSES : DATA_WEIGHTS;
    c.weights_level = spreads[random_below(&state, COUNT_OF(spreads))];
    return c;
}

void check_every_reproducible_stamp(test_case c) {
    static const struct {
        int op;
        tm_dtype dtype, weights_dtype;
    } kinds[] = {{TM_OP_SUM, TM_F32},
                 {TM_OP_MEAN, TM_F64},
                 {TM_OP_MOMENTS, TM_F16},
                 {TM_OP_MOMENTS, TM_BF16},
                 {TM_OP_SUMMARIZE, TM_F32},
                 {TM_OP_SUMMARIZE, TM_F64},
                 {TM_OP_MOMENTS, TM_U8},
                 {OP_SUM_AND_MEAN, TM_I64},
                 {OP_WHOLE_SUMMARY, TM_F64, TM_F64},
                 {OP_WHOLE_SUMMARY, TM_U64, TM_F32},
                 {OP_DOT, TM_C128},
                 {OP_NORM, TM_F64},
                 {OP_DISTANCE, TM_C64}};
    for (int i = 0; i < COUNT_OF(kinds); i++, c.seed++) {
        c.op = kinds[i].op;
        c.dtype = kinds[i].dtype;
        c.weights_dtype = kinds[i].weights_dtype;
        c.norm = (tm_norm)(TM_NORM_L1 + c.seed % TM_NORM_RMS);
        const test_case held = held_to_reference(c);
        if (!c.indexing.lengths || c.op < OP_DOT || c.op >= OP_SUM_AND_MEAN)
            check_case(&held);
    }
}
