/* The headers that no provider has: those of our own engines, and a test's request for a fault. */
#include "mockserver/api/intake.h"
#include "mockserver/api/virtual_header.h"
#include "mockserver/mock_state.h"

#include <string.h>

#define FAULT_HEADER "x-retrylab-fault"

/* Our own engines know the output's size, so a sample of the text will do. */
enum { SAMPLE_TOKENS = 2 };

bool private_headers_read_engine(struct mock *mock, struct http_exchange *exchange,
                                 struct api_call *call) {
    bool is_virtual = mock->options.mode == MOCK_VIRTUAL;
    int64_t now_us;
    if (!virtual_request_read(http_request_header(exchange, VIRTUAL_REQUEST_HEADER), &now_us,
                              &call->request) ||
        (is_virtual && now_us < mock->now_us)) {
        return intake_refuse(exchange, call, 400, NULL, "This server belongs to a retrylab run.");
    }
    mock->now_us = is_virtual ? now_us : mock->now_us;
    bool counts_events = !is_virtual && call->request.stream;
    call->parts[0] =
        (struct reply_part){.tokens = smaller(call->request.output_tokens,
                                              counts_events ? MOST_TOKENS : SAMPLE_TOKENS)};
    return true;
}

bool private_headers_read_fault(struct http_exchange *exchange, const struct api_call *call,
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

void private_headers_declare_delay(struct http_exchange *exchange,
                                   const struct decision *decision) {
    struct virtual_reply declared = {.delay_us = decision->delay_us,
                                     .first_byte_us = decision->first_byte_us,
                                     .output_tokens = decision->output_tokens,
                                     .per_token_us = decision->per_token_us,
                                     .streamed = exchange->streamed,
                                     .injected = decision->fault || decision->overloaded,
                                     .refused_by = decision_refused_by(decision)};
    virtual_reply_write(&declared, headers_begin(&exchange->headers, VIRTUAL_REPLY_HEADER));
}
