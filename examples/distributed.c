/* Statistics of data that is spread over MPI ranks: each summarises its shard, one MPI_Allgather collects the
 * records, and every rank merges them. The result is compared with that of one process. */
#include "example.h"
#include "records.h"

#include <math.h>
#include <mpi.h>
#include <stdbool.h>

enum { ROWS = 100003 };

typedef struct {
    float mean[CHANNELS], variance[CHANNELS];
} answer;

#define ANSWER(a)                                                                                            \
    TM_SUMMARY(.mean =                                                                                       \
                   &(tm_tensor){                                                                             \
                       .data = (a)->mean, .dtype = TM_F32, .rank = 1, .shape = (int64_t[]){CHANNELS}},       \
               .variance = &(tm_tensor){                                                                     \
                   .data = (a)->variance, .dtype = TM_F32, .rank = 1, .shape = (int64_t[]){CHANNELS}})

/* Summarises some rows of the data set, whose deviation is about 1. */
static void summarise_rows(tm_context *context, int64_t begin, int64_t end, double offset,
                           const tm_summary *summary) {
    static float rows[ROWS][CHANNELS];
    for (int64_t i = begin; i < end; i++)
        for (int channel = 0; channel < CHANNELS; channel++)
            rows[i - begin][channel] =
                (float)(offset + channel + sin((double)(i * (channel + 1))) + 2.0 * (double)i / ROWS);
    size_t bytes = (size_t)(end - begin) * sizeof *rows;
    tm_tensor x = {.data = allocate(context, bytes),
                   .dtype = TM_F32,
                   .rank = 2,
                   .shape = (int64_t[]){end - begin, CHANNELS}};
    check(tm_upload(context, x.data, rows, bytes));
    check(tm_summarize(context, &x, 1, (int[]){0}, summary));
    check(tm_free(context, x.data));
}

static bool within_one_ulp(float got, float want) {
    return got == want || got == nextafterf(want, got);
}

/* The first `idle` ranks get no rows. */
static bool run(tm_context *context, int rank, int ranks, int idle, double offset) {
    record mine[CHANNELS], all[ranks][CHANNELS];
    answer host[2];
    record *records = allocate(context, sizeof all);
    answer *merged = allocate(context, sizeof host), *single = merged + 1;

    int64_t share = rank - idle, shares = ranks - idle;
    summarise_rows(context, share < 0 ? 0 : ROWS * share / shares,
                   share < 0 ? 0 : ROWS * (share + 1) / shares, offset, RECORDS(records, 1));
    check(tm_download(context, mine, records, sizeof mine));
    MPI_Allgather(mine, sizeof mine, MPI_BYTE, all, sizeof mine, MPI_BYTE, MPI_COMM_WORLD);
    check(tm_upload(context, records, all, sizeof all));
    check(tm_summary_merge(context, RECORDS(records, ranks), ANSWER(merged)));

    summarise_rows(context, 0, ROWS, offset, ANSWER(single));
    check(tm_download(context, host, merged, sizeof host));
    bool agrees = true;
    for (int c = 0; c < CHANNELS; c++)
        agrees &= within_one_ulp(host[0].mean[c], host[1].mean[c]) &&
                  within_one_ulp(host[0].variance[c], host[1].variance[c]);
    printf("rank %d, offset %g, %d empty: mean %.9g, variance %.9g, %s one process\n", rank, offset, idle,
           host[0].mean[0], host[0].variance[0], agrees ? "as in" : "NOT as in");
    check(tm_free(context, records));
    check(tm_free(context, merged));
    return agrees;
}

/* Gives each rank of a node a GPU of its own. */
static int rank_on_this_node(void) {
    MPI_Comm node;
    int rank;
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
    MPI_Comm_rank(node, &rank);
    MPI_Comm_free(&node);
    return rank;
}

int main(int argc, char **argv) {
    int rank, ranks;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    tm_context *context = open_context(rank_on_this_node());
    bool agrees = run(context, rank, ranks, 0, 0);
    agrees &= run(context, rank, ranks, 0, 1e4);
    agrees &= run(context, rank, ranks, ranks > 1, 1e4);
    tm_context_destroy(context);
    MPI_Finalize();
    return !agrees;
}
