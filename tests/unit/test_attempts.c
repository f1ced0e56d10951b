/* Two attempts of one job in flight, and cancelling, on each transport. */
#include "sim/engine/run.h"
#include "tests/unit/support_scenario.h"

struct bench {
    struct scenario scenario;
    struct tally tally;
    struct error error;
    struct gate *gates[MOST_LAYERS];
    struct process process;
    struct run run;
    struct job *job;
};

/* The first attempt is refused after 20 ms, and any other is answered after 1 s. */
static void start(struct bench *bench, enum engine engine) {
    *bench = (struct bench){0};
    read_scenario(&bench->scenario, "{'server': {'latency': 1, 'script': ['503']},"
                                    " 'workload': {'jobs': 1}, 'strategies': ['no-retry']}");
    const struct row *row = bench->scenario.rows;
    bench->tally.workload = row->workload;
    bench->run = (struct run){
        .traffic = {row->workload, &row->stack, endpoint_at(&bench->scenario, 0), 1, 1,
                    &bench->tally},
        .transport = engine == ENGINE_MEMORY
                         ? memory_transport_open(scenario_servers(&bench->scenario), 1)
                     : engine == ENGINE_HTTP
                         ? http_transport_open(scenario_servers(&bench->scenario), 1, &bench->error)
                         : live_transport_open(scenario_servers(&bench->scenario), 1, 20, NULL,
                                               &bench->error),
        .error = &bench->error,
        .events = AGENDA_EMPTY,
        .attempts.item_bytes = sizeof(struct attempt)};
    assert_non_null(bench->run.transport);
    bench->process.gates = bench->gates;
    jobs_prepare(&bench->run);
    bench->job = job_start(&bench->run, &bench->process, 0, 0);
}

static void stop(struct bench *bench) {
    assert_null(bench->job->in_flight);
    assert_int_equal(bench->run.transport->attempts_awaited, 0);
    bench->run.transport->close(bench->run.transport);
    pool_free(&bench->run.attempts);
    pool_free(&bench->run.jobs);
    agenda_free(&bench->run.events);
    tally_free(&bench->tally);
    scenario_free(&bench->scenario);
}

static struct attempt *send_one(struct bench *bench) {
    struct attempt *attempt = in_flight_send(&bench->run, bench->job, 0);
    assert_non_null(attempt);
    return attempt;
}

static void await_outcome(struct bench *bench, const struct attempt *attempt) {
    struct transport *transport = bench->run.transport;
    while (attempt->state == ATTEMPT_SENT) {
        assert_true(transport->exchange(transport, transport->now_us(transport) + SECOND_US,
                                        in_flight_deliver, &bench->error));
    }
}

/* Ends the attempts whose alarms ring. */
static void run_events(struct bench *bench) {
    for (const struct heap_entry *event; (event = agenda_first(&bench->run.events));) {
        struct attempt *attempt = event->item;
        if (attempt->alarm.order == event->order) {
            bench->run.now_us = event->key;
            in_flight_end(attempt);
        }
        agenda_remove(&bench->run.events, event);
    }
}

static void two_attempts_of_a_job_each_get_their_own_reply(void **state) {
    (void)state;
    for (enum engine engine = 0; engine_names[engine]; engine++) {
        struct bench bench;
        start(&bench, engine);
        struct attempt *first = send_one(&bench);
        struct attempt *second = send_one(&bench);
        assert_int_equal(first->request.attempt, 1);
        assert_int_equal(second->request.attempt, 2);
        await_outcome(&bench, first);
        await_outcome(&bench, second);
        run_events(&bench);
        assert_int_equal(bench.tally.replies[CAUSE_503], 1);
        assert_int_equal(bench.tally.replies[CAUSE_OK], 1);
        stop(&bench);
    }
}

/* On the wall clock the second is cancelled on its way, and the first once it has been answered. */
static void a_cancelled_attempt_is_never_heard_of_again(void **state) {
    (void)state;
    for (enum engine engine = 0; engine_names[engine]; engine++) {
        struct bench bench;
        start(&bench, engine);
        struct attempt *refused = send_one(&bench);
        await_outcome(&bench, refused);
        struct attempt *loser = send_one(&bench);
        in_flight_cancel(refused);
        struct transport *transport = bench.run.transport;
        if (transport->exchange) {
            transport->exchange(transport, 0, in_flight_deliver, &bench.error);
        }
        struct attempt *winner = send_one(&bench);
        in_flight_cancel(loser);
        await_outcome(&bench, winner);
        await_outcome(&bench, send_one(&bench)); /* by now the loser's reply would have come */
        run_events(&bench);
        assert_int_equal(bench.tally.cancelled, 2);
        assert_int_equal(bench.tally.replies[CAUSE_503], 0);
        assert_int_equal(bench.tally.replies[CAUSE_OK], 2);
        stop(&bench);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(two_attempts_of_a_job_each_get_their_own_reply),
        cmocka_unit_test(a_cancelled_attempt_is_never_heard_of_again),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
