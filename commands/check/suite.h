/* Takes a program through the checks: first its normal traffic, then the clock, then the scenes. */
#pragma once

#include "commands/check/check.h"
#include "mockserver/mock.h"
#include "sim/metrics/histogram.h"

enum { FASTEST_SPEED = 60 };

/* What cases share, when they cannot each have their own: a mock at one address, a service, and the
 * state that --before clears. They then run one at a time, so these calls may block.
 * The caller sets `options`, and zeroes the rest. */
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

/* Exits are noticed, and the machine's noise is sampled, this often. */
#define TICK_US (5 * MILLISECOND_US)

enum probe_run_state { PROBE_PLANNED, PROBE_STARTING, PROBE_RUNNING, PROBE_OVER };

/* A scene, aimed at one kind of call. */
struct aim {
    const struct scene *scene;
    size_t target;  /* its place in the suite's list */
    bool is_second; /* the probes that give a second opinion, at another speed */
};

/* One probe while it runs: its mock, its process and its time limit. */
struct probe_run {
    struct probe probe;
    struct aim aim;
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
bool suite_run(struct suite *suite, const struct check_spec *const *checks, struct error *error);

/* Ends every process that still runs. */
void suite_free(struct suite *suite);

/* How many kinds of call the scene is tried on. */
size_t targets_of(const struct suite *suite, const struct scene *scene);

struct ruling judge_aim(const struct suite *suite, const struct check_spec *check, struct aim aim);

/* Judges the check, and fills in its entry in the result. Returns whether it fails the build. */
bool ruling_write(const struct suite *suite, const struct check_spec *check, cJSON *entry);
