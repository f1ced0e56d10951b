#include "commands/study/advice.h"

#include "mockserver/model/limit_set.h"

#include <stdio.h>

/* It drops nothing, so it can outlast a run's limits where the strategies asked for did not. Either
 * way, free the outcome. */
static bool ask_oracle(const struct study *study, struct question question, struct what_if *ideal) {
    cJSON *changes = changes_joined(question.changes, NULL);
    change_add(changes, "[\"oracle\"]", "strategies");
    change_add(changes, "null", "classes.*.strategy");
    change_add(changes, "[]", "expect");
    question.changes = changes;
    question.arm = ALL_ARMS;
    bool ran = what_if(study, question, ideal, NULL);
    cJSON_Delete(changes);
    return ran;
}

/* Both as rounded, so that the oracle's own row gets exactly 1. */
static cJSON *against_oracle(double makespan_s, const struct summary *ideal) {
    double ratio = round(makespan_s / ideal->mean.of[FIGURE_MAKESPAN] * 1e10) / 1e10;
    return json_figure(ideal->mean.of[FIGURE_SUCCEEDED] > 0 ? ratio : NAN);
}

void advice_add_oracle(const struct study *study, struct question question, cJSON *result) {
    struct what_if ideal;
    if (ask_oracle(study, question, &ideal)) {
        const struct summary *rows = ideal.comparison.summaries;
        struct summary whole = summary_of_arm(rows, ideal.comparison.count);
        cJSON *yardstick = cJSON_AddObjectToObject(result, "oracle");
        json_put(yardstick, "success_rate", json_figure(whole.mean.of[FIGURE_SUCCESS_RATE]));
        json_put(yardstick, "makespan_s", json_figure(whole.mean.of[FIGURE_MAKESPAN]));
        summary_free(&whole);
        size_t index = 0;
        cJSON *row;
        cJSON_ArrayForEach (row, json_get(result, "strategies")) {
            json_put(row, "makespan_vs_oracle",
                     against_oracle(json_number(row, "makespan_s"),
                                    &rows[index++ % ideal.comparison.count]));
        }
    }
    what_if_free(&ideal);
}

/* How the scenario's own winner does there. */
static void rank_again(const struct study *study, struct question question,
                       const struct what_if *there, const char *winner, cJSON *entry) {
    struct ranking ranking = rank(&there->arms, &there->comparison);
    const struct contender *best = ranking.has_winner ? ranking.order : NULL;
    const struct contender *ours = ranking.order;
    while (strcmp(ours->summary.name, winner) != 0) {
        ours++;
    }
    bool holds = best ? ranks_level(best, ours) : ranking.decided_by == NO_TROUBLE;
    json_put(entry, "best", json_text(best ? best->summary.name : NULL));
    json_put(entry, "best_success_rate",
             json_figure(best ? best->summary.mean.of[FIGURE_SUCCESS_RATE] : NAN));
    json_put(entry, "success_rate", json_figure(ours->summary.mean.of[FIGURE_SUCCESS_RATE]));
    cJSON_AddBoolToObject(entry, "holds", holds);
    struct what_if ideal = {0};
    if (best && ask_oracle(study, question, &ideal)) {
        struct summary whole = summary_of_arm(ideal.comparison.summaries, ideal.comparison.count);
        json_put(entry, "makespan_vs_oracle",
                 against_oracle((holds ? ours : best)->summary.mean.of[FIGURE_MAKESPAN], &whole));
        summary_free(&whole);
    }
    what_if_free(&ideal);
    ranking_free(&ranking);
}

static void add_rows(const struct what_if *there, cJSON *entry) {
    for (size_t i = 0; i < there->comparison.count; i++) {
        const struct summary *summary = &there->comparison.summaries[i];
        bool passed = true;
        cJSON *row = json_add_to(entry, "strategies");
        cJSON_Delete(rules_json(there->arms.rules, there->arms.rule_count, summary, 1, &passed));
        cJSON_AddStringToObject(row, "name", summary->name);
        json_put(row, "success_rate", json_figure(summary->mean.of[FIGURE_SUCCESS_RATE]));
        json_put(row, "p99_s", json_figure(summary->mean.of[FIGURE_LATENCY_P99]));
        cJSON_AddBoolToObject(row, "passed", passed);
    }
}

