/* The limits behind a log. Headers come first. The refusals that those leave unexplained go to the
 * family of limiters that encodes them best, if it does so clearly better than no limiter at all;
 * and what that leaves goes to a second. A limit is certain when no rival comes close. */
#pragma once

#include "commands/explain/hypothesis.h"
#include "common/parallel.h"

/* The least value at which some window would have had room for all that was served. */
double least_limit(const struct evidence *evidence, struct meter meter);

enum { MOST_METERS = 16, FAMILIES_A_METER = 14, MOST_FAMILIES = MOST_METERS * FAMILIES_A_METER };

struct families {
    struct hypothesis best[MOST_FAMILIES]; /* least cost first */
    size_t count;
};

/* What the log's requests could have been counted by, each way once. Returns how many.
 * `as_named` leaves out what the refusals themselves rule out. */
size_t meters_of(const struct evidence *evidence, bool as_named, struct meter meters[MOST_METERS]);

void families_sort(struct families *families);

/* With `like`, only limiters that share its window are tried. */
void search_families(const struct evidence *evidence, const struct hypothesis *like,
                     const struct parallel *parallel, struct families *families);

enum { MOST_FOUND = 4, MOST_RIVALS = 4, LEAST_REFUSALS = 5 /* to tell anything from */ };

struct found_limit {
    struct hypothesis hypothesis;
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
    struct log_scope scope;                /* of the requests that share these limits */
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

static inline enum log_meter meter_kind(struct meter meter) {
    return meter.key == LIMIT_RPM ? LOG_REQUESTS : LOG_TOKENS;
}
