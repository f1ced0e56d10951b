#include "sim/programs/program.h"

#include "common/platform/descriptors.h"
#include "common/secrets.h"
#include "sim/programs/environment.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>
#include <wchar.h>

enum { KEPT_OUTPUT_BYTES = 4096 };

static void add_arguments(const struct launch *launch, struct strings *arguments) {
    struct text word = {0};
    for (const char *const *given = launch->command; *given; given++) {
        const char *rest = *given;
        text_clear(&word);
        for (const char *mark; (mark = strstr(rest, "{url}")); rest = mark + strlen("{url}")) {
            text_printf(&word, "%.*s%s", (int)(mark - rest), rest, http_server_url(launch->server));
        }
        strings_add(arguments, "%s%s", text_string(&word), rest);
    }
    text_free(&word);
}

/* What is there already, and the proxy's variables, win over any others of their names. */
static void add_environment(const struct launch *launch, struct strings *environment) {
    http_server_add_proxy_variables(launch->server, environment);
    size_t own = environment->count;
    struct strings others = {0};
    environment_for_client(http_server_url(launch->server), launch->variables, &others);
    for (char **other = others.items; *other; other++) {
        size_t i = 0;
        while (i < own && strncmp(environment->items[i], *other, strcspn(*other, "=") + 1) != 0) {
            i++;
        }
        if (i == own) {
            strings_add(environment, "%s", *other);
        }
    }
    strings_free(&others);
}

bool program_start(struct program *program, const struct launch *launch, struct error *error) {
    *program = (struct program){.output = -1, .sped = launch->speed != 1};
    if (!launch->command[0]) {
        return fail(error, "cannot start an empty command");
    }
    int ends[2];
    if (open_pipe(ends) != 0) {
        return fail(error, "cannot start %s: %s", launch->command[0], strerror(errno));
    }
    struct strings arguments = {0};
    struct strings environment = {0};
    if (program->sped &&
        !faketime_begin(&program->faketime, launch->speed, &arguments, &environment, error)) {
        close(ends[0]);
        close(ends[1]);
        return false;
    }
    add_arguments(launch, &arguments);
    add_environment(launch, &environment);
    int cause = keeper_start(&program->keeper, arguments.items, environment.items, ends[1]);
    close(ends[1]);
    if (cause) {
        error_set(error, "cannot start %s: %s%s", arguments.items[0], strerror(cause),
                  program->sped ? "; a faster clock needs the faketime package (Debian and Ubuntu: "
                                  "`sudo apt-get install faketime`)"
                                : "");
        close(ends[0]);
        if (program->sped) {
            faketime_end(&program->faketime, 0);
        }
    } else {
        program->started = true;
        fcntl(ends[0], F_SETFL, O_NONBLOCK);
        program->output = ends[0];
    }
    strings_free(&arguments);
    strings_free(&environment);
    return !cause;
}

static void close_output(struct program *program) {
    if (program->output >= 0) {
        close(program->output);
    }
    program->output = -1;
}

static void read_output(struct program *program) {
    char block[65536];
    ssize_t count = program->output < 0 ? -1 : read(program->output, block, sizeof block);
    if (count == 0) {
        close_output(program);
    }
    struct text *kept = &program->last_output;
    text_add_bytes(kept, block, count > 0 ? (size_t)count : 0);
    if (kept->length > KEPT_OUTPUT_BYTES) {
        memmove(kept->data, kept->data + kept->length - KEPT_OUTPUT_BYTES, KEPT_OUTPUT_BYTES + 1);
        kept->length = KEPT_OUTPUT_BYTES;
        program->output_cut = true;
    }
}

void program_poll(struct program *program) {
    if (program->started && !program->exited) {
        program->exited = keeper_take_exit(&program->keeper, &program->exit_status);
    }
    read_output(program);
}

void program_add_output(const struct program *program, size_t most_bytes, struct text *out) {
    const char *at = text_string(&program->last_output);
    const char *end = at + program->last_output.length;
    if (program->output_cut) { /* the rest of a secret would not be recognised */
        at += strcspn(at, strcspn(at, "\n") < KEPT_OUTPUT_BYTES / 2 ? "\n" : " \n");
    }
    struct text valid = {0};
    while (at < end) {
        ssize_t length = (ssize_t)mbrlen(at, (size_t)(end - at), &(mbstate_t){0});
        text_add_bytes(&valid, length > 0 ? at : "?", length > 0 ? (size_t)length : 1);
        at += length > 0 ? length : 1;
    }
    struct text hidden = {0};
    secrets_hide_in_output(text_string(&valid), &hidden);
    while (ends_with(hidden.data, "\n")) {
        hidden.data[--hidden.length] = '\0';
    }
    at = hidden.data + (hidden.length > most_bytes ? hidden.length - most_bytes : 0);
    while ((*at & 0xC0) == 0x80 || *at == '\n') {
        at++;
    }
    text_add(out, at);
    text_free(&valid);
    text_free(&hidden);
}

void program_end(struct program *program) {
    if (!program->started) {
        return;
    }
    keeper_end(&program->keeper);
    if (program->sped) {
        faketime_end(&program->faketime, program->keeper.program);
    }
    close_output(program);
    program->started = false;
}
