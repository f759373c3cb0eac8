#include "exact.h"

#include "core/arithmetic.h"

#include <math.h>

enum { WIDEST = 64 * TM_EXACT_LIMBS - 2, QUOTIENT_BITS = 73, SQUARE_BITS = 124 };

static int width_of(const tm_natural *n) {
    for (int i = TM_EXACT_LIMBS - 1; i >= 0; i--)
        if (n->limbs[i])
            return 64 * (i + 1) - __builtin_clzll(n->limbs[i]);
    return 0;
}

static uint64_t limb_of(const tm_natural *n, int i) {
    return i >= 0 && i < TM_EXACT_LIMBS ? n->limbs[i] : 0;
}

/* n / 2^bits, rounded down. Negative `bits` multiply. */
static tm_natural shift_down(const tm_natural *n, int bits) {
    const int within = bits & 63, whole = (bits - within) / 64;
    tm_natural result;
    for (int i = 0; i < TM_EXACT_LIMBS; i++)
        result.limbs[i] = limb_of(n, i + whole) >> within | limb_of(n, i + whole + 1) << 1 << (63 - within);
    return result;
}

static bool has_bits_below(const tm_natural *n, int position) {
    for (int i = 0; i < TM_EXACT_LIMBS; i++)
        if (n->limbs[i])
            return 64 * i + __builtin_ctzll(n->limbs[i]) < position;
    return false;
}

static bool is_less(const tm_natural *a, const tm_natural *b) {
    int i = TM_EXACT_LIMBS - 1;
    while (i > 0 && a->limbs[i] == b->limbs[i])
        i--;
    return a->limbs[i] < b->limbs[i];
}

/* a + b or, for an `a` that is not less, a - b. */
static tm_natural add(const tm_natural *a, const tm_natural *b, bool subtracts) {
    tm_natural result;
    wide_natural carry = subtracts;
    for (int i = 0; i < TM_EXACT_LIMBS; i++, carry >>= 64) {
        carry += (wide_natural)a->limbs[i] + (subtracts ? ~b->limbs[i] : b->limbs[i]);
        result.limbs[i] = (uint64_t)carry;
    }
    return result;
}

int tm_exact_width(const tm_exact *a) {
    return width_of(&a->magnitude);
}

/* The least e with |a| < 2^e, unless a is 0. */
static int end_of(const tm_exact *a) {
    return a->exponent + tm_exact_width(a);
}

/* The same number with another exponent, cut short if that is greater. */
static tm_exact with_exponent(const tm_exact *a, int exponent) {
    tm_exact result = {shift_down(&a->magnitude, exponent - a->exponent), exponent, a->is_negative,
                       a->special};
    result.magnitude.limbs[0] |= has_bits_below(&a->magnitude, exponent - a->exponent);
    return result;
}

static tm_exact from_natural(wide_natural magnitude, int exponent, bool is_negative) {
    return (tm_exact){{{(uint64_t)magnitude, (uint64_t)(magnitude >> 64)}}, exponent, is_negative};
}

tm_exact tm_exact_from_integer(wide_integer value, int exponent) {
    return from_natural(value < 0 ? -(wide_natural)value : (wide_natural)value, exponent, value < 0);
}

tm_exact tm_exact_from(long double value) {
    if (!isfinite(value))
        return (tm_exact){.special = (float)value};
    int exponent;
    const long double fraction = frexpl(fabsl(value), &exponent);
    return from_natural((uint64_t)(fraction * 0x1p64L), exponent - 64, value < 0);
}

/* All that matters of an operand when the result is infinite or NaN. */
static float stand_in(const tm_exact *a) {
    return a->special != 0 ? a->special : tm_exact_width(a) == 0 ? 0.0F : a->is_negative ? -1.0F : 1.0F;
}

tm_exact tm_exact_sum(tm_exact a, tm_exact b) {
    if (a.special != 0 || b.special != 0)
        return tm_exact_from(a.special + b.special);
    if (tm_exact_width(&a) == 0 || tm_exact_width(&b) == 0)
        return tm_exact_width(&a) ? a : b;
    const int exponent = (int)tm_max(tm_min(a.exponent, b.exponent), tm_max(end_of(&a), end_of(&b)) - WIDEST);
    a = with_exponent(&a, exponent);
    b = with_exponent(&b, exponent);
    const tm_exact *larger = is_less(&a.magnitude, &b.magnitude) ? &b : &a, *smaller = larger == &a ? &b : &a;
    return (tm_exact){add(&larger->magnitude, &smaller->magnitude, a.is_negative != b.is_negative), exponent,
                      larger->is_negative};
}

