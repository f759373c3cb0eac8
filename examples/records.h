/* Summaries kept as an array of structs, which travels as plain bytes. */
#pragma once

#include <tensormath/tensormath.h>

enum { CHANNELS = 3 };

typedef struct {
    int64_t count;
    double mean, variance;
} record;

/* One field of records[parts][CHANNELS], as a tensor. */
#define RECORD_FIELD(records, parts, field, type)                                                            \
    (&(tm_tensor){.data = &(records)->field,                                                                 \
                  .dtype = (type),                                                                           \
                  .rank = 2,                                                                                 \
                  .shape = (int64_t[]){parts, CHANNELS},                                                     \
                  .strides = (int64_t[]){CHANNELS * sizeof(record) / 8, sizeof(record) / 8}})

#define RECORDS(records, parts)                                                                              \
    TM_SUMMARY(.count = RECORD_FIELD(records, parts, count, TM_I64),                                         \
               .mean = RECORD_FIELD(records, parts, mean, TM_F64),                                           \
               .variance = RECORD_FIELD(records, parts, variance, TM_F64))
