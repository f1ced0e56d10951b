#include "sim/scenario/overrides.h"

#include "common/file.h"
#include "common/strings.h"
#include "sim/scenario/scenario.h"
#include "strategies/registry.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

#define MOST_SCENARIO_BYTES (4 * MIB)
#define RULE_NO_LOSS "success_rate>=1"

static void rebase_trace(cJSON *workload, const char *scenario_path) {
    cJSON *trace = json_get(workload, "trace");
    cJSON *path = cJSON_IsObject(trace) ? json_get(trace, "path") : trace;
    const char *slash = strrchr(scenario_path, '/');
    if (slash && path && cJSON_IsString(path) && *path->valuestring && *path->valuestring != '/') {
        struct text rebased = {0};
        text_printf(&rebased, "%.*s/%s", (int)(slash - scenario_path), scenario_path,
                    path->valuestring);
        cJSON_SetValuestring(path, rebased.data);
        text_free(&rebased);
    }
}

cJSON *scenario_json_from_file(const char *path, struct error *error) {
    cJSON *json = json_read_file(path, MOST_SCENARIO_BYTES, error);
    if (json && !cJSON_IsObject(json)) {
        error_set(error, "%s: expected an object in { }", path);
        cJSON_Delete(json);
        return NULL;
    }
    rebase_trace(json_get(json, "workload"), path);
    const cJSON *class;
    cJSON_ArrayForEach (class, json_get(json, "classes")) {
        rebase_trace(json_get(class, "workload"), path);
    }
    return json;
}

static cJSON *list_at(cJSON *json, const char *key, const char *otherwise) {
    if (!json_get(json, key) || cJSON_IsNull(json_get(json, key))) {
        json_put(json, key, cJSON_Parse(otherwise));
    }
    return cJSON_IsArray(json_get(json, key)) ? json_get(json, key) : NULL;
}

static const char *name_of(const cJSON *strategy) {
    return cJSON_IsString(strategy) ? strategy->valuestring : json_string(strategy, "name", "");
}

static cJSON *find_strategy(const cJSON *strategies, const char *name) {
    cJSON *strategy;
    cJSON_ArrayForEach (strategy, strategies) {
        if (strcmp(name_of(strategy), name) == 0) {
            return strategy;
        }
    }
    return NULL;
}

static bool set_in(const struct shape *shape, cJSON *object, const char *key, const char *value,
                   struct error *error) {
    cJSON *parsed = json_parse(value, strlen(value), error);
    if (!parsed && (*value == '{' || *value == '[')) {
        return false;
    }
    bool is_number = cJSON_IsNumber(parsed);
    const struct field *field =
        fields_set(shape, object, key, parsed ? parsed : cJSON_CreateString(value), error);
    if (field && is_number && (field->type == FIELD_TEXT || field->shape == &trace_shape)) {
        fields_set(shape, object, key, cJSON_CreateString(value), error);
    }
    return field;
}

static bool no_such_strategy(const cJSON *strategies, const char *name, struct error *error) {
    const char *names[MOST_STRATEGIES + 1] = {0};
    size_t count = 0;
    const cJSON *strategy;
    cJSON_ArrayForEach (strategy, strategies) {
        if (count < MOST_STRATEGIES) {
            names[count++] = name_of(strategy);
        }
    }
    error_set(error, "\"%.200s\" is not among the strategies run (-s adds one)", name);
    error_suggest(error, name, names);
    return false;
}

/* `jobs` and `duration` both say how long a load is, so the one that is set last holds. */
static void unset_rival(cJSON *json, const char *key, const char *own, const char *rival) {
    if (ends_with(key, own)) {
        struct text path = {0};
        struct error reported_for_key;
        text_printf(&path, "%.*s%s", (int)(strlen(key) - strlen(own)), key, rival);
        set_in(&scenario_shape, json, path.data, "null", &reported_for_key);
        text_free(&path);
    }
}

