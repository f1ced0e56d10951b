/* A family climbs from its best few candidates to their neighbours. The best of hundreds is partly
 * the luckiest, so it must hold on fresh seeds, with a margin. If it does not, its worst run joins
 * the search, which asks for more slack and goes on. */

#include "commands/search/tuning.h"
#include <stdlib.h>

/* From how many of its best a family climbs, and when it has cost enough. */
struct effort {
    size_t leaders;
    size_t most_candidates;
    double most_calls;
};

static const struct effort to_meet_rules = {4, 300, 2e7};
static const struct effort to_cut_waste = {2, 120, 5e6};

enum { LONG_STRIDE = 3, SPARE_ATTEMPT_RUNGS = 2, NARROW_RUNS_FACTOR = 5, MOST_NARROW_TRIES = 3 };

#define SLACK_STEP 0.01

/* A rival must promise this much less waste than a confirmed answer to be worth confirming. */
#define WORTHWHILE_SHARE 0.95

/* Null counts as the worst. */
static int compare_figures(double a, double b) {
    return isnan(a) || isnan(b) ? !!isnan(a) - !!isnan(b) : (a > b) - (a < b);
}

/* Where a scenario cannot tell settings apart, it gives no reason to change them. */
static int rungs_from_home(const struct candidate *candidate) {
    int count = 0;
    for (enum axis axis = 0; axis < AXIS_COUNT; axis++) {
        count += abs(candidate->rungs.on[axis] - candidate->lineage->family.home.on[axis]);
    }
    return count;
}

int by_merit(const struct candidate *a, const struct candidate *b) {
    int order = compare_figures(waste(a), waste(b));
    order =
        order ? order
              : compare_figures(-a->mean.of[FIGURE_SUCCESS_RATE], -b->mean.of[FIGURE_SUCCESS_RATE]);
    order = order ? order
                  : compare_figures(a->mean.of[FIGURE_LATENCY_P99], b->mean.of[FIGURE_LATENCY_P99]);
    order = order ? order : (a->lineage > b->lineage) - (a->lineage < b->lineage);
    order = order ? order : rungs_from_home(a) - rungs_from_home(b);
    for (enum axis axis = 0; !order && axis < AXIS_COUNT; axis++) {
        order = a->rungs.on[axis] - b->rungs.on[axis];
    }
    return order;
}

/* Slack counts until there is enough of it. */
static bool is_more_promising(const struct candidate *a, const struct candidate *b) {
    double enough = a->lineage->wanted_slack;
    int order = compare_figures(fmin(b->slack, enough), fmin(a->slack, enough));
    return (order ? order : by_merit(a, b)) < 0;
}

struct candidate *next_leader(const struct tuning *tuning, const struct lineage *lineage,
                              const struct candidate *after) {
    struct candidate *best = NULL;
    for (size_t i = 0; i < tuning->count; i++) {
        struct candidate *each = tuning->candidates[i];
        if (each->lineage == lineage && each->confirmation == UNTRIED &&
            (!after || is_more_promising(after, each)) &&
            (!best || is_more_promising(each, best))) {
            best = each;
        }
    }
    return best;
}

static struct candidate *add_moved(struct tuning *tuning, const struct candidate *from,
                                   enum axis axis, int rungs) {
    struct rungs moved = from->rungs;
    moved.on[axis] += rungs;
    if (axis == AXIS_CAP) { /* it pushes the base down, as the base pushes it up */
        moved.on[AXIS_BASE] = (int)smaller(moved.on[AXIS_BASE], moved.on[AXIS_CAP]);
    }
    return tuning_add(tuning, from->lineage, moved);
}

/* Settings that meet the rules can lie on a thin diagonal, such as more attempts with shorter
 * waits, so a candidate that misses also moves along two axes at once. */
static void add_neighbours(struct tuning *tuning, struct candidate *from) {
    from->has_neighbours = true;
    for (enum axis axis = 0; axis < AXIS_COUNT; axis++) {
        for (int step = -1; step <= 1; step += 2) {
            add_moved(tuning, from, axis, step * LONG_STRIDE);
            const struct candidate *near = add_moved(tuning, from, axis, step);
            for (enum axis other = axis + 1; !meets(from) && other < AXIS_COUNT; other++) {
                add_moved(tuning, near, other, -1);
                add_moved(tuning, near, other, 1);
            }
        }
    }
}

