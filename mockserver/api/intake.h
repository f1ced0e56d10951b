/* Reads an HTTP request into a call for the provider: which API, which key, how many tokens, and
 * what the reply is to say if the provider serves it. */
#pragma once

#include "mockserver/api/compose.h"
#include "mockserver/http/http_server.h"

/* Fills in the call. If false, the exchange already holds its answer: an
 * error, or with no `api` a 200 that costs nothing, such as the model list. */
bool intake_read(struct composer composer, struct http_exchange *exchange, struct api_call *call);

/* Lets a page read the reply, if the scenario allows its origin. */
void intake_allow_origin(const struct server_config *config, struct http_exchange *exchange);

/* NULL without one. */
const char *intake_key(const struct http_exchange *exchange);

/* Answers with an error in the envelope of the call's dialect, and returns false. */
bool intake_refuse(struct http_exchange *exchange, const struct api_call *call, int status,
                   const char *message);
