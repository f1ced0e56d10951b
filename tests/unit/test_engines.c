/* Properties of the event loop and its two virtual engines, over random scenarios. */
#include "sim/engine/transport.h"
#include "tests/unit/support_scenario.h"

#define STRATEGIES                                                                                 \
    "['naive', 'sdk-stacked', 'full-jitter-shared',"                                               \
    " {'name': 'hasty', 'extends': 'full-jitter', 'timeout': 2, 'concurrency': 2},"                \
    " {'name': 'nested', 'extends': 'full-jitter-shared', 'wraps': 'hasty', 'max_attempts': 2}]"

static void read_random(uint64_t *random, struct scenario *scenario) {
    struct text json = {0};
    random_scenario(random, STRATEGIES, &json);
    read_scenario(scenario, "%s", json.data);
    text_free(&json);
}

static void http_and_memory_give_identical_rows(void **state) {
    (void)state;
    uint64_t random = 1;
    for (uint64_t seed = 0; seed < 80; seed++) {
        struct scenario scenario;
        read_random(&random, &scenario);
        assert_same_as_memory(&scenario, ENGINE_HTTP, seed);
        scenario_free(&scenario);
    }
}

static void assert_same_reply(const struct retrylab_reply *a, const struct retrylab_reply *b) {
    assert_int_equal(a->status, b->status);
    assert_int_equal(a->ending, b->ending);
    assert_int_equal(a->code, b->code);
    assert_int_equal(a->should_retry, b->should_retry);
    assert_int_equal(a->retry_after, b->retry_after);
    assert_int_equal(a->retry_after_us, b->retry_after_us);
    assert_int_equal(a->date_lag_us, b->date_lag_us);
    assert_int_equal(a->has_retry_after_ms, b->has_retry_after_ms);
    assert_int_equal(a->retry_after_ms_us, b->retry_after_ms_us);
    assert_memory_equal(&a->requests, &b->requests, sizeof a->requests);
    assert_memory_equal(&a->tokens, &b->tokens, sizeof a->tokens);
    assert_memory_equal(&a->input, &b->input, sizeof a->input);
    assert_int_equal(a->input_is_apart, b->input_is_apart);
    assert_int_equal(a->output_tokens, b->output_tokens);
}

/* Rows can agree although a field that no built-in strategy reads does not. */
static void a_strategy_sees_the_same_reply_on_both(void **state) {
    (void)state;
    uint64_t random = 2;
    for (uint64_t seed = 0; seed < 120; seed++) {
        struct scenario scenario;
        struct error error;
        read_random(&random, &scenario);
        struct transport *http = http_transport_open(scenario_servers(&scenario), seed, &error);
        struct transport *memory = memory_transport_open(scenario_servers(&scenario), seed);
        assert_non_null(http);
        struct attempt a = {0};
        endpoint_address(endpoint_at(&scenario, 0), scenario.rows->workload, &a.request);
        for (int job = 0; job < 100; job++) {
            workload_request(scenario.rows->workload, seed, job, 0, &a.request);
            a.sent_us += pick(&random, 0, 2000000);
            struct attempt b = a;
            assert_true(http->send(http, &a, &error) && memory->send(memory, &b, &error));
            if (a.outcome.delay_us >= NEVER_US) { /* it ends when the engine hangs up */
                a.outcome.reply.ending = b.outcome.reply.ending;
            }
            if (a.outcome.first_byte_us < NEVER_US) { /* nobody sees the reply of a hang */
                assert_same_reply(&a.outcome.reply, &b.outcome.reply);
            }
            assert_int_equal(a.outcome.delay_us, b.outcome.delay_us);
            assert_int_equal(a.outcome.injected, b.outcome.injected);
        }
        http->close(http);
        memory->close(memory);
        scenario_free(&scenario);
    }
}

static double sum_of(const struct figures *figures, enum figure_id first, size_t count) {
    double sum = 0;
    for (size_t i = 0; i < count; i++) {
        sum += figures->of[first + i];
    }
    return sum;
}

