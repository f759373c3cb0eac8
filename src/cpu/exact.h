/* Binary numbers of any exponent, in integer arithmetic. Nothing is rounded until the caller asks.
 *
 * A result that no integer of this width holds, such as a quotient, is cut short with its last bit set. That
 * bit stands for all that was cut, so rounding the result gives what rounding the true value would. Such a
 * result must be rounded before it is used again. */
#pragma once

#include "element.h"

#include <stdbool.h>

enum { TM_EXACT_LIMBS = 8 };

typedef struct {
    uint64_t limbs[TM_EXACT_LIMBS]; /* lowest first */
} tm_natural;

/* magnitude * 2^exponent, with a sign. */
typedef struct {
    tm_natural magnitude;
    int exponent;
    bool is_negative;
    float special; /* 0, or the infinity or NaN that the number is instead */
} tm_exact;

tm_exact tm_exact_from(long double value);
tm_exact tm_exact_from_integer(wide_integer value, int exponent);

/* Operands have up to 500 bits, and those of a product up to 500 together. */
tm_exact tm_exact_sum(tm_exact a, tm_exact b);
tm_exact tm_exact_difference(tm_exact a, tm_exact b);
tm_exact tm_exact_product(tm_exact a, tm_exact b);

/* To 72 bits or more. */
tm_exact tm_exact_quotient(tm_exact a, tm_exact b);

/* To 60 bits or more, of a number that is not negative. */
tm_exact tm_exact_root(tm_exact a);

/* Both round to nearest, and ties to even. The second keeps a double's 53 bits, but not its range. */
tm_exact tm_round_to_integer(tm_exact a);
tm_exact tm_round_to_53_bits(tm_exact a);

/* The bits of the magnitude, up to its highest 1. */
int tm_exact_width(const tm_exact *a);

/* Cut short to 64 bits, so that tm_write_element rounds it correctly. Zero and NaN are positive. */
long double tm_exact_value(tm_exact a);
