/* A job's attempts in flight. Each has its own alarm, so a job may have several, and each ends in
 * one of two ways: its alarm rings and its reply is counted, or it is cancelled. */
#include "sim/engine/run.h"

#include "mockserver/model/service.h"

/* On the wall clock the transport has seen to the timeout. */
static void set_alarm(struct attempt *attempt) {
    int64_t end_us = attempt->started_us + attempt->outcome.delay_us;
    if (!attempt->run->transport->exchange) {
        end_us = smaller(end_us, attempt->sent_us + attempt->timeout_us);
    }
    run_set_alarm(attempt->run, &attempt->alarm, end_us);
}

void in_flight_deliver(struct attempt *attempt) {
    invariant(attempt->state == ATTEMPT_SENT, "every attempt is accounted for");
    invariant(attempt->outcome.delay_us >= 0, "time never goes back");
    struct ticket *ticket = attempt->outcome.ticket;
    attempt->state = ATTEMPT_ANSWERED;
    attempt->run->transport->attempts_awaited--;
    attempt->started_us = ticket ? ticket->started_us : attempt->sent_us;
    if (ticket) {
        ticket->owner = attempt;
    }
    set_alarm(attempt);
}

struct attempt *in_flight_send(struct run *run, struct job *job, size_t endpoint) {
    struct transport *transport = run->transport;
    struct attempt *attempt = pool_take(&run->attempts);
    attempt->run = run;
    attempt->job = job;
    attempt->endpoint = endpoint;
    attempt->request = job->request; /* first: a copy just after a write to its source stalls */
    attempt->request.attempt = ++job->request.attempt;
    attempt->sent_us = run->now_us;
    attempt->timeout_us = smaller(run->traffic.stack->timeout_us, job->deadline_us - run->now_us);
    endpoint_address(&run->traffic.endpoints[endpoint], run->traffic.workload, &attempt->request);
    if (transport->queues[endpoint] && transport->queues[endpoint]->waiting >= MOST_WAITING - 1 &&
        transport->queues[endpoint]->config->queue.size == UNSET) {
        run_fail(run, "has 5 million requests in the server's queue at once; set queue.size");
    }
    if (run->failed || !transport->send(transport, attempt, run->error)) {
        run->failed = true;
        pool_give_back(&run->attempts, attempt);
        return NULL;
    }
    attempt->alarm.kind = ALARM_ATTEMPT;
    attempt->state = ATTEMPT_SENT;
    attempt->sibling = job->in_flight;
    job->in_flight = attempt;
    run->attempts_sent++;
    transport->attempts_awaited++;
    if (!transport->exchange) {
        in_flight_deliver(attempt);
    }
    return attempt;
}

void in_flight_start(struct ticket *ticket) {
    if (!ticket->held) { /* its owner is now the tally */
        tally_wait(ticket->owner, ticket->arrived_us, ticket->started_us - ticket->arrived_us);
        return;
    }
    struct attempt *attempt = ticket->owner;
    attempt->started_us = ticket->started_us;
    set_alarm(attempt);
}

/* The output that the server had made after so long at work. */
static int64_t tokens_made(const struct attempt *attempt, int64_t worked_us) {
    const struct outcome *outcome = &attempt->outcome;
    int64_t tokens = outcome->reply.output_tokens;
    int64_t begins_us = attempt->request.stream
                            ? outcome->first_byte_us
                            : outcome->delay_us - tokens * outcome->per_token_us;
    if (worked_us < begins_us) {
        return 0;
    }
    return outcome->per_token_us > 0
               ? smaller(tokens, (worked_us - begins_us) / outcome->per_token_us)
               : tokens;
}

static struct token_counts bill_if(bool is_billed, const struct attempt *attempt, int64_t output) {
    const struct request *request = &attempt->request;
    return is_billed ? (struct token_counts){request->input_tokens, request->cached_tokens, output}
                     : (struct token_counts){0};
}

/* Under virtual time, the client leaves before the end: cuts the outcome to what it has seen.
 * Returns what is billed, which includes any output that the server goes on to make. */
static APART struct token_counts cut_short(struct attempt *attempt) {
    struct outcome *outcome = &attempt->outcome;
    bool stops_work =
        outcome->ticket && attempt->run->transport->queues[attempt->endpoint]->config->queue.cancel;
    int64_t worked_us = attempt->run->now_us - attempt->started_us;
    bool is_worked_on = cause_of_status(outcome->reply.status) == CAUSE_OK &&
                        outcome->first_byte_us < NEVER_US && !(stops_work && worked_us <= 0);
    int64_t made = tokens_made(attempt, worked_us);
    int64_t billed = is_worked_on && !stops_work ? outcome->reply.output_tokens : made;
    if (worked_us < outcome->first_byte_us) {
        outcome->reply = (struct retrylab_reply){0};
    } else {
        outcome->reply.output_tokens = made;
    }
    outcome->reply.ending = RETRYLAB_TIMED_OUT;
    return bill_if(is_worked_on || outcome->reply.status == 200, attempt, billed);
}

