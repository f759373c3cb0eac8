#include "listed.h"

#include "cases.h"
#include "core/dtype.h"

const tm_dtype floats[] = {TM_F16, TM_BF16, TM_F32, TM_F64};

void check_listed(test_case c, int64_t repeats) {
    int64_t length = c.value_count / (tm_dtype_is_complex(c.dtype) ? 2 : 1) * repeats;
    const test_case layouts[] = {
        {SHAPE(length), AXES(0)}, {SHAPE(length, 16), AXES(0)}, {SHAPE(5, length), AXES(1), .x.offset = 1}};
    for (int i = 0; i < COUNT_OF(layouts); i++) {
        take_layout(&c, &layouts[i]);
        check_case(&c);
    }
}

void check_all_floats(test_case c) {
    for (int i = 0; i < COUNT_OF(floats); i++) {
        c.dtype = floats[i];
        check_listed(c, 1);
        check_listed(c, 100);
    }
}