/* `path` is NAME.KEY, where NAME may be * for all. */
static bool set_in_endpoints(cJSON *json, const char *path, const char *value,
                             struct error *error) {
    size_t length = strcspn(path, ".");
    struct text names = {0};
    bool is_found = false;
    bool valid = true;
    cJSON *endpoint;
    cJSON_ArrayForEach (endpoint, json_get(json, "endpoints")) {
        const char *name = json_string(endpoint, "name", "");
        text_printf(&names, "%s%s", names.length ? ", " : "", name);
        if (starts_with(path, "*.") || (strlen(name) == length && starts_with(path, name))) {
            is_found = true;
            valid = valid && (path[length] || fail(error, "expected endpoints.NAME.KEY")) &&
                    set_in(&endpoint_shape, endpoint, path + length + 1, value, error);
        }
    }
    if (!is_found) {
        valid = fail(error, "there is no endpoint \"%.*s\"; the scenario has %s", (int)length, path,
                     names.length ? names.data : "none");
    }
    text_free(&names);
    return valid;
}

/* The other endpoints keep the weights that the strategy has or inherits, or else get 1. */
static void set_weight(cJSON *json, cJSON *strategy, const char *name, const char *value) {
    const cJSON *owner = strategy;
    for (int i = 0; i < MOST_STRATEGIES && owner && !cJSON_IsObject(json_get(owner, "weights"));
         i++) {
        owner = find_strategy(json_get(json, "strategies"), json_string(owner, "extends", ""));
    }
    cJSON *weights = cJSON_Duplicate(json_get(owner, "weights"), true);
    if (!cJSON_IsObject(weights)) {
        cJSON_Delete(weights);
        weights = cJSON_CreateObject();
        const cJSON *endpoint;
        cJSON_ArrayForEach (endpoint, json_get(json, "endpoints")) {
            json_put(weights, json_string(endpoint, "name", ""), cJSON_CreateNumber(1));
        }
    }
    cJSON *weight = json_parse(value, strlen(value), &(struct error){0});
    json_put(weights, name, weight ? weight : cJSON_CreateString(value));
    json_put(strategy, "weights", weights);
}

size_t key_strategy_length(const char *key) {
    const char *name = key + strlen("strategies.");
    const char *dot = starts_with(key, "strategies.") ? strrchr(name, '.') : NULL;
    const char *weights = dot ? strstr(name, ".weights.") : NULL;
    return dot ? (size_t)((weights ? weights : dot) - name) : 0;
}

bool override_key(cJSON *json, const char *key, const char *value, struct error *error) {
    if (starts_with(key, "endpoints.") && !isdigit((unsigned char)key[strlen("endpoints.")])) {
        return set_in_endpoints(json, key + strlen("endpoints."), value, error);
    }
    if (starts_with(key, "server.") && cJSON_GetArraySize(json_get(json, "endpoints"))) {
        return fail(error,
                    "each of the scenario's endpoints has its own server; name one, as in "
                    "endpoints.%s.%.80s",
                    json_string(json_get(json, "endpoints")->child, "name", "NAME"), key);
    }
    if (!starts_with(key, "strategies.")) {
        if (strcmp(value, "null") != 0) {
            unset_rival(json, key, "workload.jobs", "workload.duration");
            unset_rival(json, key, "workload.duration", "workload.jobs");
        }
        return set_in(&scenario_shape, json, key, value, error);
    }
    const char *name_start = key + strlen("strategies.");
    const char *dot = name_start + key_strategy_length(key);
    if (dot == name_start) {
        return fail(error, "expected strategies.NAME.KEY");
    }
    struct text name = {0};
    text_add_bytes(&name, name_start, (size_t)(dot - name_start));
    cJSON *strategies = list_at(json, "strategies", DEFAULT_STRATEGIES);
    cJSON *strategy = find_strategy(strategies, name.data);
    bool found = strategy || no_such_strategy(strategies, name.data, error);
    text_free(&name);
    if (!found) {
        return false;
    }
    fields_expand(&strategy_shape, strategies, &strategy);
    if (starts_with(dot, ".weights.")) {
        set_weight(json, strategy, dot + strlen(".weights."), value);
        return true;
    }
    return set_in(&strategy_shape, strategy, dot + 1, value, error);
}

