// Scans short rows of whole, aligned vectors in registers.
//
// A team of adjacent lanes takes a row, a vector for each lane at a time, and scans the vectors' totals by
// shuffles. Each lane has several loads under way: along the row or, if the team spans it, of other rows.
#include "short_scan.h"
#include "teams.cuh"

namespace {

// Not through the read-only cache, as y may be x.
TM_SCAN_STEP uint4 load_vector(const tm_region &region, int64_t offset) {
    return load_record<uint4>(moved(region, offset), 0);
}

template <typename T, int COUNT>
TM_SCAN_STEP Vector<T, COUNT> mirrored(Vector<T, COUNT> vector) {
    Vector<T, COUNT> mirror;
    for (int i = 0; i < COUNT; i++)
        mirror.at[i] = vector.at[COUNT - 1 - i];
    return mirror;
}

// Returns the results, and adds the team's vectors to `carry`.
template <typename Op, typename T, int COUNT>
TM_SCAN_STEP Vector<T, COUNT> scan_vectors(const Op &op, Vector<T, COUNT> vector, int lanes,
                                           typename Op::Partial &carry) {
    using Value = typename Op::Value;
    auto run = op.open(op.identity());
    for (int i = 0; i < COUNT; i++)
        run = op.extend(run, value_of<Value>(vector.at[i]));
    const auto scanned = scan_lanes(op, op.close(run), lanes);
    run = op.open(op.combine(carry, scanned.before));
    carry = op.combine(carry, scanned.total);

    Vector<T, COUNT> results;
    const auto before = run;
    for (int i = 0; i < COUNT; i++) {
        run = op.extend(run, value_of<Value>(vector.at[i]));
        results.at[i] = element_of<T>(op.result(run));
    }
    if (op.operands.prefixes == TM_EXCLUSIVE) {
        for (int i = COUNT - 1; i > 0; i--)
            results.at[i] = results.at[i - 1];
        results.at[0] = element_of<T>(op.result(before));
    }
    return results;
}

template <typename Op, typename T>
__global__ void __launch_bounds__(TM_BLOCK_THREADS, 4)
    scan_short(TM_ARGUMENT(tm_scan_operands) operands, TM_ARGUMENT(tm_short_scan_args) args) {
    using Elements = Vector<T, TM_VECTOR_BYTES / sizeof(T)>;
    const Op op(operands);
    const int32_t lanes = 1 << args.team_shift, teams = TM_BLOCK_THREADS >> args.team_shift;
    const int32_t row_step = args.loads_rows ? teams : 0, vector_step = args.loads_rows ? 0 : lanes;
    const int32_t stride = args.runs_backwards ? -TM_VECTOR_BYTES : TM_VECTOR_BYTES,
                  lowest = args.runs_backwards ? (int32_t)sizeof(T) - TM_VECTOR_BYTES : 0;
    const uint32_t first_row =
        blockIdx.x * teams * (args.loads_rows ? TM_SCAN_LOADS : 1) + (threadIdx.x >> args.team_shift);
    uint32_t rows[TM_SCAN_LOADS];
    Place places[TM_SCAN_LOADS];
    for (int i = 0; i < TM_SCAN_LOADS; i++)
        rows[i] = first_row + i * row_step;
    locate_all(args.rows, rows, places);

    auto carry = op.identity();
#pragma unroll 1
    for (int32_t passed = 0; passed < args.vectors; passed += TM_SCAN_LOADS * lanes) {
        const auto index = [&](int i) {
            return passed + i * vector_step + (int32_t)(threadIdx.x & (lanes - 1));
        };
        const auto exists = [&](int i) {
            return first_row + i * row_step < (uint32_t)args.row_count && index(i) < args.vectors;
        };
        uint4 words[TM_SCAN_LOADS] = {}; // what is missing comes after all that is stored
#pragma unroll
        for (int i = 0; i < TM_SCAN_LOADS; i++)
            if (exists(i))
                words[i] = load_vector(operands.x, places[i].source + (lowest + index(i) * stride));
#pragma unroll
        for (int i = 0; i < TM_SCAN_LOADS; i++) {
            Elements vector = bits_as<Elements>(words[i]);
            carry = args.loads_rows ? op.identity() : carry;
            vector = scan_vectors(op, args.runs_backwards ? mirrored(vector) : vector, lanes, carry);
            if (exists(i))
                store(operands.y, places[i].destination + (lowest + index(i) * stride),
                      args.runs_backwards ? mirrored(vector) : vector);
        }
    }
}

template <typename Op, typename T, bool EXISTS>
const void *find_short_scan([[maybe_unused]] int variant) {
    if constexpr (EXISTS)
        return pick(variant, scan_short<Stamp<Op>, T>);
    else
        return nullptr;
}

} // namespace

#define TYPES_CASE(NAME, X, Y, has_rows)                                                                     \
    case TM_##NAME##_##X##_##Y: return find_short_scan<Operator##NAME, Type##X, has_rows>(variant);

const void *tm_short_scan_kernel(int stamp, int variant) {
    switch (stamp) {
        TM_QUICK_SCANS(TYPES_CASE)
    default: return nullptr;
    }
}
