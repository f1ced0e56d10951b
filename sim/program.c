#include "sim/program.h"

#include "sim/environment.h"
#include "sim/faketime.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { KEPT_OUTPUT_BYTES = 4096 };

static void add_arguments(const struct launch *launch, struct strings *arguments) {
    if (launch->speed != 1) {
        faketime_add_prefix(launch->speed, arguments);
    }
    struct text word = {0};
    for (const char *const *given = launch->command; *given; given++) {
        const char *rest = *given;
        text_clear(&word);
        for (const char *mark; (mark = strstr(rest, "{url}")); rest = mark + strlen("{url}")) {
            text_printf(&word, "%.*s%s", (int)(mark - rest), rest, launch->url);
        }
        strings_add(arguments, "%s%s", text_string(&word), rest);
    }
    text_free(&word);
}

static int spawn(pid_t *id, char **arguments, char **environment, int output) {
    posix_spawn_file_actions_t files;
    posix_spawn_file_actions_init(&files);
    posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_adddup2(&files, output, STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&files, output, STDERR_FILENO);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    sigset_t all;
    sigfillset(&all); /* it would inherit the signals that we ignore */
    posix_spawnattr_setsigdefault(&attributes, &all);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGDEF);
    int cause = posix_spawnp(id, arguments[0], &files, &attributes, arguments, environment);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&files);
    return cause;
}

bool program_start(struct program *program, const struct launch *launch, struct error *error) {
    *program = (struct program){.output = -1, .sped = launch->speed != 1};
    if (!launch->command[0]) {
        return fail(error, "cannot start an empty command");
    }
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0) {
        return fail(error, "cannot start %s: %s", launch->command[0], strerror(errno));
    }
    struct strings arguments = {0};
    struct strings environment = {0};
    add_arguments(launch, &arguments);
    environment_for_client(launch->url, launch->variables, &environment);
    int cause = spawn(&program->id, arguments.items, environment.items, ends[1]);
    close(ends[1]);
    if (cause) {
        error_set(error, "cannot start %s: %s%s", arguments.items[0], strerror(cause),
                  program->sped ? "; --speed needs the faketime package" : "");
        close(ends[0]);
        program->id = 0;
    } else {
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
    }
}

void program_poll(struct program *program) {
    siginfo_t child = {0};
    /* Left unreaped, so that its id cannot pass to a stranger before the group is ended. */
    if (program->id && waitid(P_PID, (id_t)program->id, &child, WEXITED | WNOHANG | WNOWAIT) == 0 &&
        child.si_pid) {
        program->exited = true;
        program->exit_status = child.si_status + (child.si_code == CLD_EXITED ? 0 : 128);
    }
    read_output(program);
}

void program_end(struct program *program) {
    if (!program->id) {
        return;
    }
    kill(-program->id, SIGKILL);
    waitpid(program->id, NULL, 0);
    if (program->sped) {
        faketime_clean_up(program->id);
    }
    close_output(program);
    program->id = 0;
}
