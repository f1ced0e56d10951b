/* A request's body: unpacked, held to the mock's limits, and parsed. */
#pragma once

#include "common/json.h"
#include "mockserver/http/http_server.h"

/* Why a request is turned away. A status of 0 means that it is not. */
struct body_refusal {
    int status;
    const char *message;
};

struct body_refusal body_check_size(const struct http_exchange *exchange);

/* Sets `*json` to an object, which the caller deletes, and `*hash` to that of its text. */
struct body_refusal body_parse(struct http_exchange *exchange, cJSON **json, uint64_t *hash);
