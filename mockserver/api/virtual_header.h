/* The two private headers that carry, under virtual time, what a real exchange has implicitly.
 * Each is a row of whole numbers. */
#pragma once

#include "common/text.h"
#include "mockserver/dialects/exchange.h"

#define VIRTUAL_REQUEST_HEADER "x-retrylab-request"
#define VIRTUAL_REPLY_HEADER "x-retrylab-reply"

/* A client of `serve` may ask for this much output. */
#define OUTPUT_TOKENS_HEADER "x-retrylab-output-tokens"

struct virtual_reply {
    int64_t delay_us;
    int64_t first_byte_us; /* NEVER_US for a hang */
    int64_t output_tokens;
    bool streamed;
    bool injected;
    int refused_by;
    int64_t per_token_us;
};

/* The time, the job, the attempt and the exact token counts. Readers take NULL, and refuse it. */
void virtual_request_write(int64_t now_us, const struct request *request, struct text *out);
bool virtual_request_read(const char *value, int64_t *now_us, struct request *request);

void virtual_reply_write(const struct virtual_reply *reply, struct text *out);
bool virtual_reply_read(const char *value, struct virtual_reply *reply);
