#include "reader_cost.h"

#include "drafts.h"

#include <math.h>

/* A reader's instructions, fitted together with the figures in tile_cost.c. */
enum {
    PASS_INSTRUCTIONS = 40,
    DRAFTED_PASS_INSTRUCTIONS = 125,
    SHORT_PASS_INSTRUCTIONS = 56,
    PIECE_INSTRUCTIONS = 10,  /* for short groups, of which a piece may take any number of passes */
    STRAND_INSTRUCTIONS = 30, /* twice as many for an operator that selects */
    DRAFTED_STRAND_INSTRUCTIONS = 45,
    RUN_INSTRUCTIONS = 18,     /* twice as many for a heavy operator */
    ELEMENT_INSTRUCTIONS = 2,  /* likewise */
    INPUT_INSTRUCTIONS = 2,    /* for an element; twice as many for a mask or weights */
    JOB_INSTRUCTIONS = 49,     /* to start and settle a state; twice as many for a heavy operator */
    OUTPUT_INSTRUCTIONS = 44,  /* half as many for a short group */
    AXIS_INSTRUCTIONS = 8,     /* to find short groups along it, */
    DIVISION_INSTRUCTIONS = 4, /* and for each of them */
    FOLD_INSTRUCTIONS = 6,     /* for a byte of a partial, with the wait at the barriers */
    IDLE_PERCENT = 45,         /* of a busy thread's cost, as it hides no latency */
};

/* Measured with 512 and 768 readers on a multiprocessor. */
static double instruction_rate(int64_t readers) {
    return 4.3 + (5.2 - 4.3) * (double)(readers - 512) / (768 - 512);
}

void tm_price_readers(tm_tile_search *s) {
    const tm_operator *op = s->problem->op;
    const bool selects = op->traits & TM_SELECTS, is_heavy = op->traits & TM_HEAVY;
    s->instruction_rate = instruction_rate(s->blocks * s->readers);
    s->run_length = s->drafts ? TM_DRAFT_UNROLL : TM_PIPELINED_RUN(*op);
    s->pass_instructions = s->drafts ? DRAFTED_PASS_INSTRUCTIONS : PASS_INSTRUCTIONS;
    s->strand_instructions = s->drafts ? DRAFTED_STRAND_INSTRUCTIONS : STRAND_INSTRUCTIONS << selects;
    s->run_instructions = RUN_INSTRUCTIONS << is_heavy;
    s->job_instructions = JOB_INSTRUCTIONS << is_heavy;
    s->element_instructions = ELEMENT_INSTRUCTIONS << is_heavy;
    for (int i = 0; i < s->problem->layout.input_count; i++)
        if (tm_is_read_throughout(s->problem, s->walked, i))
            s->element_instructions += INPUT_INSTRUCTIONS << (selects && i > 0);
}

double tm_cost_of_folding(const tm_tile_search *s) {
    return (double)(s->readers * FOLD_INSTRUCTIONS * s->problem->op->partial_bytes) / s->instruction_rate;
}

/* The runs are those of add_runs in strands.cuh. */
static uint32_t instructions_for_strand(const tm_tile_search *s, uint32_t length, uint32_t lanes) {
    const uint32_t run = (uint32_t)s->run_length, reach = length / lanes, most = (length + lanes - 1) / lanes;
    if (s->drafts)
        return (uint32_t)s->strand_instructions + most * (uint32_t)s->element_instructions;
    const uint32_t runs =
        reach < run ? 0 : (reach + run - (uint32_t)TM_LEAST_LONG_RUN(*s->problem->op)) / run;
    uint32_t elements = runs * run, tails = 0;
    for (uint32_t turn = elements; turn < most; tails++) {
        const bool is_double = run > 2 * TM_PIPELINED_TAIL && tm_min(reach, most - turn) > TM_PIPELINED_TAIL;
        elements += (uint32_t)TM_PIPELINED_TAIL << is_double;
        turn += (uint32_t)tm_min(reach, TM_PIPELINED_TAIL << is_double);
    }
    return (uint32_t)s->strand_instructions + (runs + tails) * (uint32_t)s->run_instructions +
           elements * (uint32_t)s->element_instructions;
}

/* Warps that take lone groups go on to the next piece if this one has none for them. */
static double cost_of_threads(const tm_tile_search *s, int64_t threads, bool takes_lone_groups) {
    const int64_t busy = tm_round_up(threads, TM_WARP_THREADS), idle = tm_max(s->readers - busy, 0);
    return (double)busy + (double)idle * (takes_lone_groups ? IDLE_PERCENT / 2 : IDLE_PERCENT) / 100;
}

/* Of a thread, to add its few short groups. Unless they are drafted, their runs are whole, and each element
 * needs an address. */
