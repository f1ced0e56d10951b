/* The retry modes of AWS's SDKs, with a limit's 429 standing for botocore's throttling codes.
 *
 * Standard: a process has 500 tokens, which time does not refill. A retry costs 5, or 10 after a
 * timeout. A success returns what its last retry cost, or 1 if it needed none.
 *
 * Adaptive adds a send-side bucket, off until the first throttle, whose rate follows CUBIC: it
 * drops to 0.7 of the rate W at the throttle, returns along 0.4 (t - K)^3 + W, and is never above
 * twice the measured rate of replies.
 *
 * The JavaScript SDK has a revision of standard. A throttle, which is any 429, costs 5 and backs
 * off from 1 s; any other failure costs 14 and backs off from 50 ms. A hint adds at most 5 s to
 * that. */
#include "strategies/registry.h"
#include "strategies/retry_loop.h"

#include <math.h>

enum { QUOTA_TOKENS = 500, RETRY_COST = 5, TIMEOUT_RETRY_COST = 10, REVISED_RETRY_COST = 14 };
enum { THROTTLE_BASE_FACTOR = 20 }; /* 1 s against 50 ms */
#define MOST_ADDED_BY_HINT_US (5 * SECOND_US)
#define LEAST_RATE_PER_S 0.5
#define SLOT_US (SECOND_US / 2)
#define BETA 0.7 /* botocore's values, which are CUBIC's (RFC 9438) */
#define CUBIC_SCALE 0.4

struct aws_process {
    int64_t spent_tokens;

    bool throttled;
    int64_t throttled_us;
    double peak_per_s; /* W */
    double measured_per_s;
    int64_t slot_us;
    int64_t slot_replies;
    double refill_per_s;
    double level;
    int64_t level_us;
};

struct aws_job {
    int64_t last_cost;
    int64_t last_wait_us;
};

static void refund(const struct retrylab_call *call, const struct retrylab_reply *reply) {
    struct aws_process *process = call->process;
    const struct aws_job *job = call->job;
    if (retrylab_succeeded(reply)) {
        process->spent_tokens = larger(0, process->spent_tokens - larger(1, job->last_cost));
    }
}

/* Backs off, if the quota can pay for a retry. */
static struct retrylab_step buy_retry(const struct retrylab_call *call, int64_t cost) {
    struct aws_process *process = call->process;
    struct aws_job *job = call->job;
    job->last_cost = cost;
    if (process->spent_tokens + cost > QUOTA_TOKENS) {
        return retrylab_give_up(RETRYLAB_RETRY_BUDGET);
    }
    process->spent_tokens += cost;
    job->last_wait_us = backoff_us(call, job->last_wait_us);
    return retrylab_wait_until(call->now_us + job->last_wait_us);
}

static struct retrylab_step retry_revised(const struct retrylab_call *call,
                                          const struct retrylab_reply *reply) {
    unsigned failure = failure_of(reply);
    bool throttled = failure & FAILURE_429;
    /* In a stream it retries only a first frame that is a throttle, and the mock's is an overload.
     */
    if (!throttled && !(failure & (FAILURE_SERVER | FAILURE_CONNECTION))) {
        return retrylab_give_up(RETRYLAB_NOT_RETRYABLE);
    }
    struct retrylab_settings settings = *call->settings;
    struct retrylab_call scaled = *call;
    settings.base_us /= throttled ? 1 : THROTTLE_BASE_FACTOR;
    scaled.settings = &settings;
    struct retrylab_step step = buy_retry(&scaled, throttled ? RETRY_COST : REVISED_RETRY_COST);
    int64_t hint_us;
    if (step.action == RETRYLAB_WAIT &&
        hint_find(reply, READS_SECONDS | READS_DATE_BY_OWN_CLOCK, &hint_us)) {
        int64_t beyond_us = hint_us - (step.until_us - call->now_us);
        step.until_us += larger(0, smaller(beyond_us, MOST_ADDED_BY_HINT_US));
    }
    return step;
}

