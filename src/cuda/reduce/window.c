#include "window.h"

#include "split.h"
#include "window_cost.h"

#include <math.h>

enum {
    LEAST_CUT_BYTES = TM_CACHE_LINE_BYTES,
    MOST_SPARE_THREADS = 2, /* that a window needs for its alignment and an uneven axis */
};

typedef struct {
    const tm_reduce_problem *problem;
    const tm_region *x;
    int size, vector_bytes;
    int64_t most_splits;
    double cost;
    tm_window *best;
} search;

/* Steps along an axis that come to whole vectors. */
static int64_t period_of(const tm_window *window, const tm_window_axis *axis) {
    return window->grain >> __builtin_ctzll((uint64_t)(axis->whole.source | window->grain));
}

/* In memory order. Positions are counted by rows, so then the reduced axes come last, as they are. */
static void list_axes(const tm_reduce_problem *problem, tm_window *window) {
    const tm_axes *kept = problem->layout.kept, *reduced = problem->layout.reduced;
    window->rank = kept->rank + reduced->rank;
    for (int k = 0, r = 0; k + r < window->rank;) {
        tm_window_axis *next = &window->axis[k + r];
        const bool takes_reduced =
            k == kept->rank ||
            (r < reduced->rank && !(problem->op->traits & TM_FINDS_POSITIONS) &&
             tm_stride_order(reduced->axis[r].source) < tm_stride_order(kept->axis[k].source));
        *next = (tm_window_axis){takes_reduced ? reduced->axis[r++] : kept->axis[k++], takes_reduced, 1};
    }
}

/* Gives each reduced axis outside the window its phases. Only one axis can be uneven. */
static bool count_phases(const search *s, tm_window *window) {
    window->phases = 1;
    for (int i = window->inner_rank; i < window->rank; i++) {
        tm_window_axis *axis = &window->axis[i];
        axis->extent = axis->reduced ? tm_min(period_of(window, axis), axis->whole.size) : 1;
        if (axis->whole.size % axis->extent != 0 && window->uneven >= 0)
            axis->extent = axis->whole.size;
        if (axis->whole.size % axis->extent != 0)
            window->uneven = i;
        window->phases *= axis->extent;
        if (window->phases > TM_BLOCK_THREADS)
            return false;
    }
    return window->phases == 1 || !(s->problem->op->traits & TM_FINDS_POSITIONS);
}

/* The threads for some bytes of the window, where those are worst aligned. */
static int64_t count_threads(const search *s, const tm_window *window, int64_t start, int64_t moves,
                             int64_t bytes) {
    const int64_t alignment = tm_alignment(moves, window->grain);
    return bytes ? tm_ceil_div(window->grain - alignment + (start & (alignment - 1)) + bytes, s->vector_bytes)
                 : 0;
}

/* Sets all that follows from the inner axes and their extents. False if the kernel cannot take it. */
static bool measure(const search *s, tm_window *window) {
    const tm_window_axis *cut = &window->axis[window->inner_rank - 1];
    const int64_t rest = cut->whole.size % cut->extent;
    const int64_t lacking_bytes = rest ? (cut->extent - rest) * tm_abs(cut->whole.source) : 0;
    window->uneven = cut->reduced && rest ? window->inner_rank - 1 : -1;
    if (!count_phases(s, window))
        return false;

    int64_t start = (intptr_t)s->x->data & (TM_BURST_BYTES - 1), moves = 0, least_row_stride = INT64_MAX;
    window->bytes = s->size;
    window->count = window->rows = window->short_rows = 1;
    window->row_rank = 0;
    for (int i = 0; i < window->rank; i++) {
        const tm_window_axis *axis = &window->axis[i];
        const int64_t steps = tm_ceil_div(axis->whole.size, axis->extent), stride = axis->whole.source;
        if (!axis->reduced) {
            window->count *= steps;
        } else if (steps > 1) {
            window->rows *= steps;
            window->short_rows *= steps - (i == window->uneven);
            window->row_rank++;
            least_row_stride = tm_min(least_row_stride, axis->extent * stride);
        }
        if (i < window->inner_rank) {
            window->bytes += (axis->extent - 1) * tm_abs(stride);
            start += tm_min((axis->extent - 1) * stride, 0);
        }
        moves |= i >= window->inner_rank ? stride : steps > 1 ? axis->extent * stride : 0;
    }
    window->alignment = tm_alignment(start | moves, TM_BURST_BYTES);
    window->long_bytes = window->bytes - (cut->reduced ? lacking_bytes : 0);
    window->long_width = count_threads(s, window, start, moves, window->long_bytes);
    window->width = window->long_width + count_threads(s, window, start + window->long_bytes, moves,
                                                       window->bytes - window->long_bytes);

    /* The kernel looks for the ends of the tensor only in the first row and the last. */
    const bool is_aligned =
        tm_alignment(window->alignment | window->bytes | lacking_bytes, s->vector_bytes) == s->vector_bytes;
    const bool stays_inside = window->variant == TM_SHIFTED_ROWS
                                  ? least_row_stride >= (int64_t)TM_PIECES * TM_PIECE_BYTES
                                  : least_row_stride > 0 || is_aligned;
    return stays_inside && tm_max(window->count, window->rows) <= INT32_MAX / 2;
}

