/* Reads and writes one element as a long double, which holds every value of every real type. */
#pragma once

#include <assert.h>
#include <float.h>
#include <string.h>
#include <tensormath/tensormath.h>

static_assert(LDBL_MANT_DIG >= 64, "the reference needs a long double that holds any 64-bit integer");

float tm_f16_value(uint16_t bits);

#define TM_RETURN_AS(type, element)                                                                          \
    do {                                                                                                     \
        type value;                                                                                          \
        memcpy(&value, element, sizeof value);                                                               \
        return value;                                                                                        \
    } while (0)

static inline uint16_t tm_read_bits16(const void *element) {
    TM_RETURN_AS(uint16_t, element);
}

/* A U64 comes modulo 2^64. */
static inline int64_t tm_read_integer(tm_dtype dtype, const void *element) {
    switch (dtype) {
    case TM_U8: TM_RETURN_AS(uint8_t, element);
    case TM_I8: TM_RETURN_AS(int8_t, element); /* NOLINT(bugprone-signed-char-misuse) */
    case TM_I16: TM_RETURN_AS(int16_t, element);
    case TM_U16: TM_RETURN_AS(uint16_t, element);
    case TM_I32: TM_RETURN_AS(int32_t, element);
    case TM_U32: TM_RETURN_AS(uint32_t, element);
    case TM_BOOL: return *(const char *)element != 0;
    default: TM_RETURN_AS(int64_t, element);
    }
}

__extension__ typedef __int128 wide_integer;
__extension__ typedef unsigned __int128 wide_natural;

static inline wide_integer read_wide_integer(tm_dtype dtype, const void *element) {
    int64_t value = tm_read_integer(dtype, element);
    return dtype == TM_U64 ? (wide_integer)(uint64_t)value : value;
}

static inline long double tm_read_element(tm_dtype dtype, const void *element) {
    switch (dtype) {
    case TM_F16: return tm_f16_value(tm_read_bits16(element));
    case TM_BF16: TM_RETURN_AS(float, &(uint32_t){(uint32_t)tm_read_bits16(element) << 16});
    case TM_F32: TM_RETURN_AS(float, element);
    case TM_F64: TM_RETURN_AS(double, element);
    case TM_U64: TM_RETURN_AS(uint64_t, element);
    default: return (long double)tm_read_integer(dtype, element);
    }
}

/* Rounds to the nearest value of a floating type. An integer type saturates at its limits. */
void tm_write_element(tm_dtype dtype, void *element, long double value);

/* Writes I32, I64 or U64, modulo its range. */
void tm_write_wrapped(tm_dtype dtype, void *element, uint64_t value);
