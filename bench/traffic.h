/* The bytes that a case moves, from which its memory limit follows. */
#pragma once

#include "case.h"

/* What memory must deliver of the inputs: repeated elements once, and gaps under a 64-byte line too. */
int64_t bytes_read(const bench_case *c);

/* The elements of the outputs. */
int64_t bytes_written(const bench_case *c);

typedef struct {
    int64_t read, written;
} traffic;

/* Those two, and what gaps in an output add: memory writes whole 32-byte sectors, and must first read each
 * that is only partly written. */
traffic least_traffic(const bench_case *c);
