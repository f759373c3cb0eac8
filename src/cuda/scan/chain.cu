// Scans strips that are too few to fill the device, such as one long row.
//
// Blocks take tickets from a counter, and each ticket is a tile. In every round a block posts the totals of
// the tile that has just arrived, scans a tile whose totals it has posted, and stages another in that one's
// place. With two slots it scans the tile of the round before, by when the earlier tiles' totals are mostly
// in the tree. With one, tiles are larger, which suits strips that few blocks share. A block waits only for
// earlier tickets, which running blocks hold, so the earliest unfinished tile can always go on, however few
// blocks are resident.
//
// Eight or more warps go over the elements twice, and between those passes the first of them rake. One more,
// the scout, searches the tree meanwhile, and finds the next tile during the second pass. With more groups
// than it can search for, the others help. The scout joins every barrier, as racecheck misreads one that
// leaves a warp out.
#include "cuda/device/chaining.cuh"
#include "cuda/device/prefetch.cuh"
#include "tiles.cuh"
#include "tree.cuh"

namespace {

__global__ void __launch_bounds__(TM_BLOCK_THREADS)
    reset_chain(TM_ARGUMENT(int64_t) bytes, TM_ARGUMENT(tm_region) workspace) {
    let_next_kernel_start();
    for (int i = 0; i < TM_RESET_VECTORS; i++) {
        const int64_t offset =
            ((blockIdx.x * TM_RESET_VECTORS + i) * TM_BLOCK_THREADS + threadIdx.x) * TM_VECTOR_BYTES;
        if (offset < bytes)
            store(workspace, offset, uint4{});
    }
}

// A chain's blocks are few enough to have registers for long batches of a recurrence.
template <typename Op>
using ChainedStretch = Stretch<Op, Op::TAKES_LONG_BATCHES || Op::INPUTS == 2>;

struct Job {
    Tile tile;
    Lineage lineage;
    bool exists;
};

TM_SCAN_STEP uint32_t take_ticket(const tm_region &workspace) {
    return may_access<sizeof(uint32_t)>(workspace, 0) ? atomicAdd((uint32_t *)workspace.data, 1U) : ~0U;
}

template <typename Op>
TM_SCAN_STEP Job find_job(const tm_scan_operands &operands, const tm_chain_args &args, uint32_t ticket,
                          int32_t slot) {
    if (ticket >= args.ticket_count)
        return {};
    const Division d = divide(ticket, args.strips);
    return {find_tile<Op>(operands, args.tiles, find_strip<Op>(args.tiles, d.remainder),
                          args.first_tile + d.quotient, slot),
            {d.remainder, (int32_t)d.quotient},
            true};
}

// The scout asks the L2 cache for an input's tile, which has to wait for its slot.
TM_SCAN_STEP void prefetch_lattice(const tm_staging &stage, const tm_region &first) {
    const tm_lattice &lattice = stage.lattice;
    const int32_t lane = threadIdx.x % TM_WARP_THREADS;
#if __CUDA_ARCH__ >= 900
    const int32_t lead = address_bits(first, 0) & (TM_VECTOR_BYTES - 1);
    const int32_t bytes = (lead + stage.run_bytes + TM_VECTOR_BYTES - 1) & -TM_VECTOR_BYTES;
    if (stage.run_count == 1 && lane == 0 && may_access<TM_VECTOR_BYTES>(first, -lead) &&
        may_access<TM_VECTOR_BYTES>(first, bytes - lead - TM_VECTOR_BYTES))
        asm volatile(
            "cp.async.bulk.prefetch.L2.global [%0], %1;" ::"l"(__cvta_generic_to_global(first.data - lead)),
            "r"(bytes));
#endif
    if (stage.run_count == 1 || lattice.column_count > 1)
        return;
#pragma unroll 1
    for (int32_t row = lane; row < lattice.rows; row += TM_WARP_THREADS)
#pragma unroll 1
        for (int32_t at = stage.run_bytes - 1; at >= 0; at -= TM_CACHE_LINE_BYTES) // every sector is slower
            prefetch_line(first, row * lattice.pitch.global + at);
}

template <typename Op>
TM_SCAN_STEP void prefetch(const tm_scan_operands &operands, const tm_scan_tiles &tiles, const Tile &tile) {
#pragma unroll
    for (int input = 0; input < Op::INPUTS; input++)
        if (!tile.is_at_end)
            prefetch_lattice(tiles.pairs[input].stage, corner_of(operands, tiles, tile, input).global);
}

// All that comes before a tile. The last tile of a pass leaves a carry for the next pass.
template <typename Op, typename Partial>
TM_SCAN_STEP Partial after_carry(const Op &op, const tm_chain_args &args, const Job &job, int32_t group,
                                 Partial earlier_tiles, Partial total) {
    using Carry = typename Op::Carry;
    struct Padded {
        Carry carry;
        char padding[TM_CARRY_BYTES - sizeof(Carry)];
    };
    const int32_t index = job.lineage.strip * args.tiles.group_count + group;
    const Carry carry = args.first_tile > 0
                            ? load_record<Padded>(moved(args.workspace, args.carries_in), index).carry
                            : first_carry(op, args.tiles, job.tile, group);
    if (job.lineage.tile + 1 == args.pass_tiles)
        store_record(moved(args.workspace, args.carries_out), index,
                     Padded{op.advance(carry, op.combine(earlier_tiles, total))});
    return op.combine(op.from_carry(carry), earlier_tiles);
}

// A last child posts its parent, and so on up.
template <typename Op, typename Partial>
TM_SCAN_STEP void post_ancestors(Searcher<Op> &searcher, Lineage of, Partial total) {
#pragma unroll 1
    for (int level = 0; searcher.tree.is_last_child(of, level); level++) {
        searcher.start(of, level, 1);
        total = searcher.op.combine(searcher.finish(of), total);
        if (searcher.leads())
            searcher.tree.post(of, level + 1, searcher.group, total);
    }
}

template <typename Op, int STAMP>
__global__ void __launch_bounds__(TM_CHAIN_THREADS(sizeof(Record<typename Op::Partial>)), 1)
    scan_chain(TM_ARGUMENT(tm_scan_operands) operands, TM_ARGUMENT(tm_chain_args) args) {
    using Partial = typename Op::Partial;
    constexpr int RING = 4;
    __shared__ Job jobs[RING]; // by round
    const tm_scan_tiles &tiles = args.tiles;
    const Op op(operands);
    const Team<Op> team(op, tiles.teams);
    const Share share = find_share(tiles, team, 0);
    const int slots = TM_CHAIN_SLOTS(STAMP, tiles.slots);
    const bool is_scout = threadIdx.x >= tiles.threads, lags = slots > 1;
    const bool warp_searches = __any_sync(~0U, Searcher<Op>(op, args).has_group());
    const auto prefix_of = [&](int32_t group) -> Partial & {
        return shared_at<Partial>(shared_start() + tiles.prefixes_at + group * (int32_t)sizeof(Partial));
    };
    if (threadIdx.x < RING)
        jobs[threadIdx.x].exists = false;
    await_earlier_kernels();

    // In the tile to be scanned next: what comes before the member's stretch, and the searcher's group's
    // total.
    Partial waiting = {}, waiting_total = {};
#pragma unroll 1
    for (uint32_t round = 0;; round++) {
        Job &staged = jobs[round % RING];
        const Job &summed = jobs[(round - 1) % RING], &scanned = jobs[(round - slots) % RING];
        await_copies();
        const bool sums = summed.exists, scans = scanned.exists;
        if (round > 0 && !sums && !scans)
            return;

        // A last child posts its ancestors before it waits for earlier tiles, or each wait would cause the
        // next.
        Searcher<Op> searcher(op, args);
        const bool posts_ancestors = sums && searcher.tree.is_last_child(summed.lineage, 0);
        const bool searches_early = lags && !posts_ancestors;
        const auto start_search = [&] {
            if (warp_searches && scans)
                searcher.start(scanned.lineage, args.tree.levels - 1, args.tree.levels);
        };
        const auto summed_total = [&] { return team.total_of(searcher.has_group() ? searcher.group : 0); };
        if (searches_early)
            start_search();
        if (sums) {
            if (!is_scout)
                team.hand_in(ChainedStretch<Op>(op, tiles, summed.tile, share).total());
            __syncthreads();
            team.rake(
                [&](int32_t group, Partial total) { searcher.tree.post(summed.lineage, 0, group, total); });
        }
        if (posts_ancestors || !lags) {
            __syncthreads();
            if (warp_searches && posts_ancestors)
                post_ancestors(searcher, summed.lineage, summed_total());
        }
        if (sums && !lags) {
            waiting = team.before();
            waiting_total = summed_total();
        }
        if (!searches_early)
            start_search();
        if (warp_searches && scans) {
            const Partial earlier_tiles = searcher.finish(scanned.lineage);
            if (searcher.leads())
                prefix_of(searcher.group) =
                    after_carry(op, args, scanned, searcher.group, earlier_tiles, waiting_total);
        }
        __syncthreads();
        if (warp_searches && sums)
            waiting_total = summed_total();

        // For the same reason, no waiting comes between a ticket and its totals.
        if (is_scout) {
            const bool leads = threadIdx.x == tiles.threads;
            const uint32_t ticket = __shfl_sync(~0U, leads ? take_ticket(args.workspace) : 0, 0);
            const Job job = find_job<Op>(operands, args, ticket, round & lags);
            if (leads)
                staged = job;
            if (job.exists)
                prefetch<Op>(operands, tiles, job.tile);
        } else {
            if (scans) // any sooner, the cache would have dropped many of the sectors again
                prepare_output(operands, tiles, scanned.tile);
            if (scans && share.end > 0)
                ChainedStretch<Op>(op, tiles, scanned.tile, share)
                    .scan(op.combine(prefix_of(team.number), waiting));
            if (sums)
                waiting = team.before();
        }
        __syncthreads();
        if (scans && !is_scout)
            store_output(operands, tiles, scanned.tile);
        __syncthreads();
        if (staged.exists && !is_scout)
            stage_inputs(op, tiles, staged.tile);
    }
}

} // namespace

const void *tm_reset_kernel(int stamp, int variant) {
    return stamp == 0 ? pick(variant, reset_chain) : nullptr;
}

const void *tm_chain_kernel(int stamp, int variant) {
    return for_scan_stamp(stamp, [=](auto tag) {
        using Tag = decltype(tag);
        return pick(variant, scan_chain<typename Tag::Type, Tag::NUMBER>);
    });
}