tm_exact tm_exact_difference(tm_exact a, tm_exact b) {
    b.is_negative = !b.is_negative;
    b.special = -b.special;
    return tm_exact_sum(a, b);
}

tm_exact tm_exact_product(tm_exact a, tm_exact b) {
    if (a.special != 0 || b.special != 0)
        return tm_exact_from(stand_in(&a) * stand_in(&b));
    tm_exact result = {.exponent = a.exponent + b.exponent, .is_negative = a.is_negative != b.is_negative};
    for (int i = 0; i < TM_EXACT_LIMBS; i++) {
        wide_natural carry = 0;
        for (int j = 0; a.magnitude.limbs[i] && i + j < TM_EXACT_LIMBS; j++, carry >>= 64) {
            carry +=
                (wide_natural)a.magnitude.limbs[i] * b.magnitude.limbs[j] + result.magnitude.limbs[i + j];
            result.magnitude.limbs[i + j] = (uint64_t)carry;
        }
    }
    return result;
}

tm_exact tm_exact_quotient(tm_exact a, tm_exact b) {
    if (a.special != 0 || b.special != 0 || tm_exact_width(&b) == 0)
        return tm_exact_from(stand_in(&a) / stand_in(&b));
    a = with_exponent(&a, end_of(&a) - WIDEST);
    b = with_exponent(&b, end_of(&b) - WIDEST);
    tm_natural rest = a.magnitude;
    wide_natural quotient = 0;
    for (int bit = 0; bit < QUOTIENT_BITS; bit++) {
        const bool fits = !is_less(&rest, &b.magnitude);
        quotient = quotient << 1 | fits;
        if (fits)
            rest = add(&rest, &b.magnitude, true);
        rest = add(&rest, &rest, false);
    }
    return from_natural(quotient | (width_of(&rest) > 0), a.exponent - b.exponent - (QUOTIENT_BITS - 1),
                        a.is_negative != b.is_negative);
}

tm_exact tm_exact_root(tm_exact a) {
    if (a.special != 0)
        return a;
    const int exponent = (end_of(&a) - SQUARE_BITS) & ~1;
    const tm_natural cut = shift_down(&a.magnitude, exponent - a.exponent);
    const wide_natural square = (wide_natural)cut.limbs[1] << 64 | cut.limbs[0];
    uint64_t root = 0;
    for (uint64_t bit = (uint64_t)1 << 63; bit; bit >>= 1)
        root |= (wide_natural)(root | bit) * (root | bit) <= square ? bit : 0;
    const bool is_cut =
        (wide_natural)root * root < square || has_bits_below(&a.magnitude, exponent - a.exponent);
    return from_natural(root | is_cut, exponent / 2, false);
}

/* The nearest multiple of 2^exponent. */
static tm_exact round_to(const tm_exact *a, int exponent) {
    if (a->special != 0 || a->exponent >= exponent)
        return *a;
    const int cut = exponent - a->exponent;
    const tm_natural halves = shift_down(&a->magnitude, cut - 1), whole = shift_down(&halves, 1);
    const bool goes_up =
        halves.limbs[0] & 1 && (whole.limbs[0] & 1 || has_bits_below(&a->magnitude, cut - 1));
    return (tm_exact){add(&whole, &(tm_natural){{goes_up}}, false), exponent, a->is_negative};
}

tm_exact tm_round_to_integer(tm_exact a) {
    return round_to(&a, 0);
}

tm_exact tm_round_to_53_bits(tm_exact a) {
    return round_to(&a, end_of(&a) - 53);
}

long double tm_exact_value(tm_exact a) {
    if (a.special != 0)
        return isnan(a.special) ? NAN : a.special;
    a = with_exponent(&a, end_of(&a) - 64);
    const long double magnitude = ldexpl((long double)a.magnitude.limbs[0], a.exponent);
    return a.is_negative && magnitude > 0 ? -magnitude : magnitude;
}
