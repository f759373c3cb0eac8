#include "dtype.h"

static const struct {
    const char *name;
    size_t size;
} dtypes[] = {
    [TM_F16] = {"F16", 2}, [TM_BF16] = {"BF16", 2},  [TM_F32] = {"F32", 4},   [TM_F64] = {"F64", 8},
    [TM_I8] = {"I8", 1},   [TM_I16] = {"I16", 2},    [TM_I32] = {"I32", 4},   [TM_I64] = {"I64", 8},
    [TM_U8] = {"U8", 1},   [TM_U16] = {"U16", 2},    [TM_U32] = {"U32", 4},   [TM_U64] = {"U64", 8},
    [TM_C64] = {"C64", 8}, [TM_C128] = {"C128", 16}, [TM_BOOL] = {"BOOL", 1},
};

size_t tm_dtype_size(tm_dtype dtype) {
    return dtype >= TM_F16 && dtype <= TM_BOOL ? dtypes[dtype].size : 0;
}

const char *tm_dtype_name(tm_dtype dtype) {
    return dtypes[dtype].name;
}
