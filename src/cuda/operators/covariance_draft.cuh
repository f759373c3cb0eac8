// The draft for the covariance of 16-bit floats, which it adds in float.
#pragma once

#include "covariance.cuh"
#include "draft.cuh"

// Of a short group: the sums of products of its deviations from the means.
struct CovarianceResults {
    using Partial = CovarianceResults;
    static constexpr int MOST_OUTPUTS = 2;
    float xx, zz, xz;

    template <int COUNT>
    TM_OPERATION void finish(const Partial (&p)[COUNT], const tm_reduce_operands &operands,
                             const Destination<COUNT> &to) {
        float values[COUNT];
        for (int i = 0; i < COUNT; i++)
            values[i] = quotient(p[i].xz, (float)operands.freedom, (float)operands.inverse_freedom);
        if (to.output.statistic == TM_STAT_CORRELATION) {
            for (int i = 0; i < COUNT; i++) {
                const float r = p[i].xz / (sqrtf(p[i].xx) * sqrtf(p[i].zz));
                values[i] = r > 1 ? 1 : r < -1 ? -1 : r;
            }
        }
        to.put_rounded(values);
    }
};

template <typename T>
struct CovarianceDraft {
    static constexpr bool HAS_PIVOT = true, HAS_LEAN_WAYS = true, IS_FALLIBLE = true, REOPENS = true;
    using Full = Covariance<T>;
    using State = CovarianceSums;
    using Results = CovarianceResults;
    using Term = PairOf<float>;
    using Pivot = PairOf<float>;
    struct Sums {
        float x = 0, z = 0, xx = 0, zz = 0, xz = 0;
    };

    // The bits of a way. A z that stays the same along a strand is not read with its elements.
    enum { READS_Z = 1, LEAN = 2 };

    Pivot pivot;
    Sums chains[2];
    int32_t count = 0;

    // Strands that share their z leave it out until they are closed.
    struct {
        float dz = 0, x[2] = {}, xx[2] = {};
        int32_t count = 0;
    } open;

    __device__ __forceinline__ void open_share(const State &state, const tm_reduce_operands &) {
        pivot = {(float)state.pivot.x, (float)state.pivot.z};
    }

    template <typename Reads>
    TM_OPERATION unsigned way_of(const tm_reduce_operands &, Reads reads) {
        return reads(1) ? READS_Z : 0;
    }

    template <bool IS_LEAN, typename Use>
    TM_OPERATION void choose_way(unsigned way, Use use) {
        constexpr int KNOWN = IS_LEAN ? LEAN : 0;
        if (way & READS_Z)
            use(Constant<KNOWN | READS_Z>());
        else
            use(Constant<KNOWN>());
    }

    template <int WAY, typename Input>
    TM_OPERATION Term read(Constant<WAY>, Input element) {
        return {widen<float>(element_in<T, 0>(element)),
                WAY & READS_Z ? widen<float>(element_in<T, 1>(element)) : 0};
    }

    TM_OPERATION bool scales_strands(unsigned way) { return !(way & READS_Z); }
    TM_OPERATION bool has_lean_way(unsigned) { return true; }

    template <int WAY, typename Input>
    __device__ __forceinline__ bool open_strand(Constant<WAY>, Input first, bool exists,
                                                const tm_reduce_operands &) {
        if (!(WAY & READS_Z)) {
            const float dz = widen<float>(element_in<T, 1>(first)) - pivot.z;
            open.dz = exists ? dz : open.dz;
        }
        return exists;
    }

    template <int WAY>
    __device__ __forceinline__ void expect(Constant<WAY>, bool counts, int32_t length) {
        add_if(counts, WAY & READS_Z ? count : open.count, length);
    }

    template <int WAY>
    __device__ __forceinline__ void add(Constant<WAY>, int chain, Term pair, bool counts, bool) {
        const float dx = WAY & LEAN ? pair.x : pair.x - pivot.x, dz = WAY & LEAN ? pair.z : pair.z - pivot.z;
        if constexpr (WAY & READS_Z) {
            Sums &s = chains[chain];
            add_if(counts, s.x, dx);
            add_if(counts, s.z, dz);
            add_product_if(counts, s.xx, dx, dx);
            add_product_if(counts, s.zz, dz, dz);
            add_product_if(counts, s.xz, dx, dz);
        } else {
            add_if(counts, open.x[chain], dx);
            add_product_if(counts, open.xx[chain], dx, dx);
        }
    }

    template <int WAY>
    __device__ __forceinline__ void close_strands(Constant<WAY>) {
        if (WAY & READS_Z)
            return;
        const float x = open.x[0] + open.x[1], z = open.dz * (float)open.count;
        const Sums &s = chains[0];
        chains[0] = {s.x + x, s.z + z, s.xx + (open.xx[0] + open.xx[1]), fmaf(z, open.dz, s.zz),
                     fmaf(x, open.dz, s.xz)};
        count += open.count;
        open = {};
    }

