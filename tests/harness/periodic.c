#include "periodic.h"

#include "cpu/element.h"
#include "cpu/total.h"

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
    long double count, least, most;
    total sum, squares, magnitudes;
} column_sums;

static column_sums sum_about(const periodic_input *input, int64_t column, long double centre) {
    column_sums sums = {.least = INFINITY, .most = -INFINITY};
    for (const stretch *s = input->stretches; s < input->stretches + input->stretch_count; s++) {
        long double copies = (long double)(s->laps * s->dwell);
        for (int64_t i = column; i < s->count * input->width; i += input->width) {
            long double value = tm_read_element(input->c->dtype, s->samples + i * input->element_size);
            if (input->c->skips_nan && isnan(value))
                continue;
            sums.count += copies;
            sums.least = -greater(-sums.least, -value);
            sums.most = greater(sums.most, value);
            add_to(&sums.sum, copies * (value - centre));
            add_to(&sums.squares, copies * (value - centre) * (value - centre));
            add_to(&sums.magnitudes, copies * fabsl(value));
        }
    }
    return sums;
}

static void expect_column(const periodic_input *input, int64_t column, expectation *e) {
    const test_case *c = input->c;
    column_sums plain = sum_about(input, column, 0);
    long double count = plain.count, sum = value_of(plain.sum), magnitudes = value_of(plain.magnitudes);
    /* Constant data is centred on its value, which the rounded mean may miss. */
    column_sums centred = sum_about(input, column, plain.least == plain.most ? plain.least : sum / count);
    long double variance = variance_from(centred.sum, centred.squares, count, c->correction);
    const struct {
        long double answer, scale;
    } results[] = {[TM_STAT_COUNT] = {count},
                   [TM_STAT_SUM] = {sum, magnitudes},
                   [TM_STAT_MIN] = {plain.least},
                   [TM_STAT_MAX] = {plain.most},
                   [TM_STAT_MEAN] = {sum / count, magnitudes / count},
                   [TM_STAT_VARIANCE] = {variance, variance},
                   [TM_STAT_DEVIATION] = {sqrtl(variance), sqrtl(variance)}};
    const output_list outputs = outputs_of(c);
    for (int i = 0; i < outputs.count; i++) {
        tm_statistic statistic = outputs.statistic[i];
        assert_in_range(statistic, 0, COUNT_OF(results) - 1);
        tm_write_element(e[i].dtype, e[i].values + (size_t)column * tm_dtype_size(e[i].dtype),
                         results[statistic].answer);
        if (e[i].slack)
            e[i].slack[column] = contract_slack(c, statistic, (double)results[statistic].scale);
    }
}

char *upload_periodic(const test_case *c, const buffer_layout *x, const buffer_layout *y, expectation *e) {
    assert_true(c->axis_count == 1 && c->axes[0] == 0 && !x->strided);
    periodic_input input = {c, x->shape[0], x->count / x->shape[0], x->element_size};
    int64_t turn = turning_point(c, input.length);
    sample_rows(&input, 0, turn);
    sample_rows(&input, turn, turn + 1);
    sample_rows(&input, turn + 1, input.length);

    start_expectations(c, y, e);
    for (int64_t column = 0; column < input.width; column++)
        expect_column(&input, column, e);

    void *memory;
    assert_ok(tm_alloc(tested, (size_t)x->bytes, &memory));
    char *buffer = memory;
    int64_t end = x->origin + x->count * x->element_size;
    char *guard = make_input_filler(c, x->origin);
    assert_ok(tm_upload(tested, buffer, guard, (size_t)x->origin));
    assert_ok(tm_upload(tested, buffer + end, guard, (size_t)(x->bytes - end)));
    free(guard);
    for (int i = 0; i < input.stretch_count; i++) {
        copy_out(&input, &input.stretches[i], buffer + x->origin);
        free(input.stretches[i].samples);
    }
    return buffer;
}
