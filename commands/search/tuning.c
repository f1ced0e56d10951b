#include "commands/search/tuning.h"

#include "common/memory.h"
#include "common/platform/waiting.h"
#include "common/random.h"

#include <stdlib.h>
#include <string.h>

/* The search gives a candidate about so many jobs, since long runs differ little. */
enum { SEARCH_JOBS = 10000 };

/* If one run in so many breaks a rule, a hundred runs all hold 98 times in 100. */
#define MANY_RUNS 5000.0

struct tuning tuning_open(const struct study *study) {
    return (struct tuning){.study = study,
                           .search_runs = study->base->runs,
                           .fresh_runs = fresh_run_count(study->base),
                           .lock = PTHREAD_MUTEX_INITIALIZER};
}

void tuning_shorten_search(struct tuning *tuning) {
    int64_t runs = divide_up(SEARCH_JOBS, calls_a_run(tuning->study->base));
    if (runs < tuning->search_runs) {
        tuning->search_runs = runs;
        for (size_t i = 0; i < tuning->count; i++) {
            tuning->candidates[i]->is_searched = false;
        }
    }
}

void tuning_close(struct tuning *tuning) {
    for (size_t i = 0; i < tuning->count; i++) {
        cJSON_Delete(tuning->candidates[i]->settings);
        cJSON_Delete(tuning->candidates[i]->fresh_rows);
        free(tuning->candidates[i]);
    }
    free((void *)tuning->candidates);
}

struct candidate *tuning_add(struct tuning *tuning, struct lineage *lineage, struct rungs rungs) {
    rungs = family_settle(&lineage->family, rungs);
    for (size_t i = 0; i < tuning->count; i++) {
        struct candidate *known = tuning->candidates[i];
        if (known->lineage == lineage && memcmp(&known->rungs, &rungs, sizeof rungs) == 0) {
            return known;
        }
    }
    struct candidate *candidate = allocate(1, sizeof *candidate);
    *candidate = (struct candidate){lineage, rungs, family_settings(&lineage->family, rungs),
                                    .slack = -INFINITY};
    figures_clear(&candidate->mean);
    tuning->candidates =
        (struct candidate **)grow_array((void *)tuning->candidates, &tuning->capacity,
                                        tuning->count + 1, sizeof(struct candidate *));
    lineage->candidate_count++;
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
static void search_candidate(struct tuning *tuning, const struct study *study,
                             struct candidate *candidate, const cJSON *changes) {
    struct what_if outcome;
    if (what_if(study, (struct question){changes, LAST_ARM, tuning->search_runs}, &outcome,
                &(struct error){0})) {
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
           candidate->hard_runs < candidate->lineage->hard_count;
}

/* The candidates that have runs to make. */
struct round {
    struct tuning *tuning;
    struct candidate **candidates;
    size_t count;
};

static bool search_one(void *context, size_t index, struct error *error) {
    const struct round *round = context;
    struct tuning *tuning = round->tuning;
    struct candidate *candidate = round->candidates[index];
    struct study study = study_for_task(tuning->study, round->count);
    cJSON *changes = candidate_changes(tuning, candidate);
    if (!candidate->is_searched) {
        search_candidate(tuning, &study, candidate, changes);
    }
    while (lacks_hard_run(candidate)) {
        study.options.seed = candidate->lineage->hard_seeds[candidate->hard_runs++];
        candidate->slack =
            fmin(candidate->slack,
                 put_to_test(&study, (struct question){changes, LAST_ARM, 1}, NULL).slack);
    }
    cJSON_Delete(changes);
    return !interrupted() || fail(error, "interrupted");
}

bool tuning_search(struct tuning *tuning, struct error *error) {
    struct round round = {tuning,
                          (struct candidate **)allocate(tuning->count, sizeof(struct candidate *))};
    for (size_t i = 0; i < tuning->count; i++) {
        if (!tuning->candidates[i]->is_searched || lacks_hard_run(tuning->candidates[i])) {
            round.candidates[round.count++] = tuning->candidates[i];
        }
    }
    struct parallel how = {.threads = tuning->study->options.parallel.threads};
    bool fine = parallel_for(&how, round.count, search_one, &round, error);
    for (size_t i = 0; i < round.count; i++) {
        struct candidate *each = round.candidates[i];
        if (!each->is_searched) {
            each->lineage->calls +=
                fmax(0, each->mean.of[FIGURE_ATTEMPTS]) * (double)tuning->search_runs;
        }
        each->is_searched = true;
    }
    free((void *)round.candidates);
    return fine;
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

bool tuning_confirm(struct tuning *tuning, struct candidate *candidate, int64_t runs,
                    struct error *error) {
    struct study study = study_for_task(tuning->study, 1);
    cJSON *changes = candidate_changes(tuning, candidate);
    struct what_if outcome = {0};
    struct judgement judgement = put_to_test(&study, (struct question){changes, LAST_ARM}, NULL);
    if (judgement.passed) {
        judgement = put_to_test(
            &study, (struct question){changes, LAST_ARM, runs, .is_fresh = true}, &outcome);
    }
    candidate->confirmation = REJECTED;
    candidate->fresh_slack = judgement.slack;
    candidate->worst_seed = judgement.seed;
    candidate->ran_out_of_attempts = judgement.ran_out_of_attempts;
    if (judgement.passed) {
        note_margin(candidate, &outcome);
    }
    what_if_free(&outcome);
    cJSON_Delete(changes);
    count_batch(tuning);
    return !interrupted() || fail(error, "interrupted");
}
