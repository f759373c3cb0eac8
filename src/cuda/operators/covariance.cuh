// Covariance and correlation in one pass.
#pragma once

#include "moments.cuh"

template <typename Real>
struct PairOf {
    Real x, z;
};
using Pair = PairOf<double>;

template <typename T>
struct Pairs : EachPair<Pairs<T>, T> {
    TM_OPERATION PairOf<T> term(T x, T z) { return {x, z}; }
};

struct CovarianceSums {
    enum { XX, ZZ, XZ, PRODUCTS };
    double count;
    Pair pivot, sum;
    double products[PRODUCTS];
};

// For a short group. Its first pair will do as the pivots: an outlier among 64 cancels six bits of a double.
template <typename T>
struct BriefCovariance {
    using State = CovarianceSums;

    TM_OPERATION State start(const tm_reduce_operands &) { return {}; }
    TM_OPERATION State settle_one_run(const State &state) { return state; }

    template <int MOST, int GRAIN, typename Get>
    TM_OPERATION void add_short_run(State &state, bool is_first, int count, Get get) {
        const auto pair = [&](int i) { return Pair{widen<double>(get(i).x), widen<double>(get(i).z)}; };
        const auto add = [&](int i) {
            const double dx = pair(i).x - state.pivot.x, dz = pair(i).z - state.pivot.z;
            state.sum = {state.sum.x + dx, state.sum.z + dz};
            state.products[State::XX] = fma(dx, dx, state.products[State::XX]);
            state.products[State::ZZ] = fma(dz, dz, state.products[State::ZZ]);
            state.products[State::XZ] = fma(dx, dz, state.products[State::XZ]);
        };
        if (is_first)
            state.pivot = pair(0);
        for_each_term<MOST, GRAIN>(count, add);
    }
};

// As Moments does for one input, this keeps sums of deviations and of their products about pivots. Those move
// to the running means whenever the count has doubled. Runs of 16-bit types are added in float.
template <typename T>
struct Covariance : Accumulator<Covariance<T>> {
    using Fold = Covariance<double>;
    using Partial = CovarianceSums;
    using Brief = BriefCovariance<T>;
    using Real = std::conditional_t<sizeof(T) == 2, float, double>;
    static constexpr int XX = Partial::XX, ZZ = Partial::ZZ, XZ = Partial::XZ, PRODUCTS = Partial::PRODUCTS;
    static constexpr double MOST_TERMS =
        256; // about one pivot, lest their sum grow and gather rounding errors
    struct State {
        Partial sums;
        double lost[PRODUCTS], next_move;
        PairOf<Real> pivot; // that of the sums
    };

    // Moves the pivots and the sums, and sets `gained` to what the products gain.
    TM_OPERATION void move_pivot(Partial &m, Pair pivot, double (&gained)[PRODUCTS]) {
        const Pair shift = {m.pivot.x - pivot.x, m.pivot.z - pivot.z}, before = m.sum;
        m.sum = {fma(m.count, shift.x, before.x), fma(m.count, shift.z, before.z)};
        m.pivot = pivot;
        gained[XX] = shift.x * (before.x + m.sum.x);
        gained[ZZ] = shift.z * (before.z + m.sum.z);
        gained[XZ] = shift.x * m.sum.z + shift.z * before.x;
    }

    TM_OPERATION Pair finite_or(Pair wanted, Pair fallback) {
        return {isfinite(wanted.x) ? wanted.x : fallback.x, isfinite(wanted.z) ? wanted.z : fallback.z};
    }

    // The pivots stay as they are if there is no element.
    TM_OPERATION Pair rough_mean(const Partial &m) {
        const double inverse = rough_inverse(m.count);
        return finite_or({fma(m.sum.x, inverse, m.pivot.x), fma(m.sum.z, inverse, m.pivot.z)}, m.pivot);
    }

    TM_OPERATION State start(const tm_reduce_operands &) { return {}; }

    TM_OPERATION void add_products(State &state, const double (&products)[PRODUCTS]) {
        for (int k = 0; k < PRODUCTS; k++) {
            if constexpr (sizeof(T) == 8)
                add_compensated(state.sums.products[k], state.lost[k], products[k]);
            else
                state.sums.products[k] += products[k];
        }
    }

    TM_OPERATION void follow_means(State &state, PairOf<T> first) {
        const double count = state.sums.count;
        const Pair wanted =
            count > 0 ? rough_mean(state.sums) : Pair{widen<double>(first.x), widen<double>(first.z)};
        const Pair pivot = finite_or({(Real)wanted.x, (Real)wanted.z}, state.sums.pivot);
        double gained[PRODUCTS];
        move_pivot(state.sums, pivot, gained);
        add_products(state, gained);
        state.pivot = {(Real)pivot.x, (Real)pivot.z};
        state.next_move = count + (count < MOST_TERMS ? count : MOST_TERMS);
    }

