#include "tests/bench/adaptive_cases.h"

#include "common/memory.h"
#include "sim/engine/loop.h"
#include "sim/scenario/scenario.h"

#include <stdio.h>
#include <stdlib.h>

#define SETTINGS(...) ((const struct setting[]){__VA_ARGS__, {0}})
#define STRAY(rate, hint) "{'kind': '429', 'rate': " #rate hint "}"
#define HINT(seconds) ", 'retry_after': " #seconds

enum { BATCH_MINUTES = 20, TOKENS_A_JOB = 1000, TIMEOUT_IN_REPLIES = 10 };

const struct setting *const dials[DIAL_COUNT] = {
    [HEADERS] = SETTINGS({"headers", 1}, {"no headers", 0, "'rate_headers': false"}),
    [PER_MINUTE] = SETTINGS({"60/min", 60}, {"75/min", 75}, {"120/min", 120}, {"250/min", 250},
                            {"800/min", 800}, {"3,000/min", 3000}, {"10,000/min", 10000}),
    [PROCESSES] = SETTINGS({"1 process", 1}, {"2 processes", 2}, {"4 processes", 4},
                           {"8 processes", 8}, {"30 processes", 30}, {"100 processes", 100}),
    [WINDOW] = SETTINGS({"bucket", 0, "'window': 'bucket'"}, {"sliding", 0, "'window': 'sliding'"},
                        {"fixed", 0, "'window': 'fixed'"}),
    /* The number says whether tokens bind. */
    [KIND] = SETTINGS(
        {"requests", 0, NULL, "'input_tokens': 1000"},
        {"anthropic requests", 0, "'dialect': 'anthropic'", "'input_tokens': 800"},
        {"tokens", 1, NULL, "'input_tokens': 1000"},
        {"varied tokens", 1, NULL, "'input_tokens': {'median': 800, 'p99': 3800}"},
        {"anthropic tokens", 1, "'dialect': 'anthropic'",
         "'input_tokens': {'min': 100, 'max': 1500}"},
        {"gemini requests", 0, "'dialect': 'gemini'", "'input_tokens': 1000"},
        {"gemini tokens", 1, "'dialect': 'gemini'", "'input_tokens': {'median': 800, 'p99': 3800}"},
        {"bedrock requests", 0, "'dialect': 'bedrock'", "'input_tokens': 1000"},
        {"bedrock tokens", 1, "'dialect': 'bedrock'", "'input_tokens': 800, 'max_tokens': 2000"}),
    /* The number is the mean. */
    [REPLIES] = SETTINGS({"", 1, "'latency': 1"},
                         {"2 s replies", 2.54, "'latency': {'median': 2, 'p99': 10}"},
                         {"30 s replies", 33.5, "'latency': {'median': 30, 'p99': 90}"},
                         {"60 s replies", 60, "'latency': 60"}),
    [STRAYS] = SETTINGS(
        {""}, {"0.5% strays", 0, STRAY(0.005, HINT(1))}, {"2% strays", 0, STRAY(0.02, HINT(1))},
        {"5% strays", 0, STRAY(0.05, HINT(1))}, {"5% strays with no hint", 0, STRAY(0.05, "")},
        {"2% strays with a 10 s hint", 0, STRAY(0.02, HINT(10))}),
    [BURSTS] = SETTINGS({""}, {"a burst of 10", 0, "'burst': 10"},
                        {"enforced by the second", 0, "'enforce_per': 1"}),
    [CHANGE] = SETTINGS({"", 1}, {"the limit halves", 0.5}, {"the limit doubles", 2}),
    [NEIGHBOUR] = SETTINGS({"", 0}, {"a neighbour takes 30%", 0.3}),
    [FAULTS] =
        SETTINGS({""}, {"5% 503s", 0, "{'kind': '503', 'rate': 0.05}"},
                 {"an outage amid 529s", 0,
                  "{'kind': '529', 'rate': 0.03}, {'kind': '503', 'from': 300, 'until': 315}"}),
    /* Slots in place of a limit, as many as serve the rate. The number says whether they have a
       queue. */
    [SLOTS] = SETTINGS({""}, {"few slots"}, {"a queue", 1, "'queue': {}"},
                       {"a queue that cancels", 1, "'queue': {'cancel': true}"}),
    [LOAD] = SETTINGS({""}, {"no limit on workers"}, {"arrivals at 80%", 0.8}),
};

