/* The search of `tune`. A family climbs from its best few candidates to their neighbours. The best
 * of hundreds is partly the luckiest, so it must hold on fresh seeds, with a margin. If it does
 * not, its worst run joins the search, which asks for more slack and goes on. */
#include "commands/search/tuning.h"

#include "common/memory.h"

#include <stdlib.h>
#include <string.h>

/* The search gives a candidate about so many jobs, since long runs differ little. */
enum { SEARCH_JOBS = 10000 };

/* If one run in so many breaks a rule, a hundred runs all hold 98 times in 100. */
#define MANY_RUNS 5000.0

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

/* A guess, for the progress line. */
enum { BATCHES_A_FAMILY = 60 };

void tuning_free(struct tuning *tuning) {
    for (size_t i = 0; i < tuning->count; i++) {
        cJSON_Delete(tuning->candidates[i]->settings);
        cJSON_Delete(tuning->candidates[i]->fresh_rows);
        free(tuning->candidates[i]);
    }
    free((void *)tuning->candidates);
}

/* The candidate nearest these rungs, which is added if it is new. */
static struct candidate *add_candidate(struct tuning *tuning, struct family *family,
                                       struct rungs rungs) {
    rungs = family_settle(family, rungs);
    for (size_t i = 0; i < tuning->count; i++) {
        struct candidate *known = tuning->candidates[i];
        if (known->family == family && memcmp(&known->rungs, &rungs, sizeof rungs) == 0) {
            return known;
        }
    }
    struct candidate *candidate = allocate(1, sizeof *candidate);
    *candidate =
        (struct candidate){family, rungs, family_settings(family, rungs), .slack = -INFINITY};
    figures_clear(&candidate->mean);
    tuning->candidates =
        (struct candidate **)grow_array((void *)tuning->candidates, &tuning->capacity,
                                        tuning->count + 1, sizeof(struct candidate *));
    family->candidate_count++;
    return tuning->candidates[tuning->count++] = candidate;
}

static void count_batch(struct tuning *tuning) {
    void (*progress)(size_t, size_t) = tuning->study->options.parallel.progress;
    pthread_mutex_lock(&tuning->lock);
    size_t done = ++tuning->batches_done;
    if (progress) {
        progress(done, done < tuning->batches_expected ? tuning->batches_expected : done + 1);
    }
    pthread_mutex_unlock(&tuning->lock);
}

cJSON *candidate_changes(const struct tuning *tuning, const struct candidate *candidate) {
    cJSON *changes = cJSON_CreateObject();
    json_put(changes, "strategies",
             cJSON_Duplicate(json_get(tuning->study->base->filled, "strategies"), true));
    cJSON_AddItemToArray(changes->child, cJSON_Duplicate(candidate->settings, true));
    return changes;
}

/* Whether the rules would hold for each row with no more successes than `most` gives it. */
static bool allows_successes(const struct what_if *outcome,
                             double (*most)(const struct summary *row)) {
    const struct scenario *arm = &outcome->arms;
    for (size_t i = 0; i < arm->rule_count * arm->row_count; i++) {
        const struct rule *rule = &arm->rules[i / arm->row_count];
        const struct summary *row = &outcome->comparison.summaries[i % arm->row_count];
        double jobs = row->mean.of[FIGURE_JOBS];
        if ((rule->figure == FIGURE_SUCCESS_RATE || rule->figure == FIGURE_SUCCEEDED) &&
            rule_covers(rule, row->name) &&
            rule_room(rule, most(row) / (rule->figure == FIGURE_SUCCEEDED ? 1 : jobs), jobs) < 0) {
            return false;
        }
    }
    return true;
}

static double with_one_more_lost(const struct summary *row) {
    return row->worst.of[FIGURE_SUCCEEDED] - 1;
}

static double within_the_limits(const struct summary *row) {
    return row->mean.of[FIGURE_JOBS] / fmax(1, row->worst.of[FIGURE_UTILISATION]);
}

/* A backoff without a cap can outlast any run, which is just a candidate that fails. */
static void search_candidate(struct tuning *tuning, struct candidate *candidate,
                             const cJSON *changes) {
    struct what_if outcome;
    if (what_if(&tuning->task, (struct question){changes, LAST_ARM, tuning->search_runs}, &outcome,
                NULL)) {
        struct summary arm = summary_of_arm(outcome.comparison.summaries, outcome.comparison.count);
        candidate->mean = arm.mean;
        candidate->slack = judge_arm(&outcome.arms, outcome.comparison.summaries, 1).slack;
        bool is_out_of_reach = candidate->slack < 0 && arm.worst.of[FIGURE_UTILISATION] > 1 &&
                               !allows_successes(&outcome, within_the_limits);
        candidate->overload = is_out_of_reach ? arm.worst.of[FIGURE_UTILISATION] : 0;
        summary_free(&arm);
    }
    what_if_free(&outcome);
    count_batch(tuning);
}