static bool names_one_of(const struct rule *rule, const cJSON *strategies) {
    const cJSON *strategy;
    cJSON_ArrayForEach (strategy, strategies) {
        if (rule->strategy_length && rule_covers(rule, name_of(strategy))) {
            return true;
        }
    }
    return false;
}

static void drop_rules_about(cJSON *json, const cJSON *strategies) {
    cJSON *rules = list_at(json, "expect", "[]");
    for (cJSON *text = rules ? rules->child : NULL, *next; text; text = next) {
        next = text->next;
        struct rule rule;
        struct error reported_later;
        if (cJSON_IsString(text) && rule_parse(text->valuestring, &rule, &reported_later) &&
            names_one_of(&rule, strategies)) {
            cJSON_Delete(cJSON_DetachItemViaPointer(rules, text));
        }
    }
}

void override_strategies(cJSON *json, const char *const *names, size_t count) {
    cJSON *offered = list_at(json, "strategies", DEFAULT_STRATEGIES);
    if (cJSON_GetArraySize(offered) > MOST_STRATEGIES) {
        return; /* for scenario_read to refuse, as matching so many to the rules can take minutes */
    }
    cJSON *chosen = cJSON_CreateArray();
    for (size_t i = 0; i < count; i++) {
        cJSON *own = cJSON_DetachItemViaPointer(offered, find_strategy(offered, names[i]));
        cJSON_DeleteItemFromObjectCaseSensitive(cJSON_IsObject(own) ? own : NULL, "listed");
        cJSON_AddItemToArray(chosen, own ? own : cJSON_CreateString(names[i]));
    }
    drop_rules_about(json, offered);
    const cJSON *other;
    cJSON_ArrayForEach (other, offered) {
        if (cJSON_IsObject(other)) { /* a chosen one may extend or wrap it */
            cJSON *part = cJSON_Duplicate(other, true);
            json_put(part, "listed", cJSON_CreateFalse());
            cJSON_AddItemToArray(chosen, part);
        }
    }
    json_put(json, "strategies", chosen);
}

void override_default_strategies(cJSON *json, const char *strategies) {
    if (json_get(json, "strategies")) {
        return;
    }
    cJSON *listed = list_at(json, "strategies", strategies);
    const struct retrylab_strategy *strategy;
    for (size_t i = 0; (strategy = registry_at(i)); i++) {
        if (!registry_is_built_in(strategy)) {
            cJSON_AddItemToArray(listed, cJSON_CreateString(strategy->name));
        }
    }
}

void override_add_rule(cJSON *json, const char *rule) {
    cJSON *rules = list_at(json, "expect", "[]");
    if (rules) {
        cJSON_AddItemToArray(rules, cJSON_CreateString(rule));
    }
}

bool override_forbid_losses(cJSON *json, const struct scenario *scenario) {
    struct strings rules = {0};
    for (size_t index = 0; index < arm_count(scenario); index++) {
        struct scenario arm = arm_alone(scenario, index);
        for (size_t i = 0; arm_has_rule(&arm) && i < arm.row_count; i++) {
            if (isnan(row_least_success(&arm, &arm.rows[i]))) {
                strings_add(&rules, "%s:" RULE_NO_LOSS, arm.rows[i].name);
            }
        }
    }
    size_t count = rules.count;
    for (size_t i = 0; i < (count == scenario->row_count ? 1 : count); i++) {
        override_add_rule(json, count == scenario->row_count ? RULE_NO_LOSS : rules.items[i]);
    }
    strings_free(&rules);
    return count > 0;
}