    // What underflows does not show beside `earlier` squares either.
    __device__ __forceinline__ bool is_sound(const Sums &s, PairOf<float> earlier = {-0.0F, -0.0F}) const {
        const bool keeps_digits =
            Full::keeps_digits(s.xx + earlier.x, pivot.x) & Full::keeps_digits(s.zz + earlier.z, pivot.z);
        return (s.xx + s.zz < 0x1p120F) & (std::is_same_v<T, __half> || keeps_digits);
    }

    TM_OPERATION State start(const tm_reduce_operands &) { return {}; }

    TM_OPERATION Pair nearest_pair(float x, float z) {
        return {nearest_element<T>(x, tensormath::dtype_of<T>),
                nearest_element<T>(z, tensormath::dtype_of<T>)};
    }

    template <typename Input>
    TM_OPERATION void lead(State &state, Input few, const tm_reduce_operands &, float) {
        const auto mean_of = [](const auto &place) {
            const auto batch = place.template get<T>();
            float sum = -0.0F;
            for (int i = 0; i < place.COUNT; i++)
                sum += widen<float>(batch[i]);
            return sum / place.COUNT;
        };
        state.pivot = nearest_pair(mean_of(few(Constant<0>())), mean_of(few(Constant<1>())));
    }

    TM_OPERATION bool is_about_zero(const State &state) {
        return (state.pivot.x == 0) & (state.pivot.z == 0);
    }

    TM_OPERATION void try_zero(State &state, float most_gain) {
        if (is_zero_near(state.count, state.sum.x, state.products[State::XX], state.pivot.x, most_gain) &
            is_zero_near(state.count, state.sum.z, state.products[State::ZZ], state.pivot.z, most_gain))
            state = Full::moved_to(state, {});
    }

    TM_OPERATION void move_to_means(State &state, const State &sums) {
        const Pair mean = Full::rough_mean(sums);
        state = Full::moved_to(state, nearest_pair(mean.x, mean.z));
    }

    __device__ __forceinline__ Verdict join(State &state, const tm_reduce_operands &, float most_gain) const {
        const auto &[a, b] = chains;
        const Sums s = {a.x + b.x, a.z + b.z, a.xx + b.xx, a.zz + b.zz, a.xz + b.xz};
        if (count > 0 && !is_sound(s, {(float)state.products[State::XX], (float)state.products[State::ZZ]}))
            return UNSOUND;
        const State m = Full::merge_aligned(state, {(double)count, {}, {s.x, s.z}, {s.xx, s.zz, s.xz}});
        if (is_pivot_too_far(m.count, m.sum.x, m.products[State::XX], most_gain) |
            is_pivot_too_far(m.count, m.sum.z, m.products[State::ZZ], most_gain)) {
            move_to_means(state, m);
            return OFF_CENTRE;
        }
        state = m;
        return KEPT;
    }

    TM_OPERATION void absorb(State &state, const State &partial, const tm_reduce_operands &) {
        state = state.count < partial.count ? Full::merge(partial, state) : Full::merge(state, partial);
        move_to_means(state, state);
    }

    TM_OPERATION State settle(const State &state) { return state; }

    __device__ __forceinline__ void open_group(Pivot given, const tm_reduce_operands &) { pivot = given; }

    template <typename Way>
    __device__ __forceinline__ void add_pivot(Way, Term pair, bool seeks) {
        pivot = seeks ? pair : pivot;
    }

    __device__ __forceinline__ Pivot better_pivot(const tm_reduce_operands &) const {
        const float inverse = quick_inverse(count);
        const Pair mean =
            nearest_pair(fmaf(chains[0].x, inverse, pivot.x), fmaf(chains[0].z, inverse, pivot.z));
        return {(float)mean.x, (float)mean.z};
    }

    // With no limit to the gain, the call needs no squares: see tm_most_gain.
    template <int COUNT>
    TM_OPERATION void conclude(const CovarianceDraft (&drafts)[COUNT], Results (&results)[COUNT],
                               bool (&are_kept)[COUNT], const tm_reduce_operands &operands, float most_gain) {
        const auto mean_of = [n = (float)operands.length, inverse = (float)operands.inverse_length](
                                 float sum) { return finite_quotient(sum, n, inverse); };
        for (int i = 0; i < COUNT; i++) {
            const Sums &s = drafts[i].chains[0];
            results[i] = {s.xx, s.zz, fmaf(-s.x, mean_of(s.z), s.xz)};
            are_kept[i] = isfinite(results[i].xz);
        }
        if (most_gain == INFINITY)
            return;
        for (int i = 0; i < COUNT; i++) {
            const Sums &s = drafts[i].chains[0];
            Results &r = results[i];
            r = {fmaf(-s.x, mean_of(s.x), s.xx), fmaf(-s.z, mean_of(s.z), s.zz), r.xz};
            are_kept[i] = drafts[i].is_sound(s) & !(r.xx * most_gain < s.xx) & !(r.zz * most_gain < s.zz);
        }
    }
};