static struct retrylab_step retry(const struct retrylab_call *call,
                                  const struct retrylab_reply *reply) {
    if (!(failure_of(reply) & (FAILURE_LIMIT | FAILURE_SERVER | FAILURE_CONNECTION))) {
        return retrylab_give_up(RETRYLAB_NOT_RETRYABLE);
    }
    return buy_retry(call, reply->ending == RETRYLAB_TIMED_OUT ? TIMEOUT_RETRY_COST : RETRY_COST);
}

static void refill(struct aws_process *process, int64_t now_us) {
    process->level =
        fmin(fmax(process->refill_per_s, 1),
             process->level + process->refill_per_s * seconds_of(now_us - process->level_us));
    process->level_us = now_us;
}

static struct retrylab_step admit(const struct retrylab_call *call) {
    struct aws_process *process = call->process;
    if (!process->throttled) {
        return retrylab_send();
    }
    refill(process, call->now_us);
    if (process->level < 1) {
        return retrylab_wait_until(call->now_us + 1 +
                                   (int64_t)((1 - process->level) / process->refill_per_s * 1e6));
    }
    process->level--;
    return retrylab_send();
}

/* The rate of replies: a moving average over half-second slots, with a weight of 0.8 on the last.
 */
static void measure(struct aws_process *process, int64_t now_us) {
    int64_t slot_us = round_down(now_us, SLOT_US);
    process->slot_replies++;
    if (slot_us > process->slot_us) {
        double per_s = (double)process->slot_replies / seconds_of(slot_us - process->slot_us);
        process->measured_per_s = 0.8 * per_s + 0.2 * process->measured_per_s;
        process->slot_replies = 0;
        process->slot_us = slot_us;
    }
}

static void adapt(const struct retrylab_call *call, const struct retrylab_reply *reply) {
    struct aws_process *process = call->process;
    refund(call, reply);
    measure(process, call->now_us);
    if (failure_of(reply) == FAILURE_LIMIT) {
        process->peak_per_s = process->throttled
                                  ? fmin(process->measured_per_s, process->refill_per_s)
                                  : process->measured_per_s;
        process->throttled = true;
        process->throttled_us = call->now_us;
    }
    /* At the throttle itself, the curve is at BETA x W. */
    double from_peak_s = seconds_of(call->now_us - process->throttled_us) -
                         cbrt(process->peak_per_s * (1 - BETA) / CUBIC_SCALE);
    double per_s = CUBIC_SCALE * from_peak_s * from_peak_s * from_peak_s + process->peak_per_s;
    refill(process, call->now_us);
    process->refill_per_s = fmax(LEAST_RATE_PER_S, fmin(per_s, 2 * process->measured_per_s));
}

#define AWS_STANDARD                                                                               \
    .settings = {.base_us = SECOND_US,                                                             \
                 .cap_us = 20 * SECOND_US,                                                         \
                 .jitter = RETRYLAB_JITTER_FULL,                                                   \
                 .max_attempts = 3},                                                               \
    .job_size = sizeof(struct aws_job), .process_size = sizeof(struct aws_process)

const struct retrylab_strategy aws_standard_strategy = {
    .name = "aws-standard",
    .summary = "Full jitter, 3 attempts, no hints, and a quota of 100 retries that only successes "
               "refill.",
    .source = "botocore at 0719e795, retries/standard.py and quota.py",
    AWS_STANDARD,
    .retry = retry,
    .observe = refund,
};

const struct retrylab_strategy aws_adaptive_strategy = {
    .name = "aws-adaptive",
    .summary = "aws-standard plus a send rate that follows CUBIC after the first 429.",
    .source = "botocore at 40454eaa, retries/adaptive.py, bucket.py and throttling.py",
    AWS_STANDARD,
    .admit = admit,
    .retry = retry,
    .observe = adapt,
};

const struct retrylab_strategy aws_js_strategy = {
    .name = "aws-js",
    .summary = "The AWS SDK for JavaScript: 3 attempts and a quota of retries. It backs off from "
               "1 s after a 429 and from 50 ms otherwise; a hint adds at most 5 s.",
    .source = "@aws-sdk/client-bedrock-runtime 3.1199.0, with @smithy/core's submodules/retry",
    AWS_STANDARD,
    .retry = retry_revised,
    .observe = refund,
};
