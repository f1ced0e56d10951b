#include "commands/search/key_search.h"

#include "commands/search/bounds.h"
#include "common/memory.h"
#include "common/platform/waiting.h"
#include "common/random.h"
#include "sim/metrics/expectations.h"

#include <stdio.h>
#include <stdlib.h>

/* Loads run down from 10^TOP, through 999, 998, ... 100 in each decade. */
enum { STEPS_A_DECADE = 900, RATE_TOP = 5, DELAY_TOP = 3, SCALE_TOP = 2, LOAD_BOTTOM = -3 };
enum { MOST_WEIGHT = 10000 };
#define MOST_JOBS_A_TRIAL 2e6

/* At full utilisation a queue, or a bucket's level, wanders without bound, and a run of N jobs
 * cannot tell that from a load within about 2 / sqrt(N) of it. */
#define LEAST_HEADROOM 1.01

static bool is_load(const char *key) {
    return ends_with(key, "workload.rate") || ends_with(key, "workload.scale");
}

bool key_seeks_greatest(const char *key) {
    return is_load(key) || ends_with(key, ".hedge_after");
}

double key_probe_value(const char *key) {
    return key_seeks_greatest(key) ? 2 : 100000;
}

static int top_decade(const struct key_search *search) {
    return ends_with(search->key, ".rate") ? RATE_TOP
           : is_load(search->key)          ? SCALE_TOP
                                           : DELAY_TOP;
}

double key_search_value(const struct key_search *search, int64_t step) {
    if (step < 0 || !key_seeks_greatest(search->key)) {
        return step < 0 ? NAN : (double)step;
    }
    int64_t decade = divide_up(step, STEPS_A_DECADE);
    char digits[48];
    snprintf(digits, sizeof digits, "%llde%lld", (long long)(100 + decade * STEPS_A_DECADE - step),
             (long long)(top_decade(search) - decade - 2));
    return strtod(digits, NULL);
}

int64_t key_search_step(const struct key_search *search, double value) {
    if (!key_seeks_greatest(search->key)) {
        return (int64_t)ceil(value - 1e-9);
    }
    double decade = floor(log10(value) + 1e-12);
    double digits = floor(value / pow(10, decade - 2) + 1e-9);
    return (top_decade(search) - (int64_t)decade) * STEPS_A_DECADE + 100 - (int64_t)digits;
}

static int64_t stride_up(int64_t step, double factor) {
    return larger(step + 1, (int64_t)((double)step * factor));
}

static int64_t stride_down_load(int64_t step, double factor) {
    int64_t digits = 1000 - step % STEPS_A_DECADE;
    int64_t to_decade_end = STEPS_A_DECADE - step % STEPS_A_DECADE;
    return step + larger(1, smaller(to_decade_end, (int64_t)((double)digits * (1 - 1 / factor))));
}

static void judge(const struct scenario *scenario, const struct comparison *comparison,
                  struct trial *trial) {
    double worst_miss = -1;
    trial->passed = true;
    trial->shortfall = 0;
    for (const struct summary *row = comparison->summaries;
         row < comparison->summaries + comparison->count; row++) {
        trial->success_rate = fmin(trial->success_rate, row->worst.of[FIGURE_SUCCESS_RATE]);
        trial->p99_s = fmax(trial->p99_s, row->worst.of[FIGURE_LATENCY_P99]);
        for (const struct rule *rule = scenario->rules;
             rule < scenario->rules + scenario->rule_count; rule++) {
            double observed;
            if (!rule_covers(rule, row->name) || rule_holds(rule, row, &observed)) {
                continue;
            }
            double miss = isnan(observed) ? 1
                                          : fabs(observed - rule->bound) /
                                                fmax(1e-9, fmax(fabs(observed), fabs(rule->bound)));
            trial->passed = false;
            trial->shortfall += miss;
            if (miss > worst_miss) {
                worst_miss = miss;
                error_set(&trial->why, isnan(observed) ? "%s has no figure" : "%s gets %.6g",
                          rule->text, observed);
            }
        }
        if (trial->passed && collapses_in_queue(scenario, row)) {
            trial->passed = false;
            trial->shortfall = 1;
            error_set(&trial->why, "the queue collapses and does not recover");
        }
    }
}

