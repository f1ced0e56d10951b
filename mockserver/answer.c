/* An API request's way through the mock: read, judged, answered in time, and recorded. */
#include "mockserver/api/intake.h"
#include "mockserver/api/virtual_header.h"
#include "mockserver/mock_state.h"

#include <stdlib.h>
#include <string.h>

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
        return intake_refuse(exchange, call, 400, NULL, "This server belongs to a retrylab run.");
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
    return intake_refuse(exchange, call, 400, NULL, error.message);
}

static void declare_delay(struct http_exchange *exchange, const struct decision *decision) {
    struct virtual_reply declared = {.delay_us = decision->delay_us,
                                     .first_byte_us = decision->first_byte_us,
                                     .output_tokens = decision->output_tokens,
                                     .per_token_us = decision->per_token_us,
                                     .streamed = exchange->streamed,
                                     .injected = decision->fault || decision->overloaded,
                                     .refused_by = decision_refused_by(decision)};
    virtual_reply_write(&declared, headers_begin(&exchange->headers, VIRTUAL_REPLY_HEADER));
}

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
        if (!exchange->streamed) {
            answer->api->write_reply(call, &exchange->body);
        } else {
            stream_begin(&answer->stream, answer->api, call, decision, &exchange->body);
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
    struct key *key = keys_find(&mock->keys, mock->config, intake_key(exchange));
    if (!key) {
        intake_refuse(exchange, &answer->call, 401, NULL,
                      "retrylab keeps at most 10000 API keys; POST " CONTROL_PREFIX "reset.");
        return;
    }
    answer->record.key_number = key->number;
    static const struct fault SPARED = {.cause = CAUSE_OK, .status = UNSET};
    if (observer_spares(mock->options.observer, answer->api, &answer->call)) {
        forced = &SPARED;
    }
    forced = forced ? forced
                    : reply_queue_take(&mock->queue, &mock->provider, &answer->call.request,
                                       mock->now_us);
    struct decision decision;
    struct judged judged = {&mock->provider, &answer->call.request, &decision};
    provider_judge(&mock->provider, &key->account, judged.request, forced, mock->now_us, &decision);
    write_reply(mock, exchange, &judged);
    if (is_public(mock)) {
        recording_note_decision(mock, exchange, &judged);
    } else {
        declare_delay(exchange, &decision);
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

void answer_start(struct ticket *ticket) {
    if (!ticket->held) {
        return;
    }
    struct http_exchange *exchange = ticket->owner;
    if (!exchange) {
        return; /* its client is just leaving */
    }
    struct api_answer *answer = exchange->state;
    stream_delay(&answer->stream, ticket->started_us - ticket->arrived_us);
    exchange->due_us =
        due_at_us(answer, ticket->arrived_us, ticket->started_us + answer->first_byte_us);
    http_exchange_wake(exchange);
}

void answer_request(struct mock *mock, struct http_exchange *exchange) {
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
    if (intake_read(composer, exchange, &answer->api, call) &&
        (!is_public(mock) ? read_engine_header(mock, exchange, call)
                          : read_fault_header(exchange, call, &asked))) {
        judge(mock, exchange, asked ? &asked->fault : NULL);
    }
    queued_reply_free(asked);
    intake_allow_origin(mock->config, exchange);
    bool is_free = !answer->api && exchange->status == 200;
    if (is_public(mock) && !is_free) {
        recording_note_arrival(mock, exchange);
    }
}

enum stream_state answer_continue(void *context, struct http_exchange *exchange) {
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

void answer_finish(void *context, struct http_exchange *exchange, bool delivered) {
    struct api_answer *answer = exchange->state;
    struct mock *mock = context;
    if (answer->ticket) {
        hand_back_ticket(mock, answer);
    }
    recording_note_end(mock, answer, delivered);
    strings_free(&answer->call.texts);
}
