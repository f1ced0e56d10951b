#include "tests/bench/adaptive_cases.h"

#include "common/memory.h"
#include "common/random.h"
#include "sim/engine/loop.h"
#include "sim/scenario/scenario.h"

#include <stdio.h>
#include <stdlib.h>

#define SETTINGS(...) ((const struct setting[]){__VA_ARGS__, {0}})
#define STRAY(rate, hint) "{'kind': '429', 'rate': " #rate hint "}"
#define HINT(seconds) ", 'retry_after': " #seconds

#define BLIP(from, until, hint) "{'kind': '429', 'from': " #from ", 'until': " #until hint "}"
#define ANTHROPIC "'dialect': 'anthropic'"

enum { BATCH_MINUTES = 20, TIMEOUT_IN_REPLIES = 10, USUAL_BURST = 25, LARGEST_BURST = 50 };

/* Settings that the code asks for by name. */
enum {
    FASTEST = 6,
    BURST_OF_10 = 1,
    BY_THE_SECOND,
    NGINX,
    LONE_TIMEOUTS = 3,
    IDLE_SPELLS = 4,
    GETS_BUSY,
    HEAVY_STRAYS = 6,
    SPELL_OF_STRAYS = 10,
    BAD_AT_FIRST = 13,
    BAD_IN_A_ROW,
    BAD_HERE_AND_THERE
};

#define MOST_LIMIT 1e10

/* The families of long batches draw from so many of each dial's first settings. */
static const int batch_settings[LENGTH] = {2, 7, 6, 3, 9, 4, 6, 3, 3, 2, 3, 4, 3};

