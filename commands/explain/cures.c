#include "commands/explain/cures.h"

#include "commands/explain/incident.h"
#include "commands/study/study.h"
#include "common/memory.h"
#include "reports/text/figures.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* The twin reproduces the day if it is this close in success, and in attempts. */
#define CLOSE_SUCCESS 0.03
#define CLOSE_ATTEMPTS 0.05

/* Cures this close in success are ranked by what they cost. */
#define SAME_SUCCESS 0.002

enum { MOST_TRIALS = 16, JOBS_FOR_ONE_RUN = 30000 };

/* In order of what they cost, where they save as many jobs. */
enum cure_kind { CURE_MAX_TOKENS, CURE_STRATEGY, CURE_WORKERS, CURE_LIMIT };

struct cure_trial {
    char strategy[200]; /* an item of `strategies`, as JSON */
    char key[32];       /* of one more change, or "" */
    char value[32];
    enum cure_kind kind;
    struct job_outcomes outcomes;
    double makespan_s;
};

struct cure_trials {
    const struct study *study;
    struct cure_trial items[MOST_TRIALS];
    size_t count;
};

static bool run_trial(void *context, size_t index, struct error *error) {
    struct cure_trials *trials = context;
    struct cure_trial *trial = &trials->items[index];
    char list[sizeof trial->strategy + 2];
    snprintf(list, sizeof list, "[%s]", trial->strategy);
    cJSON *changes = cJSON_CreateObject();
    change_add(changes, list, "strategies");
    if (*trial->key) {
        change_add(changes, trial->value, "%s", trial->key);
    }
    struct study study = study_for_task(trials->study, trials->count);
    struct what_if there;
    trial->outcomes = (struct job_outcomes){NAN, NAN, NAN, NAN, NAN};
    if (what_if(&study, (struct question){changes}, &there, error)) { /* or else it is no cure */
        const double *mean = there.comparison.summaries->mean.of;
        trial->outcomes = (struct job_outcomes){mean[FIGURE_JOBS], mean[FIGURE_SUCCESS_RATE],
                                                mean[FIGURE_ATTEMPTS], 0, mean[FIGURE_LATENCY_P99]};
        trial->makespan_s = mean[FIGURE_MAKESPAN];
        for (enum cause cause = CAUSE_RATE_LIMIT; cause_is_429(cause); cause++) {
            trial->outcomes.refused += mean[FIGURE_REPLIES + cause];
        }
    }
    what_if_free(&there);
    cJSON_Delete(changes);
    return true;
}

static void run_trials(struct cure_trials *trials) {
    struct error never_set;
    parallel_for(&trials->study->options.parallel, trials->count, run_trial, trials, &never_set);
}

static struct cure_trial *add_trial(struct cure_trials *trials, struct cure_trial trial) {
    trials->items[trials->count] = trial;
    return &trials->items[trials->count++];
}

static struct cure_trial changed(struct cure_trial trial, enum cure_kind kind, const char *key,
                                 double value) {
    trial.kind = kind;
    snprintf(trial.key, sizeof trial.key, "%s", key);
    snprintf(trial.value, sizeof trial.value, "%.0f", value);
    return trial;
}

static double failures_of(struct job_outcomes outcomes) {
    return outcomes.attempts - outcomes.jobs * outcomes.success_rate;
}

static double distance(struct job_outcomes real, struct job_outcomes simulated) {
    double latency = fabs(log((simulated.p99_s + 2) / (real.p99_s + 2)));
    double gap = fabs(simulated.success_rate - real.success_rate) / CLOSE_SUCCESS +
                 fabs(simulated.attempts / real.attempts - 1) / CLOSE_ATTEMPTS +
                 fmax(0, 2 * latency);
    return isnan(gap) ? INFINITY : gap;
}

/* The built-in strategy whose day is most like the log's, with the attempts that the log shows. A
 * log with no hints may just not have kept them, so a server that gives them is tried too. */
