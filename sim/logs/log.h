/* A user's log of calls to a provider, whatever its format: one record for each request. */
#pragma once

#include "common/text.h"
#include "mockserver/dialects/exchange.h"
#include "sim/logs/trace.h"

enum log_meter { LOG_REQUESTS, LOG_TOKENS, LOG_METER_COUNT };

/* How sure it is that a row is a call to a model. Only a log's surest rows are kept. */
enum log_evidence { LOG_OTHER_METHOD, LOG_OTHER_PATH, LOG_BARE, LOG_CALL, LOG_USAGE };

/* A number that the log does not give is -1. No prompt, key or user id is kept. */
struct log_request {
    int64_t time_us; /* when it was sent, from the log's first request */
    int64_t duration_us;
    int64_t hint_us;
    int32_t job;          /* from 0, in order of first attempts; all attempts of a job share it */
    int32_t input_tokens; /* cache writes in, cache reads out; filled in for a failed request */
    int32_t cached_tokens;
    int32_t output_tokens; /* for a failed request, what its answer would have had */
    int32_t max_tokens;
    int32_t limit[LOG_METER_COUNT]; /* what the rate headers, or the error, said */
    int32_t remaining[LOG_METER_COUNT];
    uint16_t model;    /* a place in `models` */
    uint16_t key;      /* numbered from 0 */
    uint8_t cause;     /* enum cause; CAUSE_OK in a log with no outcomes */
    int8_t refused_by; /* enum limit, where the reply names it */
    int16_t attempt;   /* as the log numbers it */
    int32_t id;        /* the log's own, numbered from 0 */
    uint8_t evidence;  /* enum log_evidence */
    bool is_filled;    /* a size came from its retry or its like */

    /* Only a journal has these. */
    bool abandoned; /* the client left before the end */
    bool early;     /* sent before its hint was over */
    int32_t charge; /* against tpm */
    int32_t delivered_tokens;
};

struct log {
    struct log_request *requests; /* by time; at least one */
    size_t count;
    size_t job_count;
    struct strings models; /* at least one; "" where the log names none */
    size_t key_count;
    int64_t tick_us; /* of the clock that stamped the rows, such as a whole second */
    bool has_outcomes;
    bool is_sums;       /* the requests were spread over buckets, so their times are made up */
    bool knows_retries; /* false where failures may have been retried, and nothing tells */
    cJSON *summary;     /* what was read: a result's `trace` */
};

/* On failure there is nothing to free. Messages start with the path and, where there is one, the
 * line. */
bool log_read(const struct trace_config *config, struct log *log, struct error *error);
void log_free(struct log *log);
