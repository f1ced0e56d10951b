#include "mockserver/mock.h"

#include "common/clock.h"
#include "common/memory.h"
#include "common/virtual_header.h"
#include "mockserver/intake.h"
#include "mockserver/keys.h"
#include "mockserver/render.h"
#include "mockserver/stream.h"

#include <stdlib.h>

/* Under virtual time a header declares the output's size, so a sample of the text will do. */
enum { VIRTUAL_TEXT_TOKENS = 2 };

struct mock {
    const struct server_config *config;
    struct mock_options options;
    struct paced_clock clock;
    struct provider provider;
    struct keys keys;
    struct http_server *server;
    uint64_t requests;
    int64_t now_us;
};

struct visit {
    const struct api *api;
    struct api_call call;
    struct stream stream;
};

/* When the provider's clock will show `time_us`, for http_exchange.due_us. */
static int64_t due_at_us(const struct mock *mock, int64_t time_us) {
    if (mock->options.mode == MOCK_VIRTUAL || time_us <= mock->now_us) {
        return 0;
    }
    return time_us >= NEVER_US ? NEVER_US : paced_clock_monotonic_us(&mock->clock, time_us);
}

static bool read_time(struct mock *mock, struct http_exchange *exchange, struct api_call *call) {
    if (mock->options.mode != MOCK_VIRTUAL) {
        mock->now_us = paced_clock_now_us(&mock->clock);
        return true;
    }
    int64_t now_us;
    if (!virtual_request_read(http_request_header(exchange, VIRTUAL_REQUEST_HEADER), &now_us,
                              &call->request) ||
        now_us < mock->now_us) {
        return intake_refuse(exchange, call, 400, NULL, "This server belongs to a retrylab run.");
    }
    mock->now_us = now_us;
    call->text_tokens = smaller(call->request.output_tokens, VIRTUAL_TEXT_TOKENS);
    return true;
}

static void write_reply(struct mock *mock, struct http_exchange *exchange,
                        const struct decision *decision) {
    struct visit *visit = exchange->state;
    struct api_call *call = &visit->call;
    struct judged judged = {&mock->provider, &call->request, decision};
    call->created_unix_s = (mock->provider.epoch_unix_us + decision->now_us) / SECOND_US;
    if (!render_fixed_body(&judged, &exchange->body) && decision->status) {
        exchange->streamed = call->request.stream;
        if (exchange->streamed) {
            stream_begin(&visit->stream, visit->api, call, decision,
                         mock->config->latency.per_token_us, &exchange->body);
        } else {
            visit->api->write_reply(call, &exchange->body);
        }
    }
    render_headers(&judged, exchange->streamed ? "text/event-stream" : "application/json",
                   &exchange->headers);
    exchange->status = decision->status;
    exchange->due_us = due_at_us(mock, decision->now_us + decision->first_byte_us);
}

static void declare_delay(struct http_exchange *exchange, const struct decision *decision) {
    struct virtual_reply declared = {.delay_us = decision->delay_us,
                                     .first_byte_us = decision->first_byte_us,
                                     .output_tokens = decision->output_tokens,
                                     .streamed = exchange->streamed,
                                     .injected = decision->fault || decision->overloaded};
    virtual_reply_write(&declared, headers_begin(&exchange->headers, VIRTUAL_REPLY_HEADER));
    if (decision->cause == CAUSE_TIMEOUT && !decision->status) {
        exchange->status = 204; /* a hang is declared too, so it needs a reply to ride on */
    }
}

static void handle(void *context, struct http_exchange *exchange) {
    struct mock *mock = context;
    struct visit *visit = exchange->state;
    struct api_call *call = &visit->call;
    call->request.job = mock->requests++;
    if (!intake_read(mock->config, exchange, &visit->api, call) ||
        !read_time(mock, exchange, call)) {
        return;
    }
    struct key *key = keys_find(&mock->keys, mock->config, intake_key(exchange));
    if (!key) {
        intake_refuse(exchange, call, 401, NULL, "retrylab keeps at most 10000 API keys.");
        return;
    }
    struct decision decision;
    provider_judge(&mock->provider, &key->account, &call->request, NULL, mock->now_us, &decision);
    write_reply(mock, exchange, &decision);
    if (mock->options.mode == MOCK_VIRTUAL) {
        declare_delay(exchange, &decision);
    }
}

static enum stream_state continue_stream(void *context, struct http_exchange *exchange) {
    struct mock *mock = context;
    struct stream *stream = &((struct visit *)exchange->state)->stream;
    if (mock->options.mode == MOCK_VIRTUAL) {
        return stream_continue(stream, INT64_MAX, &exchange->body);
    }
    mock->now_us = paced_clock_now_us(&mock->clock);
    enum stream_state state = stream_continue(stream, mock->now_us, &exchange->body);
    exchange->due_us = due_at_us(mock, stream->next_us);
    return state;
}

static void finish(void *context, struct http_exchange *exchange, bool delivered) {
    (void)context;
    (void)exchange;
    (void)delivered;
}

struct mock *mock_start(const struct server_config *config, const struct mock_options *options,
                        struct error *error) {
    struct mock *mock = allocate(1, sizeof *mock);
    struct http_handler handler = {mock, sizeof(struct visit), handle, continue_stream, finish};
    mock->server = http_server_start(options->host ? options->host : "127.0.0.1", options->port,
                                     &handler, error);
    if (!mock->server) {
        free(mock);
        return NULL;
    }
    mock->config = config;
    mock->options = *options;
    mock->clock = paced_clock_start(options->speed > 0 ? options->speed : 1);
    provider_init(&mock->provider, config, options->seed,
                  options->mode == MOCK_VIRTUAL ? VIRTUAL_EPOCH_UNIX_US
                                                : mock->clock.epoch_unix_us);
    return mock;
}

void mock_stop(struct mock *mock) {
    http_server_stop(mock->server);
    keys_free(&mock->keys, mock->config);
    provider_free(&mock->provider);
    free(mock);
}

struct http_server *mock_server(const struct mock *mock) {
    return mock->server;
}