static struct cure_trial find_client(const struct incident *incident, const struct study *study) {
    static const char *const USUAL[] = {"sdk-default", "exponential", "full-jitter",       "naive",
                                        "fixed-delay", "tenacity",    "full-jitter-shared"};
    struct cure_trials trials = {study};
    bool retries = incident->most_attempts > 1;
    bool lacks_hints =
        strcmp(json_string(json_get(study->json, "server"), "retry_after", ""), "none") == 0;
    for (size_t i = 0; i < (retries ? COUNT_OF(USUAL) * (1 + lacks_hints) : 1); i++) {
        struct cure_trial *trial = add_trial(&trials, (struct cure_trial){0});
        snprintf(trial->strategy, sizeof trial->strategy,
                 "{\"name\": \"" AS_LOGGED "\", \"extends\": \"%s\", \"max_attempts\": %d}",
                 retries ? USUAL[i % COUNT_OF(USUAL)] : "no-retry", incident->most_attempts);
        if (i >= COUNT_OF(USUAL)) {
            snprintf(trial->key, sizeof trial->key, "server.retry_after");
            snprintf(trial->value, sizeof trial->value, "seconds");
        }
    }
    run_trials(&trials);
    const struct cure_trial *nearest = trials.items;
    for (const struct cure_trial *each = trials.items; each < trials.items + trials.count; each++) {
        if (distance(incident->outcomes, each->outcomes) + (*each->key ? 1 : 0.01) <
            distance(incident->outcomes, nearest->outcomes)) {
            nearest = each;
        }
    }
    return *nearest;
}

static double answer_tokens(const struct log_request *request) {
    return request->cause == CAUSE_OK ? request->output_tokens : -1;
}

static double round_up_to_two_digits(double value) {
    double unit = pow(10, fmax(0, floor(log10(value)) - 1));
    return ceil(value / unit) * unit;
}

static void add_candidates(const struct incident *incident, struct cure_trial client,
                           struct cure_trials *trials) {
    static const char *const STRATEGIES[] = {"sdk-patient", "adaptive", "full-jitter-shared",
                                             "paced"};
    static const double TIMES[] = {1.1, 1.25, 1.5, 2, 3, 5, 10};
    const struct found_limit *limit = incident->fit.limits;
    bool has_limit = incident->fit.count && limit->refusals && limit->fitted.hypothesis.growth == 0;
    for (size_t i = 0; i < COUNT_OF(STRATEGIES) - !has_limit; i++) {
        struct cure_trial *trial = add_trial(trials, (struct cure_trial){.kind = CURE_STRATEGY});
        snprintf(trial->strategy, sizeof trial->strategy, "\"%s\"", STRATEGIES[i]);
    }
    if (incident->fit.capacity) {
        add_trial(trials, changed(client, CURE_WORKERS, "workload.workers",
                                  (double)incident->fit.capacity));
    }
    if (!has_limit) {
        return;
    }
    const struct hypothesis *found = &limit->fitted.hypothesis;
    if (reserves_unused_tokens(incident, found->meter)) {
        /* With room above the longest answer seen, so that none is cut short. */
        double longest = fmax(1, incident_quantile(incident, answer_tokens, 1));
        add_trial(trials, changed(client, CURE_MAX_TOKENS, "workload.max_tokens",
                                  exp2(ceil(log2(1.25 * longest)))));
    }
    /* By Little's law, so many workers cannot outrun the limit. */
    double mean_amount = 0;
    for (size_t i = 0; i < incident->log.count; i++) {
        mean_amount +=
            meter_amount(found->meter, &incident->log.requests[i]) / (double)incident->log.count;
    }
    double workers =
        floor(found->value / 60 / mean_amount * class_at(trials->study->base, 0)->sizes->busy_s);
    if (json_at(trials->study->json, "server.latency")) {
        add_trial(trials, changed(client, CURE_WORKERS, "workload.workers", fmax(1, workers)));
    }
    char key[32];
    snprintf(key, sizeof key, "server.%s", LIMIT_KEYS[found->meter.key]);
    for (size_t i = 0; i < COUNT_OF(TIMES); i++) {
        add_trial(trials, changed(client, CURE_LIMIT, key,
                                  round_up_to_two_digits(TIMES[i] * found->value)));
    }
}

/* Of the higher limits, only the least that does about as well as any. */
static void keep_one_limit(struct cure_trials *trials) {
    size_t first = trials->count;
    double most = 0;
    while (first > 0 && trials->items[first - 1].kind == CURE_LIMIT) {
        most = fmax(most, trials->items[--first].outcomes.success_rate);
    }
    for (size_t i = first; i < trials->count; i++) {
        if (trials->items[i].outcomes.success_rate >= most - SAME_SUCCESS / 2) {
            trials->items[first] = trials->items[i];
            trials->count = first + 1;
        }
    }
}

