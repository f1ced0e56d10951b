/* A scenario's rows. */
#include "common/memory.h"
#include "sim/scenario/scenario.h"

static bool check_strategies(const struct list *list, struct error *error) {
    const struct strategy_config *configs = list->items;
    if (list->count > MOST_STRATEGIES) {
        return fail(error, "over the limit of %d", MOST_STRATEGIES);
    }
    for (size_t i = 0; i < list->count; i++) {
        for (size_t earlier = 0; earlier < i; earlier++) {
            if (strcmp(configs[earlier].name, configs[i].name) == 0) {
                return fail(error, "\"%s\" is listed twice", configs[i].name);
            }
        }
        struct stack stack;
        if (!stack_resolve(list, configs[i].name, &stack, error)) {
            return false;
        }
    }
    return true;
}

static bool check_weights(const struct scenario *scenario, const cJSON *weights,
                          struct error *error) {
    const char *names[MOST_ENDPOINTS + 1] = {0};
    for (size_t i = 0; i < scenario->endpoints.count; i++) {
        names[i] = endpoint_at(scenario, i)->name;
    }
    double sum = 0;
    for (const cJSON *weight = cJSON_IsObject(weights) ? weights->child : NULL; weight;
         weight = weight->next) {
        if (index_of(weight->string, names) < 0) {
            error_set(error, "weights: there is no endpoint \"%.80s\"", weight->string);
            error_suggest(error, weight->string, names);
            return false;
        }
        sum += cJSON_IsNumber(weight) && weight->valuedouble >= 0 ? weight->valuedouble : NAN;
    }
    return (sum > 0 && isfinite(sum)) || fail(error,
                                              "weights: expected a number from 0 for each "
                                              "endpoint, not all 0, as in {\"%s\": 3, \"%s\": 1}",
                                              names[0], names[1]);
}

static bool check_models(const struct scenario *scenario, const struct workload *workload,
                         struct error *error) {
    for (size_t i = 0; i < scenario->endpoints.count; i++) {
        const struct endpoint *endpoint = endpoint_at(scenario, i);
        const struct dialect *dialect = endpoint->server.dialect;
        const char *model = endpoint_model(endpoint, workload);
        if (dialect->has_deployments && strchr(model, '/')) {
            return fail(error, "workload.model: an %s deployment's name has no /", dialect->name);
        }
        if (dialect->has_deployments &&
            strcmp(model, endpoint_model(endpoint, scenario->rows->workload)) != 0) {
            return fail(error, "classes: under %s, all classes must use one deployment",
                        dialect->name);
        }
    }
    return true;
}

size_t endpoints_reached(const struct stack *stack, size_t count) {
    return stack_routes(stack) || stack->sees_provider ? count : 1;
}

int64_t row_limit(const struct scenario *scenario, const struct row *row, enum limit limit) {
    const struct server_config *first = &endpoint_at(scenario, 0)->server;
    int64_t sum = 0;
    for (size_t i = 0; i < endpoints_reached(&row->stack, scenario->endpoints.count); i++) {
        const struct server_config *server = &endpoint_at(scenario, i)->server;
        int64_t size = endpoint_limits(endpoint_at(scenario, i), row->workload)->size[limit];
        bool counts_alike = server->dialect == first->dialect &&
                            server->output_rate == first->output_rate &&
                            server->charging.provisioned == first->charging.provisioned;
        if (size == UNSET || !(counts_alike || limit_counts_requests(limit))) {
            return UNSET;
        }
        sum += size;
    }
    return sum;
}

/* `tried` is the listed strategy of this arm, or NULL when every class has its own. */
static bool add_row(struct scenario *scenario, struct traffic_class *class, const char *tried,
                    struct error *error) {
    struct text name = {0};
    text_printf(&name, "%s%s%s", class->name ? class->name : "",
                class->name && tried ? CLASS_SEPARATOR : "", tried ? tried : "");
    struct row *row = &scenario->rows[scenario->row_count++];
    *row = (struct row){name.data, tried ? tried : ALL_CLASSES, class, &class->workload};
    if (!stack_resolve(&scenario->strategy_configs, class->strategy ? class->strategy : tried,
                       &row->stack, error)) {
        return fail_at(error, "%sstrategy", class->place.prefix);
    }
    for (size_t level = 0; level < row->stack.route_level; level++) { /* the rest: by endpoint */
        layer_tell_limits(&row->stack.layers[level], row_limit(scenario, row, LIMIT_RPM),
                          row_limit(scenario, row, LIMIT_TPM), row->workload->processes);
    }
    const struct stack *stack = &row->stack;
    if (stack_routes(stack) && scenario->endpoints.count < 2) {
        return fail(error, "strategies: \"%s\" has a route, which needs two `endpoints` or more",
                    stack->name);
    }
    const cJSON *weights =
        stack_routes(stack) ? stack->layers[stack->route_level].host.weights : NULL;
    if (weights && !check_weights(scenario, weights, error)) {
        return fail_at(error, "strategies: \"%s\"", stack->name);
    }
    return check_models(scenario, row->workload, error);
}

bool arms_resolve(struct scenario *scenario, struct error *error) {
    const struct strategy_config *configs = scenario->strategy_configs.items;
    if (!check_strategies(&scenario->strategy_configs, error)) {
        return fail_at(error, "strategies");
    }
    bool tries_each = false;
    for (size_t i = 0; i < scenario->classes.count; i++) {
        tries_each = tries_each || !class_at(scenario, i)->strategy;
    }
    scenario->rows = allocate(scenario->classes.count * (scenario->strategy_configs.count + 1),
                              sizeof *scenario->rows);
    for (size_t arm = 0; arm < (tries_each ? scenario->strategy_configs.count : 1); arm++) {
        for (size_t i = 0; (!tries_each || configs[arm].listed) && i < scenario->classes.count;
             i++) {
            if (!add_row(scenario, class_at(scenario, i), tries_each ? configs[arm].name : NULL,
                         error)) {
                return false;
            }
        }
    }
    return scenario->row_count > 0 || fail(error, "strategies: there is none to run");
}

size_t arm_count(const struct scenario *scenario) {
    return scenario->row_count / scenario->classes.count;
}

bool arm_has_rule(const struct scenario *arm) {
    for (size_t rule = 0; rule < arm->rule_count; rule++) {
        for (size_t row = 0; row < arm->row_count; row++) {
            if (rule_covers(&arm->rules[rule], arm->rows[row].name)) {
                return true;
            }
        }
    }
    return false;
}

double row_least_success(const struct scenario *scenario, const struct row *row) {
    double least = NAN;
    for (const struct rule *rule = scenario->rules; rule < scenario->rules + scenario->rule_count;
         rule++) {
        bool is_count = rule->figure == FIGURE_SUCCEEDED;
        if ((is_count || rule->figure == FIGURE_SUCCESS_RATE) && !rule->allows_less &&
            rule_covers(rule, row->name)) {
            least = fmax(least, rule->bound / (is_count ? (double)row->workload->jobs : 1));
        }
    }
    return least;
}

struct scenario arm_alone(const struct scenario *scenario, size_t index) {
    struct scenario view = *scenario;
    view.rows += index * view.classes.count;
    view.row_count = view.classes.count;
    return view;
}
