#include "commands/cli/command.h"
#include "common/memory.h"
#include "common/platform/keeper.h"
#include "common/secrets.h"
#include "common/version.h"
#include "sim/engine/loop.h"
#include "strategies/host/stack.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const struct command *const commands[] = {
    &run_command,  &explain_command, &serve_command,  &check_command, &sweep_command,
    &plan_command, &tune_command,    &report_command, &list_command,  &show_command};

static void print_overview(FILE *stream) {
    fputs("retrylab: what does your retry policy really do when an AI API says 429?\n\n"
          "Usage: retrylab COMMAND [OPTION]...\n\n",
          stream);
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        fprintf(stream, "  %-8s %s\n", commands[i]->name, commands[i]->summary);
    }
    fputs(
        "\nStart with `retrylab run`. See also `retrylab COMMAND --help` and `retrylab --version`."
        "\nExit status: 0 fine; 1 an expectation or check failed; 2 bad usage, input or set-up.\n",
        stream);
}

static int print_help(const struct command *command) {
    printf("Usage: retrylab %s %s\n\n%s.\n\n", command->name, command->usage, command->summary);
    for (enum flag flag = 0; flag < FLAG_COUNT; flag++) {
        const struct flag_spec *spec = &flag_specs[flag];
        if ((command->flags | BIT(FLAG_HELP)) & BIT(flag)) {
            char form[48];
            snprintf(form, sizeof form, "--%s %s", spec->name, spec->value ? spec->value : "");
            printf("  %s %-22s %s\n", spec->letter ? (char[]){'-', spec->letter, ',', '\0'} : "   ",
                   form, spec->help);
        }
    }
    printf("\n%s", command->details);
    if (command->flags & BIT(FLAG_SET)) {
        puts("\n`retrylab list keys` has every key that --set takes.");
    }
    return EXIT_FINE;
}

static bool load_plugins(const struct arguments *arguments, struct error *error) {
    for (const char **path = arguments->values[FLAG_PLUGIN]; *path; path++) {
        if (!plugin_load(*path, error)) {
            return false;
        }
    }
    return true;
}

/* A rule's name may be a client's command, and a stray operand a part of one. */
static void learn_secrets(const struct arguments *arguments) {
    struct text line = {0};
    for (size_t i = 0; i < arguments->flag_count; i++) {
        const struct given_flag *given = &arguments->flags[i];
        const char *colon = strrchr(given->value, ':');
        if (given->flag == FLAG_CLIENT || given->flag == FLAG_BEFORE ||
            given->flag == FLAG_SERVICE) {
            text_add(&line, given->value);
        } else if (given->flag == FLAG_EXPECT && colon && argument(arguments, FLAG_CLIENT)) {
            text_add_bytes(&line, given->value, (size_t)(colon - given->value));
        }
        secrets_learn_command(text_string(&line));
        text_clear(&line);
    }
    arguments_repeat(arguments, BIT(FLAG_HEADER), &line);
    if (strcmp(arguments->command, "check") == 0 || argument(arguments, FLAG_CLIENT) ||
        argument(arguments, FLAG_URL)) {
        text_add(&line, " ");
        arguments_repeat_operands(arguments, &line);
        secrets_learn_environment(environ);
    }
    secrets_learn_command(text_string(&line));
    text_free(&line);
}

static int run(const struct command *command, int argc, char **argv, struct error *error) {
    struct arguments arguments;
    int status = EXIT_BAD_INPUT;
    bool parsed = arguments_parse(argc, argv, command->flags, &arguments, error);
    learn_secrets(&arguments);
    if (!parsed) {
        error_prefix(error, "%s", command->name);
    } else if (argument(&arguments, FLAG_HELP)) {
        status = print_help(command);
    } else if (arguments.operand_count > 1 && !command->takes_many_operands) {
        error_set(error, "unexpected \"%.200s\"; usage: retrylab %s %s", arguments.operands[1],
                  command->name, command->usage);
    } else if (paths_check(&arguments, NULL, error) && load_plugins(&arguments, error)) {
        struct text replay = {0};
        replay_command(&arguments, &replay);
        invariant_set_replay(replay.data);
        status = command->run ? command->run(&arguments, error)
                              : setup_and_work(command, &arguments, error);
        progress_clear();
        invariant_set_replay(NULL);
        text_free(&replay);
    }
    arguments_free(&arguments);
    return status;
}

static int dispatch(int argc, char **argv, struct error *error) {
    if (strcmp(argv[0], "--version") == 0) {
        puts("retrylab " RETRYLAB_VERSION);
        return EXIT_FINE;
    }
    bool wants_help = index_of(argv[0], (const char *[]){"--help", "-h", "help", NULL}) >= 0;
    if (wants_help && argc == 1) {
        print_overview(stdout);
        return EXIT_FINE;
    }
    const char *names[COUNT_OF(commands) + 1] = {0};
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        names[i] = commands[i]->name;
        if (strcmp(argv[wants_help], names[i]) == 0) {
            return wants_help ? print_help(commands[i]) : run(commands[i], argc, argv, error);
        }
    }
    error_set(error, "unknown command \"%.80s\"", argv[wants_help]);
    error_suggest(error, argv[wants_help], names);
    return EXIT_BAD_INPUT;
}

/* Arguments end up in results, which are UTF-8. An unquoted header would put its key in a message.
 */
static bool check_text(char **argv, struct error *error) {
    for (int i = 1; argv[i]; i++) {
        if (mbstowcs(NULL, argv[i], 0) == (size_t)-1) {
            return fail(error, "argument %d is not UTF-8 text", i);
        }
        if (strcmp(argv[1], "run") == 0 && strcmp(argv[i - 1], "--header") == 0 &&
            (ends_with(argv[i], ":") || ends_with(argv[i], "Bearer"))) {
            return fail(error, "--header: put the whole 'Name: value' in quotes");
        }
    }
    return true;
}

int main(int argc, char **argv) {
    if (argc < 2) {
        print_overview(stderr);
        return EXIT_BAD_INPUT;
    }
    /* A closed pipe or a file past its size limit is an error to report, not a death. */
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    struct error error = {0};
    int status = check_text(argv, &error) ? dispatch(argc - 1, argv + 1, &error) : EXIT_BAD_INPUT;
    errno = 0; /* if it was an earlier write that failed, its cause is lost by now */
    if ((fflush(stdout) != 0 || ferror(stdout)) && status != EXIT_BAD_INPUT) {
        error_set(&error, "cannot write to standard output: %s",
                  errno ? strerror(errno) : "the pipe is closed or the disk is full");
        status = EXIT_BAD_INPUT;
    }
    if (status == EXIT_BAD_INPUT) {
        struct text message = {0};
        secrets_hide_in_message(error.message, &message);
        fprintf(stderr, "retrylab: %s\n", message.data);
        text_free(&message);
    }
    return status;
}
