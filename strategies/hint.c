#include "strategies/hint.h"

bool hint_find(const struct retrylab_reply *reply, unsigned forms, int64_t *hint_us) {
    bool skips_ms = (forms & SKIPS_ZERO_MS) && !reply->retry_after_ms_us && reply->retry_after;
    if (reply->has_retry_after_ms && (forms & READS_MS) && !skips_ms) {
        *hint_us = reply->retry_after_ms_us;
        return true;
    }
    if (reply->retry_after == RETRYLAB_DATE) {
        *hint_us = reply->retry_after_us + (forms & READS_DATE_BY_SERVER ? reply->date_lag_us : 0);
        return forms & (READS_DATE_BY_OWN_CLOCK | READS_DATE_BY_SERVER);
    }
    *hint_us = reply->retry_after_us;
    if (reply->retry_after == RETRYLAB_UNREADABLE) {
        return forms & (*hint_us ? READS_LEADING_NUMBER : READS_NONSENSE_AS_ZERO);
    }
    return reply->retry_after == RETRYLAB_SECONDS && (forms & READS_SECONDS);
}
