/* Endpoints, routes, hedges and guards, against arithmetic. */
#include "tests/unit/support_scenario.h"

#include <math.h>
#include <string.h>

#define FAILS(kind, rate) "'faults': [{'kind': '" kind "', 'rate': " #rate "}]"
#define FAILOVER "'route': 'failover'"

struct outcome_of_two {
    double of[FIGURE_COUNT];
    double attempts[2];
};

/* Each endpoint answers in 1 s, and refuses at once. */
static struct outcome_of_two on_two(const char *a, const char *b, const char *workload,
                                    const char *strategy) {
    struct scenario scenario;
    struct comparison comparison;
    read_scenario(&scenario,
                  "{'endpoints': [{'name': 'a', 'prices': {'input': 1, 'output': 0}, 'server': "
                  "{'reject_latency': 0%s%s}},"
                  " {'name': 'b', 'prices': {'input': 10, 'output': 0}, 'server': "
                  "{'reject_latency': 0%s%s}}], 'runs': 1,"
                  " 'workload': {'input_tokens': 1000, %s}, 'strategies': [{%s}]}",
                  *a ? ", " : "", a, *b ? ", " : "", b, workload, strategy);
    simulate(&scenario, ENGINE_MEMORY, 1, &comparison);
    struct outcome_of_two outcome;
    memcpy(outcome.of, comparison.summaries->mean.of, sizeof outcome.of);
    cJSON *row = summary_json(comparison.summaries, false);
    for (int i = 0; i < 2; i++) {
        outcome.attempts[i] =
            json_number(cJSON_GetArrayItem(json_get(row, "endpoints"), i), "attempts");
    }
    cJSON_Delete(row);
    comparison_free(&comparison);
    scenario_free(&scenario);
    return outcome;
}

static void failover_succeeds_1_less_pq_in_1_plus_p_calls(void **state) {
    (void)state;
    struct outcome_of_two got = on_two(FAILS("503", 0.3), FAILS("503", 0.2), "'jobs': 100000",
                                       "'name': 'full-jitter', 'max_attempts': 2, " FAILOVER);
    assert_near(got.of[FIGURE_SUCCESS_RATE], 1 - 0.3 * 0.2, 0.003);
    assert_near(got.of[FIGURE_AMPLIFICATION], 1.3, 0.006);
    assert_near(got.of[FIGURE_LATENCY_MAX], 1, 0); /* at once */
    assert_near(got.of[FIGURE_COST], 100 * (0.7 * 1 + 0.3 * 0.8 * 10), 6);
}

static void a_dead_quota_or_a_bad_key_fails_over_and_a_bad_request_does_not(void **state) {
    (void)state;
    const char *strategy = "'name': 'full-jitter', " FAILOVER;
    assert_near(on_two(FAILS("quota", 1), "", "'jobs': 9", strategy).of[FIGURE_SUCCEEDED], 9, 0);
    assert_near(on_two(FAILS("401", 1), "", "'jobs': 9", strategy).of[FIGURE_SUCCEEDED], 9, 0);
    assert_near(on_two(FAILS("400", 1), "", "'jobs': 9", strategy).attempts[1], 0, 0);
    /* Nor is a dead end tried again, or taken for the last word. */
    struct outcome_of_two got =
        on_two("'script': [{'kind': '503', 'times': 2}]", FAILS("quota", 1), "'jobs': 1", strategy);
    assert_near(got.of[FIGURE_SUCCEEDED], 1, 0);
    assert_near(got.attempts[1], 1, 0);
}

static void litellm_picks_anew_and_cools_an_endpoint_for_its_hint(void **state) {
    (void)state;
    const char *litellm = "'name': 'litellm-router'";
    /* A 409 cools nothing, so each of three attempts fails with chance 1/2. */
    struct outcome_of_two got = on_two("'faults': [{'status': 409}]", "", "'jobs': 20000", litellm);
    assert_near(got.of[FIGURE_SUCCESS_RATE], 1 - 0.125, 0.01);
    const char *limited = "'faults': [{'kind': '429', 'retry_after': 50}]";
    got = on_two(limited, limited, "'jobs': 9, 'workers': 1", litellm);
    assert_near(got.attempts[0] + got.attempts[1], 2, 0);
    got = on_two(limited, "", "'jobs': 90, 'workers': 1", litellm);
    assert_near(got.attempts[0], 2, 0);
    assert_near(got.of[FIGURE_SUCCEEDED], 90, 0);
}

