#include "sim/scenario/arms.h"

#include "common/memory.h"
#include "sim/scenario/scenario.h"

#include <math.h>
#include <string.h>

static bool check_class(void *target, struct error *error) {
    const struct traffic_class *class = target;
    return (class->name && !strstr(class->name, CLASS_SEPARATOR)) ||
           fail(error, "name: a class needs one, without \"" CLASS_SEPARATOR "\"");
}

static const struct field class_fields[] = {
    {"name", FIELD_TEXT, offsetof(struct traffic_class, name), .most = 200,
     .help = "The class's row."},
    {"strategy", FIELD_TEXT, offsetof(struct traffic_class, strategy), .most = 200,
     .help = "Its strategy. Without one, each of the scenario's is tried in turn."},
    {"workload", FIELD_OBJECT, offsetof(struct traffic_class, workload), "{}",
     .shape = &workload_shape, .help = "Its jobs."},
    {0},
};

const struct shape class_shape = {class_fields, sizeof(struct traffic_class), NULL, check_class};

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

static bool check_classes(const struct scenario *scenario, struct error *error) {
    const struct traffic_class *classes = scenario->classes.items;
    if (scenario->classes.count > MOST_CLASSES) {
        return fail(error, "over the limit of %d", MOST_CLASSES);
    }
    for (size_t i = 1; i < scenario->classes.count; i++) {
        if (scenario->server.dialect->has_deployments &&
            strcmp(classes[i].workload.model, classes[0].workload.model) != 0) {
            return fail(error, "under %s, all classes must use one deployment",
                        scenario->server.dialect->name);
        }
        for (size_t earlier = 0; earlier < i; earlier++) {
            if (strcmp(classes[earlier].name, classes[i].name) == 0) {
                return fail(error, "\"%s\" is listed twice", classes[i].name);
            }
        }
    }
    return true;
}

bool row_uses_all_endpoints(const struct row *row) {
    return stack_routes(&row->stack) || stack_sees_provider(&row->stack);
}

const struct limits_config *row_limits(const struct scenario *scenario, const struct row *row) {
    return scenario->endpoints.count && !row_uses_all_endpoints(row)
               ? endpoint_limits(scenario->endpoints.items, row->workload)
               : scenario_limits(scenario, row->workload);
}

/* `tried` is the listed strategy of this arm, or NULL when every class has its own. */
static bool add_row(struct scenario *scenario, struct traffic_class *class, const char *tried,
                    struct error *error) {
    struct text name = {0};
    text_printf(&name, "%s%s%s", class ? class->name : "", class && tried ? CLASS_SEPARATOR : "",
                tried ? tried : "");
    struct row *row = &scenario->rows[scenario->row_count++];
    *row = (struct row){.name = name.data,
                        .arm_name = tried ? tried : "all classes",
                        .class_name = class ? class->name : NULL,
                        .workload = class ? &class->workload : &scenario->workload};
    if (!stack_resolve(&scenario->strategy_configs,
                       class && class->strategy ? class->strategy : tried, &row->stack, error)) {
        return fail_at(error, "classes.%s.strategy", class ? class->name : "");
    }
    if (!endpoints_check_route(&scenario->endpoints, &row->stack, error)) {
        return fail_at(error, "strategies");
    }
    const struct endpoint *endpoints = scenario->endpoints.items;
    struct servers servers = scenario_servers(scenario);
    for (size_t i = 0; i < servers.count; i++) {
        const char *model = scenario->endpoints.count ? endpoint_model(&endpoints[i], row->workload)
                                                      : row->workload->model;
        if (servers.of[i]->dialect->has_deployments && strchr(model, '/')) {
            return fail(error, "workload.model: an %s deployment's name has no /",
                        servers.of[i]->dialect->name);
        }
    }
    row->workload->limits = scenario_limits(scenario, row->workload);
    row->workload->charging = scenario->server.charging;
    const struct limits_config *limits = row_limits(scenario, row);
    for (size_t level = 0; level < row->stack.route_level; level++) { /* the rest: by endpoint */
        layer_tell_limits(&row->stack.layers[level], limits->size[LIMIT_RPM],
                          limits->size[LIMIT_TPM], row->workload->processes);
    }
    return true;
}

static bool add_arm(struct scenario *scenario, const char *tried, struct error *error) {
    struct traffic_class *classes = scenario->classes.items;
    for (size_t i = 0; i < scenario->rows_per_arm; i++) {
        if (!add_row(scenario, scenario->classes.count ? &classes[i] : NULL, tried, error)) {
            return false;
        }
    }
    return true;
}

bool arms_resolve(struct scenario *scenario, struct error *error) {
    const struct strategy_config *configs = scenario->strategy_configs.items;
    const struct traffic_class *classes = scenario->classes.items;
    if (!check_strategies(&scenario->strategy_configs, error)) {
        return fail_at(error, "strategies");
    }
    if (!check_classes(scenario, error)) {
        return fail_at(error, "classes");
    }
    bool tries_each = !scenario->classes.count;
    for (size_t i = 0; i < scenario->classes.count; i++) {
        tries_each = tries_each || !classes[i].strategy;
    }
    scenario->rows_per_arm = scenario->classes.count ? scenario->classes.count : 1;
    scenario->rows = allocate(scenario->rows_per_arm * (scenario->strategy_configs.count + 1),
                              sizeof *scenario->rows);
    if (!tries_each) {
        return add_arm(scenario, NULL, error);
    }
    for (size_t i = 0; i < scenario->strategy_configs.count; i++) {
        if (configs[i].listed && !add_arm(scenario, configs[i].name, error)) {
            return false;
        }
    }
    return scenario->row_count > 0 || fail(error, "strategies: there is none to run");
}

size_t arm_count(const struct scenario *scenario) {
    return scenario->row_count / scenario->rows_per_arm;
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
    view.rows += index * view.rows_per_arm;
    view.row_count = view.rows_per_arm;
    return view;
}
