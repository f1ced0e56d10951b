/* Runs a log's jobs on its twin: first with the client that the log shows, to see whether the twin
 * reproduces the day, and then under each change that might have saved it. */
#include "commands/explain/incident.h"
#include "commands/study/study.h"
#include "common/memory.h"
#include "reports/text/figures.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define AS_LOGGED "as-logged" /* the log's own client in the twin's `strategies` */

/* The twin reproduces the day if it is this close in success, and in attempts. */
#define CLOSE_SUCCESS 0.03
#define CLOSE_ATTEMPTS 0.05

/* Cures this close in success are ranked by what they cost. */
#define SAME_SUCCESS 0.002

enum { MOST_TRIALS = 16, USUAL_RUNS = 5, JOBS_FOR_ONE_RUN = 30000 };

/* In order of what they cost, where they save as many jobs. */
enum cure_kind { CURE_MAX_TOKENS, CURE_STRATEGY, CURE_WORKERS, CURE_LIMIT };

struct cure_trial {
    char strategies[200]; /* a list of one, as JSON */
    const char *name;     /* of a built-in strategy that is itself the cure, or NULL */
    char key[32];         /* of one more change, or "" */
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
    cJSON *changes = cJSON_CreateObject();
    change_add(changes, trial->strategies, "strategies");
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
    parallel_for(&trials->study->options.parallel, trials->count, run_trial, trials,
                 &(struct error){0});
}

