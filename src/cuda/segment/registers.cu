// Statistics by segment, for the operators that take their terms one by one.
//
// A warp walks its share alone. In a step, its lanes hold a few chunks of rows in registers, one lane for
// each column of each chunk:
//
//   1. The offsets flag each row that ends a segment.
//   2. A lane adds up its rows, and puts a partial in the next slot of shared memory at each flag.
//   3. What follows a chunk's last flag is its tail. A scan takes the tails to the slot that ends them.
//   4. Chunks take turns along the segments, and write their outputs from the slots.
//
// The step's last row is always flagged. If it ends no segment, its slot is carried to the next step.
#include "lane_rows.cuh"
#include "path.cuh"
#include "piece.cuh"

namespace {

template <typename Op, bool HAS_VECTORS>
struct Walker {
    using Partial = typename Op::Partial;
    using Reader = LaneRows<typename Op::Element, TM_LANE_ROWS(Op::FACTS, sizeof(typename Op::Element))>;
    static constexpr int ROWS = Reader::ROWS, GROUP = Reader::GROUP;
    static constexpr bool STAGES_EARLY = HAS_VECTORS && TM_STAGES_EARLY(Op::FACTS);

    const tm_registers_args &args;
    const tm_path &path;
    const tm_reduce_operands &operands;
    int32_t shared;
    int lane, chunk, column; // the last is within the strip

    int64_t destinations[2]; // of this lane's column in the first outputs, at the share's first segment

    // Of the share. Its rows and segments count from `from`.
    Cursor from;
    int share_rows, share_segments;
    int row, segment;       // at which the step starts
    int last_end, next_end; // the offsets around the open segment; the second may fall short

    PendingIndex upcoming; // the end of one of the next segments, by lane

    // Of the step.
    int lead; // rows of the first chunk that come before the step's, for alignment
    int rows, open_rows;
    int ends, slots;

    __device__ __forceinline__ int width() const { return HAS_VECTORS ? 1 : path.width; }
    __device__ __forceinline__ int chunks() const { return HAS_VECTORS ? TM_WARP_THREADS : args.chunks; }

    __device__ __forceinline__ Partial &slot_at(int slot) const {
        return shared_at<Partial>(shared + (STAGES_EARLY ? Reader::STAGED_BYTES : 0) +
                                  (slot * width() + column) * (int)sizeof(Partial));
    }
    __device__ __forceinline__ uint32_t &flags_of(int of_chunk) const {
        return shared_at<uint32_t>(shared + args.flags_at + of_chunk * (int)sizeof(uint32_t));
    }
    __device__ __forceinline__ Carry<Op> &carry() const { // the first chunk's lanes keep these
        return shared_at<Carry<Op>>(shared + args.carries_at + column * (int)sizeof(Carry<Op>));
    }
    // A segment that ends in this step: its slot in the high half, and its rows in the low one.
    __device__ __forceinline__ uint32_t &ending(int i) const {
        return shared_at<uint32_t>(shared + args.ends_at + i * (int)sizeof(uint32_t));
    }

    __device__ __forceinline__ void flag_before(int end) const {
        const uint32_t last = lead + end - 1;
        atomicOr(&flags_of(last / ROWS), 1U << last % ROWS);
    }

    __device__ __forceinline__ void fetch_ends(PendingIndex &pending, const tm_indices &offsets,
                                               int first) const {
        if (first < share_segments)
            pending.fetch(offsets, (uint32_t)min(first + lane, share_segments - 1));
    }

