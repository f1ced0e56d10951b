/* A hedge is one more attempt beside one that has had no first byte for a while (Dean and Barroso,
 * "The Tail at Scale"). The first whole answer wins, and the other attempt is cancelled. If S(t) is
 * the chance of no answer by t, a hedge at d makes 1 + S(d) calls, with a tail of S(t) S(t - d).
 *
 * It goes below the strategy, which sees the pair as one attempt. So it waits in no line, and does
 * not count towards max_attempts. */
#include "sim/engine/run.h"

/* Each attempt earns `hedge_share` of a hedge. A calm spell would pay for a storm, so only this
 * many attempts' worth is saved up, or that of the jobs in progress if they are more. */
enum { ATTEMPTS_SAVED = 1000 };

APART void hedge_arm(struct run *run, struct job *job) {
    const struct stack *stack = run->traffic.stack;
    double *earned = &job->process->hedges_earned;
    double most = fmax(1, (double)larger(ATTEMPTS_SAVED, job->process->busy) * stack->hedge_share);
    *earned = fmin(*earned + stack->hedge_share, most);
    run_set_alarm(run, &job->alarm, run->now_us + stack->hedge_after_us);
}

static bool has_first_byte(const struct attempt *attempt) {
    const struct run *run = attempt->run;
    return run->transport->exchange
               ? run->transport->has_first_byte(attempt)
               : attempt->started_us + attempt->outcome.first_byte_us <= run->now_us;
}

APART void hedge_send(struct run *run, struct job *job) {
    bool is_capped = run->traffic.stack->hedge_share > 0;
    if (run->now_us >= job->deadline_us || has_first_byte(job->in_flight) ||
        (is_capped && job->process->hedges_earned < 1 - 1e-9)) {
        return;
    }
    job->process->hedges_earned -= is_capped;
    run->traffic.tally->hedges += in_flight_send(run, job, route_hedge(run, job)) != NULL;
}

APART bool hedge_settle(struct run *run, struct attempt *attempt) {
    struct job *job = attempt->job;
    struct retrylab_reply *reply = &attempt->outcome.reply;
    struct retrylab_reply *own_failure = &job_visits(run, job)[job->endpoint].failure;
    bool is_elsewhere = attempt->endpoint != job->endpoint;
    if (retrylab_succeeded(reply)) {
        if (job->in_flight) {
            in_flight_cancel(job->in_flight);
        }
        if (is_elsewhere) { /* they are not the headers of the endpoint that the strategy watches */
            reply->requests = reply->tokens = reply->input = (struct retrylab_allowance){0};
        }
        return true;
    }
    if (is_elsewhere) {
        route_note_failure(run, job, attempt->endpoint, reply);
    } else {
        *own_failure = *reply;
    }
    *reply = *own_failure;
    return !job->in_flight;
}
