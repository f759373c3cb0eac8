// Elements of one or two bytes, a word at a time: singly they cost more instructions than memory has time
// for.
//
// Each struct here stands in for an accumulator, and keeps a column for each element of a word:
//
//   add(words, count)   the first `count` are rows of those columns, and any others are more of their rows
//   Brief brief(i)      a column's result in half the bytes of a partial, good for TM_MOST_NARROW_ROWS
//   expand(brief)       the partial
//
// Where all elements are of one group, add_vectors(state, vectors, count) adds up to eight vectors to the
// accumulator's own state. Single elements must come after those, or moments would lack a good pivot.
#pragma once

#include "cuda/device/squares.cuh"
#include "cuda/reduce/operator.h"
#include "moments.cuh"
#include "range.cuh"
#include "sum.cuh"
#include "truth.cuh"

template <typename T>
constexpr int PER_WORD = sizeof(uint32_t) / sizeof(T);

template <typename T>
__device__ __forceinline__ T element_of(uint32_t word, int i) {
    return bits_as<Vector<T, PER_WORD<T>>>(word).at[i];
}

template <typename T>
__device__ __forceinline__ float float_of(uint32_t word, int i) {
    if constexpr (std::is_same_v<T, __nv_bfloat16>)
        return bits_as<float>(i ? word & 0xffff0000 : word << 16);
    else
        return __half2float(element_of<T>(word, i));
}

// Calls use(word) for each word of the first `count` vectors.
template <int MOST, typename Use>
__device__ __forceinline__ void for_each_word(const uint4 (&vectors)[MOST], int count, Use use) {
    for_each_term<MOST, 1>(count, [&](int i) {
        for (const uint32_t word : {vectors[i].x, vectors[i].y, vectors[i].z, vectors[i].w})
            use(word);
    });
}

// Sums of bytes, and perhaps of their squares, as dot products of four.
template <typename T, typename Self, bool HAS_SQUARES>
struct ByteSums {
    struct Sums {
        int32_t sum, squares;

        __device__ __forceinline__ void add(uint32_t bytes) {
            using Four = std::conditional_t<std::is_signed_v<T>, int32_t, uint32_t>;
            sum = __dp4a((Four)bytes, (Four)0x01010101, (Four)sum);
            squares = HAS_SQUARES ? __dp4a((Four)bytes, (Four)bytes, (Four)squares) : 0;
        }
    };
    using Brief = std::conditional_t<HAS_SQUARES, Sums, int32_t>;
    Sums columns[4] = {};

    __device__ __forceinline__ explicit ByteSums(const tm_reduce_operands &) {}

    // Four rows are transposed, so that each column has a word.
    template <int MOST>
    __device__ __forceinline__ void add(const uint32_t (&words)[MOST], int count) {
        const auto row = [&](int i) { return i < MOST && (i == 0 || i < count) ? words[i % MOST] : 0; };
#pragma unroll
        for (int i = 0; i < MOST; i += 4) {
            uint32_t square[] = {row(i), row(i + 1), row(i + 2), row(i + 3)};
            transpose(square);
            for (int k = 0; k < 4; k++)
                columns[k].add(square[k]);
        }
    }

    TM_OPERATION Brief brief_of(Sums sums) {
        if constexpr (HAS_SQUARES)
            return sums;
        else
            return sums.sum;
    }

    __device__ __forceinline__ Brief brief(int i) const {
        return brief_of(columns[i]);
    }

    TM_OPERATION auto expand(Brief brief) {
        if constexpr (HAS_SQUARES)
            return typename Self::Partial{brief.sum, brief.squares};
        else
            return Self::settle(brief);
    }

    template <int MOST>
    TM_OPERATION void add_vectors(typename Self::State &state, const uint4 (&vectors)[MOST], int count) {
        Sums sums = {};
        for_each_word(vectors, count, [&](uint32_t word) { sums.add(word); });
        Self::close(state, bits_as<typename Self::Run>(brief_of(sums)), 0, nullptr);
    }
};

// Sums of 16-bit elements.
template <typename T, typename Self>
struct PairSums {
    using Brief = typename Self::Run;
    std::conditional_t<std::is_integral_v<T>, int32_t, double> columns[2] = {};

    __device__ __forceinline__ explicit PairSums(const tm_reduce_operands &) {}

