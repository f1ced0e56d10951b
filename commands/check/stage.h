/* What cases share, when they cannot each have their own: a mock at one address, a service, and the
 * state that --before clears. They then run one at a time, so these calls may block. */
#pragma once

#include "commands/check/options.h"
#include "mockserver/mock.h"
#include "sim/programs/program.h"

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

/* A mock for one case, with the service working and the state cleared. `variable` may be NULL. */
struct mock *stage_begin_case(struct stage *stage, const struct server_config *config,
                              struct mock_options *options, const char *variable,
                              struct error *error);

/* Whether the next case could keep the service that runs now. */
bool stage_suits(const struct stage *stage, double speed, const char *variable);

/* Ends the case's program, and takes back its mock. A trigger that `can_finish` is first given
 * normal answers, so that the service is left with no call of this case. */
void stage_end_case(struct stage *stage, struct mock *mock, struct program *program,
                    bool can_finish);

void stage_close(struct stage *stage);

/* Reads a `server` that is written with ' for ". It answers at once unless it says otherwise. The
 * result owns the strings of `config`. `reply_text` may be NULL. */
cJSON *stage_read_server(const char *keys, const char *reply_text, struct server_config *config,
                         struct error *error);
