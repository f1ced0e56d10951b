#include "sim/scenario/scenario.h"

#include "common/memory.h"
#include "sim/scenario/demand.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>

/* A name goes into keys, paths and variables. */
static bool check_endpoint(void *target, struct error *error) {
    const struct endpoint *endpoint = target;
    bool plain = endpoint->name && isalpha((unsigned char)*endpoint->name);
    for (const char *at = endpoint->name; plain && *at; at++) {
        plain = isalnum((unsigned char)*at) || *at == '-' || *at == '_';
    }
    return plain ||
           fail(error, "name: an endpoint needs one: a letter, then letters, digits, - and _");
}

static const struct field endpoint_fields[] = {
    {"name", FIELD_TEXT, offsetof(struct endpoint, name), .most = 60,
     .help = "For keys, weights and reports.", .says = "\nEndpoint {name}."},
    {"server", FIELD_OBJECT, offsetof(struct endpoint, server), "{}", .shape = &server_shape,
     .help = "Its dialect, limits, latency and faults.", .says = "{*}"},
    {"model", FIELD_TEXT, offsetof(struct endpoint, model), .most = 200,
     .help = "The model asked for there; the workload's by default.",
     .says = " Jobs ask it for the model {model}."},
    {"prices", FIELD_OBJECT, offsetof(struct endpoint, prices), .shape = &prices_shape,
     .help = "Its prices; the workload's by default.", .says = "{*}"},
    {0},
};

const struct shape endpoint_shape = {endpoint_fields, sizeof(struct endpoint), NULL,
                                     check_endpoint};

static bool check_class(void *target, struct error *error) {
    const struct traffic_class *class = target;
    return (class->name && !strstr(class->name, CLASS_SEPARATOR)) ||
           fail(error, "name: a class needs one, without \"" CLASS_SEPARATOR "\"");
}

static const struct field class_fields[] = {
    {"name", FIELD_TEXT, offsetof(struct traffic_class, name), .most = 200,
     .help = "The class's row.",
     .says = "\nClass {name}, with [{strategy}|each strategy in turn]: "},
    {"strategy", FIELD_TEXT, offsetof(struct traffic_class, strategy), .most = 200,
     .help = "Its strategy. Without one, each of the scenario's is tried in turn."},
    {"workload", FIELD_OBJECT, offsetof(struct traffic_class, workload), "{}",
     .shape = &workload_shape, .help = "Its jobs.", .says = "{*}"},
    {0},
};

const struct shape class_shape = {class_fields, sizeof(struct traffic_class), NULL, check_class};

/* A scenario as it is written, with either spelling of its endpoints and its classes. */
struct written {
    struct scenario scenario;
    struct server_config server;
    struct workload workload;
};

#define AT(member) offsetof(struct written, scenario.member)

static const struct field scenario_fields[] = {
    {"$schema", FIELD_TEXT, AT(schema), .most = 2000, .help = "For editors; not read."},
    {"name", FIELD_TEXT, AT(name), .most = 200, .help = "A title for reports."},
    {"description", FIELD_TEXT, AT(description), .most = 2000, .help = "What it shows."},
    {"server", FIELD_OBJECT, offsetof(struct written, server), "{}", .shape = &server_shape,
     .help = "The provider.", .says = "{*}"},
    {"endpoints", FIELD_LIST, AT(endpoints), "[]", .shape = &endpoint_shape,
     .help = "Several providers or deployments, in order of preference, in place of the server.",
     .says = "{*}"},
    {"workload", FIELD_OBJECT, offsetof(struct written, workload), "{}", .shape = &workload_shape,
     .help = "The jobs.", .says = "\nLoad: {*}"},
    {"classes", FIELD_LIST, AT(classes), "[]", .shape = &class_shape,
     .help = "Kinds of traffic that share the key, in place of the workload.", .says = "{*}"},
    {"strategies", FIELD_LIST, AT(strategy_configs), DEFAULT_STRATEGIES, .shape = &strategy_shape,
     .help = "The strategies to compare."},
    {"expect", FIELD_JSON, AT(expect), "[]", .help = "Rules that must hold in every run.",
     .schema =
         "{\"type\": [\"array\"], \"items\": {\"type\": \"string\", \"pattern\": \"[<>]|[=!]=\"}}"},
    {"runs", FIELD_COUNT, AT(runs), "5", .least = 1, .most = MOST_RUNS,
     .help = "Runs of each strategy, each with its own seed."},
    {0},
};

