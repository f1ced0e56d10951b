/* The rule for a target other than loopback. Nothing here sends anything. */
#include "sim/engine/live/target.h"
#include "tests/unit/support_scenario.h"

static enum consent consent_to(const char *url, bool said_yes, bool can_ask) {
    struct target target = {0};
    struct error error;
    assert_true(target_set_url(&target, url, &error));
    enum consent consent = consent_for(&target, said_yes, can_ask);
    target_free(&target);
    return consent;
}

static void only_loopback_goes_unasked(void **state) {
    (void)state;
    static const char *const own[] = {"http://127.0.0.1:1", "https://LOCALHOST/", "http://[::1]:9",
                                      "http://127.8.9.10/gateway/v1"};
    static const char *const other[] = {"https://api.invalid", "http://127.0.0.1.api.invalid",
                                        "http://localhost.invalid/127.0.0.1", "http://192.0.2.1"};
    for (size_t i = 0; i < COUNT_OF(own); i++) {
        assert_int_equal(consent_to(own[i], false, false), CONSENT_NOT_NEEDED);
        assert_int_equal(consent_to(other[i], false, false), CONSENT_MISSING);
        assert_int_equal(consent_to(other[i], false, true), CONSENT_TO_ASK);
        assert_int_equal(consent_to(other[i], true, false), CONSENT_GIVEN);
    }
    assert_true(consent_is_yes("y\n") && consent_is_yes("YES\n"));
    assert_false(consent_is_yes("\n") || consent_is_yes("yesterday\n"));
}

static void a_url_holds_no_secret_and_no_other_scheme(void **state) {
    (void)state;
    static const char *const bad[] = {"http://127.0.0.1@api.invalid", "http://h.invalid/?key=1",
                                      "ftp://h.invalid", "h.invalid"};
    for (size_t i = 0; i < COUNT_OF(bad); i++) {
        struct target target = {0};
        struct error error;
        assert_false(target_set_url(&target, bad[i], &error));
    }
}

static void the_stated_load_counts_every_layers_attempts(void **state) {
    (void)state;
    struct scenario scenario;
    read_scenario(&scenario, "{'workload': {'jobs': 10, 'input_tokens': 30, 'max_tokens': 70},"
                             " 'strategies': ['sdk-stacked', 'no-retry'], 'runs': 2}");
    struct exposure most = exposure_of(&scenario, 1);
    assert_near(most.requests, 10 * (15 + 1) * 2, 0);
    assert_near(most.tokens, most.requests * 100, 0);
    scenario_free(&scenario);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_loopback_goes_unasked),
        cmocka_unit_test(a_url_holds_no_secret_and_no_other_scheme),
        cmocka_unit_test(the_stated_load_counts_every_layers_attempts),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
