#include "commands/cli/result.h"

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
    for (size_t i = 0; i < scenario->rows_per_arm; i++) {
        cJSON *trace = cJSON_Duplicate(scenario->traces[i].summary, true);
        if (trace && scenario->classes.count) {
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
    json_put(result, "scenario", cJSON_Duplicate(setup->scenario.filled, true));
    add_traces(&setup->scenario, result);
    const int64_t *sizes = scenario_limits(&setup->scenario, setup->scenario.rows->workload)->size;
    cJSON *limits = cJSON_AddObjectToObject(result, "limits");
    json_put(limits, "rpm",
             json_figure(sizes[LIMIT_RPM] == UNSET ? NAN : (double)sizes[LIMIT_RPM]));
    json_put(limits, "tpm",
             json_figure(sizes[LIMIT_TPM] == UNSET ? NAN : (double)sizes[LIMIT_TPM]));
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