const struct shape scenario_shape = {scenario_fields, sizeof(struct written), NULL, NULL};

static bool check_rule_strategy(const struct scenario *scenario, const struct rule *rule,
                                struct error *error) {
    const char *names[MOST_STRATEGIES * MOST_CLASSES + 1] = {0};
    for (size_t i = 0; i < scenario->row_count; i++) {
        names[i] = scenario->rows[i].name;
        if (rule_covers(rule, names[i])) {
            return true;
        }
    }
    char name[256];
    snprintf(name, sizeof name, "%.*s", (int)rule->strategy_length, rule->text);
    error_set(error, "rule \"%.250s\": \"%s\" is not among the %s run", rule->text, name,
              rule->may_name_class ? "classes or strategies" : "strategies");
    error_suggest(error, name, names);
    return false;
}

static bool check_rule_prices(const struct scenario *scenario, const struct rule *rule,
                              struct error *error) {
    bool is_cost = rule->figure == FIGURE_COST || rule->figure == FIGURE_UNUSED_COST;
    for (const struct row *row = scenario->rows;
         is_cost && row < scenario->rows + scenario->row_count; row++) {
        for (size_t i = 0; rule_covers(rule, row->name) && i < scenario->endpoints.count; i++) {
            const struct endpoint *endpoint = endpoint_at(scenario, i);
            if (isnan(endpoint_prices(endpoint, row->workload).input)) {
                return fail(error, "rule \"%.250s\": a cost needs workload.prices%s", rule->text,
                            endpoint->name ? ", or prices for every endpoint" : "");
            }
        }
    }
    return true;
}

static bool parse_rules(struct scenario *scenario, struct error *error) {
    const char *wrong = "expected a list of rules such as \"success_rate>=0.99\"";
    if (!cJSON_IsArray(scenario->expect)) {
        return fail(error, "%s", wrong);
    }
    if (cJSON_GetArraySize(scenario->expect) > MOST_RULES) {
        return fail(error, "over the limit of %d rules", MOST_RULES);
    }
    scenario->rules = allocate((size_t)cJSON_GetArraySize(scenario->expect), sizeof(struct rule));
    const cJSON *text;
    cJSON_ArrayForEach (text, scenario->expect) {
        struct rule *rule = &scenario->rules[scenario->rule_count++];
        if (!cJSON_IsString(text) || !is_printable(text->valuestring)) {
            return fail(error, "%s", wrong);
        }
        if (!rule_parse(text->valuestring, rule, error)) {
            return false;
        }
        rule->may_name_class = class_at(scenario, 0)->name;
        if (!check_rule_strategy(scenario, rule, error) ||
            !check_rule_prices(scenario, rule, error)) {
            return false;
        }
    }
    return true;
}

/* Gives each item of a list its place. An item starts with its name. */
static bool find_places(const struct list *list, size_t item_size, size_t place_offset,
                        cJSON *filled, const char *key, size_t most, struct error *error) {
    if (list->count > most) {
        return fail(error, "%s: over the limit of %zu", key, most);
    }
    for (size_t i = 0; i < list->count; i++) {
        char *item = (char *)list->items + i * item_size;
        const char *name = *(const char **)item;
        struct place *place = (struct place *)(item + place_offset);
        place->filled = name ? cJSON_GetArrayItem(json_get(filled, key), (int)i) : filled;
        if (name) {
            snprintf(place->prefix, sizeof place->prefix, "%s.%s.", key, name);
        }
        if (name && json_find(json_get(filled, key), "name", name) != place->filled) {
            return fail(error, "%s: \"%s\" is listed twice", key, name);
        }
    }
    return true;
}