    TM_OPERATION Brief term(uint32_t word, int i) {
        if constexpr (std::is_integral_v<T>)
            return element_of<T>(word, i);
        else
            return float_of<T>(word, i);
    }

    template <int MOST>
    __device__ __forceinline__ void add(const uint32_t (&words)[MOST], int count) {
        Brief runs[2] = {term(words[0], 0), term(words[0], 1)};
#pragma unroll
        for (int row = 1; row < MOST; row++)
            for (int i = 0; i < 2; i++)
                runs[i] += term(row < count ? words[row] : 0, i);
        for (int i = 0; i < 2; i++)
            columns[i] += runs[i];
    }

    __device__ __forceinline__ Brief brief(int i) const {
        return (Brief)columns[i];
    }
    TM_OPERATION auto expand(Brief sum) {
        return Self::settle(typename Self::State{sum});
    }

    template <int MOST>
    TM_OPERATION void add_vectors(typename Self::State &state, const uint4 (&vectors)[MOST], int count) {
        Brief runs[2] = {};
        for_each_word(vectors, count, [&](uint32_t word) {
            for (int i = 0; i < 2; i++)
                runs[i] += term(word, i);
        });
        Self::close(state, runs[0] + runs[1], 0, nullptr);
    }
};

// Compares two keys of 16 bits at once. A byte is the upper half of a key, whose lower half decides nothing.
template <typename T>
struct PackedRange {
    using Self = Range<T>;
    using Key = std::conditional_t<std::is_unsigned_v<T>, uint16_t, int16_t>;
    using Brief = Vector<Key, 2>;
    static constexpr int PAIRS = 2 / sizeof(T), SHIFT = sizeof(T) == 1 ? 8 : 0;
    uint32_t low[PAIRS], high[PAIRS];

    __device__ __forceinline__ PackedRange() {
        for (int i = 0; i < PAIRS; i++) {
            low[i] = (uint16_t)(Self::Order::HIGHEST * (1 << SHIFT)) * 0x10001U;
            high[i] = (uint16_t)(Self::Order::LOWEST * (1 << SHIFT)) * 0x10001U;
        }
    }
    __device__ __forceinline__ explicit PackedRange(const tm_reduce_operands &) : PackedRange() {}

    TM_OPERATION uint32_t keys_of(uint32_t word, int pair) {
        if constexpr (Self::Order::IS_FLOAT) {
            uint32_t signs;
            asm("prmt.b32 %0, %1, 0, 0xbb99;" : "=r"(signs) : "r"(word)); // fills each half with its sign
            return word ^ (signs & 0x7fff7fff);
        } else {
            return pair == 0 ? word << SHIFT : word;
        }
    }

    TM_OPERATION uint32_t least(uint32_t a, uint32_t b, uint32_t c) {
        return std::is_unsigned_v<T> ? __vimin3_u16x2(a, b, c) : __vimin3_s16x2(a, b, c);
    }
    TM_OPERATION uint32_t most(uint32_t a, uint32_t b, uint32_t c) {
        return std::is_unsigned_v<T> ? __vimax3_u16x2(a, b, c) : __vimax3_s16x2(a, b, c);
    }

    // The element's own key, from one of a pair.
    TM_OPERATION int32_t top_of(uint32_t keys, int half) {
        return element_of<std::conditional_t<sizeof(T) == 1, T, Key>>(keys, (half + 1) * PAIRS - 1);
    }

    __device__ __forceinline__ void add_two(uint32_t one, uint32_t other) {
        for (int i = 0; i < PAIRS; i++) {
            const uint32_t a = keys_of(one, i), b = keys_of(other, i);
            low[i] = least(low[i], a, b);
            high[i] = most(high[i], a, b);
        }
    }

    template <int MOST>
    __device__ __forceinline__ void add(const uint32_t (&words)[MOST], int) {
#pragma unroll
        for (int i = 0; i < MOST; i += 2)
            add_two(words[i], words[(i + 1) % MOST]);
    }

    __device__ __forceinline__ Brief brief(int i) const {
        return bits_as<Brief>(__byte_perm(low[i % PAIRS], high[i % PAIRS], i / PAIRS ? 0x7632 : 0x5410));
    }

