/* The reference converting copy: element by element, in the output's logical order. */
#include "core/conversion.h"
#include "core/dtype.h"
#include "element.h"
#include "reference.h"

#include <math.h>

static long double read_at(const tm_view *view, const int64_t *index) {
    return tm_read_element(view->dtype, view->data + tm_offset_of(view->rank, view->strides, index));
}

static long double scaled(const tm_conversion *c, long double x, const int64_t *index) {
    double center = tm_is_given(&c->center) ? (double)read_at(&c->center, index) : 0;
    double spread = tm_is_given(&c->spread) ? (double)read_at(&c->spread, index) : 1;
    if (c->needs_double)
        return fma(((double)x - center) * (1 / spread), c->scale, c->offset);
    return fmaf(((float)x - (float)center) * (1 / (float)spread), (float)c->scale, (float)c->offset);
}

/* A NaN has one form in each type: every bit but the sign. */
static void write_result(const tm_view *y, char *element, long double value) {
    if (y->dtype == TM_BOOL)
        *element = (char)(value != 0);
    else if (!tm_dtype_is_floating(y->dtype))
        tm_write_element(y->dtype, element, isnan(value) ? 0 : rintl(value));
    else if (isnan(value))
        tm_write_element(y->element_size == 2   ? TM_I16
                         : y->element_size == 4 ? TM_I32
                                                : TM_I64,
                         element, INFINITY);
    else
        tm_write_element(y->dtype, element, value);
}

void tm_reference_convert(const tm_call *call, tm_failures *failures) {
    const tm_conversion *c = (const tm_conversion *)call;
    const tm_view *y = &c->y;
    int64_t index[TM_MAX_RANK] = {0};
    do {
        long double value = read_at(&c->x, index);
        value = c->has_missing && value == c->missing ? NAN : value;
        value = c->is_scaled ? scaled(c, value, index) : value;
        value = c->has_replacement && isnan(value) ? c->replacement : value;
        write_result(y, y->data + tm_offset_of(y->rank, y->strides, index), value);
    } while (tm_next_index(y->rank, y->shape, index));
}
