/* A sum and a mean whose bits do not depend on the number of MPI ranks. Each rank makes the total of its
 * shard, MPI gathers the totals, and every rank merges them. The result is compared with one call on all the
 * data, made on the CPU. */
#include "example.h"

#include <mpi.h>
#include <stdbool.h>

enum { CELLS = 100003 };

/* Flows in and out that nearly cancel, so an ordinary sum follows the order of its terms. */
static double flux[CELLS];

static void fill_flux(void) {
    for (int i = 0; i < CELLS; i++) {
        const int from_the_end = CELLS - 1 - i;
        flux[i] = 1e15 / (1 + i) - 1e15 / (1 + from_the_end) + 1.0 / (3 + i);
    }
}

typedef struct {
    double sum, mean;
} answer;

#define ANSWER(a) TM_SUMMARY(.sum = TENSOR(&(a)->sum, TM_F64, 1), .mean = TENSOR(&(a)->mean, TM_F64, 1))

/* A count, and then a total. */
enum { RECORD_WORDS = 1 + TM_TOTAL_WORDS };

static void total_shard(tm_context *context, int64_t begin, int64_t end, int64_t record[RECORD_WORDS]) {
    const size_t bytes = (size_t)(end - begin) * sizeof *flux;
    double *shard = allocate(context, bytes);
    int64_t *words = allocate(context, RECORD_WORDS * sizeof *words);
    check(tm_upload(context, shard, flux + begin, bytes));
    check(tm_summarize(
        context, TENSOR(shard, TM_F64, end - begin), 1, (int[]){0},
        TM_SUMMARY(.count = TENSOR(words, TM_I64, 1), .total = TENSOR(words + 1, TM_I64, TM_TOTAL_WORDS))));
    check(tm_download(context, record, words, RECORD_WORDS * sizeof *words));
    check(tm_free(context, shard));
    check(tm_free(context, words));
}

static answer merge(tm_context *context, const int64_t *records, int ranks) {
    const size_t bytes = (size_t)ranks * RECORD_WORDS * sizeof *records;
    int64_t *words = allocate(context, bytes);
    const int64_t shape[] = {ranks, TM_TOTAL_WORDS}, strides[] = {RECORD_WORDS, 1};
    const tm_tensor counts = {.data = words, .dtype = TM_I64, .rank = 1, .shape = shape, .strides = strides};
    const tm_tensor totals = {
        .data = words + 1, .dtype = TM_I64, .rank = 2, .shape = shape, .strides = strides};
    answer merged, *result = allocate(context, sizeof merged);
    check(tm_upload(context, words, records, bytes));
    check(tm_summary_merge(context, TM_SUMMARY(.count = &counts, .total = &totals), ANSWER(result)));
    check(tm_download(context, &merged, result, sizeof merged)); /* reports a damaged total */
    check(tm_free(context, words));
    check(tm_free(context, result));
    return merged;
}

static answer in_one_call(void) {
    tm_context *cpu;
    answer single = {0};
    check(tm_context_create_cpu(&cpu));
    check(tm_context_set_accumulation(cpu, TM_ACCUMULATE_REPRODUCIBLE));
    check(tm_summarize(cpu, TENSOR(flux, TM_F64, CELLS), 1, (int[]){0}, ANSWER(&single)));
    tm_context_destroy(cpu);
    return single;
}

int main(int argc, char **argv) {
    int rank, ranks;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    fill_flux();
    tm_context *context = open_context(rank);

    int64_t mine[RECORD_WORDS], all[ranks * RECORD_WORDS];
    total_shard(context, (int64_t)CELLS * rank / ranks, (int64_t)CELLS * (rank + 1) / ranks, mine);
    MPI_Allgather(mine, RECORD_WORDS, MPI_INT64_T, all, RECORD_WORDS, MPI_INT64_T, MPI_COMM_WORLD);
    const answer merged = merge(context, all, ranks), single = in_one_call();

    const bool agrees = merged.sum == single.sum && merged.mean == single.mean;
    printf("rank %d of %d: sum %a, mean %a, %s one call\n", rank, ranks, merged.sum, merged.mean,
           agrees ? "as in" : "NOT as in");
    tm_context_destroy(context);
    MPI_Finalize();
    return !agrees;
}