/* One under which the run would pass its limits is left out. */
void advice_add_unknowns(const struct study *study, struct question question, const char *winner,
                         cJSON *result) {
    struct study changed = *study;
    struct scenario variant;
    if (!study_variant(study, question, &variant, &(struct error){0})) {
        return;
    }
    struct unknowns unknowns = unknowns_of(&variant);
    for (size_t i = 0; i < unknowns.count; i++) {
        struct what_if there = {0};
        changed.changes = unknowns.of[i].changes;
        if ((winner || !unknowns.of[i].is_given) && what_if(&changed, question, &there, NULL)) {
            cJSON *entry = unknown_add(&unknowns.of[i], result);
            add_rows(&there, entry);
            if (winner) {
                rank_again(&changed, question, &there, winner, entry);
            }
        }
        what_if_free(&there);
    }
    unknowns_free(&unknowns);
    scenario_free(&variant);
}

/* A few runs miss a collapse that comes once in twenty, so the winner gets more, on other seeds. */
static void add_fresh_runs(const struct study *study, size_t winner, cJSON *advice) {
    enum { MOST_RUNS_MORE = 100, MOST_CALLS_MORE = 1000000 };
    int64_t runs = smaller(MOST_RUNS_MORE, MOST_CALLS_MORE / calls_a_run(study->base));
    struct what_if fresh = {0};
    if (runs > study->base->runs &&
        what_if(study, (struct question){NULL, winner, runs, .is_fresh = true}, &fresh, NULL)) {
        cJSON *more = cJSON_AddObjectToObject(advice, "fresh");
        json_put(more, "seed", json_seed(fresh_seed(study->options.seed)));
        cJSON_AddNumberToObject(more, "runs", (double)runs);
        json_put(more, "worst_success",
                 json_figure(judge_arm(&fresh.arms, fresh.comparison.summaries, 1).success_rate));
    }
    what_if_free(&fresh);
}

/* Jobs that are larger than a whole token limit at every endpoint. Not every dialect says so. */
struct oversize {
    const struct scenario *scenario;
    const struct workload *workload;
    struct limit_set sets[MOST_ENDPOINTS];
    double share;
    double most_weight; /* of the one that is shown */
    int64_t tokens;
    int64_t limit;
};

static void note_size(void *context, struct request *request, double weight) {
    struct oversize *found = context;
    enum limit hit = LIMIT_TPM;
    for (size_t i = found->scenario->endpoints.count; i-- > 0;) {
        endpoint_address(endpoint_at(found->scenario, i), found->workload, request);
        if (limit_set_judge(&found->sets[i], request, &hit) != CAUSE_TOO_LARGE) {
            return;
        }
    }
    found->share += weight * (double)found->workload->jobs;
    if (weight > found->most_weight) {
        found->most_weight = weight;
        found->tokens = limit_set_amount(found->sets, hit, request);
        found->limit = found->sets->limiters[hit].size;
    }
}

static void add_oversize(const struct scenario *scenario, cJSON *result) {
    struct oversize found = {scenario};
    double jobs = 0;
    for (size_t place = 0; place < scenario->classes.count; place++) {
        found.workload = &class_at(scenario, place)->workload;
        for (size_t i = 0; i < scenario->endpoints.count; i++) {
            const struct endpoint *endpoint = endpoint_at(scenario, i);
            limit_set_init(&found.sets[i], &endpoint->server,
                           endpoint_limits(endpoint, found.workload), endpoint->server.dialect);
        }
        workload_sample(found.workload, note_size, &found);
        jobs += (double)found.workload->jobs;
        for (size_t i = 0; i < scenario->endpoints.count; i++) {
            limit_set_free(&found.sets[i]);
        }
    }
    if (found.share >= 0.5) { /* of a job */
        cJSON *json = cJSON_AddObjectToObject(result, "oversize");
        json_put(json, "share", json_figure(fmin(1, round(found.share) / jobs)));
        cJSON_AddNumberToObject(json, "tokens", (double)found.tokens);
        cJSON_AddNumberToObject(json, "limit", (double)found.limit);
    }
}

/* What would help one row is found by running its arm again, with one change at a time. */
enum { MORE_WORKERS = 4 };

/* A change is worth a sentence if it cuts the p99 by a fifth and loses no more jobs, or saves this
 * share of them. */
#define WORTHWHILE_P99 0.8
#define WORTHWHILE_SAVING 0.01

struct bottleneck_search {
    struct study study;
    const struct scenario *scenario;
    const struct comparison *comparison;
    cJSON *rows;
};

