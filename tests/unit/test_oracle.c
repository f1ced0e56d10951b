/* The oracle's makespans, by arithmetic, and its place outside the ranking. A reply takes 1 s. */
#include "commands/study/advice.h"
#include "tests/unit/support_scenario.h"

static void it_sends_at_the_first_instant_that_would_be_admitted(void **state) {
    (void)state;
    static const struct {
        const char *server;
        const char *workload;
        double last_sent_s;
    } cases[] = {
        {"'rpm': 60", "", 150 - 60},
        {"'rpm': 60", ", 'processes': 4", 150 - 60},
        {"'rpm': 60, 'burst': 1", "", 149},
        {"'rpm': 60, 'window': 'sliding'", "", 120},
        {"'rpm': 60, 'window': 'fixed'", "", 120},
        {"'rpm': 60, 'window': 'fixed'", ", 'workers': 10", 120 + 2},
        {"'tpm': 15000", "", (150 - 30) * 2}, /* 500 tokens a job */
        {"'rpm': 6000", ", 'workers': 10", 14},
        {"'capacity': 50", "", 2},
        {"'faults': [{'kind': 503, 'until': 20}]", "", 20},
        {"'quota': {'requests': 100, 'restore_at': 300}", "", 300},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct figures means =
            means_of("{'server': {%s}, 'workload': {'jobs': 150%s}, 'strategies': ['oracle']}",
                     cases[i].server, cases[i].workload);
        assert_near(means.of[FIGURE_MAKESPAN], cases[i].last_sent_s + 1, 1e-3);
        assert_near(means.of[FIGURE_SUCCEEDED], 150, 0);
        assert_near(means.of[FIGURE_ATTEMPTS], 150, 0);
    }
}

static void it_does_not_send_what_can_never_pass(void **state) {
    (void)state;
    const char *scenario = "{'server': {%s}, 'strategies': ['oracle']}";
    assert_near(means_of(scenario, "'quota': {'requests': 7}").of[FIGURE_ATTEMPTS], 7, 0);
    assert_near(means_of(scenario, "'tpm': 499").of[FIGURE_ATTEMPTS], 0, 0);
}

static cJSON *advised(const char *server, const char *strategies) {
    struct scenario scenario;
    struct comparison comparison;
    struct run_options options = {.engine = ENGINE_MEMORY, .seed = 1};
    read_scenario(&scenario,
                  "{'server': {%s}, 'workload': {'jobs': 4000}, 'runs': 1, 'strategies': [%s]}",
                  server, strategies);
    simulate(&scenario, options.engine, options.seed, &comparison);
    cJSON *result = cJSON_CreateObject();
    json_put(result, "strategies", comparison_json(&comparison, false));
    advice_add(&(struct study){scenario.filled, &scenario, options}, &comparison, true, result);
    comparison_free(&comparison);
    scenario_free(&scenario);
    return result;
}

static void it_is_never_ranked_even_inside_another(void **state) {
    (void)state;
    cJSON *result = advised("'rpm': 2000", "'oracle', 'no-retry', 'exponential',"
                                           " {'name': 'naive', 'wraps': 'oracle'}");
    const cJSON *advice = json_get(result, "advice");
    assert_string_equal(json_string(advice, "best", ""), "exponential");
    assert_string_equal(json_string(advice, "runner_up", ""), "no-retry");
    const cJSON *rows = json_get(result, "strategies");
    assert_true(cJSON_IsFalse(json_get(cJSON_GetArrayItem(rows, 0), "deployable")));
    assert_true(cJSON_IsFalse(json_get(cJSON_GetArrayItem(rows, 3), "deployable")));
    assert_near(json_number(json_get(result, "oracle"), "makespan_s"), 61, 1e-3);
    assert_near(json_number(cJSON_GetArrayItem(rows, 0), "makespan_vs_oracle"), 1, 0);
    assert_near(json_number(cJSON_GetArrayItem(rows, 1), "makespan_vs_oracle"), 1.0 / 61, 1e-4);
    cJSON_Delete(result);

    result = advised("'rpm': 2000", "'oracle', 'no-retry'");
    assert_null(json_get(result, "advice"));
    cJSON_Delete(result);
}

static void a_comparison_stands_when_the_oracle_would_take_over_ten_years(void **state) {
    (void)state;
    cJSON *result = advised("'rpd': 1", "'no-retry'");
    assert_null(json_get(result, "oracle"));
    cJSON_Delete(result);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(it_sends_at_the_first_instant_that_would_be_admitted),
        cmocka_unit_test(it_does_not_send_what_can_never_pass),
        cmocka_unit_test(it_is_never_ranked_even_inside_another),
        cmocka_unit_test(a_comparison_stands_when_the_oracle_would_take_over_ten_years),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
