#include "planning/bounds.h"

#include "mockserver/model/limit_set.h"
#include "sim/scenario/arrivals.h"

#include <math.h>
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
    const struct workload *workload = row->workload;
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

/* How many times its present load the row could have, beside the others. */
static double room_for(const struct scenario *scenario, const struct row *row, struct demand own,
                       struct demand all) {
    const struct limits_config *limits = scenario_limits(scenario, row->workload);
    double times =
        row->workload->workers == UNSET ? NAN : (double)row->workload->workers / own.busy;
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

double arithmetic_bound(const struct scenario *scenario, const char *key, double value,
                        uint64_t seed) {
    static const char *const limit_keys[] = {
        "server.rpm", "server.tpm", "server.itpm", "server.otpm", "server.rpd", "server.tpd", NULL};
    const struct row *end = scenario->rows + scenario->row_count;
    const struct row *owner = scenario->rows;
    while (owner < end && !is_key_of(key, owner)) {
        owner++;
    }
    /* A model with limits of its own takes nothing from the others'. */
    const struct limits_config *limits = owner == end || starts_with(key, "server.")
                                             ? &scenario->server.limits
                                             : scenario_limits(scenario, owner->workload);
    struct demand all = {0};
    struct demand own = {0};
    for (const struct row *row = scenario->rows; row < end; row++) {
        struct demand demand = demand_of(scenario, row, seed);
        bool shares_limits = scenario_limits(scenario, row->workload) == limits;
        all.busy += demand.busy;
        for (enum limit limit = 0; shares_limits && limit < LIMIT_SLICE; limit++) {
            all.of_limit[limit] += demand.of_limit[limit];
        }
        own = row == owner ? demand : own;
    }
    int limit = index_of(key, limit_keys);
    if (limit >= 0) {
        return all.of_limit[limit] * seconds_of(limit_period_us((enum limit)limit));
    }
    if (strcmp(key, "server.capacity") == 0) {
        return all.busy;
    }
    if (owner == end) {
        return NAN;
    }
    return ends_with(key, ".workers") ? own.busy : value * room_for(scenario, owner, own, all);
}
