/* A validated converting copy, of real elements. */
#pragma once

#include "call.h"

typedef struct {
    tm_call call;
    tm_view x, y, center, spread; /* all arranged to y's shape; the last two may be absent */
    bool is_in_place;
    bool is_scaled;    /* by a center, a spread, a scale or an offset */
    bool needs_double; /* float lacks values of the tensors' types that matter */
    bool has_missing, has_replacement;
    double scale, offset; /* 1 and -0 if they are left out, which change no value */
    double missing;       /* a value of x's type */
    double replacement;
} tm_conversion;
