#include "commands/cli/command.h"
#include "commands/cli/output.h"
#include "commands/search/sweep.h"
#include "common/memory.h"
#include "reports/reports.h"
#include "sim/programs/observed.h"

#include "sim/scenario/overrides.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

/* Only those that say how to read a log. */
static bool apply_settings(const struct arguments *arguments, cJSON *json, struct error *error) {
    size_t count;
    const char **settings = argument_list(arguments, FLAG_SET, &count);
    bool valid = true;
    for (size_t i = 0; valid && i < count; i++) {
        char *key = copy_string(settings[i]);
        char *value = key;
        strsep(&value, "=");
        valid = (value && starts_with(key, "workload.trace.")
                     ? override_key(json, key, value, error)
                     : fail(error, "expected workload.trace.KEY=VALUE")) ||
                fail_at(error, "--set %.200s", settings[i]);
        free(key);
    }
    free((void *)settings);
    return valid;
}

static cJSON *read_log(const struct arguments *arguments, const char *path, struct error *error) {
    cJSON *json = cJSON_CreateObject();
    cJSON *trace = cJSON_AddObjectToObject(cJSON_AddObjectToObject(json, "workload"), "trace");
    cJSON_AddStringToObject(trace, "path", path);
    struct trace_config config = {0};
    cJSON *filled = apply_settings(arguments, json, error)
                        ? fields_read(&trace_shape, json_at(json, "workload.trace"), &config, error)
                        : NULL;
    cJSON *result = filled ? log_result(&config, error) : NULL;
    cJSON_Delete(filled);
    cJSON_Delete(json);
    return result;
}

/* A result is one JSON object, as only a few logs are. A pipe cannot be read twice to find out. */
static cJSON *read_one(const struct arguments *arguments, const char *path, struct error *error) {
    char start[65536] = "";
    struct stat status;
    FILE *file = stat(path, &status) == 0 && S_ISREG(status.st_mode) ? fopen(path, "re") : NULL;
    if (!file) {
        return output_read_result(path, error);
    }
    start[fread(start, 1, sizeof start - 1, file)] = '\0';
    fclose(file);
    if (start[strspn(start, "\uFEFF \t\r\n")] != '{' || strstr(start, "\n{")) {
        return read_log(arguments, path, error);
    }
    cJSON *result = output_read_result(path, error);
    bool is_result = result || strstr(start, "\"command\"");
    return is_result ? result : read_log(arguments, path, &(struct error){0});
}

static cJSON *read_all(const struct arguments *arguments, const char *const *paths, size_t count,
                       struct error *error) {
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

static bool compare(const struct arguments *arguments, const char *path, cJSON *result,
                    bool *regressed, struct error *error) {
    cJSON *baseline = read_one(arguments, path, error);
    bool compared = baseline && (report_compare(baseline, result, regressed, error) ||
                                 fail_at(error, "%s", path));
    cJSON_Delete(baseline);
    return compared;
}

static int run(const struct arguments *arguments, struct error *error) {
    if (!arguments->operand_count) {
        error_set(error, "report: name a result file, such as out/result.json");
        return EXIT_BAD_INPUT;
    }
    const char *baseline = argument(arguments, FLAG_BASELINE);
    bool regressed = false;
    cJSON *result = read_all(arguments, arguments->operands, arguments->operand_count, error);
    bool shown = result && (!baseline || compare(arguments, baseline, result, &regressed, error)) &&
                 output_prepare(arguments, error) && output_result(arguments, result, error);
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
    .most_operands = SIZE_MAX,
    .run = run,
};
