/* The settings that the scenario gives its strategies, in words. */
#include "reports/content/content.h"
#include "strategies/host/stack.h"

#include <string.h>

static const struct field list_fields[] = {{"strategies", FIELD_LIST, 0, .shape = &strategy_shape},
                                           {0}};
static const struct shape list_shape = {list_fields, sizeof(struct list), NULL, NULL};

/* The settings that a plain retry loop reads. NULL where any may count: in a limiter, in a plug-in,
 * or in a strategy that another extends. */
static cJSON *settings_in_use(const struct list *configs, const char *name) {
    const struct strategy_config *items = configs->items;
    for (size_t i = 0; i < configs->count; i++) {
        if (items[i].extends && strcmp(items[i].extends, name) == 0) {
            return NULL;
        }
    }
    struct stack stack;
    const struct layer *own = &stack.layers[0];
    bool is_plain = configs->count && stack_resolve(configs, name, &stack, &(struct error){0}) &&
                    stack.depth == 1 && registry_is_built_in(own->strategy) &&
                    !own->strategy->admit && !own->settings.concurrency;
    return is_plain ? layer_describe(own) : NULL;
}

static const char *need_of(const struct field *idle, const cJSON *used) {
    if (strcmp(idle->name, "shared") == 0) {
        return "a limiter";
    }
    if (idle->offset >= offsetof(struct strategy_config, host)) {
        return strcmp(idle->name, "hedge_share") == 0 ? "hedge_after"
                                                      : "a route over the endpoints";
    }
    return json_get(used, "base") ? "a base above 0" : "a strategy that retries";
}

static void add_settings(struct text *idle, struct text *out, const struct list *configs,
                         const cJSON *strategy) {
    const char *name = json_string(strategy, "name", "");
    cJSON *used = settings_in_use(configs, name);
    for (const struct field *field = strategy_shape.fields; field->name; field++) {
        const cJSON *value = json_get(strategy, field->name);
        if (is_absent(value) || field->type == FIELD_FLAG || !strcmp(field->name, "name")) {
            continue;
        }
        if (used && field->type != FIELD_TEXT && !json_get(used, field->name)) {
            text_printf(idle, "%sstrategies.%s.%s, which needs %s", idle->length ? "; " : "", name,
                        field->name, need_of(field, used));
            continue;
        }
        text_printf(out, "%s%s ", out->length ? ", " : "", field->name);
        describe_value(value, out);
        text_add(out, field->type == FIELD_DURATION ? " s" : "");
    }
    cJSON_Delete(used);
}

static void add_route(struct text *out, const struct host_settings *host) {
    static const char *const WORDS[] = {
        [ROUTE_FIRST] = "uses the first endpoint",
        [ROUTE_FAILOVER] = "tries the endpoints in order",
        [ROUTE_ROUND_ROBIN] = "takes the endpoints in turn",
        [ROUTE_WEIGHTED] = "picks endpoints by weight",
        [ROUTE_LEAST_BUSY] = "picks the least busy endpoint",
    };
    text_printf(out, " It %s", WORDS[host->route]);
    if (host->cooldown_us) {
        text_printf(out, ", and avoids one that failed for %s s",
                    figure_exact(seconds_of(host->cooldown_us)).text);
    }
    text_add(out, ".");
}

static void add_guards(struct text *out, const struct host_settings *host) {
    if (host->budget_bucket) {
        text_printf(out, " Each call earns %s of a retry, and %s more may go in any 10 s.",
                    figure_exact(host->budget_ratio).text,
                    figure_exact((double)host->budget_bucket).text);
    }
    if (host->breaker_threshold) {
        text_printf(out, " A breaker opens after %lld failure%s in a row, for %s s.",
                    (long long)host->breaker_threshold, plural((double)host->breaker_threshold),
                    figure_exact(seconds_of(host->breaker_open_us)).text);
    }
}

/* What the host does for it, inherited and default values included. */
static void add_hosting(const cJSON *endpoints, struct text *out, const struct list *configs,
                        const char *name) {
    struct stack stack;
    if (!stack_resolve(configs, name, &stack, &(struct error){0})) {
        return;
    }
    if (stack_routes(&stack)) {
        add_route(out, &stack.layers[stack.route_level].host);
    } else if (cJSON_GetArraySize(endpoints) > 1 && !stack.sees_provider) {
        text_printf(out, " It has no route, so it uses only the first endpoint, %s.",
                    json_string(endpoints->child, "name", ""));
    }
    if (stack.hedge_after_us) {
        text_printf(out, " It hedges a call with no first byte after %s s",
                    figure_exact(seconds_of(stack.hedge_after_us)).text);
        if (stack.hedge_share > 0) {
            text_printf(out, ", for at most %s%% of calls",
                        figure_exact(100 * stack.hedge_share).text);
        }
        text_add(out, ".");
    }
    for (size_t level = 0; level < stack.depth; level++) {
        add_guards(out, &stack.layers[level].host);
    }
}

void add_strategies(struct document *document, const cJSON *strategies, const cJSON *endpoints,
                    struct text *idle) {
    cJSON *given = cJSON_CreateObject();
    cJSON_AddItemToObject(given, "strategies", cJSON_Duplicate(strategies, true));
    struct list configs = {0};
    cJSON *filled = fields_read(&list_shape, given, &configs, &(struct error){0});
    const struct list *known = filled ? &configs : &(struct list){0};
    JSON_EACH (strategy, strategies) {
        struct text settings = {0};
        add_settings(idle, &settings, known, strategy);
        const char *name = json_string(strategy, "name", string_of(strategy));
        struct text hosting = {0};
        add_hosting(endpoints, &hosting, known, name);
        if (settings.length || hosting.length) {
            text_printf(
                &document_add(document, BLOCK_ITEM, "")->words, "Strategy %s%s%s%s.%s", name,
                cJSON_IsFalse(json_get(strategy, "listed")) ? " (with no row of its own)" : "",
                settings.length ? ": " : "", text_string(&settings), text_string(&hosting));
        }
        text_free(&settings);
        text_free(&hosting);
    }
    fields_free(&list_shape, &configs);
    cJSON_Delete(filled);
    cJSON_Delete(given);
}