static bool list_endpoints(const cJSON *json, struct written *written, struct error *error) {
    struct scenario *scenario = &written->scenario;
    if (!scenario->endpoints.count) {
        scenario->endpoints =
            (struct list){reallocate(scenario->endpoints.items, 1, sizeof(struct endpoint)), 1};
        *endpoint_at(scenario, 0) =
            (struct endpoint){.prices = {NAN, NAN, NAN}, .server = written->server};
        written->server = (struct server_config){0};
    } else if (cJSON_IsObject(json_get(json, "server"))) {
        return fail(error,
                    "server: a scenario has `server` or `endpoints`, not both. Each endpoint has "
                    "its own; set endpoints.%s.server.KEY",
                    endpoint_at(scenario, 0)->name);
    } else {
        json_put(scenario->filled, "server", cJSON_CreateNull());
    }
    const cJSON *given = cJSON_GetArrayItem(json_get(json, "endpoints"), 0);
    for (size_t i = 0; i < scenario->endpoints.count; i++, given = given ? given->next : NULL) {
        const cJSON *server = json_get(given ? given : json, "server");
        const cJSON *latency = json_get(server, "latency");
        endpoint_at(scenario, i)->latency_given = latency && !cJSON_IsNull(latency);
        endpoint_at(scenario, i)->count_failed_given =
            cJSON_IsBool(json_get(server, "count_failed"));
    }
    return find_places(&scenario->endpoints, sizeof(struct endpoint),
                       offsetof(struct endpoint, place), scenario->filled, "endpoints",
                       MOST_ENDPOINTS, error);
}

static bool list_classes(const cJSON *json, struct written *written, struct error *error) {
    struct scenario *scenario = &written->scenario;
    if (!scenario->classes.count) {
        scenario->classes =
            (struct list){reallocate(scenario->classes.items, 1, sizeof(struct traffic_class)), 1};
        *class_at(scenario, 0) = (struct traffic_class){.workload = written->workload};
        written->workload = (struct workload){0};
    } else if (cJSON_IsObject(json_get(json, "workload"))) {
        return fail(error, "workload: each class has its own; set classes.NAME.workload.KEY");
    } else {
        json_put(scenario->filled, "workload", cJSON_CreateNull());
    }
    return find_places(&scenario->classes, sizeof(struct traffic_class),
                       offsetof(struct traffic_class, place), scenario->filled, "classes",
                       MOST_CLASSES, error);
}

static void widen(int64_t span_us[2], int64_t from_us, int64_t until_us) {
    span_us[0] = smaller(span_us[0], from_us);
    span_us[1] = larger(span_us[1], until_us);
}

/* An outage is a fault with an end. A spike is any part of a load above the steady rate that it
 * ends on. */
static void find_trouble(struct scenario *scenario) {
    int64_t span_us[2] = {NEVER_US, 0};
    for (size_t i = 0; i < scenario->endpoints.count; i++) {
        const struct fault *faults = endpoint_at(scenario, i)->server.faults.items;
        for (size_t k = 0; k < endpoint_at(scenario, i)->server.faults.count; k++) {
            if (faults[k].until_us != UNSET) {
                widen(span_us, faults[k].from_us, faults[k].until_us);
            }
        }
    }
    for (size_t i = 0; i < scenario->classes.count; i++) {
        const struct list *load = &scenario->rows[i].workload->load;
        const struct load_segment *segments = load->items;
        int64_t at_us = 0;
        for (size_t k = 0; k + 1 < load->count; at_us += segments[k++].length_us) {
            const struct load_segment *last = &segments[load->count - 1];
            if (last->rate_per_s == last->to_per_s &&
                fmax(segments[k].rate_per_s, segments[k].to_per_s) > last->rate_per_s) {
                widen(span_us, at_us, at_us + segments[k].length_us);
            }
        }
    }
    for (size_t i = 0; span_us[1] && i < scenario->classes.count; i++) {
        scenario->rows[i].workload->trouble_from_us = span_us[0];
        scenario->rows[i].workload->trouble_until_us = span_us[1];
    }
}

/* Works out what follows from the loads, which changes once traces are in. */
static void settle_loads(struct scenario *scenario) {
    demand_size_jobs(scenario);
    lasting_resolve(scenario);
    for (size_t i = 0; i < scenario->classes.count; i++) {
        const struct workload *workload = &class_at(scenario, i)->workload;
        cJSON *filled = json_get(class_at(scenario, i)->place.filled, "workload");
        if (workload->jobs != UNSET) {
            json_put(filled, "jobs", cJSON_CreateNumber((double)workload->jobs));
        }
        json_put(
            filled, "duration",
            json_figure(workload->duration_us == UNSET ? NAN : seconds_of(workload->duration_us)));
    }
}

void scenario_shorten_lasting(struct scenario *scenario) {
    scenario->is_on_wall_clock = true;
    settle_loads(scenario);
}

