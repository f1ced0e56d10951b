/* Requests over time, in a fixed number of bins that widen as the run grows. */
#pragma once

#include "common/json.h"
#include "mockserver/dialects/exchange.h"

enum { TIMELINE_BINS = 240 };

enum series {
    SERIES_SERVED,
    SERIES_REFUSED,
    SERIES_FAILED,
    SERIES_TOKENS,
    SERIES_CANCELLED,
    SERIES_WAIT_US,
    SERIES_COUNT
};

/* Start from `{0}`. */
struct timeline {
    int64_t bin_us;
    size_t used;
    int64_t last_bin_start_us; /* most requests fall in the last bin, which spares a division */
    int64_t bins[TIMELINE_BINS][SERIES_COUNT];
};

void timeline_add(struct timeline *timeline, int64_t sent_us, enum cause cause,
                  const struct request *request);

/* For the series that few runs have: hedges that lost, and the time spent in a server's queue. */
void timeline_add_to(struct timeline *timeline, int64_t sent_us, enum series series,
                     int64_t amount);
cJSON *timeline_json(const struct timeline *timeline);
