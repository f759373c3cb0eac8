#include "reader_cost.h"

#include "drafts.h"
#include "team_fold.h"

/* A warp's instructions, fitted together with the figures in tile_cost.c. */
enum {
    PASS_INSTRUCTIONS = 86,
    DRAFTED_PASS_INSTRUCTIONS = 234,
    STRAND_INSTRUCTIONS = 22, /* twice as many for an operator that selects */
    DRAFTED_STRAND_INSTRUCTIONS = 31,
    WEIGHING_INSTRUCTIONS = 22, /* for a drafted strand that has one weight, or one z */
    RUN_INSTRUCTIONS = 30,      /* twice as many for a heavy operator */
    SINGLE_INSTRUCTIONS = 5,    /* more, for an element after a draft's last full step */
    OUTPUT_INSTRUCTIONS = 56,   /* a quarter as many for a short group */
};

/* For an element. */
enum {
    ELEMENT_INSTRUCTIONS = 5,   /* half as many again for a heavy operator */
    SELECTOR_INSTRUCTIONS = 7,  /* for a mask, and for weights */
    LABOURED_INSTRUCTIONS = 29, /* more, for a total or an exponential in double */
    DRAFTED_INSTRUCTIONS = 2,   /* twice as many for a weight */
    SPREAD_INSTRUCTIONS = 5,    /* in a draft */
    DOUBLE_INSTRUCTIONS = 4,    /* likewise */
};

/* For a byte of a partial. */
enum { JOB_INSTRUCTIONS = 2, FOLD_INSTRUCTIONS = 6, MERGE_INSTRUCTIONS = 2 };

/* For short groups. */
enum {
    PIECE_INSTRUCTIONS = 38,
    QUAD_INSTRUCTIONS = 56, /* for four positions of a thread's groups */
    AXIS_INSTRUCTIONS = 20, /* to find a group along it */
};

/* What a warp with nothing to do costs, against a busy one. */
enum {
    IDLE_PERCENT = 31,    /* as it hides no latency */
    UNEVEN_PERCENT = 44,  /* more, if that leaves its scheduler with fewer busy warps than another */
    WAITING_PERCENT = 21, /* if warps go on to the next pieces, and those have too few groups as well */
    SCHEDULERS = 4,       /* of a multiprocessor: a block's warps go to them in turn */
};

static int instructions_for_element(const tm_tile_search *s) {
    const tm_operator *op = s->problem->op;
    const int size = s->problem->layout.sizes[0];
    const bool selects = op->traits & TM_SELECTS;
    const bool reads_second =
        tm_input_count(op) > 1 && tm_is_read_throughout(s->problem, s->drafts, s->walked, 1);
    const bool reads_weights = selects && reads_second,
               reads_mask = selects && tm_is_read_throughout(s->problem, s->drafts, s->walked, 2);
    if (s->drafts) {
        const bool spreads = !selects || op->statistics & TM_WRITES(VARIANCE);
        const bool takes_doubles = size > 2 || (reads_weights && op->dtypes & TM_DTYPES_I16);
        return DRAFTED_INSTRUCTIONS * (1 + reads_second + reads_weights + reads_mask) +
               SPREAD_INSTRUCTIONS * spreads + DOUBLE_INSTRUCTIONS * takes_doubles;
    }
    const bool is_laboured = op->accumulation == TM_ACCUMULATE_REPRODUCIBLE ||
                             (op->statistics & TM_WRITES(LOGSUMEXP) && size == 8);
    return ELEMENT_INSTRUCTIONS * (op->traits & TM_HEAVY ? 3 : 2) / 2 +
           SELECTOR_INSTRUCTIONS * (reads_weights + reads_mask) + LABOURED_INSTRUCTIONS * is_laboured;
}

void tm_price_readers(tm_tile_search *s) {
    const tm_operator *op = s->problem->op;
    const bool selects = op->traits & TM_SELECTS, is_heavy = op->traits & TM_HEAVY;
    const bool scales_strands = s->drafts && s->problem->layout.sizes[1] > 0 &&
                                !tm_is_read_throughout(s->problem, s->drafts, s->walked, 1);
    s->run_length = s->drafts ? TM_DRAFT_UNROLL : TM_PIPELINED_RUN(*op);
    s->strand_instructions = s->drafts ? DRAFTED_STRAND_INSTRUCTIONS + WEIGHING_INSTRUCTIONS * scales_strands
                                       : STRAND_INSTRUCTIONS << selects;
    s->run_instructions = s->drafts ? 0 : RUN_INSTRUCTIONS << is_heavy;
    s->element_instructions = instructions_for_element(s);
}

double tm_fold_instructions(const tm_tile_search *s) {
    return FOLD_INSTRUCTIONS * s->problem->op->partial_bytes;
}

