/* A program of version 0.1.0, built against that version's header and run on today's library. Neither this
 * file nor the header beside it may change. */
#include <tensormath/tensormath.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define EXPECT(condition)                                                                                    \
    do {                                                                                                     \
        if (!(condition)) {                                                                                  \
            fprintf(stderr, "line %d: %s does not hold; %s\n", __LINE__, #condition, tm_last_error());       \
            exit(EXIT_FAILURE);                                                                              \
        }                                                                                                    \
    } while (0)

#define VECTOR(memory, type, length) (&(tm_tensor){{memory}, type, 1, (int64_t[]){length}, NULL})

typedef struct {
    float x[2][3], turned[3][2], repeated[2][3], sum[2], min[2], max[2], mean[2], variance[2], peak[2];
    double part_means[2], part_variances[2], whole_mean, whole_deviation;
    int64_t lowest[2], highest[2], counts[2];
} data;

/* Whatever follows the struct, or lies in its padding, must not be read as a later version's fields. */
typedef struct {
    tm_summary summary;
    char rubbish[256];
} crowded_summary;

static const tm_summary *crowd(crowded_summary *room, const tm_summary *summary) {
    memset(room, 0xa5, sizeof *room);
    memcpy(room, summary, offsetof(tm_summary, skip_nan) + sizeof summary->skip_nan);
    return &room->summary;
}

static void compute(tm_context *context, data *d) {
    const tm_tensor x = {{d->x}, TM_F32, 2, (int64_t[]){2, 3}, NULL};
    const int axis = 1;
    crowded_summary parts, whole;
    EXPECT(!tm_reduce_sum(context, &x, 1, &axis, VECTOR(d->sum, TM_F32, 2)));
    EXPECT(!tm_reduce_min(context, &x, 1, &axis, VECTOR(d->min, TM_F32, 2)));
    EXPECT(!tm_reduce_max(context, &x, 1, &axis, VECTOR(d->max, TM_F32, 2)));
    EXPECT(!tm_reduce_mean(context, &x, 1, &axis, VECTOR(d->mean, TM_F32, 2)));
    EXPECT(!tm_moments(context, &x, 1, &axis, 1, NULL, VECTOR(d->variance, TM_F32, 2)));
    EXPECT(!tm_reduce_argmin(context, &x, 1, &axis, NULL, VECTOR(d->lowest, TM_I64, 2)));
    EXPECT(
        !tm_reduce_argmax(context, &x, 1, &axis, VECTOR(d->peak, TM_F32, 2), VECTOR(d->highest, TM_I64, 2)));
    EXPECT(!tm_transpose(context, &x, NULL, &(tm_tensor){{d->turned}, TM_F32, 2, (int64_t[]){3, 2}, NULL}));
    EXPECT(!tm_broadcast(context, VECTOR(d->x, TM_F32, 3),
                         &(tm_tensor){{d->repeated}, TM_F32, 2, x.shape, NULL}));
    const tm_summary *rows = crowd(&parts, TM_SUMMARY(.count = VECTOR(d->counts, TM_I64, 2),
                                                      .mean = VECTOR(d->part_means, TM_F64, 2),
                                                      .variance = VECTOR(d->part_variances, TM_F64, 2)));
    EXPECT(!tm_summarize(context, &x, 1, &axis, rows));
    EXPECT(!tm_summary_merge(context, rows,
                             crowd(&whole, TM_SUMMARY(.mean = VECTOR(&d->whole_mean, TM_F64, 1),
                                                      .deviation = VECTOR(&d->whole_deviation, TM_F64, 1)))));
    char plan[100];
    EXPECT(!tm_describe_plan(context, TM_OP_SUMMARIZE, &x, 1, &axis, VECTOR(d->mean, TM_F32, 2), plan,
                             sizeof plan) &&
           strchr(plan, ':'));
    EXPECT(tm_reduce_sum(context, &x, 1, &axis, NULL) == TM_ERROR_INVALID_ARGUMENT);
}

int main(void) {
    tm_context *context;
    if (tm_context_create_cuda(0, NULL, &context) == TM_ERROR_NO_DEVICE)
        EXPECT(!tm_context_create_cpu(&context));
    data d = {{{1, 4, 1}, {10, 7, 7}}};
    void *memory;
    EXPECT(!tm_context_set_stream(context, NULL) &&
           !tm_context_set_accumulation(context, TM_ACCUMULATE_FAST));
    EXPECT(!tm_alloc(context, sizeof d, &memory) && !tm_upload(context, memory, &d, sizeof d));
    compute(context, memory);
    EXPECT(!tm_synchronize(context) && !tm_download(context, &d, memory, sizeof d) &&
           !tm_free(context, memory));
    tm_context_destroy(context);

    EXPECT(d.sum[1] == 24 && d.min[1] == 7 && d.max[1] == 10 && d.mean[1] == 8 && d.variance[1] == 3);
    EXPECT(d.lowest[1] == 1 && d.highest[0] == 1 && d.peak[0] == 4 && d.turned[1][0] == 4 &&
           d.repeated[1][1] == 4);
    EXPECT(d.counts[1] == 3 && d.whole_mean == 5 && d.whole_deviation > 3.3166 && d.whole_deviation < 3.3167);
    EXPECT(tm_dtype_size(TM_C128) == 16 &&
           strcmp(tm_status_name(TM_ERROR_ASSERTION), "TM_ERROR_ASSERTION") == 0 && *tm_version());
    return EXIT_SUCCESS;
}
