// A draft adds a thread's share of a tile in the fewest instructions that ordinary data needs. It is checked
// once, at the end, and if the data was not ordinary the operator's own steps add the share again.
//
// Sums for a spread are taken about a pivot, which stays put during a draft. If that turns out to lie too far
// from the mean, the draft has shown where the mean is, and is made once more. The pivot is too far if the
// sum of squares about it is more than `most_gain` times that about the mean.
//
// A lean draft needs fewer instructions still. Its pivot is 0, and it trusts that all weights are positive.
// If it is sound, it has the bits of a full one about 0, so a warp may make it whenever all its lanes can.
//
// An operator's draft is a struct with:
//
//   HAS_PIVOT, IS_FALLIBLE                 whether it may be off centre, and whether it may be unsound
//   way_of(operands, reads)                a number for what the call has; reads(k) if input k varies
//   choose_way<IS_LEAN>(number, use)       calls use(way), with a type that says the same
//   open_strand(way, first, exists, operands)
//                                          false if none of the thread's elements of the strand counts
//   expect(way, counts, length)            before that many terms
//   read(way, element)                     gives a Term; a few are read before any is added
//   add(way, chain, term, counts, seeks)   there are two chains of sums, which halves their rounding errors;
//                                          `seeks` lets the first element that counts become the pivot
//   close_strands(way)                     after the last term
//
// For groups of any length:
//
//   State, start(operands), settle(state)  as for an accumulator; the state holds the drafts that were kept
//   lead(state, few, operands, most_gain)  sets the first pivot from a few elements
//   scales_strands(number)                 whether it must also close them wherever their weight or z changes
//   HAS_LEAN_WAYS                          whether it has the next three
//   has_lean_way(number)                   whether a lean draft would be quicker
//   is_about_zero(state)                   whether the state's pivot allows one
//   try_zero(state, most_gain)             moves the pivot to 0, if that lies well within reach of the mean
//   open_share(state, operands)            starts a draft about the state's pivot
//   join(state, operands, most_gain)       keeps the draft in the state, or moves the state's pivot
//   absorb(state, partial, operands)       joins what the operator's own steps have added
//
// For a short group, which is one strand:
//
//   Pivot, open_group(pivot, operands)     starts a draft about that
//   add_pivot(way, term, seeks)            comes first. With `seeks` it adds the term, and makes it the pivot
//   conclude(drafts, results, are_kept, operands, most_gain)
//                                          works out what is to be written for a few, and whether it will do
//   REOPENS                                whether it is off centre often enough to pay for a second try
//   better_pivot(operands)                 the one nearest the draft's mean
#pragma once

#include "operator.cuh"

enum Verdict { KEPT, OFF_CENTRE, UNSOUND };

template <typename T, int INPUT, typename Input>
__device__ __forceinline__ T element_in(Input input) {
    return input(Constant<INPUT>()).template get<T>()[0];
}

// By the sums of deviations from it, and of their squares.
__device__ __forceinline__ bool is_pivot_too_far(double weight, double sum, double squares, float most_gain) {
    return fma(-sum, sum, weight * squares) * most_gain < weight * squares;
}

// Whether 0 would be a pivot with room to spare, so that it is likely to stay one.
template <typename Real>
__device__ __forceinline__ bool is_zero_near(Real weight, Real sum, Real squares, Real pivot,
                                             float most_gain) {
    const Real total = fma(weight, pivot, sum);
    return 3 * total * total < fma(-sum, sum, weight * squares) * (most_gain - 1);
}

// A sum about the pivot may have lost the digits of a mean that is small beside the spread. Such a mean is
// taken from the total instead.
template <typename Moments>
__device__ __forceinline__ void mend_small_mean(Moments &m, double total) {
    m.sum = m.pivot * m.pivot * m.count < m.squares ? fma(-m.count, m.pivot, total) : m.sum;
}

// The nearest value of x's type, which is no further from a mean than any element is. 0 if there is none.
template <typename Element>
__device__ __forceinline__ float nearest_element(float mean, tm_dtype dtype) {
    const float nearest = std::is_integral_v<Element> ? rintf(mean)
                          : sizeof(Element) == 4      ? mean
                          : dtype == TM_F16           ? __low2float(__float2half2_rn(mean))
                                                      : __low2float(__float2bfloat162_rn(mean));
    return isfinite(nearest) ? nearest : 0;
}

// Within an ulp, in one instruction.
__device__ __forceinline__ float quick_inverse(float x) {
    asm("rcp.approx.ftz.f32 %0, %0;" : "+f"(x));
    return x;
}

// Each is one predicated instruction, where the compiler would work out the result and then choose. The
// assembler does that anyway for steps of 64 bits.
#define TM_STEP_IF(name, T, constraint, instruction)                                                         \
    __device__ __forceinline__ void name(bool condition, T &value, T term) {                                 \
        asm("{ .reg .pred p; setp.ne.b32 p, %1, 0; @p " instruction " %0, %0, %2; }"                         \
            : "+" constraint(value)                                                                          \
            : "r"((int)condition), constraint(term));                                                        \
    }
TM_STEP_IF(add_if, float, "f", "add.f32")
TM_STEP_IF(add_if, int32_t, "r", "add.s32")
TM_STEP_IF(lower_if, float, "f", "min.f32")
TM_STEP_IF(lower_if, int32_t, "r", "min.s32")
TM_STEP_IF(raise_if, float, "f", "max.f32")
TM_STEP_IF(raise_if, int32_t, "r", "max.s32")
#undef TM_STEP_IF

// These miss the sign of a zero, as min.f64 and max.f64 would take three times the instructions.
__device__ __forceinline__ void lower_if(bool condition, double &value, double term) {
    value = condition & (term < value) ? term : value;
}

__device__ __forceinline__ void raise_if(bool condition, double &value, double term) {
    value = condition & (term > value) ? term : value;
}

__device__ __forceinline__ void add_product_if(bool condition, float &sum, float a, float b) {
    asm("{ .reg .pred p; setp.ne.b32 p, %1, 0; @p fma.rn.f32 %0, %2, %3, %0; }"
        : "+f"(sum)
        : "r"((int)condition), "f"(a), "f"(b));
}
