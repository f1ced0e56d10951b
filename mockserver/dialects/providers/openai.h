/* The parts of OpenAI's dialect that providers with a compatible API borrow. */
#pragma once

#include "mockserver/dialects/dialect.h"

extern const struct model_format openai_models;

/* The members of `struct rate_headers` that name OpenAI's. */
#define OPENAI_RATE_NAMES                                                                          \
    .prefix = "x-ratelimit-", .token_step = 1,                                                     \
    .names = {                                                                                     \
        {"x-ratelimit-limit-requests", "x-ratelimit-remaining-requests",                           \
         "x-ratelimit-reset-requests"},                                                            \
        {"x-ratelimit-limit-tokens", "x-ratelimit-remaining-tokens", "x-ratelimit-reset-tokens"}}

#define OPENAI_APIS                                                                                \
    .models = &openai_models,                                                                      \
    .routes = {{"/chat/completions", &chat_api, STREAMS_IF_BODY_ASKS},                             \
               {"/responses", &responses_api, STREAMS_IF_BODY_ASKS},                               \
               {"/embeddings", &embeddings_api, STREAMS_NEVER},                                    \
               {"/moderations", &moderations_api, STREAMS_NEVER},                                  \
               {"/responses/input_tokens", &responses_count_api, STREAMS_NEVER}}

/* The members of a dialect that every compatible server has as OpenAI does. */
#define OPENAI_COMPATIBLE                                                                          \
    OPENAI_APIS, .key_header = "Authorization", .key_prefix = "Bearer ",                           \
                 .request_id_header = "x-request-id", .request_id_digits = 32,                     \
                 .framing = &server_sent_events

#define OPENAI_CODES                                                                               \
    (CODE_BIT(RETRYLAB_REQUEST_LIMIT) | CODE_BIT(RETRYLAB_TOKEN_LIMIT) |                           \
     CODE_BIT(RETRYLAB_SLOW_DOWN) | CODE_BIT(RETRYLAB_QUOTA) | CODE_BIT(RETRYLAB_TOO_LARGE))

void openai_write_error(const struct api_error *error, struct text *body);
enum retrylab_code openai_read_error(const cJSON *body);
