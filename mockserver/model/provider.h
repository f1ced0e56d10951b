/* The provider as a pure state machine: (request, time) -> decision. It does no I/O and reads no
 * clock. A request is judged at the instant it is sent, in the order: script, quota, limits, ramp,
 * faults, capacity. A stream that breaks was worked on, so it is admitted and charged as an answer
 * is. One that waits in the queue is charged on arrival. */
#pragma once

#include "mockserver/model/limit_set.h"
#include "mockserver/model/service.h"

/* What is kept for each API key. */
struct account {
    uint64_t key_hash; /* the key itself is not kept */
    size_t key_number; /* from 1, in order of first use; 0 for requests without a key */
    int64_t served_requests;
    int64_t served_tokens;
    struct limit_set **sets; /* a list for each server_limits_index, made as they are used */
};

struct fault_state {
    int64_t candidates;    /* the requests that it could have hit */
    int64_t held_until_us; /* if it is for one model or path */
};

struct provider {
    const struct server_config *config;
    uint64_t seed;
    int64_t epoch_unix_us; /* the date at time 0 */
    bool path_decides;     /* a request's own dialect picks its limiter, not the scenario's */
    size_t script_index;
    int64_t script_repeats;
    struct fault_state *faults;
    const struct fault *held; /* for every request */
    int64_t held_until_us;
    int64_t last_held_until_us; /* the latest of all holds */
    struct service service;
};

struct decision {
    enum cause cause;
    int status;                /* 0 for a reset or a hang */
    const struct fault *fault; /* if one, or the script, chose the reply */
    bool overloaded;           /* over capacity */
    enum limit limit;          /* which a RATE_LIMIT or TOO_LARGE hit */
    int64_t now_us;
    int64_t first_byte_us; /* from now */
    int64_t delay_us;      /* from now to the end; NEVER_US for a hang or a stall */
    int64_t per_token_us;
    struct ticket *ticket; /* with a queue. Its wait adds to the times, and it must be left. */
    int64_t output_tokens; /* delivered */
    enum hint_form hint_form;
    int64_t hint_us;       /* from now; a whole number of the wire's units, or a whole date */
    struct limit_set *set; /* after counting this request; good until the next */
};

void provider_init(struct provider *provider, const struct server_config *config, uint64_t seed,
                   int64_t epoch_unix_us);
void provider_free(struct provider *provider);

void account_init(struct account *account, const struct server_config *config);
void account_free(struct account *account, const struct server_config *config);

/* Time never goes back. A `forced` reply, if not NULL, comes ahead of even the script. */
void provider_judge(struct provider *provider, struct account *account,
                    const struct request *request, const struct fault *forced, int64_t now_us,
                    struct decision *decision);

/* `now_us`, unless a fault then fails every such request. */
int64_t outage_ends_us(const struct server_config *config, const struct request *request,
                       int64_t now_us);

/* For the oracle: `now_us` if the request would be admitted now, or else an instant before which it
 * cannot be; NEVER_US if it never can. Chance faults and the script stay unknown. */
int64_t provider_admits_at_us(struct provider *provider, struct account *account,
                              const struct request *request, int64_t now_us);

/* For `struct outcome`. */
static inline int decision_refused_by(const struct decision *decision) {
    return cause_is_limit(decision->cause) && !decision->fault && !decision->overloaded
               ? 1 + (int)decision->limit
               : 0;
}

/* How many more requests the script is for. */
int64_t provider_scripted(const struct provider *provider);

/* The reply that is held for every request, if its time is not over. */
const struct fault *provider_held(const struct provider *provider, int64_t now_us);

enum { MOST_KEYS = 10000 };

/* An account for each API key. Start from `{0}`. */
struct keys {
    struct account **table;
    size_t count;
};

/* `secret` may be NULL. Returns NULL for a new key past the limit. */
struct account *keys_find(struct keys *keys, const struct server_config *config,
                          const char *secret);
void keys_free(struct keys *keys, const struct server_config *config);
