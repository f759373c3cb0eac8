#pragma once

#include "scan.h"

/* The strategies' rules suit most layouts and take little time. Where their plan is expected to be slow, this
 * replaces it with the quickest that it finds by estimates. */
void tm_seek_quicker_scan(const tm_scan_problem *problem, tm_scan_plan *plan);
