/* A limiter that may have been behind a log, and the room that it would have left each request.
 *
 * The state follows the log's own outcomes, not the limiter's: a request that was served is charged
 * even if there was no room for it. So one wrong guess does not spoil all that come after, and the
 * room can go below 0, which the simulator's limiters never let it. */
#pragma once

#include "commands/explain/evidence.h"
#include "mockserver/dialects/dialect.h"

/* What a limit counts. */
struct meter {
    enum limit key;
    const struct dialect *dialect; /* whose charge, for tpm */
    bool count_failed;             /* for rpm */
};

struct hypothesis {
    struct meter meter;
    enum window window;
    double value;    /* a minute */
    double period_s; /* 60, or a slice that is held to its share */
    double burst;    /* of a bucket of requests; 0 for the period's share */
    double phase_s;
    double growth;     /* above 0: a ramp, whose floor is the value */
    bool is_estimated; /* a sliding count is this fixed window's, plus a share of the last one's */
    bool is_anchored;  /* a fixed window begins at the first request after the last one ended */
    bool starts_empty; /* a bucket, in a log that begins amid the trouble */
};

/* Scratch space for replays of one meter over one piece of evidence. */
struct replay {
    const struct evidence *evidence;
    struct meter meter;
    double *amount;  /* that each request asked for */
    double *charged; /* running total of what was taken before each, and after the last */
    double mean_amount;
    double *nearby; /* charged so close to each request that their order is unknown */
    double *room;   /* left after each request, had it been charged; NaN at the end of a window */
    double *wait_s; /* until it would have fitted; filled in only on demand */
};

/* By enum limit, for those of a minute. */
extern const char *const LIMIT_KEYS[];

struct request request_of(const struct log_request *logged, const struct dialect *dialect);
double meter_amount(struct meter meter, const struct log_request *logged);

struct replay replay_open(const struct evidence *evidence, struct meter meter);
void replay_free(struct replay *replay);

/* How many more a bucket would have served than the log did, deciding for itself. */
double replay_surplus(const struct replay *replay, const struct hypothesis *hypothesis,
                      const bool *is_stray);

void replay_run(struct replay *replay, const struct hypothesis *hypothesis, bool with_waits);
