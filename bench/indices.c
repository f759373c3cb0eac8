#include "indices.h"

#include "random.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

static int64_t entry_count(const bench_case *c) {
    return c->op.order_entries ? c->op.order_entries : c->x.shape[c->axes[0]];
}

int64_t offset_count(const bench_case *c) {
    if (!c->op.mean_length)
        return 0;
    int64_t segments = (entry_count(c) + c->op.mean_length / 2) / c->op.mean_length;
    return (segments > 0 ? segments : 1) + 1;
}

int64_t index_count(const bench_case *c) {
    return c->op.has_order || moves_slices(c) ? entry_count(c) : 0;
}

/* In proportion to the others. */
static double draw_length(length_kind kind, int64_t segment, int64_t segments) {
    const double uniform = (double)((scramble((uint64_t)segment) >> 11) + 1) * 0x1p-53;
    switch (kind) {
    case LENGTHS_EVEN: return 1;
    case LENGTHS_SKEWED: return pow(uniform, -1 / 1.1);
    case LENGTHS_GIANT: return segment == segments / 2;
    default: return 0x1p-53 - log(uniform);
    }
}

static void make_offsets(const bench_case *c, int64_t *offsets) {
    const int64_t segments = offset_count(c) - 1;
    double total = 0, passed = 0;
    for (int64_t s = 0; s < segments; s++)
        total += draw_length(c->op.lengths, s, segments);
    offsets[0] = 0;
    for (int64_t s = 0; s < segments; s++) {
        passed += draw_length(c->op.lengths, s, segments);
        offsets[s + 1] = llround(passed / total * (double)entry_count(c));
    }
}

static void make_permutation(int64_t count, int64_t *order) {
    uint64_t state = 0;
    for (int64_t i = 0; i < count; i++) {
        int64_t other = random_below(&state, i + 1);
        order[i] = order[other];
        order[other] = i;
    }
}

/* An order of fewer entries than there are slices is the start of a permutation. */
int64_t *make_indices(const bench_case *c) {
    const int64_t slices = index_count(c) ? c->x.shape[c->axes[0]] : 0;
    int64_t *indices = calloc((size_t)(offset_count(c) + slices + 1), sizeof *indices);
    if (!indices) {
        perror("tm-bench");
        exit(EXIT_FAILURE);
    }
    if (offset_count(c))
        make_offsets(c, indices);
    make_permutation(slices, indices + offset_count(c));
    return indices;
}
