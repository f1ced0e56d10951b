/* The provider against a plain model of its rules, kept here: a list of what was counted. */
#include "mockserver/model/provider.h"
#include "tests/unit/support_scenario.h"

enum { TRIALS = 150, REQUESTS = 400 };

struct bench {
    struct scenario scenario;
    struct provider provider;
    struct account account;
};

static void bench_reset(struct bench *bench) {
    provider_init(&bench->provider, &endpoint_at(&bench->scenario, 0)->server, 1,
                  VIRTUAL_EPOCH_UNIX_US);
    account_init(&bench->account, &endpoint_at(&bench->scenario, 0)->server);
}

static void bench_open(struct bench *bench, const char *server) {
    read_scenario(&bench->scenario, "{'server': {%s}}", server);
    bench_reset(bench);
}

static void bench_forget(struct bench *bench) {
    account_free(&bench->account, &endpoint_at(&bench->scenario, 0)->server);
    provider_free(&bench->provider);
}

static void bench_close(struct bench *bench) {
    bench_forget(bench);
    scenario_free(&bench->scenario);
}

static struct decision ask_for(struct bench *bench, int64_t now_us, struct request request) {
    struct decision decision;
    request.dialect =
        request.dialect ? request.dialect : endpoint_at(&bench->scenario, 0)->server.dialect;
    provider_judge(&bench->provider, &bench->account, &request, NULL, now_us, &decision);
    return decision;
}

static struct decision ask(struct bench *bench, int64_t now_us, int64_t tokens) {
    return ask_for(bench, now_us,
                   (struct request){.job = (uint64_t)now_us, .input_tokens = tokens});
}

/* Bursts, lulls and whole seconds, so that requests land on the windows' edges too. */
static void random_times(uint64_t *random, int64_t *times_us, size_t count) {
    int64_t now_us = 0;
    for (size_t i = 0; i < count; i++) {
        int kind = pick(random, 0, 19);
        now_us += kind < 8    ? 0
                  : kind < 16 ? pick(random, 1, 900000)
                              : pick(random, 1, 9) * SECOND_US;
        times_us[i] = now_us = kind == 19 ? round_up(now_us, 10 * SECOND_US) : now_us;
    }
}

static void check_bound(const char *window, const int64_t *served_us, int count, int rpm,
                        int burst) {
    for (int first = 0; first < count; first++) {
        for (int last = first; last < count; last++) {
            int64_t span_us = served_us[last] - served_us[first];
            int64_t served = last - first + 1;
            if (*window == 'b') {
                assert_true((served - burst) * MINUTE_US <= rpm * span_us);
            } else if (*window == 's'
                           ? span_us < MINUTE_US
                           : served_us[first] / MINUTE_US == served_us[last] / MINUTE_US) {
                assert_true(served <= rpm);
            }
        }
    }
}

/* Whether the rules admit request `now`, given which of the earlier ones counted. */
static bool model_admits(const char *window, const int64_t *times_us, const bool *counted, int now,
                         int rpm, int burst) {
    int64_t level = burst * MINUTE_US;
    int used = 0;
    for (int i = 0; i < now; i++) {
        level = larger(0, level - counted[i] * MINUTE_US);
        level = smaller(burst * MINUTE_US, level + (times_us[i + 1] - times_us[i]) * rpm);
        used +=
            counted[i] && (*window == 's' ? times_us[now] - times_us[i] < MINUTE_US
                                          : times_us[now] / MINUTE_US == times_us[i] / MINUTE_US);
    }
    return *window == 'b' ? level >= MINUTE_US : used < rpm;
}

static void windows_admit_what_their_rule_allows_and_no_more(void **state) {
    (void)state;
    uint64_t random = 1;
    for (int trial = 0; trial < TRIALS; trial++) {
        const char *window = window_names[trial % WINDOW_COUNT];
        int rpm = pick(&random, 1, 50);
        int burst = pick(&random, 1, 60);
        bool count_failed = pick(&random, 0, 1);
        struct bench bench;
        read_scenario(&bench.scenario,
                      "{'server': {'window': '%s', 'rpm': %d, 'burst': %d, 'count_failed': %s}}",
                      window, rpm, burst, count_failed ? "true" : "false");
        bench_reset(&bench);
        int64_t times_us[REQUESTS];
        int64_t served_us[REQUESTS];
        bool counted[REQUESTS];
        int served = 0;
        random_times(&random, times_us, REQUESTS);
        for (int i = 0; i < REQUESTS; i++) {
            bool admitted = ask(&bench, times_us[i], 1).cause == CAUSE_OK;
            assert_int_equal(admitted, model_admits(window, times_us, counted, i, rpm, burst));
            counted[i] = admitted || count_failed;
            served_us[served] = times_us[i];
            served += admitted;
        }
        check_bound(window, served_us, served, rpm, burst);
        bench_close(&bench);
    }
}

