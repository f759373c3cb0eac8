// Statistics by segment where rows are narrow, for the operators that take their terms one by one.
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
#include "piece.cuh"
#include "slot.cuh"
#include "step_ends.cuh"

namespace {

// Where segments are short, some lane opens a run at almost every row. So F32 moments take a short cut, which
// leaves too little at a flag for the compiler to branch round. A pivot must be finite. Read as a float, the
// high word of a widened element is above -2^17 if that is finite, and otherwise a NaN, which fmaxf drops.
template <typename Op, typename Term>
__device__ __forceinline__ typename Op::Run open_run(typename Op::State &fresh, Term first) {
    if constexpr (std::is_base_of_v<Moments<float, double>, Op>) {
        const float2 words = bits_as<float2>((double)first);
        return {bits_as<double>(float2{words.x, fmaxf(words.y, -0x1p17F)})};
    } else {
        return Op::open(fresh, first);
    }
}

template <typename Op, bool HAS_VECTORS>
struct Walker {
    using Partial = typename Op::Partial;
    using Reader = LaneRows<typename Op::Element, TM_LANE_ROWS(Op::FACTS, sizeof(typename Op::Element))>;
    static constexpr int ROWS = Reader::ROWS, GROUP = HAS_VECTORS ? ROWS : Reader::GROUP;

    const tm_registers_args &args;
    const tm_path &path;
    const tm_reduce_operands &operands;
    const WarpShare &share;
    const StepEnds<ROWS> &step;
    int32_t shared;
    int lane, chunk, column; // the last is within the strip
    int64_t destinations[2]; // of this lane's column in the first outputs, at the share's first segment

    __device__ __forceinline__ int width() const { return HAS_VECTORS ? 1 : path.width; }
    __device__ __forceinline__ int chunks() const { return HAS_VECTORS ? TM_WARP_THREADS : args.chunks; }

    __device__ __forceinline__ Slot<Op> &slot_at(int slot) const {
        static_assert(sizeof(Slot<Op>) == TM_SLOT_BYTES(Op::FACTS));
        return shared_at<Slot<Op>>(shared + (HAS_VECTORS ? Reader::STAGED_BYTES : 0) +
                                   (slot * width() + column) * (int)sizeof(Slot<Op>));
    }
    __device__ __forceinline__ Carry<Op> &carry() const { // the first chunk's lanes keep these
        return shared_at<Carry<Op>>(shared + args.carries_at + column * (int)sizeof(Carry<Op>));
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
        auto state = Op::start(operands);
        auto run = Op::open(state, term(0));
        int run_start = 0;
        Slot<Op> *slot = &slot_at(first_slot);
        const auto end_run = [&](int i) {
            auto next_state = Op::start(operands);
            const auto next_run = open_run<Op>(next_state, term(i + 1));
            if (flags >> i & 1) {
                *slot = Slot<Op>::of_run(state, run, i + 1 - run_start);
                slot += width();
                state = next_state;
                run = next_run;
                run_start = i + 1;
            }
        };
#pragma unroll
        for (int first = 0; first < ROWS; first += GROUP) {
            if (!HAS_VECTORS && first >= step.limit)
                break;
            const int last = first + GROUP - 1;
            if (__any_sync(ALL_LANES, flags & ((1U << (GROUP - 1)) - 1) << first)) {
#pragma unroll
                for (int i = first; i < last; i++) {
                    Op::add(run, term(i));
                    end_run(i);
                }
            } else {
                for (int i = first; i < last; i++)
                    Op::add(run, term(i));
            }
            Op::add(run, term(last));
            end_run(last);
        }
        const int tail_rows = __clz(flags) - (32 - ROWS);
        return Op::ready_to_fold(Slot<Op>::of_run(state, run, tail_rows).with_rows(tail_rows));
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
            slot_at(first_slot) =
                Slot<Op>::of(Op::merge(earlier, slot_at(first_slot).with_rows(__ffs(flags))));
    }

    __device__ __forceinline__ void fill_slots(const Reader &x, uint32_t flags) const {
        const int first_slot = count_earlier_flags(flags);
        const Partial tail = add_rows(x, flags, first_slot);
        if (chunks() > 1)
            pass_tails(tail, flags, first_slot);
        __syncwarp();
    }

    __device__ __forceinline__ Piece<Op> ended_piece(int i) const {
        const Ending ending = step.ending(i);
        return {ending.rows() > 0 ? slot_at(ending.slot()).with_rows(ending.rows())
                                  : empty_piece<Op>(operands).partial,
                (uint32_t)ending.rows()};
    }

    // Part 4. If the share began within its first segment, that is left for the join.
    __device__ __forceinline__ void end_segments(int64_t x_column, int segment, int number) const {
        int i = chunk;
        Piece<Op> piece = ended_piece(i);
        if (i == 0)
            piece = carry().joined_to(piece);
        if (segment == 0 && share.leaves_head && i == 0) {
            leave_piece(piece, path, operands, number, HEAD, x_column);
            if ((i += chunks()) >= step.ends)
                return;
            piece = ended_piece(i);
        }
#pragma unroll 1
        for (;; piece = ended_piece(i)) {
            finish_columns<Op>({piece.partial}, (uint32_t)piece.rows, path, operands, (uint32_t)(segment + i),
                               [&](int k, int) {
                                   return Op::MOST_OUTPUTS <= 2
                                              ? destinations[k]
                                              : share.destination(path, operands, k, x_column);
                               });
            if ((i += chunks()) >= step.ends)
                return;
        }
    }

