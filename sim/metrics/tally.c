#include "sim/metrics/tally.h"

#include <math.h>
#include <stdlib.h>

void tally_attempt(struct tally *tally, const struct request *request, int64_t sent_us,
                   enum cause cause, int64_t output_tokens) {
    tally->replies[cause]++;
    if (cause != CAUSE_OK) {
        tally->discarded_tokens += output_tokens;
    }
    timeline_add(&tally->timeline, sent_us, cause, request);
}

void tally_refusal(struct tally *tally, int refused_by) {
    tally->refusals_unknown |= refused_by == UNSET;
    if (refused_by > 0) {
        tally->refused_by[smaller(refused_by - 1, LIMIT_SLICE)]++;
    }
}

struct token_counts tokens_billed(const struct request *request, const struct retrylab_reply *reply,
                                  int64_t unseen_tokens) {
    if (reply->status != 200 && unseen_tokens == UNSET) {
        return (struct token_counts){0};
    }
    return (struct token_counts){request->input_tokens, request->cached_tokens,
                                 reply->output_tokens + larger(0, unseen_tokens)};
}

void tally_unused(struct tally *tally, struct token_counts billed) {
    tally->unused.input += billed.input;
    tally->unused.cached += billed.cached;
    tally->unused.output += billed.output;
}

void tally_wait(struct tally *tally, int64_t sent_us, int64_t wait_us) {
    histogram_add(&tally->queue_wait, wait_us);
    timeline_add_to(&tally->timeline, sent_us, SERIES_WAIT_US, wait_us);
}

void tally_job(struct tally *tally, const struct request *request, const struct job_end *end,
               int64_t calls_done) {
    struct token_counts *answered = end->last_cause == CAUSE_OK ? &tally->used : &tally->unused;
    answered->input += calls_done * request->input_tokens;
    answered->cached += calls_done * request->cached_tokens;
    answered->output += calls_done * request->output_tokens;
    tally->jobs++;
    tally->last_end_us = larger(tally->last_end_us, end->ended_us);
    if (end->last_cause == CAUSE_OK) {
        tally->used_cost += end->answered_cost;
        histogram_add(&tally->latency, end->ended_us - end->due_us);
    } else {
        tally->gave_up[end->reason]++;
        tally->lost_to[end->last_cause]++;
    }
    collapse_note_job(&tally->collapse, request, tally->workload->calls, end->due_us, end->ended_us,
                      end->last_cause == CAUSE_RATE_LIMIT && !end->injected, end->lost_in_queue);
    if (tally->workload->trouble_until_us) {
        recovery_note_job(&tally->recovery, tally->workload, end->due_us, end->ended_us,
                          end->last_cause == CAUSE_OK,
                          end->last_cause != CAUSE_QUOTA && !end->injected);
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

/* Returns the end of the trouble that the run is stuck in, or UNSET. */
static int64_t set_overload_figures(const struct tally *tally, double *of) {
    const struct histogram *wait = &tally->queue_wait;
    struct recovery recovery =
        tally->workload ? recovery_of(&tally->recovery, tally->workload) : (struct recovery){0};
    of[FIGURE_CANCELLED] = tally->may_hedge ? (double)tally->cancelled : NAN;
    of[FIGURE_HEDGES] = tally->may_hedge ? (double)tally->hedges : NAN;
    of[FIGURE_QUEUE_WAIT_MEAN] = ratio(wait->sum_us, (double)wait->count * 1e6);
    of[FIGURE_QUEUE_WAIT_P99] = histogram_percentile_s(wait, 99);
    of[FIGURE_ABANDONED_WORK] = ratio(tally->abandoned_work_us, tally->work_us);
    of[FIGURE_RECOVERY] = recovery.is_known ? recovery.after_s : NAN;
    of[FIGURE_UNRECOVERED] = recovery.is_known ? (double)(isnan(recovery.after_s) != 0) : NAN;
    return recovery.is_stuck ? tally->workload->trouble_until_us : UNSET;
}

void tally_figures(const struct tally *tally, const struct limits_config *limits,
                   struct figures *figures) {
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
    int64_t stuck_since_us = set_overload_figures(tally, of);
    int64_t began_us = limits ? collapse_began_us(&tally->collapse, limits, stuck_since_us) : UNSET;
    of[FIGURE_EXIT_STATUS] = of[FIGURE_NEVER_SENT] = NAN;
    of[FIGURE_COLLAPSED] = began_us != UNSET;
    of[FIGURE_COLLAPSE_BEGAN] = began_us == UNSET ? NAN : seconds_of(began_us);
}

void tally_free(struct tally *tally) {
    histogram_free(&tally->latency);
    histogram_free(&tally->queue_wait);
    collapse_free(&tally->collapse);
    recovery_free(&tally->recovery);
    free(tally->endpoints);
}
