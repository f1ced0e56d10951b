/* Where one probe runs: its mock, its process, and any service that it triggers. */
#include "commands/check/suite.h"

#include "common/platform/clock.h"

#include <poll.h>
#include <stdio.h>
#include <string.h>

#define RETRY_TRIGGER_US (100 * MILLISECOND_US)
#define TRIGGER_SLACK_US (5 * SECOND_US)
#define QUIET_SERVICE_US (5 * SECOND_US)

enum {
    SHOWN_OUTPUT_BYTES = 400,
    MOST_REQUESTS_A_PROBE = 2000, /* a process is stopped at so many */
};

/* Reads a `server` that is written with ' for ". It answers at once unless it says otherwise. The
 * result owns the strings of `config`. `reply_text` may be NULL. */
static cJSON *stage_read_server(const char *keys, const char *reply_text,
                                struct server_config *config, struct error *error) {
    struct text text = {0};
    text_printf(&text, "{%s}", keys);
    text_replace(&text, '\'', '"');
    cJSON *server = cJSON_Parse(text.data);
    const char *const instant[] = {"latency", "reject_latency", NULL};
    for (const char *const *key = instant; *key; key++) {
        if (!json_get(server, *key)) {
            cJSON_AddNumberToObject(server, *key, 0);
        }
    }
    if (reply_text) {
        cJSON_AddStringToObject(server, "reply_text", reply_text);
    }
    cJSON *filled = fields_read(&server_shape, server, config, error);
    cJSON_Delete(server);
    text_free(&text);
    return filled;
}

bool stage_open(struct stage *stage, struct error *error) {
    const struct check_options *options = stage->options;
    if (!options->service && !options->port) {
        return true;
    }
    /* Slow enough to show a trigger that does not wait for its answer. */
    stage->filled =
        stage_read_server("'latency': 0.05", options->reply_text, &stage->healthy, error);
    struct mock_options settings = {
        .port = options->port, .intercepts = options->intercepts, .tools = options->tools};
    stage->mock = stage->filled ? mock_start(&stage->healthy, &settings, error) : NULL;
    return stage->mock;
}

static void heal(struct stage *stage, struct observer *observer) {
    mock_recast(stage->mock, &stage->healthy,
                &(struct mock_options){
                    .speed = stage->speed, .observer = observer, .tools = stage->options->tools});
}

/* Until `program` exits or the time is up. */
static void serve(struct stage *stage, struct mock *mock, struct program *program,
                  int64_t stop_us) {
    while (!program->exited && !interrupted() && monotonic_now_us() < stop_us) {
        wait_readable(http_server_descriptor(mock_server(mock)), MILLISECOND_US);
        program_poll(program);
        if (stage->service.started) {
            program_poll(&stage->service);
        }
        http_server_run(mock_server(mock));
    }
}

static bool blame(const struct program *program, const char *what, struct error *error) {
    struct text output = {0};
    program_add_output(program, SHOWN_OUTPUT_BYTES, &output);
    text_replace(&output, '\n', ' ');
    error_set(error, program->exited ? "%s exited with status %d" : "%s did not end in time", what,
              program->exit_status);
    if (output.length) {
        error_set(error, "%s: %s", error->message, output.data);
    }
    text_free(&output);
    return false;
}

/* True if it exits with 0 in time. */
static bool run_to_end(struct stage *stage, struct mock *mock, const char *const *command,
                       int64_t stop_us, const char *what, struct error *error) {
    struct program program;
    if (!program_start(&program, &(struct launch){command, mock_server(mock), NULL, 1}, error)) {
        return false;
    }
    serve(stage, mock, &program, stop_us);
    program_end(&program);
    bool fine = (program.exited && program.exit_status == 0) || blame(&program, what, error);
    text_free(&program.last_output);
    return fine;
}

static bool clear_state(struct stage *stage, struct mock *mock, struct error *error) {
    const struct check_options *options = stage->options;
    return !options->before ||
           run_to_end(stage, mock, (const char *[]){"sh", "-c", options->before, NULL},
                      monotonic_now_us() + options->patience_us, "--before: the command", error);
}

enum service_state { READY, NOT_YET, HOPELESS };

