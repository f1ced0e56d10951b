/* The limits behind a log. Headers come first. The refusals that those leave unexplained go to the
 * family of limiters that encodes them best, if it does so clearly better than no limiter at all;
 * and what that leaves goes to a second. A limit is certain when no rival comes close. */
#pragma once

#include "commands/explain/search.h"

enum { MOST_FOUND = 4, MOST_RIVALS = 4, LEAST_REFUSALS = 5 /* to tell anything from */ };

struct found_limit {
    struct fitted fitted;
    bool is_from_headers;
    bool is_certain;
    bool may_differ_on_failures; /* it fits as well whether they count or not */
    struct hypothesis rivals[MOST_RIVALS];
    size_t rival_count;
    size_t refusals;
};

/* A stated limit this many times the fitted one points to someone else on the key. */
#define SHARED_ABOVE 1.08

struct fit {
    struct scope scope;                    /* of the requests that share these limits */
    struct found_limit limits[MOST_FOUND]; /* most refusals first */
    size_t count;
    double stated[LOG_METER_COUNT]; /* by the replies, or else by the user; or NaN */
    size_t capacity;                /* of requests in flight, if that is what refused; or 0 */
    double cost;
    int64_t from_us; /* where the stretch that was fitted begins */
};

/* `believed` is what the user says the limits are, or NaN. */
struct fit fit_limits(const struct log *log, const double believed[LOG_METER_COUNT],
                      const struct parallel *parallel);

/* For a log of the fit's scope: sets `refused_by` to a place in `limits` or to -1, for each
 * request, and counts each limit's refusals. */
void fit_attribute(struct fit *fit, const struct log *log, int8_t *refused_by);

static inline enum log_meter meter_kind(struct meter meter) {
    return meter.key == LIMIT_RPM ? LOG_REQUESTS : LOG_TOKENS;
}
