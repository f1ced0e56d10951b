#include "commands/cli/planning.h"

#include "commands/cli/progress.h"

int planning_run(const struct arguments *arguments, const struct setup_defaults *defaults,
                 int (*work)(const struct arguments *arguments, const struct setup *setup,
                             const struct study *study, struct error *error),
                 struct error *error) {
    struct setup setup;
    int status = EXIT_BAD_INPUT;
    if (setup_read(arguments, defaults, &setup, error) &&
        (setup.options.engine != ENGINE_LIVE ||
         fail(error, "--engine: this makes many runs, so it needs virtual time: memory or http")) &&
        scenario_load_traces(&setup.scenario, error)) {
        progress_show(0, 0);
        status = work(arguments, &setup,
                      &(struct study){setup.json, &setup.scenario, setup.options}, error);
        progress_clear();
    }
    setup_free(&setup);
    return status;
}