static enum service_state try_trigger(struct stage *stage, int64_t stop_us, struct error *error) {
    if (!clear_state(stage, stage->mock, error)) {
        return HOPELESS;
    }
    struct observer seen = {0};
    heal(stage, &seen);
    int64_t start_us = monotonic_now_us();
    bool fine =
        run_to_end(stage, stage->mock, stage->options->command, stop_us, "the trigger", error);
    int64_t took_us = monotonic_now_us() - start_us;
    bool waited = seen.count;
    for (size_t i = 0; i < seen.count; i++) {
        waited = waited && seen.observations[i].ended_us < NEVER_US;
    }
    heal(stage, NULL);
    observer_free(&seen);
    if (fine && !waited) {
        error_set(error, "the trigger exited with status 0, but no call had been answered by the "
                         "mock. It must wait for the service's answer and fail without one, as "
                         "`curl -f` does; and the service must take its base URL from "
                         "OPENAI_BASE_URL or the like, and keep no cache of answers");
    }
    stage->trigger_us = fine && waited ? took_us : stage->trigger_us;
    return fine && waited ? READY : NOT_YET;
}

static void end_service(struct stage *stage) {
    program_end(&stage->service);
    text_free(&stage->service.last_output);
}

static bool start_service(struct stage *stage, double speed, const char *variable,
                          struct error *error) {
    end_service(stage);
    stage->speed = speed;
    stage->variable = variable;
    stage->starts++;
    struct launch launch = {(const char *[]){"sh", "-c", stage->options->service, NULL},
                            mock_server(stage->mock), (const char *[]){variable, NULL}, speed};
    if (!program_start(&stage->service, &launch, error)) {
        return false;
    }
    int64_t stop_us = monotonic_now_us() + stage->options->patience_us;
    enum service_state readiness = NOT_YET;
    /* One that exits with 0 may have left a daemon behind. */
    while (readiness == NOT_YET && !stage->service.exit_status && !interrupted() &&
           monotonic_now_us() < stop_us) {
        readiness = try_trigger(stage, monotonic_now_us() + stage->options->patience_us, error);
        if (readiness == NOT_YET) {
            struct program none = {.output = -1};
            serve(stage, stage->mock, &none, monotonic_now_us() + RETRY_TRIGGER_US);
            text_free(&none.last_output);
        }
    }
    if (stage->service.exit_status) {
        return blame(&stage->service, "--service: the command", error);
    }
    return readiness == READY ||
           (readiness == NOT_YET && fail_at(error, "--service: it did not work within --timeout"));
}

bool stage_suits(const struct stage *stage, double speed, const char *variable) {
    return stage->service.started && stage->speed == speed && stage->variable == variable;
}

void stage_close(struct stage *stage) {
    end_service(stage);
    if (stage->mock) {
        mock_free(stage->mock);
    }
    fields_free(&server_shape, &stage->healthy);
    cJSON_Delete(stage->filled);
}

static const struct server_config *read_server(struct probe_run *probe_run, struct error *error) {
    const struct scene *scene = probe_run->probe.scene;
    if (scene->own) {
        return &endpoint_at(scene->own, 0)->server;
    }
    const char *reply_text = probe_run->stage->options->reply_text;
    char marked[64];
    if (scene->stream && !scene->unbroken) {
        uint64_t bits = retrylab_random(&(uint64_t){(uint64_t)unix_now_us()});
        snprintf(probe_run->marker, sizeof probe_run->marker, "Q%c%c%c", 'a' + (int)(bits % 26),
                 '0' + (int)((bits >> 16) % 10), 'A' + (int)((bits >> 32) % 26));
        snprintf(marked, sizeof marked, "%s begins this answer, which goes on for a while.",
                 probe_run->marker);
        reply_text = marked;
    }
    probe_run->filled = stage_read_server(scene->server, reply_text, &probe_run->config, error);
    return probe_run->filled ? &probe_run->config : NULL;
}

static void on_first_request(void *context) {
    struct probe_run *probe_run = context;
    struct probe *probe = &probe_run->probe;
    const struct program *caller =
        probe_run->stage->options->service ? &probe_run->stage->service : &probe->program;
    int64_t lasts_us = probe->scene->lasts_us
                           ? (int64_t)((double)probe->scene->lasts_us / probe->speed) + TICK_US
                           : NEVER_US;
    probe_run->state = PROBE_RUNNING;
    probe_run->stop_us = monotonic_now_us() + smaller(probe_run->patience_us, lasts_us);
    probe->sped =
        caller->sped && faketime_reached(&caller->faketime, probe->observer.observations->port);
}

