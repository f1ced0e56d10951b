/* Counts of what clients did, as JSON, as Prometheus metrics and in words. */
#pragma once

#include "mockserver/dialects/api.h"

/* Start from `{0}`. */
struct stats {
    int64_t requests;
    int64_t causes[CAUSE_COUNT]; /* requests that were not valid count as CAUSE_NOT_SENT */
    int64_t hinted;
    int64_t early;
    int64_t abandoned;
    int64_t in_flight;
    int64_t peak_in_flight;
    int64_t input_tokens; /* served */
    int64_t output_tokens;
    int64_t keys;
    int64_t waiting;
    int64_t peak_waiting;
    int64_t waited_ms;
    int64_t scripted; /* set just before it is shown */
};

void stats_write_json(const struct stats *stats, struct text *out);
void stats_write_metrics(const struct stats *stats, struct text *out);
void stats_write_summary(const struct stats *stats, struct text *out);
