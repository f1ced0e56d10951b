#include "sim/scenario/overrides.h"

#include "common/file.h"
#include "common/memory.h"
#include "sim/scenario/scenario.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

#define MOST_SCENARIO_BYTES (4 * MIB)
#define RULE_NO_LOSS "success_rate>=1"

static void rebase_trace(cJSON *workload, const char *scenario_path) {
    cJSON *trace = json_get(workload, "trace");
    cJSON *owner = cJSON_IsObject(trace) ? trace : workload;
    const char *key = cJSON_IsObject(trace) ? "path" : "trace";
    const char *path = json_string(owner, key, "");
    const char *slash = strrchr(scenario_path, '/');
    if (slash && *path && *path != '/') {
        json_put(owner, key,
                 json_printf("%.*s/%s", (int)(slash - scenario_path), scenario_path, path));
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
    int64_t count = smaller(cJSON_GetArraySize(strategies), MOST_STRATEGIES);
    for (int i = 0; i < count; i++) {
        names[i] = name_of(cJSON_GetArrayItem(strategies, i));
    }
    error_set(error, "\"%.200s\" is not among the strategies run (-s adds one)", name);
    error_suggest(error, name, names);
    return false;
}

/* `jobs` and `duration` both say how long a load is, so the one that is set last holds. */
static bool set_key(const struct shape *shape, cJSON *owner, const char *key, const char *value,
                    struct error *error) {
    static const char *const rivals[] = {"workload.jobs", "workload.duration"};
    for (size_t i = 0; i < 2 && strcmp(value, "null") != 0; i++) {
        if (ends_with(key, rivals[i])) {
            char path[320];
            snprintf(path, sizeof path, "%.*s%s", (int)(strlen(key) - strlen(rivals[i])), key,
                     rivals[!i]);
            set_in(shape, owner, path, "null", error);
        }
    }
    return set_in(shape, owner, key, value, error);
}

/* A list, and the key that stands for a list of one. */
static const struct list_key {
    const char *list;
    const char *lone;
    const char *noun;
    const struct shape *shape;
} PARTS[] = {{"endpoints", "server.", "endpoint", &endpoint_shape},
             {"classes", "workload.", "class", &class_shape}};

/* `path` is NAME.KEY, where NAME may be * for all. */
static bool set_in_part(const struct list_key *part, cJSON *json, const char *path,
                        const char *value, struct error *error) {
    bool is_for_all = starts_with(path, "*.");
    if (is_for_all && !cJSON_GetArraySize(json_get(json, part->list))) {
        return starts_with(path + 2, part->lone)
                   ? set_key(&scenario_shape, json, path + 2, value, error)
                   : strcmp(value, "null") == 0 ||
                         fail(error, "the scenario has no `%s`", part->list);
    }
    struct text names = {0};
    bool is_found = false;
    bool valid = true;
    cJSON *item;
    cJSON_ArrayForEach (item, json_get(json, part->list)) {
        const char *name = is_for_all ? "*" : json_string(item, "name", "");
        const char *rest = starts_with(path, name) ? path + strlen(name) : "?";
        text_printf(&names, "%s%s", names.length ? ", " : "", name);
        if ((is_for_all || !is_found) && strchr(".", *rest)) {
            is_found = true;
            valid = valid && (*rest || fail(error, "expected %s.NAME.KEY", part->list)) &&
                    set_key(part->shape, item, rest + 1, value, error);
        }
    }
    if (!is_found && isdigit((unsigned char)*path)) {
        text_clear(&names);
        text_printf(&names, "%s.%s", part->list, path);
        valid = set_key(&scenario_shape, json, names.data, value, error);
    } else if (!is_found) {
        valid = fail(error, "there is no %s \"%.*s\"; the scenario has %s", part->noun,
                     (int)strcspn(path, "."), path, names.length ? names.data : "none");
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

static bool set_in_strategy(cJSON *json, const char *key, const char *value, struct error *error) {
    const char *name_start = key + strlen("strategies.");
    const char *dot = name_start + key_strategy_length(key);
    if (dot == name_start) {
        return fail(error, "expected strategies.NAME.KEY");
    }
    struct text name = {0};
    text_add_bytes(&name, name_start, (size_t)(dot - name_start));
    cJSON *strategies = list_at(json, "strategies", DEFAULT_STRATEGIES);
    cJSON *strategy = find_strategy(strategies, name.data);
    if (!strategy && strategies && json_find(json_get(json, "classes"), "strategy", name.data)) {
        strategy = cJSON_Parse("{\"listed\": false}");
        cJSON_AddStringToObject(strategy, "name", name.data);
        cJSON_AddItemToArray(strategies, strategy);
    }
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

bool override_key(cJSON *json, const char *key, const char *value, struct error *error) {
    for (const struct list_key *part = PARTS; part < PARTS + COUNT_OF(PARTS); part++) {
        cJSON *list = json_get(json, part->list);
        if (starts_with(key, part->list) && key[strlen(part->list)] == '.') {
            return set_in_part(part, json, key + strlen(part->list) + 1, value, error);
        }
        if (starts_with(key, part->lone) && cJSON_IsArray(list) && list->child) {
            return list->child->next
                       ? fail(error,
                              "each of the scenario's %s has its own %.*s; name one, as in "
                              "%s.%s.%.80s",
                              part->list, (int)strlen(part->lone) - 1, part->lone, part->list,
                              json_string(list->child, "name", "NAME"), key)
                       : set_key(part->shape, list->child, key, value, error);
        }
    }
    return starts_with(key, "strategies.") ? set_in_strategy(json, key, value, error)
                                           : set_key(&scenario_shape, json, key, value, error);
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
    if (json_get(json, "strategies") && !cJSON_IsNull(json_get(json, "strategies"))) {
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

static bool may_lose_any(const struct scenario *scenario, size_t row) {
    struct scenario arm = arm_alone(scenario, row / scenario->classes.count);
    return arm_has_rule(&arm) && isnan(row_least_success(&arm, &scenario->rows[row]));
}

bool override_forbid_losses(cJSON *json, const struct scenario *scenario) {
    bool adds = false;
    size_t lacking[MOST_CLASSES] = {0}; /* arms, by class */
    for (size_t i = 0; i < scenario->row_count; i++) {
        lacking[i % scenario->classes.count] += may_lose_any(scenario, i);
    }
    for (size_t i = 0; i < scenario->row_count; i++) { /* as few rules as will do */
        const struct row *row = &scenario->rows[i];
        bool is_for_all = lacking[i % scenario->classes.count] == arm_count(scenario);
        const char *name = is_for_all ? row->class->name : row->name;
        if (is_for_all ? i < scenario->classes.count : may_lose_any(scenario, i)) {
            cJSON *rule = json_printf("%s%s" RULE_NO_LOSS, name ? name : "", name ? ":" : "");
            cJSON_AddItemToArray(list_at(json, "expect", "[]"), rule);
            adds = true;
        }
    }
    return adds;
}
