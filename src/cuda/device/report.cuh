// Reports of bad input. They take the way of TM_ASSERT, but leave the wording to the host.
#pragma once

#include <tensormath/device.cuh>

// `line` is negative, and tells the host the type of the facts.
template <typename Facts>
__device__ __forceinline__ void report_to_host(const tm_checks &checks, int line, const Facts &facts) {
    if (atomicAdd(reinterpret_cast<unsigned long long *>(&checks.state->failures), 1) > 0)
        return;
    tm_assertion_record &record = *checks.record;
    static_assert(offsetof(tm_assertion_record, condition) % alignof(Facts) == 0);
    *reinterpret_cast<Facts *>(record.condition) = facts;
    record.line = line;
    record.site = checks.site;
    record.is_filled = 1;
}
