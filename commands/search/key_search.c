/* A key's scale of values, and what each value tried gave. */
#include "commands/search/plan.h"
#include "common/memory.h"
#include "sim/scenario/demand.h"

#include <stdio.h>
#include <stdlib.h>

/* Loads run down from 10^TOP, through 999, 998, ... 100 in each decade. */
enum { STEPS_A_DECADE = 900, RATE_TOP = 5, DELAY_TOP = 3, SCALE_TOP = 2, LOAD_BOTTOM = -3 };
enum { MOST_WEIGHT = 10000 };
#define MOST_JOBS_A_TRIAL 2e6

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

/* Equal at two values when the key no longer matters. Two sizes that both refuse a request as too
 * large do alike, yet a larger one may not. */
static uint64_t fingerprint_of(const struct comparison *comparison) {
    uint64_t fingerprint = 0;
    for (size_t i = 0; i < comparison->count; i++) {
        struct figures mean = comparison->summaries[i].mean;
        if (mean.of[FIGURE_SUCCEEDED] == 0 || mean.of[FIGURE_REPLIES + CAUSE_TOO_LARGE] > 0) {
            return 0;
        }
        mean.of[FIGURE_UTILISATION] = 0;
        fingerprint = hash_bytes(fingerprint, (const char *)&mean, sizeof mean);
    }
    return fingerprint;
}

/* By arithmetic, and on the runs that the question names. */
static struct trial try_value(const struct key_search *search, double value,
                              struct question question, cJSON *answer) {
    struct what_if outcome;
    question.change = (struct change){search->key, value};
    question.arm = search->arm;
    struct judgement judgement = put_to_test(&search->study, question, &outcome);
    const struct scenario *arm = &outcome.arms;
    struct demand lasting = demand_lasting(arm);
    double share = arm->rows ? share_to_carry(arm, judgement.success_rate == 1) : 0;
    if (arm->rows && demand_room(&lasting) < share * (1 - 1e-9)) {
        judgement.slack = judgement.passed ? demand_room(&lasting) / share - 1 : judgement.slack;
        judgement.passed = false;
        error_set(&judgement.why,
                  "the load lasts, and is %.4g%% of what the limits and slots allow",
                  100 / demand_room(&lasting));
    }
    if (judgement.passed && answer) {
        json_put(answer, "rows", comparison_json(&outcome.comparison, false));
        json_put(answer, search->key ? "bound" : "headroom",
                 json_figure(search->key ? arithmetic_bound(arm, search->key, value, 1, false)
                                         : arithmetic_headroom(arm)));
    }
    uint64_t fingerprint = judgement.passed ? fingerprint_of(&outcome.comparison) : 0;
    what_if_free(&outcome);
    return (struct trial){value, judgement, fingerprint};
}

struct trial key_search_try(const struct key_search *search, double value, cJSON *answer) {
    return try_value(search, value, (struct question){0}, answer);
}

struct trial key_search_confirm(const struct key_search *search, double value, int64_t first_run,
                                int64_t runs) {
    struct question question = {.runs = runs, .is_fresh = true, .first_run = first_run};
    return try_value(search, value, question, NULL);
}

