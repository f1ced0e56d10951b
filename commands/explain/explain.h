/* From a log to its cause, a twin of the provider, and the cure. docs/explain.md has the result. */
#pragma once

#include "sim/comparison.h"
#include "sim/logs/log.h"

struct explain_options {
    double believed[LOG_METER_COUNT]; /* the user's idea of the limits, or NaN */
    const char *save_path;            /* for the twin, or NULL */
    struct run_options run;
};

/* Adds the path of the file that goes beside a twin. */
void explain_jobs_path(const char *path, struct text *out);

/* Fails if saving the twin there would replace a file that is not a twin's. It writes nothing. */
bool explain_can_save(const char *path, struct error *error);

bool explain_log(const struct log *log, const struct explain_options *options, cJSON *result,
                 struct error *error);
