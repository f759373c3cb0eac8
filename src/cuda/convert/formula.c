#include "formula.h"

#include "core/dtype.h"
#include "cpu/element.h"

#include <math.h>

static bool is_long_integer(tm_dtype dtype) {
    return dtype == TM_I64 || dtype == TM_U64;
}

static tm_real make_real(const tm_conversion *c, double value) {
    if (isnan(value)) /* every bit but the sign, which narrower types keep */
        return (tm_real){.bits = c->needs_double ? INT64_MAX : INT32_MAX};
    return c->needs_double ? (tm_real){.wide = value} : (tm_real){.narrow = (float)value};
}

/* What a NaN becomes, as an element of y. Rounding it here keeps it from being rounded twice. */
static tm_real store_replacement(const tm_conversion *c) {
    tm_dtype y = c->y.dtype;
    double value = c->has_replacement ? c->replacement : NAN;
    tm_real element = {.bits = 0};
    tm_write_element(y, &element,
                     y == TM_BOOL              ? value != 0
                     : tm_dtype_is_floating(y) ? value
                     : isnan(value)            ? 0
                                               : rint(value));
    return element;
}

/* The GPU rounds every float NaN to 0 in an integer, and to the same F16 or BF16. */
static bool must_replace_nan(const tm_conversion *c) {
    bool may_be_nan = tm_dtype_is_floating(c->x.dtype) || c->is_scaled || c->has_missing;
    return may_be_nan && (c->has_replacement || c->needs_double || c->y.dtype == TM_F32);
}

tm_formula tm_make_formula(const tm_conversion *c) {
    tm_dtype x = c->x.dtype, y = c->y.dtype;
    const tm_real replacement = store_replacement(c);
    tm_formula f = {x,
                    y,
                    tm_is_given(&c->center) ? c->center.dtype : 0,
                    tm_is_given(&c->spread) ? c->spread.dtype : 0,
                    .has_missing = c->has_missing,
                    .has_scale_or_offset = c->scale != 1 || c->offset != 0 || !signbit(c->offset),
                    .replaces_nan = must_replace_nan(c),
                    .rounds_to_odd = !c->is_scaled && (y == TM_F32 || y == TM_BF16),
                    .missing = make_real(c, c->missing),
                    .scale = make_real(c, c->scale),
                    .offset = make_real(c, c->offset),
                    .replacement = make_real(c, (double)tm_read_element(y, &replacement))};
    if (is_long_integer(x))
        tm_write_element(x, &f.missing, c->missing);
    if (is_long_integer(x) && is_long_integer(y) && !c->is_scaled) {
        f.moves_bits = true;
        f.saturates = x != y;
        f.saturated = y == TM_I64 ? INT64_MAX : 0;
        f.replacement = replacement;
        f.replaces_nan = false;
        f.y = TM_F64;
    }
    return f;
}