static struct candidate *next_to_climb_from(const struct tuning *tuning,
                                            const struct lineage *lineage) {
    struct candidate *leader = next_leader(tuning, lineage, NULL);
    const struct effort *effort =
        leader && leader->slack >= lineage->wanted_slack ? &to_cut_waste : &to_meet_rules;
    if (lineage->candidate_count >= effort->most_candidates ||
        lineage->calls >= effort->most_calls) {
        return NULL;
    }
    for (size_t place = 1; leader && leader->has_neighbours; place++) {
        leader = place < effort->leaders ? next_leader(tuning, lineage, leader) : NULL;
    }
    return leader;
}

bool climb(struct tuning *tuning, const struct lineage *lineage, struct error *error) {
    for (struct candidate *from; (from = next_to_climb_from(tuning, lineage));) {
        add_neighbours(tuning, from);
        if (!tuning_search(tuning, error)) {
            return false;
        }
    }
    return true;
}

/* Confirms `*candidate`, or moves on to one like it with more attempts: where jobs ran out of them,
 * and once where none did but a single unlucky job would break a rule. */
static bool confirm_with_enough_attempts(struct tuning *tuning, struct candidate **candidate,
                                         struct error *error) {
    for (bool has_spares = false;;) {
        struct candidate *own = *candidate;
        if (!tuning_confirm(tuning, own, tuning->fresh_runs, error)) {
            return false;
        }
        bool wants_spares = own->confirmation == CONFIRMED && own->has_no_slack && !has_spares;
        if (!wants_spares && (own->confirmation == CONFIRMED || !own->ran_out_of_attempts)) {
            return true;
        }
        struct candidate *next =
            add_moved(tuning, own, AXIS_ATTEMPTS, wants_spares ? SPARE_ATTEMPT_RUNGS : 1);
        if (!tuning_search(tuning, error)) {
            return false;
        }
        if (!meets(next) || next->confirmation == REJECTED || next == own) {
            return true;
        }
        own->confirmation = wants_spares ? NARROW : own->confirmation;
        has_spares = wants_spares;
        *candidate = next;
    }
}

/* Without a margin, only many more runs can vouch for a candidate. */
static bool settle_for_narrow(struct tuning *tuning, struct lineage *lineage, struct error *error) {
    struct candidate *best = NULL;
    for (size_t i = 0; i < tuning->count; i++) {
        struct candidate *each = tuning->candidates[i];
        if (each->lineage == lineage && each->confirmation == NARROW &&
            (!best || each->fresh_slack > best->fresh_slack)) {
            best = each;
        }
    }
    int64_t runs = smaller(MOST_RUNS, NARROW_RUNS_FACTOR * tuning->fresh_runs);
    bool fine = !best || tuning_confirm(tuning, best, runs, error);
    lineage->answer = best && best->confirmation != REJECTED ? best : NULL;
    return fine;
}

bool find_answer(struct tuning *tuning, struct lineage *lineage, struct error *error) {
    lineage->is_finished = true;
    for (int tries = 1; tries <= MOST_CONFIRMATIONS; tries++) {
        struct candidate *leader = next_leader(tuning, lineage, NULL);
        if (!leader || !meets(leader) ||
            (lineage->answer && waste(leader) >= WORTHWHILE_SHARE * waste(lineage->answer))) {
            break;
        }
        if (!confirm_with_enough_attempts(tuning, &leader, error)) {
            return false;
        }
        if (leader->confirmation != CONFIRMED) {
            lineage->hard_seeds[lineage->hard_count++] = leader->worst_seed;
            lineage->wanted_slack += SLACK_STEP * tries;
            if (!tuning_search(tuning, error) || !climb(tuning, lineage, error)) {
                return false;
            }
        } else if (!lineage->answer || by_merit(leader, lineage->answer) < 0) {
            lineage->answer = leader;
        }
    }
    for (int tries = 0; !lineage->answer && tries < MOST_NARROW_TRIES; tries++) {
        if (!settle_for_narrow(tuning, lineage, error)) {
            return false;
        }
    }
    return true;
}
