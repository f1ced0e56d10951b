/* Requests to a fresh mock, parted by NULs: a method, a path, header lines, an empty line and a
 * body. This file stands in for the HTTP server, so no socket is opened and nothing waits. */
#include "mockserver/mock.h"
#include "sim/scenario/scenario.h"
#include "tests/fuzz/input.h"

enum { MOST_REQUESTS = 6, MOST_STREAM_PIECES = 40 };

static struct http_handler mock_handler;
static struct headers request_headers;

struct http_server *http_server_start(const char *host, int port,
                                      const struct http_handler *handler, struct error *error) {
    (void)host, (void)port, (void)error;
    mock_handler = *handler;
    return (struct http_server *)&mock_handler;
}

void http_server_stop(struct http_server *server) {
    (void)server;
}

const char *http_server_url(const struct http_server *server) {
    (void)server;
    return "http://127.0.0.1:1";
}

bool http_server_is_loopback(const struct http_server *server) {
    return server;
}

const char *http_request_header(const struct http_exchange *exchange, const char *name) {
    (void)exchange;
    return headers_find(&request_headers, name);
}

int http_client_port(const struct http_exchange *exchange) {
    (void)exchange;
    return 1;
}

void http_exchange_wake(struct http_exchange *exchange) {
    (void)exchange;
}

static cJSON *fill_scenario(const cJSON *json, struct error *error) {
    struct scenario scenario;
    if (!scenario_read(json, &scenario, error)) {
        return NULL;
    }
    cJSON *filled = cJSON_Duplicate(scenario.filled, true);
    scenario_free(&scenario);
    return filled;
}

static void require_sound_reply(const struct http_exchange *exchange) {
    require(!exchange->status || (exchange->status >= 200 && exchange->status <= 599),
            "a reply has a status");
    for (struct header header = {0}; headers_next(&exchange->headers, &header);) {
        require(!strpbrk(header.name, "\r\n") && !strpbrk(header.value, "\r\n"),
                "a header is one line");
    }
}

static void send_request(char *rest) {
    struct http_exchange exchange = {.state = calloc(1, mock_handler.state_size)};
    exchange.method = take_line(&rest);
    exchange.path = take_line(&rest);
    for (const char *line; *(line = take_line(&rest));) {
        headers_add_line(&request_headers, line, strlen(line));
    }
    headers_add(&request_headers, "Host", "localhost");
    if (*rest) {
        text_add(&exchange.request_body, rest);
    }
    mock_handler.handle(mock_handler.context, &exchange);
    text_free(&exchange.request_body);
    text_free(&request_headers.pairs);
    require_sound_reply(&exchange);

    enum stream_state state = exchange.streamed ? STREAM_MORE : STREAM_END;
    for (int i = 0; i < MOST_STREAM_PIECES && state == STREAM_MORE && exchange.due_us < NEVER_US;
         i++) {
        text_clear(&exchange.body);
        state = mock_handler.continue_stream(mock_handler.context, &exchange);
    }
    mock_handler.finish(mock_handler.context, &exchange, state == STREAM_END);
    text_free(&exchange.headers.pairs);
    text_free(&exchange.body);
    free(exchange.state);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static struct scenario scenario;
    struct error error;
    if (!scenario.filled) {
        cJSON *json = cJSON_Parse("{\"server\": {\"rpm\": 3, \"tpm\": 5000, \"latency\": 0,"
                                  "\"ietf_headers\": true, \"paths\": [\"/orders/*\"]}}");
        require(scenario_read(json, &scenario, &error), "the mock's scenario is valid");
        cJSON_Delete(json);
    }
    struct mock_options options = {.fill_scenario = fill_scenario, .scenario = scenario.filled};
    struct mock *mock = mock_start(&endpoint_at(&scenario, 0)->server, &options, &error);
    char *text = input_string(data, size);
    size_t start = 0;
    for (int i = 0; i < MOST_REQUESTS && start < size; i++) {
        size_t length = strlen(text + start);
        send_request(text + start);
        start += length + 1;
    }
    free(text);
    mock_free(mock);
    return 0;
}