static int64_t tokens_of(size_t request) {
    return (int64_t)(request * 7919 % 500);
}

/* Replays the traffic up to `last`, and sends that request again at `retry_us`. */
static enum cause retry_after_replay(struct bench *bench, const int64_t *times_us, size_t last,
                                     int64_t retry_us) {
    bench_forget(bench);
    bench_reset(bench);
    for (size_t i = 0; i <= last; i++) {
        ask(bench, times_us[i], tokens_of(i));
    }
    return ask(bench, retry_us, tokens_of(last)).cause;
}

static void check_hint(struct bench *bench, const int64_t *times_us, size_t last,
                       const struct decision *refusal) {
    int64_t unit_us = refusal->hint_form == HINT_MS ? MILLISECOND_US : SECOND_US;
    bool is_date = refusal->hint_form == HINT_DATE;
    int64_t transit_us = is_date ? 0 : refusal->delay_us;
    int64_t hinted_us = times_us[last] + refusal->hint_us;
    assert_true(refusal->hint_us > 0);
    assert_int_equal((is_date ? hinted_us : refusal->hint_us) % unit_us, 0);
    assert_int_equal(retry_after_replay(bench, times_us, last, hinted_us), CAUSE_OK);
    assert_int_equal(retry_after_replay(bench, times_us, last, hinted_us + transit_us), CAUSE_OK);
    int64_t sooner_us = hinted_us - unit_us;
    for (int i = 0; i < 60 && sooner_us > times_us[last]; i++, sooner_us -= unit_us) {
        assert_true(retry_after_replay(bench, times_us, last, sooner_us) != CAUSE_OK ||
                    retry_after_replay(bench, times_us, last, sooner_us + transit_us) != CAUSE_OK);
    }
}

static void a_hint_is_the_least_wait_that_passes_limits_and_ramp(void **state) {
    (void)state;
    uint64_t random = 2;
    int checked[CAUSE_COUNT] = {0};
    for (int trial = 0; trial < 4 * TRIALS; trial++) {
        struct bench bench;
        const char *form = PICK_FROM(&random, "seconds", "date", "ms");
        int rpm = pick(&random, 5, 150);
        int floor_rpm = pick(&random, 1, 30);
        read_scenario(&bench.scenario,
                      "{'server': {'window': '%s', 'retry_after': '%s', 'rpm': %d, 'tpm': 9000,"
                      " 'slow_down': {'floor_rpm': %d, 'growth': %g}, 'enforce_per': %s}}",
                      window_names[trial % WINDOW_COUNT], form, rpm, floor_rpm, 1 + trial % 4 / 2.0,
                      trial % 5 ? "null" : "2");
        bench_reset(&bench);
        int64_t times_us[REQUESTS];
        random_times(&random, times_us, REQUESTS);
        size_t from = (size_t)pick(&random, 0, REQUESTS - 50);
        for (size_t i = 0; i < REQUESTS; i++) {
            struct decision decision = ask(&bench, times_us[i], tokens_of(i));
            if (decision.cause != CAUSE_OK && i >= from) {
                checked[decision.cause]++;
                check_hint(&bench, times_us, i, &decision);
                break;
            }
        }
        bench_close(&bench);
    }
    assert_true(checked[CAUSE_RATE_LIMIT] > 50 && checked[CAUSE_SLOW_DOWN] > 50);
}

static void a_quota_refusal_never_has_a_hint(void **state) {
    (void)state;
    uint64_t random = 3;
    for (int trial = 0; trial < TRIALS; trial++) {
        struct bench bench;
        int quota = pick(&random, 0, 20);
        read_scenario(&bench.scenario,
                      "{'server': {'rpm': 30, 'retry_after': '%s', 'quota': {'requests': %d},"
                      " 'faults': [{'kind': 'quota', 'rate': 0.1}]}}",
                      PICK_FROM(&random, "seconds", "date", "ms"), quota);
        bench_reset(&bench);
        int64_t times_us[REQUESTS];
        random_times(&random, times_us, REQUESTS);
        int served = 0;
        for (size_t i = 0; i < REQUESTS; i++) {
            struct decision decision = ask(&bench, times_us[i], 1);
            assert_true(served < quota || decision.cause == CAUSE_QUOTA);
            assert_true(decision.cause != CAUSE_QUOTA || decision.hint_form == HINT_NONE);
            served += decision.cause == CAUSE_OK;
        }
        assert_int_equal(served, quota);
        bench_close(&bench);
    }
}

