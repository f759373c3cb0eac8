#include "total.h"

#include <math.h>

enum { CHECK_WORD = TM_TOTAL_WORDS - 1 };
static_assert(1 + 2 * TM_MOST_BINS == CHECK_WORD, "a record is a header, two words a bin, and a check");

static int unit_of(int bin) {
    return TM_BIN_BITS * bin + TM_UNIT_OF_BIN_0;
}

tm_total tm_start_total(int depth, bool is_floating) {
    return (tm_total){depth, TM_BELOW_ALL_BINS, is_floating};
}

/* Bins that fall off the low end are dropped whole. No carry has left them, so order plays no part. */
static void raise_top(tm_total *total, int top) {
    const int rise = top - total->top;
    if (rise <= 0)
        return;
    for (int k = total->depth - 1; k >= 0; k--)
        total->sums[k] = k >= rise ? total->sums[k - rise] : 0;
    total->top = top;
}

/* The integer nearest to magnitude / 2^bits, ties to even, modulo 2^64. */
static uint64_t nearest(wide_natural magnitude, int bits) {
    if (bits <= 0 || bits > 128)
        return bits > -64 && bits <= 0 ? (uint64_t)magnitude << -bits : 0;
    const wide_natural halves = magnitude >> (bits - 1);
    const bool is_tie = halves << (bits - 1) == magnitude;
    const uint64_t whole = (uint64_t)(halves >> 1);
    return whole + (halves & 1 && (!is_tie || whole & 1));
}

void tm_add_term(tm_total *total, tm_exact term) {
    const int width = tm_exact_width(&term);
    total->special += term.special;
    if (width == 0)
        return;
    /* A term reaches the bins whose unit is at most twice its magnitude. */
    raise_top(total, TM_BELOW_ALL_BINS + (term.exponent + width - unit_of(TM_BELOW_ALL_BINS)) / TM_BIN_BITS);
    const wide_natural magnitude = (wide_natural)term.magnitude.limbs[1] << 64 | term.magnitude.limbs[0];
    uint64_t coarser = 0;
    for (int k = 0; k < total->depth; k++) {
        const uint64_t units = nearest(magnitude, unit_of(total->top - k) - term.exponent);
        const int64_t digit = (int64_t)(units - (coarser << TM_BIN_BITS));
        const wide_integer signed_digit = term.is_negative ? -digit : digit;
        total->sums[k] += (wide_natural)signed_digit;
        coarser = units;
    }
}

bool tm_can_join_totals(const tm_total *a, const tm_total *b) {
    return a->depth == b->depth || a->depth == 0 || b->depth == 0;
}

void tm_join_totals(tm_total *total, tm_total part) {
    total->depth = total->depth ? total->depth : part.depth;
    total->is_weighted |= part.is_weighted;
    total->is_floating |= part.is_floating;
    total->special += part.special;
    raise_top(total, part.top);
    raise_top(&part, total->top);
    for (int k = 0; k < total->depth; k++)
        total->sums[k] += part.sums[k];
}

tm_exact tm_total_value(const tm_total *total) {
    tm_exact value = tm_exact_from(total->special);
    for (int k = 0; k < total->depth; k++)
        value =
            tm_exact_sum(value, tm_exact_from_integer((wide_integer)total->sums[k], unit_of(total->top - k)));
    return value;
}

uint64_t tm_wrapped_total(const tm_total *total) {
    const tm_exact value = tm_round_to_integer(tm_total_value(total));
    const uint64_t magnitude = nearest(value.magnitude.limbs[0], -value.exponent);
    return value.is_negative ? -magnitude : magnitude;
}

/* Each step is one to one, so a change to any one word changes the result. */
static uint64_t check_of(const uint64_t record[TM_TOTAL_WORDS]) {
    uint64_t check = 0;
    for (int i = 0; i < CHECK_WORD; i++) {
        check = (check ^ record[i]) * TM_CHECK_FACTOR;
        check ^= check >> 32;
    }
    return check;
}

static void encode(const tm_total *total, uint64_t record[TM_TOTAL_WORDS]) {
    const bool is_finite = total->special == 0;
    const int flags = (total->special <= 0 ? 0 : TM_HAS_PLUS_INFINITY) |
                      (total->special >= 0 ? 0 : TM_HAS_MINUS_INFINITY) |
                      (total->is_floating ? TM_IS_FLOATING : 0) | (total->is_weighted ? TM_IS_WEIGHTED : 0);
    const uint8_t top = (uint8_t)(is_finite ? total->top : TM_BELOW_ALL_BINS);
    record[0] = (uint64_t)TM_TOTAL_MARK << 32 | (unsigned)flags << 24 | (unsigned)top << 16 |
                (unsigned)total->depth << 8 | TM_TOTAL_VERSION;
    for (int k = 0; k < TM_MOST_BINS; k++) {
        const wide_natural sum = is_finite && k < total->depth ? total->sums[k] : 0;
        record[1 + 2 * k] = (uint64_t)sum;
        record[2 + 2 * k] = (uint64_t)(sum >> 64);
    }
    record[CHECK_WORD] = check_of(record);
}

static tm_total decode(const uint64_t record[TM_TOTAL_WORDS]) {
    const unsigned flags = (uint8_t)(record[0] >> 24);
    const int top = (uint8_t)(record[0] >> 16);
    tm_total total = {(uint8_t)(record[0] >> 8), top < 128 ? top : top - 256, flags & TM_IS_FLOATING,
                      flags & TM_IS_WEIGHTED,
                      (flags & TM_HAS_PLUS_INFINITY ? INFINITY : 0) -
                          (flags & TM_HAS_MINUS_INFINITY ? INFINITY : 0)};
    for (int k = 0; k < TM_MOST_BINS; k++)
        total.sums[k] = (wide_natural)record[2 + 2 * k] << 64 | record[1 + 2 * k];
    return total;
}

static void store(const uint64_t record[TM_TOTAL_WORDS], const tm_view *words, char *first) {
    for (int i = 0; i < TM_TOTAL_WORDS; i++)
        tm_write_wrapped(TM_I64, first + i * tm_word_stride(words), record[i]);
}

void tm_store_total(const tm_total *total, const tm_view *words, char *first) {
    uint64_t record[TM_TOTAL_WORDS];
    encode(total, record);
    store(record, words, first);
}

void tm_store_no_total(const tm_view *words, char *first) {
    store((const uint64_t[TM_TOTAL_WORDS]){0}, words, first);
}

bool tm_load_total(const tm_view *words, const char *first, tm_total *total) {
    uint64_t record[TM_TOTAL_WORDS], again[TM_TOTAL_WORDS];
    for (int i = 0; i < TM_TOTAL_WORDS; i++)
        record[i] = (uint64_t)tm_read_integer(TM_I64, first + i * tm_word_stride(words));
    *total = decode(record);
    encode(total, again);
    return total->depth <= TM_MOST_BINS && total->top <= TM_HIGHEST_STORED_BIN &&
           memcmp(record, again, sizeof record) == 0;
}
