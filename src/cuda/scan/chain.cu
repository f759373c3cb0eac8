// Scans strips that are too few to fill the device, such as one long row.
//
// Blocks take tickets from a counter, and each ticket is a tile. In every round a block posts the totals
// of the tile that has just arrived, scans the tile whose totals it posted the round before, and stages
// another in that one's place. After a round, the totals of the earlier tiles are mostly in the tree. A block
// waits only for earlier tickets, which running blocks hold, so the earliest unfinished tile can always go
// on, however few blocks are resident.
#include "tiles.cuh"
#include "tree.cuh"

namespace {

__global__ void __launch_bounds__(TM_BLOCK_THREADS)
    reset_chain(TM_ARGUMENT(int64_t) bytes, TM_ARGUMENT(tm_region) workspace) {
#if __CUDA_ARCH__ >= 900
    cudaTriggerProgrammaticLaunchCompletion();
#endif
    for (int i = 0; i < TM_RESET_VECTORS; i++) {
        const int64_t offset =
            ((blockIdx.x * TM_RESET_VECTORS + i) * TM_BLOCK_THREADS + threadIdx.x) * TM_VECTOR_BYTES;
        if (offset < bytes)
            store(workspace, offset, uint4{});
    }
}

// One thread works this out for the block.
struct Job {
    bool exists;
    Lineage lineage;
    int64_t start;
    Tile tile;
};

TM_SCAN_STEP uint32_t take_ticket(const tm_region &workspace) {
    return may_access<sizeof(uint32_t)>(workspace, 0) ? atomicAdd((uint32_t *)workspace.data, 1U) : ~0U;
}

template <typename Op>
TM_SCAN_STEP Job find_job(const tm_scan_operands &operands, const tm_chain_args &args, uint32_t ticket) {
    if (ticket >= args.ticket_count)
        return {};
    const Division d = divide(ticket, args.strips);
    const Strip strip = find_strip<Op>(args.tiles, d.remainder);
    return {true,
            {d.remainder, (int32_t)d.quotient},
            strip.factors_and_start.destination,
            find_tile(operands, args.tiles, strip, args.first_tile + d.quotient)};
}

// What came before this pass. The pass's last tile leaves the same for the next.
template <typename Op, typename Partial>
TM_SCAN_STEP Partial pass_carry(const tm_chain_args &args, const Team<Op> &team, const Job &job,
                                const Group &group, Partial earlier_tiles, Partial total) {
    using Carry = typename Op::Carry;
    struct Padded {
        Carry carry;
        char padding[TM_CARRY_BYTES - sizeof(Carry)];
    };
    const Op &op = team.op;
    const int32_t index = job.lineage.strip * args.tiles.group_count + team.number;
    const Carry carry = args.first_tile > 0 && group.exists
                            ? load_record<Padded>(moved(args.workspace, args.carries_in), index).carry
                            : first_carry(op, job.start, group);
    if (job.lineage.tile + 1 == args.pass_tiles && group.exists && team.member == 0)
        store_record(moved(args.workspace, args.carries_out), index,
                     Padded{op.advance(carry, op.combine(earlier_tiles, total))});
    return op.from_carry(carry);
}

template <typename Op>
__global__ void __launch_bounds__(TM_BLOCK_THREADS, TM_CHAIN_BLOCKS(sizeof(typename Op::Partial)))
    scan_chain(TM_ARGUMENT(tm_scan_operands) operands, TM_ARGUMENT(tm_chain_args) args) {
    using Partial = typename Op::Partial;
    __shared__ Job jobs[3]; // by round
    const tm_scan_tiles &tiles = args.tiles;
    const Op op(operands);
    Team<Op> team(op, tiles.teams, shared_start());
    const Group group = find_group(tiles, team, 0);
    if (threadIdx.x < 3)
        jobs[threadIdx.x] = {};
#if __CUDA_ARCH__ >= 900
    cudaGridDependencySynchronize();
#endif

    Scanned<Partial> waiting = {}; // of the tile to be scanned next
#pragma unroll 1
    for (uint32_t round = 0;; round++) {
        const int32_t slot = round % TM_CHAIN_SLOTS;
        Job &staged = jobs[round % 3];
        const Job &summed = jobs[(round + 2) % 3], &scanned = jobs[(round + 1) % 3];
        await_copies();
        if (round > 0 && !summed.exists && !scanned.exists)
            return;

        Tree<Op> tree = {args, team, group.exists};
        tree.search(args.tree.levels - 1, scanned.exists ? args.tree.levels : 0);
        tree.request(scanned.lineage);
        const Scanned<Partial> mine = waiting;
        if (summed.exists) {
            waiting = team.scan(Stretch<Op>(team, tiles, summed.tile, 1 - slot, group).total());
            tree.post(summed.lineage, 0, waiting.total);
        }

        // The first search is for the scanned tile's prefix. Then a last child posts its parent, and so on
        // up.
        Partial earlier_tiles = op.identity(), subtree = waiting.total;
#pragma unroll 1
        for (int level = 0;; level++) {
            const Partial found = tree.gather(level > 0 ? summed.lineage : scanned.lineage, level == 0);
            if (level > 0)
                tree.post(summed.lineage, level, subtree = op.combine(found, subtree));
            else
                earlier_tiles = found;
            if (!summed.exists || !tree.is_last_child(summed.lineage, level))
                break;
            tree.search(level, 1);
        }

        // No waiting comes between a ticket and its totals, or each delay would cause the next.
        const uint32_t ticket = threadIdx.x == 0 ? take_ticket(args.workspace) : 0;
        if (scanned.exists) {
            const Partial carry = pass_carry(args, team, scanned, group, earlier_tiles, mine.total);
            Stretch<Op>(team, tiles, scanned.tile, slot, group)
                .scan(op.combine(carry, op.combine(earlier_tiles, mine.before)),
                      output_address(operands, tiles, scanned.tile, slot) + group.y);
        }
        __syncthreads();

        if (threadIdx.x == 0)
            staged = find_job<Op>(operands, args, ticket);
        if (scanned.exists)
            store_output(operands, tiles, scanned.tile, slot);
        __syncthreads();
        if (staged.exists)
            stage_inputs(op, tiles, staged.tile, slot);
    }
}

} // namespace

const void *tm_reset_kernel(int stamp, int variant) {
    return stamp == 0 ? pick(variant, reset_chain) : nullptr;
}

const void *tm_chain_kernel(int stamp, int variant) {
    return for_scan_stamp(stamp,
                          [=](auto tag) { return pick(variant, scan_chain<typename decltype(tag)::Type>); });
}
