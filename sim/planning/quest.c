#include "sim/planning/quest.h"

#include "common/memory.h"
#include "common/random.h"
#include "common/waiting.h"
#include "sim/planning/bounds.h"

#include <stdio.h>
#include <stdlib.h>

/* Loads run down from 10^TOP, through 999, 998, ... 100 in each decade. */
enum { STEPS_A_DECADE = 900, RATE_TOP = 5, SCALE_TOP = 2, LOAD_BOTTOM = -3 };
#define MOST_WHOLE_VALUE INT64_C(10000000000)

bool key_is_load(const char *key) {
    return ends_with(key, ".rate") || ends_with(key, ".scale");
}

static int top_decade(const struct quest *quest) {
    return ends_with(quest->key, ".rate") ? RATE_TOP : SCALE_TOP;
}

double quest_value(const struct quest *quest, int64_t step) {
    if (step < 0 || !key_is_load(quest->key)) {
        return step < 0 ? NAN : (double)step;
    }
    int64_t decade = divide_up(step, STEPS_A_DECADE);
    char digits[48];
    snprintf(digits, sizeof digits, "%llde%lld", (long long)(100 + decade * STEPS_A_DECADE - step),
             (long long)(top_decade(quest) - decade - 2));
    return strtod(digits, NULL);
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
                  struct tried_value *tried) {
    double worst_miss = -1;
    tried->passed = true;
    tried->shortfall = 0;
    for (const struct summary *row = comparison->summaries;
         row < comparison->summaries + comparison->count; row++) {
        tried->success_rate = fmin(tried->success_rate, row->worst.of[FIGURE_SUCCESS_RATE]);
        tried->p99_s = fmax(tried->p99_s, row->worst.of[FIGURE_LATENCY_P99]);
        for (const struct rule *rule = scenario->rules;
             rule < scenario->rules + scenario->rule_count; rule++) {
            double observed;
            if (!rule_covers(rule, row->name) || rule_holds(rule, row, &observed)) {
                continue;
            }
            double miss = isnan(observed) ? 1
                                          : fabs(observed - rule->bound) /
                                                fmax(1e-9, fmax(fabs(observed), fabs(rule->bound)));
            tried->passed = false;
            tried->shortfall += miss;
            if (miss > worst_miss) {
                worst_miss = miss;
                error_set(&tried->why, isnan(observed) ? "%s has no figure" : "%s gets %.6g",
                          rule->text, observed);
            }
        }
    }
}

/* Most values that fail do so in every run, and are the slowest to simulate. */
static bool passes_first_run(const struct quest *quest, struct scenario scenario,
                             struct tried_value *tried) {
    struct comparison comparison;
    struct tried_value first = *tried;
    if (scenario.runs == 1) {
        return true;
    }
    scenario.runs = 1;
    if (comparison_run(&scenario, &quest->options, &comparison, &first.why)) {
        judge(&scenario, &comparison, &first);
        comparison_free(&comparison);
    }
    if (!first.passed) {
        *tried = first;
    }
    return first.passed;
}

static struct tried_value try_value(const struct quest *quest, double value, cJSON *answer,
                                    uint64_t *fingerprint) {
    struct tried_value tried = {
        .value = value, .success_rate = NAN, .p99_s = NAN, .shortfall = INFINITY};
    char digits[32];
    snprintf(digits, sizeof digits, "%.12g", value);
    const struct change changes[] = {{quest->key, digits}, quest->also};
    struct scenario variant;
    if (interrupted() ||
        !study_variant(quest->study, changes, quest->also.key ? 2 : 1, &variant, &tried.why)) {
        return tried;
    }
    struct scenario alone = lineup_alone(&variant, quest->lineup);
    struct comparison comparison;
    if (passes_first_run(quest, alone, &tried) &&
        comparison_run(&alone, &quest->options, &comparison, &tried.why)) {
        judge(&alone, &comparison, &tried);
        /* Two sizes that both refuse a request as too large do alike, yet a larger one may not. */
        bool refused = false;
        for (size_t i = 0; i < comparison.count; i++) {
            const struct figures *mean = &comparison.summaries[i].mean;
            *fingerprint = hash_bytes(*fingerprint, (const char *)mean, sizeof *mean);
            refused = refused || mean->of[FIGURE_SUCCEEDED] == 0 ||
                      mean->of[FIGURE_REPLIES + CAUSE_TOO_LARGE] > 0;
        }
        *fingerprint = refused || !tried.passed || key_is_load(quest->key) ? 0 : *fingerprint;
        if (answer) {
            json_put(answer, "rows", comparison_json(&comparison, false));
            json_put(answer, "bound",
                     json_figure(arithmetic_bound(&alone, quest->key, value, quest->options.seed)));
        }
        comparison_free(&comparison);
    }
    scenario_free(&variant);
    return tried;
}

struct tried_value quest_try(const struct quest *quest, double value, cJSON *answer) {
    return try_value(quest, value, answer, &(uint64_t){0});
}

static struct step_result test_step(void *context, int64_t step) {
    struct quest *quest = context;
    struct step_result result = {.step = step};
    quest->tried =
        grow_array(quest->tried, &quest->capacity, quest->tried_count + 1, sizeof *quest->tried);
    struct tried_value *tried = &quest->tried[quest->tried_count++];
    *tried = try_value(quest, quest_value(quest, step), NULL, &result.fingerprint);
    result.passed = tried->passed;
    return result;
}

/* More workers than jobs, or more slots than requests, can change nothing. */
static int64_t most_that_matters(const struct quest *quest) {
    int64_t jobs = 0;
    const struct scenario *base = quest->study->base;
    for (size_t i = 0; i < base->rows_a_lineup; i++) {
        jobs += base->rows[i].workload->jobs;
    }
    if (ends_with(quest->key, ".workers")) {
        return smaller(jobs, MOST_JOBS);
    }
    return ends_with(quest->key, ".capacity") ? smaller(100 * jobs, MOST_JOBS) : MOST_WHOLE_VALUE;
}

struct stretch quest_search(struct quest *quest) {
    bool is_load = key_is_load(quest->key);
    quest->search = (struct search){
        .first_step = is_load ? 0 : 1,
        .last_step = is_load ? (int64_t)(top_decade(quest) - LOAD_BOTTOM) * STEPS_A_DECADE
                             : most_that_matters(quest),
        .stride = is_load ? stride_down_load : stride_up,
        .test = test_step,
        .context = quest};
    return search_run(&quest->search);
}

void quest_free(struct quest *quest) {
    search_free(&quest->search);
    free(quest->tried);
}