static bool lacks_hard_run(const struct candidate *candidate) {
    return meets(candidate) && candidate->confirmation == UNTRIED &&
           candidate->hard_runs < candidate->family->hard_count;
}

static bool lacks_runs(const struct candidate *candidate) {
    return !candidate->is_searched || lacks_hard_run(candidate);
}

static bool search_one(void *context, size_t index, struct error *error) {
    (void)error;
    struct tuning *tuning = context;
    struct candidate *candidate = tuning->candidates[index];
    cJSON *changes = lacks_runs(candidate) ? candidate_changes(tuning, candidate) : NULL;
    if (!candidate->is_searched) {
        search_candidate(tuning, candidate, changes);
    }
    for (struct study study = tuning->task; lacks_hard_run(candidate);) {
        study.options.seed = candidate->family->hard_seeds[candidate->hard_runs++];
        struct judgement hard = put_to_test(&study, (struct question){changes, LAST_ARM, 1}, NULL);
        candidate->slack = fmin(candidate->slack, hard.slack);
    }
    cJSON_Delete(changes);
    return true;
}

/* Runs the candidates that are new, and tries those that meet the rules on the hard runs. */
static void run_candidates(struct tuning *tuning) {
    size_t tasks = 0;
    for (size_t i = 0; i < tuning->count; i++) {
        tasks += lacks_runs(tuning->candidates[i]);
    }
    tuning->task = study_for_task(tuning->study, tasks);
    parallel_for(&(struct parallel){tuning->study->options.parallel.threads}, tuning->count,
                 search_one, tuning, &(struct error){0});
    for (size_t i = 0; i < tuning->count; i++) {
        struct candidate *each = tuning->candidates[i];
        if (!each->is_searched) {
            each->family->calls +=
                fmax(0, each->mean.of[FIGURE_ATTEMPTS]) * (double)tuning->search_runs;
        }
        each->is_searched = true;
    }
}

/* Where a figure has an exponential tail, the worst of n runs lies about ln n times a constant from
 * the mean. That carries the worst run seen to the worst of many, and overshoots a normal tail. */
static void note_margin(struct candidate *candidate, const struct what_if *outcome) {
    const struct summary *rows = outcome->comparison.summaries;
    double stretch = fmax(1, log(MANY_RUNS) / log(fmax(2, (double)rows->run_count)));
    candidate->confirmation = judge_arm(&outcome->arms, rows, stretch).passed ? CONFIRMED : NARROW;
    candidate->has_no_slack =
        !allows_successes(outcome, with_one_more_lost) && rows->ci95.of[FIGURE_WASTED_CALLS] > 0;
    cJSON_Delete(candidate->fresh_rows);
    candidate->fresh_rows = comparison_json(&outcome->comparison, true);
}

/* Runs it on the scenario's own seeds and on so many fresh ones, or until it breaks a rule. */
static void confirm(struct tuning *tuning, struct candidate *candidate, int64_t runs) {
    struct study study = study_for_task(tuning->study, 1);
    cJSON *changes = candidate_changes(tuning, candidate);
    struct what_if outcome = {0};
    struct question on_fresh_seeds = {changes, LAST_ARM, runs, .is_fresh = true};
    candidate->fresh = put_to_test(&study, (struct question){changes, LAST_ARM}, NULL);
    if (candidate->fresh.passed) {
        candidate->fresh = put_to_test(&study, on_fresh_seeds, &outcome);
    }
    candidate->confirmation = REJECTED;
    if (candidate->fresh.passed) {
        note_margin(candidate, &outcome);
    }
    what_if_free(&outcome);
    cJSON_Delete(changes);
    count_batch(tuning);
}

/* Null counts as the worst. */
static int compare_figures(double a, double b) {
    return isnan(a) || isnan(b) ? !!isnan(a) - !!isnan(b) : (a > b) - (a < b);
}

