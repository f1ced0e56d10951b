/* Gateways that spread calls over endpoints. None waits: each goes on at once or gives up. The
 * routes are in registry.c. Each endpoint has its own state, and one that is out of use refuses a
 * call unsent, which moves it on. */
#include "strategies/registry.h"
#include "strategies/retry_loop.h"

static struct retrylab_step send_unless(bool is_out_of_use) {
    return is_out_of_use ? retrylab_give_up(RETRYLAB_REFUSED_LOCALLY) : retrylab_send();
}

static struct retrylab_step pass_on(const struct retrylab_call *call,
                                    const struct retrylab_reply *reply) {
    bool is_curable = ((const struct router_rules *)call->rules)->fails_over(reply);
    return retrylab_give_up(is_curable ? RETRYLAB_MAX_ATTEMPTS : RETRYLAB_NOT_RETRYABLE);
}

/* LiteLLM's "this minute" is a cache entry that lasts 60 s from its first count. */
struct minute_count {
    int64_t count;
    int64_t ends_us;
};

struct deployment {
    struct minute_count successes, failures;
    int64_t cools_until_us;
};

static int64_t count_at(const struct minute_count *minute, int64_t now_us) {
    return now_us < minute->ends_us ? minute->count : 0;
}

static void count_one(struct minute_count *minute, int64_t now_us) {
    if (now_us >= minute->ends_us) {
        *minute = (struct minute_count){.ends_us = now_us + MINUTE_US};
    }
    minute->count++;
}

static bool litellm_fails_over(const struct retrylab_reply *reply) {
    int status = reply->status;
    return status == 401 || status == 403 || status == 408 || status == 409 || status == 429 ||
           status >= 500 || failure_of(reply) == FAILURE_CONNECTION;
}

static int64_t litellm_cooldown_us(const struct retrylab_reply *reply) {
    int64_t hint_us;
    bool is_read = hint_find(reply, READS_SECONDS | READS_DATE_BY_OWN_CLOCK, &hint_us) &&
                   hint_us >= 0 && (reply->retry_after == RETRYLAB_DATE || !(hint_us % SECOND_US));
    return is_read ? smaller(hint_us, LONGEST_US) : 5 * SECOND_US;
}

static void observe_as_litellm(const struct retrylab_call *call,
                               const struct retrylab_reply *reply) {
    enum { FEWEST_JUDGED = 5 };
    struct deployment *deployment = call->process;
    count_one(retrylab_succeeded(reply) ? &deployment->successes : &deployment->failures,
              call->now_us);
    int64_t failures = count_at(&deployment->failures, call->now_us);
    int64_t all = failures + count_at(&deployment->successes, call->now_us);
    int status = !reply->status && reply->ending == RETRYLAB_TIMED_OUT ? 408 : reply->status;
    bool cools = status == 429 || status == 401 || status == 404 ||
                 ((status == 408 || status >= 500) && all >= FEWEST_JUDGED && 2 * failures > all);
    /* A failure that was already in flight does not lengthen a cooldown. */
    if (cools && call->now_us >= deployment->cools_until_us) {
        deployment->cools_until_us = call->now_us + litellm_cooldown_us(reply);
    }
}

static struct retrylab_step admit_as_litellm(const struct retrylab_call *call) {
    return send_unless(call->now_us < ((const struct deployment *)call->process)->cools_until_us);
}

const struct router_rules litellm_rules = {
    .fails_over = litellm_fails_over, .picks_anew = true, .refuses_with = 429};

const struct retrylab_strategy litellm_router_strategy = {
    .name = "litellm-router",
    .summary = "Picks an endpoint at random for each of 3 attempts, with no wait. One that gives a "
               "429, or mostly fails, cools down; with none left, calls fail unsent.",
    .source = "litellm 1.82.6, router.py and router_utils/cooldown_handlers.py, with the endpoints "
              "as one model group",
    .settings = {.max_attempts = 3},
    .rules = &litellm_rules,
    .process_size = sizeof(struct deployment),
    .admit = admit_as_litellm,
    .observe = observe_as_litellm,
    .retry = pass_on,
};

/* nginx's names. Its clock is in whole seconds. */
struct nginx_peer {
    bool has_failed;
    int64_t accessed_s; /* the last failure */
    int64_t checked_s;  /* that, or the last trial */
};

static bool nginx_fails_over(const struct retrylab_reply *reply) {
    return reply->status == 429 || failure_of(reply) & (FAILURE_SERVER | FAILURE_CONNECTION);
}

static struct retrylab_step admit_as_nginx(const struct retrylab_call *call) {
    enum { FAIL_TIMEOUT_S = 10 };
    struct nginx_peer *peer = call->process;
    int64_t now_s = call->now_us / SECOND_US;
    bool is_due = now_s - peer->checked_s > FAIL_TIMEOUT_S;
    peer->checked_s = is_due ? now_s : peer->checked_s;
    return send_unless(peer->has_failed && !is_due);
}

static void note_peer_answered(struct nginx_peer *peer) {
    peer->has_failed = peer->has_failed && peer->accessed_s >= peer->checked_s;
}

static void observe_as_nginx(const struct retrylab_call *call, const struct retrylab_reply *reply) {
    if (!nginx_fails_over(reply)) {
        note_peer_answered(call->process);
    }
}

/* The last endpoint's status goes to the client as any answer does, and is not held against it. */
static void note_nginx_failure(void *process, int64_t now_us, const struct retrylab_reply *reply,
                               bool is_last) {
    if (is_last && reply->status) {
        note_peer_answered(process);
    } else {
        *(struct nginx_peer *)process =
            (struct nginx_peer){true, now_us / SECOND_US, now_us / SECOND_US};
    }
}

const struct router_rules nginx_rules = {
    .fails_over = nginx_fails_over, .note_failure = note_nginx_failure, .refuses_with = 502};

const struct retrylab_strategy nginx_upstream_strategy = {
    .name = "nginx-upstream",
    .summary = "Takes the endpoints in turn, and tries each once. One failure puts an endpoint out "
               "of use for 10 s; with none left, calls fail unsent.",
    .source = "nginx 1.22, ngx_http_upstream_round_robin.c, with proxy_next_upstream error timeout "
              "http_429 http_500 http_502 http_503 http_504 non_idempotent",
    .settings = {.max_attempts = 16, .timeout_us = MINUTE_US, .shared = true},
    .rules = &nginx_rules,
    .process_size = sizeof(struct nginx_peer),
    .admit = admit_as_nginx,
    .observe = observe_as_nginx,
    .retry = pass_on,
};

static bool azure_spills(const struct retrylab_reply *reply) {
    return reply->status == 429 || reply->status == 500 || reply->status == 503;
}

const struct router_rules spillover_rules = {.fails_over = azure_spills};

const struct retrylab_strategy azure_spillover_strategy = {
    .name = "azure-spillover",
    .summary = "Always tries the first endpoint, and sends its 429, 500 or 503 on to the second.",
    .source = "Azure OpenAI's spillover-traffic-management.md, 2026-03-04",
    .settings = {.max_attempts = 2},
    .rules = &spillover_rules,
    .retry = pass_on,
};