/* A request that stays in the queue has its wait counted when that is over. */
static APART void leave_queue(struct attempt *attempt, bool is_abandoned) {
    struct run *run = attempt->run;
    struct tally *tally = run->traffic.tally;
    struct service *queue = run->transport->queues[attempt->endpoint];
    struct ticket *ticket = attempt->outcome.ticket;
    service_advance(queue, run->now_us);
    if (attempt->started_us < NEVER_US || queue->config->queue.cancel) {
        tally_wait(tally, attempt->sent_us,
                   smaller(attempt->started_us, run->now_us) - attempt->sent_us);
    }
    ticket->owner = tally;
    double work_us = (double)service_leave(queue, ticket, run->now_us);
    tally->work_us += work_us;
    tally->abandoned_work_us += is_abandoned ? work_us : 0;
}

/* Ends the client's side of the attempt. Returns what it is billed, if it has failed. */
static struct token_counts hang_up(struct attempt *attempt, bool is_cancelled) {
    struct run *run = attempt->run;
    invariant(attempt->state != ATTEMPT_OVER, "every attempt is accounted for");
    attempt->state = ATTEMPT_OVER;
    struct attempt **link = &attempt->job->in_flight;
    while (*link != attempt) {
        link = &(*link)->sibling;
    }
    *link = attempt->sibling;
    const struct retrylab_reply *reply = &attempt->outcome.reply;
    if (run->transport->exchange) {
        /* A real client cannot tell a server that hangs from one that works on. */
        run->traffic.tally->billing_unknown |= is_cancelled || reply->ending == RETRYLAB_TIMED_OUT;
        return bill_if(!is_cancelled && reply->status == 200, attempt, reply->output_tokens);
    }
    bool leaves_early = attempt->started_us + attempt->outcome.delay_us > run->now_us;
    if (attempt->outcome.ticket) {
        leave_queue(attempt, leaves_early || is_cancelled);
    }
    return leaves_early ? cut_short(attempt)
                        : bill_if(reply->status == 200, attempt, reply->output_tokens);
}

/* Returns its cost. */
static APART double bill_endpoint(const struct attempt *attempt, struct token_counts billed) {
    const struct traffic *traffic = &attempt->run->traffic;
    double cost =
        cost_of(billed, endpoint_prices(&traffic->endpoints[attempt->endpoint], traffic->workload));
    traffic->tally->endpoints[attempt->endpoint].counts.cost += cost;
    return cost;
}

/* An attempt that no limit refused has given the job nothing. */
static APART void count_in_vain(const struct attempt *attempt, struct token_counts billed) {
    const struct traffic *traffic = &attempt->run->traffic;
    int64_t *counts =
        timeline_at(tally_timeline(traffic->tally, attempt->endpoint), attempt->sent_us);
    bool was_served = billed.input + billed.cached + billed.output > 0;
    counts[SERVED_IN_VAIN] += was_served;
    counts[SENT_IN_VAIN] += was_served || traffic->endpoints[attempt->endpoint].server.count_failed;
}

void in_flight_end(struct attempt *attempt) {
    struct tally *tally = attempt->run->traffic.tally;
    const struct request *request = &attempt->request;
    struct retrylab_reply *reply = &attempt->outcome.reply;
    struct job_end *end = &attempt->job->end;
    struct token_counts billed = hang_up(attempt, false);
    enum cause cause = end->last_cause = cause_of_reply(reply);
    end->injected = attempt->outcome.injected;
    end->lost_in_queue = cause == CAUSE_TIMEOUT && attempt->started_us > attempt->sent_us;
    tally_attempt(tally, request, attempt->sent_us, cause, reply->output_tokens);
    if (cause_is_429(cause)) {
        int refused_by = attempt->outcome.refused_by;
        tally->refusals_unknown |= refused_by == UNSET;
        if (refused_by > 0) {
            tally->refused_by[smaller(refused_by - 1, LIMIT_SLICE)]++;
        }
    }
    if (cause != CAUSE_OK) {
        if (end->injected || !cause_is_429(cause)) {
            count_in_vain(attempt, billed);
        }
        tokens_add(&tally->unused, billed, 1);
    } else if (!request->ignores_rate_headers) {
        reply->used_tokens =
            reply->input_is_apart ? request->input_tokens : request_charge(request);
    }
    if (tally->endpoints) {
        struct endpoint_tally *there = &tally->endpoints[attempt->endpoint];
        there->counts.replies[cause]++;
        timeline_add(&there->timeline, attempt->sent_us, cause, request);
        if (cause == CAUSE_OK) {
            end->answered_cost +=
                bill_endpoint(attempt, bill_if(true, attempt, request->output_tokens));
        } else {
            bill_endpoint(attempt, billed);
        }
    }
}

void in_flight_cancel(struct attempt *attempt) {
    struct run *run = attempt->run;
    struct tally *tally = run->traffic.tally;
    run->transport->attempts_awaited -= attempt->state == ATTEMPT_SENT;
    struct token_counts billed = hang_up(attempt, true);
    attempt->alarm.order = 0;
    tally->cancelled++;
    count_in_vain(attempt, billed);
    tokens_add(&tally->unused, billed, 1);
    timeline_at(&tally->timeline, attempt->sent_us)[SENT_CANCELLED]++;
    if (tally->endpoints) {
        tally->endpoints[attempt->endpoint].counts.cancelled++;
        timeline_at(&tally->endpoints[attempt->endpoint].timeline,
                    attempt->sent_us)[SENT_CANCELLED]++;
        bill_endpoint(attempt, billed);
    }
    if (run->transport->cancel) {
        run->transport->cancel(run->transport, attempt);
    }
    pool_give_back(&run->attempts, attempt);
}