int settings_of(enum dial dial) {
    int count = 0;
    while (dials[dial][count].name) {
        count++;
    }
    return count;
}

static double number_of(const struct trial *trial, enum dial dial) {
    return dials[dial][trial->at[dial]].number;
}

bool trial_has_headers(const struct trial *trial) {
    const char *kind = dials[KIND][trial->at[KIND]].name;
    return number_of(trial, HEADERS) && !trial->at[SLOTS] && !starts_with(kind, "gemini") &&
           !starts_with(kind, "bedrock");
}

bool trial_is_fit(const struct trial *trial) {
    const int *at = trial->at;
    return number_of(trial, PER_MINUTE) >= 7 * number_of(trial, PROCESSES) &&
           !(at[SLOTS] &&
             (at[WINDOW] || at[BURSTS] || at[CHANGE] || at[NEIGHBOUR] || number_of(trial, KIND))) &&
           !(at[BURSTS] == 1 && (at[WINDOW] || number_of(trial, KIND))) &&
           !(at[BURSTS] == 2 && number_of(trial, KIND));
}

void trial_describe(const struct trial *trial, struct text *out) {
    for (enum dial dial = 0; dial < DIAL_COUNT; dial++) {
        const char *name = dial == HEADERS ? dials[HEADERS][!trial_has_headers(trial)].name
                                           : dials[dial][trial->at[dial]].name;
        text_printf(out, "%s%s", dial && *name ? ", " : "", name);
    }
}

static void read_quoted(struct text *source, struct scenario *scenario) {
    for (char *quote = source->data; (quote = strchr(quote, '\''));) {
        *quote = '"';
    }
    cJSON *json = cJSON_Parse(source->data);
    struct error error;
    if (!scenario_read(json, scenario, &error)) {
        fprintf(stderr, "%s in %s\n", error.message, source->data);
        exit(EXIT_FAILURE);
    }
    cJSON_Delete(json);
    text_free(source);
}

static void add_keys(const struct trial *trial, bool of_faults, struct text *out) {
    for (enum dial dial = 0; dial < DIAL_COUNT; dial++) {
        const char *keys = dials[dial][trial->at[dial]].server;
        if (keys && (*keys == '{') == of_faults) {
            text_printf(out, "%s%s", ends_with(out->data, "[") ? "" : ", ", keys);
        }
    }
}

/* `scale` is on the limit. The second class is the neighbour, who never retries. */
static void read_trial(const struct trial *trial, const char *strategy, double scale,
                       struct scenario *scenario) {
    double rate = number_of(trial, PER_MINUTE);
    double reply_s = number_of(trial, REPLIES);
    double slots = fmax(1, round(rate / 60 * reply_s));
    double ours = rate * (1 - number_of(trial, NEIGHBOUR));
    const char *sizes = dials[KIND][trial->at[KIND]].workload;
    struct text source = {0};
    text_printf(&source, "{'server': {'%s': %.0f",
                trial->at[SLOTS]         ? "capacity"
                : number_of(trial, KIND) ? "tpm"
                                         : "rpm",
                trial->at[SLOTS] ? slots
                                 : rate * scale * (number_of(trial, KIND) ? TOKENS_A_JOB : 1));
    add_keys(trial, false, &source);
    text_add(&source, ", 'faults': [");
    add_keys(trial, true, &source);
    text_printf(&source,
                "]}, 'strategies': [{'name': '%s', 'timeout': %.0f}], 'classes': [{'name': 'ours', "
                "'workload': {%s, 'jobs': %.0f, 'processes': %.0f",
                strategy, number_of(trial, SLOTS) ? fmin(600, TIMEOUT_IN_REPLIES * reply_s) : 600,
                sizes, BATCH_MINUTES * ours, number_of(trial, PROCESSES));
    if (number_of(trial, LOAD) > 0) {
        text_printf(&source, ", 'rate': %g", ours / 60 * number_of(trial, LOAD));
    } else if (!trial->at[LOAD]) {
        text_printf(&source, ", 'workers': %.0f", fmax(rate / 3 + 40, 2 * slots));
    }
    text_printf(&source,
                "}}, {'name': 'other', 'strategy': 'no-retry', 'workload': {%s, 'rate': %g, "
                "'duration': '40m'}}]}",
                sizes, fmax(0.001, (rate - ours) / 60));
    read_quoted(&source, scenario);
}

