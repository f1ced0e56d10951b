/* The settings that answers are tried under, besides the scenario's own. */
#include "commands/study/study.h"
#include "mockserver/model/limit_set.h"

#include <stdio.h>
#include <string.h>

#define MAX_TOKENS_KEY "workload.max_tokens"

/* The default knows each reply's length, which no program does. This is what many ask for. */
enum { USUAL_MAX_TOKENS = 4096 };

/* Replies rarer than this may be cut short. */
#define RARE 1e-6

static void note_output(void *context, struct request *request, double weight) {
    int64_t *max_tokens = context;
    while (weight > RARE && *max_tokens < request->output_tokens) {
        *max_tokens *= 2;
    }
}

static bool reserves_max_tokens(const struct endpoint *endpoint, const struct workload *workload) {
    struct request least = {.input_tokens = 1, .output_tokens = 1, .max_tokens = 1};
    endpoint_address(endpoint, workload, &least);
    struct request usual = least;
    usual.max_tokens = USUAL_MAX_TOKENS;
    bool reserves = false;
    for (enum limit limit = 0; limit < LIMIT_SLICE; limit++) {
        reserves |= endpoint_limits(endpoint, workload)->size[limit] != UNSET &&
                    limit_reservation(limit, &usual) != limit_reservation(limit, &least);
    }
    return reserves;
}

static bool lacks_max_tokens(const struct workload *workload) {
    return workload->max_tokens == UNSET && !(workload->trace && workload->trace->rows->max_tokens);
}

static struct unknown *add_unknown(struct unknowns *unknowns, const char *key, const char *value) {
    struct unknown *unknown = &unknowns->of[unknowns->count++];
    *unknown = (struct unknown){key, .changes = cJSON_CreateObject()};
    snprintf(unknown->value, sizeof unknown->value, "%s", value);
    return unknown;
}

/* What some class meets at some endpoint. */
struct limits_met {
    bool any;
    bool on_failures;   /* which the user has not said that they count */
    int64_t max_tokens; /* to try, if a limit reserves it */
};

static struct limits_met limits_met(const struct scenario *scenario) {
    struct limits_met met = {0};
    for (size_t i = 0; i < scenario->endpoints.count * scenario->classes.count; i++) {
        const struct endpoint *endpoint = endpoint_at(scenario, i / scenario->classes.count);
        const struct workload *workload =
            &class_at(scenario, i % scenario->classes.count)->workload;
        const struct limits_config *limits = endpoint_limits(endpoint, workload);
        met.any |= limits_any(limits);
        met.on_failures |= !endpoint->count_failed_given &&
                           (limits->size[LIMIT_RPM] != UNSET || limits->size[LIMIT_RPD] != UNSET);
        if (lacks_max_tokens(workload) && reserves_max_tokens(endpoint, workload)) {
            met.max_tokens = larger(met.max_tokens, USUAL_MAX_TOKENS);
            workload_sample(workload, note_output, &met.max_tokens);
        }
    }
    return met;
}

static void add_windows(const struct scenario *scenario, bool has_limit,
                        struct unknowns *unknowns) {
    int own = endpoint_at(scenario, 0)->server.window;
    for (size_t i = 0; i < scenario->endpoints.count; i++) {
        own = endpoint_at(scenario, i)->server.window == own ? own : -1;
        unknowns->is_window_given &= endpoint_at(scenario, i)->server.window_given;
    }
    unknowns->own_window = own < 0 ? "mixed" : window_names[own];
    for (int window = 0; has_limit && window < WINDOW_COUNT; window++) {
        if (window != own) {
            struct unknown *unknown = add_unknown(unknowns, "server.window", window_names[window]);
            unknown->is_window = true;
            unknown->is_given = unknowns->is_window_given;
            change_add(unknown->changes, unknown->value, "endpoints.*.server.window");
        }
    }
}

struct unknowns unknowns_of(const struct scenario *scenario) {
    struct unknowns unknowns = {.is_window_given = true};
    struct limits_met met = limits_met(scenario);
    add_windows(scenario, met.any, &unknowns);
    if (met.max_tokens) {
        char digits[16];
        snprintf(digits, sizeof digits, "%d", (int)smaller(met.max_tokens, MOST_TOKENS));
        struct unknown *unknown = add_unknown(&unknowns, MAX_TOKENS_KEY, digits);
        for (size_t i = 0; i < scenario->classes.count; i++) {
            if (lacks_max_tokens(&class_at(scenario, i)->workload)) {
                change_add(unknown->changes, digits, "%s%s", class_at(scenario, i)->place.prefix,
                           unknown->key);
            }
        }
    }
    if (met.on_failures) {
        struct unknown *unknown = add_unknown(&unknowns, "server.count_failed", "false");
        for (size_t i = 0; i < scenario->endpoints.count; i++) {
            if (!endpoint_at(scenario, i)->count_failed_given) {
                change_add(unknown->changes, "false", "%s%s",
                           endpoint_at(scenario, i)->place.prefix, unknown->key);
            }
        }
    }
    return unknowns;
}

void unknowns_cross(struct unknowns *unknowns) {
    const struct unknown *end = unknowns->of + unknowns->count;
    const struct unknown *size = unknowns->of;
    while (size < end && strcmp(size->key, MAX_TOKENS_KEY) != 0) {
        size++;
    }
    for (const struct unknown *window = unknowns->of;
         size < end && window->is_window && !window->is_given; window++) {
        struct unknown *both = &unknowns->of[unknowns->count++];
        *both = *size;
        both->is_crossed = true;
        both->changes = changes_joined(size->changes, window->changes);
    }
}

void unknowns_free(struct unknowns *unknowns) {
    for (size_t i = 0; i < unknowns->count; i++) {
        cJSON_Delete(unknowns->of[i].changes);
    }
}

cJSON *unknown_add(const struct unknown *unknown, cJSON *owner) {
    cJSON *entry = json_add_to(owner, "unknowns");
    cJSON_AddStringToObject(entry, "key", unknown->key);
    json_put(entry, "setting",
             unknown->is_window ? cJSON_CreateString(unknown->value) : cJSON_Parse(unknown->value));
    cJSON_AddBoolToObject(entry, "given", unknown->is_given);
    if (unknown->is_window) {
        cJSON_AddStringToObject(entry, "window", unknown->value);
    }
    return entry;
}

void unknowns_copy_windows(const cJSON *unknowns, cJSON *owner) {
    cJSON *windows = json_get(cJSON_GetArrayItem(unknowns, 0), "window")
                         ? cJSON_AddArrayToObject(owner, "windows")
                         : NULL;
    const cJSON *entry;
    cJSON_ArrayForEach (entry, unknowns) {
        if (json_get(entry, "window")) {
            cJSON *copy = cJSON_Duplicate(entry, true);
            cJSON_DeleteItemFromObjectCaseSensitive(copy, "strategies");
            cJSON_AddItemToArray(windows, copy);
        }
    }
}
