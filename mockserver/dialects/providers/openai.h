/* The parts of OpenAI's dialect that providers with a compatible API borrow. */
#pragma once

#include "mockserver/dialects/dialect.h"

/* The members of `struct rate_headers` that name OpenAI's. */
#define OPENAI_RATE_NAMES                                                                          \
    .prefix = "x-ratelimit-", .token_step = 1,                                                     \
    .names = {                                                                                     \
        {"x-ratelimit-limit-requests", "x-ratelimit-remaining-requests",                           \
         "x-ratelimit-reset-requests"},                                                            \
        {"x-ratelimit-limit-tokens", "x-ratelimit-remaining-tokens", "x-ratelimit-reset-tokens"}}

/* The rest are members of a dialect. */
#define OPENAI_MODELS                                                                              \
    .models = {"{\"data\":[",                                                                      \
               "{\"id\":$model,\"object\":\"model\",\"created\":1767225600,"                       \
               "\"owned_by\":\"retrylab\"}",                                                       \
               "],\"object\":\"list\"}", ""}

#define OPENAI_APIS                                                                                \
    .request_id_header = "x-request-id", .request_id_digits = 32, .framing = &server_sent_events,  \
    OPENAI_MODELS,                                                                                 \
    .routes = {{"/chat/completions", &chat_api, STREAMS_IF_BODY_ASKS},                             \
               {"/responses", &responses_api, STREAMS_IF_BODY_ASKS},                               \
               {"/embeddings", &embeddings_api, STREAMS_NEVER},                                    \
               {"/moderations", &moderations_api, STREAMS_NEVER},                                  \
               {"/responses/input_tokens", &responses_count_api, STREAMS_NEVER}}

/* All that every compatible server has as OpenAI does. */
#define OPENAI_COMPATIBLE OPENAI_APIS, .key_header = "Authorization", .key_prefix = "Bearer "

#define OPENAI_ERRORS                                                                              \
    .write_error = openai_write_error, .read_error = openai_read_error, .sends_quota_code = true,  \
    .codes = CODE_BIT(RETRYLAB_REQUEST_LIMIT) | CODE_BIT(RETRYLAB_TOKEN_LIMIT) |                   \
             CODE_BIT(RETRYLAB_SLOW_DOWN) | CODE_BIT(RETRYLAB_QUOTA) |                             \
             CODE_BIT(RETRYLAB_TOO_LARGE)

void openai_write_error(const struct api_error *error, struct text *body);
enum retrylab_code openai_read_error(const cJSON *body);
