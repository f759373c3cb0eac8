/* Totals: sums that do not depend on the order of their terms. docs/totals.md defines them and their format.
 */
#pragma once

#include "core/reduction.h"
#include "core/total_format.h"
#include "exact.h"

typedef struct {
    int depth; /* the number of bins kept */
    int top;   /* the highest bin that a term reaches */
    bool is_floating, is_weighted;
    float special;                   /* the sum of the terms that are not finite */
    wide_natural sums[TM_MOST_BINS]; /* of the digits in bins top, top - 1, ...; two's complement */
} tm_total;

tm_total tm_start_total(int depth, bool is_floating);

/* The term has up to 128 bits. */
void tm_add_term(tm_total *total, tm_exact term);

/* Which bins a join drops follows the depth, so two depths would make the order of the joins matter. */
bool tm_can_join_totals(const tm_total *a, const tm_total *b);
void tm_join_totals(tm_total *total, tm_total part);

tm_exact tm_total_value(const tm_total *total);

/* The value of a total of integers, modulo 2^64. */
uint64_t tm_wrapped_total(const tm_total *total);

/* `first` is the record's first word in the tensor `words`. */
void tm_store_total(const tm_total *total, const tm_view *words, char *first);

/* Stores a record that no merge accepts. */
void tm_store_no_total(const tm_view *words, char *first);

/* False if the record is no total that this release reads. */
bool tm_load_total(const tm_view *words, const char *first, tm_total *total);
