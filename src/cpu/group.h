/* Walks the elements of one group that are present, a piece at a time. */
#pragma once

#include "core/reduction.h"

/* Terms that are summed plainly before they join a compensated sum: the error stays below 2^-58 S. */
enum { TM_PIECE_LENGTH = 64 };

/* The reduced axes, as rows along the last of them. */
typedef struct {
    const tm_reduction *reduction;
    int64_t index[TM_MAX_RANK]; /* of the group; 0 on the reduced axes */
    int64_t length, row_length;
    int64_t row_shape[TM_MAX_RANK]; /* 1 on all but the outer reduced axes */
    int row_axis;
    int64_t first_entry;  /* of a segment, which is one row */
    const tm_view *order; /* from its entries to places in the row, or NULL */
} tm_group_walk;

typedef struct {
    long double x, weight; /* x's real part; the weight is NaN if it was negative */
    const char *x_bytes, *second_bytes;
    int64_t position;
} tm_element;

typedef struct {
    int count;
    tm_element at[TM_PIECE_LENGTH];
    int64_t passed, along, row[TM_MAX_RANK];
} tm_piece;

/* Starts at the first group. */
tm_group_walk tm_walk_groups(const tm_reduction *reduction);

tm_piece *tm_first_piece(tm_piece *piece);

/* False at the group's end. A piece may be empty. */
bool tm_next_piece(const tm_group_walk *group, tm_piece *piece);

int64_t tm_count_present(const tm_group_walk *group);

/* Part 0 of a complex element of x's type is its real part. A real element has 0 as part 1. */
long double tm_part_of(const tm_group_walk *group, const char *element, int part);

/* The same for the second input, or 0 if there is none. */
long double tm_z_of(const tm_group_walk *group, const tm_element *e, int part);

/* Writes each of the group's statistics at that index of its output. */
void tm_write_outputs(const tm_group_walk *group, const int64_t *index);

/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments name variables */
#define TM_FOR_PIECES(group, piece)                                                                          \
    for (tm_piece piece##_storage, *piece = tm_first_piece(&piece##_storage); tm_next_piece(group, piece);)
#define TM_FOR_ELEMENTS(piece, e)                                                                            \
    for (const tm_element *e = (piece)->at; e < (piece)->at + (piece)->count; e++)
/* NOLINTEND(bugprone-macro-parentheses) */
