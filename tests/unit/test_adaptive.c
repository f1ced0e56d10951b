/* `adaptive` against its targets, on a sample of what tests/bench/bench_adaptive.c surveys. */
#include "tests/unit/support_scenario.h"

struct outcome_against_oracle {
    double success;
    double ratio;
    double waste;
};

static struct outcome_against_oracle against_oracle(const char *server, const char *workload) {
#define SCENARIO "{'server': {%s}, 'workload': {%s}, 'strategies': ['%s'], 'runs': 2}"
    struct figures ours = means_of(SCENARIO, server, workload, "adaptive");
    struct figures best = means_of(SCENARIO, server, workload, "oracle");
    return (struct outcome_against_oracle){ours.of[FIGURE_SUCCESS_RATE],
                                           ours.of[FIGURE_MAKESPAN] / best.of[FIGURE_MAKESPAN],
                                           ours.of[FIGURE_WASTED_CALLS] / ours.of[FIGURE_JOBS]};
}

static void expect_within(const char *server, const char *workload, double most_ratio,
                          double most_waste) {
    struct outcome_against_oracle got = against_oracle(server, workload);
    if (!(got.success >= 0.999 && got.ratio <= most_ratio && got.waste <= most_waste)) {
        fail_msg("{%s} {%s}: success %.4f, makespan %.3f of the oracle's, waste %.3f", server,
                 workload, got.success, got.ratio, got.waste);
    }
}

/* Twenty minutes' worth of a limit on requests, and of one on tokens. */
static void expect_batches_within(enum window window, bool rate_headers, int processes,
                                  double most_ratio, double most_waste) {
    static const char *const limits[] = {"'rpm': 300", "'tpm': 300000"};
    for (size_t i = 0; i < COUNT_OF(limits); i++) {
        struct text server = {0};
        struct text workload = {0};
        text_printf(&server, "%s, 'window': '%s', 'rate_headers': %s", limits[i],
                    window_names[window], rate_headers ? "true" : "false");
        text_printf(&workload, "'jobs': 6000, 'workers': 96, 'input_tokens': 1000, 'processes': %d",
                    processes);
        expect_within(server.data, workload.data, most_ratio, most_waste);
        text_free(&server);
        text_free(&workload);
    }
}

static void one_process_with_headers_is_close_to_the_oracle(void **state) {
    (void)state;
    for (enum window window = 0; window < WINDOW_COUNT; window++) {
        expect_batches_within(window, true, 1, window == WINDOW_BUCKET ? 1.05 : 1.10, 0.01);
    }
}

static void processes_share_a_key_by_its_headers(void **state) {
    (void)state;
    for (enum window window = 0; window < WINDOW_COUNT; window++) {
        expect_batches_within(window, true, 3, 1.20, 0.05);
        expect_batches_within(window, true, 8, 1.20, 0.05);
    }
}

static void a_limit_is_learned_from_refusals(void **state) {
    (void)state;
    for (enum window window = 0; window < WINDOW_COUNT; window++) {
        expect_batches_within(window, false, 1, 1.20, 0.05);
        expect_batches_within(window, false, 3, 1.20, 0.05);
    }
}

static void odd_limits_do_not_make_it_crawl(void **state) {
    (void)state;
    static const char *const servers[] = {
        "'rpm': 300, 'script': ['ok', 'ok', {'status': 429, 'headers': {'retry-after': '2'}}]",
        "'rpm': 300, 'burst': 5",
        "'rpm': 300, 'enforce_per': 1",
        "'rpm': 300, 'retry_after': 'none', 'rate_headers': false",
        "'rpm': 5000, 'slow_down': {'floor_rpm': 200, 'growth': 1.5}",
    };
    for (size_t i = 0; i < COUNT_OF(servers); i++) {
        expect_within(servers[i], "'jobs': 6000, 'workers': 64", 1.20, 0.05);
    }
}

static void random_faults_do_not_make_it_crawl(void **state) {
    (void)state;
    /* Faults at rate p waste p / (1 - p) calls a job under any policy. */
    expect_within("'rpm': 600, 'rate_headers': false, 'faults': [{'kind': '429', 'rate': 0.05}]",
                  "'jobs': 12000, 'workers': 64", 1.20, 0.05 / 0.95 + 0.05);
    expect_within("'rpm': 600, 'faults': [{'kind': '503', 'rate': 0.3}]",
                  "'jobs': 12000, 'workers': 64", 1.20, 0.3 / 0.7 + 0.05);
}

