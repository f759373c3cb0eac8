#include "planned.h"

static const test_case *current;
static call_inspector *inspector;

static tm_status inspect_and_plan(tm_context *context, const tm_call *call) {
    if (inspector)
        inspector(current, call);
    return tm_enqueue(queue_of(context), call);
}

planned_case plan_case(const test_case *c, tm_planner planner, call_inspector *inspect) {
    static const tm_backend backend = {.run = inspect_and_plan};
    static _Alignas(16) char plan[TM_MOST_PLAN_BYTES];
    tm_queue queue = {{&backend, .accumulation = c->accumulation},
                      planner,
                      .spare_plan = plan,
                      .workspace = made_up_address(1 << 12),
                      .launch = skip_launch};
    planned_case planned = {lay_out_case(c)};
    make_up_addresses(planned.inputs, planned.outputs);
    current = c;
    inspector = inspect;
    assert_ok(call_case(&queue.context, c, &planned.layout, planned.inputs, planned.outputs));
    planned.plan = queue.last_plan;
    return planned;
}

tm_planner varied_planner(uint64_t i) {
    tm_device_limits device = hopper_planner(1 + (int)(i % 200)).device;
    if (i % 5 == 0)
        device = (tm_device_limits){75, device.multiprocessors, 1024, 64 << 10, 62 << 10, 4 << 20};
    tm_planner planner = tm_make_planner(&device);
    planner.favours_rare_paths = i % 3 == 0;
    return planner;
}

uint64_t fingerprint(const char *from, const char *to) {
    return random_bits(&(uint64_t){random_bits(&(uint64_t){(uintptr_t)from}) + (uintptr_t)to});
}

uint64_t fingerprint_views(const tm_view *x, const tm_view *y, int bytes_each) {
    uint64_t sum = 0;
    for (int64_t i = 0; i < x->count; i++) {
        const char *from = x->data, *to = y->data;
        for (int64_t axis = x->rank - 1, rest = i; axis >= 0; rest /= x->shape[axis--]) {
            from += rest % x->shape[axis] * x->strides[axis];
            to += rest % x->shape[axis] * y->strides[axis];
        }
        for (int byte = 0; byte < bytes_each; byte++)
            sum += fingerprint(from + byte, to + byte);
    }
    return sum;
}

tm_axis offsets_at(const tm_axes *axes, int64_t index) {
    tm_axis sum = {0};
    for (int i = 0; i < axes->rank; index /= axes->axis[i++].size) {
        sum.source += index % axes->axis[i].size * axes->axis[i].source;
        sum.destination += index % axes->axis[i].size * axes->axis[i].destination;
    }
    return sum;
}

void check_launch(const test_case *c, tm_launch launch) {
    REQUIRE(c,
            launch.blocks >= 1 && launch.blocks <= INT32_MAX && launch.splits >= 1 && launch.splits <= 65535);
    REQUIRE(c, launch.threads >= 32 && launch.threads <= TM_BLOCK_THREADS && launch.threads % 32 == 0);
    REQUIRE(c, launch.shared_bytes <= TM_SHARED_BYTES);
}

int64_t map_count(const tm_map *map) {
    int64_t count = 1;
    for (int i = 0; i < map->rank; i++)
        count *= tm_axis_of(map, i)->size.value;
    return count;
}

int64_t map_bits(const tm_map *map, int first, bool of_destination) {
    int64_t bits = 0;
    for (int i = first; i < map->rank; i++)
        bits |= of_destination ? tm_axis_of(map, i)->destination : tm_axis_of(map, i)->source;
    return bits;
}

void check_stage(const test_case *c, const tm_stage *stage, int32_t tile_bytes) {
    int64_t end = stage->run_bytes;
    for (int i = 0; i < stage->runs.rank; i++) {
        REQUIRE(c,
                (tm_axis_of(&stage->runs, i)->source - tm_axis_of(&stage->runs, i)->destination) % 16 == 0);
        end += (tm_axis_of(&stage->runs, i)->size.value - 1) * tm_axis_of(&stage->runs, i)->destination;
    }
    REQUIRE(c, end <= tile_bytes && stage->run_count == map_count(&stage->runs));
    REQUIRE(c, stage->team_shift <= TM_BLOCK_SHIFT && stage->lead_mask < 16 << stage->team_shift);
}
