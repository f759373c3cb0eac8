/* Work that is still under way when the next kernel starts, as a caller's dependent launches may be. */
#pragma once

#include <tensormath/tensormath.h>

typedef struct {
    char *data;
    int64_t bytes;
} memory_block;

typedef struct {
    int count;
    memory_block at[16];
} memory_list;

/* Spoils the memory, lets the next kernel start, and mends it a while later. A kernel that does not wait
 * reads spoilt inputs, or has its outputs spoilt. */
void spoil_for_a_while(tm_context *context, memory_list memory);
