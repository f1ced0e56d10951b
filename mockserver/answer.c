/* An API request's way through the mock: read, judged, answered in time, and recorded. */
#include "mockserver/api/intake.h"
#include "mockserver/mock_state.h"

#include <stdlib.h>

static bool is_virtual(const struct mock *mock) {
    return mock->options.mode == MOCK_VIRTUAL;
}

static bool is_public(const struct mock *mock) {
    return mock->options.mode == MOCK_PUBLIC;
}

/* For http_exchange.due_us. */
static int64_t due_at_us(const struct answer *answer, int64_t now_us, int64_t time_us) {
    if (time_us <= now_us) {
        return 0;
    }
    return time_us >= NEVER_US ? NEVER_US : paced_clock_monotonic_us(&answer->clock, time_us);
}

static void write_reply(struct mock *mock, struct http_exchange *exchange,
                        const struct judged *judged) {
    const struct decision *decision = judged->decision;
    struct answer *answer = exchange->state;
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
    struct answer *answer = exchange->state;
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
        private_headers_declare_delay(exchange, &decision);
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
    struct answer *answer = exchange->state;
    stream_delay(&answer->stream, ticket->started_us - ticket->arrived_us);
    exchange->due_us =
        due_at_us(answer, ticket->arrived_us, ticket->started_us + answer->first_byte_us);
    http_exchange_wake(exchange);
}

void answer_request(struct mock *mock, struct http_exchange *exchange) {
    struct answer *answer = exchange->state;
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
        (!is_public(mock) ? private_headers_read_engine(mock, exchange, call)
                          : private_headers_read_fault(exchange, call, &asked))) {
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
    struct answer *answer = exchange->state;
    int64_t now_us = is_virtual(context) ? INT64_MAX : paced_clock_now_us(&answer->clock);
    enum stream_state state = stream_continue(&answer->stream, now_us);
    exchange->due_us = due_at_us(answer, now_us, answer->stream.next_us);
    return state;
}

static void hand_back_ticket(struct mock *mock, struct answer *answer) {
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
    struct answer *answer = exchange->state;
    struct mock *mock = context;
    if (answer->ticket) {
        hand_back_ticket(mock, answer);
    }
    recording_note_end(mock, answer, delivered);
    strings_free(&answer->call.texts);
}