static void nginx_drops_an_endpoint_that_fails_unless_it_was_the_last(void **state) {
    (void)state;
    const char *nginx = "'name': 'nginx-upstream'";
    struct outcome_of_two got = on_two(FAILS("503", 1), "", "'jobs': 30, 'workers': 1", nginx);
    assert_near(got.attempts[0], 3, 0); /* at 0, 11 and 22 s */
    assert_near(got.of[FIGURE_SUCCEEDED], 30, 0);
    got = on_two(FAILS("503", 1), FAILS("503", 1), "'jobs': 9, 'workers': 1", nginx);
    assert_near(got.attempts[0], 1, 0);
    assert_near(got.attempts[1], 2, 0);
}

static void azure_spills_a_429_but_not_a_502(void **state) {
    (void)state;
    const char *azure = "'name': 'azure-spillover'";
    assert_near(on_two("'rpm': 6", "", "'jobs': 9", azure).attempts[1], 3, 0);
    assert_near(on_two(FAILS("502", 1), "", "'jobs': 9", azure).attempts[1], 0, 0);
}

static void a_call_returns_to_the_endpoint_whose_hint_ends_first(void **state) {
    (void)state;
    struct outcome_of_two got =
        on_two("'script': [{'kind': '429', 'retry_after': 50}]",
               "'script': [{'kind': '429', 'retry_after': 2, 'times': 2}]", "'jobs': 1",
               "'name': 'sdk-default', 'max_attempts': 9, " FAILOVER);
    assert_near(got.of[FIGURE_MAKESPAN], 2 + 2 + 1, 1e-6);
    assert_near(got.attempts[0], 1, 0);
}

static void an_endpoint_is_avoided_while_it_cools_pauses_or_is_broken(void **state) {
    (void)state;
    const char *one_by_one = "'jobs': 100, 'workers': 1"; /* a job a second */
    assert_near(
        on_two(FAILS("503", 1), "", one_by_one, "'name': 'full-jitter', 'cooldown': 10, " FAILOVER)
            .attempts[0],
        10, 0);
    struct outcome_of_two paused = on_two("'faults': [{'kind': '429', 'retry_after': 59}]", "",
                                          one_by_one, "'name': 'full-jitter-shared', " FAILOVER);
    assert_near(paused.attempts[0], 2, 0);
    assert_near(paused.of[FIGURE_MAKESPAN], 100, 1e-6);
    /* Three open it at 2 s, and there is a trial at 22, 42, 62 and 82 s. */
    struct outcome_of_two broken =
        on_two(FAILS("503", 1), "", one_by_one,
               "'name': 'full-jitter', 'breaker_threshold': 3, 'breaker_open': 20, " FAILOVER);
    assert_near(broken.attempts[0], 3 + 4, 0);
    assert_near(broken.of[FIGURE_SUCCEEDED], 100, 0);
}

static void a_long_line_uses_both_endpoints_and_leaves_one_that_cools(void **state) {
    (void)state;
    const char *paced = "'name': 'paced', 'cooldown': 1000, " FAILOVER;
    struct outcome_of_two got = on_two("'rpm': 600", "'rpm': 300", "'jobs': 900", paced);
    assert_near(got.attempts[0], 600, 1);
    assert_near(got.of[FIGURE_LATENCY_MAX], 61, 0.3);
    got = on_two("'rpm': 600, 'script': ['503']", "'rpm': 300", "'jobs': 900", paced);
    assert_near(got.attempts[0], 1, 0);
    assert_near(got.of[FIGURE_LATENCY_MAX], 181, 0.3);
}

