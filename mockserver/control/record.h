/* What is kept of one request to the mock. It holds no key and no prompt. */
#pragma once

#include "mockserver/dialects/api.h"
#include "mockserver/dialects/exchange.h"

enum { LONGEST_RECORD = 4096 };

struct record {
    uint64_t number; /* from 1, in order of arrival */
    int64_t time_us; /* on the provider's clock, as are the other times */
    int64_t unix_us;
    int64_t duration_us;
    int64_t queue_us;     /* the part of that spent waiting for a slot */
    const char *endpoint; /* NULL for a lone server */
    size_t key_number;
    const char *api; /* NULL where the request itself was refused, ahead of the provider */
    struct request request;
    int status; /* 0 for a reset or a hang */
    enum cause cause;
    enum limit limit; /* which a RATE_LIMIT or TOO_LARGE hit */
    uint64_t call;    /* the same for identical requests; 0 without `api` */
    struct retrylab_allowance requests, tokens; /* as the rate headers said; all 0 without */
    bool injected;
    bool hinted;
    bool early; /* the same call had been given a hint that was not over */
    bool abandoned;
    bool has_queue;
    int64_t hint_us; /* from the reply */
    int64_t delivered_tokens;
    int64_t sdk_retry; /* the count of retries that an SDK sent, or UNSET */
    char model[LONGEST_MODEL + 1];
};

/* One line of JSON, without the newline. */
void record_write(const struct record *record, struct text *out);

/* Whether the line is only the start of one, as a kill, or a copy made meanwhile, leaves it. */
bool record_is_cut_short(const char *line);
