/* All the limits that one key has on one model, and the ramp. A request passes only if it fits
 * whole in every limiter, and then takes from all of them.
 *
 * Providers warn that a limit a minute may be enforced over shorter spans. A slice models that: a
 * second limiter that allows ceil(size x span / 60 s) in each span.
 *
 * Some providers learn a request's cost only as it runs. They take a reservation on arrival, and
 * the difference later. Output that is counted as it is produced is the same with nothing reserved,
 * and the difference taken in steps. Sources: Bedrock's page on how tokens are counted, Azure's on
 * provisioned throughput, and Anthropic's on rate limits. */
#pragma once

#include "mockserver/model/limiter.h"

enum { SKIP_LEVELS = 7 };

/* What a limiter is still to take, or below 0 to give back. They are kept by time in a skip list
 * (Pugh, 1990), which a forecast can read in order without changing it. */
struct adjustment {
    int64_t due_us;
    int64_t reserved_us;
    int64_t amount;
    enum limit limit;
    struct adjustment *next[]; /* at each of its levels */
};

struct limit_set {
    const struct server_config *config;
    const struct counting *counting; /* the dialect's, which tells an account's sets apart */
    struct limit_set *next;          /* the account's set for the same model and another counting */
    int64_t now_us;
    size_t count;
    enum limit active[LIMIT_COUNT];
    struct limiter limiters[LIMIT_COUNT]; /* by enum limit; size 0 where off */
    struct history served;
    struct adjustment *adjustments[SKIP_LEVELS]; /* the first at each level */
    struct adjustment *next_due;                 /* those before it are spent */
    size_t pending;                              /* from `next_due` on */
    uint64_t scheduled;
    int64_t last_charge_us; /* any adjustment after it is a refund */
};

void limit_set_init(struct limit_set *set, const struct server_config *config,
                    const struct limits_config *limits, const struct dialect *dialect);
void limit_set_free(struct limit_set *set);

/* The other calls speak of the last time given here. */
void limit_set_advance(struct limit_set *set, int64_t now_us);

int64_t limit_period_us(enum limit limit);

/* What a served request costs a limit in the end, and what of that is taken on arrival. */
int64_t limit_amount(enum limit limit, const struct request *request);
int64_t limit_reservation(enum limit limit, const struct request *request);

/* The room that a request needs in one of the set's limiters. One that is larger than a whole slice
 * needs just that, or it could never pass. */
int64_t limit_set_amount(const struct limit_set *set, enum limit limit,
                         const struct request *request);

/* OK, TOO_LARGE, RATE_LIMIT or SLOW_DOWN; for the middle two, `hit` is the limit. */
enum cause limit_set_judge(const struct limit_set *set, const struct request *request,
                           enum limit *hit);

/* Takes the whole cost now. */
void limit_set_charge(struct limit_set *set, const struct request *request);

/* Takes it when the provider would, for output that is produced between these two instants. */
void limit_set_serve(struct limit_set *set, const struct request *request, int64_t from_us,
                     int64_t until_us);
void limit_set_count_failure(struct limit_set *set);

/* The first instant of `first_us` + k x `step_us` at which the request would pass the limits and
 * the ramp, with no other traffic, and would still pass `slack_us` later. It allows for what the
 * requests in service will yet be charged or refunded. */
int64_t limit_set_passes_at_us(struct limit_set *set, const struct request *request,
                               int64_t first_us, int64_t step_us, int64_t slack_us);
