/* The model of demand, solved for a key. */
#include "commands/search/plan.h"
#include "sim/scenario/demand.h"

#include <stdlib.h>

/* At full utilisation a queue, or a bucket's level, wanders without bound, and a run of N jobs
 * cannot tell that from a load within about 2 / sqrt(N) of it. */
#define LEAST_HEADROOM 1.01

/* Far beyond any load that can be sought. */
#define MOST_GROWTH 1e15

enum { HALVINGS = 64 };

const char *const findable_keys[] = {"server.rpm",      "server.tpm",        "server.itpm",
                                     "server.otpm",     "server.rpd",        "server.tpd",
                                     "server.capacity", "workload.workers",  "workload.rate",
                                     "workload.scale",  "server.queue.size", NULL};

const char *key_plain(const char *key) {
    const char *inner = starts_with(key, "endpoints.") ? strstr(key, ".server.")
                        : starts_with(key, "classes.") ? strstr(key, ".workload.")
                                                       : NULL;
    return inner ? inner + 1 : key;
}

int key_limit(const char *key) {
    int index = index_of(key_plain(key), findable_keys);
    return index <= LIMIT_SLICE ? index : -1;
}

bool key_is_limit(const char *key) {
    return key_limit(key) >= 0 && key_limit(key) < LIMIT_SLICE;
}

double share_to_carry(const struct scenario *arm, bool loses_none) {
    double least_success = NAN;
    for (const struct row *row = arm->rows; row < arm->rows + arm->row_count; row++) {
        least_success =
            fmin(least_success, row->workload->lasts ? fmax(0, row_least_success(arm, row)) : NAN);
    }
    return LEAST_HEADROOM * (loses_none && least_success >= 0 ? 1 : fmax(0, least_success));
}

/* The time over which the jobs come, or must be done. */
static double span_s(const struct scenario *arm, const struct row *row) {
    double span = workload_is_batch(row->workload) ? NAN : workload_span_s(row->workload);
    for (const struct rule *rule = arm->rules; rule < arm->rules + arm->rule_count; rule++) {
        if (workload_is_batch(row->workload) && rule->figure == FIGURE_MAKESPAN &&
            !rule->allows_more && rule_covers(rule, row->name)) {
            span = fmin(span, rule->bound);
        }
    }
    return span;
}

static struct demand mean_demand(const struct scenario *arm) {
    struct demand demand = demand_lasting(arm);
    for (size_t i = 0; i < arm->classes.count; i++) {
        double per_s = (double)arm->rows[i].workload->jobs / span_s(arm, &arm->rows[i]);
        demand.jobs_per_s[i] =
            arm->rows[i].workload->lasts || !isfinite(per_s) ? demand.jobs_per_s[i] : per_s;
    }
    return demand;
}

double arithmetic_headroom(const struct scenario *arm) {
    struct demand demand = mean_demand(arm);
    return demand_room(&demand) - 1;
}

/* Whether the key is of the endpoint or class at that place in its list, by name, by index or as
 * all. */
static bool is_key_of(const char *key, const struct place *place, size_t index) {
    const char *name = strchr(key, '.') + 1;
    char *end;
    return key == key_plain(key) || *name == '*' ||
           (starts_with(key, place->prefix) && key + strlen(place->prefix) == key_plain(key)) ||
           (strtoul(name, &end, 10) == index && end + 1 == key_plain(key));
}

/* The servers that the key is of must carry what the others cannot. */
static double server_floor(const struct demand *demand, const char *key, double share) {
    const struct scenario *arm = demand->arm;
    int64_t reached = 1;
    for (const struct row *row = arm->rows; row < arm->rows + arm->classes.count; row++) {
        reached = larger(reached, (int64_t)endpoints_reached(&row->stack, arm->endpoints.count));
    }
    double room_a_unit = 0;
    for (size_t i = 0; i < (size_t)reached; i++) {
        const struct endpoint *endpoint = endpoint_at(arm, i);
        double utilisation = 0;
        for (size_t place = 0; place < arm->classes.count; place++) {
            utilisation = fmax(utilisation, demand_at_endpoint(demand, place, i).of_servers);
        }
        if (is_key_of(key, &endpoint->place, i)) {
            room_a_unit += 1 / demand_amount(demand, &endpoint->server.limits, i, key_limit(key));
        } else {
            share -= 1 / utilisation;
        }
    }
    return share > 0 && room_a_unit > 0 && isfinite(room_a_unit) ? share / room_a_unit : NAN;
}

/* How many times its present load one class could have, beside the others. */
static double growth_of(struct demand demand, size_t place, double share) {
    double jobs_per_s = demand.jobs_per_s[place];
    double fits = 1 / MOST_GROWTH;
    double too_much = MOST_GROWTH;
    for (int i = 0; i < HALVINGS; i++) {
        double middle = sqrt(fits * too_much);
        demand.jobs_per_s[place] = jobs_per_s * middle;
        struct utilisation found = demand_utilisation(&demand, place);
        *(fmax(found.of_servers, found.of_workers) * share <= 1 ? &fits : &too_much) = middle;
    }
    return too_much < MOST_GROWTH && fits > 1 / MOST_GROWTH ? fits : NAN;
}

double arithmetic_bound(const struct scenario *arm, const char *key, double value, double share,
                        bool lasting) {
    struct demand demand = lasting ? demand_lasting(arm) : mean_demand(arm);
    if (key_limit(key) >= 0) {
        return server_floor(&demand, key, share);
    }
    for (size_t place = 0; starts_with(key_plain(key), "workload.") && place < arm->classes.count;
         place++) {
        const struct row *row = &arm->rows[place];
        if (is_key_of(key, &row->class->place, place) && demand.jobs_per_s[place] > 0) {
            double busy = demand_utilisation(&demand, place).busy_workers;
            return !ends_with(key, ".workers") ? value * growth_of(demand, place, share)
                   : busy > 0                  ? share * busy
                                               : NAN;
        }
    }
    return NAN;
}
