/* What cases share, when they cannot each have their own: a mock at one address, a service, and the
 * state that --before clears. They then run one at a time, so these calls may block. */
#pragma once

#include "commands/check/check.h"
#include "mockserver/mock.h"

enum { FASTEST_SPEED = 60 };

struct check_options {
    const char *const *command;
    const char *service; /* a shell command for a program that `command` only triggers; or NULL */
    const char *before;  /* a shell command that clears the program's state; or NULL */
    int port;            /* 0: any */
    double speed;        /* the most */
    bool demands_speed;  /* the user gave it, so it is an error if it does not take */
    bool intercepts;
    int64_t max_attempts;
    int64_t max_wait_us;
    int64_t patience_us; /* for the first request, and again after it */
    const char *result_file;
    const char *reply_text;
    struct tool_use *tools;
    void (*progress)(size_t done, size_t count);
};

/* The caller sets `options`, and zeroes the rest. */
struct stage {
    const struct check_options *options;
    struct mock *mock; /* with --port or --service */
    struct server_config healthy;
    cJSON *filled;
    struct program service;
    double speed;         /* of the service's clock */
    const char *variable; /* that it was started with */
    int64_t trigger_us;   /* how long the trigger took when it last worked */
    bool works_on;        /* it has been seen to call after its trigger had ended */
    int starts;
};

bool stage_open(struct stage *stage, struct error *error);

/* Whether the next case could keep the service that runs now. */
bool stage_suits(const struct stage *stage, double speed, const char *variable);

void stage_close(struct stage *stage);

/* One probe while it runs: its mock, its process and its time limit. */

/* Exits are noticed, and the machine's noise is sampled, this often. */
#define TICK_US (5 * MILLISECOND_US)

enum probe_run_state { PROBE_PLANNED, PROBE_STARTING, PROBE_RUNNING, PROBE_OVER };

struct probe_run {
    struct probe probe;
    size_t target; /* its place in the suite's list */
    struct stage *stage;
    int64_t patience_us;
    enum probe_run_state state;
    struct mock *mock;
    struct server_config config;
    cJSON *filled;
    int64_t stop_us;
    int64_t exit_us; /* on the mock's clock; 0 until the program exits */
    size_t requests_judged;
    char marker[5]; /* the first token of a streamed answer, unlike any other probe's */
};

bool probe_run_start(struct probe_run *probe_run, struct error *error);

/* Serves the process, and ends it when it has exited, shown enough or run out of time. */
void probe_run_step(struct probe_run *probe_run);

void probe_run_free(struct probe_run *probe_run);