    TM_OPERATION typename Self::Partial expand(Brief ends) {
        return {ends.at[0] >> SHIFT, ends.at[1] >> SHIFT};
    }

    template <int MOST>
    TM_OPERATION void add_vectors(typename Self::State &state, const uint4 (&vectors)[MOST], int count) {
        PackedRange range;
        for_each_term<MOST, 1>(count, [&](int i) {
            range.add_two(vectors[i].x, vectors[i].y);
            range.add_two(vectors[i].z, vectors[i].w);
        });
        const uint32_t low = least(range.low[0], range.low[PAIRS - 1], range.low[0]);
        const uint32_t high = most(range.high[0], range.high[PAIRS - 1], range.high[0]);
        for (int half = 0; half < 2; half++)
            state = Self::merge(state, {top_of(low, half), top_of(high, half)});
    }
};

// The top bit of an element's place in `all` says if each was true.
template <typename T>
struct PackedTruth {
    using Self = Truth<T>;
    using Brief = Vector<uint16_t, 2>;
    static constexpr uint32_t ONES = sizeof(T) == 1 ? 0x01010101 : 0x00010001,
                              TOPS = ONES << (8 * sizeof(T) - 1);
    uint32_t any = 0, all = TOPS, mask;

    __device__ __forceinline__ explicit PackedTruth(uint32_t element_mask)
        : mask(sizeof(T) == 1 ? ~0U : (T)element_mask * ONES) {}
    __device__ __forceinline__ explicit PackedTruth(const tm_reduce_operands &operands)
        : PackedTruth(Self::start(operands).mask) {}

    __device__ __forceinline__ void add_one(uint32_t word) {
        any |= word & mask;
        all &= ((word & ~TOPS) + ~TOPS) | (word & mask);
    }

    template <int MOST>
    __device__ __forceinline__ void add(const uint32_t (&words)[MOST], int) {
        for (const uint32_t word : words)
            add_one(word);
    }

    __device__ __forceinline__ Brief brief(int i) const {
        return {{element_of<T>(any, i), element_of<T>(all, i)}};
    }
    TM_OPERATION typename Self::Partial expand(Brief seen) { return {seen.at[0], seen.at[1]}; }

    template <int MOST>
    TM_OPERATION void add_vectors(typename Self::State &state, const uint4 (&vectors)[MOST], int count) {
        PackedTruth truth(state.mask);
        for_each_word(vectors, count, [&](uint32_t word) { truth.add_one(word); });
        state.seen = Self::merge(state.seen, {truth.any, truth.all == TOPS});
    }
};

// Moments of 16-bit floats. A column stays in float: as its pivot moves to the mean before each few rows,
// its sum stays near 0, and only its squares gather rounding errors.
template <typename T>
struct PairMoments {
    using Self = Moments<T, float>;
    using Run = typename Self::Run;
    struct alignas(16) Brief {
        float count, sum, squares, pivot;
    };
    Run columns[2] = {};
    float rows = 0;

    __device__ __forceinline__ explicit PairMoments(const tm_reduce_operands &) {}

    TM_OPERATION void add_to(Run &run, uint32_t word, int i) {
        Self::add_deviation(run, Self::deviation_of(float_of<T>(word, i), run.pivot));
    }

    template <int MOST>
    __device__ __forceinline__ void add(const uint32_t (&words)[MOST], int count) {
        const float weight = __fdividef(1 / Self::SCALE, rows);
#pragma unroll
        for (int i = 0; i < 2; i++) {
            Run &column = columns[i];
            const float wanted = rows > 0 ? fmaf(column.sum, weight, column.pivot) : float_of<T>(words[0], i);
            const float pivot = Self::finite_or(wanted, column.pivot);
            const float shift = Self::deviation_of(column.pivot, pivot);
            Run run = {pivot, fmaf(rows, shift, column.sum), 0, 0};
            column.squares = fmaf(shift, column.sum + run.sum, column.squares);
            for_each_term<MOST, 1>(count, [&](int row) { add_to(run, words[row], i); });
            column = {pivot, run.sum, column.squares + run.squares, 0};
        }
        rows += count;
    }

    __device__ __forceinline__ Brief brief(int i) const {
        return {rows, columns[i].sum, columns[i].squares, columns[i].pivot};
    }

