/* The keys of a scenario's `strategies`, and how they change a strategy's settings. */
#include "strategies/host/stack.h"

#include <math.h>
#include <string.h>

enum { LONGEST_NAME = 200 };

static const char *const jitter_names[] = {
    "none", "full", "equal", "decorrelated", "quarter", "double", "above-base", "fifth", NULL};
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

void layer_configure(struct layer *layer, const struct strategy_config *config) {
    struct strategy_config merged = {.settings = layer->settings, .host = layer->host};
    const struct host_settings *given = &config->host;
    /* Either setting of a guard turns it on, with a usual value for the other. */
    if (!merged.host.budget_bucket &&
        (!isnan(given->budget_ratio) || given->budget_bucket != UNSET)) {
        merged.host.budget_ratio = USUAL_BUDGET_RATIO;
        merged.host.budget_bucket = USUAL_BUDGET_BUCKET;
    }
    if (!merged.host.breaker_threshold &&
        (given->breaker_threshold != UNSET || given->breaker_open_us != UNSET)) {
        merged.host.breaker_threshold = USUAL_BREAKER_THRESHOLD;
        merged.host.breaker_open_us = USUAL_BREAKER_OPEN_US;
    }
    for (const struct field *field = strategy_fields; field->name; field++) {
        const void *own = (const char *)config + field->offset;
        if (field->offset >= AT(settings)) {
            memcpy((char *)&merged + field->offset, own, given_bytes(field, own));
        }
    }
    if (config->shared) {
        merged.settings.shared = cJSON_IsTrue(config->shared);
    }
    /* Otherwise a base above the inherited cap would silently do nothing. */
    if (config->settings.cap_us == UNSET) {
        merged.settings.cap_us = larger(merged.settings.cap_us, merged.settings.base_us);
    }
    layer->settings = merged.settings;
    layer->host = merged.host;
}

static bool is_meaningful(const struct layer *layer, size_t offset) {
    const struct retrylab_strategy *strategy = layer->strategy;
    const struct retrylab_settings *settings = &layer->settings;
    bool retries = strategy->retry && settings->max_attempts > 1;
    switch (offset) {
    case AT(shared):
        return strategy->process_size || layer->host.budget_bucket ||
               layer->host.breaker_threshold || settings->concurrency || settings->shared;
    case AT(settings.base_us):
    case AT(settings.max_elapsed_us):
        return retries;
    case AT(settings.cap_us):
    case AT(settings.jitter):
        return retries && settings->base_us;
    case AT(settings.rpm):
        return layer->traits.is_told_limits || settings->rpm;
    case AT(settings.tpm):
        return layer->traits.is_told_limits || settings->tpm;
    case AT(host.route):
    case AT(host.cooldown_us):
        return layer->host.route != ROUTE_FIRST;
    case AT(host.weights):
        return layer->host.weights;
    case AT(host.hedge_after_us):
    case AT(host.hedge_share):
        return layer->host.hedge_after_us;
    case AT(host.budget_ratio):
    case AT(host.budget_bucket):
        return layer->host.budget_bucket;
    case AT(host.breaker_threshold):
    case AT(host.breaker_open_us):
        return layer->host.breaker_threshold;
    default:
        return offset >= AT(settings);
    }
}

cJSON *layer_describe(const struct layer *layer) {
    cJSON *described = cJSON_CreateObject();
    struct strategy_config config = {.settings = layer->settings, .host = layer->host};
    if (!config.settings.timeout_us) {
        config.settings.timeout_us = DEFAULT_TIMEOUT_US;
    }
    for (const struct field *field = strategy_fields; field->name; field++) {
        const void *place = (const char *)&config + field->offset;
        if (!is_meaningful(layer, field->offset)) {
            continue;
        }
        if (field->offset == AT(shared)) {
            cJSON_AddBoolToObject(described, field->name, layer->settings.shared);
        } else if (field->type == FIELD_CHOICE) {
            cJSON_AddStringToObject(described, field->name, field->choices[*(const int *)place]);
        } else if (field->type == FIELD_JSON) {
            json_put(described, field->name, cJSON_Duplicate(layer->host.weights, true));
        } else if (field->type == FIELD_NUMBER) {
            double number = *(const double *)place;
            json_put(described, field->name,
                     number < field->least ? cJSON_CreateNull() : cJSON_CreateNumber(number));
        } else {
            int64_t value = *(const int64_t *)place;
            double number = field->type == FIELD_DURATION ? seconds_of(value) : (double)value;
            bool off = number < field->least || value == LONGEST_US;
            json_put(described, field->name, off ? cJSON_CreateNull() : cJSON_CreateNumber(number));
        }
    }
    return described;
}
