#include "traffic.h"

#include "indices.h"

#include <stdlib.h>

enum { SECTOR_BYTES = 32, LINE_BYTES = 64 };

typedef struct {
    int64_t bytes, size;
} step;

static int by_bytes(const void *a, const void *b) {
    const step *first = a, *second = b;
    return (first->bytes > second->bytes) - (first->bytes < second->bytes);
}

/* Lists the axes longer than 1, innermost first. Returns their number. */
static int list_steps(const placement *p, step *steps) {
    int count = 0;
    for (int axis = 0; axis < p->rank; axis++)
        if (p->shape[axis] > 1)
            steps[count++] =
                (step){llabs(p->strides[axis]) * (int64_t)tm_dtype_size(p->dtype), p->shape[axis]};
    qsort(steps, (size_t)count, sizeof *steps, by_bytes);
    return count;
}

static int64_t bytes_of_x(const bench_case *c) {
    int64_t run = (int64_t)tm_dtype_size(c->x.dtype), runs = 1;
    step steps[TM_MAX_RANK];
    for (int i = 0, count = list_steps(&c->x, steps); i < count; i++) {
        if (runs == 1 && steps[i].bytes < run + LINE_BYTES)
            run += (steps[i].size - 1) * steps[i].bytes;
        else
            runs *= steps[i].size;
    }
    int64_t whole = buffer_bytes(&c->x);
    return runs > whole / run ? whole : run * runs;
}

int64_t bytes_read(const bench_case *c) {
    int64_t bytes = bytes_of_x(c);
    for (other_input input = 0; input < OTHER_INPUTS; input++) {
        const placement p = other_placement(c, input);
        bytes += c->op.has[input] ? buffer_bytes(&p) : 0;
    }
    if (c->op.order_entries)
        bytes = bytes / c->x.shape[c->axes[0]] * c->op.order_entries;
    return bytes + (offset_count(c) + index_count(c)) * (int64_t)sizeof(int64_t);
}

int64_t bytes_written(const bench_case *c) {
    int64_t bytes = 0;
    for (int output = 0; output < output_count(c); output++)
        bytes += (int64_t)tm_dtype_size(output_dtype(c, output));
    return element_count(&c->y) * bytes;
}

/* How many of some addresses fall on each byte of a sector. */
typedef struct {
    int64_t at[SECTOR_BYTES];
} phases;

/* The addresses that lie 0 to `count` - 1 strides after each of these. */
static phases repeat(const phases *starts, int64_t stride, int64_t count) {
    phases all = {{0}};
    for (int i = 0; i < SECTOR_BYTES; i++)
        for (int phase = 0; phase < SECTOR_BYTES; phase++)
            all.at[(phase + i * stride) % SECTOR_BYTES] +=
                starts->at[phase] * (count / SECTOR_BYTES + (i < count % SECTOR_BYTES));
    return all;
}

/* A run is a stretch of elements with no gap. Two runs that meet by chance leave their sector partly written,
 * as far as this count goes. */
static traffic traffic_of_writing(const placement *y) {
    step steps[TM_MAX_RANK];
    const int count = list_steps(y, steps);
    int64_t run = (int64_t)tm_dtype_size(y->dtype);
    int inner = 0;
    for (; inner < count && steps[inner].bytes == run; inner++)
        run *= steps[inner].size;
    if (inner == count)
        return (traffic){0, run};

    int64_t span = run, touched = 0, filled = 0;
    for (int i = inner; i < count; i++)
        span += (steps[i].size - 1) * steps[i].bytes;
    phases starts = {{0}};
    starts.at[(buffer_bytes(y) - span) % SECTOR_BYTES] = 1;
    for (const step *axis = steps + count; axis-- > steps + inner;) {
        span -= (axis->size - 1) * axis->bytes;
        const phases followed = repeat(&starts, axis->bytes, axis->size - 1);
        for (int phase = 0; phase < SECTOR_BYTES; phase++) /* a slice may end in the sector of the next */
            if ((phase + span - 1) / SECTOR_BYTES == (phase + axis->bytes) / SECTOR_BYTES)
                touched -= followed.at[phase];
        starts = repeat(&starts, axis->bytes, axis->size);
    }
    for (int phase = 0; phase < SECTOR_BYTES; phase++) {
        const int64_t end = phase + run, whole = end / SECTOR_BYTES - (phase > 0);
        touched += starts.at[phase] * ((end - 1) / SECTOR_BYTES + 1);
        filled += starts.at[phase] * (whole > 0 ? whole : 0);
    }
    return (traffic){(touched - filled) * SECTOR_BYTES, touched * SECTOR_BYTES};
}

traffic least_traffic(const bench_case *c) {
    traffic total = {bytes_read(c), 0};
    if (c->op.writes_structs) /* one dense array, if padding is written too */
        return (traffic){total.read, element_count(&c->y) * struct_bytes(c)};
    for (int output = 0; output < output_count(c); output++) {
        const placement y = output_placement(c, output);
        const traffic part = traffic_of_writing(&y);
        total.read += part.read;
        total.written += part.written;
    }
    return total;
}
