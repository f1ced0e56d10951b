/* `adaptive` among 429s that come however slowly it sends. */
#include "common/random.h"
#include "strategies/strays.h"
#include "tests/unit/support_scenario.h"

/* A network gives replies back in any order, which the simulator never does to refusals. */
static void shuffle_from(int64_t first, int64_t *numbers, int64_t count, uint64_t *random) {
    for (int64_t i = 0; i < count; i++) {
        int64_t place = (int64_t)(retrylab_uniform(random) * (double)(i + 1));
        numbers[i] = numbers[place];
        numbers[place] = first + i;
    }
}

static void the_order_of_refusals_does_not_make_a_limit_look_like_strays(void **state) {
    (void)state;
    enum { REFUSALS = 24 };
    uint64_t random = 3;
    for (int64_t accepted = 0; accepted < 60; accepted++) {
        int64_t numbers[REFUSALS] = {0};
        shuffle_from(accepted + 1, numbers, REFUSALS, &random);
        struct strays strays = {0};
        for (size_t i = 0; i < REFUSALS; i++) {
            strays_note_failure(&strays, numbers[i], true, 0, 0);
        }
        assert_true(strays.heavy_rate == 0 && strays.spell.is_proven);
    }
}

static void the_order_of_refusals_does_not_make_strays_look_like_a_limit(void **state) {
    (void)state;
    enum { REQUESTS_SENT = 240, TRIALS = 200 };
    uint64_t random = 5;
    int mistakes = 0;
    for (int trial = 0; trial < TRIALS; trial++) {
        int64_t numbers[REQUESTS_SENT] = {0};
        shuffle_from(1, numbers, REQUESTS_SENT, &random);
        struct strays strays = {0};
        bool is_run = false;
        for (size_t i = 0; i < REQUESTS_SENT; i++) {
            if (retrylab_uniform(&random) < 0.5) {
                is_run |= strays_are_a_run(&strays, REFUSAL, numbers[i], REQUESTS_SENT, 0, true);
                strays_note_failure(&strays, numbers[i], true, 0, 0);
            }
        }
        mistakes += is_run || strays.heavy_rate == 0;
    }
    assert_true(mistakes <= TRIALS / 8);
}

static struct figures among_strays(const char *strategy, const char *rate, const char *workload) {
    return means_of("{'server': {'faults': [{'kind': '429', 'rate': %s}]}, 'strategies': ['%s'], "
                    "'workload': {%s}}",
                    rate, strategy, workload);
}

/* The p95 floor, where strays are all that there is, and begin with the process. */
static void heavy_strays_are_not_taken_for_a_limit(void **state) {
    (void)state;
    static const char *const loads[] = {"'jobs': 50", "'jobs': 2000", "'jobs': 300, 'workers': 20",
                                        "'jobs': 400, 'rate': 10, 'processes': 2"};
    static const char *const rates[] = {"0.3", "0.5", "0.2, 'retry_after': 3",
                                        "0.5, 'retry_after': 1"};
    for (size_t i = 0; i < COUNT_OF(loads) * COUNT_OF(rates); i++) {
        const char *rate = rates[i / COUNT_OF(loads)];
        const char *load = loads[i % COUNT_OF(loads)];
        assert_true(among_strays("adaptive", rate, load).of[FIGURE_LATENCY_P95] <=
                    1.25 * among_strays("sdk-patient", rate, load).of[FIGURE_LATENCY_P95] + 1);
    }
}

/* Holding back cures no stray, so whatever it costs at first must not go on. */
static void heavy_strays_cost_a_long_load_only_minutes(void **state) {
    (void)state;
    static const char *const loads[] = {"'jobs': 6000, 'workers': 10", "'jobs': 6000, 'rate': 5",
                                        "'jobs': 6000, 'rate': 5, 'processes': 4"};
    static const char *const rates[] = {"0.3", "0.5", "0.5, 'retry_after': 1", "0.6, 'from': 90"};
    for (size_t i = 0; i < COUNT_OF(loads) * COUNT_OF(rates); i++) {
        const char *rate = rates[i / COUNT_OF(loads)];
        struct figures ours = among_strays("adaptive", rate, loads[i % COUNT_OF(loads)]);
        struct figures sdk = among_strays("sdk-patient", rate, loads[i % COUNT_OF(loads)]);
        assert_true(ours.of[FIGURE_SUCCESS_RATE] >= sdk.of[FIGURE_SUCCESS_RATE] - 0.001);
        assert_true(ours.of[FIGURE_MAKESPAN] <= sdk.of[FIGURE_MAKESPAN] + 600);
    }
}

/* Strays take none of a limit that counts no refusal, so an hour's worth needs an hour. Some are
 * worded as that limit's own refusals. */
static void strays_beside_a_limit_do_not_drive_the_pace_down(void **state) {
    (void)state;
    uint64_t random = 11;
    for (int i = 0; i < 36; i++) {
        int per_minute = 60 + (int)(retrylab_random(&random) % 240);
        bool is_named = i % 2;
        const char *words = i % 4 == 3 ? ", 'message': 'Too many tokens'" : "";
        struct figures means = means_of(
            "{'server': {'dialect': 'bedrock', '%s': %d, 'window': '%s', 'count_failed': false, "
            "'faults': [{'kind': '429', 'rate': %g%s}]}, 'strategies': ['adaptive'], 'runs': 1, "
            "'workload': {'jobs': %d, 'workers': 50, 'input_tokens': 800, 'output_tokens': 200}}",
            is_named ? "tpm" : "rpm", per_minute * (is_named ? 1000 : 1),
            window_names[i % WINDOW_COUNT], 0.05 + 0.25 * retrylab_uniform(&random), words,
            60 * per_minute);
        if (!(means.of[FIGURE_MAKESPAN] <= 2 * 3600)) {
            fail_msg("case %d takes %.0f s", i, means.of[FIGURE_MAKESPAN]);
        }
    }
}

/* Each process alone cannot tell this from strays, but for what the refusals say. */
static void a_crowd_believes_refusals_that_name_their_limit(void **state) {
    (void)state;
    static const char *const dialects[] = {"openai", "anthropic", "gemini"};
    for (size_t i = 0; i < COUNT_OF(dialects); i++) {
        struct figures means = means_of(
            "{'server': {'dialect': '%s', 'tpm': 800000, 'window': 'bucket', 'rate_headers': "
            "false},"
            " 'strategies': ['adaptive'], 'runs': 1, 'workload': {'input_tokens': {'min': 100, "
            "'max': 1500}, 'processes': 100, 'jobs': 8000, 'workers': 300}}",
            dialects[i]);
        assert_true(means.of[FIGURE_SUCCESS_RATE] >= 0.999);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_order_of_refusals_does_not_make_a_limit_look_like_strays),
        cmocka_unit_test(the_order_of_refusals_does_not_make_strays_look_like_a_limit),
        cmocka_unit_test(heavy_strays_are_not_taken_for_a_limit),
        cmocka_unit_test(heavy_strays_cost_a_long_load_only_minutes),
        cmocka_unit_test(strays_beside_a_limit_do_not_drive_the_pace_down),
        cmocka_unit_test(a_crowd_believes_refusals_that_name_their_limit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