bool scenario_read(const cJSON *json, struct scenario *scenario, struct error *error) {
    struct written written = {0};
    written.scenario.filled = fields_read(&scenario_shape, json, &written, error);
    bool valid = written.scenario.filled && list_classes(json, &written, error) &&
                 list_endpoints(json, &written, error);
    *scenario = written.scenario;
    fields_free(&server_shape, &written.server);
    fields_free(&workload_shape, &written.workload);
    if (valid && arms_resolve(scenario, error) &&
        (parse_rules(scenario, error) || fail_at(error, "expect"))) {
        settle_loads(scenario);
        find_trouble(scenario);
        return true;
    }
    scenario_free(scenario);
    return false;
}

static void use_latency_of(struct endpoint *endpoint, const struct trace *trace) {
    const cJSON *seen = json_get(trace->summary, "latency");
    if (endpoint->latency_given || !cJSON_IsObject(seen)) {
        return;
    }
    double p99_s = json_number(seen, "p99");
    endpoint->server.latency =
        (struct latency_config){.median_us = llround(json_number(seen, "median") * 1e6),
                                .p99_us = isnan(p99_s) ? UNSET : llround(p99_s * 1e6),
                                .per_token_us = llround(json_number(seen, "per_token") * 1e6),
                                .at_capacity = 1};
    json_put(json_get(endpoint->place.filled, "server"), "latency", cJSON_Duplicate(seen, true));
    endpoint->latency_given = true;
}

bool scenario_borrow_traces(struct scenario *scenario, const struct scenario *from,
                            struct error *error) {
    bool changes = from->is_on_wall_clock;
    scenario->is_on_wall_clock = from->is_on_wall_clock;
    for (size_t i = 0; i < scenario->classes.count && i < from->classes.count; i++) {
        struct workload *workload = &class_at(scenario, i)->workload;
        const struct trace *trace = &class_at(from, i)->trace;
        if (workload->trace_config.path && !workload_use_trace(workload, trace, error)) {
            return false;
        }
        for (size_t k = 0; k < scenario->endpoints.count; k++) {
            use_latency_of(endpoint_at(scenario, k), trace);
        }
        changes = changes || workload->trace;
    }
    if (changes) {
        settle_loads(scenario);
    }
    return true;
}

bool scenario_load_traces(struct scenario *scenario, struct error *error) {
    for (size_t i = 0; i < scenario->classes.count; i++) {
        struct traffic_class *class = class_at(scenario, i);
        const struct trace_config *config = &class->workload.trace_config;
        if (config->path && !trace_read(config, &class->trace, error)) {
            return false;
        }
    }
    return scenario_borrow_traces(scenario, scenario, error);
}

void scenario_describe(const struct scenario *scenario, cJSON *result) {
    struct row all = *scenario->rows;
    all.stack.route_level = 0; /* so that it reaches every endpoint */
    json_put(result, "scenario", cJSON_Duplicate(scenario->filled, true));
    json_put(result, "limits", cJSON_CreateObject());
    for (enum limit limit = LIMIT_RPM; limit <= LIMIT_TPM; limit++) {
        int64_t size = row_limit(scenario, &all, limit);
        json_put(json_get(result, "limits"), limit_keys[limit],
                 json_figure(size == UNSET ? NAN : (double)size));
    }
}

struct servers scenario_servers(const struct scenario *scenario) {
    struct servers servers = {scenario->endpoints.count};
    for (size_t i = 0; i < servers.count; i++) {
        servers.of[i] = &endpoint_at(scenario, i)->server;
    }
    return servers;
}

bool scenario_has_queue(const struct scenario *scenario) {
    bool any = false;
    for (size_t i = 0; i < scenario->endpoints.count; i++) {
        any = any || server_has_queue(&endpoint_at(scenario, i)->server);
    }
    return any;
}

const struct limits_config *endpoint_limits(const struct endpoint *endpoint,
                                            const struct workload *workload) {
    const struct server_config *server = &endpoint->server;
    return server_limits_at(server,
                            server_limits_index(server, endpoint_model(endpoint, workload)));
}

void scenario_free(struct scenario *scenario) {
    for (size_t i = 0; i < scenario->row_count; i++) {
        free(scenario->rows[i].name);
    }
    for (size_t i = 0; i < scenario->classes.count; i++) {
        trace_free(&class_at(scenario, i)->trace);
    }
    fields_free(&scenario_shape, &(struct written){*scenario});
    cJSON_Delete(scenario->filled);
    free(scenario->rows);
    free(scenario->rules);
    *scenario = (struct scenario){0};
}