/* As few splits as can be, and as many as fill half a wave of blocks, or a few waves. Each has a whole step.
 */
static void try_splits(search *s, tm_window *window) {
    static const int half_waves[] = {0, 1, 2, 4, 6};
    const int64_t wave = tm_window_wave(s->problem, window);
    const int64_t least = TM_TAKES_WORDS(*s->problem->op)
                              ? tm_ceil_div(window->rows, window->turns * TM_MOST_NARROW_ROWS / 2)
                              : 1;
    const int64_t most = tm_clamp(window->short_rows / (window->turns * window->loads), 1, s->most_splits);
    window->splits = 0;
    for (size_t i = 0; i < sizeof half_waves / sizeof *half_waves && least <= most; i++) {
        const int64_t splits = tm_clamp(half_waves[i] * wave / (2 * window->count), least, most);
        if (splits == window->splits)
            continue;
        window->splits = splits;
        const double cost = tm_window_cost(s->problem, window);
        if (cost < s->cost) {
            s->cost = cost;
            *s->best = *window;
        }
    }
}

static void try_turns(search *s, tm_window *window) {
    const int64_t layer = tm_max(window->width * window->phases, 1);
    window->turns = 0;
    for (int64_t threads = TM_BLOCK_THREADS; threads >= tm_max(layer, TM_WARP_THREADS); threads /= 2) {
        const int64_t turns = tm_min(threads / layer, window->short_rows);
        if (turns == window->turns)
            continue;
        window->turns = turns;
        try_splits(s, window);
    }
}

/* Cuts an axis into nearly equal parts of at most so many steps, which keep their alignment if they can or
 * must. Returns 0 if no such part is worth having. */
static int64_t even_extent(const tm_window *window, const tm_window_axis *axis, int64_t most) {
    const int64_t size = axis->whole.size, period = period_of(window, axis);
    if (most >= size)
        return size;
    const int64_t unit = axis->reduced || size % period == 0 ? period : 1;
    most -= most % unit;
    return most < 2 ? 0 : tm_round_up(tm_ceil_div(size, (size - 1) / most + 1), unit);
}

/* The widest window for each power of two of threads. A step along its last axis spans `inside` bytes. */
static void try_extents(search *s, tm_window *window, int64_t inside) {
    tm_window_axis *cut = &window->axis[window->inner_rank - 1];
    int64_t tried = 0;
    for (int64_t width = TM_BLOCK_THREADS; width * s->vector_bytes >= LEAST_CUT_BYTES; width /= 2) {
        for (int64_t full = width; full >= width - MOST_SPARE_THREADS && full * s->vector_bytes >= inside;
             full--) {
            cut->extent =
                even_extent(window, cut, (full * s->vector_bytes - inside) / tm_abs(cut->whole.source) + 1);
            if (cut->extent == 0 || cut->extent == tried)
                continue;
            tried = cut->extent;
            if (!measure(s, window))
                continue;
            try_turns(s, window);
            if (window->width <= width)
                break;
        }
    }
}

/* Lets the window take one axis after another, as long as they lie close. It leaves one for its layers. */
static void try_variant(search *s, int variant) {
    const tm_operator *op = s->problem->op;
    tm_window window = {variant, TM_COLUMN_LOADS(*op, variant, s->vector_bytes),
                        variant == TM_ALIGNED_ROWS ? s->vector_bytes : 1};
    if (s->x->high - s->x->low > (int64_t)window.grain * INT32_MAX)
        return;
    list_axes(s->problem, &window);
    int64_t inside = s->size;
    for (int i = 0;
         i < tm_min(window.rank, TM_MAX_RANK - 1) && inside <= (int64_t)TM_BLOCK_THREADS * s->vector_bytes;
         i++) {
        tm_window_axis *axis = &window.axis[i];
        const int64_t step = tm_abs(axis->whole.source);
        if (step < inside || step - inside > TM_GAP_BYTES ||
            (axis->reduced && op->traits & TM_FINDS_POSITIONS))
            break;
        window.inner_rank = i + 1;
        try_extents(s, &window, inside);
        axis->extent = axis->whole.size;
        inside += (axis->extent - 1) * step;
    }
}

double tm_choose_window(const tm_reduce_problem *problem, const tm_region *x, tm_window *best) {
    const tm_axes *reduced = problem->layout.reduced;
    const int size = problem->layout.sizes[0];
    search s = {problem, x, size, size * problem->op->column_slots, tm_most_splits(problem), INFINITY, best};
    const int64_t row_bits = tm_stride_bits(reduced, tm_innermost(reduced).source == size, TM_BY_SOURCE);
    try_variant(&s, TM_ALIGNED_ROWS);
    if (TM_TAKES_WORDS(*problem->op) && tm_alignment(row_bits, s.vector_bytes) < s.vector_bytes)
        try_variant(&s, TM_SHIFTED_ROWS);
    return s.cost;
}
