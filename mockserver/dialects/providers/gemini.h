/* The parts of Gemini's dialect that Vertex AI shares. */
#pragma once

#include "mockserver/dialects/dialect.h"

extern const struct api generate_content_api;
extern const struct model_format gemini_models;

#define GEMINI_ROUTES                                                                              \
    {"/models/" MODEL_IN_PATH ":generateContent", &generate_content_api, STREAMS_NEVER}, {         \
        "/models/" MODEL_IN_PATH ":streamGenerateContent", &generate_content_api, STREAMS_ALWAYS   \
    }

/* Google's envelope, left open for `details`. `message` is for a 429. */
void gemini_begin_error(const struct api_error *error, const char *message, struct text *body);
bool gemini_read_error(const cJSON *body, struct retrylab_reply *reply);
