// Reduces any layout of one or more inputs, by way of shared memory, for operators that read whole runs.
//
// Blocks stay resident and take turns along the jobs, each of which is a tile's groups or one split of them.
// A block copies its next piece of every input while it reduces this one, from job to job too, so the bytes
// in flight do not depend on what the operator needs in registers and time. A team of readers takes each
// group: see strands.cuh, or short_groups.cuh. When a job ends, a few warps fold the teams' partials.
#include "short_groups.cuh"
#include "teams.cuh"

namespace {

template <typename Op, int VARIANT>
__global__ void __launch_bounds__(tm_reading_warps(Op::FACTS, VARIANT) * TM_WARP_THREADS + TM_FEEDERS,
                                  TM_PIPELINED_BLOCKS)
    reduce_pipelined(TM_ARGUMENT(PipelinedArgsOf<Op>) given, TM_ARGUMENT(OperandsOf<Op>) passed) {
    const tm_pipelined_args &args = given.get();
    const tm_reduce_operands &operands = passed.get();
    const int steps = count_steps(args);
    if (is_feeder())
        feed_pieces<Op::INPUTS>(args, operands, steps);
    else if constexpr (VARIANT == TM_SHORT_GROUPS)
        read_short_groups<Op, tm_short_groups_each(Op::FACTS)>(
            args, operands, steps, [&](const auto &places, int64_t first_number) {
                reduce_short_groups<Op>(args, operands, places, first_number);
            });
    else
        read_pieces<Op>(args, operands, steps, [&](auto &state, const auto &share) {
            add_strands<Op, VARIANT>(state, args, operands, share);
        });
}

} // namespace

const void *tm_pipelined_kernel(int id, int variant) {
    return for_operator<TM_PIPELINED>(id, [variant](auto op) {
        using Op = decltype(op);
        if constexpr (TM_HAS_EVEN_WEIGHTS(Op::FACTS))
            return pick(variant, reduce_pipelined<Op, TM_ANY_GROUPS>, reduce_pipelined<Op, TM_SHORT_GROUPS>,
                        reduce_pipelined<Op, TM_EVEN_WEIGHTS>);
        else if constexpr (TM_HAS_SHORT_GROUPS(Op::FACTS))
            return pick(variant, reduce_pipelined<Op, TM_ANY_GROUPS>, reduce_pipelined<Op, TM_SHORT_GROUPS>);
        else
            return pick(variant, reduce_pipelined<Op, TM_ANY_GROUPS>);
    });
}
