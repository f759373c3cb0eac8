/* Case files: CSV, as a spreadsheet or an editor saves it. docs/benchmark.md describes the columns. */
#pragma once

#include "case.h"

/* Appends the cases in `size` bytes of text, which it overwrites and which has room for one byte more.
 * On failure `problem` names the line and what is wrong with it. */
bool parse_case_file(char *text, size_t size, case_list *cases, phrase *problem);

bool read_case_file(const char *path, case_list *cases, phrase *problem);