static void stray_429s_with_a_hint_are_no_limit(void **state) {
    (void)state;
#define STRAYS(rate) "'faults': [{'kind': '429', 'rate': " #rate ", 'retry_after': 1}]"
    const char *batch = "'jobs': 12000, 'workers': 64";
    expect_within("'rpm': 600, " STRAYS(0.05), batch, 1.05, 0.05 / 0.95 + 0.01);
    expect_within("'rpm': 600, 'rate_headers': false, " STRAYS(0.02), batch, 1.20,
                  0.02 / 0.98 + 0.05);
    expect_within("'rpm': 600, 'rate_headers': false, " STRAYS(0.05), batch, 1.20,
                  0.05 / 0.95 + 0.05);
    /* Any client needs the hint, up to 1 s more, and the answer. */
    struct figures means = means_of("{'server': {" STRAYS(
        0.02) "}, 'workload': {'rate': 10, 'duration': 600}, 'strategies': ['adaptive']}");
    assert_true(means.of[FIGURE_LATENCY_P99] <= 1.25 * 3 + 5);
}

static void slow_replies_hold_no_call_back(void **state) {
    (void)state;
    struct figures means = means_of("{'server': {'latency': 60}, 'workload': {'rate': 20, "
                                    "'duration': 600}, 'strategies': ['adaptive']}");
    assert_near(means.of[FIGURE_LATENCY_P99], 60, 1);
}

/* Unchecked, all 10,000 would join a queue that finishes 14 a second, and time out. */
static void it_keeps_a_servers_queue_within_the_timeout(void **state) {
    (void)state;
    struct figures means = means_of(
        "{'server': {'capacity': 64, 'queue': {}, 'latency': {'median': 4, 'p99': 12}},"
        " 'workload': {'jobs': 10000}, 'strategies': [{'name': 'adaptive', 'timeout': 20}]}");
    assert_near(means.of[FIGURE_SUCCESS_RATE], 1, 0.001);
    assert_true(means.of[FIGURE_WASTED_CALLS] <= 1000 &&
                means.of[FIGURE_MAKESPAN] <= 1.2 * 10000 / 14.3);
}

static void an_outage_amid_faults_is_not_taken_for_a_tiny_capacity(void **state) {
    (void)state;
    struct scenario scenario;
    struct comparison comparison;
    read_scenario(&scenario, "{'server': {'dialect': 'anthropic', 'latency': {'median': 2, 'p99': "
                             "10}, 'faults': [{'kind': '529', 'rate': 0.03},"
                             " {'kind': '529', 'from': 60, 'until': 75}]}, 'workload': {'rate': 2, "
                             "'duration': 600}, 'strategies': ['adaptive'], 'runs': 200}");
    simulate(&scenario, ENGINE_MEMORY, 1, &comparison);
    assert_true(comparison.summaries->worst.of[FIGURE_LATENCY_P99] < 60);
    comparison_free(&comparison);
    scenario_free(&scenario);
}

static void it_finds_the_servers_capacity(void **state) {
    (void)state;
    expect_within("'capacity': 8", "'jobs': 6000, 'workers': 64", 1.20, 0.05);
}

static void an_outage_is_probed_with_few_requests(void **state) {
    (void)state;
    /* 600 jobs arrive during it. */
    expect_within("'faults': [{'kind': '503', 'from': 60, 'until': 180}]",
                  "'jobs': 2000, 'rate': 5", 1.05, 0.05);
}

static void a_dead_quota_stops_the_batch(void **state) {
    (void)state;
    struct figures means =
        means_of("{'server': {'quota': {'requests': 500}}, 'strategies': ['adaptive'],"
                 " 'workload': {'jobs': 2000, 'workers': 32}}");
    assert_near(means.of[FIGURE_SUCCEEDED], 500, 0);
    assert_true(means.of[FIGURE_WASTED_CALLS] <= 32); /* at most one for each worker */
}

static void retries_near_the_limit_do_not_collapse(void **state) {
    (void)state;
    struct figures means = means_of(
        "{'server': {'rpm': 600, 'window': 'sliding', 'faults': [{'kind': '503', 'rate': 0.05}]},"
        " 'workload': {'jobs': 20000, 'rate': 9}, 'strategies': ['adaptive'], 'runs': 2}");
    assert_near(means.of[FIGURE_COLLAPSED], 0, 0);
    assert_true(means.of[FIGURE_SUCCESS_RATE] >= 0.999);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(one_process_with_headers_is_close_to_the_oracle),
        cmocka_unit_test(processes_share_a_key_by_its_headers),
        cmocka_unit_test(a_limit_is_learned_from_refusals),
        cmocka_unit_test(odd_limits_do_not_make_it_crawl),
        cmocka_unit_test(random_faults_do_not_make_it_crawl),
        cmocka_unit_test(stray_429s_with_a_hint_are_no_limit),
        cmocka_unit_test(slow_replies_hold_no_call_back),
        cmocka_unit_test(it_keeps_a_servers_queue_within_the_timeout),
        cmocka_unit_test(an_outage_amid_faults_is_not_taken_for_a_tiny_capacity),
        cmocka_unit_test(it_finds_the_servers_capacity),
        cmocka_unit_test(an_outage_is_probed_with_few_requests),
        cmocka_unit_test(a_dead_quota_stops_the_batch),
        cmocka_unit_test(retries_near_the_limit_do_not_collapse),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
