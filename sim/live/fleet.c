#include "sim/live/fleet.h"

#include "common/clock.h"
#include "common/memory.h"
#include "common/waiting.h"
#include "mockserver/mock.h"
#include "sim/faketime.h"
#include "sim/observed.h"
#include "sim/program.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define TICK_US (10 * MILLISECOND_US)
#define START_PATIENCE_US (45 * SECOND_US)
#define SILENCE_US (15 * MINUTE_US) /* in the scenario's time; above an SDK's 10-minute timeout */
enum { MOST_PROCESSES = 256, MOST_REQUESTS_A_JOB = 1000, MOST_REQUESTS = 5000000 };

struct muster {
    const struct fleet *fleet;
    struct witness witness;
    struct mock *mock;
    struct program *programs;
    size_t count;
    struct error speed_problem;
};

bool fleet_can_run(const struct scenario *scenario, struct error *error) {
    const struct workload *workload = &scenario->workload;
    if (scenario->classes.count || !workload_is_batch(workload) || workload->calls > 1 ||
        workload->deadline_us != UNSET) {
        return fail(error, "--client: a program gets all its jobs at once, so the scenario can "
                           "have no rate, load, trace, deadline, tasks or classes");
    }
    return workload->processes <= MOST_PROCESSES ||
           fail(error, "--client: at most %d processes", MOST_PROCESSES);
}

static void check_clock(void *context) {
    struct muster *muster = context;
    const char *url = http_server_url(mock_server(muster->mock));
    for (size_t i = 0; i < muster->count; i++) {
        if (faketime_reached_caller(muster->programs[i].id, url, &muster->speed_problem)) {
            muster->speed_problem = (struct error){0};
            return;
        }
        if (!strstr(muster->speed_problem.message, FAKETIME_OUTSIDER)) {
            return;
        }
    }
}

static bool start_program(struct muster *muster, struct error *error) {
    const struct workload *workload = &muster->fleet->scenario->workload;
    int64_t index = (int64_t)muster->count;
    int64_t calls = divide_up(workload->jobs - index, workload->processes);
    int64_t workers = workload_workers_of(workload, index);
    struct strings variables = {0};
    strings_add(&variables, "RETRYLAB_CALLS=%lld", (long long)calls);
    strings_add(&variables, "RETRYLAB_WORKERS=%lld", (long long)(workers ? workers : calls));
    if (workload->stream) {
        strings_add(&variables, "RETRYLAB_STREAM=1");
    }
    struct launch launch = {(const char *[]){"/bin/sh", "-c", muster->fleet->command, NULL},
                            http_server_url(mock_server(muster->mock)),
                            (const char *const *)variables.items, muster->fleet->speed};
    bool started = program_start(&muster->programs[muster->count++], &launch, error);
    strings_free(&variables);
    return started;
}

static bool all_exited(struct muster *muster) {
    bool all = true;
    for (size_t i = 0; i < muster->count; i++) {
        program_poll(&muster->programs[i]);
        all = all && muster->programs[i].exited;
    }
    return all;
}

static bool serve_until_exit(struct muster *muster, struct error *error) {
    struct http_server *server = mock_server(muster->mock);
    int64_t most =
        smaller(MOST_REQUESTS, MOST_REQUESTS_A_JOB * muster->fleet->scenario->workload.jobs);
    int64_t silence_us =
        larger(START_PATIENCE_US, (int64_t)((double)SILENCE_US / muster->fleet->speed));
    int64_t give_up_us = monotonic_now_us() + START_PATIENCE_US;
    int64_t next_poll_us = 0;
    for (bool exited = false; !exited;) {
        wait_readable(http_server_descriptor(server),
                      smaller(TICK_US, http_server_wait_us(server)));
        int64_t now_us = monotonic_now_us();
        if (now_us >= next_poll_us) {
            exited = all_exited(muster);
            next_poll_us = now_us + TICK_US;
        }
        size_t seen = muster->witness.count;
        http_server_run(server);
        give_up_us = muster->witness.count > seen ? now_us + silence_us : give_up_us;
        if (*muster->speed_problem.message) {
            return fail(error, "%s", muster->speed_problem.message);
        }
        if (interrupted() || now_us > give_up_us || (int64_t)muster->witness.count > most) {
            return fail(error, "%s",
                        interrupted()         ? "interrupted"
                        : now_us > give_up_us ? "it neither calls the mock nor exits"
                                              : "it never stops sending");
        }
    }
    return true;
}

static bool check_served(const struct muster *muster, struct error *error) {
    const struct witness *witness = &muster->witness;
    if (*witness->last_refusal.message &&
        mock_stats(muster->mock)->invalid == mock_stats(muster->mock)->requests) {
        return fail(error, "the mock could not serve its requests: %s",
                    witness->last_refusal.message);
    }
    struct text *said = &muster->programs[0].last_output;
    for (char *newline = said->data; newline && (newline = strchr(newline, '\n'));) {
        *newline = ' ';
    }
    return witness->count ||
           fail(error,
                "it exited with status %d without calling the mock at OPENAI_BASE_URL, "
                "ANTHROPIC_BASE_URL or RETRYLAB_URL. It printed: %s",
                muster->programs[0].exit_status,
                text_string(said) + (said->length > 500 ? said->length - 500 : 0));
}

bool fleet_run(const struct fleet *fleet, struct tally *tally, struct figures *figures,
               struct error *error) {
    const struct workload *workload = &fleet->scenario->workload;
    size_t processes = (size_t)smaller(workload->processes, workload->jobs);
    struct muster muster = {.fleet = fleet,
                            .programs = allocate(processes, sizeof *muster.programs)};
    muster.witness =
        (struct witness){.on_first = fleet->speed != 1 ? check_clock : NULL, .context = &muster};
    struct mock_options options = {.speed = fleet->speed,
                                   .seed = fleet->seed,
                                   .witness = &muster.witness,
                                   .starts_at_first_request = true};
    muster.mock = mock_start(&fleet->scenario->server, &options, error);
    bool fine = muster.mock;
    while (fine && muster.count < processes) {
        fine = start_program(&muster, error);
    }
    fine = fine && serve_until_exit(&muster, error) && check_served(&muster, error);
    for (size_t i = 0; i < muster.count; i++) {
        program_end(&muster.programs[i]);
        text_free(&muster.programs[i].last_output);
    }
    if (muster.mock) {
        mock_free(muster.mock);
    }
    if (fine) {
        observed_batch(&muster.witness, workload->jobs, workload->processes, tally, figures);
    }
    witness_free(&muster.witness);
    free(muster.programs);
    return fine || fail_at(error, "--client '%.200s'", fleet->command);
}
