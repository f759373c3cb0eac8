#include "banks.h"

enum {
    USUAL_STEP = 256,    /* between lanes: its swizzle suits the most tiles of the sweep */
    LONGEST_STEP = 4096, /* a tile holds few longer ones */
    LEFT_PERCENT = 70,   /* of the turns, that a swizzle may leave and still pay for its own pass */
};

/* The division may round up for a long axis, which a sample can bear. */
void tm_step_lanes(const tm_axes *axes, tm_lanes indices, tm_lanes *addresses) {
    for (const tm_axis *axis = axes->axis; axis < axes->axis + axes->rank; axis++) {
        uint16_t size = (uint16_t)axis->size, stride = (uint16_t)axis->source;
        uint16_t inverse = (uint16_t)(UINT16_MAX / axis->size + 1);
        for (int lane = 0; lane < TM_WARP_THREADS; lane++) {
            uint16_t quotient = (uint16_t)((uint32_t)indices.at[lane] * inverse >> 16);
            uint16_t steps = (uint16_t)(indices.at[lane] - quotient * size);
            addresses->at[lane] = (uint16_t)(addresses->at[lane] + (uint16_t)((uint32_t)steps * stride));
            indices.at[lane] = quotient;
        }
    }
}

/* Lanes that share a word take one turn. They come one after another, so a bank's last word is enough. */
int tm_count_turns(int element_size, const tm_lanes *addresses, tm_swizzle swizzle) {
    int word_shift = tm_short_shift(tm_floor_log2(tm_max(element_size, TM_BANK_BYTES)));
    tm_lanes words, last_word = {0};
    for (int lane = 0; lane < TM_WARP_THREADS; lane++) {
        uint16_t address = addresses->at[lane], key = (uint16_t)(address >> tm_short_shift(swizzle.shift));
        uint16_t swizzled = (uint16_t)(address ^ (key & swizzle.mask));
        words.at[lane] = (uint16_t)(swizzled >> word_shift | 0x8000); /* never 0 */
    }
    if (element_size > TM_BANK_BYTES)
        return tm_count_wide_turns(element_size, &words);
    uint8_t turns[TM_WARP_THREADS] = {0}, most = 0;
    for (int lane = 0; lane < TM_WARP_THREADS; lane++) {
        unsigned bank = words.at[lane] % (TM_BANK_ROW_BYTES / TM_BANK_BYTES);
        turns[bank] = (uint8_t)(turns[bank] + (last_word.at[bank] != words.at[lane]));
        last_word.at[bank] = words.at[lane];
    }
    for (int bank = 0; bank < TM_WARP_THREADS; bank++)
        most = turns[bank] > most ? turns[bank] : most;
    return most;
}

int tm_count_wide_turns(int entry_bytes, const tm_lanes *entries) {
    const int together = TM_BANK_ROW_BYTES / entry_bytes;
    int total = 0;
    for (const uint16_t *first = entries->at; first < entries->at + TM_WARP_THREADS; first += together) {
        int turns[TM_WARP_THREADS / 2] = {0}, last[TM_WARP_THREADS / 2] = {0}, most = 0;
        for (const uint16_t *entry = first; entry < first + together; entry++) {
            int bank = *entry & (together - 1);
            turns[bank] += turns[bank] == 0 || last[bank] != *entry;
            last[bank] = *entry;
            most = turns[bank] > most ? turns[bank] : most;
        }
        total += most;
    }
    return total;
}

/* The lowest address bit in which the lanes of a team differ. */
static int64_t lane_step(const tm_lanes *addresses, int team) {
    int bits = 0;
    for (int lane = 0; lane < team; lane++)
        bits |= addresses->at[lane] ^ addresses->at[0];
    return tm_max(tm_alignment(bits, LONGEST_STEP), TM_BANK_ROW_BYTES);
}

/* Take bytes, 8 for each lane, down a column whose pitch is 48. Lanes are 384 = 3 * 128 bytes apart, so all
 * meet on one bank. Address bits 7 to 11 tell them apart, and the swizzle puts those onto bits 2 to 6. Lanes
 * that step unevenly get a second try, with other bits. */
tm_swizzle tm_choose_swizzle(int element_size, int affordable_turns, int team, const tm_lanes *addresses) {
    tm_swizzle best = {0};
    if (affordable_turns >= TM_WARP_THREADS)
        return best;
    int turns = tm_count_turns(element_size, addresses, best);
    int to_beat = turns * LEFT_PERCENT / 100 + 1;
    int word = (int)tm_max(element_size, TM_BANK_BYTES);
    int64_t step = lane_step(addresses, team);
    for (int tries = 0; tries < 2 && turns > affordable_turns; tries++) {
        tm_swizzle swizzle = {tm_floor_log2(step) - tm_floor_log2(word), TM_BANK_ROW_BYTES - word};
        turns = tm_count_turns(element_size, addresses, swizzle);
        if (turns < to_beat) {
            to_beat = turns;
            best = swizzle;
        }
        step = step == USUAL_STEP ? 4 * USUAL_STEP : USUAL_STEP;
    }
    return best;
}
