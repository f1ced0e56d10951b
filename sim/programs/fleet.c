#include "sim/programs/fleet.h"

#include "common/memory.h"
#include "common/platform/clock.h"
#include "common/secrets.h"
#include "mockserver/mock.h"
#include "sim/programs/observed.h"
#include "sim/programs/program.h"

#include <poll.h>
#include <stdlib.h>

#define TICK_US (10 * MILLISECOND_US)
#define START_PATIENCE_US (45 * SECOND_US)
#define SILENCE_US (15 * MINUTE_US) /* in the scenario's time; above an SDK's 10-minute timeout */
enum { MOST_PROCESSES = 256, MOST_REQUESTS_A_JOB = 1000, MOST_REQUESTS = 5000000 };
enum { SHOWN_OUTPUT_BYTES = 500, FIRST_SIGNAL_STATUS = 128 + 1, LAST_SIGNAL_STATUS = 128 + 64 };

struct muster {
    const struct fleet *fleet;
    struct observer observer;
    struct mock *mock;
    struct program *programs;
    size_t count;
    bool is_clock_unreached;
};

bool fleet_can_run(const struct scenario *scenario, struct error *error) {
    const struct workload *workload = scenario->rows->workload;
    if (scenario->classes.count > 1 || !workload_is_batch(workload) || workload->calls > 1 ||
        workload->deadline_us != UNSET) {
        return fail(error, "--client: a program gets all its jobs at once, so the scenario can "
                           "have no rate, load, trace, deadline, tasks or classes");
    }
    if (scenario->endpoints.count > 1) {
        return fail(error, "--client: a program gets one server; for `endpoints`, run it against "
                           "`retrylab serve`");
    }
    return workload->processes <= MOST_PROCESSES ||
           fail(error, "--client: at most %d processes", MOST_PROCESSES);
}

static void check_clock(void *context) {
    struct muster *muster = context;
    int port = muster->observer.observations->port;
    muster->is_clock_unreached = true;
    for (size_t i = 0; i < muster->count && muster->is_clock_unreached; i++) {
        muster->is_clock_unreached = !faketime_reached(&muster->programs[i].faketime, port);
    }
}

static bool start_program(struct muster *muster, struct error *error) {
    const struct workload *workload = muster->fleet->scenario->rows->workload;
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
                            mock_server(muster->mock), (const char *const *)variables.items,
                            muster->fleet->speed};
    bool started = program_start(&muster->programs[muster->count++], &launch, error);
    strings_free(&variables);
    return started;
}

/* A program that waited on a full pipe would seem slow, so output is read as soon as it comes. */
static void wait_and_read_output(struct muster *muster) {
    const struct http_server *server = mock_server(muster->mock);
    struct pollfd watched[MOST_PROCESSES + 1];
    for (size_t i = 0; i < muster->count; i++) {
        watched[i] = (struct pollfd){muster->programs[i].output, POLLIN, 0};
    }
    watched[muster->count] = (struct pollfd){http_server_descriptor(server), POLLIN, 0};
    poll_us(watched, muster->count + 1, smaller(TICK_US, http_server_wait_us(server)));
    for (size_t i = 0; i < muster->count; i++) {
        if (watched[i].revents) {
            program_poll(&muster->programs[i]);
        }
    }
}

static bool serve_until_exit(struct muster *muster, struct error *error) {
    struct http_server *server = mock_server(muster->mock);
    int64_t most =
        smaller(MOST_REQUESTS, MOST_REQUESTS_A_JOB * muster->fleet->scenario->rows->workload->jobs);
    int64_t silence_us =
        larger(START_PATIENCE_US, (int64_t)((double)SILENCE_US / muster->fleet->speed));
    int64_t give_up_us = monotonic_now_us() + START_PATIENCE_US;
    int64_t next_poll_us = 0;
    for (bool exited = false; !exited;) {
        wait_and_read_output(muster);
        int64_t now_us = monotonic_now_us();
        if (now_us >= next_poll_us) {
            exited = true;
            for (size_t i = 0; i < muster->count; i++) {
                program_poll(&muster->programs[i]);
                exited &= muster->programs[i].exited;
            }
            next_poll_us = now_us + TICK_US;
        }
        size_t seen = muster->observer.count;
        http_server_run(server);
        give_up_us = muster->observer.count > seen ? now_us + silence_us : give_up_us;
        if (muster->is_clock_unreached) {
            return fail(error, "--speed cannot change this program's clock: %s; run it without",
                        FAKETIME_UNREACHED);
        }
        if (interrupted() || now_us > give_up_us || (int64_t)muster->observer.count > most) {
            return fail(error, "%s",
                        interrupted()         ? "interrupted"
                        : now_us > give_up_us ? "it neither calls the mock nor exits"
                                              : "it never stops sending");
        }
    }
    return true;
}

