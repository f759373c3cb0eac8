#include "planner.h"

#include "core/arithmetic.h"

#include <string.h>

enum {
    MOST_WAVE_BLOCKS = 4, /* what 64 K registers hold */
    MOST_TILE_BYTES =
        32 << 10, /* smaller tiles spend more on finding their place; larger ones gain nothing */
    MOST_GROUP_TILE_BYTES = 44 << 10,
    MOST_PIECE_BYTES = 22 << 10, /* two and a table of positions fit TM_SHARED_BYTES */
    TABLE_BYTES = 2 << 10,
    REUSED_CACHE_SHARE = 8, /* the cache has two halves, and reads share each with writes */
    BURST_GAP_PERCENT = 3,  /* of the input's span: less traffic than bursts save */
};

/* Where a measurement beats what the limits suggest. The last row that fits counts. */
static const struct {
    int architecture, least_bus_bits;
    int burst_reuse_bytes;
    bool bursts_slow_long_reads;
} overrides[] = {
    {90, 0, 6 << 20, false},   /* H100 */
    {90, 6000, 6 << 20, true}, /* H200 */
};

tm_planner tm_make_planner(const tm_device_limits *device) {
    tm_planner planner;
    memset(&planner, 0, sizeof planner);
    planner.device = *device;
    planner.wave_blocks = (int)tm_clamp(device->resident_threads / TM_BLOCK_THREADS, 1, MOST_WAVE_BLOCKS);
    int block_bytes = device->shared_bytes / planner.wave_blocks - TM_BLOCK_OVERHEAD_BYTES - TABLE_BYTES;
    planner.tile_bytes = (int)tm_min(block_bytes, MOST_TILE_BYTES);
    planner.group_tile_bytes = (int)tm_min(block_bytes, MOST_GROUP_TILE_BYTES);
    planner.piece_bytes = (int)tm_min(block_bytes / 2, MOST_PIECE_BYTES);
    planner.burst_reuse_bytes = device->cache_bytes / REUSED_CACHE_SHARE;
    for (size_t i = 0; i < sizeof overrides / sizeof *overrides; i++)
        if (overrides[i].architecture == device->architecture &&
            device->memory_bus_bits >= overrides[i].least_bus_bits) {
            planner.burst_reuse_bytes = overrides[i].burst_reuse_bytes;
            planner.bursts_slow_long_reads = overrides[i].bursts_slow_long_reads;
        }
    return planner;
}

int tm_resident_blocks(const tm_planner *planner, int most, int64_t shared_bytes) {
    return (int)tm_clamp(planner->device.shared_bytes / (shared_bytes + TM_BLOCK_OVERHEAD_BYTES), 1, most);
}

bool tm_reads_bursts(const tm_planner *planner, int64_t span, int64_t bytes, int64_t bytes_between) {
    return span - bytes <= span / 100 * BURST_GAP_PERCENT && bytes_between <= planner->burst_reuse_bytes;
}
