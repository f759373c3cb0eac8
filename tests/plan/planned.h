/* Plans of test cases, made with no GPU and no data: the tensors' addresses are made up. */
#pragma once

#include "cuda/tile/banks.h"
#include "harness/family.h"
#include "harness/launches.h"

#define REQUIRE(c, condition)                                                                                \
    do {                                                                                                     \
        if (!(condition))                                                                                    \
            FAIL("%s does not hold for%s", #condition, format_case(c).text);                                 \
    } while (0)

typedef struct {
    case_layout layout;
    char *inputs[MOST_INPUTS], *outputs[MOST_OUTPUTS];
    const void *plan; /* of the case's family, until the next; NULL if its output is empty */
} planned_case;

/* `inspect`, unless it is NULL, sees the validated call. */
typedef void call_inspector(const test_case *c, const tm_call *call);
planned_case plan_case(const test_case *c, tm_planner planner, call_inspector *inspect);

/* For the i-th random plan: any size of device, now and then a card with little shared memory. */
tm_planner varied_planner(uint64_t i);

/* Summed over all elements, this tells apart two sets of (from, to) pairs in whatever order. */
uint64_t fingerprint(const char *from, const char *to);

/* Walks x's shape; y's strides are 0 on the reduced axes. */
uint64_t fingerprint_views(const tm_view *x, const tm_view *y, int bytes_each);

tm_axis offsets_at(const tm_axes *axes, int64_t index);
int64_t map_count(const tm_map *map);

/* The low bits of the offsets that a map can give, from axis `first` outward. */
int64_t map_bits(const tm_map *map, int first, bool of_destination);

void check_launch(const test_case *c, tm_launch launch);
void check_stage(const test_case *c, const tm_stage *stage, int32_t tile_bytes);
