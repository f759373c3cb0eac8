// Passes totals between the blocks of a chain, through a tree of records in the workspace.
//
// A tile's prefix is at most radix - 1 nodes of each level, as the digits of its index say. So the shapes
// alone fix the order of every operation, whichever block is early or late.
#pragma once

#include "chain.h"
#include "teams.cuh"

// Both pass the caches of a multiprocessor, and move each of two words in one piece.
TM_SCAN_STEP ulonglong2 load_posted(const tm_region &region, int64_t offset) {
    ulonglong2 word = {~0ULL, ~0ULL};
    if (may_access<sizeof word>(region, offset))
        asm volatile("ld.relaxed.gpu.global.v2.u64 {%0, %1}, [%2];"
                     : "=l"(word.x), "=l"(word.y)
                     : "l"(__cvta_generic_to_global(region.data + offset)));
    return word;
}

TM_SCAN_STEP void store_posted(const tm_region &region, int64_t offset, ulonglong2 word) {
    if (may_access<sizeof word>(region, offset))
        asm volatile("st.relaxed.gpu.global.v2.u64 [%2], {%0, %1};" ::"l"(word.x), "l"(word.y),
                     "l"(__cvta_generic_to_global(region.data + offset)));
}

// Each 64-bit word has 32 bits of a partial, and a mark that vouches for them. One mark for a 128-bit word
// would not do: ptxas 13.0 splits even a relaxed load of one, if some of its bits go unused.
template <typename Partial>
struct Record {
    static constexpr int PAIRS = TM_RECORD_BYTES(sizeof(Partial)) / sizeof(ulonglong2);
    static constexpr uint64_t MARK = 1ULL << 32;
    ulonglong2 pairs[PAIRS];

    static TM_SCAN_STEP void post(const tm_region &workspace, int32_t offset, Partial partial) {
        uint32_t data[2 * PAIRS] = {};
        memcpy(data, &partial, sizeof partial);
        for (int i = 0; i < PAIRS; i++)
            store_posted(workspace, offset + i * TM_VECTOR_BYTES,
                         {data[2 * i] | MARK, data[2 * i + 1] | MARK});
    }

    TM_SCAN_STEP void request(const tm_region &workspace, int32_t offset) {
        for (int i = 0; i < PAIRS; i++)
            pairs[i] = load_posted(workspace, offset + i * TM_VECTOR_BYTES);
    }

    TM_SCAN_STEP bool is_ready() const {
        uint64_t marks = MARK;
        for (const ulonglong2 &pair : pairs)
            marks &= pair.x & pair.y;
        return marks;
    }

    TM_SCAN_STEP Partial partial() const {
        uint32_t data[2 * PAIRS];
        for (int i = 0; i < 2 * PAIRS; i++)
            data[i] = (uint32_t)(i % 2 ? pairs[i / 2].y : pairs[i / 2].x);
        Partial found;
        memcpy(&found, data, sizeof found);
        return found;
    }
};

// A tile's ancestors in the tree of one group.
struct Lineage {
    uint32_t strip;
    int32_t tile; // within the pass
};

// A member's view of its group's trees.
template <typename Op>
struct Tree {
    using Partial = typename Op::Partial;
    static constexpr int BATCH = Record<Partial>::PAIRS == 1 ? 4 : 2; // requests under way together

    const tm_chain_args &args;
    Team<Op> &team;
    bool has_group;

    // The member's share of a search, as a range of seats. Each level has a seat for each sibling, and the
    // top level comes first.
    int32_t seat, end;
    int32_t offsets[BATCH]; // 0 for an empty seat
    Record<Partial> records[BATCH];

    TM_SCAN_STEP int32_t last_digit() const { return (1 << args.tree.radix_shift) - 1; }
    TM_SCAN_STEP int32_t ancestor(Lineage of, int level) const {
        return of.tile >> level * args.tree.radix_shift;
    }

    TM_SCAN_STEP bool is_last_child(Lineage of, int level) const {
        return level + 1 < args.tree.levels && (ancestor(of, level) & last_digit()) == last_digit();
    }

    TM_SCAN_STEP int32_t offset_of(Lineage of, int level, int32_t index) const {
        const int32_t node = of.strip * args.tree.node_count + args.tree.level_starts[level] + index;
        return TM_RECORDS_AT +
               (node * args.tiles.group_count + team.number) * (int32_t)sizeof(Record<Partial>);
    }

    TM_SCAN_STEP void post(Lineage of, int level, Partial total) const {
        if (has_group && team.member == 0)
            Record<Partial>::post(args.workspace, offset_of(of, level, ancestor(of, level)), total);
    }

    // Starts a search for the earlier siblings of a tile's ancestors, on `count` levels from `top` down.
    TM_SCAN_STEP void search(int top, int count) {
        const int32_t first = (args.tree.levels - 1 - top) << args.tree.radix_shift,
                      seats = count << args.tree.radix_shift;
        const int32_t share = (seats + team.size() - 1) >> team.plan.member_shift;
        seat = first + team.member * share;
        end = has_group ? min(seat + share, first + seats) : 0;
    }

    // Asks for the search's next records, without waiting.
    TM_SCAN_STEP void request(Lineage of) {
#pragma unroll
        for (int32_t &offset : offsets)
            offset = 0;
#pragma unroll
        for (int i = 0; i < BATCH; i++, seat++) {
            if (seat >= end)
                break;
            const int level = args.tree.levels - 1 - (seat >> args.tree.radix_shift);
            const int32_t sibling = (ancestor(of, level) & ~last_digit()) | (seat & last_digit());
            if (sibling < ancestor(of, level)) {
                offsets[i] = offset_of(of, level, sibling);
                records[i].request(args.workspace, offsets[i]);
            }
        }
    }

    // For the records that were not ready. Returns whether there were any.
    TM_SCAN_STEP bool ask_again() {
        bool is_late[BATCH], any = false;
#pragma unroll
        for (int i = 0; i < BATCH; i++)
            any |= is_late[i] = offsets[i] && !records[i].is_ready();
#pragma unroll
        for (int i = 0; i < BATCH; i++)
            if (is_late[i])
                records[i].request(args.workspace, offsets[i]);
        return any;
    }

    // Waits for all that the search finds, and combines it in order. The whole block calls this together.
    TM_SCAN_STEP Partial gather(Lineage of, bool has_requested) {
        Partial mine = team.op.identity();
#pragma unroll 1
        do {
            if (!has_requested)
                request(of);
            has_requested = false;
            while (ask_again())
                __nanosleep(20);
#pragma unroll
            for (int i = 0; i < BATCH; i++)
                if (offsets[i])
                    mine = team.op.combine(mine, records[i].partial());
        } while (seat < end);
        return team.scan(mine).total;
    }
};
