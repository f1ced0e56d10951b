#include "commands/study/advice.h"

#include "commands/study/ranking.h"
#include "common/memory.h"
#include "common/random.h"
#include "mockserver/model/limit_set.h"

#include <math.h>
#include <stdlib.h>

static cJSON *name_json(const struct summary *summary) {
    return summary ? cJSON_CreateString(summary->name) : cJSON_CreateNull();
}

/* It drops nothing, so it can outlast a run's limits where the strategies asked for did not. */
static bool run_oracle(const struct scenario *scenario, struct run_options options,
                       struct figures *ideal) {
    struct row row = {.name = "oracle", .workload = scenario->rows->workload};
    struct scenario alone = *scenario;
    alone.rows = &row;
    alone.row_count = 1;
    options.engine = ENGINE_MEMORY;
    options.client_count = 0;
    struct comparison oracle;
    struct error past_limits;
    if (!stack_resolve(&(struct list){0}, "oracle", &row.stack, &past_limits) ||
        !comparison_run(&alone, &options, &oracle, &past_limits)) {
        return false;
    }
    *ideal = oracle.summaries->mean;
    comparison_free(&oracle);
    return true;
}

static cJSON *ratio_json(double ratio, const struct figures *ideal) {
    return json_figure(isfinite(ratio) && ideal->of[FIGURE_SUCCEEDED] > 0 ? ratio : NAN);
}

/* A window under which the run would pass its limits is left out. */
static void add_window(const struct scenario *scenario, struct run_options options,
                       enum window window, size_t winner, cJSON *windows) {
    struct scenario changed = *scenario;
    changed.server.window = window;
    options.engine = ENGINE_MEMORY;
    struct comparison there;
    struct error past_limits;
    if (!comparison_run(&changed, &options, &there, &past_limits)) {
        return;
    }
    const struct summary *ours = &there.summaries[winner];
    struct ranking ranking = rank(&there);
    const struct summary *best = ranking.best;
    cJSON *entry = cJSON_CreateObject();
    cJSON_AddStringToObject(entry, "window", window_names[window]);
    json_put(entry, "best", name_json(best));
    json_put(entry, "best_success_rate",
             json_figure(best ? best->mean.of[FIGURE_SUCCESS_RATE] : NAN));
    json_put(entry, "success_rate", json_figure(ours->mean.of[FIGURE_SUCCESS_RATE]));
    bool holds = best ? ranks_level(best, ours) : ranking.decided_by == NO_TROUBLE;
    cJSON_AddBoolToObject(entry, "holds", holds);
    struct figures ideal;
    if (best && run_oracle(&changed, options, &ideal)) {
        double makespan_s = (holds ? ours : best)->mean.of[FIGURE_MAKESPAN];
        json_put(entry, "makespan_vs_oracle",
                 ratio_json(makespan_s / ideal.of[FIGURE_MAKESPAN], &ideal));
    }
    cJSON_AddItemToArray(windows, entry);
    comparison_free(&there);
}

/* A few runs miss a collapse that comes once in twenty, so the winner gets more, on other seeds. */
static void add_fresh_runs(const struct scenario *scenario, struct run_options options,
                           size_t winner, cJSON *advice) {
    enum { MOST_RUNS_MORE = 100, MOST_CALLS_MORE = 1000000, FRESH_LABEL = 1000033 };
    struct scenario alone = arm_alone(scenario, winner);
    const struct workload *workload = alone.rows->workload;
    alone.runs = smaller(MOST_RUNS_MORE, MOST_CALLS_MORE / (workload->jobs * workload->calls));
    options.engine = ENGINE_MEMORY;
    options.seed = random_derive(options.seed, FRESH_LABEL);
    struct comparison fresh;
    struct error past_limits;
    if (alone.runs > scenario->runs && comparison_run(&alone, &options, &fresh, &past_limits)) {
        cJSON *more = cJSON_AddObjectToObject(advice, "fresh");
        json_put(more, "seed", json_seed(options.seed));
        cJSON_AddNumberToObject(more, "runs", (double)alone.runs);
        json_put(more, "worst_success",
                 json_figure(fresh.summaries->worst.of[FIGURE_SUCCESS_RATE]));
        comparison_free(&fresh);
    }
}