static void every_job_ends_exactly_once(void **state) {
    (void)state;
    uint64_t random = 3;
    for (uint64_t seed = 0; seed < 400; seed++) {
        struct scenario scenario;
        struct comparison comparison;
        read_random(&random, &scenario);
        simulate(&scenario, ENGINE_MEMORY, seed, &comparison);
        for (size_t i = 0; i < comparison.count; i++) {
            const struct figures *run = &comparison.summaries[i].runs[0];
            double lost = (double)scenario.rows->workload->jobs - run->of[FIGURE_SUCCEEDED];
            assert_near(run->of[FIGURE_JOBS], (double)scenario.rows->workload->jobs, 0);
            assert_near(sum_of(run, FIGURE_GAVE_UP, REASON_COUNT), lost, 0);
            assert_near(sum_of(run, FIGURE_LOST_TO, CAUSE_COUNT), lost, 0);
            assert_near(run->of[FIGURE_REPLIES + CAUSE_OK], run->of[FIGURE_SUCCEEDED], 0);
        }
        comparison_free(&comparison);
        scenario_free(&scenario);
    }
}

static void latency_runs_from_when_a_job_was_due(void **state) {
    (void)state;
    /* Ten waves of ten end at 1, 2, ... 10 s, however the workers are dealt out. */
    for (int processes = 1; processes <= 10; processes *= 10) {
        struct figures means =
            means_of("{'workload': {'jobs': 100, 'workers': 10, 'processes': %d}}", processes);
        assert_near(means.of[FIGURE_LATENCY_MEAN], 5.5, 0);
        assert_near(means.of[FIGURE_LATENCY_P50], 5, 0);
        assert_near(means.of[FIGURE_LATENCY_P95], 10, 0);
        assert_near(means.of[FIGURE_MAKESPAN], 10, 0);
    }
}

static void a_deadline_ends_jobs_in_flight_and_in_the_queue(void **state) {
    (void)state;
    struct figures means = means_of("{'workload': {'jobs': 10, 'workers': 1, 'deadline': 3.5}}");
    assert_near(means.of[FIGURE_SUCCEEDED], 3, 0);
    assert_near(means.of[FIGURE_ATTEMPTS], 4, 0);
    assert_near(means.of[FIGURE_GAVE_UP + RETRYLAB_DEADLINE], 7, 0);
    assert_near(means.of[FIGURE_MAKESPAN], 3.5, 0);
}

static void work_goes_on_after_its_client_gave_up(void **state) {
    (void)state;
    /* The first attempt times out at 1 s and holds the only slot until 10 s. */
    struct figures means =
        means_of("{'server': {'capacity': 1, 'latency': 10}, 'workload': {'jobs': 1},"
                 " 'strategies': [{'name': 'naive', 'timeout': 1}]}");
    assert_near(means.of[FIGURE_REPLIES + CAUSE_TIMEOUT], 1, 0);
    assert_near(means.of[FIGURE_REPLIES + CAUSE_503], 9, 0);
}

static void output_of_a_broken_stream_is_counted_as_discarded(void **state) {
    (void)state;
    /* 30 tokens, then half of 200, then the 150 that fit between 1 s and the timeout. */
    struct figures means =
        means_of("{'server': {'latency': {'median': 1, 'per_token': '10ms'}, 'script':"
                 "  [{'kind': 'stream_cut', 'after_tokens': 30}, 'stream_error']},"
                 " 'workload': {'jobs': 1, 'stream': true},"
                 " 'strategies': [{'name': 'naive', 'max_attempts': 3, 'timeout': 2.5}]}");
    assert_near(means.of[FIGURE_DISCARDED_TOKENS], 30 + 100 + 150, 0);
}

static void log_normal_latency_has_its_median_and_p99(void **state) {
    (void)state;
    struct figures means =
        means_of("{'server': {'latency': {'median': '800ms', 'p99': 4}}, 'runs': 1,"
                 " 'workload': {'jobs': 100000, 'rate': 100}, 'strategies': ['no-retry']}");
    assert_near(means.of[FIGURE_LATENCY_P50], 0.8, 0.016);
    assert_near(means.of[FIGURE_LATENCY_P99], 4, 0.12);
    assert_near(means.of[FIGURE_MAKESPAN], 1000, 20);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(http_and_memory_give_identical_rows),
        cmocka_unit_test(a_strategy_sees_the_same_reply_on_both),
        cmocka_unit_test(every_job_ends_exactly_once),
        cmocka_unit_test(latency_runs_from_when_a_job_was_due),
        cmocka_unit_test(a_deadline_ends_jobs_in_flight_and_in_the_queue),
        cmocka_unit_test(work_goes_on_after_its_client_gave_up),
        cmocka_unit_test(output_of_a_broken_stream_is_counted_as_discarded),
        cmocka_unit_test(log_normal_latency_has_its_median_and_p99),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
