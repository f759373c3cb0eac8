/* Plans and launches a gather or a scatter. */
#include "index.h"

#include "core/error.h"
#include "cuda/plan/queue.h"

enum {
    LEAST_REALIGNED_BYTES = 64, /* a shorter run is mostly ends */
    LEAST_PART_LENGTH = 16,     /* or too much is moved twice where the parts overlap */
};

const tm_kernels tm_index_kernels = {"slices", TM_FINDER(tm_index_kernel)};

/* In the memory order of the tensor whose slices are taken in turn. */
typedef struct {
    tm_axes axes;
    int indexed; /* the axis that runs along the indices */
} layout;

static layout simplify(const tm_index_call *move) {
    const tm_view *in_turn = move->scatters ? &move->x : &move->y;
    tm_axes lists[2] = {{0}, {0}}; /* the second marks the indexed axis, which keeps it from fusing */
    for (int axis = in_turn->rank - 1; axis >= 0; axis--) {
        const bool is_indexed = axis == move->axis;
        const int64_t size = in_turn->shape[axis];
        tm_push_axis(&lists[0], tm_make_axis(size, is_indexed && !move->scatters ? 0 : move->x.strides[axis],
                                             is_indexed && move->scatters ? 0 : move->y.strides[axis]));
        tm_push_axis(&lists[1], tm_make_axis(size, is_indexed, 0));
    }
    tm_sort_axes(lists, 2, move->scatters ? TM_BY_SOURCE : TM_BY_DESTINATION);
    tm_fuse_axes(lists, 2);
    layout l = {lists[0], 0};
    while (l.indexed < l.axes.rank && !lists[1].axis[l.indexed].source)
        l.indexed++;
    if (l.indexed == l.axes.rank) /* there is one index */
        l.axes.axis[l.axes.rank++] = tm_make_axis(1, 0, 0);
    return l;
}

/* An empty x may have any address. */
static uintptr_t address_bits(const tm_index_call *move) {
    return (move->x.count > 0 ? (uintptr_t)move->x.data : 0) | (uintptr_t)move->y.data;
}

/* Makes the innermost axis count units, or for the realigned kernel vectors, of a contiguous run. */
static void choose_units(const tm_planner *planner, const tm_index_call *move, layout *l,
                         tm_index_plan *plan) {
    const tm_index_operands *operands = &plan->operands;
    const int size = move->y.element_size;
    tm_axis *inner = &l->axes.axis[0];
    const bool has_runs = l->indexed > 0 && inner->source == size && inner->destination == size;
    const int64_t run_bytes = has_runs ? inner->size * size : size;
    const int64_t bits = (int64_t)address_bits(move) | run_bytes | operands->source_step |
                         operands->destination_step | tm_stride_bits(&l->axes, has_runs, TM_BY_SOURCE) |
                         tm_stride_bits(&l->axes, has_runs, TM_BY_DESTINATION);
    const int unit = plan->step.stamp = (int)tm_alignment(bits, TM_VECTOR_BYTES);
    plan->operands.run_bytes = unit;
    const int64_t units = tm_count_from(&l->axes, has_runs) * (run_bytes / unit);
    if (units > tm_threshold(planner, INT32_MAX, 1 << 12) || operands->size > INT32_MAX)
        plan->step.variant = TM_INDEX_WIDE;
    else if (unit <= TM_MOST_REALIGNED_UNIT && run_bytes >= LEAST_REALIGNED_BYTES &&
             run_bytes <= INT32_MAX / 2)
        plan->step.variant = TM_INDEX_REALIGNED;
    if (plan->step.variant == TM_INDEX_REALIGNED) {
        *inner = tm_make_axis(tm_ceil_div(run_bytes + TM_VECTOR_BYTES - unit, TM_VECTOR_BYTES), 0, 0);
        plan->operands.run_bytes = (int32_t)run_bytes;
        plan->args.vectors = tm_make_divisor(inner->size);
    } else if (has_runs) {
        *inner = tm_make_axis(run_bytes / unit, unit, unit);
    }
}

/* Cuts the outermost axis that is long enough, or else the longest. But slices smaller than a sector share
 * their sectors, so a block should take as many indices as it can. */
