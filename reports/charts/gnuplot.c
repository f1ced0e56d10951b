#include "reports/charts/gnuplot.h"

#include "common/platform/process.h"
#include "reports/text/columns.h"

#include <errno.h>
#include <spawn.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define ZERO_WIDTH_SPACE "\u200B"

void gnuplot_add_string(struct text *script, const char *string) {
    struct text printable = {0};
    add_printable(&printable, string);
    /* Single quotes, because backquotes run a command inside double ones. */
    text_add(script, "'");
    for (const char *at = text_string(&printable); *at; at++) {
        if (*at == '\'') {
            /* Joined on, because gnuplot misreads a doubled quote beside another quote. */
            text_add(script, "'.\"'\".'");
            continue;
        }
        text_add_bytes(script, at, 1);
        /* gnuplot copies the first two into the SVG unescaped, and decodes the third. */
        if (starts_with(at, "&#") || starts_with(at, "]>") || starts_with(at, "\\U+")) {
            text_add(script, ZERO_WIDTH_SPACE);
        }
    }
    text_add(script, "'");
    text_free(&printable);
}

/* Returns 0 or an errno value. `files` become its standard input, output and error. */
static int start(pid_t *child, const char *settings, FILE *const *files) {
    /* Named as a file, because gnuplot carries on after an error in plain standard input. */
    char *arguments[] = {(char *)"gnuplot", (char *)"-d",         (char *)"-e",
                         (char *)settings,  (char *)"/dev/stdin", NULL};
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; stream++) {
        posix_spawn_file_actions_adddup2(&actions, fileno(files[stream]), stream);
    }
    int cause = posix_spawnp(child, arguments[0], &actions, NULL, arguments, environ);
    posix_spawn_file_actions_destroy(&actions);
    return cause;
}

static bool ends_well(pid_t child) {
    int status = 0;
    while (waitpid(child, &status, 0) < 0) {
        if (errno != EINTR) {
            return false;
        }
    }
    return WIFEXITED(status) && WEXITSTATUS(status) == 0;
}

static void read_back(FILE *file, struct text *content) {
    char block[16384];
    ssize_t count;
    for (off_t at = 0; (count = pread(fileno(file), block, sizeof block, at)) > 0; at += count) {
        text_add_bytes(content, block, (size_t)count);
    }
}

/* gnuplot echoes the faulty command first, and gives the reason last. */
static void explain_failure(FILE *messages, struct error *error) {
    struct text said = {0};
    read_back(messages, &said);
    while (said.length && said.data[said.length - 1] == '\n') {
        said.data[--said.length] = '\0';
    }
    const char *last_line = strrchr(text_string(&said), '\n');
    error_set(error, "gnuplot could not draw it: %s",
              last_line     ? last_line + 1
              : said.length ? said.data
                            : "it gave no reason");
    text_free(&said);
}

static enum gnuplot_outcome run_with(const char *settings, FILE *const *files, struct text *image,
                                     struct error *error) {
    pid_t child;
    int cause = start(&child, settings, files);
    if (cause) {
        error_set(error, "cannot run gnuplot: %s", strerror(cause));
        /* EACCES is also what a search ends in when PATH has a folder that we cannot read. */
        return cause == ENOENT || cause == EACCES ? GNUPLOT_MISSING : GNUPLOT_FAILED;
    }
    if (ends_well(child)) {
        read_back(files[STDOUT_FILENO], image);
    }
    if (image->length == 0) {
        explain_failure(files[STDERR_FILENO], error);
        return GNUPLOT_FAILED;
    }
    return GNUPLOT_DREW;
}

enum gnuplot_outcome gnuplot_run(const struct text *script, const char *settings,
                                 struct text *image, struct error *error) {
    enum gnuplot_outcome outcome = GNUPLOT_FAILED;
    FILE *files[] = {tmpfile(), tmpfile(), tmpfile()};
    if (files[STDIN_FILENO] && files[STDOUT_FILENO] && files[STDERR_FILENO] &&
        pwrite(fileno(files[STDIN_FILENO]), script->data, script->length, 0) ==
            (ssize_t)script->length) {
        outcome = run_with(settings, files, image, error);
    } else {
        error_set(error, "cannot make a temporary file for gnuplot: %s", strerror(errno));
    }
    for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; stream++) {
        if (files[stream]) {
            fclose(files[stream]);
        }
    }
    return outcome;
}