const struct setting *const dials[DIAL_COUNT] = {
    [HEADERS] = SETTINGS({"headers", 1}, {"no headers", 0}),
    [PER_MINUTE] = SETTINGS({"60/min", 60}, {"75/min", 75}, {"120/min", 120}, {"250/min", 250},
                            {"800/min", 800}, {"3,000/min", 3000}, {"10,000/min", 10000}),
    [PROCESSES] = SETTINGS({"1 process", 1}, {"2 processes", 2}, {"4 processes", 4},
                           {"8 processes", 8}, {"30 processes", 30}, {"100 processes", 100}),
    [WINDOW] = SETTINGS({"bucket", 0, "'window': 'bucket'"}, {"sliding", 0, "'window': 'sliding'"},
                        {"fixed", 0, "'window': 'fixed'"}),
    /* The number is the limit on tokens for each job a minute; 0 where requests bind. */
    [KIND] = SETTINGS(
        {"requests", 0, NULL, "'input_tokens': 1000"},
        {"anthropic requests", 0, ANTHROPIC, "'input_tokens': 800"},
        {"tokens", 1000, NULL, "'input_tokens': 1000"},
        {"varied tokens", 1000, NULL, "'input_tokens': {'median': 800, 'p99': 3800}"},
        {"anthropic tokens", 1000, ANTHROPIC, "'input_tokens': {'min': 100, 'max': 1500}"},
        {"gemini requests", 0, "'dialect': 'gemini'", "'input_tokens': 1000"},
        {"gemini tokens", 1000, "'dialect': 'gemini'",
         "'input_tokens': {'median': 800, 'p99': 3800}"},
        {"bedrock requests", 0, "'dialect': 'bedrock'", "'input_tokens': 1000"},
        {"bedrock tokens", 1000, "'dialect': 'bedrock'", "'input_tokens': 800, 'max_tokens': 2000"},
        {"large max_tokens", 32000, NULL, "'input_tokens': 100, 'max_tokens': 32000"},
        {"anthropic large max_tokens", 1000, ANTHROPIC ", 'otpm': 5000000",
         "'input_tokens': 1000, 'max_tokens': 64000", "itpm"},
        {"anthropic cached prompts", 1000, ANTHROPIC, "'input_tokens': 50000, 'cached_share': 0.98",
         "itpm"},
        {"anthropic output", 200, ANTHROPIC, "'input_tokens': 10000, 'max_tokens': 8000", "otpm"},
        {"a few huge prompts", 1000, NULL, "'input_tokens': {'median': 300, 'p99': 10000}"},
        {"azure requests", 0, "'dialect': 'azure'", "'input_tokens': 1000"}),
    /* The number is the mean. */
    [REPLIES] = SETTINGS({"", 1, "'latency': 1"},
                         {"2 s replies", 2.54, "'latency': {'median': 2, 'p99': 10}"},
                         {"30 s replies", 33.5, "'latency': {'median': 30, 'p99': 90}"},
                         {"60 s replies", 60, "'latency': 60"}),
    [STRAYS] = SETTINGS(
        {""}, {"0.5% strays", 0, STRAY(0.005, HINT(1))}, {"2% strays", 0, STRAY(0.02, HINT(1))},
        {"5% strays", 0, STRAY(0.05, HINT(1))}, {"5% strays with no hint", 0, STRAY(0.05, "")},
        {"2% strays with a 10 s hint", 0, STRAY(0.02, HINT(10))},
        {"25% strays with no hint", 0, STRAY(0.25, "")}, {"50% strays", 0, STRAY(0.5, HINT(1))},
        {"50% strays with no hint", 0, STRAY(0.5, "")},
        {"70% strays with no hint", 0, STRAY(0.7, "")},
        {"a minute of 70% strays", 0, STRAY(0.7, ", 'from': 20, 'until': 80")}),
    [BURSTS] = SETTINGS({""}, {"a burst of 10", 0, "'burst': 10"},
                        {"enforced by the second", 0, "'enforce_per': 1"},
                        {"nginx", 0, "'burst': 10, 'count_failed': false, 'retry_after': 'none'"}),
    [CHANGE] = SETTINGS({"", 1}, {"the limit halves", 0.5}, {"the limit doubles", 2}),
    [NEIGHBOUR] = SETTINGS({"", 0}, {"a neighbour takes 30%", 0.3}),
    [FAULTS] = SETTINGS(
        {""}, {"5% 503s", 0, "{'kind': '503', 'rate': 0.05}"},
        {"an outage amid 529s", 0,
         "{'kind': '529', 'rate': 0.03}, {'kind': '503', 'from': 300, 'until': 315}"},
        {"lone timeouts", 0, "{'kind': 'hang', 'rate': 0.005}"},
        {"30% 503s", 0, "{'kind': '503', 'rate': 0.3}"},
        {"20 s of 503s", 0, "{'kind': '503', 'from': 10, 'until': 30}"},
        {"429s for the first 3 s", 0, BLIP(0, 3, "")}, {"3 s of 429s", 0, BLIP(70, 73, "")},
        {"3 s of 429s with a hint", 0, BLIP(70, 73, HINT(2))},
        {"3 s of 429s with a 20 s hint", 0, BLIP(70, 73, HINT(20))},
        {"three blips", 0, BLIP(20, 22, HINT(1)) ", " BLIP(50, 52, HINT(1)) ", " BLIP(77, 79, "")},
        {"429s with a hint from 1 s to 8 s", 0, BLIP(1, 8, HINT(1))},
        {"30 s of 429s", 0, BLIP(1, 31, "")}, {"10 bad prompts first"}, {"20 bad prompts in a row"},
        {"3% bad prompts"}),
    /* Slots in place of a limit, as many as serve the rate. The number says whether they have a
       queue. */
    [SLOTS] = SETTINGS({""}, {"few slots"}, {"a queue", 1, "'queue': {}"},
                       {"a queue that cancels", 1, "'queue': {'cancel': true}"}),
    [LOAD] = SETTINGS({""}, {"no limit on workers"}, {"arrivals at 80%", 0.8},
                      {"arrivals at 30%", 0.3}, {"idle spells", 0.5}, {"quiet, then busy", 0.5}),
    /* Minutes' worth of the limit or, if negative, calls. */
    [LENGTH] = SETTINGS({"", BATCH_MINUTES}, {"5 calls", -5}, {"50 calls", -LARGEST_BURST},
                        {"300 calls", -300}, {"half a minute", 0.5}, {"1.5 minutes", 1.5},
                        {"2 minutes", 2}, {"3 minutes", 3}, {"5 minutes", 5}),
    [TIER] = SETTINGS({"", 1}, {"a high tier", 20}),
};

const struct family families[] = {
    {"Steady, 1 process", HEADERS, 0, 0},
    {"Steady, 2 to 8 processes", HEADERS, 1, 3},
    {"Steady, 30 or 100 processes", HEADERS, 4, 5},
    {"Slow replies", REPLIES, 0, 5},
    {"Stray 429s", STRAYS, 0, 5},
    {"Small bursts", BURSTS, 0, 5},
    {"The limit halves or doubles", CHANGE, 0, 5},
    {"A neighbour", NEIGHBOUR, 0, 5},
    {"Faults and outages", FAULTS, 0, 5},
    {"Slots and queues", SLOTS, 0, 5},
    {"Other loads", LOAD, 0, 5},
    {"Mixes", MIXED, 0, 5},
    {"5 to 300 calls", WIDE, 0, 3, LENGTH, 1, 3},
    {"Half a minute to 5 minutes", WIDE, 0, 5, LENGTH, 4, 8},
    {"A high tier", WIDE, 0, 5, TIER, 1, 1},
    {"Services, some with idle spells", WIDE, 0, 5, LOAD, 2, 5},
    {"Blips", WIDE, 0, 5, FAULTS, 6, 12},
    {"Timeouts and errors", WIDE, 0, 5, FAULTS, 3, 5},
    {"max_tokens, caches, huge prompts", WIDE, 0, 5, KIND, 9, 13},
    {"Limits like nginx's", WIDE, 0, 3, BURSTS, NGINX, NGINX},
    {"Prompts that always get a 503", WIDE, 0, 3, FAULTS, BAD_AT_FIRST, BAD_HERE_AND_THERE},
    {"25 to 70% stray 429s", WIDE, 0, 3, STRAYS, HEAVY_STRAYS, SPELL_OF_STRAYS},
    {0},
};

