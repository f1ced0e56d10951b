#include "commands/check/probe_run.h"

#include "commands/check/attempts.h"
#include "common/platform/clock.h"
#include "common/random.h"

#include <poll.h>
#include <stdio.h>

#define QUIET_SERVICE_US (5 * SECOND_US)

static void make_marker(struct probe_run *probe_run) {
    uint64_t random = (uint64_t)unix_now_us();
    uint64_t bits = retrylab_random(&random);
    snprintf(probe_run->marker, sizeof probe_run->marker, "Q%c%c%c", 'a' + (int)(bits % 26),
             '0' + (int)((bits >> 16) % 10), 'A' + (int)((bits >> 32) % 26));
}

static const struct server_config *read_server(struct probe_run *probe_run, struct error *error) {
    const struct trial *trial = probe_run->probe.trial;
    if (trial->own) {
        return &trial->own->server;
    }
    const char *reply_text = probe_run->stage->options->reply_text;
    char marked[64];
    if (trial->stream && !trial->unbroken) {
        make_marker(probe_run);
        snprintf(marked, sizeof marked, "%s begins this answer, which goes on for a while.",
                 probe_run->marker);
        reply_text = marked;
    }
    probe_run->filled = stage_read_server(trial->server, reply_text, &probe_run->config, error);
    return probe_run->filled ? &probe_run->config : NULL;
}

static void on_first_request(void *context) {
    struct probe_run *probe_run = context;
    struct probe *probe = &probe_run->probe;
    const struct program *caller =
        probe_run->stage->options->service ? &probe_run->stage->service : &probe->program;
    int64_t lasts_us = probe->trial->lasts_us
                           ? (int64_t)((double)probe->trial->lasts_us / probe->speed) + TICK_US
                           : NEVER_US;
    probe_run->state = PROBE_RUNNING;
    probe_run->stop_us = monotonic_now_us() + smaller(probe_run->patience_us, lasts_us);
    probe->sped =
        caller->sped && faketime_reached(&caller->faketime, probe->observer.observations->port);
}

static bool spares(const void *context, uint64_t call) {
    const struct probe *probe = &((const struct probe_run *)context)->probe;
    return probe->trial->spares && probe->trial->spares(probe, call);
}

bool probe_run_start(struct probe_run *probe_run, struct error *error) {
    struct probe *probe = &probe_run->probe;
    const struct trial *trial = probe->trial;
    const struct check_options *options = probe_run->stage->options;
    probe->observer.on_first = on_first_request;
    probe->observer.spares = spares;
    probe->observer.context = probe_run;
    probe->observer.watches_connections = true;
    const struct server_config *config = read_server(probe_run, error);
    struct mock_options settings = {.speed = probe->speed,
                                    .seed = 1,
                                    .observer = &probe->observer,
                                    .starts_at_first_request = trial->own != NULL};
    probe_run->mock =
        config ? stage_begin_case(probe_run->stage, config, &settings, trial->variable, error)
               : NULL;
    if (!probe_run->mock) {
        return false;
    }
    struct strings variables = {0};
    if (trial->variable) {
        strings_add(&variables, "%s", trial->variable);
    }
    if (trial->calls) {
        strings_add(&variables, "RETRYLAB_CALLS=%lld", (long long)trial->calls);
    }
    if (trial->stream || (trial->own && trial->own->workload.stream)) {
        strings_add(&variables, "RETRYLAB_STREAM=1");
    }
    struct launch launch = {options->command, mock_server(probe_run->mock),
                            (const char *const *)variables.items,
                            options->service ? 1 : probe->speed};
    probe_run->state = PROBE_STARTING;
    probe_run->stop_us = monotonic_now_us() + probe_run->patience_us;
    bool started = program_start(&probe->program, &launch, error);
    strings_free(&variables);
    return started;
}