static void cut_into_parts(layout *l, tm_index_plan *plan) {
    const int count = TM_INDEX_PARTS(plan->step.stamp, plan->step.variant);
    const int innermost = plan->step.variant == TM_INDEX_REALIGNED;
    int cut = l->axes.rank - 1;
    for (int i = cut - 1; i >= innermost && l->axes.axis[cut].size < (int64_t)count * LEAST_PART_LENGTH; i--)
        cut = l->axes.axis[i].size > l->axes.axis[cut].size ? i : cut;
    const int64_t slice_units = tm_count_from(&l->axes, 0) / tm_count_from(&l->axes, l->indexed);
    if (!innermost && slice_units * plan->step.stamp < TM_SECTOR_BYTES &&
        slice_units * l->axes.axis[l->indexed].size > TM_BLOCK_THREADS)
        cut = l->indexed;
    tm_axis *axis = &l->axes.axis[cut];
    const int64_t length = tm_ceil_div(axis->size, count);
    for (int i = 0; i < count; i++) {
        const int64_t start = tm_min(i * length, axis->size - length);
        plan->operands.parts[i].source = start * axis->source;
        plan->operands.parts[i].destination = start * axis->destination;
        plan->operands.parts[i].position = cut == l->indexed ? start : 0;
        plan->operands.parts[i].index = plan->operands.parts[i].position * plan->operands.indices.stride;
    }
    plan->operands.parts_share_index = cut != l->indexed;
    axis->size = length;
}

static void plan_move(const tm_planner *planner, const tm_index_call *move, tm_index_plan *plan) {
    const tm_view *indexed = move->scatters ? &move->y : &move->x;
    const int64_t step = indexed->strides[move->axis];
    plan->step = (tm_step){&tm_index_kernels};
    plan->operands = (tm_index_operands){tm_region_of(&move->x),
                                         tm_region_of(&move->y),
                                         tm_indices_of(&move->indices, 0),
                                         indexed->shape[move->axis],
                                         move->scatters ? 0 : step,
                                         move->scatters ? step : 0,
                                         move->scatters};
    layout l = simplify(move);
    choose_units(planner, move, &l, plan);
    cut_into_parts(&l, plan);
    const int64_t count = tm_count_from(&l.axes, 0), below = count / tm_count_from(&l.axes, l.indexed);
    const int64_t positions = l.axes.axis[l.indexed].size;
    plan->step.launch =
        (tm_launch){(uint32_t)tm_min(tm_ceil_div(count, TM_BLOCK_THREADS), INT32_MAX), 1, TM_BLOCK_THREADS};
    if (plan->step.variant == TM_INDEX_WIDE) {
        plan->wide_args = (tm_index_wide_args){(uint64_t)count, (uint64_t)below, (uint64_t)positions, l.axes};
        return;
    }
    plan->args.count = (uint32_t)count;
    plan->args.below = tm_make_divisor(below);
    plan->args.positions = tm_make_divisor(positions);
    tm_make_map(&l.axes, 0, &plan->args.units);
}

static void describe(const void *described, tm_text *text) {
    const tm_step *step = described;
    if (step->variant == TM_INDEX_REALIGNED)
        tm_append(text, "slices: realigned vectors");
    else
        tm_append(text, "slices: units of %d bytes", step->stamp);
    tm_append(text, "; %u blocks", step->launch.blocks);
}

static tm_status enqueue_move(tm_queue *queue, const tm_index_call *move, bool reports) {
    tm_plan_key key;
    tm_start_key(&key, TM_FAMILY_INDEX, &move->x);
    tm_key_word(&key, (uint64_t)(move->axis << 1 | move->scatters));
    tm_key_word(&key, (uint64_t)move->y.shape[move->axis]);
    tm_key_view(&key, &move->x, 0);
    tm_key_view(&key, &move->y, 1);
    tm_key_view(&key, &move->indices, 2);
    bool is_new;
    tm_index_plan *plan = tm_take_plan(queue, &key, describe, &is_new);
    if (is_new)
        plan_move(&queue->planner, move, plan);
    tm_index_operands *operands = &plan->operands;
    tm_bind(queue, &plan->step, &operands->x, &move->x);
    tm_bind(queue, &plan->step, &operands->y, &move->y);
    tm_bind(queue, &plan->step, &operands->indices.region, &move->indices);
    operands->indices.base = move->index_base;
    operands->checks = tm_checks_for(queue, &plan->step);
    operands->reports = reports;
    return queue->launch(queue, &plan->step, operands, &plan->args);
}

/* A complex element that is not aligned to its size moves as its two parts. */
static tm_status enqueue(tm_queue *queue, const tm_call *call) {
    const tm_index_call *move = (const tm_index_call *)call;
    if (address_bits(move) % (uintptr_t)move->y.element_size == 0)
        return enqueue_move(queue, move, true);
    const bool has_room = tm_has_room_for_parts(&move->x) && tm_has_room_for_parts(&move->y);
    for (int i = 0; i < 2 - has_room; i++) {
        tm_index_call part = *move;
        tm_take_part(&part.x, has_room ? TM_BOTH_PARTS : (tm_complex_part)i);
        tm_take_part(&part.y, has_room ? TM_BOTH_PARTS : (tm_complex_part)i);
        TM_TRY(enqueue_move(queue, &part, i == 0));
    }
    return TM_OK;
}

const tm_family tm_index_family = {enqueue, (const tm_kernels *const[]){&tm_index_kernels, NULL}};