static void routes_share_out_the_calls(void **state) {
    (void)state;
    assert_near(on_two("", "", "'jobs': 100", "'name': 'no-retry'").attempts[0], 100, 0);
    assert_near(
        on_two("", "", "'jobs': 100", "'name': 'no-retry', 'route': 'round-robin'").attempts[0], 50,
        0);
    assert_near(on_two("", "", "'jobs': 40000",
                       "'name': 'no-retry', 'route': 'weighted', 'weights': {'a': 3, 'b': 1}")
                    .attempts[0],
                30000, 350);
    /* Each keeps five calls, and b's take three times as long. */
    assert_near(on_two("", "'latency': 3", "'jobs': 4000, 'workers': 10",
                       "'name': 'no-retry', 'route': 'least-busy'")
                    .attempts[0],
                3000, 20);
}

static void the_oracle_and_paced_know_each_endpoints_limit(void **state) {
    (void)state;
    const char *a = "'rpm': 60, 'window': 'fixed'";
    const char *b = "'rpm': 120, 'window': 'fixed'";
    struct outcome_of_two ideal = on_two(a, b, "'jobs': 540", "'name': 'oracle'");
    assert_near(ideal.of[FIGURE_MAKESPAN], 121, 1e-6);
    assert_near(ideal.of[FIGURE_WASTED_CALLS], 0, 0);
    struct outcome_of_two paced = on_two("'rpm': 60", "'rpm': 120", "'jobs': 1800, 'workers': 20",
                                         "'name': 'paced', " FAILOVER);
    assert_near(paced.attempts[1] / paced.attempts[0], 2, 0.1);
}

static void without_a_route_the_long_run_has_only_the_first_limit(void **state) {
    (void)state;
    struct scenario scenario;
    struct comparison comparison;
    read_scenario(&scenario, "{'endpoints': [{'name': 'a', 'server': {'rpm': 600}}, {'name': 'b', "
                             "'server': {'rpm': 600}}], 'runs': 1,"
                             " 'workload': {'rate': 10.1}, 'strategies': ['adaptive', {'name': "
                             "'both', 'extends': 'adaptive', " FAILOVER "}]}");
    simulate(&scenario, ENGINE_MEMORY, 1, &comparison);
    /* The growth of the queue is measured, and may put it a little under the arithmetic. */
    double alone = comparison.summaries[0].worst.of[FIGURE_LONG_RUN_SUCCESS];
    assert_near(alone, 10 / 10.1, 2e-3);
    assert_true(alone <= 10 / 10.1 + 1e-4);
    assert_near(comparison.summaries[1].worst.of[FIGURE_LONG_RUN_SUCCESS], 1, 0);
    comparison_free(&comparison);
    scenario_free(&scenario);
}

static struct figures long_run_on(const char *a, const char *b) {
    struct scenario scenario;
    struct comparison comparison;
    read_scenario(
        &scenario,
        "{'endpoints': [{'name': 'a', 'server': {%s}}, {'name': 'b', 'server': {%s}}], 'runs': 1,"
        " 'workload': {'rate': 10}, 'strategies': [{'name': 'adaptive', 'max_attempts': "
        "2, " FAILOVER "}]}",
        a, b);
    simulate(&scenario, ENGINE_MEMORY, 1, &comparison);
    struct figures worst = comparison.summaries->worst;
    comparison_free(&comparison);
    scenario_free(&scenario);
    return worst;
}

static void no_endpoints_allowance_passes_for_the_long_run(void **state) {
    (void)state;
    /* Of 864,000 calls a day, 400,000 fit at a, and 200,000 of 500 tokens at b. */
    assert_near(long_run_on("'rpd': 400000", "'tpd': 1e8").of[FIGURE_UTILISATION], 864.0 / 600,
                1e-6);
    struct figures spilling = long_run_on("'rpm': 300", "'rpm': 310");
    assert_near(spilling.of[FIGURE_LONG_RUN_SUCCESS], 1, 0);
    assert_near(spilling.of[FIGURE_OVERDRAWS], 0, 0);
    assert_near(spilling.of[FIGURE_FALLS_BEHIND], 0, 0);
}

