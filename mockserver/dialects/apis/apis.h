/* The APIs that more than one provider offers. */
#pragma once

#include "mockserver/dialects/api.h"

extern const struct api chat_api;
extern const struct api responses_api;
extern const struct api embeddings_api;
extern const struct api messages_api;
extern const struct api moderations_api;

/* These count a request's input, and generate nothing. */
extern const struct api responses_count_api;
extern const struct api messages_count_api;

/* Reads the tools and tool choice of Chat or Responses, and the response's `format`. */
bool read_openai_wishes(const cJSON *body, const cJSON *format, struct api_call *call,
                        struct api_problem *problem);

/* The member that Chat and Responses both send when a stream fails. */
#define OVERLOADED_MEMBER                                                                          \
    "\"error\":{\"message\":\"The model is overloaded.\",\"type\":\"service_unavailable_error\","  \
    "\"param\":null,\"code\":\"server_is_overloaded\"}"