    TM_OPERATION typename Self::Partial expand(Brief m) {
        constexpr double UNSCALE = 1 / Self::SCALE;
        return {m.count, m.sum * UNSCALE, m.squares * (UNSCALE * UNSCALE), m.pivot};
    }

    // Runs of 32 are as accurate as the usual ones, as the first pivot is a mean of 8 and no single element.
    template <int MOST>
    TM_OPERATION void add_vectors(typename Self::State &state, const uint4 (&vectors)[MOST], int count) {
        static_assert(MOST == 4 || MOST == 8);
        if (state.sums.count == 0) {
            float mean = 0;
            for_each_word(vectors, 1, [&](uint32_t word) {
                for (int i = 0; i < 2; i++)
                    mean = fmaf(float_of<T>(word, i), 0.125F, mean);
            });
            state.sums.pivot = Self::finite_or(mean, 0);
        } else {
            state.sums = Self::moved_to(state.sums, Self::rough_mean(state.sums));
        }
#pragma unroll
        for (int first = 0; first < MOST; first += 4) {
            if (first >= count)
                break;
            Run run = {state.sums.pivot, 0, 0, 0};
            const uint4 four[] = {vectors[first], vectors[first + 1], vectors[first + 2], vectors[first + 3]};
            for_each_word(four, count - first, [&](uint32_t word) {
                for (int i = 0; i < 2; i++)
                    add_to(run, word, i);
            });
            Self::close(state, run, 8 * min(count - first, 4), nullptr);
        }
    }
};

// The struct for an operator, by the accumulator that it derives from.
template <typename T>
std::conditional_t<sizeof(T) == 1, ByteSums<T, IntegerSum<T>, false>, PairSums<T, IntegerSum<T>>>
words_for(const IntegerSum<T> &);
template <typename T>
PairSums<T, FloatSum<float>> words_for(const SumOf<T, float> &);
template <typename T>
ByteSums<T, ByteMoments<T>, true> words_for(const ByteMoments<T> &);
template <typename T>
PairMoments<T> words_for(const Moments<T, float> &);
template <typename T>
PackedRange<T> words_for(const Range<T> &);
template <typename T>
PackedTruth<T> words_for(const Truth<T> &);

template <typename Op>
using WordsOf = decltype(words_for(Op()));

// Adds the first 9 to 15 bytes of each vector, for an operator of bytes. Zeros fill the rest for a sum, and
// its first byte for any other.
template <typename Op, int MOST>
__device__ __forceinline__ void add_partial_vectors(typename Op::State &state, uint4 (&vectors)[MOST],
                                                    int count, int bytes) {
    constexpr bool ADDS = Op::FACTS.statistics & TM_WRITES(MEAN);
    for (uint4 &vector : vectors) {
        const uint32_t filler = ADDS ? 0 : __byte_perm(vector.x, 0, 0);
        const auto filled = [&](uint32_t word, int i) {
            const uint32_t beyond = __funnelshift_lc(0, ~0U, 8 * max(bytes - 4 * i, 0));
            return (word & ~beyond) | (filler & beyond);
        };
        vector = {vector.x, vector.y, filled(vector.z, 2), filled(vector.w, 3)};
    }
    WordsOf<Op>::add_vectors(state, vectors, count);
}

// The columns of a whole vector.
template <typename Op>
struct NarrowColumns {
    using Words = WordsOf<Op>;
    using Brief = typename Words::Brief;
    Words words[4];

    __device__ __forceinline__ explicit NarrowColumns(const tm_reduce_operands &operands)
        : words{Words(operands), Words(operands), Words(operands), Words(operands)} {}

    template <int MOST, typename PositionOf>
    __device__ __forceinline__ void add(const uint4 (&rows)[MOST], int count, PositionOf) {
#pragma unroll
        for (int k = 0; k < 4; k++) {
            uint32_t column[MOST];
            for (int i = 0; i < MOST; i++)
                column[i] = bits_as<Vector<uint32_t, 4>>(rows[i]).at[k];
            words[k].add(column, count);
        }
    }

    __device__ __forceinline__ Brief brief(int slot) const {
        constexpr int EACH = PER_WORD<typename Op::Element>;
        return words[slot / EACH].brief(slot % EACH);
    }

    TM_OPERATION typename Op::Partial expand(Brief brief) {
        return Words::expand(brief);
    }
};
