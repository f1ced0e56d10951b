/* The parts of Gemini's dialect that Vertex AI shares. */
#pragma once

#include "mockserver/dialects/dialect.h"

extern const struct api generate_content_api;
extern const struct model_format gemini_models;

#define GEMINI_ROUTES                                                                              \
    {"/models/" MODEL_IN_PATH ":generateContent", &generate_content_api, STREAMS_NEVER}, {         \
        "/models/" MODEL_IN_PATH ":streamGenerateContent", &generate_content_api, STREAMS_ALWAYS   \
    }

/* The members of a dialect that both have. */
#define GOOGLE_MEMBERS                                                                             \
    .models = &gemini_models, .key_header = "x-goog-api-key", .key_prefix = "",                    \
    .request_id_header = "x-request-id", .request_id_digits = 32,                                  \
    .rate_headers = &no_rate_headers, .read_error = gemini_read_error,                             \
    .framing = &server_sent_events

/* Google's envelope, left open for `details`. `message` is for a 429. */
void gemini_begin_error(const struct api_error *error, const char *message, struct text *body);
enum retrylab_code gemini_read_error(const cJSON *body);
