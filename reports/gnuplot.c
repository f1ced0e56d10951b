#include "reports/gnuplot.h"

#include "reports/columns.h"

#include <errno.h>
#include <fcntl.h>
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

/* Returns 0 or an errno value. */
static int start(pid_t *child, const char *script_path, const char *settings, FILE *output,
                 FILE *messages) {
    /* gnuplot would read a path that starts with '<' as a command, or with '-' as an option. */
    struct text path = {0};
    text_printf(&path, "%s%s", *script_path == '/' ? "" : "./", script_path);
    char *arguments[] = {(char *)"gnuplot", (char *)"-d", (char *)"-e",
                         (char *)settings,  path.data,    NULL};
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, fileno(output), STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, fileno(messages), STDERR_FILENO);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    int cause = posix_spawnp(child, arguments[0], &actions, NULL, arguments, environ);
    posix_spawn_file_actions_destroy(&actions);
    text_free(&path);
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
static void explain_failure(const char *script_path, FILE *messages, struct error *error) {
    struct text said = {0};
    read_back(messages, &said);
    while (said.length && said.data[said.length - 1] == '\n') {
        said.data[--said.length] = '\0';
    }
    const char *last_line = strrchr(text_string(&said), '\n');
    error_set(error, "gnuplot could not draw %s: %s", script_path,
              last_line     ? last_line + 1
              : said.length ? said.data
                            : "it gave no reason");
    text_free(&said);
}

static enum gnuplot_outcome run_into(const char *script_path, const char *settings, FILE *output,
                                     FILE *messages, struct text *image, struct error *error) {
    pid_t child;
    int cause = start(&child, script_path, settings, output, messages);
    if (cause) {
        error_set(error, "cannot run gnuplot: %s", strerror(cause));
        /* EACCES is also what a search ends in when PATH has a folder that we cannot read. */
        return cause == ENOENT || cause == EACCES ? GNUPLOT_MISSING : GNUPLOT_FAILED;
    }
    if (ends_well(child)) {
        read_back(output, image);
    }
    if (image->length == 0) {
        explain_failure(script_path, messages, error);
        return GNUPLOT_FAILED;
    }
    return GNUPLOT_DREW;
}

enum gnuplot_outcome gnuplot_run(const char *script_path, const char *settings, struct text *image,
                                 struct error *error) {
    enum gnuplot_outcome outcome = GNUPLOT_FAILED;
    FILE *output = tmpfile();
    FILE *messages = output ? tmpfile() : NULL;
    if (messages) {
        outcome = run_into(script_path, settings, output, messages, image, error);
        fclose(messages);
    } else {
        error_set(error, "cannot make a temporary file for gnuplot: %s", strerror(errno));
    }
    if (output) {
        fclose(output);
    }
    return outcome;
}
