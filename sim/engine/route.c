/* Which endpoint a call goes to. The layer with the route makes each of its attempts at one
 * endpoint, through that endpoint's own gates.
 *
 * After a failure that another endpoint could cure, the call goes at once to one that it has not
 * tried. When all were tried it backs off, as the strategy of the one that it returns to says. An
 * endpoint is avoided while it cools down, or while its strategy holds its line. */
#include "sim/engine/run.h"

#include "strategies/retry_loop.h"

static struct gate *gate_at(const struct run *run, const struct job *job, size_t endpoint) {
    return job->process->gates[endpoint * MOST_LAYERS + run->traffic.stack->route_level];
}

static const struct layer *router(const struct run *run) {
    return &run->traffic.stack->layers[run->traffic.stack->route_level];
}

/* The present, for one that is not avoided. */
static int64_t avoided_until_us(const struct run *run, const struct job *job, size_t endpoint) {
    const struct gate *gate = gate_at(run, job, endpoint);
    return larger(run->now_us,
                  larger(gate->cools_until_us, gate->alarm.order ? gate->alarm_us : 0));
}

/* The lowest wins, and of equals the first. A draw of -log(U) / weight is the lowest in proportion
 * to its weight. */
static double rank_of(struct run *run, struct job *job, size_t endpoint) {
    size_t count = run->traffic.endpoint_count;
    const struct gate *gate = gate_at(run, job, endpoint);
    switch (router(run)->host.route) {
    case ROUTE_ROUND_ROBIN:
        return (double)((endpoint + count - job->process->next_turn % count) % count);
    case ROUTE_WEIGHTED: {
        const cJSON *weights = router(run)->host.weights;
        double weight = weights ? json_number(weights, run->traffic.endpoints[endpoint].name) : 1;
        return weight > 0 ? random_exponential(&job->random) / weight : INFINITY;
    }
    case ROUTE_LEAST_BUSY:
        return (double)(gate->in_flight + gate->in_line);
    default:
        return 0;
    }
}

enum choice { UNTRIED, UNTRIED_OTHER, TRIED };

/* Among those that will be free soonest, by the route. */
static size_t choose(struct run *run, struct job *job, enum choice among) {
    const struct visit *visits = job_visits(run, job);
    size_t best = NO_ENDPOINT;
    int64_t best_us = 0;
    double best_rank = 0;
    for (size_t i = 0; i < run->traffic.endpoint_count; i++) {
        bool is_spent = visits[i].tried || visits[i].hint_ends_us > run->now_us;
        if (visits[i].dead || (among == TRIED ? !visits[i].attempts : is_spent) ||
            (among == UNTRIED_OTHER && i == job->endpoint)) {
            continue;
        }
        int64_t free_us = larger(avoided_until_us(run, job, i), visits[i].hint_ends_us);
        double rank = rank_of(run, job, i);
        if (best == NO_ENDPOINT || free_us < best_us || (free_us == best_us && rank < best_rank)) {
            best = i;
            best_us = free_us;
            best_rank = rank;
        }
    }
    return best;
}

static size_t take_turn(struct job *job, size_t endpoint) {
    job->process->next_turn = endpoint == NO_ENDPOINT ? job->process->next_turn : endpoint + 1;
    return endpoint;
}

APART void route_begin(struct run *run, struct job *job) {
    memset(job_visits(run, job), 0, run->traffic.endpoint_count * sizeof(struct visit));
    job_move(run, job, take_turn(job, choose(run, job, UNTRIED)));
}

/* A bad key, no credit, no such model, and a request above this endpoint's limit. */
static bool is_dead_end(const struct retrylab_reply *reply) {
    return (reply->status >= 401 && reply->status <= 404) || reply->code == RETRYLAB_QUOTA ||
           reply->code == RETRYLAB_TOO_LARGE;
}

APART bool route_note_failure(struct run *run, struct job *job, size_t endpoint,
                              const struct retrylab_reply *reply) {
    const struct layer *layer = router(run);
    const struct router_rules *rules = layer->traits.router;
    bool is_curable = rules ? rules->fails_over(reply)
                            : is_dead_end(reply) || failure_of(reply) & (FAILURE_TEMPORARY |
                                                                         FAILURE_5XX | FAILURE_408);
    struct visit *visit = &job_visits(run, job)[endpoint];
    int64_t hint_us;
    visit->failure = *reply;
    if (!is_curable) {
        return false;
    }
    if (rules && rules->note_failure) {
        int64_t attempts = job->calls[run->traffic.stack->route_level].attempts;
        rules->note_failure(gate_at(run, job, endpoint)->state, run->now_us, reply,
                            attempts >= (int64_t)run->traffic.endpoint_count);
    }
    if (!rules || !rules->picks_anew) {
        visit->tried = true;
        visit->dead = is_dead_end(reply);
        visit->hint_ends_us =
            hint_find(reply, READS_ALL, &hint_us) ? run->now_us + smaller(hint_us, LONGEST_US) : 0;
    }
    if (reply->code != RETRYLAB_TOO_LARGE) { /* which says nothing of other calls */
        gate_at(run, job, endpoint)->cools_until_us = run->now_us + layer->host.cooldown_us;
    }
    return true;
}

size_t route_untried(struct run *run, struct job *job) {
    size_t next = choose(run, job, UNTRIED);
    /* Or else the one after an endpoint that refuses unsent would get two turns. */
    return job->calls[run->traffic.stack->route_level].attempts ? next : take_turn(job, next);
}

size_t route_again(struct run *run, struct job *job) {
    size_t endpoint = choose(run, job, TRIED);
    for (size_t i = 0; i < run->traffic.endpoint_count; i++) {
        job_visits(run, job)[i].tried = false;
    }
    return endpoint;
}

size_t route_instead(struct run *run, struct job *job) {
    size_t other = choose(run, job, UNTRIED_OTHER);
    return other != NO_ENDPOINT &&
                   avoided_until_us(run, job, other) < avoided_until_us(run, job, job->endpoint)
               ? other
               : NO_ENDPOINT;
}

size_t route_hedge(struct run *run, struct job *job) {
    size_t other = stack_routes(run->traffic.stack) ? choose(run, job, UNTRIED_OTHER) : NO_ENDPOINT;
    bool is_free =
        other != NO_ENDPOINT && avoided_until_us(run, job, other) == run->now_us &&
        !breaker_refuses(&gate_at(run, job, other)->guards, &router(run)->host, run->now_us);
    return is_free ? other : job->endpoint;
}

int64_t route_to_soonest(const struct host_call *host) {
    struct run *run = host->run;
    int64_t soonest_us = NEVER_US;
    for (size_t i = 0; i < run->traffic.endpoint_count && soonest_us > run->now_us; i++) {
        job_move(run, host->job, i);
        soonest_us = smaller(soonest_us, run->transport->admits_at_us(
                                             run->transport, i, &host->job->request, run->now_us));
    }
    return soonest_us;
}
