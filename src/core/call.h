/* A call that has passed validation: what both backends start from. Each family of operations has a struct of
 * its own, which begins with a tm_call. */
#pragma once

#include "view.h"

/* X(NAME, name). A family's CPU reference is tm_reference_name, and its GPU side is tm_name_family. */
/* clang-format off */
#define TM_FAMILIES(X) \
    X(REDUCE, reduce) X(MERGE, merge) X(COPY, copy) X(CONVERT, convert) X(SCAN, scan) \
    X(SEGMENT, segment) X(GROUP, group) X(INDEX, index)
/* clang-format on */

#define TM_FAMILY_ENUMERATOR(NAME, name) TM_FAMILY_##NAME,
typedef enum { TM_FAMILIES(TM_FAMILY_ENUMERATOR) TM_FAMILY_COUNT } tm_family_id;

enum { TM_MAX_TENSORS = 12 }; /* inputs or outputs of one call */

typedef struct {
    tm_family_id family;
    const char *function; /* of the API, for messages */
    int input_count, output_count;
    const tm_view *inputs[TM_MAX_TENSORS], *outputs[TM_MAX_TENSORS]; /* they lie in the family's struct */
} tm_call;
