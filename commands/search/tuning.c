#include "commands/search/tuning.h"

#include "commands/search/slack.h"
#include "common/memory.h"
#include "common/platform/waiting.h"
#include "common/random.h"

#include <stdlib.h>
#include <string.h>

/* The search gives a candidate about so many jobs, since long runs differ little. */
enum { SEARCH_JOBS = 10000 };

struct tuning tuning_open(const struct study *study) {
    return (struct tuning){.study = study,
                           .search_runs = study->base->runs,
                           .fresh_runs = fresh_run_count(study->base),
                           .lock = PTHREAD_MUTEX_INITIALIZER};
}

void tuning_shorten_search(struct tuning *tuning) {
    int64_t runs = divide_up(SEARCH_JOBS, tuning->study->base->rows->workload->jobs);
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
        cJSON_Delete(tuning->candidates[i]->fresh_row);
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
    for (enum figure_id figure = 0; figure < FIGURE_COUNT; figure++) {
        candidate->mean.of[figure] = NAN;
    }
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

/* Runs the candidate as the last of the scenario's strategies, since it may extend one of them, and
 * shows `note` the outcome. */
static bool run_batch(struct tuning *tuning, struct candidate *candidate, int64_t runs,
                      const struct run_options *options,
                      void (*note)(struct candidate *candidate, const struct scenario *scenario,
                                   const struct summary *summary),
                      struct error *error) {
    const struct study *study = tuning->study;
    cJSON *strategies = cJSON_Duplicate(json_get(study->base->filled, "strategies"), true);
    cJSON_AddItemToArray(strategies, cJSON_Duplicate(candidate->settings, true));
    char *printed = cJSON_PrintUnformatted(strategies);
    struct scenario variant;
    bool fine = study_variant(study, &(struct change){"strategies", printed}, 1, &variant, error);
    cJSON_free(printed);
    cJSON_Delete(strategies);
    if (!fine) {
        return false;
    }
    struct scenario alone = arm_alone(&variant, arm_count(&variant) - 1);
    struct comparison comparison;
    alone.runs = runs;
    /* A backoff without a cap can outlast any run, which is just a candidate that fails. */
    if (comparison_run(&alone, options, &comparison, error)) {
        note(candidate, &alone, &comparison.summaries[0]);
        comparison_free(&comparison);
    }
    scenario_free(&variant);
    count_batch(tuning);
    return !interrupted() || fail(error, "interrupted");
}

static void note_search(struct candidate *candidate, const struct scenario *scenario,
                        const struct summary *summary) {
    candidate->mean = summary->mean;
    candidate->slack = slack_of(scenario, summary);
    candidate->overload = is_out_of_reach(scenario, summary) ? summary->long_run.utilisation : 0;
}

static void note_hard_run(struct candidate *candidate, const struct scenario *scenario,
                          const struct summary *summary) {
    candidate->slack = fmin(candidate->slack, slack_of(scenario, summary));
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
    struct run_options options = study_task_options(tuning->study, round->count);
    bool fine = candidate->is_searched ||
                run_batch(tuning, candidate, tuning->search_runs, &options, note_search, error);
    while (fine && lacks_hard_run(candidate)) {
        options.seed = candidate->lineage->hard_seeds[candidate->hard_runs++];
        fine = run_batch(tuning, candidate, 1, &options, note_hard_run, error);
    }
    return fine;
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

/* The seed whose first run is this run of another; see random_derive. */
static uint64_t seed_starting_at(uint64_t seed, uint64_t run) {
    return seed ^ retrylab_random(&run) ^ retrylab_random(&(uint64_t){0});
}

static void note_confirmation(struct candidate *candidate, const struct scenario *scenario,
                              const struct summary *summary) {
    candidate->fresh_slack = slack_of(scenario, summary);
    candidate->confirmation = candidate->fresh_slack < 0      ? REJECTED
                              : has_margin(scenario, summary) ? CONFIRMED
                                                              : NARROW;
    candidate->worst_run = worst_run(scenario, summary);
    candidate->ran_out_of_attempts = summary->mean.of[FIGURE_GAVE_UP + RETRYLAB_MAX_ATTEMPTS] > 0;
    candidate->has_no_slack =
        !can_spare_a_job(scenario, summary) && summary->ci95.of[FIGURE_WASTED_CALLS] > 0;
    cJSON_Delete(candidate->fresh_row);
    candidate->fresh_row = summary_json(summary, true);
}

bool tuning_confirm(struct tuning *tuning, struct candidate *candidate, int64_t runs,
                    struct error *error) {
    const int64_t own_runs = tuning->study->base->runs;
    const int64_t batches[] = {own_runs > tuning->search_runs ? own_runs : 0, runs / 25, runs / 5,
                               runs};
    struct run_options options = study_task_options(tuning->study, 1);
    bool fine = true;
    for (size_t i = 0; fine && i < COUNT_OF(batches) && candidate->confirmation != REJECTED; i++) {
        if (batches[i]) {
            candidate->confirmation = REJECTED;
            fine = run_batch(tuning, candidate, batches[i], &options, note_confirmation, error);
            candidate->worst_seed = seed_starting_at(options.seed, candidate->worst_run);
        }
        options.seed = fresh_seed(tuning->study->options.seed);
    }
    return fine;
}
