/* A validated transpose or broadcast. */
#pragma once

#include "call.h"

/* x is arranged to y's shape, so y[i] = x[i] at every index. */
typedef struct {
    tm_call call;
    tm_view x, y;
} tm_copy;
