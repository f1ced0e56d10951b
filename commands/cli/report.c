#include "commands/cli/command.h"
#include "commands/search/sweep.h"
#include "common/file.h"
#include "common/memory.h"
#include "reports/reports.h"
#include "sim/programs/observed.h"
#include "sim/scenario/overrides.h"

#include <stdlib.h>
#include <string.h>

static cJSON *read_log(const struct arguments *arguments, const char *path, struct error *error) {
    cJSON *json = cJSON_CreateObject();
    cJSON *trace = cJSON_AddObjectToObject(cJSON_AddObjectToObject(json, "workload"), "trace");
    cJSON_AddStringToObject(trace, "path", path);
    bool valid = true;
    for (size_t i = 0; valid && i < arguments->flag_count; i++) {
        const struct given_flag *given = &arguments->flags[i];
        if (given->flag == FLAG_SET) { /* only the keys that say how to read a log */
            valid = (starts_with(given->key.data, "workload.trace.")
                         ? override_key(json, given->key.data, given->key_value, error)
                         : fail(error, "expected workload.trace.KEY=VALUE")) ||
                    fail_at(error, "--set %.200s", given->value);
        }
    }
    struct trace_config config = {0};
    cJSON *filled =
        valid ? fields_read(&trace_shape, json_at(json, "workload.trace"), &config, error) : NULL;
    cJSON *result = filled ? log_result(&config, error) : NULL;
    cJSON_Delete(filled);
    cJSON_Delete(json);
    return result;
}

/* A result is one JSON object, as only a few logs are. A pipe cannot be read twice to find out. */
static cJSON *read_one(const struct arguments *arguments, const char *path, struct error *error) {
    char start[65536];
    if (file_peek(path, start, sizeof start) < 0) {
        return output_read_result(path, error);
    }
    if (start[strspn(start, "\uFEFF \t\r\n")] != '{' || strstr(start, "\n{")) {
        return read_log(arguments, path, error);
    }
    cJSON *result = output_read_result(path, error);
    bool is_result = result || strstr(start, "\"command\"");
    return is_result ? result : read_log(arguments, path, &(struct error){0});
}

static cJSON *read_all(const struct arguments *arguments, struct error *error) {
    const char *const *paths = arguments->operands;
    size_t count = arguments->operand_count;
    cJSON **parts = allocate(count, sizeof(cJSON *));
    size_t read = 0;
    while (read < count && (parts[read] = read_one(arguments, paths[read], error))) {
        read++;
    }
    cJSON *result = NULL;
    if (read == 1 && count == 1 && !json_get(parts[0], "shard")) {
        result = parts[--read];
    } else if (read == count) {
        result = shards_merge(parts, paths, count, error);
        if (result) {
            report_add_findings(result);
        }
    }
    while (read > 0) {
        cJSON_Delete(parts[--read]);
    }
    free((void *)parts);
    return result;
}

static int run(const struct arguments *arguments, struct error *error) {
    if (!arguments->operand_count) {
        error_set(error, "report: name a result file, such as out/result.json");
        return EXIT_BAD_INPUT;
    }
    const char *path = argument(arguments, FLAG_BASELINE);
    cJSON *result = read_all(arguments, error);
    cJSON *baseline = result && path ? read_one(arguments, path, error) : NULL;
    bool regressed = false;
    bool ready =
        baseline ? report_compare(baseline, result, &regressed, error) || fail_at(error, "%s", path)
                 : result && !path;
    cJSON_Delete(baseline);
    bool shown =
        ready && output_prepare(arguments, error) && output_result(arguments, result, error);
    cJSON_Delete(result);
    return exit_status_for(shown, !regressed);
}

const struct command report_command = {
    .name = "report",
    .usage = "RESULT.json...|LOG [OPTION]...",
    .summary = "Show a saved result or a log, merge shards, or compare with a baseline",
    .details = "  retrylab report out/result.json --out charts\n"
               "  retrylab report parts/shard-*.json --out out\n"
               "  retrylab report new.json --baseline old.json --markdown comment.md\n",
    .flags = OUTPUT_FLAGS | BIT(FLAG_BASELINE) | BIT(FLAG_SET),
    .takes_many_operands = true,
    .run = run,
};
