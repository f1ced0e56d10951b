#include "cli/output.h"

#include "cli/progress.h"
#include "common/file.h"
#include "reports/reports.h"

#include <ctype.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static bool prepare_file(const char *path, struct error *error) {
    if (!path || access(path, W_OK) == 0) {
        return true;
    }
    struct text copy = {0};
    text_add(&copy, path);
    bool ready = folder_make(dirname(copy.data), error);
    text_free(&copy);
    return ready;
}

static bool folder_has(const char *folder, const char *name) {
    struct text path = {0};
    text_printf(&path, "%s/%s", folder, name);
    bool has = access(path.data, F_OK) == 0;
    text_free(&path);
    return has;
}

/* A report's folder always has a result.json, which is written first. */
static bool prepare_folder(const char *folder, struct error *error) {
    static const char *const common_names[] = {"index.html",  "report.md",      "results.csv",
                                               "latency.csv", "comparison.csv", NULL};
    for (const char *const *name = common_names; *name; name++) {
        if (folder_has(folder, *name) && !folder_has(folder, "result.json")) {
            return fail(
                error,
                "--out: %s/%s is not from retrylab and would be overwritten; choose another folder",
                folder, *name);
        }
    }
    return folder_make(folder, error);
}

bool output_prepare(const struct arguments *arguments, struct error *error) {
    const char *folder = argument(arguments, FLAG_OUT);
    return (!folder || prepare_folder(folder, error)) &&
           prepare_file(argument(arguments, FLAG_JUNIT), error) &&
           prepare_file(argument(arguments, FLAG_MARKDOWN), error);
}

static bool wants_colour(void) {
    const char *no_colour = getenv("NO_COLOR");
    return isatty(STDOUT_FILENO) && !(no_colour && *no_colour);
}

static bool write_as(const char *path, void (*report)(const cJSON *, struct text *),
                     const cJSON *result, struct error *error) {
    if (!path) {
        return true;
    }
    struct text content = {0};
    report(result, &content);
    bool written = file_write(path, &content, error);
    text_free(&content);
    return written;
}

bool output_result(const struct arguments *arguments, const cJSON *result, struct error *error) {
    struct text text = {0};
    progress_clear();
    if (argument(arguments, FLAG_JSON)) {
        json_print(&text, result);
    } else {
        report_terminal(result, wants_colour(), &text);
    }
    fputs(text_string(&text), stdout);
    fflush(stdout);

    text_clear(&text);
    const char *folder = argument(arguments, FLAG_OUT);
    bool written = write_as(argument(arguments, FLAG_JUNIT), report_junit, result, error) &&
                   write_as(argument(arguments, FLAG_MARKDOWN), report_markdown, result, error) &&
                   (!folder || report_write_folder(result, folder, &text, error));
    fputs(text_string(&text), stderr);
    text_free(&text);
    return written;
}

cJSON *output_read_result(const char *path, struct error *error) {
    cJSON *result = json_read_file(path, 256 * MIB, error);
    if (result && !report_validate(result, error)) {
        error_prefix(error, "%s", path);
        cJSON_Delete(result);
        return NULL;
    }
    return result;
}

void output_program_text(const char *text) {
    progress_clear();
    if (!*text) {
        return;
    }
    fputs("The program printed:\n  ", stderr);
    for (; *text; text++) {
        if (*text == '\n') {
            fputs(text[1] ? "\n  " : "", stderr);
        } else {
            fputc(iscntrl((unsigned char)*text) ? ' ' : *text, stderr);
        }
    }
    fputc('\n', stderr);
}