static void a_daily_allowance_does_not_hide_a_broken_fallback(void **state) {
    (void)state;
    struct figures broken = long_run_on("'rpd': 400000, 'count_failed': false", FAILS("400", 1));
    assert_near(broken.of[FIGURE_LONG_RUN_SUCCESS], 400.0 / 864, 0.01);
    assert_near(broken.of[FIGURE_OVERDRAWS], 1, 0);
    struct figures half = long_run_on("'rpd': 400000, 'count_failed': false", FAILS("400", 0.5));
    assert_near(half.of[FIGURE_LONG_RUN_SUCCESS], (400.0 + 464.0 / 2) / 864, 0.01);
}

/* Of a log-normal with a median of 1 s and a p99 of 10 s. */
static double survival(double time_s) {
    return time_s <= 0 ? 1 : erfc(log(time_s) / (log(10) / NORMAL_P99) / sqrt(2)) / 2;
}

static struct figures hedged(const char *settings) {
    return means_of("{'server': {'latency': {'median': 1, 'p99': 10}}, 'runs': 1, 'workload': "
                    "{'jobs': 200000, "
                    " 'input_tokens': 7, 'output_tokens': 3}, 'strategies': [{'name': 'no-retry', "
                    "'hedge_after': 2%s}]}",
                    settings);
}

static void a_hedge_makes_1_plus_s_calls_and_multiplies_the_tails(void **state) {
    (void)state;
    struct figures means = hedged("");
    assert_near(means.of[FIGURE_AMPLIFICATION], 1 + survival(2), 0.004);
    assert_near(survival(means.of[FIGURE_LATENCY_P99]) * survival(means.of[FIGURE_LATENCY_P99] - 2),
                0.01, 0.001);
    assert_near(survival(means.of[FIGURE_LATENCY_P95]) * survival(means.of[FIGURE_LATENCY_P95] - 2),
                0.05, 0.003);
    assert_near(means.of[FIGURE_WASTED_CALLS], means.of[FIGURE_HEDGES], 0);
    assert_near(means.of[FIGURE_UNUSED_TOKENS], 10 * means.of[FIGURE_CANCELLED], 0);
    assert_near(hedged(", 'hedge_share': 0.05").of[FIGURE_AMPLIFICATION], 1.0495, 0.0005);
}

static void a_hedge_goes_to_another_endpoint_and_not_beside_a_stream_that_has_begun(void **state) {
    (void)state;
    const char *strategy = "'name': 'no-retry', 'hedge_after': 2, " FAILOVER;
    assert_near(on_two(FAILS("hang", 1), "", "'jobs': 1", strategy).of[FIGURE_LATENCY_MAX], 3, 0);
    assert_near(on_two("'latency': {'median': 1, 'per_token': 1}", "", "'jobs': 1, 'stream': true",
                       strategy)
                    .attempts[1],
                0, 0);
    /* A hedge that fails leaves the first attempt to win. */
    assert_near(
        on_two("'latency': 5", FAILS("503", 1), "'jobs': 1", strategy).of[FIGURE_LATENCY_MAX], 5,
        0);
}

static void a_budget_allows_its_bucket_and_its_ratio(void **state) {
    (void)state;
    struct outcome_of_two got = on_two(FAILS("503", 1), "", "'jobs': 100",
                                       "'name': 'naive', 'budget_ratio': 0.3, 'budget_bucket': 7");
    assert_near(got.of[FIGURE_ATTEMPTS], 100 + 30 + 7, 0);
}

