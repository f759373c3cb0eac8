/* Plants an access outside a tensor in each strategy, which a checked build must report. */
#pragma once

void a_checked_build_stops_a_planted_access(void **state);
