/* Counts what happens in one run of one strategy. */
#pragma once

#include "common/statistics.h"
#include "sim/metrics/histogram.h"
#include "sim/scenario/scenario.h"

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
    SENT_IN_VAIN,     /* failed or cancelled requests that limits counted, but had room for */
    SERVED_IN_VAIN,   /* those of them that the server worked on, and so charged tokens for */
    TIMELINE_SERIES
};

/* What happened when, in bins that widen as the run grows. Start from `{0}`. */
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

struct endpoint_counts {
    int64_t replies[CAUSE_COUNT];
    int64_t cancelled;
    double cost; /* NaN without prices */
};

struct endpoint_tally {
    const char *name;
    struct endpoint_counts counts;
    struct timeline timeline;
};

/* With fewer jobs than this, nothing is said of how they did before or after a spike or an outage.
 */
enum { LEAST_JOBS_TO_TELL = 20 };

/* The time before one. */
struct calm {
    int64_t due;
    int64_t ended;
    struct histogram latency;
    int64_t slow_us; /* a job that takes longer is hurt; 0 until the trouble is over */
};

struct token_counts {
    int64_t input;
    int64_t cached;
    int64_t output;
};

/* Start from `{0}`. */
struct tally {
    const struct workload *workload; /* NULL where only the server's side is known */
    int64_t jobs;
    int64_t replies[CAUSE_COUNT];
    int64_t gave_up[REASON_COUNT];
    int64_t lost_to[CAUSE_COUNT];
    int64_t refused_by[LIMIT_SLICE + 1];
    bool refusals_unknown;
    int64_t discarded_tokens;   /* output that arrived in attempts that then failed */
    struct token_counts used;   /* billed, for jobs that succeeded */
    struct token_counts unused; /* billed, and of no use */
    bool billing_unknown;
    int64_t last_end_us;
    struct histogram latency;
    struct timeline timeline;
    struct calm calm;
    int64_t last_due_us;
    struct sample busy_s; /* a job's time with a worker, away from a spike or an outage */
    int64_t lost_amounts[LIMIT_SLICE]; /* what a lasting load's lost calls ask of each */

    bool may_hedge;
    int64_t hedges;
    int64_t cancelled; /* attempts, which have no reply */

    /* At servers with a queue, under virtual time. */
    struct histogram queue_wait;
    double work_us;
    double abandoned_work_us; /* for clients that left */

    struct endpoint_tally *endpoints; /* NULL unless they have names */
    size_t endpoint_count;
    double used_cost; /* with endpoints, whose prices differ */
};

static inline struct timeline *tally_timeline(const struct tally *tally, size_t endpoint) {
    return (struct timeline *)(tally->endpoints ? &tally->endpoints[endpoint].timeline
                                                : &tally->timeline);
}

struct job_end {
    int64_t due_us;
    int64_t ended_us;
    int64_t began_us; /* when it got a worker */
    enum cause last_cause;
    bool injected;
    bool lost_in_queue;          /* its last attempt timed out, having waited for a slot */
    double answered_cost;        /* with endpoints */
    enum retrylab_reason reason; /* unless the last cause is OK */
};

void tally_attempt(struct tally *tally, const struct request *request, int64_t sent_us,
                   enum cause cause, int64_t output_tokens);

void tokens_add(struct token_counts *sum, struct token_counts tokens, int64_t times);
double cost_of(struct token_counts tokens, struct prices prices);

/* A request's time in a queue. */
void tally_wait(struct tally *tally, int64_t sent_us, int64_t wait_us);

void tally_job(struct tally *tally, const struct request *request, const struct job_end *end,
               int64_t calls_done);

/* All but those of stability_figures. */
void tally_figures(const struct tally *tally, struct figures *figures);

void tally_free(struct tally *tally);

/* How a run went over time: whether it was stable, overloaded or collapsed, when it recovered, and
 * what would last. `tallies` has one for each of the arm's classes. */
void stability_figures(const struct scenario *arm, const struct tally *tallies, size_t place,
                       struct figures *figures);
