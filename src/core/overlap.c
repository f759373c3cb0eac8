/* Count each view's bytes from its lowest, and the second view's backwards. Then the two share a byte if, and
 * only if, some sum of their strides, each taken up to its axis's length, gives the distance from the first
 * view's lowest byte to the second's highest. This file looks for such a sum. */
#include "overlap.h"

#include "arithmetic.h"
#include "error.h"

#include <inttypes.h>

enum { MOST_TRIES = 1 << 14 }; /* two slices of one array need at most two tries at each of eight axes */

__extension__ typedef unsigned __int128 wide;

/* A stride that may be taken 0 to `most` times. Two spans together stay below 2^64. */
typedef struct {
    uint64_t stride, most;
} term;

/* By rising stride, and no two alike. */
typedef struct {
    int count;
    term at[2 * TM_MAX_RANK + 1];
} term_list;

static void add_term(term_list *terms, uint64_t stride, uint64_t most) {
    if (stride == 0 || most == 0)
        return;
    int place = 0;
    while (place < terms->count && terms->at[place].stride < stride)
        place++;
    if (place < terms->count && terms->at[place].stride == stride) {
        terms->at[place].most += most;
        return;
    }
    for (int i = terms->count++; i > place; i--)
        terms->at[i] = terms->at[i - 1];
    terms->at[place] = (term){stride, most};
}

static void add_axes(term_list *terms, const tm_view *view) {
    for (int axis = view->rank - 1; axis >= 0; axis--)
        add_term(terms, (uint64_t)tm_abs(view->strides[axis]), (uint64_t)view->shape[axis] - 1);
}

static uint64_t common_divisor(uint64_t a, uint64_t b) {
    return b == 0 ? a : common_divisor(b, a % b);
}

/* The x below the modulus for which value * x leaves 1. The two have no common divisor. */
static uint64_t inverse_modulo(uint64_t value, uint64_t modulus) {
    value %= modulus;
    if (value <= 1)
        return value;
    return (uint64_t)((1 + (wide)modulus * (value - inverse_modulo(modulus, value))) / value);
}

static bool pair_gives(term small, term large, uint64_t sum) {
    uint64_t divisor = common_divisor(large.stride, small.stride), period = small.stride / divisor;
    if (sum % divisor != 0)
        return false;
    /* Steps of the large stride that leave a multiple of the small one recur with this period. */
    uint64_t phase =
        (uint64_t)((wide)(sum / divisor) * inverse_modulo(large.stride / divisor, period) % period);
    uint64_t most = sum / large.stride < large.most ? sum / large.stride : large.most;
    return most >= phase &&
           sum - (most - (most - phase) % period) * large.stride <= small.stride * small.most;
}

/* A division of terms into small and large ones. The large ones give multiples of `unit`, so the small ones
 * must give `first`, or one of the few values that follow it at that distance. */
typedef struct {
    int small_count;
    uint64_t unit, first, choices;
} division;

static division divide_terms(const term *terms, int count, uint64_t sum) {
    uint64_t small_reach = 0, large_reach = 0, unit = 0;
    for (int i = 0; i < count; i++)
        small_reach += terms[i].stride * terms[i].most;
    division best = {.choices = UINT64_MAX};
    for (int i = count - 1; i > 0 && best.choices > 0; i--) {
        small_reach -= terms[i].stride * terms[i].most;
        large_reach += terms[i].stride * terms[i].most;
        unit = common_divisor(unit, terms[i].stride);
        /* NOLINTBEGIN(clang-analyzer-core.DivideZero): no term has stride 0 */
        uint64_t first = sum > large_reach ? sum - large_reach : sum % unit;
        uint64_t last = sum < small_reach ? sum : small_reach;
        uint64_t choices = first > last ? 0 : (last - first) / unit + 1;
        /* NOLINTEND(clang-analyzer-core.DivideZero) */
        if (choices < best.choices)
            best = (division){i, unit, first, choices};
    }
    return best;
}

/* Also true once the tries have run out. */
static bool may_give(const term *terms, int count, uint64_t sum, int *tries) {
    if (count <= 1)
        return sum == 0 || (count == 1 && sum % terms->stride == 0 && sum / terms->stride <= terms->most);
    if (count == 2)
        return pair_gives(terms[0], terms[1], sum);
    const division d = divide_terms(terms, count, sum);
    for (uint64_t i = 0, small = d.first; i < d.choices; i++, small += d.unit)
        if (--*tries < 0 || (may_give(terms, d.small_count, small, tries) &&
                             may_give(terms + d.small_count, count - d.small_count, sum - small, tries)))
            return true;
    return false;
}

static uintptr_t address_at(const tm_view *view, int64_t offset) {
    return (uintptr_t)view->data + (uintptr_t)offset;
}

tm_overlap tm_find_overlap(const tm_view *a, const tm_view *b) {
    if (a->count == 0 || b->count == 0 || address_at(a, a->low) >= address_at(b, b->high) ||
        address_at(b, b->low) >= address_at(a, a->high))
        return TM_APART;
    term_list terms;
    terms.count = 0;
    add_term(&terms, 1, (uint64_t)(a->element_size + b->element_size - 2));
    add_axes(&terms, a);
    add_axes(&terms, b);
    int tries = MOST_TRIES;
    if (!may_give(terms.at, terms.count, address_at(b, b->high - 1) - address_at(a, a->low), &tries))
        return TM_APART;
    return tries < 0 ? TM_TOO_INTRICATE : TM_SHARES_A_BYTE;
}

tm_status tm_check_apart(const char *function, const tm_view *output, const tm_view *other) {
    tm_overlap overlap = tm_find_overlap(output, other);
    if (overlap == TM_APART)
        return TM_OK;
    return TM_INVALID(function,
                      "%s (bytes %#" PRIxPTR " to %#" PRIxPTR ") %s %s (bytes %#" PRIxPTR " to %#" PRIxPTR
                      "), but an output may share no byte with another tensor%s",
                      output->name, address_at(output, output->low), address_at(output, output->high - 1),
                      overlap == TM_SHARES_A_BYTE ? "overlaps" : "may overlap", other->name,
                      address_at(other, other->low), address_at(other, other->high - 1),
                      overlap == TM_SHARES_A_BYTE ? "" : ", and their strides are too intricate to tell");
}

tm_status tm_check_no_self_overlap(const char *function, const tm_view *output) {
    if (output->count == 0)
        return TM_OK;
    int order[TM_MAX_RANK], count = 0; /* the axes longer than 1, by rising |stride| */
    for (int axis = output->rank - 1; axis >= 0; axis--) {
        if (output->shape[axis] == 1)
            continue;
        int place = count++;
        for (; place > 0 && tm_abs(output->strides[order[place - 1]]) > tm_abs(output->strides[axis]);
             place--)
            order[place] = order[place - 1];
        order[place] = axis;
    }
    int64_t span = output->element_size;
    for (int i = 0; i < count; i++) {
        int64_t size = output->shape[order[i]], stride = output->strides[order[i]];
        if (tm_abs(stride) < span)
            return TM_INVALID(function,
                              "%s overlaps itself: an axis of size %" PRId64 " has stride %" PRId64
                              ", but must step at least %" PRId64 ", past the axes with smaller strides",
                              output->name, size, stride / output->element_size, span / output->element_size);
        span += tm_abs(stride) * (size - 1);
    }
    return TM_OK;
}