/* A limit that changes is two servers, one after the other. */
struct changing {
    struct transport transport;
    struct transport *both;
    int64_t at_us;
};

static bool send_changing(struct transport *transport, struct attempt *attempt,
                          struct error *error) {
    struct changing *changing = (struct changing *)transport;
    attempt->endpoint = attempt->sent_us >= changing->at_us;
    return changing->both->send(changing->both, attempt, error);
}

static int64_t admits_changing(struct transport *transport, size_t endpoint,
                               const struct request *request, int64_t now_us) {
    struct changing *changing = (struct changing *)transport;
    endpoint = now_us >= changing->at_us;
    return changing->both->admits_at_us(changing->both, endpoint, request, now_us);
}

static struct figures run_once(const struct scenario *before, const struct scenario *after,
                               size_t classes, uint64_t seed) {
    struct transport *both =
        memory_transport_open((struct servers){2, {&before->server, &after->server}}, seed);
    struct changing changing = {{.send = send_changing, .admits_at_us = admits_changing},
                                both,
                                BATCH_MINUTES * MINUTE_US / 2};
    struct tally *tallies = allocate(classes, sizeof *tallies);
    struct traffic traffics[2];
    for (size_t i = 0; i < classes; i++) {
        traffics[i] = (struct traffic){before->rows[i].workload,
                                       &before->rows[i].stack,
                                       before->server.dialect,
                                       seed + i,
                                       &tallies[i],
                                       i * MOST_JOBS};
    }
    struct error error;
    if (!loop_run(traffics, classes, before == after ? both : &changing.transport, NULL, &error)) {
        fprintf(stderr, "%s\n", error.message);
        exit(EXIT_FAILURE);
    }
    struct figures figures;
    tally_figures(tallies, NULL, &figures);
    for (size_t i = 0; i < classes; i++) {
        tally_free(&tallies[i]);
    }
    free(tallies);
    both->close(both);
    return figures;
}

/* The mean of a few runs. The oracle would starve a neighbour, so it gets what that leaves. */
static struct figures run_trial(const struct trial *trial, const char *strategy, uint64_t seed) {
    bool is_oracle = strcmp(strategy, "oracle") == 0;
    double taken = is_oracle ? number_of(trial, NEIGHBOUR) : 0;
    struct scenario before;
    struct scenario after;
    read_trial(trial, strategy, 1 - taken, &before);
    read_trial(trial, strategy, number_of(trial, CHANGE) - taken, &after);
    int runs = number_of(trial, PER_MINUTE) > 500 ? 1 : 5;
    struct figures mean = {0};
    for (int run = 0; run < runs; run++) {
        struct figures one =
            run_once(&before, trial->at[CHANGE] ? &after : &before,
                     1 + (trial->at[NEIGHBOUR] && !is_oracle), random_derive(seed, (uint64_t)run));
        for (enum figure_id figure = 0; figure < FIGURE_COUNT; figure++) {
            mean.of[figure] += one.of[figure] / runs;
        }
    }
    scenario_free(&before);
    scenario_free(&after);
    return mean;
}

struct score trial_score(const struct trial *trial, const char *strategy, uint64_t seed) {
    struct figures ours = run_trial(trial, strategy, seed);
    struct figures best = run_trial(trial, "oracle", seed);
    struct score score = {ours.of[FIGURE_SUCCESS_RATE] / best.of[FIGURE_SUCCESS_RATE],
                          ours.of[FIGURE_MAKESPAN] / best.of[FIGURE_MAKESPAN],
                          (ours.of[FIGURE_WASTED_CALLS] - best.of[FIGURE_WASTED_CALLS]) /
                              ours.of[FIGURE_JOBS]};
    bool headers = trial_has_headers(trial);
    score.badness =
        fmax((1 - score.success) / 0.001,
             fmax((score.ratio - 1) / (headers ? 0.2 : 0.5), score.waste / (headers ? 0.05 : 0.1)));
    return score;
}

double p99_of(const char *scenario, const char *strategy, uint64_t seed) {
    struct text source = {0};
    struct scenario read;
    text_printf(&source, "{'strategies': ['%s'], %s", strategy, scenario);
    read_quoted(&source, &read);
    double p99_s = run_once(&read, &read, 1, seed).of[FIGURE_LATENCY_P99];
    scenario_free(&read);
    return p99_s;
}
