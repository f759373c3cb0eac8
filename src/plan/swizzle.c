#include "swizzle.h"

#include "arithmetic.h"

/* Of lanes whose distances in shared memory are multiples of `alignment`, this many meet on a bank. */
static int64_t count_conflicts(int64_t lanes, int64_t alignment) {
    return lanes * tm_min(alignment, TM_BANK_ROW_BYTES) / TM_BANK_ROW_BYTES;
}

tm_swizzle tm_choose_swizzle(const tm_tuning *tuning, int size, const tm_axes *pattern, int64_t lanes,
                             int64_t width) {
    int64_t inner = 1, span = lanes * width;
    int64_t step_bits = 0, most = 0, alignment = 1; /* the last two for the axis with the most conflicts */
    for (const tm_axis *axis = pattern->axis; axis < pattern->axis + pattern->rank && inner < span;
         inner *= axis++->size) {
        /* Some lanes differ along this axis alone. */
        int64_t skip = tm_max(width >> tm_ceil_log2(inner), 1), step = axis->source * skip;
        int64_t conflicts =
            count_conflicts(tm_min(axis->size, span >> tm_floor_log2(inner)) >> tm_floor_log2(skip),
                            tm_alignment(step, TM_BANK_ROW_BYTES));
        step_bits |= inner * axis->size < span ? axis->source * tm_alignment(axis->size, skip) : step;
        if (step != 0 && conflicts >= most) {
            most = conflicts;
            alignment = tm_alignment(step, 0);
        }
    }
    int64_t word = tm_max(size, TM_BANK_BYTES);
    most = tm_max(most, count_conflicts(lanes, tm_alignment(step_bits, TM_BANK_ROW_BYTES)));
    if (most <= tuning->packed_bank_conflicts * size || alignment <= word)
        return (tm_swizzle){0};
    return (tm_swizzle){tm_floor_log2(tm_max(alignment, TM_BANK_ROW_BYTES) / word),
                        (int32_t)(tm_min(alignment, TM_BANK_ROW_BYTES) - word)};
}
