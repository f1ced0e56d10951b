/* The mock's life, and an API request's way through it. */
#include "common/memory.h"
#include "mockserver/api/intake.h"
#include "mockserver/api/render.h"
#include "mockserver/mock_state.h"

#include <stdlib.h>

static bool is_virtual(const struct mock *mock) {
    return mock->options.mode == MOCK_VIRTUAL;
}

static bool is_public(const struct mock *mock) {
    return mock->options.mode == MOCK_PUBLIC;
}

/* The headers that no provider has: those of our own engines, and a test's request for a fault.
 * If a reader returns false, the exchange already holds its error. */

#define FAULT_HEADER "x-retrylab-fault"

/* Our own engines know the output's size, so a sample of the text will do. */
enum { SAMPLE_TOKENS = 2 };

static bool read_engine_header(struct mock *mock, struct http_exchange *exchange,
                               struct api_call *call) {
    int64_t now_us;
    if (!virtual_request_read(http_request_header(exchange, VIRTUAL_REQUEST_HEADER), &now_us,
                              &call->request) ||
        (is_virtual(mock) && now_us < mock->now_us)) {
        return intake_refuse(exchange, call, 400, "This server belongs to a retrylab run.");
    }
    mock->now_us = is_virtual(mock) ? now_us : mock->now_us;
    bool counts_events = !is_virtual(mock) && call->request.stream;
    call->reply =
        (struct api_reply){.tokens = smaller(call->request.output_tokens,
                                             counts_events ? MOST_TOKENS : SAMPLE_TOKENS)};
    return true;
}

static bool read_fault_header(struct http_exchange *exchange, const struct api_call *call,
                              struct queued_reply **reply) {
    const char *value = http_request_header(exchange, FAULT_HEADER);
    if (!value) {
        return true;
    }
    struct error error;
    cJSON *json = *value == '{' ? json_parse(value, strlen(value), &error)
                                : cJSON_CreateString(is_printable(value) ? value : "?");
    *reply = json ? queued_reply_read(json, &error) : NULL;
    cJSON_Delete(json);
    if (*reply && ((*reply)->fault.hold_us != UNSET || (*reply)->fault.times != 1)) {
        error_set(&error, "it speaks for one request, so it takes neither hold nor times");
    } else if (*reply) {
        return true;
    }
    error_prefix(&error, FAULT_HEADER);
    return intake_refuse(exchange, call, 400, error.message);
}

/* A request is read, judged, answered in time, and recorded. */

/* For http_exchange.due_us. */
static int64_t due_at_us(const struct api_answer *answer, int64_t now_us, int64_t time_us) {
    if (time_us <= now_us) {
        return 0;
    }
    return time_us >= NEVER_US ? NEVER_US : paced_clock_monotonic_us(&answer->clock, time_us);
}

static void write_reply(struct mock *mock, struct http_exchange *exchange,
                        const struct judged *judged) {
    const struct decision *decision = judged->decision;
    struct api_answer *answer = exchange->state;
    struct api_call *call = &answer->call;
    call->created_unix_s = (mock->provider.epoch_unix_us + decision->now_us) / SECOND_US;
    if (!render_fixed_body(judged, &exchange->body) && decision->status) {
        exchange->streamed = call->request.stream;
        if (exchange->streamed) {
            stream_begin(&answer->stream, call, decision, &exchange->body);
        } else {
            api_write_reply(call, &exchange->body);
        }
    }
    render_headers(judged,
                   exchange->streamed ? call->request.dialect->framing->content_type
                                      : "application/json",
                   &exchange->headers);
    exchange->status = decision->status;
}

static void judge(struct mock *mock, struct http_exchange *exchange, const struct fault *forced) {
    struct api_answer *answer = exchange->state;
    struct account *account = keys_find(&mock->keys, mock->config, intake_key(exchange));
    if (!account) {
        intake_refuse(exchange, &answer->call, 401,
                      "retrylab keeps at most 10000 API keys; POST " CONTROL_PREFIX "reset.");
        return;
    }
    answer->record.key_number = account->key_number;
    static const struct fault SPARED = {.cause = CAUSE_OK, .status = UNSET};
    if (observer_spares(mock->options.observer, &answer->call)) {
        forced = &SPARED;
    } else if (!forced) {
        forced =
            reply_queue_take(&mock->queue, &mock->provider, &answer->call.request, mock->now_us);
    }
    struct decision decision;
    struct judged judged = {&mock->provider, &answer->call.request, &decision};
    provider_judge(&mock->provider, account, judged.request, forced, mock->now_us, &decision);
    write_reply(mock, exchange, &judged);
    if (is_public(mock)) {
        recording_note_decision(mock, exchange, &judged);
    } else {
        virtual_reply_write(&decision, exchange->streamed,
                            headers_begin(&exchange->headers, VIRTUAL_REPLY_HEADER));
    }
    if (is_virtual(mock)) {
        mock->last_ticket = decision.ticket;
        /* A hang is declared too, so it needs a reply to ride on. */
        exchange->status =
            decision.cause == CAUSE_TIMEOUT && !decision.status ? 204 : exchange->status;
        return;
    }
    answer->ticket = decision.ticket;
    answer->first_byte_us = decision.first_byte_us;
    if (decision.ticket) {
        decision.ticket->owner = exchange;
    }
    int64_t started_us = decision.ticket ? decision.ticket->started_us : mock->now_us;
    exchange->due_us = due_at_us(answer, mock->now_us, started_us + decision.first_byte_us);
}