static int settings_of(enum dial dial) {
    int count = 1;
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
    return number_of(trial, HEADERS) && !trial->at[SLOTS] && trial->at[BURSTS] != NGINX &&
           !starts_with(kind, "gemini") && !starts_with(kind, "bedrock");
}

/* False for a mix that makes no sense. */
static bool is_fit(const struct trial *trial) {
    const int *at = trial->at;
    return number_of(trial, PER_MINUTE) >= 7 * number_of(trial, PROCESSES) &&
           !(at[SLOTS] &&
             (at[WINDOW] || at[BURSTS] || at[CHANGE] || at[NEIGHBOUR] || number_of(trial, KIND))) &&
           !(at[BURSTS] &&
             (number_of(trial, KIND) || (at[WINDOW] && at[BURSTS] != BY_THE_SECOND))) &&
           !(number_of(trial, SLOTS) && at[FAULTS] >= BAD_AT_FIRST) &&
           !(at[TIER] && (at[SLOTS] || at[BURSTS])) && !(at[CHANGE] && at[LENGTH]) &&
           !(number_of(trial, LENGTH) < 0 &&
             (at[LOAD] >= IDLE_SPELLS || -number_of(trial, LENGTH) < number_of(trial, PROCESSES)));
}

static int pick(uint64_t *random, int least, int most) {
    return least + (int)(retrylab_random(random) % (uint64_t)(most - least + 1));
}

static int draw_setting(const struct family *family, enum dial dial, uint64_t *random) {
    if (family->varied == WIDE) {
        bool is_free = dial < REPLIES || dial == LOAD || dial == LENGTH;
        int last = dial == STRAYS ? HEAVY_STRAYS - 1 : settings_of(dial) - 1;
        return dial == family->dial             ? pick(random, family->first, family->last)
               : is_free || !pick(random, 0, 7) ? pick(random, !is_free, last)
                                                : 0;
    }
    if (dial >= LENGTH) {
        return 0;
    }
    bool is_on = (int)dial == family->varied || (family->varied == MIXED && !pick(random, 0, 2));
    return dial < REPLIES || is_on ? pick(random, dial >= REPLIES, batch_settings[dial] - 1) : 0;
}