static void add_change(struct cure_trials *trials, struct cure_trial client, enum cure_kind kind,
                       const char *key, double value) {
    client.kind = kind;
    snprintf(client.key, sizeof client.key, "%s", key);
    snprintf(client.value, sizeof client.value, "%.0f", value);
    trials->items[trials->count++] = client;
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
    bool lacks_hints = json_is(json_get(study->json, "server"), "retry_after", "none");
    for (size_t i = 0; i < (retries ? COUNT_OF(USUAL) * (1 + lacks_hints) : 1); i++) {
        struct cure_trial *trial = &trials.items[trials.count++];
        *trial = i < COUNT_OF(USUAL)
                     ? (struct cure_trial){0}
                     : (struct cure_trial){.key = "server.retry_after", .value = "seconds"};
        snprintf(trial->strategies, sizeof trial->strategies,
                 "[{\"name\": \"" AS_LOGGED "\", \"extends\": \"%s\", \"max_attempts\": %d}]",
                 retries ? USUAL[i % COUNT_OF(USUAL)] : "no-retry", incident->most_attempts);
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
    bool has_limit = incident->fit.count && limit->refusals && limit->hypothesis.growth == 0;
    for (size_t i = 0; i < COUNT_OF(STRATEGIES) - !has_limit; i++) {
        struct cure_trial *trial = &trials->items[trials->count++];
        *trial = (struct cure_trial){.name = STRATEGIES[i], .kind = CURE_STRATEGY};
        snprintf(trial->strategies, sizeof trial->strategies, "[\"%s\"]", trial->name);
    }
    if (incident->fit.capacity) {
        add_change(trials, client, CURE_WORKERS, "workload.workers",
                   (double)incident->fit.capacity);
    }
    if (!has_limit) {
        return;
    }
    const struct hypothesis *found = &limit->hypothesis;
    if (reserves_unused_tokens(incident, found->meter)) {
        /* With room above the longest answer seen, so that none is cut short. */
        double longest = fmax(1, incident->longest_answer);
        add_change(trials, client, CURE_MAX_TOKENS, "workload.max_tokens",
                   exp2(ceil(log2(1.25 * longest))));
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
        add_change(trials, client, CURE_WORKERS, "workload.workers", fmax(1, workers));
    }
    char key[32];
    snprintf(key, sizeof key, "server.%s", limit_keys[found->meter.key]);
    for (size_t i = 0; i < COUNT_OF(TIMES); i++) {
        add_change(trials, client, CURE_LIMIT, key,
                   round_up_to_two_digits(TIMES[i] * found->value));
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
    double lead = strstr(b->strategies, "sdk-patient") ? 1.1 : 1;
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

#define PATIENT_COST "the SDK with max_retries=10"
#define SLOWER_COST "jobs wait longer"

static cJSON *cure_json(const struct cure_trial *trial, struct job_outcomes day) {
    static const char *const KINDS[] = {"max_tokens", "strategy", "workers", "limit"};
    bool is_patient = strstr(trial->strategies, "sdk-patient");
    bool is_slower = trial->outcomes.p99_s > 2 * day.p99_s;
    const char *cost = trial->kind == CURE_LIMIT        ? "a higher tier"
                       : trial->kind == CURE_MAX_TOKENS ? "cuts longer answers; none is logged"
                       : is_patient && is_slower        ? PATIENT_COST "; " SLOWER_COST
                       : is_patient                     ? PATIENT_COST
                       : is_slower                      ? SLOWER_COST
                                                        : NULL;
    cJSON *cure = cJSON_CreateObject();
    json_put(cure, "change",
             trial->name ? json_text(trial->name)
                         : json_printf("%s = %s", strchr(trial->key, '.') + 1,
                                       figure_exact(strtod(trial->value, NULL)).text));
    cJSON_AddStringToObject(cure, "kind", KINDS[trial->kind]);
    json_put(cure, "flags",
             trial->name ? json_printf("-s %s", trial->name)
                         : json_printf("-s " AS_LOGGED " --set %s=%s", trial->key, trial->value));
    json_put(cure, "cost", json_text(cost));
    json_put(cure, "jobs_saved",
             json_figure(round((trial->outcomes.success_rate - day.success_rate) * day.jobs)));
    json_put(cure, "success_rate", json_figure(trial->outcomes.success_rate));
    json_put(cure, "attempts", json_figure(trial->outcomes.attempts));
    json_put(cure, "p99_s", json_figure(trial->outcomes.p99_s));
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
    double attempts = json_number(client, "max_attempts");
    cJSON *day = cJSON_CreateObject();
    json_put(day, "client",
             json_printf("%s, %.0f attempt%s", json_string(client, "extends", ""), attempts,
                         plural(attempts)));
    json_put(day, "real", outcomes_json(real));
    json_put(day, "simulated", outcomes_json(simulated));
    cJSON_AddBoolToObject(day, "reproduces",
                          fabs(simulated.success_rate - real.success_rate) <= CLOSE_SUCCESS &&
                              fabs(simulated.attempts / real.attempts - 1) <= CLOSE_ATTEMPTS &&
                              fabs(failures_of(simulated) - failures_of(real)) <=
                                  failures_of(real) / 4 + 10);
    return day;
}

/* Through a file, so that these runs read the jobs just as those of a saved twin do. */
static bool load_twin(const struct incident *incident, bool served_only, cJSON *twin,
                      struct scenario *scenario, struct error *error) {
    struct text csv = {0};
    twin_jobs(incident, served_only, &csv);
    FILE *file = tmpfile();
    bool written = file && fputs(csv.data, file) >= 0 && fflush(file) == 0;
    json_put(twin, "workload", cJSON_CreateObject());
    json_put(json_get(twin, "workload"), "trace",
             json_printf("/dev/fd/%d", file ? fileno(file) : -1));
    bool loaded = (written || fail(error, "cannot write a temporary file for the twin's jobs")) &&
                  lseek(fileno(file), 0, SEEK_SET) == 0 && scenario_read(twin, scenario, error) &&
                  scenario_load_traces(scenario, error);
    if (file) {
        fclose(file);
    }
    text_free(&csv);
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

/* How much longer a cure takes than the oracle does under the same change. */
static double makespan_vs_oracle(const struct study *study, const struct cure_trial *cure) {
    struct cure_trials ideal = {study, {*cure}, 1};
    snprintf(ideal.items->strategies, sizeof ideal.items->strategies, "[\"oracle\"]");
    ideal.items->makespan_s = NAN;
    if (cure->kind == CURE_WORKERS) { /* that one is the client's own brake */
        *ideal.items->key = '\0';
    }
    run_trials(&ideal);
    return cure->makespan_s / ideal.items->makespan_s;
}

bool cures_add(const struct incident *incident, const struct run_options *options, cJSON *twin,
               cJSON *result, struct error *error) {
    double runs = incident->outcomes.jobs < JOBS_FOR_ONE_RUN ? USUAL_RUNS : 1;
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
        cJSON *strategies = cJSON_Parse(client.strategies);
        json_put(twin, "strategies", strategies);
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
        if (trials.count) {
            json_put(cures->child, "makespan_vs_oracle",
                     json_figure(makespan_vs_oracle(&study, trials.items)));
        }
        fine = incident->log.knows_retries || add_other_bound(incident, trials, twin, cures, error);
    }
    scenario_free(&base);
    cJSON_DeleteItemFromObjectCaseSensitive(twin, "workload");
    return fine;
}
