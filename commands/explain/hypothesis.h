/* Limiters that may have been behind a log: the evidence, its replay through one, and the score. */
#pragma once

#include "mockserver/dialects/dialect.h"
#include "sim/logs/log.h"

/* Requests of this model and this key; -1 stands for any. */
struct log_scope {
    int model;
    int key;
};

/* Every request moves a limiter's state, but only some judge the fit. */
enum role { SCORED, HELD_OUT, UNSCORED };

struct evidence {
    size_t count;
    const struct log_request **requests;
    double *time_s;
    uint8_t *role;
    double blur_s; /* how far a logged time may be from the one that the limiter saw */
    bool hints_vary;
    size_t first_refusal; /* its place; that of the last request if there is none */
};

static inline bool in_scope(struct log_scope scope, const struct log_request *request) {
    return (scope.model < 0 || scope.model == request->model) &&
           (scope.key < 0 || scope.key == request->key);
}

static inline bool is_out_for_the_day(const struct log_request *request) {
    return request->refused_by == LIMIT_RPD || request->refused_by == LIMIT_TPD;
}

/* By a minute's limit or a ramp, as far as the reply tells. */
static inline bool is_refused(const struct log_request *request) {
    return (request->cause == CAUSE_RATE_LIMIT && !is_out_for_the_day(request)) ||
           request->cause == CAUSE_SLOW_DOWN;
}

/* A bad request or key, which no limit causes and no retry cures. */
static inline bool is_clients_error(const struct log_request *request) {
    return request->cause == CAUSE_400 || request->cause == CAUSE_401 ||
           request->cause == CAUSE_OTHER_STATUS;
}

/* Whether no fit is scored on this request. */
bool is_held_out(const struct log_request *request);

/* The requests in `scope`, of which those in `focus` are scored. The stretch depends on `focus`
 * alone, so that the costs of two scopes can be compared. */
struct evidence evidence_gather(const struct log *log, struct log_scope scope,
                                struct log_scope focus);
struct evidence evidence_of_all(const struct log *log);
void evidence_free(struct evidence *evidence);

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

    /* How well it fits. */
    double cost;
    double width;     /* of the edge that fits best */
    double low, high; /* the values that fit about as well */
    bool is_stated;   /* a header or the user names this value */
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

/* The most that it lets through at once. */
static inline double hypothesis_size(const struct hypothesis *hypothesis) {
    return hypothesis->burst > 0 ? hypothesis->burst
                                 : hypothesis->value * hypothesis->period_s / 60;
}

struct request request_of(const struct log_request *logged, const struct dialect *dialect);
double meter_amount(struct meter meter, const struct log_request *logged);

struct replay replay_open(const struct evidence *evidence, struct meter meter);
void replay_run(struct replay *replay, const struct hypothesis *hypothesis, bool with_waits);
void replay_free(struct replay *replay);

/* Replays it, and returns it with its `cost` and `width`. */
struct hypothesis judged(struct replay *replay, struct hypothesis hypothesis);

/* For each request, whether it had so little room that a refusal is the limiter's. Free it. */
bool *requests_at_limit(const struct evidence *evidence, const struct hypothesis *hypothesis);

/* By how much the edge could hide an error in the limit's size. */
double score_doubt(struct replay *replay, const struct hypothesis *hypothesis);

/* What is taken off the cost for hints that agree with the limiter's own waits. */
double score_hints(struct replay *replay, const struct hypothesis *hypothesis);

/* The cost with no limiter, where refusals come at one rate, or at a higher one for a while. */
double score_without_limit(const struct evidence *evidence);

/* Failures that no limiter explains: a steady rate, and at most one span with a higher one, such as
 * an outage. The span is the one with the least cost, among all on a grid. */

enum { EPISODE_BINS = 600 };

/* The caller sets the times of the first and the last request, and zeroes the rest. */
struct episode_counts {
    double first_s;
    double last_s;
    double failed[EPISODE_BINS];
    double fine[EPISODE_BINS];
};

struct episode {
    double cost;
    double steady_rate;
    double rate; /* within the span; 0 without one */
    double from_s;
    double until_s;  /* infinite if the log ends in it */
    size_t failures; /* within the span or not */
};

void episode_count(struct episode_counts *counts, double time_s, bool failed);
struct episode episode_find(const struct episode_counts *counts);