/* The fastest limit takes long to run, so it is drawn less often. */
struct trial trial_draw(const struct family *family, uint64_t *random) {
    struct trial trial;
    do {
        for (enum dial dial = 0; dial < DIAL_COUNT; dial++) {
            trial.at[dial] = draw_setting(family, dial, random);
        }
        trial.at[PROCESSES] = pick(random, family->least_processes, family->most_processes);
    } while (!is_fit(&trial) || (trial.at[PER_MINUTE] == FASTEST && pick(random, 0, 3)));
    return trial;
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

static double our_per_minute(const struct trial *trial) {
    return number_of(trial, PER_MINUTE) * (1 - number_of(trial, NEIGHBOUR));
}

static double jobs_of(const struct trial *trial) {
    double length = number_of(trial, LENGTH);
    return length < 0 ? -length : length * our_per_minute(trial);
}

static double slots_of(const struct trial *trial) {
    return fmax(1, round(number_of(trial, PER_MINUTE) / 60 * number_of(trial, REPLIES)));
}

static void add_load(const struct trial *trial, struct text *out) {
    double share = number_of(trial, LOAD);
    double per_s = our_per_minute(trial) / 60 * share;
    if (trial->at[LOAD] == IDLE_SPELLS) {
        text_add(out, "'load': [");
        for (int minute = 0; minute <= number_of(trial, LENGTH); minute++) {
            text_printf(out, "%s{'for': 0.01, 'rate': %g}, {'for': 70, 'rate': 0}",
                        minute ? ", " : "", 100 * fmin(USUAL_BURST, 60 * per_s));
        }
        text_add(out, "]");
    } else if (trial->at[LOAD] == GETS_BUSY) {
        text_printf(out, "'load': [{'for': 80, 'rate': %g}, {'for': %g, 'rate': %g}]", per_s / 10,
                    60 * number_of(trial, LENGTH), per_s);
    } else {
        text_printf(out, "'jobs': %.0f", jobs_of(trial));
        if (share > 0) {
            text_printf(out, ", 'rate': %g", per_s);
        } else if (!trial->at[LOAD]) {
            text_printf(out, ", 'workers': %.0f",
                        fmax(number_of(trial, PER_MINUTE) / 3 + 40, 2 * slots_of(trial)));
        }
    }
}

/* `scale` is on the limit. The second class is the neighbour, who never retries. */
static void read_trial(const struct trial *trial, const char *strategy, double scale,
                       struct scenario *scenario) {
    const struct setting *kind = &dials[KIND][trial->at[KIND]];
    double rate = number_of(trial, PER_MINUTE);
    bool times_out = number_of(trial, SLOTS) || trial->at[FAULTS] == LONE_TIMEOUTS;
    struct text source = {0};
    text_printf(&source, "{'server': {'rate_headers': %s, '%s': %.0f",
                trial_has_headers(trial) ? "true" : "false",
                trial->at[SLOTS] ? "capacity"
                : kind->limit    ? kind->limit
                : kind->number   ? "tpm"
                                 : "rpm",
                trial->at[SLOTS] ? slots_of(trial)
                                 : fmin(MOST_LIMIT, rate * scale * number_of(trial, TIER) *
                                                        fmax(1, kind->number)));
    add_keys(trial, false, &source);
    text_add(&source, ", 'faults': [");
    add_keys(trial, true, &source);
    text_printf(
        &source,
        "]}, 'strategies': [{'name': '%s', %s'timeout': %.0f}], 'classes': [{'name': 'ours', "
        "'workload': {%s, 'processes': %.0f, ",
        strategy,
        strcmp(strategy, "other-draws") == 0
            ? "'extends': 'sdk-patient', 'jitter': 'fifth', 'base': 0.4375, 'cap': 7, "
            : "",
        times_out ? fmin(600, TIMEOUT_IN_REPLIES * number_of(trial, REPLIES)) : 600, kind->workload,
        number_of(trial, PROCESSES));
    add_load(trial, &source);
    text_printf(&source,
                "}}, {'name': 'other', 'strategy': 'no-retry', 'workload': {%s, 'rate': %g, "
                "'duration': '40m'}}]}",
                kind->workload, fmax(0.001, (rate - our_per_minute(trial)) / 60));
    read_quoted(&source, scenario);
}

static bool is_bad_prompt(const struct trial *trial, uint64_t job) {
    int faults = trial->at[FAULTS];
    return (faults == BAD_AT_FIRST && job < 10) || (faults == BAD_IN_A_ROW && job / 20 == 1) ||
           (faults == BAD_HERE_AND_THERE && job % 33 == 16);
}

/* A limit that changes is two servers, one after the other. Bad prompts go to a third. */
struct changing {
    struct transport transport;
    struct transport *both;
    int64_t at_us;
    const struct trial *trial;
};

static bool send_changing(struct transport *transport, struct attempt *attempt,
                          struct error *error) {
    struct changing *changing = (struct changing *)transport;
    attempt->endpoint = is_bad_prompt(changing->trial, attempt->request.job)
                            ? 2
                            : attempt->sent_us >= changing->at_us;
    bool is_sent = changing->both->send(changing->both, attempt, error);
    attempt->endpoint = 0; /* the only one that the engine knows of */
    return is_sent;
}

static int64_t admits_changing(struct transport *transport, size_t endpoint,
                               const struct request *request, int64_t now_us) {
    struct changing *changing = (struct changing *)transport;
    endpoint = now_us >= changing->at_us;
    return changing->both->admits_at_us(changing->both, endpoint, request, now_us);
}

static struct figures run_once(const struct trial *trial, const struct scenario *scenarios,
                               size_t classes, uint64_t seed) {
    const struct scenario *before = scenarios;
    struct servers servers = {3};
    for (size_t i = 0; i < servers.count; i++) {
        servers.of[i] = &endpoint_at(&scenarios[i], 0)->server;
    }
    struct transport *both = memory_transport_open(servers, seed);
    struct changing changing = {{.send = send_changing, .admits_at_us = admits_changing},
                                both,
                                trial->at[CHANGE] ? BATCH_MINUTES * MINUTE_US / 2 : NEVER_US,
                                trial};
    struct tally *tallies = allocate(classes, sizeof *tallies);
    struct traffic traffics[2];
    for (size_t i = 0; i < classes; i++) {
        traffics[i] = (struct traffic){before->rows[i].workload,
                                       &before->rows[i].stack,
                                       endpoint_at(before, 0),
                                       1,
                                       seed + i,
                                       &tallies[i],
                                       i * MOST_JOBS};
    }
    struct error error;
    bool is_plain = !trial->at[CHANGE] && trial->at[FAULTS] < BAD_AT_FIRST;
    if (!loop_run(traffics, classes, is_plain ? both : &changing.transport, NULL, &error)) {
        fprintf(stderr, "%s\n", error.message);
        exit(EXIT_FAILURE);
    }
    struct figures figures;
    tally_figures(tallies, &figures);
    for (size_t i = 0; i < classes; i++) {
        tally_free(&tallies[i]);
    }
    free(tallies);
    both->close(both);
    return figures;
}

/* `is_alone`: in place of a neighbour, the limit is what that leaves. */
static struct measured measure(const struct trial *trial, const char *strategy, bool is_alone,
                               uint64_t seed) {
    double taken = is_alone ? number_of(trial, NEIGHBOUR) : 0;
    struct scenario scenarios[3];
    struct text broken = {0};
    text_add(&broken, "{'server': {'faults': [{'kind': '503'}]}, 'workload': {'jobs': 1}}");
    read_trial(trial, strategy, 1 - taken, &scenarios[0]);
    read_trial(trial, strategy, number_of(trial, CHANGE) - taken, &scenarios[1]);
    read_quoted(&broken, &scenarios[2]);
    int runs = jobs_of(trial) > 10000 ? 1 : 5;
    struct measured mean = {0};
    for (int run = 0; run < runs; run++) {
        struct figures one = run_once(trial, scenarios, 1 + (trial->at[NEIGHBOUR] && !is_alone),
                                      random_derive(seed, (uint64_t)run));
        mean.success += one.of[FIGURE_SUCCESS_RATE] / runs;
        mean.makespan_s += one.of[FIGURE_MAKESPAN] / runs;
        mean.mean_s += one.of[FIGURE_LATENCY_MEAN] / runs;
        mean.p95_s += one.of[FIGURE_LATENCY_P95] / runs;
        mean.waste += one.of[FIGURE_WASTED_CALLS] / one.of[FIGURE_JOBS] / runs;
    }
    for (size_t i = 0; i < COUNT_OF(scenarios); i++) {
        scenario_free(&scenarios[i]);
    }
    return mean;
}

/* The oracle would starve a neighbour, and under a window sdk-patient does. No time that is won so
 * is a mark to aim at. */
struct rivals trial_rivals(const struct trial *trial, uint64_t seed) {
    struct rivals rivals = {measure(trial, "oracle", true, seed),
                            measure(trial, "sdk-patient", false, seed)};
    rivals.fair_p95_s = trial->at[NEIGHBOUR] ? fmax(rivals.patient.p95_s, rivals.oracle.p95_s)
                                             : rivals.patient.p95_s;
    return rivals;
}

struct score trial_score(const struct trial *trial, const struct rivals *rivals,
                         const char *strategy, uint64_t seed) {
    const struct measured *oracle = &rivals->oracle;
    const struct measured *patient = &rivals->patient;
    struct measured own = measure(trial, strategy, false, seed);
    struct score score = {own, own.success / oracle->success, own.makespan_s / oracle->makespan_s,
                          own.waste - oracle->waste, .lost = patient->success - own.success};
    bool headers = trial_has_headers(trial);
    score.past_oracle =
        fmax((1 - score.success) / 0.001,
             fmax((score.ratio - 1) / (headers ? 0.2 : 0.5), score.waste / (headers ? 0.05 : 0.1)));
    double possible = trial->at[FAULTS] >= BAD_AT_FIRST ? oracle->success : 1;
    bool is_rival = patient->success > 0 && patient->success >= 0.99 * possible;
    score.past_p95 = is_rival ? own.p95_s / (1.25 * rivals->fair_p95_s + 1) : 0;
    score.past_own_p95 = is_rival ? own.p95_s / (1.25 * patient->p95_s + 1) : 0;
    bool is_small = trial->at[LOAD] == IDLE_SPELLS ||
                    (trial->at[LOAD] != GETS_BUSY && jobs_of(trial) <= LARGEST_BURST);
    score.delay_s = is_small && patient->waste == 0 ? own.mean_s - patient->mean_s : 0;
    return score;
}