static bool goes_before(const struct cure_trial *a, const struct cure_trial *b) {
    double gap = a->outcomes.success_rate - b->outcomes.success_rate;
    if (fabs(gap) > SAME_SUCCESS) {
        return gap > 0;
    }
    /* sdk-patient needs no new code, so a rival must be a tenth quicker. It is tried first. */
    double lead = strstr(b->strategy, "sdk-patient") ? 1.1 : 1;
    return a->kind != b->kind ? a->kind < b->kind : lead * a->outcomes.p99_s < b->outcomes.p99_s;
}

/* Keeps those that save a fair share of the lost jobs, or halve the waste and lose none; the best
 * first. */
static void rank_cures(struct cure_trials *trials, struct job_outcomes day) {
    size_t kept = 0;
    for (size_t i = 0; i < trials->count; i++) {
        struct cure_trial trial = trials->items[i];
        double gain = trial.outcomes.success_rate - day.success_rate;
        if (gain > fmax(SAME_SUCCESS, (1 - day.success_rate) / 10) ||
            (gain >= 0 && failures_of(trial.outcomes) < failures_of(day) / 2)) {
            size_t place = kept++;
            for (; place > 0 && goes_before(&trial, &trials->items[place - 1]); place--) {
                trials->items[place] = trials->items[place - 1];
            }
            trials->items[place] = trial;
        }
    }
    trials->count = kept;
}

static cJSON *cure_json(const struct cure_trial *trial, struct job_outcomes day) {
    static const char *const KINDS[] = {"max_tokens", "strategy", "workers", "limit"};
    struct text change = {0};
    struct text flags = {0};
    struct text cost = {0};
    struct figure value = figure_exact(strtod(trial->value, NULL));
    if (trial->kind == CURE_STRATEGY) {
        text_add_bytes(&change, trial->strategy + 1, strlen(trial->strategy) - 2);
        text_printf(&flags, "-s %s", change.data);
    } else {
        text_printf(&change, "%s = %s", strchr(trial->key, '.') + 1, value.text);
        text_printf(&flags, "-s " AS_LOGGED " --set %s=%s", trial->key, trial->value);
    }
    text_add(&cost, strstr(trial->strategy, "sdk-patient") ? "the SDK with max_retries=10" : "");
    if (trial->kind == CURE_LIMIT) {
        text_add(&cost, "a higher tier");
    } else if (trial->kind == CURE_MAX_TOKENS) {
        text_add(&cost, "cuts longer answers; none is logged");
    } else if (trial->outcomes.p99_s > 2 * day.p99_s) {
        text_printf(&cost, "%sjobs wait longer", cost.length ? "; " : "");
    }
    cJSON *cure = cJSON_CreateObject();
    cJSON_AddStringToObject(cure, "change", change.data);
    cJSON_AddStringToObject(cure, "kind", KINDS[trial->kind]);
    cJSON_AddStringToObject(cure, "flags", flags.data);
    json_put(cure, "cost", cost.length ? cJSON_CreateString(cost.data) : cJSON_CreateNull());
    json_put(cure, "jobs_saved",
             json_figure(round((trial->outcomes.success_rate - day.success_rate) * day.jobs)));
    json_put(cure, "success_rate", json_figure(trial->outcomes.success_rate));
    json_put(cure, "attempts", json_figure(trial->outcomes.attempts));
    json_put(cure, "p99_s", json_figure(trial->outcomes.p99_s));
    text_free(&change);
    text_free(&flags);
    text_free(&cost);
    return cure;
}

static cJSON *outcomes_json(struct job_outcomes outcomes) {
    cJSON *json = cJSON_CreateObject();
    json_put(json, "success_rate", json_figure(outcomes.success_rate));
    json_put(json, "attempts", json_figure(outcomes.attempts));
    json_put(json, "refused", json_figure(outcomes.refused));
    json_put(json, "p99_s", json_figure(outcomes.p99_s));
    return json;
}

static cJSON *day_json(struct job_outcomes real, const cJSON *client,
                       struct job_outcomes simulated) {
    struct text words = {0};
    double attempts = json_number(client, "max_attempts");
    text_printf(&words, "%s, %.0f attempt%s", json_string(client, "extends", ""), attempts,
                plural(attempts));
    cJSON *day = cJSON_CreateObject();
    cJSON_AddStringToObject(day, "client", words.data);
    json_put(day, "real", outcomes_json(real));
    json_put(day, "simulated", outcomes_json(simulated));
    cJSON_AddBoolToObject(day, "reproduces",
                          fabs(simulated.success_rate - real.success_rate) <= CLOSE_SUCCESS &&
                              fabs(simulated.attempts / real.attempts - 1) <= CLOSE_ATTEMPTS &&
                              fabs(failures_of(simulated) - failures_of(real)) <=
                                  failures_of(real) / 4 + 10);
    text_free(&words);
    return day;
}

