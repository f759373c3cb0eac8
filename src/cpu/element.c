#include "element.h"

#include <math.h>

float tm_f16_value(uint16_t bits) {
    int exponent = bits >> 10 & 31, fraction = bits & 1023;
    float magnitude;
    if (exponent == 31)
        magnitude = fraction ? NAN : INFINITY;
    else if (exponent == 0)
        magnitude = (float)fraction * 0x1p-24F;
    else
        magnitude = (float)(1024 + fraction) * 0x1p-25F * (float)(1 << exponent);
    return bits >> 15 ? -magnitude : magnitude;
}

/* The nearest 16-bit float with that many fraction bits, ties to even. */
static uint16_t round_to_16_bits(long double value, int fraction_bits) {
    int bias = (1 << (14 - fraction_bits)) - 1, infinity = (2 * bias + 1) << fraction_bits;
    int sign = signbit(value) ? 0x8000 : 0;
    if (isnan(value))
        return (uint16_t)(infinity | 1 << (fraction_bits - 1));
    int exponent = value == 0 ? -bias : ilogbl(value);
    if (exponent > bias)
        return (uint16_t)(sign | infinity);
    if (exponent < 1 - bias)
        exponent = 1 - bias;
    /* The leading 1 of the significand, and any carry from rounding, add into the exponent field. */
    int significand = (int)rintl(ldexpl(fabsl(value), fraction_bits - exponent));
    return (uint16_t)(sign | (((exponent + bias - 1) << fraction_bits) + significand));
}

static long double clamp(long double value, long double low, long double high) {
    return value < low ? low : value > high ? high : value;
}

#define WRITE_AS(type, value) memcpy(element, &(type){(type)(value)}, sizeof(type))

void tm_write_element(tm_dtype dtype, void *element, long double value) {
    switch (dtype) {
    case TM_F16: WRITE_AS(uint16_t, round_to_16_bits(value, 10)); break;
    case TM_BF16: WRITE_AS(uint16_t, round_to_16_bits(value, 7)); break;
    case TM_F32: WRITE_AS(float, value); break;
    case TM_F64: WRITE_AS(double, value); break;
    case TM_U8: WRITE_AS(uint8_t, clamp(value, 0, UINT8_MAX)); break;
    case TM_I8: WRITE_AS(int8_t, clamp(value, INT8_MIN, INT8_MAX)); break;
    case TM_I16: WRITE_AS(int16_t, clamp(value, INT16_MIN, INT16_MAX)); break;
    case TM_U16: WRITE_AS(uint16_t, clamp(value, 0, UINT16_MAX)); break;
    case TM_I32: WRITE_AS(int32_t, clamp(value, INT32_MIN, INT32_MAX)); break;
    case TM_U32: WRITE_AS(uint32_t, clamp(value, 0, UINT32_MAX)); break;
    case TM_U64: WRITE_AS(uint64_t, clamp(value, 0, UINT64_MAX)); break;
    case TM_BOOL: WRITE_AS(uint8_t, clamp(value, 0, 1)); break;
    default: WRITE_AS(int64_t, clamp(value, INT64_MIN, INT64_MAX)); break;
    }
}

void tm_write_wrapped(tm_dtype dtype, void *element, uint64_t value) {
    if (dtype == TM_I32)
        WRITE_AS(uint32_t, value);
    else
        WRITE_AS(uint64_t, value);
}
