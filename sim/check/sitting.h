/* One probe while it runs: its mock, its process and its time limit. */
#ifndef SIM_CHECK_SITTING_H
#define SIM_CHECK_SITTING_H

#include "mockserver/mock.h"
#include "sim/check/check.h"

struct check_options {
    const char *const *command;
    double speed;
    int64_t max_attempts;
    int64_t patience_us; /* for the first request, and again after it */
    const char *result_file;
    const char *reply_text;
    void (*progress)(size_t done, size_t count);
};

enum sitting_state { SITTING_PLANNED, SITTING_STARTING, SITTING_RUNNING, SITTING_OVER };

struct sitting {
    struct probe probe;
    const struct check_options *options;
    enum sitting_state state;
    struct mock *mock;
    struct server_config config;
    cJSON *filled;
    int64_t stop_us;
    size_t requests_judged;
    char marker[5]; /* the first token of a streamed answer, unlike any other probe's */
    struct error speed_problem;
};

bool sitting_start(struct sitting *sitting, struct error *error);

/* Serves the process, and ends it when it has exited, shown enough or run out of time. */
void sitting_step(struct sitting *sitting);

void sitting_free(struct sitting *sitting);

#endif
