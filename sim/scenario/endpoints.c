#include "sim/scenario/endpoints.h"

#include "sim/scenario/scenario.h"

#include <ctype.h>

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
     .help = "For keys, weights and reports."},
    {"server", FIELD_OBJECT, offsetof(struct endpoint, server), "{}", .shape = &server_shape,
     .help = "Its dialect, limits, latency and faults."},
    {"model", FIELD_TEXT, offsetof(struct endpoint, model), .most = 200,
     .help = "The model asked for there; the workload's by default."},
    {"prices", FIELD_OBJECT, offsetof(struct endpoint, prices), .shape = &prices_shape,
     .help = "Its prices; the workload's by default."},
    {0},
};

const struct shape endpoint_shape = {endpoint_fields, sizeof(struct endpoint), NULL,
                                     check_endpoint};

static int64_t sum_of(int64_t a, int64_t b) {
    return a == UNSET || b == UNSET ? UNSET : a + b;
}

static void stand_for_all(const struct endpoint *endpoints, size_t count,
                          struct server_config *all) {
    const struct server_config *first = &endpoints->server;
    all->dialect = first->dialect;
    all->charging = first->charging;
    all->latency = first->latency;
    for (size_t i = 0; i < count; i++) {
        const struct server_config *server = &endpoints[i].server;
        /* Tokens add up only where they are counted alike, and slots where they are held alike. */
        bool counts_alike = server->dialect == first->dialect &&
                            server->output_rate == first->output_rate &&
                            server->charging.provisioned == first->charging.provisioned;
        for (enum limit limit = 0; limit < LIMIT_SLICE; limit++) {
            bool adds = !server->models.count && (counts_alike || limit_counts_requests(limit));
            all->limits.size[limit] =
                adds ? sum_of(i ? all->limits.size[limit] : 0, server->limits.size[limit]) : UNSET;
        }
        bool holds_alike = memcmp(&server->latency, &first->latency,
                                  offsetof(struct latency_config, at_capacity)) == 0 &&
                           server->latency.at_capacity == first->latency.at_capacity;
        all->capacity = holds_alike ? sum_of(i ? all->capacity : 0, server->capacity) : UNSET;
    }
}

bool endpoints_resolve(const cJSON *json, struct scenario *scenario, struct error *error) {
    const struct endpoint *endpoints = scenario->endpoints.items;
    size_t count = scenario->endpoints.count;
    if (!count) {
        return true;
    }
    if (cJSON_IsObject(json_get(json, "server"))) {
        return fail(error,
                    "server: a scenario has `server` or `endpoints`, not both. Each endpoint has "
                    "its own; set endpoints.%s.server.KEY",
                    endpoints->name);
    }
    if (count > MOST_ENDPOINTS) {
        return fail(error, "endpoints: over the limit of %d", MOST_ENDPOINTS);
    }
    for (size_t i = 0; i < count; i++) {
        for (size_t earlier = 0; earlier < i; earlier++) {
            if (strcmp(endpoints[earlier].name, endpoints[i].name) == 0) {
                return fail(error, "endpoints: \"%s\" is listed twice", endpoints[i].name);
            }
        }
    }
    json_put(scenario->filled, "server", cJSON_CreateNull());
    stand_for_all(endpoints, count, &scenario->server);
    return true;
}

static bool check_weights(const struct list *list, const cJSON *weights, struct error *error) {
    const char *names[MOST_ENDPOINTS + 1] = {0};
    for (size_t i = 0; i < list->count; i++) {
        names[i] = ((const struct endpoint *)list->items)[i].name;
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

bool endpoints_check_route(const struct list *endpoints, const struct stack *stack,
                           struct error *error) {
    if (!stack_routes(stack)) {
        return true;
    }
    const cJSON *weights = stack->layers[stack->route_level].host.weights;
    if (endpoints->count < 2) {
        return fail(error, "\"%s\" has a route, which needs two `endpoints` or more", stack->name);
    }
    return !weights || check_weights(endpoints, weights, error) ||
           fail_at(error, "\"%s\"", stack->name);
}

struct servers scenario_servers(const struct scenario *scenario) {
    const struct endpoint *endpoints = scenario->endpoints.items;
    struct servers servers = {(size_t)larger(1, (int64_t)scenario->endpoints.count),
                              {&scenario->server}};
    for (size_t i = 0; i < scenario->endpoints.count; i++) {
        servers.of[i] = &endpoints[i].server;
    }
    return servers;
}

const struct limits_config *endpoint_limits(const struct endpoint *endpoint,
                                            const struct workload *workload) {
    return server_limits_at(
        &endpoint->server,
        server_limits_index(&endpoint->server, endpoint_model(endpoint, workload)));
}

bool endpoints_have_prices(const struct list *list, const struct workload *workload) {
    const struct endpoint *endpoints = list->items;
    bool all = list->count || !isnan(workload->prices.input);
    for (size_t i = 0; i < list->count; i++) {
        all = all && !isnan(endpoint_prices(&endpoints[i], workload).input);
    }
    return all;
}
