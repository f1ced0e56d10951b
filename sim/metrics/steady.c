#include "sim/metrics/steady.h"

#include "common/memory.h"
#include "sim/scenario/demand.h"

#include <stdlib.h>

/* Providers renew a quota each month. */
enum { QUOTA_DAYS = 30 };

struct scenario steady_copy(const struct scenario *arm) {
    struct scenario steady = *arm;
    steady.endpoints.items =
        copy_items(arm->endpoints.items, arm->endpoints.count, sizeof(struct endpoint));
    for (size_t i = 0; i < steady.endpoints.count; i++) {
        struct list *models = &endpoint_at(&steady, i)->server.models;
        models->items = copy_items(models->items, models->count, sizeof(struct limits_config));
    }
    return steady;
}

void steady_free(struct scenario *steady) {
    for (size_t i = 0; i < steady->endpoints.count; i++) {
        free(endpoint_at(steady, i)->server.models.items);
    }
    free(steady->endpoints.items);
}

/* What a day of the load takes of that limit, at the run's calls for each job. */
static double drawn_a_day(const struct scenario *arm, const struct tally *tallies, size_t endpoint,
                          const struct limits_config *limits, enum limit limit) {
    struct demand demand = demand_lasting(arm);
    bool counts_failed = limit == LIMIT_RPD && endpoint_at(arm, endpoint)->server.count_failed;
    for (size_t i = 0; i < arm->classes.count; i++) {
        const struct tally *tally = &tallies[i];
        const int64_t *replies =
            tally->endpoints ? tally->endpoints[endpoint].counts.replies : tally->replies;
        int64_t counted = replies[CAUSE_OK];
        for (enum cause cause = CAUSE_OK + 1; counts_failed && cause < CAUSE_NOT_SENT; cause++) {
            counted += replies[cause];
        }
        demand.jobs_per_s[i] *=
            (double)counted / (double)larger(1, tally->jobs * arm->rows[i].workload->calls);
    }
    return demand_amount(&demand, limits, endpoint, limit);
}

bool steady_spread_overdrawn(struct scenario *steady, const struct tally *tallies) {
    bool any = false;
    for (size_t i = 0; i < steady->endpoints.count * steady->classes.count; i++) {
        size_t endpoint = i / steady->classes.count;
        struct limits_config *limits = (struct limits_config *)endpoint_limits(
            endpoint_at(steady, endpoint), steady->rows[i % steady->classes.count].workload);
        struct quota_config *quota = &endpoint_at(steady, endpoint)->server.quota;
        for (enum limit limit = LIMIT_RPD; limit < LIMIT_SLICE; limit++) {
            int64_t *daily = &limits->size[limit];
            int64_t *each_minute = &limits->size[limit == LIMIT_RPD ? LIMIT_RPM : LIMIT_TPM];
            int64_t *total = limit == LIMIT_RPD ? &quota->requests : &quota->tokens;
            double drawn = round(drawn_a_day(steady, tallies, endpoint, limits, limit));
            if (*total > 0 && quota->restore_at_us == UNSET &&
                QUOTA_DAYS * drawn > (double)*total) {
                *total = 0;
                any = true;
            }
            if (*daily != UNSET && drawn > (double)*daily) {
                int64_t share = larger(1, *daily / (DAY_US / MINUTE_US));
                *each_minute = *each_minute == UNSET ? share : smaller(*each_minute, share);
                *daily = UNSET;
                any = true;
            }
        }
    }
    return any;
}

void steady_hold(struct figures *figures, const struct figures *spent) {
    double *of = figures->of;
    bool was_felt = of[FIGURE_REFUSED_BY + LIMIT_RPD] + of[FIGURE_REFUSED_BY + LIMIT_TPD] > 0;
    of[FIGURE_LONG_RUN_SUCCESS] =
        fmin(of[FIGURE_LONG_RUN_SUCCESS], spent->of[FIGURE_LONG_RUN_SUCCESS]);
    of[FIGURE_QUEUE_GROWS] = of[FIGURE_FALLS_BEHIND] = spent->of[FIGURE_QUEUE_GROWS];
    of[FIGURE_OVERDRAWS] = fmax(of[FIGURE_OVERDRAWS], !was_felt);
    if (of[FIGURE_STATE] == STATE_STABLE && spent->of[FIGURE_STATE] != STATE_STABLE) {
        of[FIGURE_STATE] = STATE_OVERLOADED;
    }
}
