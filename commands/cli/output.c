/* Begins a result, and sends it where the flags ask. */
#include "commands/cli/command.h"
#include "common/file.h"
#include "common/memory.h"
#include "common/secrets.h"
#include "common/version.h"
#include "reports/reports.h"
#include "sim/scenario/overrides.h"

#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

cJSON *result_begin(const struct arguments *arguments, const struct setup *setup) {
    cJSON *result = cJSON_CreateObject();
    cJSON_AddNumberToObject(result, "format", RESULT_FORMAT);
    cJSON_AddStringToObject(result, "command", arguments->command);
    struct text line = {0};
    text_printf(&line, "retrylab %s%s", arguments->command, arguments->operand_count ? " " : "");
    arguments_repeat_operands(arguments, &line);
    /* A --header may hold a key, and the rest change nothing in the result. */
    uint64_t left_out =
        OUTPUT_FLAGS | BIT(FLAG_HEADER) | BIT(FLAG_YES) | BIT(FLAG_THREADS) | BIT(FLAG_SHARD);
    arguments_repeat(arguments, ~left_out, &line);
    json_put(result, "reproduce", json_take_text(&line));
    if (!setup) {
        return result;
    }
    const struct scenario *scenario = &setup->scenario;
    cJSON_AddStringToObject(result, "engine", engine_names[setup->study.options.engine]);
    json_put(result, "seed", json_seed(setup->study.options.seed));
    cJSON_AddNumberToObject(result, "runs", (double)scenario->runs);
    cJSON_AddStringToObject(result, "origin", setup->origin.data);
    scenario_describe(scenario, result);
    for (size_t i = 0; i < scenario->classes.count; i++) {
        cJSON *trace = cJSON_Duplicate(class_at(scenario, i)->trace.summary, true);
        if (trace && class_at(scenario, i)->name) {
            json_append(result, "class_traces", trace);
        } else if (trace) {
            json_put(result, "trace", trace);
        }
    }
    return result;
}

bool result_add_if_retried(const struct study *study, bound_answer *answer,
                           const struct arguments *arguments, cJSON *result, struct error *error) {
    const struct trace_config *config = &study->base->rows->workload->trace_config;
    struct stat status; /* a pipe cannot be read twice */
    if (study->base->classes.count > 1 ||
        !json_is(class_at(study->base, 0)->trace.summary, "retries", "lost") ||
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
        fine = answer(&(struct study){json, &scenario, study->options}, arguments, bound, error);
    }
    scenario_free(&scenario);
    cJSON_Delete(json);
    return fine;
}

/* A program has inputs that nothing names, such as the modules that it imports. */
static bool is_of_another_kind(const char *path) {
    static const char *const REPORT_ENDINGS[] = {".md", ".markdown", ".txt", ".xml", NULL};
    const char *dot = strrchr(path, '.');
    if (!dot || strchr(dot, '/') || index_of(dot, REPORT_ENDINGS) >= 0) {
        return false;
    }
    char start[8];
    return file_peek(path, start, sizeof start) > 0 && !starts_with(start, "## ") &&
           !starts_with(start, "<?xml");
}

static bool prepare_file(const struct arguments *arguments, enum flag flag, struct error *error) {
    const char *path = argument(arguments, flag);
    if (path && is_of_another_kind(path)) {
        return fail(error, "--%s: %s is no report and would be overwritten", flag_specs[flag].name,
                    path);
    }
    struct stat status;
    if (path && (ends_with(path, "/") || (stat(path, &status) == 0 && S_ISDIR(status.st_mode)))) {
        return fail(error, "--%s: %s is a folder; name a file in it", flag_specs[flag].name, path);
    }
    if (!path || access(path, W_OK) == 0) {
        return true;
    }
    char *copy = copy_string(path);
    bool ready = folder_make(dirname(copy), error);
    free(copy);
    return ready;
}

bool output_prepare(const struct arguments *arguments, struct error *error) {
    const char *folder = argument(arguments, FLAG_OUT);
    bool is_shard = argument(arguments, FLAG_SHARD); /* which writes no report there */
    return (!folder || (is_shard ? folder_make(folder, error)
                                 : report_prepare_folder(arguments->command, folder, error))) &&
           prepare_file(arguments, FLAG_JUNIT, error) &&
           prepare_file(arguments, FLAG_MARKDOWN, error);
}

static bool write_as(const char *path, void (*render)(const struct report *, struct text *),
                     const struct report *report, struct error *error) {
    if (!path) {
        return true;
    }
    struct text content = {0};
    render(report, &content);
    bool written = file_write(path, &content, error);
    text_free(&content);
    return written;
}

bool output_result(const struct arguments *arguments, cJSON *result, struct error *error) {
    struct text text = {0};
    secrets_hide_in_result(result);
    if (strcmp(arguments->command, "report") != 0 && json_get(result, "scenario")) {
        report_add_findings(result);
    }
    progress_clear();
    struct report *report = report_decode(result);
    if (argument(arguments, FLAG_JSON)) {
        json_print(&text, result);
    } else {
        const char *no_colour = getenv("NO_COLOR");
        bool has_colour = isatty(STDOUT_FILENO) && !(no_colour && *no_colour);
        report_terminal(report,
                        (has_colour ? TERMINAL_COLOUR : 0) |
                            (argument(arguments, FLAG_VERBOSE) ? TERMINAL_VERBOSE : 0),
                        &text);
    }
    fputs(text_string(&text), stdout);
    fflush(stdout);

    text_clear(&text);
    const char *folder = argument(arguments, FLAG_OUT);
    const char *markdown = argument(arguments, FLAG_MARKDOWN);
    /* It may name the report.md of --out, which is then the folder's to write. */
    markdown = markdown && path_is_in_out(arguments, markdown, "report.md") ? NULL : markdown;
    bool written = write_as(argument(arguments, FLAG_JUNIT), report_junit, report, error) &&
                   write_as(markdown, report_markdown, report, error) &&
                   (!folder || report_write_folder(report, folder, &text, error));
    fputs(text_string(&text), stderr);
    text_free(&text);
    report_free(report);
    return written;
}

cJSON *output_read_result(const char *path, struct error *error) {
    cJSON *result = json_read_file(path, RESULT_MOST_BYTES, error);
    if (result && !report_validate(result, error)) {
        error_prefix(error, "%s", path);
        cJSON_Delete(result);
        return NULL;
    }
    if (result) {
        secrets_hide_in_result(result);
    }
    return result;
}