static bool has_shown_enough(struct probe_run *probe_run) {
    const struct probe *probe = &probe_run->probe;
    size_t count = probe->observer.count;
    if (count == probe_run->requests_judged) {
        return false;
    }
    probe_run->requests_judged = count;
    int64_t most =
        larger(MOST_REQUESTS_A_PROBE, probe->trial->calls * probe->context->max_attempts);
    return (int64_t)count > most || (probe->trial->enough && probe->trial->enough(probe));
}

static bool holds_marker_twice(const char *path, const char *marker) {
    struct text content = {0};
    struct error unreadable;
    const char *first = file_read(path, 64 * MIB, &content, &unreadable)
                            ? memmem(content.data, content.length, marker, strlen(marker))
                            : NULL;
    bool twice = first && memmem(first + 1, content.length - (size_t)(first + 1 - content.data),
                                 marker, strlen(marker));
    text_free(&content);
    return twice;
}

/* A handler may time out and leave its call running. One that gives up does so just after a reply;
 * otherwise the service is watched until it has been quiet for long. */
static bool service_may_work_on(struct probe_run *probe_run, int64_t now_us) {
    const struct probe *probe = &probe_run->probe;
    struct stage *stage = probe_run->stage;
    int64_t last_us = 0;
    int64_t longest_us = 0;
    bool refused = false;
    for (size_t i = 0; i < probe->observer.count; i++) {
        const struct observation *request = &probe->observer.observations[i];
        stage->works_on |= request->time_us > probe_run->exit_us;
        longest_us = larger(longest_us, larger(i ? request->time_us - last_us : 0,
                                               smaller(request->hint_us, 2 * MINUTE_US)));
        last_us = larger(last_us, request->ended_us);
        refused = request->cause != CAUSE_OK;
    }
    int64_t prompt_us = (int64_t)((double)stage->trigger_us * probe->speed);
    bool doubtful = refused && (stage->works_on || probe_run->exit_us - last_us > prompt_us);
    return last_us >= NEVER_US ||
           (doubtful && now_us - last_us < 2 * longest_us + QUIET_SERVICE_US);
}

/* The probe stays. */
static void probe_run_end(struct probe_run *probe_run, bool can_finish) {
    if (probe_run->mock) {
        struct paced_clock clock = mock_clock(probe_run->mock);
        probe_run->probe.stopped_us = paced_clock_now_us(&clock);
        stage_end_case(probe_run->stage, probe_run->mock, &probe_run->probe.program, can_finish);
    }
    probe_run->mock = NULL;
    probe_run->state = PROBE_OVER;
}

void probe_run_step(struct probe_run *probe_run) {
    struct probe *probe = &probe_run->probe;
    const char *result_file = probe_run->stage->options->result_file;
    program_poll(&probe->program); /* first, so that a request sent just before an exit is seen */
    struct paced_clock clock = mock_clock(probe_run->mock);
    int64_t now_us = paced_clock_now_us(&clock);
    if (!poll(&(struct pollfd){http_server_descriptor(mock_server(probe_run->mock)), POLLIN}, 1,
              0)) {
        probe->observer.quiet_us = now_us;
    }
    http_server_run(mock_server(probe_run->mock));
    if (probe_run->stage->service.started) {
        program_poll(&probe_run->stage->service);
    }
    bool exited = probe->program.exited;
    probe_run->exit_us = exited && !probe_run->exit_us ? now_us : probe_run->exit_us;
    bool works_on =
        exited && probe_run->stage->service.started && service_may_work_on(probe_run, now_us);
    bool done = (exited && !works_on) || has_shown_enough(probe_run);
    probe->timed_out = !done && monotonic_now_us() >= probe_run->stop_us;
    if (done || probe->timed_out) {
        probe->program.exited = exited && !works_on;
        probe_run_end(probe_run, done && !works_on);
        probe->result_joined =
            *probe_run->marker && result_file && holds_marker_twice(result_file, probe_run->marker);
    }
}

void probe_run_free(struct probe_run *probe_run) {
    probe_run_end(probe_run, false);
    fields_free(&server_shape, &probe_run->config);
    cJSON_Delete(probe_run->filled);
    observer_free(&probe_run->probe.observer);
    text_free(&probe_run->probe.program.last_output);
}
