#include "periodic.h"

#include "cases.h"
#include "cpu/element.h"

#include <math.h>
#include <stdlib.h>

/* The rows from `first` on hold `laps` passes over `count` sample rows, each `dwell` times in succession. */
typedef struct {
    int64_t first, laps, count, dwell;
    char *samples;
} stretch;

typedef struct {
    const test_case *c;
    int64_t length, width, element_size;
    int stretch_count;
    stretch stretches[6]; /* whole periods and a rest, before, at and after the turning point */
} periodic_input;

static void add_stretch(periodic_input *input, stretch s) {
    if (s.laps * s.count * s.dwell == 0)
        return;
    const test_case *c = input->c;
    uint64_t state = (c->seed << 32) + (uint64_t)(s.first * input->width);
    s.samples = allocate(s.count * input->width * input->element_size);
    for (int64_t i = 0; i < s.count * input->width; i++)
        tm_write_element(
            c->dtype, s.samples + i * input->element_size,
            case_value(c, s.first + i / input->width * s.dwell, input->length, random_bits(&state)));
    input->stretches[input->stretch_count++] = s;
}

/* Sorted data dwells on each sample, so that it stays sorted. */
static void sample_rows(periodic_input *input, int64_t first, int64_t end) {
    data_kind data = input->c->data;
    bool is_flat = data == DATA_STEP || data == DATA_CONSTANT || data == DATA_OUTLIER;
    int64_t count = is_flat ? 1 : input->c->period;
    int64_t copies = (end - first) / count, rest = (end - first) % count;
    add_stretch(input, data == DATA_SORTED ? (stretch){first, 1, count, copies}
                                           : (stretch){first, copies, count, 1});
    add_stretch(input, (stretch){end - rest, 1, rest, 1});
}

static void copy_out(const periodic_input *input, const stretch *s, char *rows) {
    int64_t width = input->width, row_bytes = width * input->element_size;
    char *samples = upload_new(s->samples, s->count * row_bytes);
    tm_dtype dtype = input->c->dtype;
    assert_ok(tm_broadcast(tested, TENSOR(samples, dtype, s->count, 1, width),
                           TENSOR(rows + s->first * row_bytes, dtype, s->laps, s->count, s->dwell, width)));
    assert_ok(tm_free(tested, samples));
}

typedef struct {
    const periodic_input *input;
    int64_t column;
} column_source;

static sample sample_of_column(const void *source, int64_t index) {
    const periodic_input *input = ((const column_source *)source)->input;
    const stretch *s = input->stretches;
    for (; index >= s->count; s++)
        index -= s->count;
    int64_t element = index * input->width + ((const column_source *)source)->column;
    long double x = tm_read_element(input->c->dtype, s->samples + element * input->element_size);
    return (sample){x, .copies = is_left_out(input->c, x) ? 0 : s->laps * s->dwell,
                    .position = s->first + index * s->dwell};
}

char *upload_periodic(const test_case *c, const case_layout *layout, expectation *answers) {
    const buffer_layout *x = layout->inputs;
    assert_true(c->axis_count == 1 && c->axes[0] == 0 && !x->strided);
    periodic_input input = {c, x->shape[0], x->count / x->shape[0], x->element_size};
    int64_t turn = turning_point(c, input.length);
    sample_rows(&input, 0, turn);
    sample_rows(&input, turn, turn + 1);
    sample_rows(&input, turn + 1, input.length);

    int64_t samples = 0;
    for (int i = 0; i < input.stretch_count; i++)
        samples += input.stretches[i].count;
    start_reduced_answers(c, layout, answers);
    for (int64_t column = 0; column < input.width; column++)
        expect_group(c, (sample_list){samples, sample_of_column, &(column_source){&input, column}}, column,
                     answers);

    void *memory;
    assert_ok(tm_alloc(tested, (size_t)x->bytes, &memory));
    char *buffer = memory;
    int64_t end = x->origin + x->count * x->element_size;
    char *guard = make_input_filler(c->dtype, x->origin);
    assert_ok(tm_upload(tested, buffer, guard, (size_t)x->origin));
    assert_ok(tm_upload(tested, buffer + end, guard, (size_t)(x->bytes - end)));
    free(guard);
    for (int i = 0; i < input.stretch_count; i++) {
        copy_out(&input, &input.stretches[i], buffer + x->origin);
        free(input.stretches[i].samples);
    }
    return buffer;
}
