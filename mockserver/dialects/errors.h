/* An error in no provider's terms. Each dialect puts it in its own envelope and words. */
#pragma once

#include "common/text.h"
#include "mockserver/dialects/exchange.h"
#include "mockserver/dialects/limits.h"

struct api_error {
    const struct request *request;
    int status;
    int64_t hint_us; /* UNSET for none */
    int64_t now_unix_us;

    /* A request that the mock cannot take has these two, and CAUSE_OK. */
    const char *message;
    const char *param; /* may be NULL */

    enum cause cause;
    bool overloaded;        /* the server is at capacity */
    const char *quota_code; /* the scenario's `quota.code` */

    /* For CAUSE_RATE_LIMIT and CAUSE_TOO_LARGE. */
    enum limit limit; /* never a slice */
    bool has_figures; /* a limiter refused it, so the rest is known; a fault has none */
    int64_t size;
    int64_t used;
    int64_t requested;
    int64_t fits_in_us;
};

/* Adds a sentence about the error, for where a provider has no wording of its own. */
void api_error_describe(const struct api_error *error, struct text *message);

/* Adds `before`, then that sentence as a JSON string. */
void put_error_message(struct text *out, const char *before, const struct api_error *error);

/* Whether a message is that of CAUSE_TOO_LARGE. Nothing else tells it from a limit that passes. */
bool api_error_says_too_large(const char *message);

/* A table of words by status. It ends in a zero status, and has rows for 400 and 500. */
struct status_words {
    int status;
    const char *text;
    const char *code;
};

/* The status's own row, or else that of 400 or 500. */
const struct status_words *status_words_find(const struct status_words *table, int status);