static bool spares(const void *context, uint64_t call) {
    const struct probe *probe = &((const struct probe_run *)context)->probe;
    return probe->scene->spares && probe->scene->spares(probe, call);
}

/* Ends the program, and takes back its mock; the probe stays. A trigger that `can_finish` is first
 * given normal answers, so that the service is left with no call of this case. */
static void probe_run_end(struct probe_run *probe_run, bool can_finish) {
    struct stage *stage = probe_run->stage;
    struct mock *mock = probe_run->mock;
    struct program *program = &probe_run->probe.program;
    probe_run->probe.stopped_us = mock_now_us(mock);
    bool was_refused = mock_stats(mock)->requests > mock_stats(mock)->causes[CAUSE_OK];
    bool exited = program->exited; /* what it does from here on is not judged */
    if (stage->service.started && can_finish && !exited) {
        heal(stage, NULL);
        serve(stage, mock, program, monotonic_now_us() + stage->options->patience_us);
    }
    program_end(program);
    if (!program->exited || (stage->works_on && was_refused)) {
        end_service(stage);
    }
    program->exited = exited;
    if (mock == stage->mock) {
        http_server_run(mock_server(mock)); /* notes who hung up */
        http_server_run(mock_server(mock));
        heal(stage, NULL);
    } else {
        mock_free(mock);
    }
    probe_run->mock = NULL;
    probe_run->state = PROBE_OVER;
}

static bool ready_service(struct stage *stage, double speed, const char *variable,
                          struct error *error) {
    /* The last case may have left a pause or an open breaker behind, which would spoil this one. */
    int64_t stop_us = monotonic_now_us() + 2 * stage->trigger_us + TRIGGER_SLACK_US;
    if ((stage_suits(stage, speed, variable) &&
         try_trigger(stage, stop_us, &(struct error){0}) == READY) ||
        start_service(stage, speed, variable, error)) {
        return true;
    }
    end_service(stage);
    return false;
}

bool probe_run_start(struct probe_run *probe_run, struct error *error) {
    struct probe *probe = &probe_run->probe;
    const struct scene *scene = probe->scene;
    struct stage *stage = probe_run->stage;
    const struct check_options *options = stage->options;
    probe->observer.on_first = on_first_request;
    probe->observer.spares = spares;
    probe->observer.context = probe_run;
    probe->observer.watches_connections = true;
    const struct server_config *config = read_server(probe_run, error);
    if (!config ||
        (options->service && !ready_service(stage, probe->speed, scene->variable, error))) {
        return false;
    }
    struct mock_options settings = {.speed = probe->speed,
                                    .seed = 1,
                                    .intercepts = options->intercepts,
                                    .tools = options->tools,
                                    .observer = &probe->observer,
                                    .starts_at_first_request = scene->own != NULL};
    probe_run->mock = stage->mock ? stage->mock : mock_start(config, &settings, error);
    if (!probe_run->mock) {
        return false;
    }
    if (!clear_state(stage, probe_run->mock, error)) {
        probe_run_end(probe_run, false);
        return false;
    }
    if (stage->mock) {
        mock_recast(stage->mock, config, &settings);
    }
    struct strings variables = {0};
    if (scene->variable) {
        strings_add(&variables, "%s", scene->variable);
    }
    if (scene->calls) {
        strings_add(&variables, "RETRYLAB_CALLS=%lld", (long long)scene->calls);
    }
    if (scene->stream || (scene->own && scene->own->rows->workload->stream)) {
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
        larger(MOST_REQUESTS_A_PROBE, probe->scene->calls * probe->context->options->max_attempts);
    return (int64_t)count > most || (probe->scene->enough && probe->scene->enough(probe));
}

static bool holds_marker_twice(const char *path, const char *marker) {
    struct text content = {0};
    const char *first = file_read(path, 64 * MIB, &content, &(struct error){0})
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

void probe_run_step(struct probe_run *probe_run) {
    struct probe *probe = &probe_run->probe;
    const char *result_file = probe_run->stage->options->result_file;
    program_poll(&probe->program); /* first, so that a request sent just before an exit is seen */
    int64_t now_us = mock_now_us(probe_run->mock);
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
    if (probe_run->mock) {
        probe_run_end(probe_run, false);
    }
    fields_free(&server_shape, &probe_run->config);
    cJSON_Delete(probe_run->filled);
    observer_free(&probe_run->probe.observer);
    text_free(&probe_run->probe.program.last_output);
}
