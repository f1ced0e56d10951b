#include "commands/search/bounds.h"

#include "mockserver/model/limit_set.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_SAMPLED_JOBS = 1000000 };

/* Each second, on average. */
struct demand {
    double of_limit[LIMIT_SLICE];
    double busy; /* requests in service */
};

/* The time over which the jobs come, or must be done. */
static double span_s(const struct scenario *scenario, const struct row *row) {
    const struct workload *workload = row->workload;
    if (!isnan(workload->rate_per_s)) {
        return (double)workload->jobs / (workload->rate_per_s * workload->scale);
    }
    if (workload->trace) {
        return seconds_of(
            workload->trace->rows[workload_row_of(workload, workload->jobs - 1)].due_us);
    }
    double span = workload->load.count ? seconds_of(workload_load_us(workload)) : NAN;
    for (size_t i = 0; !workload->load.count && i < scenario->rule_count; i++) {
        const struct rule *rule = &scenario->rules[i];
        if (rule->figure == FIGURE_MAKESPAN && !rule->allows_more && rule_covers(rule, row->name)) {
            span = fmin(span, rule->bound);
        }
    }
    return span;
}

static struct demand demand_of(const struct scenario *scenario, const struct row *row,
                               uint64_t seed) {
    struct workload charged = *row->workload;
    charged.charging = scenario->server.charging;
    const struct workload *workload = &charged;
    int64_t sampled = smaller(workload->jobs, MOST_SAMPLED_JOBS);
    double weight =
        (double)(workload->jobs * workload->calls) / (double)sampled / span_s(scenario, row);
    struct demand demand = {0};
    for (int64_t job = 0; job < sampled; job++) {
        struct request request = {.dialect = scenario->server.dialect};
        workload_request(workload, seed, job * workload->jobs / sampled, &request);
        for (enum limit limit = 0; limit < LIMIT_SLICE; limit++) {
            demand.of_limit[limit] += (double)limit_amount(limit, &request);
        }
    }
    demand.busy = weight * (double)sampled *
                  scenario_mean_latency_s(scenario, demand.of_limit[LIMIT_ITPM] / (double)sampled,
                                          demand.of_limit[LIMIT_OTPM] / (double)sampled);
    for (enum limit limit = 0; limit < LIMIT_SLICE; limit++) {
        demand.of_limit[limit] *= weight;
    }
    return demand;
}

static bool is_key_of(const char *key, const struct row *row) {
    const char *rest = starts_with(key, "classes.") ? key + strlen("classes.") : NULL;
    return !row->class_name || (rest && starts_with(rest, row->class_name) &&
                                starts_with(rest + strlen(row->class_name), ".workload."));
}

/* What all rows ask of the slots, and those that share these limits, of the limits. A model with
 * limits of its own takes nothing from the others'. */
static struct demand demand_on(const struct scenario *scenario, const struct limits_config *limits,
                               uint64_t seed) {
    struct demand all = {0};
    for (const struct row *row = scenario->rows; row < scenario->rows + scenario->row_count;
         row++) {
        struct demand demand = demand_of(scenario, row, seed);
        bool shares_limits = scenario_limits(scenario, row->workload) == limits;
        all.busy += demand.busy;
        for (enum limit limit = 0; shares_limits && limit < LIMIT_SLICE; limit++) {
            all.of_limit[limit] += demand.of_limit[limit];
        }
    }
    return all;
}

/* How many times its present load the row could have at the server, beside the others. Unless it
 * grows alone, all grow alike. Infinite where nothing bounds it. */
static double room_at(const struct scenario *scenario, const struct row *row, bool grows_alone,
                      uint64_t seed) {
    const struct limits_config *limits = scenario_limits(scenario, row->workload);
    struct demand all = demand_on(scenario, limits, seed);
    struct demand own = grows_alone ? demand_of(scenario, row, seed) : all;
    double times = INFINITY;
    if (scenario->server.capacity != UNSET) {
        times = fmin(times, 1 + ((double)scenario->server.capacity - all.busy) / own.busy);
    }
    for (enum limit limit = 0; limit < LIMIT_SLICE; limit++) {
        if (limits->size[limit] != UNSET) {
            double allowed = (double)limits->size[limit] / seconds_of(limit_period_us(limit));
            times = fmin(times, 1 + (allowed - all.of_limit[limit]) / own.of_limit[limit]);
        }
    }
    return times;
}

/* Without a route, calls go only to the first endpoint. */
static size_t servers_reached(const struct scenario *scenario) {
    for (size_t i = 0; i < scenario->row_count; i++) {
        if (stack_routes(&scenario->rows[i].stack) ||
            stack_sees_provider(&scenario->rows[i].stack)) {
            return scenario_servers(scenario).count;
        }
    }
    return 1;
}

