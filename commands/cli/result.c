/* The keys that results of several commands share. */
#include "commands/cli/setup.h"
#include "sim/scenario/overrides.h"
#include <sys/stat.h>

#include "common/version.h"
#include "sim/engine/live/target.h"

#include <math.h>

/* Lateness spoils the figures when its p99 is above this. Refusals take about 20 ms, so a busy
 * retry loop already runs at a different pace. */
#define SPOILING_S 0.05

/* A --header may hold a key, and the rest change nothing in the result. */
cJSON *reproduce_json(const struct arguments *arguments, const char *command) {
    struct text line = {0};
    text_printf(&line, "retrylab %s", command);
    if (arguments->operand_count) {
        text_add(&line, " ");
        text_add_shell_word(&line, arguments->operands[0]);
    }
    arguments_repeat(
        arguments,
        ~(OUTPUT_FLAGS | BIT(FLAG_HEADER) | BIT(FLAG_YES) | BIT(FLAG_THREADS) | BIT(FLAG_SHARD)),
        &line);
    cJSON *json = cJSON_CreateString(line.data);
    text_free(&line);
    return json;
}

static void add_traces(const struct scenario *scenario, cJSON *result) {
    for (size_t i = 0; i < scenario->classes.count; i++) {
        cJSON *trace = cJSON_Duplicate(class_at(scenario, i)->trace.summary, true);
        if (trace && class_at(scenario, i)->name) {
            cJSON *all = json_get(result, "class_traces");
            cJSON_AddItemToArray(all ? all : cJSON_AddArrayToObject(result, "class_traces"), trace);
        } else if (trace) {
            json_put(result, "trace", trace);
        }
    }
}

cJSON *result_begin(const struct arguments *arguments, const struct setup *setup,
                    const char *command) {
    cJSON *result = cJSON_CreateObject();
    cJSON_AddNumberToObject(result, "format", RESULT_FORMAT);
    cJSON_AddStringToObject(result, "command", command);
    json_put(result, "reproduce", reproduce_json(arguments, command));
    cJSON_AddStringToObject(result, "engine", engine_names[setup->options.engine]);
    json_put(result, "seed", json_seed(setup->options.seed));
    cJSON_AddNumberToObject(result, "runs", (double)setup->scenario.runs);
    cJSON_AddStringToObject(result, "origin", setup->origin.data);
    scenario_describe(&setup->scenario, result);
    add_traces(&setup->scenario, result);
    return result;
}

void result_add_real_time(const struct run_options *options, const struct comparison *comparison,
                          cJSON *result) {
    if (options->engine != ENGINE_LIVE && !options->client_count) {
        return;
    }
    cJSON_AddNumberToObject(result, "speed", options->speed);
    if (options->engine != ENGINE_LIVE) {
        return;
    }
    double p99_s = histogram_percentile_s(&comparison->lateness, 99);
    cJSON_AddBoolToObject(result, "partial", comparison->unfinished_jobs > 0);
    cJSON *live = cJSON_AddObjectToObject(result, "live");
    json_put(live, "url",
             options->target ? cJSON_CreateString(options->target->url.data) : cJSON_CreateNull());
    cJSON_AddNumberToObject(live, "unfinished_jobs", (double)comparison->unfinished_jobs);
    cJSON *lateness = cJSON_AddObjectToObject(live, "lateness_s");
    json_put(lateness, "p50", json_figure(histogram_percentile_s(&comparison->lateness, 50)));
    json_put(lateness, "p99", json_figure(p99_s));
    json_put(lateness, "max", json_figure(histogram_percentile_s(&comparison->lateness, 100)));
    cJSON_AddBoolToObject(live, "spoiled", p99_s > SPOILING_S);
}

bool result_add_if_retried(const struct study *study, bound_answer *answer, const void *context,
                           cJSON *result, struct error *error) {
    const struct trace_config *config = &study->base->rows->workload->trace_config;
    struct stat status; /* a pipe cannot be read twice */
    if (study->base->classes.count > 1 ||
        strcmp(json_string(class_at(study->base, 0)->trace.summary, "retries", ""), "lost") != 0 ||
        config->failures >= 0 || stat(config->path, &status) != 0 || !S_ISREG(status.st_mode)) {
        return true;
    }
    cJSON *json = cJSON_Duplicate(study->json, true);
    struct scenario scenario = {0};
    bool fine = true;
    /* It has no answer if `workload.jobs` asks for more jobs than are then left. */
    if (override_key(json, "workload.trace.failures", "retried", error) &&
        scenario_read(json, &scenario, error) && scenario_load_traces(&scenario, error)) {
        cJSON *bound = cJSON_AddObjectToObject(result, "if_retried");
        cJSON_AddNumberToObject(bound, "jobs", (double)scenario.rows->workload->jobs);
        fine = answer(&(struct study){json, &scenario, study->options}, context, bound, error);
    }
    scenario_free(&scenario);
    cJSON_Delete(json);
    return fine;
}
