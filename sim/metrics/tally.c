#include "sim/metrics/tally.h"

#include "mockserver/model/limit_set.h"

#include <stdlib.h>

void tally_attempt(struct tally *tally, const struct request *request, int64_t sent_us,
                   enum cause cause, int64_t output_tokens) {
    tally->replies[cause]++;
    if (cause != CAUSE_OK) {
        tally->discarded_tokens += output_tokens;
    }
    timeline_add(&tally->timeline, sent_us, cause, request);
}

void tokens_add(struct token_counts *sum, struct token_counts tokens, int64_t times) {
    sum->input += times * tokens.input;
    sum->cached += times * tokens.cached;
    sum->output += times * tokens.output;
}

void tally_wait(struct tally *tally, int64_t sent_us, int64_t wait_us) {
    histogram_add(&tally->queue_wait, wait_us);
    timeline_at(&tally->timeline, sent_us)[SENT_WAIT_US] += wait_us;
}

/* A job is hurt if it is lost, or takes a second more than the p99 from before the trouble. */
static void note_harm(struct tally *tally, const struct job_end *end) {
    struct calm *calm = &tally->calm;
    bool succeeded = end->last_cause == CAUSE_OK;
    calm->due += end->due_us < tally->workload->trouble_from_us;
    calm->ended += end->ended_us < tally->workload->trouble_from_us;
    if (succeeded && end->ended_us < tally->workload->trouble_from_us) {
        histogram_add(&calm->latency, end->ended_us - end->due_us);
    }
    if (end->due_us < tally->workload->trouble_until_us) {
        return;
    }
    if (!calm->slow_us) { /* with too little to go by, only losses count */
        calm->slow_us = calm->latency.count < LEAST_JOBS_TO_TELL
                            ? NEVER_US
                            : llround(1e6 * histogram_percentile_s(&calm->latency, 99)) + SECOND_US;
    }
    int64_t *counts = timeline_at(&tally->timeline, end->due_us);
    counts[JOBS_HURT] += !succeeded || end->ended_us - end->due_us > calm->slow_us;
    counts[JOBS_SELF_MADE] += !succeeded && end->last_cause != CAUSE_QUOTA && !end->injected;
}

void tally_job(struct tally *tally, const struct request *request, const struct job_end *end,
               int64_t calls_done) {
    struct token_counts call = {request->input_tokens, request->cached_tokens,
                                request->output_tokens};
    tokens_add(end->last_cause == CAUSE_OK ? &tally->used : &tally->unused, call, calls_done);
    tally->jobs++;
    tally->last_end_us = larger(tally->last_end_us, end->ended_us);
    if (end->last_cause == CAUSE_OK) {
        tally->used_cost += end->answered_cost;
        histogram_add(&tally->latency, end->ended_us - end->due_us);
    } else {
        tally->gave_up[end->reason]++;
        tally->lost_to[end->last_cause]++;
    }
    bool is_refused = end->last_cause == CAUSE_RATE_LIMIT && !end->injected;
    int64_t lost_calls = tally->workload->lasts ? tally->workload->calls - calls_done : 0;
    for (enum limit limit = 0; lost_calls && limit < LIMIT_SLICE; limit++) {
        tally->lost_amounts[limit] += lost_calls * limit_amount(limit, request);
    }
    int64_t *counts = timeline_at(&tally->timeline, end->ended_us);
    counts[JOBS_ENDED]++;
    counts[JOBS_CROWDED_OUT] += is_refused || end->lost_in_queue;
    timeline_at(&tally->timeline, end->due_us)[JOBS_DUE]++;
    if (tally->workload->lasts && (end->ended_us < tally->workload->trouble_from_us ||
                                   end->began_us >= tally->workload->trouble_until_us)) {
        sample_add(&tally->busy_s, seconds_of(end->ended_us - end->began_us));
    }
    tally->last_due_us = larger(tally->last_due_us, end->due_us);
    if (tally->workload->trouble_until_us) {
        note_harm(tally, end);
    }
}

static double ratio(double part, double whole) {
    return whole > 0 ? part / whole : NAN;
}

double cost_of(struct token_counts tokens, struct prices prices) {
    double cached_price = isnan(prices.cached) ? prices.input : prices.cached;
    return ((double)tokens.input * prices.input + (double)tokens.cached * cached_price +
            (double)tokens.output * prices.output) /
           1e6;
}

