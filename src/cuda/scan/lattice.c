#include "lattice.h"

#include "cuda/device/hardware.h"

tm_lattice tm_make_lattice(const tm_map *runs, int32_t run_bytes) {
    if (runs->rank > 1 || (run_bytes | runs->outer.source) % TM_VECTOR_BYTES != 0 ||
        run_bytes > TM_BLOCK_THREADS * TM_VECTOR_BYTES)
        return (tm_lattice){0};
    return (tm_lattice){(int32_t)runs->outer.size.value, run_bytes, (int32_t)runs->outer.destination,
                        tm_ceil_log2(run_bytes / TM_VECTOR_BYTES), runs->outer.source};
}
