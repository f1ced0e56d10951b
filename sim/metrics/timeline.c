#include "sim/metrics/timeline.h"

/* 1 s, 5 s, 10 s, 30 s, 1 min, then doubling: bins never straddle a fixed window's edge. */
static void widen(struct timeline *timeline) {
    size_t factor = timeline->bin_us == SECOND_US ? 5 : timeline->bin_us == 10 * SECOND_US ? 3 : 2;
    for (size_t bin = 1; bin < timeline->used; bin++) {
        for (enum series series = 0; series < SERIES_COUNT; series++) {
            timeline->bins[bin / factor][series] += timeline->bins[bin][series];
            timeline->bins[bin][series] = 0;
        }
    }
    timeline->used = (timeline->used + factor - 1) / factor;
    timeline->bin_us *= (int64_t)factor;
}

static size_t bin_of(struct timeline *timeline, int64_t sent_us) {
    timeline->bin_us = larger(timeline->bin_us, SECOND_US);
    while (sent_us >= TIMELINE_BINS * timeline->bin_us) {
        widen(timeline);
    }
    size_t bin = (size_t)(sent_us / timeline->bin_us);
    if (bin >= timeline->used) {
        timeline->used = bin + 1;
    }
    timeline->last_bin_start_us = (int64_t)(timeline->used - 1) * timeline->bin_us;
    return bin;
}

void timeline_add(struct timeline *timeline, int64_t sent_us, enum cause cause,
                  const struct request *request) {
    bool in_last = (uint64_t)(sent_us - timeline->last_bin_start_us) < (uint64_t)timeline->bin_us;
    size_t bin = in_last ? timeline->used - 1 : bin_of(timeline, sent_us);
    timeline->bins[bin][cause == CAUSE_OK     ? SERIES_SERVED
                        : cause_is_429(cause) ? SERIES_REFUSED
                                              : SERIES_FAILED]++;
    if (cause == CAUSE_OK || cause == CAUSE_STREAM_CUT || cause == CAUSE_STREAM_ERROR) {
        timeline->bins[bin][SERIES_TOKENS] += request_charge(request);
    }
}

void timeline_add_to(struct timeline *timeline, int64_t sent_us, enum series series,
                     int64_t amount) {
    timeline->bins[bin_of(timeline, sent_us)][series] += amount;
}

static int64_t sent_in(const int64_t *counts) {
    return counts[SERIES_SERVED] + counts[SERIES_REFUSED] + counts[SERIES_FAILED] +
           counts[SERIES_CANCELLED];
}

cJSON *timeline_json(const struct timeline *timeline) {
    static const char *const names[SERIES_COUNT] = {"served",        "refused",   "failed",
                                                    "served_tokens", "cancelled", "queue_wait_s"};
    cJSON *json = cJSON_CreateObject();
    cJSON_AddNumberToObject(json, "bin_s", seconds_of(larger(timeline->bin_us, SECOND_US)));
    cJSON *sent = cJSON_AddArrayToObject(json, "sent");
    for (size_t bin = 0; bin < timeline->used; bin++) {
        cJSON_AddItemToArray(sent, cJSON_CreateNumber((double)sent_in(timeline->bins[bin])));
    }
    for (enum series series = 0; series < SERIES_COUNT; series++) {
        cJSON *values = cJSON_AddArrayToObject(json, names[series]);
        bool is_shown = series < SERIES_CANCELLED;
        for (size_t bin = 0; bin < timeline->used; bin++) {
            const int64_t *counts = timeline->bins[bin];
            is_shown = is_shown || counts[series];
            cJSON_AddItemToArray(values, series == SERIES_WAIT_US
                                             ? json_figure(seconds_of(counts[series]) /
                                                           (double)larger(1, sent_in(counts)))
                                             : cJSON_CreateNumber((double)counts[series]));
        }
        if (!is_shown) {
            cJSON_DeleteItemFromObject(json, names[series]);
        }
    }
    return json;
}