    // Part 1. It cuts the step short if more segments end in it than there are slots. Good offsets rise
    // within the share's rows; at others this returns false.
    __device__ __forceinline__ bool flag_ends(const tm_indices &offsets) {
        const int most = min(share_segments - segment, args.most_ends), limit = row + rows;
        flags_of(lane) = lane == 0 && lead > 0 ? 1U << (lead - 1) : 0;
        __syncwarp();
        ends = 0;
        slots = lead > 0;
#pragma unroll 1
        while (ends < most && next_end <= limit) {
            const uint64_t offset = upcoming.value(offsets) - from.entry;
            if (HAS_VECTORS) // in case all of these end
                fetch_ends(upcoming, offsets, segment + ends + TM_WARP_THREADS);
            const int end = (int)offset, before = __shfl_up_sync(ALL_LANES, end, 1),
                      start = lane ? before : last_end;
            if (__any_sync(ALL_LANES, offset > (uint32_t)share_rows || end < start))
                return false;
            const bool has_ended = ends + lane < most && end <= limit;
            const int own_rows = max(end - max(start, row), 0),
                      count = __popc(__ballot_sync(ALL_LANES, has_ended));
            const unsigned filled = __ballot_sync(ALL_LANES, has_ended && own_rows > 0);
            if (has_ended)
                ending(ends + lane) = (slots + __popc(filled & ((1U << lane) - 1))) << 16 | own_rows;
            if (has_ended && own_rows > 0)
                flag_before(end - row);
            last_end = __shfl_sync(ALL_LANES, count > 0 ? end : start, max(count - 1, 0));
            next_end = __shfl_sync(ALL_LANES, end, min(count, TM_WARP_THREADS - 1));
            slots += __popc(filled);
            ends += count;
            if (!HAS_VECTORS || count < TM_WARP_THREADS)
                fetch_ends(upcoming, offsets, segment + ends);
        }
        if (HAS_VECTORS && ends >= TM_WARP_THREADS) // the next step will want more than it has fetched
            prefetch_indices(
                offsets, (uint32_t)(segment + ends + TM_WARP_THREADS + lane * TM_MOST_ENDS / TM_WARP_THREADS),
                (uint32_t)share_segments);
        const int ended_rows = max(last_end - row, 0);
        rows = ends == args.most_ends ? ended_rows : rows;
        open_rows = rows - ended_rows;
        if (lane == 0 && open_rows > 0)
            flag_before(rows);
        return true;
    }

    // Calls use(apart) for each distance of a scan along the chunks, while that returns true.
    template <typename Use>
    __device__ __forceinline__ void for_each_distance(Use use) const {
#pragma unroll(HAS_VECTORS ? 5 : 1)
        for (int apart = width(); apart < chunks() * width(); apart *= 2)
            if (!use(apart))
                break;
    }

    __device__ __forceinline__ int count_earlier_flags(uint32_t flags) const {
        int count = __popc(flags);
        for_each_distance([&](int apart) {
            const int earlier = __shfl_up_sync(ALL_LANES, count, apart);
            count += lane >= apart ? earlier : 0;
            return true;
        });
        return count - __popc(flags);
    }

    // Part 2. Returns the tail.
    __device__ __forceinline__ Partial add_rows(const Reader &x, uint32_t flags, int first_slot) const {
        const auto term = [&](int i) {
            return Op::Map::term(i < ROWS ? x.at[i % ROWS] : typename Op::Element());
        };
        const auto fresh = Op::start(operands);
        auto state = fresh;
        auto run = Op::open(state, term(0));
        int run_start = 0;
        const auto close = [&](int end) -> Partial {
            if constexpr (std::is_same_v<decltype(run), Partial>)
                return run;
            Op::close(state, run, end - run_start, [](int) { return 0; });
            return Op::settle_one_run(state);
        };
        Partial *slot = &slot_at(first_slot);
#pragma unroll
        for (int first = 0; first < ROWS; first += GROUP) {
            if (!HAS_VECTORS && first >= rows)
                break;
            if (!__any_sync(ALL_LANES, flags & ((1U << GROUP) - 1) << first)) {
                for (int i = first; i < first + GROUP; i++)
                    Op::add(run, term(i));
                continue;
            }
#pragma unroll
            for (int i = first; i < first + GROUP; i++) {
                Op::add(run, term(i));
                if (flags >> i & 1) {
                    *slot = close(i + 1);
                    slot += width();
                    state = fresh;
                    run = Op::open(state, term(i + 1));
                    run_start = i + 1;
                }
            }
        }
        return Op::ready_to_fold(close(ROWS));
    }