static bool read_variant(const struct key_search *search, double value, struct scenario *variant,
                         struct error *error) {
    char digits[32];
    snprintf(digits, sizeof digits, "%.12g", value);
    const struct change changes[] = {{search->key, digits}, search->other_change};
    size_t first = search->key ? 0 : 1;
    size_t end = search->other_change.key ? 2 : 1;
    return study_variant(search->study, changes + first, end - first, variant, error);
}

static struct trial untried(double value) {
    return (struct trial){.value = value, .success_rate = NAN, .p99_s = NAN, .shortfall = INFINITY};
}

static struct trial try_one_run(struct scenario arm, struct run_options options, uint64_t seed,
                                double value) {
    struct trial trial = untried(value);
    struct comparison comparison;
    arm.runs = 1;
    trial.seed = options.seed = seed;
    if (comparison_run(&arm, &options, &comparison, &trial.why)) {
        judge(&arm, &comparison, &trial);
        comparison_free(&comparison);
    }
    return trial;
}

struct trial key_search_try_fresh(const struct key_search *search, double value, int64_t run) {
    struct trial trial = untried(value);
    struct scenario variant;
    if (!interrupted() && read_variant(search, value, &variant, &trial.why)) {
        trial = try_one_run(arm_alone(&variant, search->arm), search->options,
                            random_derive(fresh_seed(search->options.seed), (uint64_t)run), value);
        scenario_free(&variant);
    }
    return trial;
}

static struct trial try_value(const struct key_search *search, double value, cJSON *answer,
                              uint64_t *fingerprint) {
    struct trial trial = untried(value);
    struct scenario variant;
    if (interrupted() || !read_variant(search, value, &variant, &trial.why)) {
        return trial;
    }
    struct scenario alone = arm_alone(&variant, search->arm);
    /* Most values that fail do so in every run, and are the slowest to simulate. */
    trial.seed = search->options.seed;
    struct trial first = alone.runs == 1
                             ? (struct trial){.passed = true}
                             : try_one_run(alone, search->options, search->options.seed, value);
    struct comparison comparison;
    if (!first.passed) {
        trial = first;
    } else if (comparison_run(&alone, &search->options, &comparison, &trial.why)) {
        judge(&alone, &comparison, &trial);
        /* Two sizes that both refuse a request as too large do alike, yet a larger one may not. */
        bool refused = false;
        for (size_t i = 0; i < comparison.count; i++) {
            const struct figures *mean = &comparison.summaries[i].mean;
            *fingerprint = hash_bytes(*fingerprint, (const char *)mean, sizeof *mean);
            refused = refused || mean->of[FIGURE_SUCCEEDED] == 0 ||
                      mean->of[FIGURE_REPLIES + CAUSE_TOO_LARGE] > 0;
        }
        *fingerprint = refused || !trial.passed ? 0 : *fingerprint;
        if (answer) {
            json_put(answer, "rows", comparison_json(&comparison, false));
            json_put(answer, "bound",
                     json_figure(search->key ? arithmetic_bound(&alone, search->key, value, 1,
                                                                search->options.seed)
                                             : NAN));
        }
        comparison_free(&comparison);
    }
    scenario_free(&variant);
    return trial;
}

struct trial key_search_try(const struct key_search *search, double value, cJSON *answer) {
    return try_value(search, value, answer, &(uint64_t){0});
}

void key_search_add_trial(struct key_search *search, struct trial trial) {
    for (size_t i = 0; i < search->trial_count; i++) {
        if (search->trials[i].value == trial.value) {
            return;
        }
    }
    search->trials = grow_array(search->trials, &search->capacity, search->trial_count + 1,
                                sizeof *search->trials);
    search->trials[search->trial_count++] = trial;
}

