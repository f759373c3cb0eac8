// The pipelined kernel for operators whose own steps take more instructions than its readers have time for.
//
// Work maps to threads as in pipelined.cu. But a thread adds its whole share of a piece as one draft (see
// operators/draft.cuh), in a loop that is compiled for what the call has, and so tests for nothing else.
#include "drafted_strands.cuh"
#include "teams.cuh"

namespace {

template <typename Op>
__global__ void __launch_bounds__(tm_drafting_warps(Op::FACTS, TM_ANY_GROUPS) * TM_WARP_THREADS + TM_FEEDERS,
                                  TM_PIPELINED_BLOCKS)
    reduce_drafted(TM_ARGUMENT(PipelinedArgsOf<Op>) given, TM_ARGUMENT(OperandsOf<Op>) passed) {
    const tm_pipelined_args &args = given.get();
    const tm_reduce_operands &operands = passed.get();
    const int steps = count_steps(args);
    const unsigned way = DraftOf<Op>::way_of(operands, [&](int k) { return args.inputs[k].step_bytes != 0; });
    bool may_be_lean = false;
    if constexpr (DraftOf<Op>::HAS_LEAN_WAYS)
        may_be_lean = DraftOf<Op>::has_lean_way(way);
    if (is_feeder())
        feed_pieces<Op::INPUTS>(args, operands, steps);
    else
        read_pieces<Drafting<Op>>(
            args, operands, steps, [&, offsets = Offsets<Op::INPUTS>(args)](auto &state, const auto &share) {
                draft_share<Op>(state, args, operands, way, may_be_lean, offsets, share);
            });
}

} // namespace

const void *tm_drafted_kernel(int id, int variant) {
    if (variant == TM_SHORT_GROUPS)
        return tm_drafted_groups_kernel(id, variant);
    return for_operator<TM_DRAFTED>(id, [variant](auto op) {
        using Op = decltype(op);
        if constexpr (TM_DRAFTS_HALVES_APART(Op::FACTS))
            return variant == TM_ANY_GROUPS_OF_BF16 ? address_of(reduce_drafted<OfOneHalf<Op, __nv_bfloat16>>)
                                                    : pick(variant, reduce_drafted<OfOneHalf<Op, __half>>);
        else
            return pick(variant, reduce_drafted<Op>);
    });
}
