/* What arithmetic alone says of a load, with no bursts or luck:
 *
 *     utilisation = sum over classes of (jobs a second x what a job takes) / what is allowed a
 * second
 *
 * for each limit, for a server's slots and for a class's workers (Little's law). An endpoint can
 * carry 1 / its highest utilisation of the load, and those shares add up over the endpoints that a
 * strategy reaches. Durations, collapses, the long run and the floors of plans all come from this.
 */
#pragma once

#include "sim/scenario/scenario.h"

struct demand {
    const struct scenario *arm;
    double jobs_per_s[MOST_CLASSES];
    double span_s; /* over which a limiter's first allowance helps; infinite for good */
    double in_vain_a_call[MOST_ENDPOINTS][2]; /* by a run: charged as tokens, and as requests */
    int64_t outages_at_us; /* an endpoint that is down then carries nothing; 0 for none */
};

struct utilisation {
    double of_limit[LIMIT_SLICE]; /* at the first endpoint asked about */
    double of_limits;             /* the tightest */
    double of_servers;            /* limits and slots */
    double of_workers;
    double busy_workers;
};

/* Sets each class's `sizes`. */
void demand_size_jobs(struct scenario *scenario);

#define AFTER_ALL_US (NEVER_US - 1)

/* Of the classes that last. */
struct demand demand_lasting(const struct scenario *arm);

/* As the class at `place` meets it: on the limits of its model, at the endpoints that it reaches.
 */
struct utilisation demand_utilisation(const struct demand *demand, size_t place);

/* As if all the load went to that endpoint. */
struct utilisation demand_at_endpoint(const struct demand *demand, size_t place, size_t endpoint);

/* The multiple of the load that can be carried, in the class that has least room. */
double demand_room(const struct demand *demand);

/* What the jobs take of one limit there in its period, or with LIMIT_SLICE, of the slots. */
double demand_amount(const struct demand *demand, const struct limits_config *limits,
                     size_t endpoint, enum limit limit);

/* Sets the duration and the jobs of each load that lasts: a rate with no `jobs` and no `duration`.
 */
void lasting_resolve(struct scenario *scenario);

/* Gives a copy of such a workload its own `load`, for as long as if nothing happened only once.
 * Returns whether that is longer. */
bool lasting_lengthen(const struct scenario *arm, struct workload *copy);