/* Where a scenario cannot tell settings apart, it gives no reason to change them. */
static int rungs_from_home(const struct candidate *candidate) {
    int count = 0;
    for (enum axis axis = 0; axis < AXIS_COUNT; axis++) {
        count += abs(candidate->rungs.on[axis] - candidate->family->home.on[axis]);
    }
    return count;
}

/* Below 0 if `a` wastes less, or else succeeds more, is quicker or is nearer its defaults. */
static int by_merit(const struct candidate *a, const struct candidate *b) {
    int order = compare_figures(waste(a), waste(b));
    order =
        order ? order
              : compare_figures(-a->mean.of[FIGURE_SUCCESS_RATE], -b->mean.of[FIGURE_SUCCESS_RATE]);
    order = order ? order
                  : compare_figures(a->mean.of[FIGURE_LATENCY_P99], b->mean.of[FIGURE_LATENCY_P99]);
    order = order ? order : (a->family > b->family) - (a->family < b->family);
    order = order ? order : rungs_from_home(a) - rungs_from_home(b);
    for (enum axis axis = 0; !order && axis < AXIS_COUNT; axis++) {
        order = a->rungs.on[axis] - b->rungs.on[axis];
    }
    return order;
}

/* Slack counts until there is enough of it. */
static bool is_more_promising(const struct candidate *a, const struct candidate *b) {
    double enough = a->family->wanted_slack;
    int order = compare_figures(fmin(b->slack, enough), fmin(a->slack, enough));
    return (order ? order : by_merit(a, b)) < 0;
}

/* Of the family's candidates that fresh seeds have not seen, the most promising after `after`, or
 * (NULL) of all. */
