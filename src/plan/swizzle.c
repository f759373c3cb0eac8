#include "swizzle.h"

#include "arithmetic.h"

/* Of lanes whose distances in shared memory are multiples of `alignment`, this many meet on a bank. */
static int64_t count_conflicts(int64_t lanes, int64_t alignment) {
    return lanes * tm_min(alignment, TM_BANK_ROW_BYTES) / TM_BANK_ROW_BYTES;
}

/* How the lanes move along one axis of the pattern. */
typedef struct {
    int64_t step;      /* between lanes that differ along this axis alone */
    int64_t conflicts; /* among those lanes */
    int64_t step_bits; /* of all distances along it, also between lanes that start it at different places */
} movement;

/* `inner` is the number of elements within one step of the axis. */
static movement move_along(const tm_axis *axis, int64_t inner, int64_t lanes, int64_t width) {
    int64_t span = lanes * width, indices = tm_max(width >> tm_ceil_log2(inner), 1),
            step = axis->source * indices;
    int64_t lanes_along = tm_min(axis->size, span >> tm_floor_log2(inner)) >> tm_floor_log2(indices);
    bool wraps = inner * axis->size < span;
    return (movement){step, count_conflicts(lanes_along, tm_alignment(step, TM_BANK_ROW_BYTES)),
                      wraps ? axis->source * tm_alignment(axis->size, indices) : step};
}

/* Take bytes, 8 for each lane, down a column whose pitch is 48. Lanes are 384 = 3 * 128 bytes apart, so all
 * meet on one bank. Address bits 7 to 11 tell them apart, and the swizzle puts those onto bits 2 to 6. */
tm_swizzle tm_choose_swizzle(const tm_tuning *tuning, int size, const tm_axes *pattern, int64_t lanes,
                             int64_t width) {
    movement worst = {.step = 1};
    int64_t step_bits = 0, inner = 1;
    for (int i = 0; i < pattern->rank && inner < lanes * width; i++) {
        movement m = move_along(&pattern->axis[i], inner, lanes, width);
        worst = m.step != 0 && m.conflicts >= worst.conflicts ? m : worst;
        step_bits |= m.step_bits;
        inner *= pattern->axis[i].size;
    }
    int64_t conflicts =
        tm_max(worst.conflicts, count_conflicts(lanes, tm_alignment(step_bits, TM_BANK_ROW_BYTES)));
    int64_t word = tm_max(size, TM_BANK_BYTES), alignment = tm_alignment(worst.step, 0);
    if (conflicts <= (int64_t)tuning->packed_bank_conflicts * size || alignment <= word)
        return (tm_swizzle){0};
    return (tm_swizzle){tm_floor_log2(tm_max(alignment, TM_BANK_ROW_BYTES) / word),
                        (int32_t)(tm_min(alignment, TM_BANK_ROW_BYTES) - word)};
}
