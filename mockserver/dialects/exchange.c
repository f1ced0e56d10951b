#include "mockserver/dialects/exchange.h"

#include "mockserver/dialects/dialect.h"

int64_t request_output_rate(const struct request *request) {
    if (request->charging.output_rate || !request->dialect->output_rate) {
        return request->charging.output_rate;
    }
    return request->dialect->output_rate(request->model);
}

bool request_pays_as_produced(const struct request *request) {
    return request->dialect->counts_output_as_produced && !request->charging.output_rate;
}

static int64_t counted_input(const struct request *request) {
    bool is_free = request->dialect->cache_reads_are_free || request->charging.provisioned;
    return request->input_tokens + (is_free ? 0 : request->cached_tokens);
}

int64_t request_charge(const struct request *request) {
    int64_t rate = request_output_rate(request);
    if (rate) {
        return counted_input(request) + rate * request->output_tokens;
    }
    if (!request->cached_tokens) {
        return request->dialect->charge(request);
    }
    struct request counted = *request;
    counted.input_tokens = counted_input(request);
    return request->dialect->charge(&counted);
}

int64_t request_reservation(const struct request *request) {
    int64_t rate = request_output_rate(request);
    if (rate) {
        return counted_input(request) +
               (request->charging.provisioned ? rate : 1) * request->max_tokens;
    }
    return request_pays_as_produced(request) ? counted_input(request) : request_charge(request);
}

const char *const cause_names[CAUSE_COUNT + 1] = {
    [CAUSE_OK] = "ok",
    [CAUSE_RATE_LIMIT] = "rate_limit",
    [CAUSE_SLOW_DOWN] = "slow_down",
    [CAUSE_QUOTA] = "quota",
    [CAUSE_TOO_LARGE] = "too_large",
    [CAUSE_400] = "400",
    [CAUSE_401] = "401",
    [CAUSE_500] = "500",
    [CAUSE_502] = "502",
    [CAUSE_503] = "503",
    [CAUSE_504] = "504",
    [CAUSE_529] = "529",
    [CAUSE_OTHER_STATUS] = "other_status",
    [CAUSE_RESET] = "reset",
    [CAUSE_TIMEOUT] = "timeout",
    [CAUSE_STREAM_CUT] = "stream_cut",
    [CAUSE_STREAM_ERROR] = "stream_error",
    [CAUSE_NOT_SENT] = "not_sent",
};

static const int statuses[CAUSE_COUNT] = {
    [CAUSE_OK] = 200,         [CAUSE_RATE_LIMIT] = 429,   [CAUSE_SLOW_DOWN] = 429,
    [CAUSE_QUOTA] = 429,      [CAUSE_TOO_LARGE] = 429,    [CAUSE_400] = 400,
    [CAUSE_401] = 401,        [CAUSE_500] = 500,          [CAUSE_502] = 502,
    [CAUSE_503] = 503,        [CAUSE_504] = 504,          [CAUSE_529] = 529,
    [CAUSE_STREAM_CUT] = 200, [CAUSE_STREAM_ERROR] = 200,
};

int cause_status(enum cause cause) {
    return statuses[cause];
}

enum cause cause_of_status(int status) {
    if (status >= 200 && status < 300) {
        return CAUSE_OK;
    }
    for (enum cause cause = CAUSE_RATE_LIMIT; cause < CAUSE_OTHER_STATUS; cause++) {
        if (statuses[cause] == status) {
            return cause;
        }
    }
    return CAUSE_OTHER_STATUS;
}

enum cause cause_of_reply(const struct retrylab_reply *reply) {
    static const enum cause by_ending[] = {
        [RETRYLAB_RESET] = CAUSE_RESET,           [RETRYLAB_TIMED_OUT] = CAUSE_TIMEOUT,
        [RETRYLAB_STREAM_CUT] = CAUSE_STREAM_CUT, [RETRYLAB_STREAM_ERROR] = CAUSE_STREAM_ERROR,
        [RETRYLAB_NOT_SENT] = CAUSE_NOT_SENT,
    };
    static const enum cause by_code[] = {
        [RETRYLAB_NO_CODE] = CAUSE_RATE_LIMIT,
        [RETRYLAB_REQUEST_LIMIT] = CAUSE_RATE_LIMIT,
        [RETRYLAB_TOKEN_LIMIT] = CAUSE_RATE_LIMIT,
        [RETRYLAB_SLOW_DOWN] = CAUSE_SLOW_DOWN,
        [RETRYLAB_QUOTA] = CAUSE_QUOTA,
        [RETRYLAB_TOO_LARGE] = CAUSE_TOO_LARGE,
    };
    if (reply->ending != RETRYLAB_COMPLETE) {
        return by_ending[reply->ending];
    }
    return reply->status == 429 || reply->code ? by_code[reply->code]
                                               : cause_of_status(reply->status);
}
