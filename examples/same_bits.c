/* A sum and a mean whose bits do not depend on the number of MPI ranks. Each rank makes the total of its
 * shard, MPI gathers the totals, and every rank merges them. The result is compared with one call on all the
 * data. Totals need a CPU context in this version. */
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

int main(int argc, char **argv) {
    int rank, ranks;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    fill_flux();
    tm_context *context;
    check(tm_context_create_cpu(&context));
    check(tm_context_set_accumulation(context, TM_ACCUMULATE_REPRODUCIBLE));

    const int64_t begin = (int64_t)CELLS * rank / ranks, end = (int64_t)CELLS * (rank + 1) / ranks;
    int64_t count, total[TM_TOTAL_WORDS];
    check(tm_summarize(
        context, TENSOR(flux + begin, TM_F64, end - begin), 1, (int[]){0},
        TM_SUMMARY(.count = TENSOR(&count, TM_I64, 1), .total = TENSOR(total, TM_I64, TM_TOTAL_WORDS))));

    int64_t counts[ranks], totals[ranks][TM_TOTAL_WORDS];
    MPI_Allgather(&count, 1, MPI_INT64_T, counts, 1, MPI_INT64_T, MPI_COMM_WORLD);
    MPI_Allgather(total, TM_TOTAL_WORDS, MPI_INT64_T, totals, TM_TOTAL_WORDS, MPI_INT64_T, MPI_COMM_WORLD);
    double sum = 0, mean = 0;
    check(tm_summary_merge(context,
                           TM_SUMMARY(.count = TENSOR(counts, TM_I64, ranks),
                                      .total = TENSOR(totals, TM_I64, ranks, TM_TOTAL_WORDS)),
                           TM_SUMMARY(.sum = TENSOR(&sum, TM_F64, 1), .mean = TENSOR(&mean, TM_F64, 1))));
    check(tm_synchronize(context)); /* reports a damaged total */

    double single_sum = 0, single_mean = 0;
    check(tm_summarize(
        context, TENSOR(flux, TM_F64, CELLS), 1, (int[]){0},
        TM_SUMMARY(.sum = TENSOR(&single_sum, TM_F64, 1), .mean = TENSOR(&single_mean, TM_F64, 1))));
    const bool agrees = sum == single_sum && mean == single_mean;
    printf("rank %d of %d: sum %a, mean %a, %s one call\n", rank, ranks, sum, mean,
           agrees ? "as in" : "NOT as in");
    tm_context_destroy(context);
    MPI_Finalize();
    return !agrees;
}