    template <typename Result, int MOST, int GRAIN, typename Get>
    TM_OPERATION Partial sum_run(PairOf<Real> pivot, int count, Get get) {
        Result x = -Result(0), z = x, xx = x, zz = x, xz = x;
        for_each_term<MOST, GRAIN>(count, [&](int i) {
            const Result dx = widen<Result>(get(i).x) - pivot.x, dz = widen<Result>(get(i).z) - pivot.z;
            x += dx;
            z += dz;
            xx = fma(dx, dx, xx);
            zz = fma(dz, dz, zz);
            xz = fma(dx, dz, xz);
        });
        return {(double)count, {}, {x, z}, {xx, zz, xz}};
    }

    // No deviation from a pivot that large has a square that underflows.
    TM_OPERATION bool keeps_digits(float squares, float pivot) {
        return (squares > 0x1p-90F) | (fabsf(pivot) > 0x1p-30F);
    }

    // A run of BF16 is added again in double if it comes near an end of float's range.
    template <int MOST, int GRAIN = 1, typename Get, typename PositionOf>
    TM_OPERATION void add_run(State &state, int count, Get get, PositionOf) {
        if (state.sums.count >= state.next_move)
            follow_means(state, get(0));
        Partial run = sum_run<Real, MOST, GRAIN>(state.pivot, count, get);
        if constexpr (std::is_same_v<T, __nv_bfloat16>) {
            const float xx = (float)run.products[XX], zz = (float)run.products[ZZ];
            if (!(xx + zz < 0x1p120F && keeps_digits(xx, state.pivot.x) && keeps_digits(zz, state.pivot.z)))
                run = sum_run<double, MOST, GRAIN>(state.pivot, count, get);
        }
        state.sums.count += run.count;
        state.sums.sum = {state.sums.sum.x + run.sum.x, state.sums.sum.z + run.sum.z};
        add_products(state, run.products);
    }

    TM_OPERATION Partial settle(State state) {
        for (int k = 0; sizeof(T) == 8 && k < PRODUCTS; k++)
            state.sums.products[k] = compensated_value(state.sums.products[k], state.lost[k]);
        return tidy(state.sums);
    }

    TM_OPERATION Partial moved_to(Partial m, Pair pivot) {
        double gained[PRODUCTS];
        move_pivot(m, pivot, gained);
        for (int k = 0; k < PRODUCTS; k++)
            m.products[k] += gained[k];
        return m;
    }

    TM_OPERATION Partial tidy(const Partial &m) { return moved_to(m, rough_mean(m)); }
    TM_OPERATION Partial align(const Partial &m, const Partial &leader) { return moved_to(m, leader.pivot); }

    TM_OPERATION Partial merge_aligned(Partial a, const Partial &b) {
        a.count += b.count;
        a.sum = {a.sum.x + b.sum.x, a.sum.z + b.sum.z};
        for (int k = 0; k < PRODUCTS; k++)
            a.products[k] += b.products[k];
        return a;
    }

    TM_OPERATION Partial merge(const Partial &a, const Partial &b) {
        return merge_aligned(moved_to(b, a.count > 0 ? a.pivot : b.pivot), a);
    }

    template <int COUNT>
    TM_OPERATION void finish(const Partial (&partials)[COUNT], const tm_reduce_operands &operands,
                             const Destination<COUNT> &to) {
        to.put_real([&](int i) {
            const Partial &m = partials[i];
            const auto about_means = [&](int k, double first, double second) {
                return fma(-first, quotient(second, operands.length, operands.inverse_length), m.products[k]);
            };
            // An infinity may leave an infinite XZ, which no other cancels.
            const double products = isfinite(m.sum.x + m.sum.z) ? about_means(XZ, m.sum.x, m.sum.z) : NAN;
            if (to.output.statistic == TM_STAT_COVARIANCE)
                return quotient(products, operands.freedom, operands.inverse_freedom);
            const double r = products / (sqrt(about_means(XX, m.sum.x, m.sum.x)) *
                                         sqrt(about_means(ZZ, m.sum.z, m.sum.z)));
            return r > 1 ? 1 : r < -1 ? -1 : r;
        });
    }
};

template <typename T>
using CovarianceOf = Operator<Pairs<T>, Covariance<T>>;