static int64_t instructions_for_short_groups(const tm_tile_search *s) {
    const int64_t length = s->problem->layout.length, quads = tm_ceil_div(length, TM_PIPELINED_TAIL);
    const int64_t group = s->drafts ? length * s->element_instructions
                                    : quads * TM_PIPELINED_TAIL * (s->element_instructions + s->input_count);
    return SHORT_PASS_INSTRUCTIONS + quads * s->run_instructions + s->groups_each * group;
}

/* For a piece. */
static double count_short_instructions(const tm_tile_search *s, tm_tile_counts counts) {
    return cost_of_threads(s, tm_ceil_div(counts.groups, s->groups_each), true) *
               (double)instructions_for_short_groups(s) +
           (double)(counts.groups * s->problem->output_count * OUTPUT_INSTRUCTIONS) / 2 +
           (double)(s->readers * PIECE_INSTRUCTIONS);
}

/* A warp that is last to end holds up the tile's buffer, so the others count as idle until then. */
double tm_cost_of_rounds(const tm_tile_search *s, int64_t groups, int rank, int64_t rounds) {
    const tm_reduce_problem *problem = s->problem;
    const int64_t each = s->groups_each, busy = tm_round_up(tm_ceil_div(groups, each), TM_WARP_THREADS);
    const int64_t idle = tm_round_up(busy, tm_threshold(problem->planner, s->readers, 1)) - busy;
    const int64_t finding =
        rank * (AXIS_INSTRUCTIONS + each * (problem->layout.input_count + DIVISION_INSTRUCTIONS));
    const int64_t round =
        instructions_for_short_groups(s) + each * problem->output_count * OUTPUT_INSTRUCTIONS / 2;
    return ((double)busy + (double)idle * IDLE_PERCENT / 100) * (double)(finding + rounds * round);
}

/* For a piece. The fewer lanes share a strand, the more meet on a bank where strands are crowded. */
static double cost_with_team(const tm_tile_search *s, tm_tile_counts counts, double job_steps,
                             double crowding, tm_team_shape team) {
    const int64_t members = team.rows * team.lanes;
    const bool takes_lone_groups =
        members == 1 && counts.strands * counts.length == s->problem->layout.length;
    const int64_t strand = instructions_for_strand(s, (uint32_t)counts.length, (uint32_t)team.lanes);
    const int64_t pass = s->pass_instructions + tm_ceil_div(counts.strands, team.rows) * strand;
    const double threads = cost_of_threads(s, counts.groups * members, takes_lone_groups);
    const double issuing = threads * ((double)pass + s->job_instructions / job_steps) / s->instruction_rate +
                           (members > 1 ? tm_cost_of_folding(s) / job_steps : 0);
    const int64_t turns = TM_VECTOR_BYTES / TM_BANK_BYTES / team.lanes;
    const double waiting = crowding * (double)turns;
    return sqrt(issuing * issuing + waiting * waiting);
}

/* A few lanes less than there is room for may spare each a tail. */
double tm_cost_of_reading(const tm_tile_search *s, tm_tile_counts counts, double job_steps, double crowding,
                          tm_team_shape *best) {
    *best = (tm_team_shape){1, 1};
    if (s->variant == TM_SHORT_GROUPS)
        return count_short_instructions(s, counts) / s->instruction_rate;
    const int64_t room = tm_max(s->readers / counts.groups, 1), fewest = tm_ceil_div(counts.strands, room);
    const int64_t shares[] = {counts.strands, 4 * fewest, 2 * fewest, fewest + 1,
                              fewest}; /* of strands, for a row */
    double least = INFINITY;
    for (int64_t i = 0, last_rows = 0; i < (int64_t)(sizeof shares / sizeof *shares); i++) {
        const int64_t rows = tm_ceil_div(counts.strands, shares[i]);
        if (rows == last_rows)
            continue;
        last_rows = rows;
        const int64_t most_lanes = tm_min(room / rows, counts.length),
                      each = tm_ceil_div(counts.length, most_lanes);
        for (int64_t grain = 1, last_lanes = 0; grain <= s->run_length;
             grain = tm_max(2 * grain, TM_PIPELINED_TAIL)) {
            const tm_team_shape team = {
                rows, grain == 1 ? most_lanes : tm_ceil_div(counts.length, tm_round_up(each, grain))};
            if (team.lanes == last_lanes || (s->drafts && tm_draft_depth(counts, team) > TM_MOST_DRAFT_DEPTH))
                continue;
            last_lanes = team.lanes;
            const double cost = cost_with_team(s, counts, job_steps, crowding, team);
            *best = cost < least ? team : *best;
            least = fmin(cost, least);
        }
    }
    return least + (double)(counts.groups * s->problem->output_count * OUTPUT_INSTRUCTIONS) / job_steps /
                       s->instruction_rate;
}