/* The queue's callback, once a request has waited. */
static void answer_start(struct ticket *ticket) {
    struct http_exchange *exchange = ticket->owner;
    if (!ticket->held || !exchange) {
        return; /* its client has left, or is just leaving */
    }
    struct api_answer *answer = exchange->state;
    stream_delay(&answer->stream, ticket->started_us - ticket->arrived_us);
    exchange->due_us =
        due_at_us(answer, ticket->arrived_us, ticket->started_us + answer->first_byte_us);
    http_exchange_wake(exchange);
}

static void answer_request(struct mock *mock, struct http_exchange *exchange) {
    struct api_answer *answer = exchange->state;
    struct api_call *call = &answer->call;
    answer->clock = mock->clock;
    answer->resets = mock->resets;
    call->request.job = (uint64_t)mock->stats.requests;
    call->request.path = is_public(mock) ? exchange->path : NULL;
    call->request.charging = mock->config->charging;
    if (!is_virtual(mock)) {
        mock->now_us = paced_clock_now_us(&mock->clock);
    }
    struct queued_reply *asked = NULL;
    struct composer composer = {mock->config, mock->options.seed, http_server_url(mock->server),
                                mock->options.tools};
    if (intake_read(composer, exchange, call) &&
        (!is_public(mock) ? read_engine_header(mock, exchange, call)
                          : read_fault_header(exchange, call, &asked))) {
        judge(mock, exchange, asked ? &asked->fault : NULL);
    }
    queued_reply_free(asked);
    intake_allow_origin(mock->config, exchange);
    bool is_free = !call->api && exchange->status == 200;
    if (is_public(mock) && !is_free) {
        recording_note_arrival(mock, exchange);
    }
}

static enum stream_state answer_continue(void *context, struct http_exchange *exchange) {
    struct api_answer *answer = exchange->state;
    int64_t now_us = is_virtual(context) ? INT64_MAX : paced_clock_now_us(&answer->clock);
    enum stream_state state = stream_continue(&answer->stream, now_us);
    exchange->due_us = due_at_us(answer, now_us, answer->stream.next_us);
    return state;
}

static void hand_back_ticket(struct mock *mock, struct api_answer *answer) {
    struct ticket *ticket = answer->ticket;
    int64_t now_us = paced_clock_now_us(&answer->clock);
    ticket->owner = NULL;
    answer->record.has_queue = true;
    answer->record.queue_us = smaller(ticket->started_us, now_us) - ticket->arrived_us;
    if (answer->resets == mock->resets) {
        service_leave(&mock->provider.service, ticket, now_us);
    } else {
        free(ticket);
    }
}

static void answer_finish(void *context, struct http_exchange *exchange, bool delivered) {
    struct api_answer *answer = exchange->state;
    struct mock *mock = context;
    if (answer->ticket) {
        hand_back_ticket(mock, answer);
    }
    recording_note_end(mock, answer, delivered);
    strings_free(&answer->call.texts);
}

/* Starting, resetting and stopping. */

static void handle(void *context, struct http_exchange *exchange) {
    struct mock *mock = context;
    if (mock->options.starts_at_first_request && !mock->stats.requests) {
        mock_reset(mock);
    }
    if (mock->options.fill_scenario && starts_with(exchange->path, CONTROL_PREFIX)) {
        control_request(mock, exchange);
    } else {
        answer_request(mock, exchange);
    }
}

/* Under virtual time the engine moves the queue. */
static int64_t move_queue(void *context) {
    struct mock *mock = context;
    struct service *service = &mock->provider.service;
    if (!server_has_queue(mock->config) || is_virtual(mock)) {
        return NEVER_US;
    }
    service_advance(service, paced_clock_now_us(&mock->clock));
    mock->stats.waiting = service->waiting;
    mock->stats.peak_waiting = larger(mock->stats.peak_waiting, service->waiting);
    return service->waiting ? paced_clock_monotonic_us(&mock->clock, service_next_start_us(service))
                            : NEVER_US;
}

