#include "results.h"

#include <string.h>

enum { WORD = sizeof(int64_t) };

const tm_tensor *describe_field(results_field *f, results *first, int64_t count, size_t offset) {
    *f = (results_field){{.data = (char *)first + offset,
                          .dtype = offset < offsetof(results, sum) ? TM_I64 : TM_F64,
                          .rank = 1 + (offset == offsetof(results, total)),
                          .shape = f->shape,
                          .strides = f->strides},
                         {count, TM_TOTAL_WORDS},
                         {sizeof(results) / WORD, 1}};
    return &f->tensor;
}

/* The inputs and outputs of one call, where the tested backend computes. */
typedef struct {
    tm_tensor x, z, weights;
    results *each;
    int64_t count, origin;
} uploaded;

static tm_tensor upload_like_x(const host_inputs *in, const void *memory) {
    tm_tensor tensor = in->x;
    char *copy = memory ? upload_new(memory, in->bytes) : NULL;
    tensor.data = copy ? copy + in->origin : NULL;
    return tensor;
}

static uploaded upload(const host_inputs *in, results *each, int64_t count) {
    memset(each, 0, (size_t)count * sizeof *each);
    return (uploaded){upload_like_x(in, in->memory),
                      upload_like_x(in, in->z_memory),
                      upload_like_x(in, in->weights_memory),
                      upload_new(each, count * (int64_t)sizeof *each),
                      count,
                      in->origin};
}

static void download(const uploaded *u, results *each) {
    assert_ok(tm_download(tested, each, u->each, (size_t)u->count * sizeof *each));
    char *const origins[] = {u->x.data, u->z.data, u->weights.data};
    for (int i = 0; i < COUNT_OF(origins); i++)
        assert_ok(tm_free(tested, origins[i] ? origins[i] - u->origin : NULL));
    assert_ok(tm_free(tested, u->each));
}

#define OUTPUT(name) FIELD(u.each, u.count, name)
#define WHOLE_SUMMARY                                                                                        \
    TM_SUMMARY(.count = OUTPUT(count), .sum = OUTPUT(sum), .mean = OUTPUT(mean),                             \
               .variance = OUTPUT(variance), .deviation = OUTPUT(deviation), .correction = 1,                \
               .weights = u.weights.data ? &u.weights : NULL, .weight_sum = OUTPUT(weight_sum),              \
               .total = OUTPUT(total))

void summarize_groups(const host_inputs *in, results *each) {
    static const int axes[] = {1, 2, 3, 4, 5, 6, 7};
    const int axis_count = in->x.rank - 1;
    const uploaded u = upload(in, each, in->x.shape[0]);
    assert_ok(tm_summarize(tested, &u.x, axis_count, axes, WHOLE_SUMMARY));
    if (u.z.data) {
        assert_ok(tm_reduce_dot(tested, &u.x, &u.z, axis_count, axes, OUTPUT(dot)));
        for (tm_norm norm = TM_NORM_L1; norm <= TM_NORM_RMS; norm++)
            assert_ok(tm_reduce_distance(
                tested, &u.x, &u.z, axis_count, axes, norm,
                describe_field(&(results_field){.shape = {0}}, u.each, u.count,
                               offsetof(results, distances) + (norm - TM_NORM_L1) * sizeof(double))));
    }
    download(&u, each);
}

void summarize_segments(const host_inputs *in, int64_t count, const int64_t *offsets, const int64_t *order,
                        results *each) {
    const uploaded u = upload(in, each, count);
    const tm_tensor *ends = TENSOR(upload_new(offsets, (count + 1) * WORD), TM_I64, count + 1);
    const tm_tensor *entries = TENSOR(upload_new(order, in->x.shape[0] * WORD), TM_I64, in->x.shape[0]);
    assert_ok(tm_summarize_segments(tested, &u.x, 0, ends, entries, WHOLE_SUMMARY));
    download(&u, each);
    assert_ok(tm_free(tested, ends->data));
    assert_ok(tm_free(tested, entries->data));
}

results results_of(tm_dtype dtype, const void *values, int64_t length) {
    results one;
    summarize_groups(&(host_inputs){*TENSOR(NULL, dtype, 1, length), values,
                                    .bytes = length * (int64_t)tm_dtype_size(dtype)},
                     &one);
    return one;
}

tm_status merge_results(const results *parts, int64_t count, results *whole) {
    results *from = upload_new(parts, count * (int64_t)sizeof *parts);
    results *to = upload_new(&(results){0}, sizeof *whole);
    assert_ok(tm_summary_merge(
        tested, TM_SUMMARY(.count = FIELD(from, count, count), .total = FIELD(from, count, total)),
        TM_SUMMARY(.count = FIELD(to, 1, count), .sum = FIELD(to, 1, sum), .mean = FIELD(to, 1, mean),
                   .total = FIELD(to, 1, total))));
    const tm_status status = tm_download(tested, whole, to, sizeof *whole);
    assert_ok(tm_free(tested, from));
    assert_ok(tm_free(tested, to));
    return status;
}

void assert_same_results(const results *got, const results *want, size_t end) {
    for (size_t offset = 0; offset < end; offset += WORD) {
        uint64_t a, b;
        memcpy(&a, (const char *)got + offset, WORD);
        memcpy(&b, (const char *)want + offset, WORD);
        if (a != b)
            FAIL("word %zu of the results is %#jx, not %#jx", offset / WORD, (uintmax_t)a, (uintmax_t)b);
    }
}

int enter_reproducible_mode(void **state) {
    return tm_context_set_accumulation(tested, TM_ACCUMULATE_REPRODUCIBLE) != TM_OK;
}
