/* Reads an HTTP reply into what a strategy sees: hints, rate headers and error codes.
 * A gateway passes on the headers and errors of whichever provider is behind it, so every dialect's
 * are understood, with the caller's own first. */
#pragma once

#include "common/headers.h"
#include "mockserver/dialects/exchange.h"

/* `now_unix_us` is the client's clock when the reply arrives. */
void reply_read(const struct dialect *dialect, int status, const struct headers *headers,
                const char *body, int64_t now_unix_us, struct retrylab_reply *reply);

/* `reported` is by enum reported. */
void reply_set_allowances(const struct retrylab_allowance *reported, struct retrylab_reply *reply);
