/* The benchmark's results, as a table for people and as CSV. */
#pragma once

#include "measure.h"

#include <stdio.h>

void print_heading(FILE *out);
void print_result(FILE *out, const bench_case *c, const measurement *m);

/* Each group's geometric mean and worst case, then the `slowest` cases in full. */
void print_summary(FILE *out, const case_list *cases, const measurement *results, int slowest);

/* The rows start with a case file's columns, so results can be run again. */
phrase csv_header(void);
void write_csv_row(FILE *out, const bench_case *c, const measurement *m);