static void tokens_are_charged_by_the_dialect_and_must_fit_whole(void **state) {
    (void)state;
    struct request request = {.input_tokens = 300, .output_tokens = 50, .max_tokens = 400};
    /* At 400, 350 or 700 each. */
    static const struct {
        const char *dialect;
        int requests;
    } fitting[] = {{"openai", 2}, {"anthropic", 3}, {"azure", 1}};
    for (size_t row = 0; row < COUNT_OF(fitting); row++) {
        struct bench bench;
        bench_open(&bench, "'tpm': 1100");
        request.dialect = dialects[index_of(fitting[row].dialect, dialect_names)];
        for (int i = 0; i < fitting[row].requests; i++) {
            assert_int_equal(ask_for(&bench, 0, request).cause, CAUSE_OK);
        }
        assert_int_equal(ask_for(&bench, 0, request).cause, CAUSE_RATE_LIMIT);
        assert_int_equal(ask(&bench, 0, 50).cause, CAUSE_OK); /* the refusal cost no tokens */
        struct decision too_large = ask(&bench, HOUR_US, 1101);
        assert_int_equal(too_large.cause, CAUSE_TOO_LARGE);
        assert_int_equal(too_large.hint_form, HINT_NONE);
        bench_close(&bench);
    }
}

static void the_ramp_grows_from_its_floor_by_its_factor(void **state) {
    (void)state;
    static const int expected[] = {100, 110, 121, 134}; /* up to 133.1 is passed at 133 */
    struct bench bench;
    bench_open(&bench, "'slow_down': {'floor_rpm': 100, 'growth': 1.1}");
    for (size_t minute = 0; minute < COUNT_OF(expected); minute++) {
        int served = 0;
        for (int i = 0; i < 200; i++) {
            served += ask(&bench, (int64_t)minute * MINUTE_US, 1).cause == CAUSE_OK;
        }
        assert_int_equal(served, expected[minute]);
    }
    bench_close(&bench);
}

static void the_order_is_script_quota_limits_faults_capacity(void **state) {
    (void)state;
    struct bench bench;
    bench_open(&bench, "'script': ['ok', '502'], 'quota': {'requests': 0, 'restore_at': 1},"
                       "'rpm': 3, 'window': 'fixed', 'capacity': 1, 'latency': 70,"
                       "'faults': [{'kind': '500', 'until': 61}]");
    assert_int_equal(ask(&bench, 0, 1).cause, CAUSE_OK);
    assert_int_equal(ask(&bench, 0, 1).cause, CAUSE_502);
    assert_int_equal(ask(&bench, 0, 1).cause, CAUSE_QUOTA);
    assert_int_equal(ask(&bench, SECOND_US, 1).cause, CAUSE_RATE_LIMIT);
    assert_int_equal(ask(&bench, 60 * SECOND_US, 1).cause, CAUSE_500);
    assert_int_equal(ask(&bench, 61 * SECOND_US, 1).cause, CAUSE_503);
    assert_int_equal(ask(&bench, 70 * SECOND_US, 1).cause, CAUSE_OK);
    bench_close(&bench);
}

static void a_daily_bucket_refills_over_a_day(void **state) {
    (void)state;
    struct bench bench;
    bench_open(&bench, "'rpd': 200");
    for (int i = 0; i < 200; i++) {
        assert_int_equal(ask(&bench, 0, 1).cause, CAUSE_OK);
    }
    assert_int_equal(ask(&bench, 0, 1).hint_us, DAY_US / 200);
    bench_close(&bench);
}

static int served_of(struct bench *bench, int count, int64_t now_us, int64_t tokens) {
    int served = 0;
    while (count--) {
        served += ask(bench, now_us, tokens).cause == CAUSE_OK;
    }
    return served;
}

/* Microsoft's quota guide: 600 a minute is 10 in a second, or 100 in ten. */
static void azure_counts_requests_in_slices_and_tokens_in_fixed_minutes(void **state) {
    (void)state;
    static const struct {
        const char *server;
        int64_t tokens;
        int served[3]; /* of 200 at 0 s, at 1 s and at 60 s */
    } cases[] = {
        {"'rpm': 600", 1, {10, 10, 10}},
        {"'rpm': 600, 'enforce_per': 10", 1, {100, 0, 100}},
        {"'rpm': 600, 'enforce_per': 60", 1, {200, 200, 200}},
        {"'rpm': 600, 'window': 'bucket'", 1, {200, 200, 200}},
        {"'tpm': 6000", 100, {60, 0, 60}},
        {"'tpm': 6000, 'enforce_per': 10", 100, {60, 0, 60}},
        {"'tpm': 6000, 'window': 'bucket'", 100, {60, 1, 59}},
    };
    static const int64_t times_us[] = {0, SECOND_US, MINUTE_US};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct bench bench;
        read_scenario(&bench.scenario, "{'server': {'dialect': 'azure', %s}}", cases[i].server);
        bench_reset(&bench);
        for (size_t at = 0; at < COUNT_OF(times_us); at++) {
            assert_int_equal(served_of(&bench, 200, times_us[at], cases[i].tokens),
                             cases[i].served[at]);
        }
        bench_close(&bench);
    }
}

