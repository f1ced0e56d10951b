/* From the command line to a scenario and the options of a run. */
#pragma once

#include "commands/cli/arguments.h"
#include "sim/comparison.h"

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