static struct step_result test_step(void *context, int64_t step) {
    struct key_search *search = context;
    struct step_result result = {.step = step};
    struct trial trial =
        try_value(search, key_search_value(search, step), NULL, &result.fingerprint);
    key_search_add_trial(search, trial);
    result.passed = trial.passed;
    return result;
}

/* More workers than jobs, or more slots than requests, can change nothing. */
static int64_t most_that_matters(const struct key_search *search) {
    int64_t jobs = 0;
    const struct scenario *base = search->study->base;
    for (size_t i = 0; i < base->rows_per_arm; i++) {
        jobs += base->rows[i].workload->jobs;
    }
    if (ends_with(search->key, ".workers")) {
        return smaller(jobs, MOST_JOBS);
    }
    if (strstr(search->key, ".weights.")) {
        return MOST_WEIGHT;
    }
    return ends_with(search->key, ".capacity") || ends_with(search->key, ".queue.size")
               ? smaller(100 * jobs, MOST_JOBS)
               : MOST_WHOLE_VALUE;
}

double share_to_carry(const struct scenario *arm) {
    double least_success = 1;
    for (const struct row *row = arm->rows; row < arm->rows + arm->row_count; row++) {
        least_success =
            row->workload->lasts ? fmin(least_success, fmax(0, row_least_success(arm, row))) : 0;
    }
    return LEAST_HEADROOM * least_success;
}

/* The hardest value that arithmetic leaves a load that lasts, or NaN. */
static double sustainable_value(const struct key_search *search, const struct scenario *probe) {
    double share = share_to_carry(probe);
    return share > 0 ? arithmetic_bound(probe, search->key, key_probe_value(search->key), share,
                                        search->options.seed)
                     : NAN;
}

/* The greatest load that is quick enough to simulate for a duration that the user set, or NaN. */
static double affordable_value(const struct key_search *search, const struct scenario *probe) {
    double most = NAN;
    for (const struct row *row = probe->rows; row < probe->rows + probe->row_count; row++) {
        if (!row->workload->lasts && row->workload->duration_us != UNSET) {
            most = fmin(most, MOST_JOBS_A_TRIAL / (double)row->workload->jobs);
        }
    }
    return is_load(search->key) ? most * key_probe_value(search->key) : NAN;
}

struct stretch key_search_run(struct key_search *search) {
    bool is_greatest = key_seeks_greatest(search->key);
    struct search *scale = &search->search;
    *scale = (struct search){
        .first_step = is_greatest ? 0 : 1,
        .last_step = is_greatest ? (int64_t)(top_decade(search) - LOAD_BOTTOM) * STEPS_A_DECADE
                                 : most_that_matters(search),
        .stride = is_greatest ? stride_down_load : stride_up,
        .stops_at_first = is_greatest, /* less load, or an earlier hedge, is not sought */
        .test = test_step,
        .context = search};
    struct scenario variant;
    struct error shown_by_trials;
    if (read_variant(search, key_probe_value(search->key), &variant, &shown_by_trials)) {
        struct scenario probe = arm_alone(&variant, search->arm);
        double hardest = sustainable_value(search, &probe);
        search->starts_at_arithmetic = hardest > 0;
        hardest = hardest > 0 ? hardest : affordable_value(search, &probe);
        if (hardest > 0) {
            scale->first_step = smaller(
                scale->last_step, larger(scale->first_step, key_search_step(search, hardest)));
        }
        scenario_free(&variant);
    }
    struct stretch found = search_run(scale);
    if (found.first >= 0 &&
        read_variant(search, key_search_value(search, found.first), &variant, &shown_by_trials)) {
        search->fresh_runs = fresh_run_count(&variant);
        scenario_free(&variant);
    }
    return found;
}

void key_search_free(struct key_search *search) {
    search_free(&search->search);
    free(search->trials);
}