/* The scenario as if that endpoint were its only server. */
static struct scenario seen_at(const struct scenario *scenario, size_t index) {
    struct scenario view = *scenario;
    const struct endpoint *endpoints = scenario->endpoints.items;
    view.server = *scenario_servers(scenario).of[index];
    if (scenario->endpoints.count && endpoints[index].model) {
        view.server.limits = *endpoint_limits(&endpoints[index], scenario->rows->workload);
        view.server.models.count = 0;
    }
    return view;
}

/* The share of the load that the servers can carry, without the one at `skipped`. */
static double carried_share(const struct scenario *scenario, size_t skipped, uint64_t seed) {
    double sum = 0;
    for (size_t i = 0; i < servers_reached(scenario); i++) {
        struct scenario view = seen_at(scenario, i);
        double share = i == skipped ? 0 : INFINITY;
        for (size_t k = 0; share > 0 && k < view.row_count; k++) {
            share = fmin(share, room_at(&view, &view.rows[k], false, seed));
        }
        sum += share;
    }
    return sum;
}

double arithmetic_share(const struct scenario *scenario, uint64_t seed) {
    return carried_share(scenario, MOST_ENDPOINTS, seed);
}

const char *key_in_server(const char *key) {
    const char *server = starts_with(key, "endpoints.") ? strstr(key, ".server.") : NULL;
    return server ? server + 1 : key;
}

/* The place of the endpoint that a server's key names; past the last for all of them. */
static size_t server_of_key(const struct scenario *scenario, const char *key) {
    const struct endpoint *endpoints = scenario->endpoints.items;
    const char *name = strchr(key, '.') + 1;
    for (size_t i = 0; i < scenario->endpoints.count; i++) {
        if (starts_with(name, endpoints[i].name) && name[strlen(endpoints[i].name)] == '.') {
            return i;
        }
    }
    return *name == '*' ? MOST_ENDPOINTS : strtoul(name, NULL, 10);
}

/* A server must carry what the others cannot. */
static double server_floor(const struct scenario *scenario, const char *key, double served,
                           uint64_t seed) {
    static const char *const keys[] = {"server.rpm", "server.tpm", "server.itpm",     "server.otpm",
                                       "server.rpd", "server.tpd", "server.capacity", NULL};
    int place = index_of(key_in_server(key), keys);
    size_t index = server_of_key(scenario, key);
    size_t reached = servers_reached(scenario);
    if (place < 0 || (index >= reached && index != MOST_ENDPOINTS)) {
        return NAN;
    }
    bool is_for_all = index == MOST_ENDPOINTS;
    double least = NAN;
    for (size_t i = is_for_all ? 0 : index; i < (is_for_all ? reached : index + 1); i++) {
        struct scenario view = seen_at(scenario, i);
        struct demand all = demand_on(&view, &view.server.limits, seed);
        least =
            fmin(least, place == LIMIT_SLICE
                            ? all.busy
                            : all.of_limit[place] * seconds_of(limit_period_us((enum limit)place)));
    }
    double share =
        is_for_all ? served / (double)reached : served - carried_share(scenario, index, seed);
    return share > 0 ? share * least : NAN;
}

/* At the quickest server. A hedge can cut the time that a job takes by any amount. */
static double busy_workers(const struct scenario *scenario, const struct row *row, uint64_t seed) {
    double busy = NAN;
    for (size_t i = 0; !row->stack.hedge_after_us && i < servers_reached(scenario); i++) {
        struct scenario view = seen_at(scenario, i);
        busy = fmin(busy, demand_of(&view, row, seed).busy);
    }
    return busy;
}

double arithmetic_bound(const struct scenario *scenario, const char *key, double value,
                        double served, uint64_t seed) {
    if (starts_with(key_in_server(key), "server.")) {
        return server_floor(scenario, key, served, seed);
    }
    const struct row *end = scenario->rows + scenario->row_count;
    const struct row *owner = scenario->rows;
    while (owner < end && !is_key_of(key, owner)) {
        owner++;
    }
    if (owner == end || starts_with(key, "strategies.")) {
        return NAN;
    }
    if (ends_with(key, ".workers")) {
        return served * busy_workers(scenario, owner, seed);
    }
    /* Beside other classes, routed endpoints count as their sum. */
    struct scenario whole = servers_reached(scenario) > 1 ? *scenario : seen_at(scenario, 0);
    double times = scenario->classes.count ? room_at(&whole, owner, true, seed)
                                           : arithmetic_share(scenario, seed);
    if (owner->workload->workers != UNSET) {
        times = fmin(times, (double)owner->workload->workers / busy_workers(scenario, owner, seed));
    }
    return isfinite(times) ? value * times / served : NAN;
}