#define STRATEGIES                                                                                 \
    "[{'name': 'a', 'extends': 'full-jitter-shared', 'route': 'failover', 'cooldown': 3, "         \
    "'timeout': 4},"                                                                               \
    " {'name': 'b', 'extends': 'sdk-stacked', 'route': 'weighted', 'hedge_after': 0.5, "           \
    "'timeout': 3},"                                                                               \
    " {'name': 'c', 'extends': 'adaptive', 'route': 'least-busy', 'hedge_after': 1, "              \
    "'hedge_share': 0.5},"                                                                         \
    " {'name': 'd', 'extends': 'circuit-breaker', 'route': 'round-robin', 'budget_ratio': 0.5},"   \
    " {'name': 'e', 'extends': 'sdk-default', 'wraps': 'd'}, 'oracle']"

/* Each server of some random scenarios becomes an endpoint of the last. */
static void read_random(uint64_t *random, struct scenario *scenario) {
    cJSON *endpoints = cJSON_CreateArray();
    cJSON *json = NULL;
    for (int i = pick(random, 2, 3); i > 0; i--) {
        struct text text = {0};
        random_scenario(random, STRATEGIES, &text);
        cJSON_Delete(json);
        json = quoted_json(text.data);
        text_free(&text);
        cJSON *server = cJSON_DetachItemFromObject(json, "server");
        const char *queue = PICK_FROM(random, "null", "{}", "{'order': 'lifo'}", "{'cancel': true}",
                                      "{'size': 2, 'order': 'lifo', 'cancel': true}");
        json_put(server, "queue", quoted_json(queue));
        json_put(server, "capacity", cJSON_CreateNumber(pick(random, 1, 4)));
        if (cJSON_IsObject(json_get(server, "latency"))) {
            json_put(json_get(server, "latency"), "at_capacity", cJSON_CreateNumber(1.7));
        }
        cJSON *endpoint = cJSON_CreateObject();
        cJSON_AddStringToObject(endpoint, "name", (char[]){(char)('a' + i), 0});
        json_put(endpoint, "server", server);
        cJSON_AddItemToArray(endpoints, endpoint);
    }
    json_put(json, "endpoints", endpoints);
    struct error error;
    if (!scenario_read(json, scenario, &error)) {
        fail_msg("%s", error.message);
    }
    cJSON_Delete(json);
}

/* Every run also checks that each attempt is accounted for, a cancelled one too. */
static void http_and_memory_stay_identical(void **state) {
    (void)state;
    uint64_t random = 1;
    for (uint64_t seed = 0; seed < 400; seed++) {
        struct scenario scenario;
        read_random(&random, &scenario);
        assert_same_as_memory(&scenario, seed < 50 ? ENGINE_HTTP : ENGINE_MEMORY, seed);
        scenario_free(&scenario);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(failover_succeeds_1_less_pq_in_1_plus_p_calls),
        cmocka_unit_test(a_dead_quota_or_a_bad_key_fails_over_and_a_bad_request_does_not),
        cmocka_unit_test(litellm_picks_anew_and_cools_an_endpoint_for_its_hint),
        cmocka_unit_test(nginx_drops_an_endpoint_that_fails_unless_it_was_the_last),
        cmocka_unit_test(azure_spills_a_429_but_not_a_502),
        cmocka_unit_test(a_call_returns_to_the_endpoint_whose_hint_ends_first),
        cmocka_unit_test(an_endpoint_is_avoided_while_it_cools_pauses_or_is_broken),
        cmocka_unit_test(a_long_line_uses_both_endpoints_and_leaves_one_that_cools),
        cmocka_unit_test(routes_share_out_the_calls),
        cmocka_unit_test(the_oracle_and_paced_know_each_endpoints_limit),
        cmocka_unit_test(without_a_route_the_long_run_has_only_the_first_limit),
        cmocka_unit_test(no_endpoints_allowance_passes_for_the_long_run),
        cmocka_unit_test(a_daily_allowance_does_not_hide_a_broken_fallback),
        cmocka_unit_test(a_hedge_makes_1_plus_s_calls_and_multiplies_the_tails),
        cmocka_unit_test(a_hedge_goes_to_another_endpoint_and_not_beside_a_stream_that_has_begun),
        cmocka_unit_test(a_budget_allows_its_bucket_and_its_ratio),
        cmocka_unit_test(http_and_memory_stay_identical),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
