// Covariance and correlation in one pass.
#pragma once

#include "moments.cuh"

struct Pair {
    double x, z;
};

template <typename T>
struct Pairs : EachPair<Pairs<T>, T> {
    TM_OPERATION Pair term(T x, T z) { return {widen<double>(x), widen<double>(z)}; }
};

// As Moments does for one input, this keeps sums of deviations and of their products about pivots that follow
// the running means.
struct Covariance : Accumulator<Covariance> {
    enum { XX, ZZ, XZ, PRODUCTS };
    struct Partial {
        double count;
        Pair pivot, sum;
        double products[PRODUCTS];
    };
    struct State {
        Partial sums;
        double lost[PRODUCTS];
    };
    using Run = Partial;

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

    // The run starts with what the products gain from the move.
    TM_OPERATION Run open(State &state, Pair first) {
        Run run = {0, state.sums.count > 0 ? rough_mean(state.sums) : finite_or(first, {}), {-0.0, -0.0}};
        move_pivot(state.sums, run.pivot, run.products);
        return run;
    }

    TM_OPERATION void add(Run &run, Pair term) {
        const Pair d = {term.x - run.pivot.x, term.z - run.pivot.z};
        run.sum = {run.sum.x + d.x, run.sum.z + d.z};
        run.products[XX] = fma(d.x, d.x, run.products[XX]);
        run.products[ZZ] = fma(d.z, d.z, run.products[ZZ]);
        run.products[XZ] = fma(d.x, d.z, run.products[XZ]);
    }

    template <typename PositionOf>
    TM_OPERATION void close(State &state, const Run &run, int count, PositionOf) {
        state.sums.count += count;
        state.sums.sum = {state.sums.sum.x + run.sum.x, state.sums.sum.z + run.sum.z};
        for (int k = 0; k < PRODUCTS; k++)
            add_compensated(state.sums.products[k], state.lost[k], run.products[k]);
    }

    TM_OPERATION Partial settle(State state) {
        for (int k = 0; k < PRODUCTS; k++)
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
            const double products = about_means(XZ, m.sum.x, m.sum.z);
            if (to.output.statistic == TM_STAT_COVARIANCE)
                return quotient(products, operands.freedom, operands.inverse_freedom);
            const double r = products / (sqrt(about_means(XX, m.sum.x, m.sum.x)) *
                                         sqrt(about_means(ZZ, m.sum.z, m.sum.z)));
            return r > 1 ? 1 : r < -1 ? -1 : r;
        });
    }
};

template <typename T>
using CovarianceOf = Operator<Pairs<T>, Covariance>;
