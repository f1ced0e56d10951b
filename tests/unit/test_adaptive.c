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
        cmocka_unit_test(it_finds_the_servers_capacity),
        cmocka_unit_test(an_outage_is_probed_with_few_requests),
        cmocka_unit_test(a_dead_quota_stops_the_batch),
        cmocka_unit_test(retries_near_the_limit_do_not_collapse),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