/* Runs the row's arm again with one change, and adds a `bottleneck` of that name if it helps. */
static bool helps(const struct bottleneck_search *search, size_t index, const char *name,
                  struct new_value change) {
    size_t classes = search->scenario->classes.count;
    struct question question = {NULL, index / classes, 1, .change = change};
    struct what_if there;
    bool helped = what_if(&search->study, question, &there, NULL);
    if (helped) {
        const struct summary *lifted = &there.comparison.summaries[index % classes];
        const double *before = search->comparison->summaries[index].runs->of;
        const double *after = lifted->runs->of;
        double saved = after[FIGURE_SUCCESS_RATE] - before[FIGURE_SUCCESS_RATE];
        /* Jobs that miss a deadline in the queue show as losses, and not as latency. */
        helped = (saved >= 0 &&
                  after[FIGURE_LATENCY_P99] < WORTHWHILE_P99 * before[FIGURE_LATENCY_P99]) ||
                 (saved > WORTHWHILE_SAVING && before[FIGURE_LOST_TO + CAUSE_NOT_SENT] > 0);
        for (size_t i = 0; i < classes; i++) { /* and not at another class's cost */
            const double *was = search->comparison->summaries[index - index % classes + i].runs->of;
            const double *is = there.comparison.summaries[i].runs->of;
            helped &= i == index % classes ||
                      (is[FIGURE_SUCCESS_RATE] >= was[FIGURE_SUCCESS_RATE] &&
                       !(WORTHWHILE_P99 * is[FIGURE_LATENCY_P99] > was[FIGURE_LATENCY_P99]));
        }
        int64_t workers = lifted->row->workload->workers;
        if (helped) {
            cJSON *row = cJSON_GetArrayItem(search->rows, (int)index);
            cJSON *found = cJSON_AddObjectToObject(row, "bottleneck");
            cJSON_AddStringToObject(found, "key", name);
            json_put(found, "workers", json_figure(workers == UNSET ? NAN : (double)workers));
            json_put(found, "success_rate", json_figure(after[FIGURE_SUCCESS_RATE]));
            json_put(found, "p99_s", json_figure(after[FIGURE_LATENCY_P99]));
        }
    }
    what_if_free(&there);
    return helped;
}

static bool try_row(void *context, size_t index, struct error *error) {
    (void)error;
    const struct bottleneck_search *search = context;
    const struct row *row = &search->scenario->rows[index];
    const struct layer *layer = row->stack.layers;
    int64_t workers = row->workload->workers;
    char key[LONGEST_KEY];
    snprintf(key, sizeof key, "strategies.%s.concurrency", row->stack.name);
    bool is_done =
        row->stack.sees_provider ||
        ((layer->settings.concurrency || layer->strategy->admit) &&
         helps(search, index, "concurrency", (struct new_value){key, UNCAPPED_CONCURRENCY}));
    if (!is_done && workers != UNSET && workers < row->workload->jobs) {
        snprintf(key, sizeof key, "%sworkload.workers", row->class->place.prefix);
        helps(search, index, "workload.workers",
              (struct new_value){key, (double)workers * MORE_WORKERS});
    }
    return true;
}

void bottlenecks_add(const struct study *study, const struct scenario *scenario,
                     const struct comparison *comparison, cJSON *rows) {
    struct bottleneck_search search = {study_for_task(study, scenario->row_count), scenario,
                                       comparison, rows};
    search.study.options.engine = ENGINE_MEMORY;
    parallel_for(&study->options.parallel, scenario->row_count, try_row, &search,
                 &(struct error){0});
}

enum queue_cure { CURE_BUDGET, CURE_LIFO, CURE_BOUND, CURE_CANCEL, CURE_COUNT };

/* Leaves out what is in place already. */
static cJSON *changes_for(enum queue_cure cure, const struct scenario *scenario,
                          const struct row *row) {
    cJSON *changes = cJSON_CreateObject();
    const struct layer *layer = row->stack.layers;
    char digits[24];
    if (cure == CURE_BUDGET && !layer->host.budget_bucket && layer->settings.max_attempts > 1) {
        snprintf(digits, sizeof digits, "%g", USUAL_BUDGET_RATIO);
        change_add(changes, digits, "strategies.%s.budget_ratio", row->stack.name);
    }
    for (size_t i = 0; i < endpoints_reached(&row->stack, scenario->endpoints.count); i++) {
        const struct server_config *server = &endpoint_at(scenario, i)->server;
        const struct queue_config *queue = &server->queue;
        /* The last in line then waits about as long as one answer. */
        snprintf(digits, sizeof digits, "%lld", (long long)server->capacity);
        const struct {
            bool is_missing;
            const char *key;
            const char *value;
        } settings[CURE_COUNT] = {
            [CURE_LIFO] = {queue->order != ORDER_LIFO, "order", "lifo"},
            [CURE_BOUND] = {queue->size == UNSET || queue->size > server->capacity, "size", digits},
            [CURE_CANCEL] = {!queue->cancel, "cancel", "true"},
        };
        if (server_has_queue(server) && settings[cure].is_missing) {
            change_add(changes, settings[cure].value, "%sserver.queue.%s",
                       endpoint_at(scenario, i)->place.prefix, settings[cure].key);
        }
    }
    return changes;
}