static struct candidate *next_leader(const struct tuning *tuning, const struct family *family,
                                     const struct candidate *after) {
    struct candidate *best = NULL;
    for (size_t i = 0; i < tuning->count; i++) {
        struct candidate *each = tuning->candidates[i];
        if (each->family == family && each->confirmation == UNTRIED &&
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
    return add_candidate(tuning, from->family, moved);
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
                                            const struct family *family) {
    struct candidate *leader = next_leader(tuning, family, NULL);
    const struct effort *effort =
        leader && leader->slack >= family->wanted_slack ? &to_cut_waste : &to_meet_rules;
    if (family->candidate_count >= effort->most_candidates || family->calls >= effort->most_calls) {
        return NULL;
    }
    for (size_t place = 1; leader && leader->has_neighbours; place++) {
        leader = place < effort->leaders ? next_leader(tuning, family, leader) : NULL;
    }
    return leader;
}

/* Tries the neighbours of the leaders, until they have none that is new. */
static void climb(struct tuning *tuning, const struct family *family) {
    for (struct candidate *from; (from = next_to_climb_from(tuning, family));) {
        add_neighbours(tuning, from);
        run_candidates(tuning);
    }
}

/* Confirms the candidate, or moves on to one like it with more attempts: where jobs ran out of
 * them, and once where none did but a single unlucky job would break a rule. Returns where it
 * ended. */
static struct candidate *confirm_with_enough_attempts(struct tuning *tuning,
                                                      struct candidate *own) {
    for (bool has_spares = false;;) {
        confirm(tuning, own, tuning->fresh_runs);
        bool wants_spares = own->confirmation == CONFIRMED && own->has_no_slack && !has_spares;
        if (!wants_spares && (own->confirmation == CONFIRMED || !own->fresh.ran_out_of_attempts)) {
            return own;
        }
        struct candidate *next =
            add_moved(tuning, own, AXIS_ATTEMPTS, wants_spares ? SPARE_ATTEMPT_RUNGS : 1);
        run_candidates(tuning);
        if (!meets(next) || next->confirmation == REJECTED || next == own) {
            return own;
        }
        own->confirmation = wants_spares ? NARROW : own->confirmation;
        has_spares = wants_spares;
        own = next;
    }
}

/* Without a margin, only many more runs can vouch for a candidate. */
static void settle_for_narrow(struct tuning *tuning, struct family *family) {
    struct candidate *best = NULL;
    for (size_t i = 0; i < tuning->count; i++) {
        struct candidate *each = tuning->candidates[i];
        if (each->family == family && each->confirmation == NARROW &&
            (!best || each->fresh.slack > best->fresh.slack)) {
            best = each;
        }
    }
    if (best) {
        confirm(tuning, best, smaller(MOST_RUNS, NARROW_RUNS_FACTOR * tuning->fresh_runs));
        family->answer = best->confirmation != REJECTED ? best : NULL;
    }
}

/* Sets the family's `answer`, if fresh seeds confirm one. */
static void find_answer(struct tuning *tuning, struct family *family) {
    family->is_finished = true;
    for (int tries = 1; tries <= MOST_CONFIRMATIONS; tries++) {
        struct candidate *leader = next_leader(tuning, family, NULL);
        if (!leader || !meets(leader) ||
            (family->answer && waste(leader) >= WORTHWHILE_SHARE * waste(family->answer))) {
            break;
        }
        leader = confirm_with_enough_attempts(tuning, leader);
        if (leader->confirmation != CONFIRMED) {
            family->hard_seeds[family->hard_count++] = leader->fresh.seed;
            family->wanted_slack += SLACK_STEP * tries;
            run_candidates(tuning);
            climb(tuning, family);
        } else if (!family->answer || by_merit(leader, family->answer) < 0) {
            family->answer = leader;
        }
    }
    for (int tries = 0; !family->answer && tries < MOST_NARROW_TRIES; tries++) {
        settle_for_narrow(tuning, family);
    }
}

/* An answer with a margin beats any without. */
static bool beats(const struct candidate *a, const struct candidate *winner) {
    if (!winner || (a->confirmation == NARROW) != (winner->confirmation == NARROW)) {
        return !winner || winner->confirmation == NARROW;
    }
    return by_merit(a, winner) < 0;
}

/* Every library gets an answer; any other family, only while it could win. */
static struct family *next_to_answer(const struct tuning *tuning) {
    const struct candidate *best = NULL;
    for (size_t i = 0; i < tuning->family_count; i++) {
        const struct family *each = &tuning->families[i];
        const struct candidate *leader = each->is_finished ? NULL : next_leader(tuning, each, NULL);
        if (leader && meets(leader) && (each->library || beats(leader, tuning->winner)) &&
            beats(leader, best)) {
            best = leader;
        }
    }
    return best ? best->family : NULL;
}

static void find_winner(struct tuning *tuning) {
    /* From now on a candidate gets fewer runs, if they are long. All run again, to be comparable.
     */
    int64_t runs = divide_up(SEARCH_JOBS, calls_a_run(tuning->study->base));
    for (size_t i = 0; runs < tuning->search_runs && i < tuning->count; i++) {
        tuning->candidates[i]->is_searched = false;
    }
    tuning->search_runs = smaller(tuning->search_runs, runs);
    size_t families = tuning->family_count;
    for (size_t i = 0; i < families; i++) {
        struct rungs rungs;
        for (size_t start = 0; family_start(&tuning->families[i], start, &rungs); start++) {
            add_candidate(tuning, &tuning->families[i], rungs);
        }
    }
    tuning->batches_expected = tuning->count + (families + 1) * BATCHES_A_FAMILY;
    run_candidates(tuning);
    for (size_t i = 0; i < families; i++) {
        tuning->batches_expected = tuning->batches_done + (families - i + 1) * BATCHES_A_FAMILY;
        climb(tuning, &tuning->families[i]);
    }
    for (struct family *next; (next = next_to_answer(tuning));) {
        find_answer(tuning, next);
        if (next->answer && beats(next->answer, tuning->winner)) {
            tuning->winner = next->answer;
        }
    }
}

static int by_merit_in_list(const void *a, const void *b) {
    return by_merit(*(struct candidate *const *)a, *(struct candidate *const *)b);
}

void tuning_run(struct tuning *tuning) {
    for (size_t i = 0; i < tuning->family_count; i++) {
        struct rungs rungs = tuning->families[i].home;
        add_candidate(tuning, &tuning->families[i], rungs);
        rungs.on[AXIS_ROUTE] =
            1; /* a load that is too much for the first endpoint may not be for all */
        add_candidate(tuning, &tuning->families[i], rungs);
    }
    tuning->batches_expected = (tuning->family_count + 1) * BATCHES_A_FAMILY;
    /* The strategies as they come show whether there is anything to search for. */
    run_candidates(tuning);
    tuning->overload = INFINITY;
    for (size_t i = 0; i < tuning->count; i++) {
        tuning->has_trouble |= waste(tuning->candidates[i]) != 0 || !meets(tuning->candidates[i]);
        tuning->overload = fmin(tuning->overload, tuning->candidates[i]->overload);
    }
    if (tuning->has_trouble && !tuning->overload) {
        find_winner(tuning);
    }
    qsort((void *)tuning->candidates, tuning->count, sizeof(struct candidate *), by_merit_in_list);
}
