/* Global memory that a kernel may touch. */
#pragma once

#include "core/view.h"

#include <tensormath/launch.h>

/* data[low] to data[high - 1]. */
typedef struct {
    char *data;
    int64_t low, high;
#if TM_CHECKED
    tm_checks checks;
#endif
} tm_region;

static inline tm_region tm_region_of(const tm_view *view) {
    const tm_region region = {view->data, view->low, view->high};
    return region;
}

/* Returns the stride that walks an axis backwards, and moves the region's origin to the axis's far end. */
static inline int64_t tm_flip(tm_region *region, int64_t size, int64_t stride) {
    int64_t reach = (size - 1) * stride;
    if (reach != 0) {
        region->data += reach;
        region->low -= reach;
        region->high -= reach;
    }
    return -stride;
}
