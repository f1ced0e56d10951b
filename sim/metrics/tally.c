#include "sim/metrics/tally.h"

#include <math.h>

void tally_attempt(struct tally *tally, const struct request *request, int64_t sent_us,
                   enum cause cause, int64_t output_tokens) {
    tally->replies[cause]++;
    if (cause != CAUSE_OK) {
        tally->discarded_tokens += output_tokens;
    }
    timeline_add(&tally->timeline, sent_us, cause, request_charge(request));
}

void tally_refusal(struct tally *tally, int refused_by) {
    tally->refusals_unknown |= refused_by == UNSET;
    if (refused_by > 0) {
        tally->refused_by[smaller(refused_by - 1, LIMIT_SLICE)]++;
    }
}

void tally_unused(struct tally *tally, const struct request *request,
                  const struct retrylab_reply *reply, int64_t unseen_tokens, bool on_wall_clock) {
    int64_t unseen = on_wall_clock ? UNSET : unseen_tokens;
    if (reply->status == 200 || unseen != UNSET) {
        tally->unused.input += request->input_tokens;
        tally->unused.cached += request->cached_tokens;
        tally->unused.output += reply->output_tokens + larger(0, unseen);
    }
    /* A real client cannot tell a server that hangs from one that works on. */
    tally->billing_unknown |= on_wall_clock && reply->ending == RETRYLAB_TIMED_OUT;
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
        histogram_add(&tally->latency, end->ended_us - end->due_us);
    } else {
        tally->gave_up[end->reason]++;
        tally->lost_to[end->last_cause]++;
    }
    collapse_note_job(&tally->collapse, request, tally->workload->calls, end->due_us, end->ended_us,
                      end->last_cause == CAUSE_RATE_LIMIT && !end->injected);
}

static double ratio(double part, double whole) {
    return whole > 0 ? part / whole : NAN;
}

static double cost_of(struct token_counts tokens, struct prices prices) {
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
}

void tally_figures(const struct tally *tally, const struct limits_config *limits,
                   struct figures *figures) {
    double *of = figures->of;
    double attempts = 0;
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
    int64_t began_us = limits ? collapse_began_us(&tally->collapse, limits) : UNSET;
    of[FIGURE_EXIT_STATUS] = of[FIGURE_NEVER_SENT] = NAN;
    of[FIGURE_COLLAPSED] = began_us != UNSET;
    of[FIGURE_COLLAPSE_BEGAN] = began_us == UNSET ? NAN : seconds_of(began_us);
}

void tally_free(struct tally *tally) {
    histogram_free(&tally->latency);
    collapse_free(&tally->collapse);
}
