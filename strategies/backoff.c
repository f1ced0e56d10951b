#include "strategies/backoff.h"

#include "common/units.h"

const char *const jitter_names[] = {
    "none", "full", "equal", "decorrelated", "quarter", "double", "above-base", "fifth", NULL};

int64_t backoff_ceiling_us(const struct retrylab_settings *settings, int64_t retry_number) {
    int64_t doublings = smaller(retry_number, 62);
    if (settings->base_us > settings->cap_us >> doublings) {
        return settings->cap_us;
    }
    return settings->base_us << doublings;
}

int64_t uniform_us(const struct retrylab_call *call, int64_t least_us, int64_t most_us) {
    return least_us + (int64_t)(retrylab_uniform(call->random) * (double)(most_us - least_us));
}

int64_t backoff_us(const struct retrylab_call *call, int64_t last_us) {
    const struct retrylab_settings *settings = call->settings;
    int64_t ceiling_us = backoff_ceiling_us(settings, call->attempts - 1);
    switch (settings->jitter) {
    case RETRYLAB_JITTER_FULL:
        return uniform_us(call, 0, ceiling_us);
    case RETRYLAB_JITTER_EQUAL:
        return uniform_us(call, ceiling_us / 2, ceiling_us);
    case RETRYLAB_JITTER_DECORRELATED:
        return smaller(settings->cap_us,
                       uniform_us(call, settings->base_us, 3 * larger(last_us, settings->base_us)));
    case RETRYLAB_JITTER_QUARTER:
        return uniform_us(call, ceiling_us - ceiling_us / 4, ceiling_us);
    case RETRYLAB_JITTER_DOUBLE:
        return uniform_us(call, ceiling_us, 2 * ceiling_us);
    case RETRYLAB_JITTER_ABOVE_BASE:
        return uniform_us(call, smaller(settings->base_us, ceiling_us), ceiling_us);
    case RETRYLAB_JITTER_FIFTH:
        return uniform_us(call, ceiling_us - ceiling_us / 5, ceiling_us + ceiling_us / 5);
    default:
        return ceiling_us;
    }
}