    __device__ __forceinline__ void carry_on() const {
        if (step.ends > 0)
            carry().clear();
        if (step.open_rows > 0)
            carry().add({slot_at(step.slots).with_rows(step.open_rows), step.open_rows});
    }
};

template <typename Op, bool HAS_VECTORS>
__global__ void __launch_bounds__(TM_WALKER_WARPS *TM_WARP_THREADS,
                                  TM_REGISTER_BLOCKS(Op::FACTS, sizeof(typename Op::Element), HAS_VECTORS))
    walk_in_registers(TM_ARGUMENT(tm_registers_args) args, TM_ARGUMENT(OperandsOf<Op>) passed) {
    using Reader = typename Walker<Op, HAS_VECTORS>::Reader;
    const tm_reduce_operands &operands = passed.get();
    const tm_path &path = args.path;
    let_next_kernel_start();
    const int warp = uniform(threadIdx.x / TM_WARP_THREADS), lane = threadIdx.x % TM_WARP_THREADS;
    const Division walker = divide(blockIdx.x * TM_WALKER_WARPS + warp, args.strips);
    const int number = walker.quotient;
    if (number >= path.shares)
        return;
    WarpShare share(path, operands, number, walker.remainder == 0, lane);
    const int32_t shared = shared_start() + warp * args.walker_bytes;
    StepEnds<Reader::ROWS> step(args, share, shared, lane);
    step.request(0, args.most_ends);
    __pipeline_commit();

    const Division me = HAS_VECTORS ? Division{(uint32_t)lane, 0} : divide(lane, args.lanes);
    Walker<Op, HAS_VECTORS> w = {
        args, path, operands, share, step, shared, lane, (int)me.quotient, (int)me.remainder};
    const int64_t first_column = (int64_t)walker.remainder * w.width(), column = first_column + w.column;
    const int width = HAS_VECTORS ? 1 : (int)min(path.columns - first_column, (int64_t)path.width);
    const auto has_column = [&] { return HAS_VECTORS || (w.chunk < args.chunks && w.column < width); };
    const tm_indices order = moved(path.order, share.from.entry);
    const int64_t source =
        locate(args.x.columns, column).source + (path.order.bytes ? 0 : share.from.entry * args.x.stride);
    const tm_region x = pinned(moved(operands.inputs[0], source));
    Reader reader = {shared, lane, w.chunk};
    if (HAS_VECTORS)
        reader.stage_vectors(x, 0, share.rows);
    for (int k = 0; k < (Op::MOST_OUTPUTS <= 2 ? Op::MOST_OUTPUTS : 0); k++)
        w.destinations[k] = share.destination(path, operands, k, column);
    if (w.chunk == 0)
        w.carry().clear();

    for (int row = 0, segment = 0;
         !share.has_bad_offsets && (segment < share.segments || row < share.rows);) {
        const int lead = HAS_VECTORS ? reader.lead_at(x, row) : 0;
        const int wanted_rows = min(share.rows - row, w.chunks() * Reader::ROWS - lead);
        const int good_rows = !HAS_VECTORS && order.bytes
                                  ? reader.read_order(args, order, row, wanted_rows, share.rows)
                                  : wanted_rows;
        __pipeline_wait_prior(HAS_VECTORS ? 1 : 0); // for the offsets
        if (!step.flag(segment, row, lead, good_rows)) {
            share.has_bad_offsets = true;
            break;
        }
        const int rows = step.limit - lead;
        if (step.ends > 0)
            step.request(segment + step.ends, step.guess_next());
        __pipeline_commit();
        if (HAS_VECTORS)
            __pipeline_wait_prior(1);
        __syncwarp();
        if (HAS_VECTORS)
            reader.read_vectors();
        else if (rows > 0)
            reader.read_elements(args, x, row, rows, w.column, has_column());
        const uint32_t flags = step.flags_of(w.chunk, lead);
        __syncwarp(); // what the reader staged may now be overwritten
        row += rows;
        if (HAS_VECTORS)
            reader.stage_vectors(x, row, share.rows);
        if (rows > 0)
            w.fill_slots(reader, flags);
        if (has_column() && w.chunk < step.ends)
            w.end_segments(column, segment, number);
        if (w.chunk == 0)
            w.carry_on();
        segment += step.ends;
        if (good_rows < wanted_rows && !step.is_cut) { // the next step starts after a bad index
            share.has_bad_order = true;
            row++;
        }
        __syncwarp();
    }
    __pipeline_wait_prior(0);
    if (path.shares > 1 && w.chunk == 0 && has_column())
        leave_piece(w.carry().joined_to(empty_piece<Op>(operands)), path, operands, number, TAIL, column);
    share.report(path, lane);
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
