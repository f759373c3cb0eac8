/* The command line of tm-bench. */
#pragma once

#include "case.h"

typedef struct {
    case_list cases;
    const char *csv; /* NULL, a path, or "-" for the standard output */
    tm_accumulation accumulation;
    bool on_cpu;
    bool is_sweep, is_suite; /* cases that are ours to shrink on the CPU */
} options;

/* Ends the program after --help and on bad input. */
options read_options(int argc, char **argv);

_Noreturn void refuse(const char *format, ...) __attribute__((format(printf, 1, 2)));
