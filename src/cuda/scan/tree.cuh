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

// Each 64-bit word has a mark that vouches for it. One mark for a 128-bit word would not do: ptxas 13.0
// splits even a relaxed load of one, if some of its bits go unused. The marks take the lowest bits, whose own
// values move to the bottom of the record's last 32 bits. Those are spare, or the top of an exponent, which
// has room.
template <typename Partial>
struct Record {
    static constexpr int VECTORS =
        std::is_same_v<Partial, Scaled> ? 1 : sizeof(Partial) / TM_VECTOR_BYTES + 1;
    static constexpr int WORDS = 2 * VECTORS;
    struct Halves {
        uint32_t at[2 * WORDS];
    };
    ulonglong2 vectors[VECTORS];

    static TM_SCAN_STEP void post(const tm_region &workspace, int32_t offset, int32_t stride,
                                  Partial partial) {
        Halves halves = {};
        memcpy(&halves, &partial, sizeof partial);
        halves.at[2 * WORDS - 1] <<= WORDS;
        for (int word = 0; word < WORDS; word++) {
            halves.at[2 * WORDS - 1] |= (halves.at[2 * word] & 1) << word;
            halves.at[2 * word] |= 1;
        }
        const Record record = bits_as<Record>(halves);
        for (int i = 0; i < VECTORS; i++)
            store_posted(workspace, offset + i * stride, record.vectors[i]);
    }

    TM_SCAN_STEP void request(const tm_region &workspace, int32_t offset, int32_t stride) {
        for (int i = 0; i < VECTORS; i++)
            vectors[i] = load_posted(workspace, offset + i * stride);
    }

    // The lowest bit says whether the record is ready.
    TM_SCAN_STEP uint32_t marks() const {
        uint32_t all = ~0U;
        for (const ulonglong2 &vector : vectors)
            all &= (uint32_t)vector.x & (uint32_t)vector.y;
        return all;
    }

    TM_SCAN_STEP Partial partial() const {
        Halves halves = bits_as<Halves>(*this);
        for (int word = 0; word < WORDS; word++)
            halves.at[2 * word] &= halves.at[2 * WORDS - 1] >> word | ~1U;
        halves.at[2 * WORDS - 1] = (int32_t)halves.at[2 * WORDS - 1] >> WORDS;
        Partial found;
        memcpy(&found, &halves, sizeof found);
        return found;
    }
};

#define TM_CHECK_RECORD(NAME, Operator, bytes, carry_bytes, record_bytes, clocks)                            \
    static_assert(sizeof(Record<Operator::Partial>) == record_bytes);
TM_SCAN_OPERATORS(TM_CHECK_RECORD)

// A tile's ancestors in the tree of one group.
struct Lineage {
    uint32_t strip;
    int32_t tile; // within the pass
};

// Where the nodes of a tile's lineage lie.
template <typename Partial>
struct Tree {
    const tm_chain_args &args;

    TM_SCAN_STEP int32_t last_digit() const { return (1 << args.tree.radix_shift) - 1; }
    TM_SCAN_STEP int32_t ancestor(Lineage of, int level) const {
        return of.tile >> level * args.tree.radix_shift;
    }

    TM_SCAN_STEP int32_t digit(Lineage of, int level) const { return ancestor(of, level) & last_digit(); }

    TM_SCAN_STEP bool is_last_child(Lineage of, int level) const {
        return level + 1 < args.tree.levels && digit(of, level) == last_digit();
    }

    // Of the record of that sibling of an ancestor.
    TM_SCAN_STEP int32_t offset_of(Lineage of, int level, int32_t digit, int32_t group) const {
        const tm_tree &tree = args.tree;
        const int32_t eldest =
            of.strip * tree.node_count + tree.level_starts[level] + (ancestor(of, level) & ~last_digit());
        return TM_RECORDS_AT + eldest * args.tiles.group_count * (int32_t)sizeof(Record<Partial>) +
               (digit >> TM_SEARCH_BATCH_SHIFT) * tree.batch_stride +
               (digit & ((1 << TM_SEARCH_BATCH_SHIFT) - 1)) * tree.sibling_stride + group * tree.group_stride;
    }

