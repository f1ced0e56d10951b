/* A reply that the scenario asks for: by chance in `faults`, or in order in `script`. */
#pragma once

#include "common/fields.h"
#include "mockserver/dialects/exchange.h"

struct fault {
    int kind;
    int64_t status;
    const cJSON *headers;
    const cJSON *body;
    const char *message;
    int64_t retry_after_us;
    int64_t hold_us;
    int64_t after_tokens;
    bool clean;

    /* In `faults` only. */
    double rate;
    int64_t from_us;
    int64_t until_us;
    int64_t first;
    int64_t every;
    const char *model; /* patterns; NULL for any */
    const char *path;

    /* In `script` only. */
    int64_t times;

    /* Derived. */
    enum cause cause;
    bool stalls;
};

extern const struct shape fault_shape;
extern const struct shape scripted_reply_shape;

static inline bool fault_breaks_stream(const struct fault *fault) {
    return fault->stalls || fault->cause == CAUSE_STREAM_CUT || fault->cause == CAUSE_STREAM_ERROR;
}

static inline bool fault_is_selective(const struct fault *fault) {
    return fault->model || fault->path;
}

/* Whether the request has the fault's model and path. */
bool fault_selects(const struct fault *fault, const struct request *request);

/* A fault that breaks a stream leaves other requests alone. */
static inline bool fault_can_strike(const struct fault *fault, const struct request *request) {
    return request->stream || !fault_breaks_stream(fault);
}

static inline bool fault_applies(const struct fault *fault, const struct request *request,
                                 int64_t now_us) {
    return now_us >= fault->from_us && (fault->until_us == UNSET || now_us < fault->until_us) &&
           fault_can_strike(fault, request) &&
           (!fault_is_selective(fault) || fault_selects(fault, request));
}