static void set_billing(const struct tally *tally, double *of) {
    bool known = tally->workload && !tally->billing_unknown;
    struct prices prices = known ? tally->workload->prices : (struct prices){NAN, NAN, NAN};
    of[FIGURE_UNUSED_TOKENS] =
        known ? (double)(tally->unused.input + tally->unused.cached + tally->unused.output) : NAN;
    of[FIGURE_UNUSED_COST] = cost_of(tally->unused, prices);
    of[FIGURE_COST] = of[FIGURE_UNUSED_COST] + cost_of(tally->used, prices);
    if (tally->endpoints) {
        of[FIGURE_COST] = known ? 0 : NAN;
        for (size_t i = 0; i < tally->endpoint_count; i++) {
            of[FIGURE_COST] += tally->endpoints[i].counts.cost;
        }
        double unused =
            of[FIGURE_COST] - tally->used_cost; /* sums in another order differ a little */
        of[FIGURE_UNUSED_COST] = unused < 1e-9 * tally->used_cost ? 0 : unused;
    }
}

void tally_figures(const struct tally *tally, struct figures *figures) {
    figures_clear(figures);
    double *of = figures->of;
    double attempts = (double)tally->cancelled;
    for (enum cause cause = 0; cause < CAUSE_COUNT; cause++) {
        of[FIGURE_REPLIES + cause] = (double)tally->replies[cause];
        of[FIGURE_LOST_TO + cause] = (double)tally->lost_to[cause];
        attempts += (double)tally->replies[cause];
    }
    for (size_t reason = 0; reason < REASON_COUNT; reason++) {
        of[FIGURE_GAVE_UP + reason] = (double)tally->gave_up[reason];
    }
    for (enum limit limit = 0; limit <= LIMIT_SLICE; limit++) {
        of[FIGURE_REFUSED_BY + limit] =
            tally->refusals_unknown ? NAN : (double)tally->refused_by[limit];
    }
    const struct histogram *latency = &tally->latency;
    double succeeded = (double)latency->count;
    double calls = tally->workload ? (double)tally->workload->calls : 1;
    of[FIGURE_JOBS] = (double)tally->jobs;
    of[FIGURE_SUCCEEDED] = succeeded;
    of[FIGURE_ATTEMPTS] = attempts;
    of[FIGURE_SUCCESS_RATE] = ratio(succeeded, of[FIGURE_JOBS]);
    of[FIGURE_WASTED_CALLS] = attempts - succeeded * calls;
    of[FIGURE_AMPLIFICATION] = ratio(attempts, of[FIGURE_JOBS] * calls);
    set_billing(tally, of);
    of[FIGURE_MAKESPAN] = seconds_of(tally->last_end_us);
    of[FIGURE_GOODPUT] = ratio(succeeded, of[FIGURE_MAKESPAN]);
    of[FIGURE_DISCARDED_TOKENS] = (double)tally->discarded_tokens;
    of[FIGURE_LATENCY_MEAN] = ratio(latency->sum_us, succeeded * 1e6);
    of[FIGURE_LATENCY_P50] = histogram_percentile_s(latency, 50);
    of[FIGURE_LATENCY_P95] = histogram_percentile_s(latency, 95);
    of[FIGURE_LATENCY_P99] = histogram_percentile_s(latency, 99);
    of[FIGURE_LATENCY_MAX] = histogram_percentile_s(latency, 100);
    of[FIGURE_CANCELLED] = tally->may_hedge ? (double)tally->cancelled : NAN;
    of[FIGURE_HEDGES] = tally->may_hedge ? (double)tally->hedges : NAN;
    of[FIGURE_QUEUE_WAIT_MEAN] =
        ratio(tally->queue_wait.sum_us, (double)tally->queue_wait.count * 1e6);
    of[FIGURE_QUEUE_WAIT_P99] = histogram_percentile_s(&tally->queue_wait, 99);
    of[FIGURE_ABANDONED_WORK] = ratio(tally->abandoned_work_us, tally->work_us);
}

void tally_free(struct tally *tally) {
    histogram_free(&tally->latency);
    histogram_free(&tally->queue_wait);
    histogram_free(&tally->calm.latency);
    timeline_free(&tally->timeline);
    for (size_t i = 0; i < tally->endpoint_count; i++) {
        timeline_free(&tally->endpoints[i].timeline);
    }
    free(tally->endpoints);
}