static void enforce_per_holds_tokens_to_their_share_too(void **state) {
    (void)state;
    for (int trial = 0; trial < 2 * WINDOW_COUNT; trial++) {
        struct bench bench;
        read_scenario(&bench.scenario,
                      "{'server': {'window': '%s', '%s': 6000, 'enforce_per': 10}}",
                      window_names[trial / 2], trial % 2 ? "tpm" : "itpm");
        bench_reset(&bench);
        assert_int_equal(served_of(&bench, 50, 0, 100), 10);
        assert_int_equal(served_of(&bench, 50, 10 * SECOND_US, 100), 10);
        /* One that is larger than the share of 1,000 has the span to itself. */
        assert_int_equal(served_of(&bench, 5, 20 * SECOND_US, 1500), 1);
        assert_int_equal(ask(&bench, 20 * SECOND_US, 1).cause, CAUSE_RATE_LIMIT);
        bench_close(&bench);
    }
}

static const char *const stream_faults[] = {"stream_cut", "stream_error", "stream_stall"};

static int streams_begun(struct bench *bench, int count, int64_t now_us) {
    struct request request = {.dialect = endpoint_at(&bench->scenario, 0)->server.dialect,
                              .stream = true,
                              .input_tokens = 100,
                              .output_tokens = 200,
                              .max_tokens = 300};
    int begun = 0;
    while (count--) {
        begun += ask_for(bench, now_us, request).status == 200;
    }
    return begun;
}

static void a_broken_stream_holds_its_slot(void **state) {
    (void)state;
    /* 1 s, then 100 of the 200 tokens, then the error; a stall is given the whole answer's time. */
    static const int64_t busy_ms[] = {2020, 2020, 3000};
    for (size_t trial = 0; trial < 2 * COUNT_OF(stream_faults); trial++) {
        struct bench bench;
        read_scenario(&bench.scenario,
                      "{'server': {'capacity': 1, 'latency': {'per_token': 0.01}, 'faults': "
                      "[{'kind': '%s', 'hold': %d}]}}",
                      stream_faults[trial / 2], trial % 2 ? 60 : 0);
        bench_reset(&bench);
        int64_t free_us = busy_ms[trial / 2] * MILLISECOND_US;
        assert_int_equal(streams_begun(&bench, 100, 0), 1);
        assert_int_equal(streams_begun(&bench, 1, free_us - 1), 0);
        assert_int_equal(streams_begun(&bench, 100, free_us), 1);
        bench_close(&bench);
    }
}

static void a_broken_stream_is_charged_for_the_work_done(void **state) {
    (void)state;
    /* Each has 100 tokens in, asks for 300, and breaks after 50. */
    static const struct {
        const char *server;
        int begun;
    } cases[] = {
        {"'tpm': 1200", 4},
        {"'tpm': 1200, 'dialect': 'azure'", 3},
        {"'tpm': 1200, 'dialect': 'anthropic', 'latency': 0", 8}, /* 150 each, while 100 fit */
        {"'itpm': 1200", 12},
        {"'otpm': 1200", 21},
        {"'rpm': 5, 'count_failed': false", 5},
        {"'slow_down': {'floor_rpm': 6}", 6},
        {"'quota': {'requests': 2}", 2},
        {"'quota': {'tokens': 1200}", 8},
    };
    for (size_t trial = 0; trial < COUNT_OF(cases) * COUNT_OF(stream_faults); trial++) {
        struct bench bench;
        read_scenario(&bench.scenario,
                      "{'server': {%s, 'faults': [{'kind': '%s', 'after_tokens': 50}]}}",
                      cases[trial / 3].server, stream_faults[trial % 3]);
        bench_reset(&bench);
        assert_int_equal(streams_begun(&bench, 100, 0), cases[trial / 3].begun);
        bench_close(&bench);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(windows_admit_what_their_rule_allows_and_no_more),
        cmocka_unit_test(a_hint_is_the_least_wait_that_passes_limits_and_ramp),
        cmocka_unit_test(a_quota_refusal_never_has_a_hint),
        cmocka_unit_test(tokens_are_charged_by_the_dialect_and_must_fit_whole),
        cmocka_unit_test(the_ramp_grows_from_its_floor_by_its_factor),
        cmocka_unit_test(the_order_is_script_quota_limits_faults_capacity),
        cmocka_unit_test(a_daily_bucket_refills_over_a_day),
        cmocka_unit_test(azure_counts_requests_in_slices_and_tokens_in_fixed_minutes),
        cmocka_unit_test(enforce_per_holds_tokens_to_their_share_too),
        cmocka_unit_test(a_broken_stream_holds_its_slot),
        cmocka_unit_test(a_broken_stream_is_charged_for_the_work_done),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