static bool add_last_words(const struct program *program, struct error *error) {
    struct text said = {0};
    program_add_output(program, SHOWN_OUTPUT_BYTES, &said);
    text_replace(&said, '\n', ' ');
    error_set(error, "%s. It printed%s%s", error->message, said.length ? ": " : " nothing",
              said.data);
    text_free(&said);
    return false;
}

static bool check_served(const struct muster *muster, struct error *error) {
    const struct stats *stats = mock_stats(muster->mock);
    if (muster->observer.count && stats->causes[CAUSE_NOT_SENT] < stats->requests) {
        return true;
    }
    explain_unserved(muster->programs, &muster->observer, muster->fleet->intercepts, error);
    return !*muster->observer.last_refusal.message && add_last_words(muster->programs, error);
}

/* A program may exit with a failure after giving up on a job, which its figures show. Any other
 * failure is a crash, after which an answer that was delivered need not be a job that was done. */
static bool check_exits(const struct muster *muster, int64_t excuses, cJSON **exit,
                        struct error *error) {
    const struct program *failed = NULL;
    for (size_t i = 0; i < muster->count; i++) {
        int status = muster->programs[i].exit_status;
        failed = status ? &muster->programs[i] : failed;
        bool is_signal = status >= FIRST_SIGNAL_STATUS && status <= LAST_SIGNAL_STATUS;
        if (is_signal || (status && excuses-- == 0)) {
            error_set(error, "it exited with status %d %s", status,
                      is_signal ? "as a program does that a signal has ended"
                                : "though no failed request explains that, so it crashed");
            return add_last_words(failed, error);
        }
    }
    if (failed) {
        struct text said = {0};
        program_add_output(failed, SHOWN_OUTPUT_BYTES, &said);
        *exit = cJSON_CreateObject();
        cJSON_AddNumberToObject(*exit, "status", failed->exit_status);
        json_put(*exit, "output", json_take_text(&said));
    }
    return true;
}

static bool blame_command(const char *command, struct error *error) {
    struct text shown = {0};
    secrets_hide_in_command(command, &shown);
    error_prefix(error, "--client '%.200s'", shown.data);
    text_free(&shown);
    return false;
}

bool fleet_run(const struct fleet *fleet, struct tally *tally, struct figures *figures,
               cJSON **exit, struct error *error) {
    const struct workload *workload = fleet->scenario->rows->workload;
    size_t processes = (size_t)smaller(workload->processes, workload->jobs);
    struct muster muster = {
        fleet,
        {.on_first = fleet->speed != 1 ? check_clock : NULL, .context = &muster},
        .programs = allocate(processes, sizeof *muster.programs)};
    struct mock_options options = {.speed = fleet->speed,
                                   .seed = fleet->seed,
                                   .intercepts = fleet->intercepts,
                                   .tools = fleet->tools,
                                   .observer = &muster.observer,
                                   .starts_at_first_request = true};
    muster.mock = mock_start(&endpoint_at(fleet->scenario, 0)->server, &options, error);
    bool fine = muster.mock;
    while (fine && muster.count < processes) {
        fine = start_program(&muster, error);
    }
    fine = fine && serve_until_exit(&muster, error) && check_served(&muster, error);
    if (muster.mock) {
        mock_free(muster.mock);
    }
    if (fine) {
        struct batch batch = {workload->jobs, (int64_t)processes};
        struct job_count count = observed_batch(&muster.observer, batch, tally, figures);
        fine = check_exits(&muster, count.most_lost, exit, error);
        figures->of[FIGURE_EXIT_STATUS] = *exit ? json_number(*exit, "status") : 0;
    }
    for (size_t i = 0; i < muster.count; i++) {
        program_end(&muster.programs[i]);
        text_free(&muster.programs[i].last_output);
    }
    observer_free(&muster.observer);
    free(muster.programs);
    return fine || blame_command(fleet->command, error);
}