/* Through a file, so that these runs read the jobs just as those of a saved twin do. */
static bool load_twin(const struct incident *incident, bool served_only, cJSON *twin,
                      struct scenario *scenario, struct error *error) {
    struct text csv = {0};
    struct text path = {0};
    twin_jobs(incident, served_only, &csv);
    FILE *file = tmpfile();
    bool written = file && fputs(csv.data, file) >= 0 && fflush(file) == 0;
    text_printf(&path, "/dev/fd/%d", file ? fileno(file) : -1);
    json_put(twin, "workload", cJSON_CreateObject());
    cJSON_AddStringToObject(json_get(twin, "workload"), "trace", path.data);
    bool loaded = (written || fail(error, "cannot write a temporary file for the twin's jobs")) &&
                  lseek(fileno(file), 0, SEEK_SET) == 0 && scenario_read(twin, scenario, error) &&
                  scenario_load_traces(scenario, error);
    if (file) {
        fclose(file);
    }
    text_free(&csv);
    text_free(&path);
    return loaded;
}

/* Where a log cannot tell retries from new jobs: the same cures, had every failure come back. */
static bool add_other_bound(const struct incident *incident, struct cure_trials trials, cJSON *twin,
                            cJSON *cures, struct error *error) {
    struct scenario base = {0};
    bool loaded = load_twin(incident, true, twin, &base, error);
    trials.study = &(struct study){twin, &base, trials.study->options};
    if (loaded) {
        run_trials(&trials);
    }
    for (size_t i = 0; loaded && i < trials.count; i++) {
        json_put(cJSON_GetArrayItem(cures, (int)i), "other_success_rate",
                 json_figure(trials.items[i].outcomes.success_rate));
    }
    scenario_free(&base);
    return loaded;
}

cJSON *cures_add(const struct incident *incident, const struct run_options *options, cJSON *result,
                 struct error *error) {
    cJSON *twin = cJSON_CreateObject();
    double runs = incident->outcomes.jobs < JOBS_FOR_ONE_RUN ? 5 : 1;
    json_put(twin, "server", twin_server(incident));
    cJSON_AddNumberToObject(twin, "runs", runs);
    cJSON_AddNumberToObject(result, "runs", runs);
    struct scenario base = {0};
    bool fine = load_twin(incident, false, twin, &base, error);
    struct study study = {twin, &base, *options};
    if (fine) {
        struct cure_trial client = find_client(incident, &study);
        if (*client.key) {
            json_put(json_get(twin, "server"), "retry_after", cJSON_CreateString(client.value));
        }
        cJSON *strategies = cJSON_AddArrayToObject(twin, "strategies");
        cJSON_AddItemToArray(strategies, cJSON_Parse(client.strategy));
        struct cure_trials trials = {&study};
        if (incident->by_cause[CAUSE_OK] + LEAST_REFUSALS <= incident->log.count) {
            json_put(result, "twin",
                     day_json(incident->outcomes, strategies->child, client.outcomes));
            add_candidates(incident, client, &trials);
        }
        run_trials(&trials);
        keep_one_limit(&trials);
        rank_cures(&trials, client.outcomes);
        cJSON *cures = cJSON_AddArrayToObject(result, "cures");
        for (size_t i = 0; i < trials.count; i++) {
            cJSON_AddItemToArray(cures, cure_json(&trials.items[i], client.outcomes));
        }
        if (trials.count) { /* the best, against the oracle under the same change */
            struct cure_trials ideal = {&study, {trials.items[0]}, 1};
            snprintf(ideal.items->strategy, sizeof ideal.items->strategy, "\"oracle\"");
            ideal.items->makespan_s = NAN;
            if (ideal.items->kind == CURE_WORKERS) { /* that one is the client's own brake */
                *ideal.items->key = '\0';
            }
            run_trials(&ideal);
            json_put(cures->child, "makespan_vs_oracle",
                     json_figure(trials.items->makespan_s / ideal.items->makespan_s));
        }
        fine = incident->log.knows_retries || add_other_bound(incident, trials, twin, cures, error);
    }
    scenario_free(&base);
    cJSON_DeleteItemFromObjectCaseSensitive(twin, "workload");
    if (!fine) {
        cJSON_Delete(twin);
        return NULL;
    }
    return twin;
}
