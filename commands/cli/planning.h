/* What the commands sweep, plan and tune share. */
#pragma once

#include "commands/cli/setup.h"
#include "commands/study/study.h"

/* Reads the scenario and its traces, and calls `work`, whose exit status it returns. */
int planning_run(const struct arguments *arguments, const struct setup_defaults *defaults,
                 int (*work)(const struct arguments *arguments, const struct setup *setup,
                             const struct study *study, struct error *error),
                 struct error *error);
