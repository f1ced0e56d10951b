/* Finagle's retry budget. It caps the load that retries add, however many calls fail: in any 10 s,
 * retries <= bucket + ratio x calls begun. The bucket lets a quiet client retry. */
#include "strategies/guards.h"
#include "strategies/registry.h"
#include "strategies/retry_loop.h"

#define SPAN_US (10 * SECOND_US)

void budget_note_call(struct budget *budget, const struct host_settings *settings, int64_t now_us) {
    if (settings->budget_bucket) {
        history_forget_until(&budget->calls, now_us - SPAN_US);
        history_add(&budget->calls, now_us, 1);
    }
}

bool budget_take_retry(struct budget *budget, const struct host_settings *settings,
                       int64_t now_us) {
    if (!settings->budget_bucket) {
        return true;
    }
    history_forget_until(&budget->calls, now_us - SPAN_US);
    history_forget_until(&budget->retries, now_us - SPAN_US);
    int64_t earned = (int64_t)((double)history_sum(&budget->calls) * settings->budget_ratio + 1e-9);
    if (history_sum(&budget->retries) >= settings->budget_bucket + earned) {
        return false;
    }
    history_add(&budget->retries, now_us, 1);
    return true;
}

void budget_free(struct budget *budget) {
    history_free(&budget->calls);
    history_free(&budget->retries);
}

const struct retrylab_strategy retry_budget_strategy = {
    .name = "retry-budget",
    .summary = "full-jitter, but in any 10 s retries are at most 100 plus 20% of the calls.",
    .source = "twitter/finagle at 0e26b576, RetryBudget.scala, with its defaults",
    .settings = {ADVISED_SETTINGS},
    RETRY_LOOP(&advised_rules),
};
