#include "banks.h"

#include "arithmetic.h"

enum { LONGEST_STEP = 4096 }; /* between lanes, that a swizzle is tried for: a tile holds few longer ones */

/* Lanes that share a word take one turn. They come one after another, so a bank's last word is enough. */
static int count_turns(int element_size, const int32_t *addresses, tm_swizzle swizzle) {
    int shift = tm_floor_log2(tm_max(element_size, TM_BANK_BYTES));
    uint16_t last_word[TM_WARP_THREADS] = {0};
    uint8_t turns[TM_WARP_THREADS] = {0}, most = 0;
    for (int lane = 0; lane < TM_WARP_THREADS; lane++) {
        int32_t address = addresses[lane] ^ (addresses[lane] >> swizzle.shift & swizzle.mask);
        uint16_t word = (uint16_t)(address >> shift | 0x8000); /* never 0 */
        int bank = (address & (TM_BANK_ROW_BYTES - 1)) >> shift;
        turns[bank] = (uint8_t)(turns[bank] + (last_word[bank] != word));
        last_word[bank] = word;
    }
    for (int bank = 0; bank < TM_WARP_THREADS; bank++)
        most = turns[bank] > most ? turns[bank] : most;
    return most;
}

int tm_count_turns(int element_size, const int32_t address[TM_WARP_THREADS]) {
    return count_turns(element_size, address, (tm_swizzle){0});
}

static int count_all_turns(const tm_warp_reads *reads, tm_swizzle swizzle) {
    int turns = 0;
    for (int first = 0; first < TM_SAMPLED_READS * TM_WARP_THREADS; first += TM_WARP_THREADS)
        turns += count_turns(reads->element_size, reads->address + first, swizzle);
    return turns;
}

/* Take bytes, 8 for each lane, down a column whose pitch is 48. Lanes are 384 = 3 * 128 bytes apart, so all
 * meet on one bank. Address bits 7 to 11 tell them apart, and the swizzle puts those onto bits 2 to 6. */
tm_swizzle tm_choose_swizzle(const tm_tuning *tuning, const tm_warp_reads *reads) {
    int word = (int)tm_max(reads->element_size, TM_BANK_BYTES),
        plain = count_all_turns(reads, (tm_swizzle){0});
    int enough = TM_SAMPLED_READS * tm_affordable_turns(tuning, reads->element_size);
    int fewest = plain * tuning->packed_swizzle_percent / 100 + 1;
    tm_swizzle best = {0};
    for (int step = TM_BANK_ROW_BYTES; plain > enough && step <= LONGEST_STEP; step *= 2) {
        tm_swizzle swizzle = {tm_floor_log2(step / word), TM_BANK_ROW_BYTES - word};
        int turns = count_all_turns(reads, swizzle);
        if (turns < fewest) {
            fewest = turns;
            best = swizzle;
        }
        if (turns <= TM_SAMPLED_READS * word / TM_BANK_BYTES)
            break;
    }
    return best;
}
