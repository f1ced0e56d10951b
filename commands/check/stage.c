#include "commands/check/stage.h"

#include "common/platform/clock.h"
#include "common/platform/waiting.h"

#include <string.h>

#define RETRY_TRIGGER_US (100 * MILLISECOND_US)

enum { SHOWN_OUTPUT_BYTES = 400 };

cJSON *stage_read_server(const char *keys, const char *reply_text, struct server_config *config,
                         struct error *error) {
    struct text text = {0};
    text_printf(&text, "{%s}", keys);
    for (char *quote = text.data; (quote = strchr(quote, '\''));) {
        *quote = '"';
    }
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
    for (char *newline = output.data; (newline = strchr(newline, '\n'));) {
        *newline = ' ';
    }
    error_set(error, program->exited ? "%s exited with status %d" : "%s did not end in time", what,
              program->exit_status);
    if (output.length) {
        struct error first = *error;
        error_set(error, "%s: %s", first.message, output.data);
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

enum readiness { READY, NOT_YET, HOPELESS };

static enum readiness try_trigger(struct stage *stage, int64_t stop_us, struct error *error) {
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
        error_set(
            error,
            "the trigger exited with status 0, but no call had been answered by the mock. It "
            "must wait for the service's answer and fail without one, as `curl -f` does; and the "
            "service must "
            "take its base URL from OPENAI_BASE_URL or the like, and keep no cache of answers");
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
    enum readiness readiness = NOT_YET;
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

/* The last case may have left a pause or an open breaker behind, which would spoil this one. */
static bool still_works(struct stage *stage) {
    struct error ignored;
    return try_trigger(stage, monotonic_now_us() + 2 * stage->trigger_us + 5 * SECOND_US,
                       &ignored) == READY;
}

struct mock *stage_begin_case(struct stage *stage, const struct server_config *config,
                              struct mock_options *options, const char *variable,
                              struct error *error) {
    if (stage->options->service &&
        !(stage_suits(stage, options->speed, variable) && still_works(stage)) &&
        !start_service(stage, options->speed, variable, error)) {
        end_service(stage);
        return NULL;
    }
    options->intercepts = stage->options->intercepts;
    options->tools = stage->options->tools;
    struct mock *mock = stage->mock ? stage->mock : mock_start(config, options, error);
    if (mock && !clear_state(stage, mock, error)) {
        stage_end_case(stage, mock, &(struct program){0}, false);
        return NULL;
    }
    if (stage->mock) {
        mock_recast(mock, config, options);
    }
    return mock;
}

void stage_end_case(struct stage *stage, struct mock *mock, struct program *program,
                    bool can_finish) {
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
}

void stage_close(struct stage *stage) {
    end_service(stage);
    if (stage->mock) {
        mock_free(stage->mock);
    }
    fields_free(&server_shape, &stage->healthy);
    cJSON_Delete(stage->filled);
}
