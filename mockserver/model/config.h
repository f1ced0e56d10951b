/* The `server` part of a scenario. docs/scenarios.md has the rule behind each key. */
#pragma once

#include "mockserver/dialects/dialect.h"
#include "mockserver/model/fault.h"

enum { MOST_REPLY_TOKENS = 100000 };

enum hint_form { HINT_SECONDS, HINT_DATE, HINT_MS, HINT_NONE };

struct limits_config {
    const char *model; /* in `models` only */
    int64_t size[LIMIT_SLICE];
    int64_t burst;
    bool starts_spent[LIMIT_SLICE]; /* for a run that shows the long run */
};

struct ramp_config {
    int64_t floor_rpm; /* UNSET: off */
    double growth;
};

struct quota_config {
    int64_t requests;
    int64_t tokens;
    int64_t restore_at_us;
    int code;
};

struct latency_config {
    int64_t median_us;
    int64_t p99_us;
    int64_t per_token_us;
    int64_t per_input_token_us;
    double at_capacity;
};

enum queue_order { ORDER_FIFO, ORDER_LIFO };

struct queue_config {
    int64_t size;
    int order; /* below 0 without a queue */
    bool cancel;
};

/* What a real client is told when its request matches. */
struct set_reply {
    const char *contains;
    const char *model;
    const char *text;
    const char *refusal;
    const char *tool;
    const cJSON *arguments;
};

struct server_config {
    int dialect_index; /* in the registry */
    const struct dialect *dialect;
    struct limits_config limits;
    struct list models; /* of struct limits_config */
    int window;
    bool window_given; /* or else it is the dialect's own */
    bool estimated;
    int64_t phase_us;
    int64_t enforce_per_us;
    int64_t output_rate;
    struct charging charging; /* its rate is derived */
    bool count_failed;
    int hint_form;
    bool rate_headers;
    bool ietf_headers;
    struct ramp_config slow_down;
    struct quota_config quota;
    int64_t capacity;
    struct queue_config queue;
    struct latency_config latency;
    int64_t reject_latency_us;
    int64_t reply_tokens;
    const char *reply_text;
    struct list replies; /* of struct set_reply */
    int64_t tool_rounds;
    const char *allow_origin;
    const cJSON *paths;
    struct list faults; /* of struct fault */
    struct list script; /* of struct fault */
};

extern const struct shape server_shape;
extern const char *const quota_codes[];

static inline bool server_has_queue(const struct server_config *config) {
    return config->queue.order >= 0;
}

/* The dialect's way of counting, with what the scenario says in its place. */
struct counting server_counting(const struct server_config *config, const struct dialect *dialect);

/* 0 for the server's own limits, or 1 + the index in `models`. */
size_t server_limits_index(const struct server_config *config, const char *model);
const struct limits_config *server_limits_at(const struct server_config *config, size_t index);

bool limits_any(const struct limits_config *limits);
