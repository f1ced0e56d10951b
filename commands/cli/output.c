#include "commands/cli/output.h"

#include "commands/cli/paths.h"
#include "commands/cli/progress.h"
#include "common/file.h"
#include "common/secrets.h"
#include "reports/reports.h"

#include <ctype.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* A program has inputs that nothing names, such as the modules that it imports. */
static bool is_of_another_kind(const char *path) {
    static const char *const REPORT_ENDINGS[] = {".md", ".markdown", ".txt", ".xml", NULL};
    const char *dot = strrchr(path, '.');
    struct stat status;
    if (!dot || strchr(dot, '/') || index_of(dot, REPORT_ENDINGS) >= 0 ||
        stat(path, &status) != 0 || !S_ISREG(status.st_mode)) {
        return false;
    }
    char start[8] = "";
    FILE *file = fopen(path, "re");
    bool has_text = file && fgets(start, sizeof start, file);
    if (file) {
        fclose(file);
    }
    return has_text && !starts_with(start, "## ") && !starts_with(start, "<?xml");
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
    struct text copy = {0};
    text_add(&copy, path);
    bool ready = folder_make(dirname(copy.data), error);
    text_free(&copy);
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

static bool wants_colour(void) {
    const char *no_colour = getenv("NO_COLOR");
    return isatty(STDOUT_FILENO) && !(no_colour && *no_colour);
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

/* --markdown may name the report.md of --out, which is then the folder's to write. */
static const char *markdown_path(const struct arguments *arguments) {
    const char *path = argument(arguments, FLAG_MARKDOWN);
    return path && path_is_in_out(arguments, path, "report.md") ? NULL : path;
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
        report_terminal(report,
                        (wants_colour() ? TERMINAL_COLOUR : 0) |
                            (argument(arguments, FLAG_VERBOSE) ? TERMINAL_VERBOSE : 0),
                        &text);
    }
    fputs(text_string(&text), stdout);
    fflush(stdout);

    text_clear(&text);
    const char *folder = argument(arguments, FLAG_OUT);
    bool written = write_as(argument(arguments, FLAG_JUNIT), report_junit, report, error) &&
                   write_as(markdown_path(arguments), report_markdown, report, error) &&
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
