#include "commands/study/advice.h"

#include "mockserver/model/limit_set.h"

/* It drops nothing, so it can outlast a run's limits where the strategies asked for did not. Either
 * way, free the outcome. */
static bool ask_oracle(const struct study *study, struct question question, struct what_if *ideal) {
    cJSON *changes =
        question.changes ? cJSON_Duplicate(question.changes, true) : cJSON_CreateObject();
    change_add(changes, "[\"oracle\"]", "strategies");
    change_add(changes, "null", "classes.*.strategy");
    change_add(changes, "[]", "expect");
    question.changes = changes;
    question.arm = ALL_ARMS;
    bool ran = what_if(study, question, ideal, &(struct error){0});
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
    if (!study_variant(study, question.changes, &variant, &(struct error){0})) {
        return;
    }
    struct unknowns unknowns = unknowns_of(&variant);
    for (const struct unknown *unknown = unknowns.of; unknown < unknowns.of + unknowns.count;
         unknown++) {
        struct what_if there = {0};
        changed.changes = unknown->changes;
        if ((winner || !unknown->is_given) &&
            what_if(&changed, question, &there, &(struct error){0})) {
            cJSON *entry = unknown_add(unknown, result);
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
        what_if(study, (struct question){NULL, winner, runs, .is_fresh = true}, &fresh,
                &(struct error){0})) {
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
        queue_cures_add(&beside, comparison, json_get(result, "strategies"));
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
