/* What every supported GPU has in common. */
#pragma once

enum {
    TM_VECTOR_BYTES = 16,
    TM_SECTOR_BYTES = 32,               /* a write of less makes the L2 cache read the rest from memory */
    TM_GAP_BYTES = 2 * TM_SECTOR_BYTES, /* memory reads a shorter gap anyway */
    TM_CACHE_LINE_BYTES = 128,
    TM_BURST_BYTES = 256, /* memory delivers these sooner at once than piece by piece */
    TM_BANK_BYTES = 4,
    TM_BANK_ROW_BYTES = 32 * TM_BANK_BYTES,
    TM_SHARED_BYTES = 47 << 10,        /* what any GPU gives a block unasked, less the kernels' static use */
    TM_BLOCK_OVERHEAD_BYTES = 2 << 10, /* that use, and the shared memory that CUDA keeps for each block */
};

enum { TM_WARP_THREADS = 32, TM_BLOCK_SHIFT = 8, TM_BLOCK_THREADS = 1 << TM_BLOCK_SHIFT };

enum {
    TM_CLUSTER_BLOCKS = 8,        /* the most that every GPU with clusters allows */
    TM_CLUSTER_SIGNAL_BYTES = 16, /* of shared memory, before the values that a cluster gathers */
};

enum { TM_MOST_GRID_ROWS = 65535 }; /* in a grid's second or third dimension */
