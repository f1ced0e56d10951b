/* `adaptive` against its targets, on a sample of what tests/bench/bench_adaptive.c surveys. */
#include "common/random.h"
#include "strategies/gauge.h"
#include "tests/bench/adaptive_cases.h"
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

/* All 10,000 join a queue that finishes 14 a second, and most time out: until then it looks like a
 * server with room for all. The server then does each job at most once more. */
static void it_keeps_a_servers_queue_within_the_timeout(void **state) {
    (void)state;
    struct figures means = means_of(
        "{'server': {'capacity': 64, 'queue': {}, 'latency': {'median': 4, 'p99': 12}},"
        " 'workload': {'jobs': 10000}, 'strategies': [{'name': 'adaptive', 'timeout': 20}]}");
    assert_near(means.of[FIGURE_SUCCESS_RATE], 1, 0.001);
    assert_true(means.of[FIGURE_WASTED_CALLS] <= 10000 &&
                means.of[FIGURE_MAKESPAN] <= 2.1 * 10000 / 14.3);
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

static void a_dead_server_is_given_up_on_after_ten_minutes(void **state) {
    (void)state;
    struct figures means = means_of("{'server': {'faults': [{'kind': '503'}]}, 'workload': "
                                    "{'jobs': 30}, 'strategies': ['adaptive']}");
    assert_near(means.of[FIGURE_MAKESPAN], 630, 30);
}

/* Ten waits of at most 0.5, 1, 2, 4 and then 8 s, as with the SDK. */
static void prompts_that_get_a_500_pause_no_line(void **state) {
    (void)state;
    struct figures means = means_of("{'server': {'faults': [{'status': 500}]}, 'workload': "
                                    "{'jobs': 30}, 'strategies': ['adaptive']}");
    assert_true(means.of[FIGURE_MAKESPAN] <= 56);
}

static void headers_of_a_limit_for_each_second_free_room_within_it(void **state) {
    (void)state;
    struct gauge gauge = {0};
    for (int64_t remaining = 9; remaining >= 0; remaining--) {
        struct retrylab_allowance header = {
            .limit = 10, .remaining = remaining, .reset_us = SECOND_US};
        gauge_read(&gauge, &header, gauge_spend(&gauge, SECOND_US, 1), SECOND_US, SECOND_US);
    }
    assert_in_range(gauge_ready_us(&gauge, SECOND_US, 1), SECOND_US + 1, 2 * SECOND_US);
    gauge_free(&gauge);
}

/* Read as 10 a minute, the next call would be 6 s away. */
static void a_call_may_go_at_the_reset_whatever_the_limit(void **state) {
    (void)state;
    struct gauge gauge = {0};
    struct retrylab_allowance header = {.limit = 10, .reset_us = SECOND_US / 2};
    gauge_read(&gauge, &header, gauge_spend(&gauge, SECOND_US, 1), SECOND_US, SECOND_US);
    assert_int_equal(gauge_ready_us(&gauge, SECOND_US, 1), SECOND_US + SECOND_US / 2);
    gauge_free(&gauge);
}

static void bad_prompts_hold_no_other_call_of_a_service(void **state) {
    (void)state;
    uint64_t random = 3;
    const struct family *family = families;
    while (family[1].name) {
        family++;
    }
    for (int i = 0; i < 60; i++) {
        struct trial drawn = trial_draw(family, &random);
        struct trial trial = {{[PER_MINUTE] = i % 5, [LOAD] = 2 + i % 4, [LENGTH] = 6, [TIER] = 1}};
        trial.at[FAULTS] = drawn.at[FAULTS];
        trial.at[REPLIES] = i % 3;
        struct rivals rivals = trial_rivals(&trial, random);
        struct score score = trial_score(&trial, &rivals, "adaptive", random);
        assert_true(score.past_p95 > 0 && score.past_p95 <= 1 && score.lost <= 0);
    }
}

static void a_dead_quota_stops_the_batch(void **state) {
    (void)state;
    struct figures means =
        means_of("{'server': {'quota': {'requests': 500}}, 'strategies': ['adaptive'],"
                 " 'workload': {'jobs': 2000, 'workers': 32}}");
    assert_near(means.of[FIGURE_SUCCEEDED], 500, 0);
    /* One for each worker, and a probe every 4 s for five minutes. */
    assert_true(means.of[FIGURE_WASTED_CALLS] <= 32 + 5 * 60 / 4.0);
}

/* 400 jobs of 1 s take four workers 100 s, and a pause may overrun the outage by about 20 s. */
static void minutes_of_429s_teach_no_rate(void **state) {
    (void)state;
    for (int spell_s = 90; spell_s <= 300; spell_s += 70) {
        struct figures means = means_of("{'server': {'rate_headers': false, 'faults': [{'kind': "
                                        "'429', 'from': 20, 'until': %d}]}, 'strategies': "
                                        "['adaptive'], 'workload': {'jobs': 400, 'workers': 4}}",
                                        20 + spell_s);
        assert_true(means.of[FIGURE_MAKESPAN] <= 100 + spell_s + 20);
    }
}

static void a_flood_is_held_while_its_first_pace_is_still_weak(void **state) {
    (void)state;
    struct trial trial = {{[HEADERS] = 1, [PER_MINUTE] = 5, [KIND] = 8, [LOAD] = 1}};
    struct rivals rivals = trial_rivals(&trial, 123);
    assert_true(trial_score(&trial, &rivals, "adaptive", 123).success >= 0.999);
}

static void a_quota_that_is_back_in_minutes_costs_no_job(void **state) {
    (void)state;
    for (int gap_s = 50; gap_s < 300; gap_s += 60) {
        struct figures means = means_of(
            "{'server': {'faults': [{'kind': 'quota', 'from': 20, 'until': %d}]}, 'strategies': "
            "['adaptive'], 'workload': {'jobs': 2000, 'workers': 10}}",
            20 + gap_s);
        assert_near(means.of[FIGURE_SUCCEEDED], 2000, 0);
    }
}

/* At most the 5 s of calls that met it are lost. */
static void a_quota_that_is_soon_back_loses_no_call_that_waited(void **state) {
    (void)state;
    struct figures means = means_of(
        "{'server': {'rpm': 600, 'latency': 20, 'faults': [{'kind': 'quota', 'from': 60, 'until': "
        "65}]}, 'strategies': ['adaptive'], 'workload': {'jobs': 4000}}");
    assert_true(means.of[FIGURE_SUCCEEDED] >= 4000 - 5 * 10);
}

/* Asking again must not move a call's turn. It would here, once the headers are doubted again. */
static void a_long_batch_of_varied_sizes_on_a_shared_key_ends(void **state) {
    (void)state;
    for (uint64_t seed = 1; seed <= 8; seed++) {
        struct trial trial = {{[PER_MINUTE] = 1, [PROCESSES] = 3, [KIND] = 3, [CHANGE] = 1}};
        struct rivals rivals = trial_rivals(&trial, seed);
        assert_true(trial_score(&trial, &rivals, "adaptive", seed).ratio <= 1.2);
    }
}

/* After the outage one process takes the whole key, and then finishes first. */
static void processes_that_were_crowded_out_take_up_an_idle_key(void **state) {
    (void)state;
    expect_within("'dialect': 'anthropic', 'itpm': 3000000, 'window': 'fixed', 'faults': [{'kind': "
                  "'529', 'rate': 0.03}, {'kind': '503', 'from': 300, 'until': 315}]",
                  "'jobs': 60000, 'workers': 1040, 'processes': 4, 'input_tokens': {'min': 100, "
                  "'max': 1500}",
                  1.2, 0.03 / 0.97 + 0.05);
}

static void retries_near_the_limit_do_not_collapse(void **state) {
    (void)state;
    struct figures means = means_of(
        "{'server': {'rpm': 600, 'window': 'sliding', 'faults': [{'kind': '503', 'rate': 0.05}]},"
        " 'workload': {'jobs': 20000, 'rate': 9}, 'strategies': ['adaptive'], 'runs': 2}");
    assert_near(means.of[FIGURE_COLLAPSED], 0, 0);
    assert_true(means.of[FIGURE_SUCCESS_RATE] >= 0.999);
}

/* About one case in 500 is past the floor on p95 (docs/adaptive.md), and in a short run one
 * lost job is past that on success. So those are held as a share. */
static void it_is_never_worse_than_the_patient_sdk(void **state) {
    (void)state;
    enum { CASES = 400, SLOW_SETTINGS = 4 };
    uint64_t random = 7;
    int family_count = 0;
    int judged = 0;
    int late = 0;
    while (families[family_count].name) {
        family_count++;
    }
    for (int i = 0; i < CASES; i++) {
        struct trial trial;
        do {
            trial = trial_draw(&families[BATCH_FAMILIES + i % (family_count - BATCH_FAMILIES)],
                               &random);
        } while (trial.at[PER_MINUTE] >= SLOW_SETTINGS || !trial.at[LENGTH]);
        struct rivals rivals = trial_rivals(&trial, random);
        struct score score = trial_score(&trial, &rivals, "adaptive", random);
        if (score.lost > 0.005 || score.delay_s > 0) {
            struct text words = {0};
            trial_describe(&trial, &words);
            fail_msg("%s: lost %.4f, delayed by %.3f s", words.data, score.lost, score.delay_s);
        }
        judged += score.past_p95 > 0;
        late += score.past_p95 > 1 || score.lost > 0.001;
    }
    assert_true(judged > CASES / 2 && late <= judged / 100);
}

static double p95_of(const char *server, const char *workload, const char *strategy) {
    return means_of("{'server': {%s}, 'workload': {%s}, 'strategies': ['%s']}", server, workload,
                    strategy)
        .of[FIGURE_LATENCY_P95];
}

static void a_flood_a_blip_or_a_large_request_leaves_it_near_the_patient_sdk(void **state) {
    (void)state;
#define ANTHROPIC "'dialect': 'anthropic', 'itpm': 450000, 'otpm': 90000, 'latency': 5"
#define GETS_BUSY "'load': [{'for': 80, 'rate': 1}, {'for': 20, 'rate': 10}]"
    static const char *const cases[][2] = {
        {"", "'jobs': 20000"},
        {"'latency': 0.01", "'jobs': 20000, 'workers': 200"},
        {"'faults': [{'kind': '429', 'from': 70, 'until': 73}]", GETS_BUSY},
        {"'faults': [{'kind': '429', 'from': 70, 'until': 73, 'retry_after': 2}]", GETS_BUSY},
        /* Batches of a few windows, a slow service near its limit, and a bucket emptied at once. */
        {"'rpm': 60, 'window': 'fixed'", "'jobs': 120, 'processes': 8"},
        {"'rpm': 250, 'window': 'sliding', 'rate_headers': false", "'jobs': 750, 'processes': 4"},
        {"'tpm': 60000, 'window': 'sliding', 'rate_headers': false",
         "'jobs': 1200, 'rate': 0.7, 'processes': 8, 'input_tokens': {'median': 800, 'p99': 3800}"},
        {"'tpm': 250000", "'jobs': 270, 'processes': 8, 'input_tokens': 1000"},
        /* Crowded-out processes, and an outage that takes in 5% of a service's calls. */
        {"'rpm': 75, 'burst': 10, 'count_failed': false, 'retry_after': 'none', 'rate_headers': "
         "false",
         "'jobs': 50, 'processes': 4"},
        {"'rpm': 75, 'window': 'sliding', 'rate_headers': false", "'jobs': 375, 'processes': 2"},
        {"'faults': [{'kind': '503', 'from': 10, 'until': 30}]",
         "'jobs': 15000, 'rate': 40, 'processes': 2"},
        /* A limit for each second, whose hint is rounded up. */
        {"'dialect': 'azure', 'rpm': 60000, 'window': 'fixed'",
         "'jobs': 60000, 'workers': 1040, 'processes': 2"},
        {"'script': ['ok', 'hang']", "'rate': 1, 'duration': 900"},
        {ANTHROPIC, "'jobs': 200, 'workers': 40, 'input_tokens': 100, 'max_tokens': 64000"},
        {ANTHROPIC, "'jobs': 200, 'workers': 40, 'input_tokens': 50000, 'cached_share': 0.99"},
        {"'dialect': 'anthropic', 'otpm': 90000",
         "'jobs': 200, 'workers': 40, 'input_tokens': 50000"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        double own_s = p95_of(cases[i][0], cases[i][1], "adaptive");
        if (!(own_s <= 1.25 * p95_of(cases[i][0], cases[i][1], "sdk-patient") + 1)) {
            fail_msg("{%s} {%s}: a p95 of %.1f s", cases[i][0], cases[i][1], own_s);
        }
    }
}

/* Each process has 150 jobs, and could waste 50 calls before its first refusal comes back. */
static void a_first_flood_is_stopped_by_its_first_refusals(void **state) {
    (void)state;
    expect_within("'rpm': 60", "'jobs': 1200, 'processes': 8", 1.20, 0.05);
}

static void a_shallow_limit_is_found_within_seconds(void **state) {
    (void)state;
    const char *nginx = "'rpm': 600, 'burst': 10, 'count_failed': false, 'retry_after': 'none', "
                        "'rate_headers': false";
    expect_within(nginx, "'jobs': 300", 1.25, 1);
    expect_within(nginx, "'jobs': 300, 'processes': 8", 1.25, 3);
}

static void a_limit_that_it_is_given_is_kept(void **state) {
    (void)state;
    struct figures means =
        means_of("{'workload': {'jobs': 250}, 'strategies': [{'name': 'adaptive', 'rpm': 100}]}");
    /* 100, 100 and 50, a minute apart, and a flood takes up to half a second. */
    assert_near(means.of[FIGURE_MAKESPAN], 121.25, 0.25);
}

/* Its calls go on failing, so the credit that a service has earned does not protect them. */
static void a_service_that_outgrows_its_limit_loses_no_job(void **state) {
    (void)state;
    expect_within(
        "'tpm': 200000, 'rate_headers': false, 'retry_after': 'none'",
        "'max_tokens': 3000, 'load': [{'for': 200, 'rate': 0.8}, {'for': 240, 'rate': 2}]", 1.2,
        0.5);
    /* This limit lets calls through so evenly that few fail in a row. */
    expect_within("'rpm': 600, 'burst': 10, 'count_failed': false, 'retry_after': 'none', "
                  "'rate_headers': false",
                  "'jobs': 8000, 'rate': 12", 1.2, 0.5);
}

/* The one call that tests the headers is refused, and counts. It must not start a storm. */
static void a_peak_of_a_service_waits_for_a_window_that_counts_refusals(void **state) {
    (void)state;
    for (int rpm = 300; rpm <= 700; rpm += 50) {
        struct figures means = means_of(
            "{'server': {'rpm': %d, 'window': 'sliding'}, 'strategies': ['adaptive'], 'workload': "
            "{'load': [{'for': 240, 'rate': 2}, {'for': 60, 'rate': 12}, {'for': 99, 'rate': 2}]}}",
            rpm);
        assert_true(means.of[FIGURE_SUCCESS_RATE] == 1 && means.of[FIGURE_WASTED_CALLS] <= 14);
    }
}

/* The neighbour empties the bucket for some seconds, whatever we send, and then leaves it alone. */
static void a_bursty_neighbour_does_not_starve_a_batch(void **state) {
    (void)state;
    uint64_t random = 13;
    for (int i = 0; i < 8; i++) {
        int period_s = 55 + (int)(retrylab_random(&random) % 11);
        struct text load = {0};
        for (int burst = 0; burst < 100; burst++) {
            text_printf(&load, "%s{'for': 10, 'rate': 55}, {'for': %d, 'rate': 0}",
                        burst ? ", " : "", period_s - 10);
        }
        double makespan_s[2];
        for (int is_ours = 0; is_ours < 2; is_ours++) {
            makespan_s[is_ours] =
                means_of("{'server': {'tpm': 450000, 'latency': 15}, 'runs': 1, 'classes': "
                         "[{'name': 'ours', 'strategy': '%s', 'workload': {'jobs': 2000, "
                         "'workers': 30, 'input_tokens': 1000}}, {'name': 'other', 'strategy': "
                         "'no-retry', 'workload': {'load': [%s], 'input_tokens': 1000}}]}",
                         is_ours ? "adaptive" : "sdk-patient", load.data)
                    .of[FIGURE_MAKESPAN];
        }
        text_free(&load);
        assert_true(makespan_s[1] <= 3 * makespan_s[0]);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(it_is_never_worse_than_the_patient_sdk),
        cmocka_unit_test(a_flood_a_blip_or_a_large_request_leaves_it_near_the_patient_sdk),
        cmocka_unit_test(a_first_flood_is_stopped_by_its_first_refusals),
        cmocka_unit_test(a_shallow_limit_is_found_within_seconds),
        cmocka_unit_test(a_limit_that_it_is_given_is_kept),
        cmocka_unit_test(a_service_that_outgrows_its_limit_loses_no_job),
        cmocka_unit_test(a_peak_of_a_service_waits_for_a_window_that_counts_refusals),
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
        cmocka_unit_test(a_dead_server_is_given_up_on_after_ten_minutes),
        cmocka_unit_test(prompts_that_get_a_500_pause_no_line),
        cmocka_unit_test(headers_of_a_limit_for_each_second_free_room_within_it),
        cmocka_unit_test(a_call_may_go_at_the_reset_whatever_the_limit),
        cmocka_unit_test(bad_prompts_hold_no_other_call_of_a_service),
        cmocka_unit_test(a_dead_quota_stops_the_batch),
        cmocka_unit_test(minutes_of_429s_teach_no_rate),
        cmocka_unit_test(a_flood_is_held_while_its_first_pace_is_still_weak),
        cmocka_unit_test(a_quota_that_is_back_in_minutes_costs_no_job),
        cmocka_unit_test(a_quota_that_is_soon_back_loses_no_call_that_waited),
        cmocka_unit_test(a_long_batch_of_varied_sizes_on_a_shared_key_ends),
        cmocka_unit_test(processes_that_were_crowded_out_take_up_an_idle_key),
        cmocka_unit_test(a_bursty_neighbour_does_not_starve_a_batch),
        cmocka_unit_test(retries_near_the_limit_do_not_collapse),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
