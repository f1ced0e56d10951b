#include "sim/metrics/tally.h"

#include "common/memory.h"

#include <stdlib.h>

/* Bins under a minute are kept only while they are few, since a sparse load would pay for them. */
enum { CHART_BINS = 240, MOST_SHORT_BINS = 1024, MOST_BINS = 65536 };

/* 1 s, 5 s, 10 s, 30 s, 1 min, then doubling: bins never straddle a fixed window's edge. */
static int64_t wider_us(int64_t bin_us) {
    return bin_us * (bin_us == SECOND_US ? 5 : bin_us == 10 * SECOND_US ? 3 : 2);
}

static void widen(struct timeline *timeline) {
    size_t factor = (size_t)(wider_us(timeline->bin_us) / timeline->bin_us);
    for (size_t bin = 1; bin < timeline->used; bin++) {
        for (enum timeline_series series = 0; series < TIMELINE_SERIES; series++) {
            timeline->bins[bin / factor][series] += timeline->bins[bin][series];
            timeline->bins[bin][series] = 0;
        }
    }
    timeline->used = (timeline->used + factor - 1) / factor;
    timeline->bin_us = wider_us(timeline->bin_us);
}

static void reach(struct timeline *timeline, int64_t time_us) {
    timeline->bin_us = larger(timeline->bin_us, SECOND_US);
    while (
        time_us / timeline->bin_us >=
        (timeline->keeps_seconds || timeline->bin_us >= MINUTE_US ? MOST_BINS : MOST_SHORT_BINS)) {
        widen(timeline);
    }
    timeline->used = (size_t)(time_us / timeline->bin_us) + 1;
    timeline->bins =
        grow_array(timeline->bins, &timeline->capacity, timeline->used, sizeof *timeline->bins);
}

inline int64_t *timeline_at(struct timeline *timeline, int64_t time_us) {
    int64_t end_us = (int64_t)timeline->used * timeline->bin_us;
    if (time_us >= end_us) {
        reach(timeline, time_us);
    } else if (time_us < end_us - timeline->bin_us) {
        return timeline->bins[time_us / timeline->bin_us];
    }
    return timeline->bins[timeline->used - 1]; /* as for most, which spares a division */
}

void timeline_add(struct timeline *timeline, int64_t sent_us, enum cause cause,
                  const struct request *request) {
    int64_t *counts = timeline_at(timeline, sent_us);
    counts[cause == CAUSE_OK ? SENT_SERVED : cause_is_429(cause) ? SENT_REFUSED : SENT_FAILED]++;
    if (cause == CAUSE_OK || cause == CAUSE_STREAM_CUT || cause == CAUSE_STREAM_ERROR) {
        counts[SENT_TOKENS] += request_charge(request);
    }
}

double timeline_sum(const struct timeline *timeline, enum timeline_series series, int64_t from_us,
                    int64_t until_us) {
    int64_t bin_us = larger(timeline->bin_us, SECOND_US);
    int64_t sum = 0;
    for (int64_t bin = divide_up(from_us, bin_us);
         bin < (int64_t)timeline->used && bin * bin_us < until_us; bin++) {
        sum += timeline->bins[bin][series];
    }
    return (double)sum;
}

static double sent_between(const struct timeline *timeline, int64_t from_us, int64_t until_us) {
    return timeline_sum(timeline, SENT_SERVED, from_us, until_us) +
           timeline_sum(timeline, SENT_REFUSED, from_us, until_us) +
           timeline_sum(timeline, SENT_FAILED, from_us, until_us) +
           timeline_sum(timeline, SENT_CANCELLED, from_us, until_us);
}

cJSON *timeline_json(const struct timeline *timeline) {
    static const char *const names[JOBS_DUE] = {"served",        "refused",   "failed",
                                                "served_tokens", "cancelled", "queue_wait_s"};
    int64_t end_us = (int64_t)timeline->used * timeline->bin_us;
    while (end_us > 0 && sent_between(timeline, end_us - timeline->bin_us, end_us) == 0) {
        end_us -= timeline->bin_us;
    }
    int64_t bin_us = larger(timeline->bin_us, SECOND_US);
    while (end_us > CHART_BINS * bin_us) {
        bin_us = wider_us(bin_us);
    }
    cJSON *json = cJSON_CreateObject();
    cJSON_AddNumberToObject(json, "bin_s", seconds_of(bin_us));
    cJSON *sent = cJSON_AddArrayToObject(json, "sent");
    for (int64_t at_us = 0; at_us < end_us; at_us += bin_us) {
        cJSON_AddItemToArray(sent,
                             cJSON_CreateNumber(sent_between(timeline, at_us, at_us + bin_us)));
    }
    for (enum timeline_series series = 0; series < JOBS_DUE; series++) {
        bool is_shown = series < SENT_CANCELLED || timeline_sum(timeline, series, 0, end_us) > 0;
        cJSON *values = is_shown ? cJSON_AddArrayToObject(json, names[series]) : NULL;
        for (int64_t at_us = 0; values && at_us < end_us; at_us += bin_us) {
            double sum = timeline_sum(timeline, series, at_us, at_us + bin_us);
            double requests = sent_between(timeline, at_us, at_us + bin_us);
            cJSON_AddItemToArray(values, series == SENT_WAIT_US && sum > 0
                                             ? json_figure(sum / 1e6 / requests)
                                             : cJSON_CreateNumber(sum));
        }
    }
    return json;
}

void timeline_free(struct timeline *timeline) {
    free(timeline->bins);
    *timeline = (struct timeline){0};
}