    // Part 3. A chunk without flags is whole, so what it has gathered is never shorter than what it takes in.
    __device__ __forceinline__ void pass_tails(Partial tail, uint32_t flags, int first_slot) const {
        const int leader = lane - column;
        const unsigned flagged = __ballot_sync(ALL_LANES, flags != 0 && column == 0);
        const int start = 31 - __clz((flagged & ((2U << leader) - 1)) | 1); // of the tail's segment
        const int reach = flagged >> leader ? leader - start : 0;
        for_each_distance([&](int apart) {
            if (!__any_sync(ALL_LANES, apart <= reach))
                return false;
            const Partial earlier = cub::ShuffleUp<TM_WARP_THREADS>(tail, apart, 0, ALL_LANES);
            if (apart <= reach)
                tail = Op::merge(tail, earlier);
            return true;
        });
        const Partial earlier = cub::ShuffleUp<TM_WARP_THREADS>(tail, width(), 0, ALL_LANES);
        if (chunk > 0 && flags != 0)
            slot_at(first_slot) = Op::merge(earlier, slot_at(first_slot));
    }

    __device__ __forceinline__ void fill_slots(const Reader &x, uint32_t flags, int first_slot) const {
        const Partial tail = add_rows(x, flags, first_slot);
        if (chunks() > 1)
            pass_tails(tail, flags, first_slot);
        __syncwarp();
    }

    __device__ __forceinline__ Piece<Op> ended_piece(int i) const {
        const uint32_t ended = ending(i), own_rows = ended & 0xffff;
        return {own_rows > 0 ? slot_at(ended >> 16) : empty_piece<Op>(operands).partial, own_rows};
    }

    // Part 4. If the share began within its first segment, that is left for the join.
    __device__ __forceinline__ void end_segments(int64_t x_column, int head_of) const {
        int i = chunk;
        Piece<Op> piece = ended_piece(i);
        if (i == 0)
            piece = carry().joined_to(piece);
        if (i == 0 && head_of > 0) {
            leave_piece(piece, path, operands, head_of, HEAD, x_column);
            if ((i += chunks()) >= ends)
                return;
            piece = ended_piece(i);
        }
#pragma unroll 1
        for (;; piece = ended_piece(i)) {
            piece.rows = (uint32_t)piece.rows;
            finish_segment<Op>(piece, path, operands, (uint32_t)(segment + i), [&](int k) {
                return Op::MOST_OUTPUTS <= 2 ? destinations[k] : destination_of(k, x_column);
            });
            if ((i += chunks()) >= ends)
                return;
        }
    }

