#include "bundles.h"

#include <math.h>

enum {
    LEAST_ADJACENT_LENGTH = 16,
    CROWDED_TURNS = 4, /* from which it pays to take bytes out of words */
    STRETCH_COST = 4,  /* in groups, for each stretch of them that a warp writes */
    SHARED_PART = 32,  /* of an axis, that its halves may share so as to lie whole sectors apart */
};

/* Narrow groups of an odd length meet on banks, but four of them are an odd number of words. It splits a
 * warp's writes, so groups must be long enough for those not to matter. */
static bool takes_adjacent_groups(const tm_reduce_problem *problem, const tm_thread_layout *threads) {
    int size = problem->layout.sizes[0];
    if (threads->turns <= tm_affordable_turns(size) || problem->layout.length < LEAST_ADJACENT_LENGTH ||
        tm_innermost(&threads->kept).size % TM_STAGED_GROUPS != 0 ||
        tm_count_from(&threads->kept, 0) < (int64_t)TM_WARP_THREADS * TM_STAGED_GROUPS)
        return false;
    tm_lanes groups = tm_lane_numbers();
    for (int lane = 0; lane < TM_WARP_THREADS; lane++)
        groups.at[lane] = (uint16_t)(groups.at[lane] * TM_STAGED_GROUPS);
    return tm_turns_to_read(threads, size, &groups, &(tm_lanes){0}) < threads->turns;
}

/* Lanes that follow the output read bytes from rows that lie whole vectors apart, and so meet on banks.
 * Returns the axis along which a word then holds four groups, or -1. */
static int find_axis_of_words(const tm_reduce_problem *problem, const tm_thread_layout *threads) {
    if (!TM_READS_WORDS_OF_GROUPS(*problem->op, problem->layout.sizes[0]) || threads->turns < CROWDED_TURNS)
        return -1;
    for (int i = 1; i < threads->kept.rank; i++)
        if (threads->kept.axis[i].source == 1 && threads->kept.axis[i].size % TM_BANK_BYTES == 0)
            return i;
    return -1;
}

/* Returns one step from a group to the other of its pair, and leaves the axis to count the pairs. */
static tm_axis pair_neighbours(tm_axis *axis) {
    const tm_axis step = *axis;
    *axis = tm_make_axis(axis->size / 2, 2 * axis->source, 2 * axis->number);
    return step;
}

/* The same for pairs from the two halves of an axis. What those share is reduced twice, and the halves of an
 * inner axis leave a warp short stretches to write. */
static tm_axis pair_halves(const tm_reduce_problem *problem, tm_axes *kept) {
    tm_axis *best = NULL;
    double least = INFINITY;
    int64_t stretch = 1, best_steps = 0;
    for (tm_axis *axis = kept->axis; axis < kept->axis + kept->rank; axis++) {
        const int64_t period =
            TM_SECTOR_BYTES / tm_alignment(axis->number * problem->output_bytes, TM_SECTOR_BYTES);
        const int64_t half = axis->size / 2, spare = half % period;
        const bool is_aligned = 2 * spare * SHARED_PART <= axis->size;
        const int64_t steps = is_aligned ? half - spare : half;
        stretch *= axis->size;
        const double cost = (double)(axis->size - 2 * steps) / (double)axis->size +
                            STRETCH_COST / (double)stretch + (is_aligned ? 0 : 1.0 / SHARED_PART);
        if (steps > 0 && cost < least) {
            best = axis;
            best_steps = steps;
            least = cost;
        }
    }
    if (!best)
        return (tm_axis){0};
    best->size -= best_steps;
    return tm_make_axis(1, best_steps * best->source, best_steps * best->number);
}

/* The one whose output starts a sector, or ends one if they run backwards. Memory reads each sector that a
 * warp writes in part, even if the next warp writes the rest. */
static tm_first_bundle choose_first(const tm_reduce_problem *problem, const tm_output *y,
                                    const tm_axes *bundles) {
    const int size = problem->output_bytes;
    const int64_t stride = y->axes.axis[0].destination, step = tm_innermost(bundles).number * stride;
    if (y->axes.rank > 1 || tm_abs(step) != size || tm_count_from(bundles, 0) < TM_WARP_THREADS)
        return (tm_first_bundle){0};
    const uint32_t place = (uint32_t)((uintptr_t)y->region.data / (uintptr_t)size);
    const uint32_t sign = (uint32_t)(stride / size), mask = (uint32_t)(TM_SECTOR_BYTES / size - 1);
    return step > 0 ? (tm_first_bundle){-place, -sign, mask} : (tm_first_bundle){place + 1, sign, mask};
}

/* Each round pairs the bundles so far. */
int tm_make_bundles(const tm_reduce_problem *problem, const tm_output *output,
                    const tm_thread_layout *threads, tm_staged_args *args) {
    const int word_axis = args->reading == TM_ONE_ELEMENT ? find_axis_of_words(problem, threads) : -1;
    if (word_axis >= 0)
        args->reading = TM_WORD_OF_GROUPS;
    const bool are_adjacent = args->reading == TM_ONE_ELEMENT && takes_adjacent_groups(problem, threads);
    const bool are_double =
        TM_HAS_DOUBLE_BUNDLES(*problem->op) && !are_adjacent &&
        args->groups >= tm_threshold(problem->planner, TM_BLOCK_THREADS, 1) * TM_MOST_STAGED_GROUPS;
    tm_axes kept = threads->kept, bundles = {0};
    tm_staged_group *members = args->members;
    members[0] = (tm_staged_group){0};
    for (int count = 1; count < TM_STAGED_GROUPS << are_double; count *= 2) {
        const bool fills_word = word_axis >= 0 && count < TM_BANK_BYTES;
        const tm_axis step = fills_word     ? pair_neighbours(&kept.axis[word_axis])
                             : are_adjacent ? pair_neighbours(kept.axis)
                                            : pair_halves(problem, &kept);
        for (int i = 0; i < count; i++)
            members[count + i] = (tm_staged_group){members[i].address + (uint32_t)step.source,
                                                   members[i].number + (uint32_t)step.number};
    }
    for (int i = 0; i < kept.rank; i++)
        tm_push_axis(&bundles, kept.axis[i]);
    tm_make_jump_map(&bundles, &args->kept);
    args->bundles = (uint32_t)tm_count_from(&bundles, 0);
    args->first = choose_first(problem, output, &bundles);
    return are_double;
}
