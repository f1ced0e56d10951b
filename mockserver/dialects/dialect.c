#include "mockserver/dialects/dialect.h"

#include "common/random.h"

const char *const window_names[WINDOW_COUNT + 1] = {"bucket", "sliding", "fixed", NULL};
const struct counting token_bucket = {WINDOW_BUCKET, UNSET, true};
const struct counting fixed_windows = {WINDOW_FIXED, UNSET, true};
const struct rate_headers no_rate_headers = {0};

int64_t charge_input_and_output(const struct request *request) {
    return request->input_tokens + request->output_tokens;
}

int64_t charge_input_and_max_tokens(const struct request *request) {
    return request->input_tokens + request->max_tokens;
}

int dialect_status(const struct request *request, enum cause cause) {
    int own = request->dialect->statuses[cause];
    /* A stream has an event for failing under a 200, which is CAUSE_STREAM_ERROR. */
    return own && !(own == 200 && request->stream) ? own : cause_status(cause);
}

const struct dialect *dialect_named(const char *name) {
    int index = index_of(name, dialect_names);
    return index < 0 ? NULL : dialects[index];
}

void dialect_write_request_id(const struct request *request, struct text *out) {
    char digits[32];
    uint64_t random = random_derive(request->job, request->attempt);
    uint64_t bits = 0;
    for (size_t i = 0; i < sizeof digits; i++, bits >>= 4) {
        bits = i % 16 ? bits : retrylab_random(&random);
        digits[i] = "0123456789abcdef"[bits & 15];
    }
    text_add(out, "req_");
    text_add_bytes(out, digits, request->dialect->request_id_digits);
}