    __device__ __forceinline__ int64_t destination_of(int k, int64_t x_column) const {
        return locate(operands.outputs[k].axes, x_column).destination + from.segment * path.output_strides[k];
    }
};

// The compiler then knows that a warp's lanes agree.
template <typename T>
__device__ __forceinline__ T uniform(T value) {
    return __shfl_sync(ALL_LANES, value, 0);
}

template <typename Op, bool HAS_VECTORS>
__global__ void __launch_bounds__(TM_WALKER_WARPS *TM_WARP_THREADS,
                                  TM_REGISTER_BLOCKS(Op::FACTS, HAS_VECTORS))
    walk_in_registers(TM_ARGUMENT(tm_registers_args) args, TM_ARGUMENT(OperandsOf<Op>) passed) {
    const tm_reduce_operands &operands = passed.get();
    const tm_path &path = args.path;
    let_fold_start(true);
    const int warp = uniform(threadIdx.x / TM_WARP_THREADS), lane = threadIdx.x % TM_WARP_THREADS;
    const Division walker = divide(blockIdx.x * TM_WALKER_WARPS + warp, args.strips);
    const int number = walker.quotient;
    if (number >= path.shares)
        return;
    const Share share = find_share<uint32_t>(path, number, lane, TM_WARP_THREADS,
                                             [](bool is) { return __popc(__ballot_sync(ALL_LANES, is)); });
    const bool is_first_strip = walker.remainder == 0, reports = is_first_strip && path.reports;
    const bool leaves_head =
        uniform(announce_head(path, operands, share, number, is_first_strip && lane == 0));

    const Division me = HAS_VECTORS ? Division{(uint32_t)lane, 0} : divide(lane, args.lanes);
    Walker<Op, HAS_VECTORS> w = {args,
                                 path,
                                 operands,
                                 shared_start() + warp * args.walker_bytes,
                                 lane,
                                 (int)me.quotient,
                                 (int)me.remainder};
    const int64_t first_column = (int64_t)walker.remainder * w.width(), column = first_column + w.column;
    const int width = HAS_VECTORS ? 1 : (int)min(path.columns - first_column, (int64_t)path.width);
    const auto has_column = [&] { return HAS_VECTORS || (w.chunk < args.chunks && w.column < width); };
    w.from = {uniform(share.from.segment), uniform(share.from.entry)};
    w.share_rows = uniform((int)(share.to.entry - share.from.entry));
    w.share_segments = uniform((int)(share.to.segment - share.from.segment));
    for (int k = 0; k < (Op::MOST_OUTPUTS <= 2 ? Op::MOST_OUTPUTS : 0); k++)
        w.destinations[k] = w.destination_of(k, column);
    const tm_indices ends = moved(path.offsets, w.from.segment + 1), order = moved(path.order, w.from.entry);
    const int64_t source =
        locate(args.x.columns, column).source + (path.order.bytes ? 0 : w.from.entry * args.x.stride);
    const tm_region x = pinned(moved(operands.inputs[0], source));

    if (w.chunk == 0)
        w.carry().clear();
    bool is_good = uniform(share.starts_well), has_bad_order = false;
    typename decltype(w)::Reader reader = {w.shared, lane, w.chunk};
    w.fetch_ends(w.upcoming, ends, 0);
    if (w.STAGES_EARLY)
        reader.stage_vectors(x, 0, w.share_rows);
    while (is_good && (w.segment < w.share_segments || w.row < w.share_rows)) {
        w.lead = HAS_VECTORS ? reader.lead_at(x, w.row) : 0;
        const int wanted_rows = w.rows = min(w.share_rows - w.row, w.chunks() * w.ROWS - w.lead);
        if (HAS_VECTORS && !w.STAGES_EARLY)
            reader.stage_vectors(x, w.row, w.share_rows);
        else if (!HAS_VECTORS && order.bytes)
            w.rows = reader.read_order(args, order, w.row, w.rows, w.share_rows);
        const int good_rows = w.rows;
        is_good = w.flag_ends(ends);
        if (HAS_VECTORS)
            __pipeline_wait_prior(0);
        __syncwarp();
        if (!is_good)
            break;
        if (w.rows > 0) {
            if (HAS_VECTORS)
                reader.read_vectors();
            else
                reader.read_elements(args, x, w.row, w.rows, w.column, has_column());
            const uint32_t flags = w.flags_of(w.chunk);
            const int first_slot = w.count_earlier_flags(flags);
            __syncwarp(); // what the reader staged may now be overwritten
            if (w.STAGES_EARLY)
                reader.stage_vectors(x, w.row + w.rows, w.share_rows);
            w.fill_slots(reader, flags, first_slot);
        }
        if (has_column() && w.chunk < w.ends)
            w.end_segments(column, leaves_head && w.segment == 0 ? number : 0);
        if (w.chunk == 0 && w.ends > 0)
            w.carry().clear();
        if (w.chunk == 0 && w.open_rows > 0)
            w.carry().add({w.slot_at(w.slots), w.open_rows});
        w.segment += w.ends;
        w.row += w.rows;
        if (!HAS_VECTORS && good_rows < wanted_rows &&
            w.rows == good_rows) { // the next step starts after a bad index
            has_bad_order = true;
            w.row++;
        }
        __syncwarp();
    }
    if (w.STAGES_EARLY)
        __pipeline_wait_prior(0);
#pragma unroll 1
    for (int i = lane; has_bad_order && reports && i < w.row; i += TM_WARP_THREADS)
        report_bad_order(path, w.from.entry + i);
#pragma unroll 1
    for (int64_t i = lane; !is_good && reports && i < w.share_segments; i += TM_WARP_THREADS)
        if (report_bad_offsets(path, w.from.segment + i))
            return;
    if (path.shares > 1 && w.chunk == 0 && has_column())
        leave_piece(w.carry().joined_to(empty_piece<Op>(operands)), path, operands, number, TAIL, column);
}

} // namespace

const void *tm_registers_kernel(int id, int variant) {
    return for_operator<TM_STRIDED_WIDE>(id, [variant](auto op) -> const void * {
        using Op = decltype(op);
        if constexpr (TM_WALKS_IN_REGISTERS(Op::FACTS))
            return pick(variant, walk_in_registers<Op, false>, walk_in_registers<Op, true>);
        else
            return nullptr;
    });
}