/* The runs are those of add_runs in strands.cuh. */
static uint32_t instructions_for_strand(const tm_tile_search *s, uint32_t length, uint32_t lanes) {
    const uint32_t run = (uint32_t)s->run_length, reach = length / lanes, most = (length + lanes - 1) / lanes;
    if (s->drafts)
        return (uint32_t)s->strand_instructions + most * (uint32_t)s->element_instructions +
               (most - reach / TM_DRAFT_UNROLL * TM_DRAFT_UNROLL) * SINGLE_INSTRUCTIONS;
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

/* Where threads have whole groups, a warp goes on to the next piece if this one has none for it. */
static double count_roaming_warps(const tm_tile_search *s, int64_t threads, int64_t buffers) {
    const int64_t busy = tm_ceil_div(threads, TM_WARP_THREADS);
    const int64_t warps = tm_threshold(s->problem->planner, s->readers / TM_WARP_THREADS, 1);
    return (double)busy + (double)tm_max(warps - busy * buffers / 2, 0) * WAITING_PERCENT / 100;
}

static double count_seated_warps(const tm_tile_search *s, int64_t threads) {
    const int64_t busy = tm_ceil_div(threads, TM_WARP_THREADS), idle = s->readers / TM_WARP_THREADS - busy;
    return (double)busy + (double)(idle * IDLE_PERCENT + (-busy & (SCHEDULERS - 1)) * UNEVEN_PERCENT) / 100;
}

/* Unless short groups are drafted, their runs are whole. */
double tm_short_instructions(const tm_tile_search *s, tm_rounds rounds, int64_t buffers) {
    const tm_reduce_problem *problem = s->problem;
    const int64_t length = problem->layout.length, quads = tm_ceil_div(length, TM_PIPELINED_TAIL);
    const int64_t group =
        (s->drafts ? length : quads * TM_PIPELINED_TAIL) * s->element_instructions +
        (problem->op->partial_bytes * JOB_INSTRUCTIONS + problem->output_count * OUTPUT_INSTRUCTIONS) / 4;
    const int64_t pass = s->groups_each * rounds.rank * AXIS_INSTRUCTIONS +
                         rounds.count * (quads * QUAD_INSTRUCTIONS + s->groups_each * group);
    return count_roaming_warps(s, tm_ceil_div(rounds.groups, s->groups_each), buffers) * (double)pass +
           (double)(s->readers * PIECE_INSTRUCTIONS) / TM_WARP_THREADS;
}

/* A few warps merge the teams' partials, and write the outputs. */
static int64_t instructions_after_fold(const tm_tile_search *s, int64_t groups, int64_t members) {
    const int shift = tm_fold_shift(members);
    const int64_t merges = ((members - 1) >> shift) + shift;
    return tm_ceil_div(groups << shift, TM_WARP_THREADS) *
           (merges * MERGE_INSTRUCTIONS * s->problem->op->partial_bytes +
            s->problem->output_count * OUTPUT_INSTRUCTIONS);
}

double tm_team_instructions(const tm_tile_search *s, tm_tile_counts counts, tm_team_shape team,
                            double job_steps, int64_t buffers) {
    const tm_reduce_problem *problem = s->problem;
    const int64_t members = team.rows * team.lanes;
    const double warps = members == 1 && counts.strands * counts.length == problem->layout.length
                             ? count_roaming_warps(s, counts.groups, buffers)
                             : count_seated_warps(s, counts.groups * members);
    const int64_t strand = instructions_for_strand(s, (uint32_t)counts.length, (uint32_t)team.lanes);
    const int64_t pass = (s->drafts ? DRAFTED_PASS_INSTRUCTIONS : PASS_INSTRUCTIONS) +
                         tm_ceil_div(counts.strands, team.rows) * strand;
    const double job = JOB_INSTRUCTIONS * problem->op->partial_bytes +
                       (members > 1 ? tm_fold_instructions(s) : problem->output_count * OUTPUT_INSTRUCTIONS);
    const double after = members > 1 ? (double)instructions_after_fold(s, counts.groups, members) : 0;
    return warps * (double)pass + (warps * job + after) / job_steps;
}

/* A few lanes less than there is room for may spare each a tail. */
int tm_list_teams(const tm_tile_search *s, tm_tile_counts counts, tm_team_shape teams[TM_MOST_TEAMS]) {
    const int64_t room = tm_max(s->readers / counts.groups, 1), fewest = tm_ceil_div(counts.strands, room);
    const int64_t shares[] = {counts.strands, 4 * fewest, 2 * fewest, fewest + 1,
                              fewest}; /* of strands, for a row */
    int count = 0;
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
            if (team.lanes == last_lanes ||
                (s->drafts && tm_draft_depth(s->problem->op, counts, team) > TM_MOST_DRAFT_DEPTH))
                continue;
            last_lanes = team.lanes;
            teams[count++] = team;
        }
    }
    return count;
}
