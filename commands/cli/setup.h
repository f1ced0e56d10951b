/* From the command line to a scenario and the options of a run. */
#pragma once

#include "commands/cli/arguments.h"
#include "commands/study/study.h"

struct setup {
    struct text origin;  /* "built-in scenario batch" */
    cJSON *json;         /* with the flags applied */
    bool is_as_built_in; /* no flag changed its server, its load or its runs */
    struct scenario scenario;
    struct run_options options;
};

/* What a command takes where neither the flags nor the scenario say. */
struct setup_defaults {
    enum engine engine;
    const char *strategies; /* JSON; NULL for the usual ones */
    const char *rule;
};

/* Leaves traces unloaded. Either way, free the setup. */
bool setup_read(const struct arguments *arguments, const struct setup_defaults *defaults,
                struct setup *setup, struct error *error);
void setup_free(struct setup *setup);

/* For sweep, plan and tune: reads the scenario and its traces, and returns the exit status of
 * `work`. */
int setup_and_work(const struct arguments *arguments, const struct setup_defaults *defaults,
                   int (*work)(const struct arguments *arguments, const struct setup *setup,
                               const struct study *study, struct error *error),
                   struct error *error);

/* The keys of a result that say how it was made. */
cJSON *result_begin(const struct arguments *arguments, const struct setup *setup,
                    const char *command);

/* Adds `speed`, `live` and `partial`, where they apply. */
void result_add_real_time(const struct run_options *options, const struct comparison *comparison,
                          cJSON *result);

/* The command that makes the result again. */
cJSON *reproduce_json(const struct arguments *arguments, const char *command);

typedef bool bound_answer(const struct study *study, const void *context, cJSON *into,
                          struct error *error);

/* Where a log cannot tell retries from new jobs, every row is a job. This adds the other bound,
 * `if_retried`, unless the user chose. `answer` fills it in from the study in which every failed
 * row was retried later. */
bool result_add_if_retried(const struct study *study, bound_answer *answer, const void *context,
                           cJSON *result, struct error *error);
