/* The entry point for converting copies. */
#include "copy.h"
#include "core/conversion.h"
#include "core/dtype.h"
#include "rules.h"
#include "summary.h"

#include <string.h>

enum { FIRST_SCALING_BYTES = 56 };

static bool fits_float(const tm_view *view) {
    return !tm_is_given(view) || view->element_size < 4 || tm_real_dtype(view->dtype) == TM_F32;
}

/* Float rounds only integers past 2^24, and of the narrower types only BF16 tells those apart. */
static bool may_round_to_float(const tm_conversion *c) {
    return c->x.element_size == 4 && !c->is_scaled && !c->has_missing && c->y.dtype != TM_BF16;
}

static tm_status add_adjustment(tm_conversion *c, const char *name, const tm_tensor *tensor, tm_view *view) {
    view->element_size = 0;
    if (!tensor)
        return TM_OK;
    TM_TRY(tm_add_input(&c->call, name, tensor, view));
    TM_TRY(tm_check_type(c->call.function, view, tm_dtype_is_floating(view->dtype), "F16, BF16, F32 or F64"));
    return tm_broadcast_to(c->call.function, view, &c->y);
}

static tm_status add_scaling(tm_conversion *c, const tm_scaling *given) {
    const char *function = c->call.function;
    tm_scaling s = {0};
    if (given)
        TM_TRY(tm_read_struct(function, "scaling", given,
                              (tm_growing_struct){"tm_scaling", "TM_SCALING", FIRST_SCALING_BYTES, sizeof s},
                              &s));
    c->is_scaled = s.center || s.spread || s.scale || s.offset;
    c->has_missing = s.missing;
    c->has_replacement = s.replacement;
    if (c->is_scaled || s.missing || s.replacement)
        TM_TRY(tm_check_type(function, &c->x, !tm_dtype_is_complex(c->x.dtype), "real for a scaling"));
    c->scale = s.scale ? *s.scale : 1;
    c->offset = s.offset ? *s.offset : -0.0;
    c->replacement = s.replacement ? *s.replacement : 0;
    c->missing = 0;
    TM_TRY(add_adjustment(c, "center", s.center, &c->center));
    TM_TRY(add_adjustment(c, "spread", s.spread, &c->spread));
    c->needs_double = !((fits_float(&c->x) || may_round_to_float(c)) && fits_float(&c->y) &&
                        fits_float(&c->center) && fits_float(&c->spread));
    return s.missing ? tm_round_missing(function, c->x.dtype, *s.missing, &c->missing) : TM_OK;
}

static tm_status arrange_x(tm_conversion *c, const int *permutation) {
    if (permutation)
        return tm_permute_to(c->call.function, permutation, &c->x, &c->y);
    if (!tm_has_shape(&c->y, c->x.rank, c->x.shape))
        return TM_INVALID(c->call.function,
                          "y has shape (%s), but x has shape (%s) and there is no permutation",
                          tm_list(c->y.rank, c->y.shape).text, tm_list(c->x.rank, c->x.shape).text);
    return TM_OK;
}

static tm_status validate(const char *function, const tm_tensor *x, const int *permutation,
                          const tm_scaling *scaling, const tm_tensor *y, tm_conversion *c) {
    tm_begin_call(&c->call, TM_FAMILY_CONVERT, function);
    TM_TRY(tm_add_input(&c->call, "x", x, &c->x));
    TM_TRY(tm_add_output(&c->call, "y", y, &c->y));
    bool is_complex = tm_dtype_is_complex(x->dtype);
    TM_TRY(tm_check_type(function, &c->y, tm_dtype_is_complex(y->dtype) == is_complex,
                         is_complex ? "complex, as x is" : "real, as x is"));
    TM_TRY(arrange_x(c, permutation));
    TM_TRY(add_scaling(c, scaling));
    c->is_in_place = c->x.data == c->y.data && c->x.element_size == c->y.element_size &&
                     memcmp(c->x.strides, c->y.strides, sizeof c->x.strides) == 0;
    return tm_check_places_in_place(&c->call, &c->x, c->is_in_place,
                                    "size of element, and the same strides after the permutation");
}

/* A BOOL is written as 0 or 1, whatever it was. */
static bool keeps_bits(const tm_conversion *c) {
    return c->x.dtype == c->y.dtype && c->x.dtype != TM_BOOL && !c->is_scaled && !c->has_missing &&
           !c->has_replacement;
}

static tm_status run_as_copy(tm_context *context, const tm_conversion *c) {
    tm_copy copy = {c->call, c->x, c->y};
    copy.call.family = TM_FAMILY_COPY;
    copy.call.inputs[0] = &copy.x;
    copy.call.outputs[0] = &copy.y;
    return tm_run(context, &copy.call);
}

tm_status tm_convert(tm_context *context, const tm_tensor *x, const int *permutation,
                     const tm_scaling *scaling, const tm_tensor *y) {
    tm_conversion c;
    TM_TRY(tm_require(__func__, "context", context));
    TM_TRY(validate(__func__, x, permutation, scaling, y, &c));
    if (keeps_bits(&c))
        return run_as_copy(context, &c);
    return tm_run_on_parts(context, &c.call, (tm_view *[]){&c.x, &c.y, NULL});
}
