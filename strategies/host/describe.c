#include "strategies/host/describe.h"

#define AT(member) offsetof(struct strategy_config, member)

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
    for (const struct field *field = strategy_shape.fields; field->name; field++) {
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
