#include "strategies/failure.h"

static unsigned failure_of_429(enum retrylab_code code) {
    if (code == RETRYLAB_QUOTA) {
        return FAILURE_QUOTA;
    }
    return code == RETRYLAB_TOO_LARGE ? FAILURE_TOO_LARGE : FAILURE_LIMIT;
}

unsigned failure_of(const struct retrylab_reply *reply) {
    if (retrylab_succeeded(reply)) {
        return 0;
    }
    switch (reply->status) {
    case 0:
        return reply->ending == RETRYLAB_NOT_SENT ? FAILURE_NOT_SENT : FAILURE_CONNECTION;
    case 200:
        return reply->output_tokens ? FAILURE_STREAM_BEGUN : FAILURE_STREAM_EMPTY;
    case 408:
        return FAILURE_408;
    case 409:
        return FAILURE_409;
    case 429:
        return failure_of_429(reply->code);
    case 500:
    case 502:
    case 503:
    case 504:
        return FAILURE_SERVER;
    case 529:
        return FAILURE_529;
    default:
        if (reply->status >= 400 && reply->status <= 407) {
            return FAILURE_400_TO_407;
        }
        return reply->status > 500 ? FAILURE_OTHER_5XX : FAILURE_OTHER_STATUS;
    }
}
