#include "staging.h"

#include "cuda/tile/banks.h"

enum {
    LONGEST_RUN_BYTES = 2048, /* longer runs repay the work of finding each */
    LEAST_ROUNDS = 2,
    SWIZZLE_TURNS = 2, /* at the banks, that are worth as much as swizzling each address */
    LEAST_SHIFT = 3,   /* of a swizzle: it numbers the rows of banks */
    MOST_SHIFT = 8,
};

/* The fewest steps along an axis that come to whole vectors. */
static int64_t period_of(const tm_map_axis *axis) {
    return TM_VECTOR_BYTES / tm_alignment(axis->source, TM_VECTOR_BYTES);
}

static tm_axis plain_axis(const tm_map_axis *axis) {
    return tm_make_axis(axis->size.value, axis->source, axis->destination);
}

void tm_plan_rounds(const tm_stage *stage, tm_rounds *rounds) {
    const tm_map *runs = &stage->runs;
    const tm_map_axis *loop = &runs->outer;
    for (const tm_map_axis *axis = runs->inner; axis < runs->inner + runs->rank - 1; axis++)
        loop = axis->size.value * period_of(loop) > loop->size.value * period_of(axis) ? axis : loop;
    int64_t period = period_of(loop);
    rounds->count = 0;
    if (stage->run_bytes > LONGEST_RUN_BYTES || loop->size.value < LEAST_ROUNDS * period)
        return;

    tm_axes axes = {0};
    for (int i = 0; i < runs->rank; i++)
        if (tm_axis_of(runs, i) != loop)
            tm_push_axis(&axes, plain_axis(tm_axis_of(runs, i)));
    tm_push_axis(&axes, plain_axis(loop));
    tm_make_map(&axes, 0, &rounds->runs);

    int64_t vectors = tm_ceil_div(stage->run_bytes - 1, TM_VECTOR_BYTES) + 1;
    int64_t slice = vectors * ((int64_t)stage->run_count / loop->size.value);
    int64_t steps = tm_clamp(TM_BLOCK_THREADS / slice, period, loop->size.value) / period * period;
    rounds->count = (uint32_t)(vectors * stage->run_count);
    rounds->round = (uint32_t)(slice * steps);
    rounds->run_vectors = tm_make_divisor(vectors);
    rounds->round_shared = (int32_t)(steps * loop->destination);
    rounds->round_global = steps * loop->source;
}

/* Where the first warp reads the first elements of its vectors. Each team keeps to its line's alignment. */
static tm_lanes sample_lines(const tm_lines *lines, int y_size, int width) {
    tm_lanes sample;
    int team = (int)tm_min(1 << lines->team_shift, TM_WARP_THREADS);
    int64_t alignment = tm_min((int64_t)team * width, TM_CACHE_LINE_BYTES / y_size);
    for (int first = 0; first < TM_WARP_THREADS; first += team) {
        const tm_axis start = tm_locate(&lines->starts, (uint32_t)(first / team));
        int phase = (int)(-start.destination / y_size & (alignment - 1));
        for (int lane = 0; lane < team; lane++) {
            const tm_axis along = tm_locate(&lines->pattern, (uint32_t)(phase + lane * width));
            sample.at[first + lane] = (uint16_t)(start.source + along.source);
        }
    }
    return sample;
}

static tm_lanes sample_elements(const tm_elements *elements) {
    tm_lanes sample;
    for (uint32_t lane = 0; lane < TM_WARP_THREADS; lane++)
        sample.at[lane] = (uint16_t)tm_locate(&elements->places, lane).source;
    return sample;
}

void tm_swizzle_vectors(const tm_copy_layout *layout, int width, tm_packed_args *args) {
    int size = layout->input_size;
    const tm_lanes sample = args->writes_singly ? sample_elements(&args->elements)
                                                : sample_lines(&args->lines, layout->element_size, width);
    tm_swizzle best = {0};
    int least = tm_count_turns(size, &sample, best);
    if (args->swizzle.mask) { /* its pass takes about a turn for each byte of an element */
        int turns = tm_count_turns(size, &sample, args->swizzle) + size + 1;
        best = turns <= least ? args->swizzle : best;
        least = turns <= least ? turns + SWIZZLE_TURNS : least;
    }
    for (int shift = LEAST_SHIFT; shift <= MOST_SHIFT && least > SWIZZLE_TURNS + 1; shift++) {
        const tm_swizzle swizzle = {shift, TM_BANK_ROW_BYTES - TM_VECTOR_BYTES};
        int turns = tm_count_turns(size, &sample, swizzle) + SWIZZLE_TURNS;
        best = turns < least ? swizzle : best;
        least = (int)tm_min(least, turns);
    }
    args->swizzle = best;
}
