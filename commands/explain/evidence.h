/* The part of a log that limiters are fitted to: the requests that share a limit, over a stretch
 * that is long enough to show it and short enough to search. */
#pragma once

#include "mockserver/dialects/exchange.h"
#include "sim/logs/log.h"

/* Requests of this model and this key; -1 stands for any. */
struct scope {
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
};

static inline bool in_scope(struct scope scope, const struct log_request *request) {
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
struct evidence evidence_gather(const struct log *log, struct scope scope, struct scope focus);
struct evidence evidence_of_all(const struct log *log);

/* Its place; that of the last request if there is none. */
size_t first_refusal(const struct evidence *evidence);

void evidence_free(struct evidence *evidence);