static bool is_stuck(const struct figures *mean) {
    return mean->of[FIGURE_COLLAPSED] > 0 || mean->of[FIGURE_UNRECOVERED] > 0;
}

static void try_cure(const struct study *study, size_t index, enum queue_cure cure, cJSON *row) {
    static const char *const names[] = {"budget", "lifo", "bounded", "cancel"};
    const struct scenario *base = study->base;
    cJSON *changes = changes_for(cure, base, &base->rows[index]);
    struct what_if there = {0};
    if (changes->child &&
        what_if(study, (struct question){changes, index / base->classes.count}, &there, NULL)) {
        const struct figures *mean = &there.comparison.summaries[index % base->classes.count].mean;
        cJSON *json = json_add_to(row, "cures");
        cJSON_AddStringToObject(json, "name", names[cure]);
        for (const cJSON *change = changes->child; change; change = change->next) {
            json_append(json, "set", json_printf("%s=%s", change->string, change->valuestring));
        }
        cJSON_AddBoolToObject(json, "cured", !is_stuck(mean));
        json_put(json, "success_rate", json_figure(mean->of[FIGURE_SUCCESS_RATE]));
        json_put(json, "recovery_s", json_figure(mean->of[FIGURE_RECOVERY]));
        json_put(json, "unrecovered_runs",
                 json_figure(round(mean->of[FIGURE_UNRECOVERED] * (double)base->runs)));
        json_put(json, "collapsed_runs",
                 json_figure(round(mean->of[FIGURE_COLLAPSED] * (double)base->runs)));
    }
    what_if_free(&there);
    cJSON_Delete(changes);
}

/* Adds `cures` to each of `rows` that collapsed or never recovered at a queue. */
static void add_queue_cures(const struct study *study, const struct comparison *comparison,
                            cJSON *rows) {
    for (size_t i = 0; i < study->base->row_count; i++) {
        const struct figures *mean = &comparison->summaries[i].mean;
        for (enum queue_cure cure = 0;
             is_stuck(mean) && mean->of[FIGURE_QUEUE_WAIT_MEAN] > 0 && cure < CURE_COUNT; cure++) {
            try_cure(study, i, cure, cJSON_GetArrayItem(rows, (int)i));
        }
    }
}

static cJSON *ranking_json(const struct ranking *ranking, int64_t runs) {
    static const char *const deciders[] = {
        [BY_SUCCESS] = "success_rate", [BY_LATENCY] = "latency", [BY_WASTE] = "wasted_calls",
        [BY_COLLAPSE] = "collapse",    [BY_NOTHING] = "tie",     [NO_TROUBLE] = "no_trouble",
        [NO_SUCCESS] = "no_success"};
    cJSON *advice = cJSON_CreateObject();
    json_put(advice, "best",
             json_text(ranking->has_winner ? ranking->order[0].summary.name : NULL));
    json_put(advice, "runner_up",
             json_text(ranking->has_winner ? ranking->order[1].summary.name : NULL));
    cJSON *names = cJSON_AddArrayToObject(advice, "order");
    for (size_t i = 0; ranking->has_winner && i < ranking->count; i++) {
        cJSON_AddItemToArray(names, json_text(ranking->order[i].summary.name));
    }
    cJSON_AddStringToObject(advice, "decided_by", deciders[ranking->decided_by]);
    json_put(advice, "beyond_noise",
             ranking->has_winner && runs > 1 ? cJSON_CreateBool(ranking->beyond_noise)
                                             : cJSON_CreateNull());
    return advice;
}

void advice_add(const struct study *study, const struct comparison *comparison, bool experiments,
                cJSON *result) {
    struct study beside = study_in_memory(study);
    struct ranking ranking = rank(study->base, comparison);
    if (ranking.count > 1) {
        json_put(result, "advice", ranking_json(&ranking, study->base->runs));
    }
    if (experiments) {
        add_oversize(study->base, result);
        advice_add_oracle(&beside, (struct question){0}, result);
    }
    if (experiments && study->options.engine != ENGINE_LIVE) {
        add_queue_cures(&beside, comparison, json_get(result, "strategies"));
        bottlenecks_add(&beside, study->base, comparison, json_get(result, "strategies"));
    }
    if (experiments && !study->options.client_count) {
        advice_add_unknowns(&beside, (struct question){.arm = ALL_ARMS},
                            ranking.has_winner ? ranking.order->summary.name : NULL, result);
    }
    if (experiments && !study->options.client_count && ranking.has_winner) {
        add_fresh_runs(&beside, ranking.order->arm, json_get(result, "advice"));
        unknowns_copy_windows(json_get(result, "unknowns"), json_get(result, "advice"));
    }
    ranking_free(&ranking);
}