static void begin(struct mock *mock, int64_t epoch_unix_us) {
    mock->clock = paced_clock_start(mock->options.speed > 0 ? mock->options.speed : 1);
    mock->clock.epoch_unix_us = epoch_unix_us;
    mock->now_us = 0;
    mock->stats = (struct stats){0};
    mock->journal.added = 0;
    provider_init(&mock->provider, mock->config, mock->options.seed, epoch_unix_us);
    mock->provider.service.on_start = answer_start;
    /* Only `serve` has a control API. A run or a check keeps to the limiter that it reports. */
    mock->provider.path_decides = mock->options.fill_scenario != NULL;
}

static void forget(struct mock *mock) {
    keys_free(&mock->keys, mock->config);
    provider_free(&mock->provider);
    reply_queue_free(&mock->queue);
    free(mock->hinted_calls);
    mock->hinted_calls = NULL;
    mock->resets++;
}

void sent_scenario_free(struct sent_scenario *sent) {
    if (sent) {
        fields_free(&server_shape, &sent->config);
        cJSON_Delete(sent->server);
        cJSON_Delete(sent->whole);
        free(sent);
    }
}

void mock_reset(struct mock *mock) {
    struct mock *first = mock->first;
    /* The date goes on from where it was, which under a faster clock is not today's. */
    int64_t epoch_unix_us = first->clock.epoch_unix_us + paced_clock_now_us(&first->clock);
    for (mock = first; mock; mock = mock->next) {
        forget(mock);
        if (mock->replacement) {
            sent_scenario_free(mock->sent);
            mock->sent = mock->replacement;
            mock->replacement = NULL;
            mock->config = &mock->sent->config;
        }
        begin(mock, epoch_unix_us);
        mock->clock = first->clock;
    }
}

void mock_recast(struct mock *mock, const struct server_config *config,
                 const struct mock_options *options) {
    forget(mock);
    mock->config = config;
    mock->options = *options;
    begin(mock, unix_now_us());
}

struct mock *mock_start(const struct server_config *config, const struct mock_options *options,
                        struct error *error) {
    struct mock *mock = allocate(1, sizeof *mock);
    *mock = (struct mock){.options = *options, .config = config, .first = mock};
    struct http_handler handler = {
        mock,          sizeof(struct api_answer), handle,     answer_continue,
        answer_finish, recording_note_close,      move_queue, options->intercepts};
    mock->server = http_server_start(options->host ? options->host : "127.0.0.1", options->port,
                                     &handler, error);
    if (!mock->server ||
        (options->journal_path && !journal_open(&mock->journal, options->journal_path, error))) {
        mock_free(mock);
        return NULL;
    }
    begin(mock, options->mode == MOCK_VIRTUAL ? VIRTUAL_EPOCH_UNIX_US
                : options->clock              ? options->clock->epoch_unix_us
                                              : unix_now_us());
    mock->clock = options->clock ? *options->clock : mock->clock;
    return mock;
}

struct mock *mock_start_beside(struct mock *last, const struct server_config *config,
                               const struct mock_options *options, struct error *error) {
    struct mock_options own = *options;
    own.clock = &last->first->clock;
    own.journal_path = NULL;
    last->next = mock_start(config, &own, error);
    if (last->next) {
        last->next->first = last->first;
    }
    return last->next;
}

struct http_server *mock_server(const struct mock *mock) {
    return mock->server;
}

int64_t mock_now_us(const struct mock *mock) {
    return paced_clock_now_us(&mock->clock);
}

bool mock_flush_journal(struct mock *mock, struct error *error) {
    return journal_flush(&mock->first->journal, error);
}

int64_t mock_admits_at_us(struct mock *mock, const struct request *request, int64_t now_us) {
    struct account *account = keys_find(&mock->keys, mock->config, NULL);
    return provider_admits_at_us(&mock->provider, account, request, now_us);
}

struct service *mock_service(struct mock *mock) {
    return &mock->provider.service;
}

struct ticket *mock_last_ticket(const struct mock *mock) {
    return mock->last_ticket;
}

void mock_stop(struct mock *mock) {
    if (mock->server) {
        http_server_stop(mock->server);
    }
    mock->server = NULL;
}

const struct stats *mock_stats(const struct mock *mock) {
    return &mock->stats;
}

void mock_free(struct mock *mock) {
    mock_stop(mock);
    forget(mock);
    sent_scenario_free(mock->sent);
    journal_free(&mock->journal);
    free(mock);
}
