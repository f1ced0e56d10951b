/* The http engine: each attempt is a real exchange between libcurl and libmicrohttpd on loopback,
 * under virtual time. Both ends take turns on one thread, so nothing waits for a wake-up. */
#include "common/memory.h"
#include "common/platform/clock.h"
#include "mockserver/api/render.h"
#include "mockserver/mock.h"
#include "sim/engine/transfer.h"
#include "sim/engine/transport.h"

#include <stdlib.h>

/* An exchange takes a few turns. Past this many the kernel is holding it up, and spinning only
 * wastes a core. */
enum { TURNS_BEFORE_SLEEP = 16 };
#define LONGEST_EXCHANGE_US (30 * SECOND_US)

struct http_endpoint {
    const struct server_config *config;
    struct mock *mock;
    CURLM *multi;
    struct transfer transfer;
    struct curl_slist *base_headers;
};

struct http_transport {
    struct transport transport;
    struct http_endpoint endpoints[MOST_ENDPOINTS];
};

static CURLcode take_turns(struct http_endpoint *http) {
    struct http_server *server = mock_server(http->mock);
    int64_t give_up_us = monotonic_now_us() + LONGEST_EXCHANGE_US;
    int running = 1;
    for (int turn = 0; curl_multi_perform(http->multi, &running) == CURLM_OK && running; turn++) {
        if (turn > TURNS_BEFORE_SLEEP) {
            struct curl_waitfd mock = {http_server_descriptor(server), CURL_WAIT_POLLIN, 0};
            curl_multi_wait(http->multi, &mock, 1, 1, NULL);
            if (monotonic_now_us() > give_up_us) {
                return CURLE_OPERATION_TIMEDOUT;
            }
        }
        http_server_run(server);
    }
    const CURLMsg *message = curl_multi_info_read(http->multi, &running);
    return message ? message->data.result : CURLE_FAILED_INIT;
}

static bool read_outcome(struct http_endpoint *http, CURLcode result, struct attempt *attempt,
                         struct error *error) {
    struct transfer *transfer = &http->transfer;
    struct outcome *outcome = &attempt->outcome;
    bool streamed = false;
    if (!virtual_reply_read(headers_find(&transfer->headers, VIRTUAL_REPLY_HEADER), outcome,
                            &streamed)) {
        if (result != CURLE_RECV_ERROR && result != CURLE_ABORTED_BY_CALLBACK) {
            return fail(error, "the run's own mock server did not answer as it should: %s",
                        result ? curl_easy_strerror(result) : text_string(&transfer->body));
        }
        /* A reset has no reply to carry its delay. */
        *outcome = (struct outcome){.delay_us = http->config->reject_latency_us,
                                    .first_byte_us = http->config->reject_latency_us,
                                    .injected = true};
    }
    int64_t output_tokens = outcome->reply.output_tokens; /* the body has only a sample */
    transfer_read(transfer, result, streamed,
                  VIRTUAL_EPOCH_UNIX_US + attempt->sent_us + outcome->first_byte_us,
                  &outcome->reply);
    outcome->reply.output_tokens = output_tokens;
    outcome->ticket = mock_last_ticket(http->mock);
    return true;
}

static bool send_attempt(struct transport *transport, struct attempt *attempt,
                         struct error *error) {
    struct http_endpoint *http =
        &((struct http_transport *)transport)->endpoints[attempt->endpoint];
    struct transfer *transfer = &http->transfer;
    const struct request *request = &attempt->request;
    if (!http->base_headers) {
        transfer_init(transfer, http_server_url(mock_server(http->mock)), NULL);
        http->base_headers = transfer_base_headers(request->dialect, NULL);
        http->multi = curl_multi_init();
    }
    text_clear(&transfer->own_header);
    text_add(&transfer->own_header, VIRTUAL_REQUEST_HEADER ": ");
    virtual_request_write(attempt->sent_us, request, &transfer->own_header);
    transfer_write_body(transfer, request, "Hello");
    transfer_prepare(transfer, request, http->base_headers);

    curl_multi_add_handle(http->multi, transfer->curl);
    CURLcode result = take_turns(http);
    curl_multi_remove_handle(http->multi, transfer->curl);
    return read_outcome(http, result, attempt, error);
}

static int64_t admits_at_us(struct transport *transport, size_t endpoint,
                            const struct request *request, int64_t now_us) {
    return mock_admits_at_us(((struct http_transport *)transport)->endpoints[endpoint].mock,
                             request, now_us);
}

static void close_transport(struct transport *transport) {
    struct http_endpoint *endpoints = ((struct http_transport *)transport)->endpoints;
    for (struct http_endpoint *http = endpoints; http < endpoints + MOST_ENDPOINTS && http->mock;
         http++) {
        transfer_free(&http->transfer);
        curl_multi_cleanup(http->multi);
        curl_slist_free_all(http->base_headers);
        mock_free(http->mock);
    }
    free(transport);
}

struct transport *http_transport_open(struct servers servers, uint64_t seed, struct error *error) {
    struct http_transport *http = allocate(1, sizeof *http);
    http->transport = (struct transport){
        .send = send_attempt, .admits_at_us = admits_at_us, .close = close_transport};
    for (size_t i = 0; i < servers.count; i++) {
        struct mock_options options = {.mode = MOCK_VIRTUAL, .seed = endpoint_seed(seed, i)};
        struct mock *mock = mock_start(servers.of[i], &options, error);
        if (!mock) {
            close_transport(&http->transport);
            return NULL;
        }
        http->endpoints[i] = (struct http_endpoint){servers.of[i], mock};
        http->transport.queues[i] = server_has_queue(servers.of[i]) ? mock_service(mock) : NULL;
    }
    return &http->transport;
}