/* The scenario at that value. Where there is none, the trials show why. */
static bool variant_at(const struct key_search *search, double value, struct scenario *variant) {
    struct question question = {.change = {search->key, value}};
    return study_variant(&search->study, question, variant, &(struct error){0});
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

/* The hardest value that has passed, and the nearest beyond it that has failed. */
static void show_bracket(const struct key_search *search, struct step_result latest) {
    const struct search *scale = &search->search;
    int64_t passing = latest.passed ? latest.step : INT64_MAX;
    for (size_t i = 0; i < scale->tried_count; i++) {
        passing = scale->tried[i].passed ? smaller(passing, scale->tried[i].step) : passing;
    }
    int64_t failing = latest.step < passing ? latest.step : scale->first_step;
    for (size_t i = 0; i < scale->tried_count; i++) {
        failing = scale->tried[i].step < passing ? larger(failing, scale->tried[i].step) : failing;
    }
    char words[128];
    snprintf(words, sizeof words,
             passing == INT64_MAX ? "%.40s: beyond %.12g" : "%.40s: between %.12g and %.12g",
             arm_alone(search->study.base, search->arm).rows->arm_name,
             key_search_value(search, failing),
             key_search_value(search, smaller(passing, scale->last_step)));
    search->on_bracket(words);
}

static struct step_result test_step(void *context, int64_t step) {
    struct key_search *search = context;
    struct trial trial = key_search_try(search, key_search_value(search, step), NULL);
    struct step_result result = {step, trial.judgement.passed, trial.fingerprint};
    key_search_add_trial(search, trial);
    if (search->on_bracket) {
        show_bracket(search, result);
    }
    return result;
}

/* More workers than jobs, or more slots than requests, can change nothing. */
static int64_t most_that_matters(const struct key_search *search) {
    int64_t jobs = 0;
    const struct scenario *base = search->study.base;
    for (size_t i = 0; i < base->classes.count; i++) {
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
    double probe_value = key_probe_value(search->key);
    if (variant_at(search, probe_value, &variant)) {
        struct scenario probe = arm_alone(&variant, search->arm);
        double share = share_to_carry(&probe, false);
        double hardest =
            share > 0 ? arithmetic_bound(&probe, search->key, probe_value, share, true) : NAN;
        search->starts_at_arithmetic = hardest > 0;
        hardest = hardest > 0 ? hardest : affordable_value(search, &probe);
        if (hardest > 0) {
            scale->first_step = smaller(
                scale->last_step, larger(scale->first_step, key_search_step(search, hardest)));
        }
        scenario_free(&variant);
    }
    struct stretch found = search_run(scale);
    if (found.first >= 0 && variant_at(search, key_search_value(search, found.first), &variant)) {
        search->fresh_runs = fresh_run_count(&variant);
        scenario_free(&variant);
    }
    return found;
}

/* Takes over `lifted`. */
static bool passes_with(const struct key_search *search, const char *key, cJSON *lifted,
                        double value) {
    cJSON *changes = changes_joined(search->study.changes, NULL);
    struct key_search changed = {search->study, search->arm, search->key};
    json_put(changes, key, lifted);
    changed.study.changes = changes;
    bool passed = key_search_try(&changed, value, NULL).judgement.passed;
    cJSON_Delete(changes);
    return passed;
}

/* Adds those of an endpoint's or a class's keys that, lifted alone, let a failing value pass. */
static void add_binds(const struct key_search *search, double failing_value,
                      const struct place *place, const char *part, cJSON *binds) {
    /* A limit is raised rather than removed, since other keys may need it. */
    static const char *const lifts[][2] = {
        {"server.rpm", "1e10"},       {"server.tpm", "1e10"},        {"server.itpm", "1e10"},
        {"server.otpm", "1e10"},      {"server.rpd", "1e10"},        {"server.tpd", "1e10"},
        {"server.capacity", "1e6"},   {"server.queue.size", "null"}, {"server.slow_down", "null"},
        {"server.quota", "null"},     {"server.faults", "null"},     {"workload.workers", "null"},
        {"workload.deadline", "null"}};
    for (size_t i = 0; i < COUNT_OF(lifts); i++) {
        const cJSON *setting =
            starts_with(lifts[i][0], part) ? json_at(place->filled, lifts[i][0]) : NULL;
        char key[sizeof place->prefix + 32];
        snprintf(key, sizeof key, "%s%s", place->prefix, lifts[i][0]);
        if ((cJSON_IsNumber(setting) || (setting && setting->child)) &&
            (!search->key || strcmp(key, search->key) != 0) &&
            passes_with(search, key, json_text(lifts[i][1]), failing_value)) {
            cJSON_AddItemToArray(binds, json_text(key));
        }
    }
}

cJSON *key_search_binds(const struct key_search *search, double failing_value, bool has_answer) {
    cJSON *binds = cJSON_CreateArray();
    if (has_answer && !key_seeks_greatest(search->key)) {
        cJSON_AddItemToArray(binds, json_text(search->key));
    }
    struct scenario variant;
    if (isnan(failing_value) || !variant_at(search, failing_value, &variant)) {
        return binds;
    }
    for (size_t i = 0; i < variant.endpoints.count; i++) {
        add_binds(search, failing_value, &endpoint_at(&variant, i)->place, "server", binds);
    }
    for (size_t i = 0; i < variant.classes.count; i++) {
        add_binds(search, failing_value, &class_at(&variant, i)->place, "workload", binds);
    }
    char key[256];
    snprintf(key, sizeof key, "strategies.%s.concurrency",
             arm_alone(&variant, search->arm).rows->arm_name);
    if (passes_with(search, key, json_figure(UNCAPPED_CONCURRENCY), failing_value)) {
        cJSON_AddItemToArray(binds, json_text("its own concurrency"));
    }
    scenario_free(&variant);
    return binds;
}

void key_search_free(struct key_search *search) {
    search_free(&search->search);
    free(search->trials);
}
