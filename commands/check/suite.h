/* Takes a program through the checks: first its normal traffic, then the clock, then the scenes. */
#pragma once

#include "commands/check/stage.h"
#include "sim/metrics/histogram.h"

/* The caller sets `options`, and zeroes the rest. */
struct suite {
    const struct check_options *options;
    struct stage stage;
    struct context context;
    double speed; /* the fastest at which the program is known to work */
    struct error why_real_time;
    bool cannot_start_fast;             /* as without faketime */
    int64_t normal_us;                  /* how long the first run took */
    const struct observation **targets; /* the first of each kind in the normal traffic */
    size_t target_count;
    struct probe_run **probe_runs;
    size_t count;
    size_t capacity;
    struct histogram lateness;
};

/* Runs `connects`, and learns the program's normal traffic. On failure, `program_output` gets the
 * end of what the program printed. */
bool suite_connect(struct suite *suite, struct text *program_output, struct error *error);

/* `checks` ends in NULL. Fails if a process cannot start, or on an interrupt. */
bool suite_run(struct suite *suite, const struct check *const *checks, struct error *error);

/* Ends every process that still runs. */
void suite_free(struct suite *suite);

/* The gravest ruling over the check's scenes and the kinds of call. If there are several kinds,
 * `calls` gets the names of those that earned it. */
struct ruling suite_judge(const struct suite *suite, const struct check *check,
                          struct strings *calls);

struct leniency {
    bool strict;
    struct strings allowed; /* patterns */
    const cJSON *baseline;  /* an earlier result's `checks`, or NULL */
};

/* The entry's `blocking` says whether it fails the build. */
cJSON *ruling_json(const struct check *check, const struct ruling *ruling,
                   const struct strings *calls, const struct leniency *leniency);

/* Adds what depends on the program's language and SDK: to `fix`, and as `example`. */
void ruling_add_advice(cJSON *entry, const char *user_agent, const char *const *command);