    TM_SCAN_STEP void post(Lineage of, int level, int32_t group, Partial total) const {
        if (group < args.tiles.group_count)
            Record<Partial>::post(args.workspace, offset_of(of, level, digit(of, level), group),
                                  args.tree.vector_stride, total);
    }
};

// One of the adjacent lanes that search a group's tree for the earlier siblings of a tile's ancestors. The
// places of those, from the top level down, are cut into batches, and each lane takes consecutive batches.
template <typename Op>
struct Searcher {
    using Partial = typename Op::Partial;
    static constexpr int BATCH = 1 << TM_SEARCH_BATCH_SHIFT;

    const Op &op;
    const Tree<Partial> tree;
    int32_t group, lane;

    int32_t batch = 0, end = 0;    // what is left of the search
    int32_t offset = 0, count = 0; // of the records that have been asked for
    Record<Partial> records[BATCH] = {};

    // They come from the last warps, as the very last has nothing else to do, and the first ones rake.
    TM_SCAN_STEP Searcher(const Op &given, const tm_chain_args &args) : op(given), tree{args} {
        const int32_t thread =
            args.tiles.threads - (thread_index() & -TM_WARP_THREADS) + thread_index() % TM_WARP_THREADS;
        group = thread >> args.searcher_shift;
        lane = thread & (lanes() - 1);
    }

    TM_SCAN_STEP int32_t lanes() const { return 1 << tree.args.searcher_shift; }
    TM_SCAN_STEP bool has_group() const { return group < tree.args.tiles.group_count; }
    TM_SCAN_STEP bool leads() const { return has_group() && lane == 0; }

    // Starts a search on `levels` from `top` down, without waiting.
    TM_SCAN_STEP void start(Lineage of, int top, int levels) {
        const int level_shift = tree.args.tree.radix_shift - TM_SEARCH_BATCH_SHIFT;
        const int32_t first = (tree.args.tree.levels - 1 - top) << level_shift,
                      batches = levels << level_shift;
        const int32_t share = (batches + lanes() - 1) >> tree.args.searcher_shift;
        batch = first + lane * share;
        end = has_group() ? min(batch + share, first + batches) : 0;
        request_batch(of);
    }

    // Waits for all that the search finds, and combines it in order. Whole warps call this together, and wait
    // together: lanes that part in a wait stay apart, and their shuffles then take many times as long.
    TM_SCAN_STEP Partial finish(Lineage of) {
        Partial mine = op.identity();
#pragma unroll 1
        for (;; request_batch(of)) {
            while (!__all_sync(~0U, are_ready()))
                request();
#pragma unroll
            for (int i = 0; i < BATCH; i++)
                if (i < count)
                    mine = op.combine(mine, records[i].partial());
            if (__all_sync(~0U, batch >= end))
                break;
        }
        return scan_lanes(op, mine, lanes()).total;
    }

  private:
    TM_SCAN_STEP void request_batch(Lineage of) {
        count = 0;
        if (batch >= end)
            return;
        const int32_t place = batch++ << TM_SEARCH_BATCH_SHIFT;
        const int level = tree.args.tree.levels - 1 - (place >> tree.args.tree.radix_shift);
        count = tree.digit(of, level) - (place & tree.last_digit());
        offset = tree.offset_of(of, level, place & tree.last_digit(), group);
        request();
    }

    TM_SCAN_STEP void request() {
#pragma unroll
        for (int i = 0; i < BATCH; i++)
            if (i < count)
                records[i].request(tree.args.workspace, offset + i * tree.args.tree.sibling_stride,
                                   tree.args.tree.vector_stride);
    }

    TM_SCAN_STEP bool are_ready() const {
        uint32_t marks = 1;
#pragma unroll
        for (int i = 0; i < BATCH; i++)
            marks &= i < count ? records[i].marks() : 1;
        return marks;
    }
};
