/* Hints and the oracle under settlement, against replays of the same traffic. */
#include "mockserver/model/provider.h"
#include "tests/unit/support_scenario.h"

enum { REQUESTS = 25 };

struct traffic {
    struct scenario scenario;
    struct request requests[REQUESTS];
    int64_t times_us[REQUESTS];
};

/* Replays the first `count` requests. Then says if the last would be admitted again at `time_us`,
 * or with UNSET gives its decision and the oracle's instant. */
static bool replay(const struct traffic *traffic, size_t count, int64_t time_us,
                   struct decision *decision, int64_t *admits_us) {
    const struct server_config *config = &endpoint_at(&traffic->scenario, 0)->server;
    const struct request *last = &traffic->requests[count - 1];
    struct provider provider;
    struct account account;
    provider_init(&provider, config, 1, 0);
    account_init(&account, config);
    for (size_t i = 0; i < count; i++) {
        provider_judge(&provider, &account, &traffic->requests[i], NULL, traffic->times_us[i],
                       decision);
    }
    if (time_us == UNSET) {
        *admits_us = provider_admits_at_us(&provider, &account, last, decision->now_us);
    } else {
        provider_judge(&provider, &account, last, NULL, time_us, decision);
    }
    account_free(&account, config);
    provider_free(&provider);
    return decision->cause == CAUSE_OK;
}

static bool passes_at(const struct traffic *traffic, size_t count, int64_t time_us) {
    struct decision decision;
    int64_t unused_us;
    return replay(traffic, count, time_us, &decision, &unused_us);
}

static void check_refusal(const struct traffic *traffic, size_t count,
                          const struct decision *decision, int64_t admits_us) {
    int64_t now_us = decision->now_us;
    int64_t slack_us = endpoint_at(&traffic->scenario, 0)->server.reject_latency_us;
    for (int64_t wait_us = SECOND_US; wait_us <= decision->hint_us; wait_us += SECOND_US) {
        bool passes = passes_at(traffic, count, now_us + wait_us);
        assert_false(passes && now_us + wait_us < admits_us);
        assert_int_equal(passes && passes_at(traffic, count, now_us + wait_us + slack_us),
                         wait_us == decision->hint_us);
    }
    assert_true(passes_at(traffic, count, admits_us));
    assert_false(passes_at(traffic, count, admits_us - 1));
}

static void a_hint_is_the_shortest_wait_that_works(void **state) {
    (void)state;
    uint64_t random = 1;
    int refusals = 0;
    for (int round = 0; round < 150; round++) {
        struct traffic traffic = {0};
        const char *charging =
            PICK_FROM(&random, "'output_rate': 5", "'provisioned': true", "'dialect': 'anthropic'");
        const char *window =
            PICK_FROM(&random, "'bucket'", "'fixed'", "'sliding'", "'sliding', 'estimated': true",
                      "'bucket', 'enforce_per': 10");
        read_scenario(&traffic.scenario,
                      "{'server': {'tpm': 9000, 'otpm': 3000, 'reject_latency': 0.7, %s, 'window': "
                      "%s, 'latency': {'median': 3, 'p99': 40, 'per_token': 0.02}}}",
                      charging, window);
        for (size_t i = 0; i < REQUESTS; i++) {
            struct request *request = &traffic.requests[i];
            *request = (struct request){
                .job = i, .dialect = endpoint_at(&traffic.scenario, 0)->server.dialect};
            request->input_tokens = pick(&random, 0, 900);
            request->output_tokens = pick(&random, 0, 600);
            request->max_tokens = request->output_tokens + pick(&random, 0, 1500);
            traffic.times_us[i] = (i ? traffic.times_us[i - 1] : 0) + pick(&random, 0, 7000000);
            struct decision decision;
            int64_t admits_us;
            if (!replay(&traffic, i + 1, UNSET, &decision, &admits_us)) {
                check_refusal(&traffic, i + 1, &decision, admits_us);
                refusals++;
            }
        }
        scenario_free(&traffic.scenario);
    }
    assert_true(refusals > 300);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_hint_is_the_shortest_wait_that_works)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
