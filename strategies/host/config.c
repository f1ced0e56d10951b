#include "strategies/host/config.h"

#include "common/units.h"
#include "strategies/backoff.h"

#include <math.h>
#include <string.h>

enum { LONGEST_NAME = 200 };

static const char *const route_names[] = {"first",    "failover",   "round-robin",
                                          "weighted", "least-busy", NULL};

static bool check_strategy(void *target, struct error *error) {
    const struct strategy_config *config = target;
    if (config->shared && !cJSON_IsBool(config->shared)) {
        return fail(error, "shared: expected true or false");
    }
    return config->name || fail(error, "name: missing");
}

#define AT(member) offsetof(struct strategy_config, member)

static const struct field strategy_fields[] = {
    {"name", FIELD_TEXT, AT(name), .most = LONGEST_NAME, .help = "Any printable text."},
    {"extends", FIELD_TEXT, AT(extends), .most = LONGEST_NAME,
     .help = "The strategy whose rules and settings this one starts from."},
    {"wraps", FIELD_TEXT, AT(wraps), .most = LONGEST_NAME,
     .help = "Each attempt is a whole call to this strategy."},
    {"listed", FIELD_FLAG, AT(listed), "true",
     .help = "False for a part that others extend or wrap, with no row of its own."},
    {"shared", FIELD_JSON, AT(shared),
     .help = "All processes share the limiter's state, as they would through Redis.",
     .schema = "{\"type\": [\"boolean\"]}"},
    {"base", FIELD_DURATION, AT(settings.base_us), .help = "The first backoff, before jitter."},
    {"cap", FIELD_DURATION, AT(settings.cap_us), .help = "The longest backoff, before jitter."},
    {"jitter", FIELD_CHOICE, AT(settings.jitter), .choices = jitter_names,
     .help = "How a backoff is randomised."},
    {"max_attempts", FIELD_COUNT, AT(settings.max_attempts), .least = 1, .most = 1e6,
     .help = "Attempts, the first included."},
    {"max_elapsed", FIELD_DURATION, AT(settings.max_elapsed_us), .least = 1e-6,
     .help = "Gives up rather than wait past this long from the first attempt."},
    {"timeout", FIELD_DURATION, AT(settings.timeout_us), .least = 1e-6,
     .help = "For each request; 600 s by default."},
    {"concurrency", FIELD_COUNT, AT(settings.concurrency), .least = 1, .most = 1e9,
     .help = "Calls in flight at once in a process."},
    {"rpm", FIELD_COUNT, AT(settings.rpm), .least = 1, .most = 1e10,
     .help = "The request limit that paced is told."},
    {"tpm", FIELD_COUNT, AT(settings.tpm), .least = 1, .most = 1e10,
     .help = "The token limit that paced is told."},
    {"route", FIELD_CHOICE, AT(host.route), .choices = route_names,
     .help = "How a call picks among the endpoints."},
    {"weights", FIELD_JSON, AT(host.weights),
     .help = "For the weighted route: each endpoint's share, by its name.",
     .schema = "{\"type\": [\"object\"], \"additionalProperties\": {\"type\": \"number\", "
               "\"minimum\": 0}}"},
    {"cooldown", FIELD_DURATION, AT(host.cooldown_us),
     .help = "How long a process avoids an endpoint that failed."},
    {"hedge_after", FIELD_DURATION, AT(host.hedge_after_us), .least = 1e-6,
     .help = "With no first byte by then, one more attempt goes beside the first."},
    {"hedge_share", FIELD_NUMBER, AT(host.hedge_share), .least = 1e-6, .most = 1,
     .help = "The most hedges, as a share of the other attempts."},
    {"budget_ratio", FIELD_NUMBER, AT(host.budget_ratio), .most = 1000,
     .help = "A retry budget: the retries that each call earns."},
    {"budget_bucket", FIELD_COUNT, AT(host.budget_bucket), .least = 1, .most = 1e9,
     .help = "A retry budget: the retries allowed in any 10 s beyond those earned."},
    {"breaker_threshold", FIELD_COUNT, AT(host.breaker_threshold), .least = 1, .most = 1e9,
     .help = "A circuit breaker: the failures in a row that open it."},
    {"breaker_open", FIELD_DURATION, AT(host.breaker_open_us), .least = 1e-6,
     .help = "A circuit breaker: how long it stays open before a trial."},
    {0},
};

const struct shape strategy_shape = {strategy_fields, sizeof(struct strategy_config), "name",
                                     check_strategy};

/* The size of the field's value if the config gives one, or else 0. */
static size_t given_bytes(const struct field *field, const void *value) {
    switch (field->type) {
    case FIELD_CHOICE:
        return *(const int *)value >= 0 ? sizeof(int) : 0;
    case FIELD_NUMBER:
        return isnan(*(const double *)value) ? 0 : sizeof(double);
    case FIELD_JSON:
        return *(const void *const *)value ? sizeof(void *) : 0;
    default:
        return *(const int64_t *)value == UNSET ? 0 : sizeof(int64_t);
    }
}

/* Either setting of a guard turns it on, with a usual value for the other. */
static void complete_guards(const struct host_settings *given, struct host_settings *host) {
    if (!host->budget_bucket && (!isnan(given->budget_ratio) || given->budget_bucket != UNSET)) {
        host->budget_ratio = USUAL_BUDGET_RATIO;
        host->budget_bucket = USUAL_BUDGET_BUCKET;
    }
    if (!host->breaker_threshold &&
        (given->breaker_threshold != UNSET || given->breaker_open_us != UNSET)) {
        host->breaker_threshold = 5;
        host->breaker_open_us = 30 * SECOND_US;
    }
}

void strategy_config_apply(const struct strategy_config *config, struct retrylab_settings *settings,
                           struct host_settings *host) {
    complete_guards(&config->host, host);
    struct strategy_config merged = {.settings = *settings, .host = *host};
    for (const struct field *field = strategy_fields; field->name; field++) {
        const void *own = (const char *)config + field->offset;
        if (field->offset >= AT(settings)) {
            memcpy((char *)&merged + field->offset, own, given_bytes(field, own));
        }
    }
    *settings = merged.settings;
    *host = merged.host;
    if (config->shared) {
        settings->shared = cJSON_IsTrue(config->shared);
    }
    /* Otherwise a base above the inherited cap would silently do nothing. */
    if (config->settings.cap_us == UNSET) {
        settings->cap_us = larger(settings->cap_us, settings->base_us);
    }
}
