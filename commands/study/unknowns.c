/* The settings that answers are tried under, besides the scenario's own. */
#include "commands/study/study.h"
#include "mockserver/model/limit_set.h"

#include <stdio.h>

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
    bool has_limit = false;
    bool may_count_failed = false; /* a limit on requests, of which the user has not said so */
    int64_t max_tokens = 0;        /* to try, if a limit reserves it */
    for (size_t i = 0; i < scenario->endpoints.count * scenario->classes.count; i++) {
        const struct endpoint *endpoint = endpoint_at(scenario, i / scenario->classes.count);
        const struct workload *workload =
            &class_at(scenario, i % scenario->classes.count)->workload;
        const struct limits_config *limits = endpoint_limits(endpoint, workload);
        has_limit |= limits_any(limits);
        may_count_failed |= !endpoint->count_failed_given &&
                            (limits->size[LIMIT_RPM] != UNSET || limits->size[LIMIT_RPD] != UNSET);
        if (lacks_max_tokens(workload) && reserves_max_tokens(endpoint, workload)) {
            max_tokens = larger(max_tokens, USUAL_MAX_TOKENS);
            workload_sample(workload, note_output, &max_tokens);
        }
    }
    struct unknowns unknowns = {.is_window_given = true};
    add_windows(scenario, has_limit, &unknowns);
    size_t open_windows = unknowns.is_window_given ? 0 : unknowns.count;
    struct unknown *size = NULL;
    if (max_tokens) {
        size = add_unknown(&unknowns, "workload.max_tokens", "");
        size->compounds = open_windows > 0;
        snprintf(size->value, sizeof size->value, "%d", (int)smaller(max_tokens, MOST_TOKENS));
        for (size_t i = 0; i < scenario->classes.count; i++) {
            const struct traffic_class *class = class_at(scenario, i);
            if (lacks_max_tokens(&class->workload)) {
                change_add(size->changes, size->value, "%s%s", class->place.prefix, size->key);
            }
        }
    }
    if (may_count_failed) {
        struct unknown *unknown = add_unknown(&unknowns, "server.count_failed", "false");
        for (size_t i = 0; i < scenario->endpoints.count; i++) {
            const struct endpoint *endpoint = endpoint_at(scenario, i);
            if (!endpoint->count_failed_given) {
                change_add(unknown->changes, "false", "%s%s", endpoint->place.prefix, unknown->key);
            }
        }
    }
    unknowns.crossed_count = unknowns.count;
    for (size_t i = 0; size && i < open_windows; i++) {
        unknowns.of[unknowns.crossed_count++].changes =
            changes_joined(size->changes, unknowns.of[i].changes);
    }
    return unknowns;
}

void unknowns_free(struct unknowns *unknowns) {
    for (size_t i = 0; i < unknowns->crossed_count; i++) {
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
    const cJSON *entry = cJSON_GetArrayItem(unknowns, 0);
    for (; json_get(entry, "window"); entry = entry->next) { /* they come first */
        cJSON *copy = json_append(owner, "windows", cJSON_Duplicate(entry, true));
        cJSON_DeleteItemFromObjectCaseSensitive(copy, "strategies");
    }
}