void advice_add_oracle(const struct scenario *scenario, const struct run_options *options,
                       cJSON *result) {
    struct figures ideal;
    if (!run_oracle(scenario, *options, &ideal)) {
        return;
    }
    cJSON *yardstick = cJSON_AddObjectToObject(result, "oracle");
    json_put(yardstick, "success_rate", json_figure(ideal.of[FIGURE_SUCCESS_RATE]));
    json_put(yardstick, "makespan_s", json_figure(ideal.of[FIGURE_MAKESPAN]));
    cJSON *other;
    cJSON_ArrayForEach (other, json_get(result, "strategies")) {
        /* Both as rounded, so that the oracle's own row gets exactly 1. */
        double ratio = json_number(other, "makespan_s") / json_number(yardstick, "makespan_s");
        json_put(other, "makespan_vs_oracle", ratio_json(ratio, &ideal));
    }
}

void advice_add_oversize(const struct scenario *scenario, uint64_t seed, cJSON *result) {
    enum { SAMPLED_JOBS = 1000 };
    if (scenario->endpoints.count) {
        return; /* what is too large for one may fit another */
    }
    const struct workload *workload = scenario->rows->workload;
    int64_t sampled = smaller(workload->jobs, SAMPLED_JOBS);
    struct limit_set set;
    limit_set_init(&set, &scenario->server, workload->limits, scenario->server.dialect);
    double oversize = 0;
    int64_t tokens = 0;
    int64_t size = 0;
    for (int64_t job = 0; job < sampled; job++) {
        struct request request = {.dialect = scenario->server.dialect};
        enum limit hit;
        workload_request(workload, random_derive(seed, 0), job * workload->jobs / sampled,
                         &request);
        if (limit_set_judge(&set, &request, &hit) == CAUSE_TOO_LARGE) {
            oversize++;
            tokens = limit_set_amount(&set, hit, &request);
            size = set.limiters[hit].size;
        }
    }
    limit_set_free(&set);
    if (oversize > 0) {
        cJSON *json = cJSON_AddObjectToObject(result, "oversize");
        json_put(json, "share", json_figure(oversize / (double)sampled));
        cJSON_AddNumberToObject(json, "tokens", (double)tokens);
        cJSON_AddNumberToObject(json, "limit", (double)size);
    }
}

void advice_add(const struct scenario *scenario, const struct run_options *options,
                const struct comparison *comparison, bool try_other_windows, cJSON *result) {
    static const char *const deciders[] = {
        [BY_SUCCESS] = "success_rate", [BY_LATENCY] = "latency", [BY_WASTE] = "wasted_calls",
        [BY_COLLAPSE] = "collapse",    [BY_NOTHING] = "tie",     [NO_TROUBLE] = "no_trouble",
        [NO_SUCCESS] = "no_success"};
    if (!can_rank(comparison)) {
        return;
    }
    struct ranking ranking = rank(comparison);
    cJSON *advice = cJSON_AddObjectToObject(result, "advice");
    json_put(advice, "best", name_json(ranking.best));
    json_put(advice, "runner_up", name_json(ranking.runner_up));
    const struct summary **order = allocate(comparison->count, sizeof(const struct summary *));
    cJSON *names = cJSON_AddArrayToObject(advice, "order");
    for (size_t i = 0, count = ranking.best ? rank_all(comparison, order) : 0; i < count; i++) {
        cJSON_AddItemToArray(names, name_json(order[i]));
    }
    free((void *)order);
    cJSON_AddStringToObject(advice, "decided_by", deciders[ranking.decided_by]);
    json_put(advice, "beyond_noise",
             ranking.best && scenario->runs > 1 ? cJSON_CreateBool(ranking.beyond_noise)
                                                : cJSON_CreateNull());
    if (!try_other_windows || !ranking.best || options->client_count) {
        return;
    }
    size_t winner = (size_t)(ranking.best - comparison->summaries);
    add_fresh_runs(scenario, *options, winner, advice);
    if (scenario->endpoints.count || !limits_any(scenario->rows->workload->limits)) {
        return;
    }
    cJSON *windows = cJSON_AddArrayToObject(advice, "windows");
    for (enum window window = 0; window < WINDOW_COUNT; window++) {
        if ((int)window != scenario->server.window) {
            add_window(scenario, *options, window, winner, windows);
        }
    }
}
