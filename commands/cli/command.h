/* The commands, and the steps that they share. */
#pragma once

#include "commands/cli/arguments.h"
#include "commands/study/study.h"

struct setup {
    struct text origin; /* "built-in scenario batch" */
    cJSON *json;        /* with the flags applied */
    struct scenario scenario;
    struct study study; /* of those two */
};

struct command {
    const char *name;
    const char *usage;
    const char *summary;
    const char *details; /* examples and notes for --help */
    uint64_t flags;
    bool takes_many_operands; /* or else one at most */

    /* One of the two, `work` if it takes a scenario. Each returns the exit status; with
     * EXIT_BAD_INPUT, `error` says why. */
    int (*run)(const struct arguments *arguments, struct error *error);
    int (*work)(const struct arguments *arguments, struct setup *setup, struct error *error);
    bool makes_many_runs; /* in virtual time; only then are its traces loaded for it */

    /* Optional: what it takes where neither the flags nor the scenario say. */
    const char *strategies; /* JSON */
    const char *rule;
};

extern const struct command run_command, explain_command, serve_command, check_command,
    sweep_command, plan_command, tune_command, report_command, list_command, show_command;

static inline int exit_status_for(bool done, bool met) {
    return !done ? EXIT_BAD_INPUT : met ? EXIT_FINE : EXIT_UNMET;
}

/* setup.c */

/* Reads the scenario, and returns the exit status of the command's `work`. */
int setup_and_work(const struct command *command, const struct arguments *arguments,
                   struct error *error);

bool read_seed_and_threads(const struct arguments *arguments, struct run_options *options,
                           struct error *error);

/* paths.c */

/* Fails if the command would write over one of its inputs, or over another of its outputs.
 * `scenario` is NULL until one has been read. */
bool paths_check(const struct arguments *arguments, const struct scenario *scenario,
                 struct error *error);

/* Whether `path` leads to the file of that name in the folder of --out. */
bool path_is_in_out(const struct arguments *arguments, const char *path, const char *name);

/* progress.c */

/* Starts the clock, if it is not running. `count` may be 0 while it is unknown. */
void progress_show(size_t done, size_t count);

/* Says more on that line, such as how far a search has come. */
void progress_note(const char *words);

/* Stops it, and clears its line. */
void progress_clear(void);

/* output.c */

/* The keys of a result that say how it was made. `setup` is NULL without a scenario. */
cJSON *result_begin(const struct arguments *arguments, const struct setup *setup);

typedef bool bound_answer(const struct study *study, const struct arguments *arguments, cJSON *into,
                          struct error *error);

/* Where a log cannot tell retries from new jobs, every row is a job. This adds the other bound,
 * `if_retried`, unless the user chose. `answer` fills it in from the study in which every failed
 * row was retried later. */
bool result_add_if_retried(const struct study *study, bound_answer *answer,
                           const struct arguments *arguments, cJSON *result, struct error *error);

/* Fails before the work, rather than after it, if the files could not be written. */
bool output_prepare(const struct arguments *arguments, struct error *error);

/* Takes the secrets out of the result, and sends it where the flags ask. */
bool output_result(const struct arguments *arguments, cJSON *result, struct error *error);

/* Reads a saved result, makes sure that it is one, and takes out its secrets. */
cJSON *output_read_result(const char *path, struct error *error);
