/* What happened when, in bins that widen as the run grows. */
#pragma once

#include "common/json.h"
#include "mockserver/dialects/exchange.h"

enum timeline_series {
    /* Requests, by when they were sent. */
    SENT_SERVED,
    SENT_REFUSED,
    SENT_FAILED,
    SENT_TOKENS,
    SENT_CANCELLED,
    SENT_WAIT_US,
    /* Jobs, by when they were due. The last two count only those due after a spike or an outage. */
    JOBS_DUE,
    JOBS_HURT,
    JOBS_SELF_MADE, /* lost, and not to a fault or a spent quota */
    /* Jobs, by when they ended. */
    JOBS_ENDED,
    JOBS_CROWDED_OUT, /* lost to a limit's 429, or in a server's queue */
    TIMELINE_SERIES
};

/* Start from `{0}`. */
struct timeline {
    bool keeps_seconds; /* for far longer than a chart needs them */
    int64_t bin_us;
    size_t used;
    size_t capacity;
    int64_t (*bins)[TIMELINE_SERIES];
};

/* The counts of the bin that has this time. They move when a later time is asked for. */
int64_t *timeline_at(struct timeline *timeline, int64_t time_us);
void timeline_add(struct timeline *timeline, int64_t sent_us, enum cause cause,
                  const struct request *request);

/* Of the bins that begin in that time. */
double timeline_sum(const struct timeline *timeline, enum timeline_series series, int64_t from_us,
                    int64_t until_us);

/* Its requests, in few enough bins for a chart. */
cJSON *timeline_json(const struct timeline *timeline);
void timeline_free(struct timeline *timeline);
