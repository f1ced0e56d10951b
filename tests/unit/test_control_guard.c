/* The rule for other addresses is tested here, so that no test has to listen on one. */
#include "mockserver/mock_state.h"
#include "tests/unit/support_scenario.h"

static int status_for(struct control_claim claim, bool on_loopback, const char *token) {
    const char *why = NULL;
    int status = control_refusal(&claim, on_loopback, token, &why);
    assert_true(!status == !why);
    return status;
}

static void another_address_needs_the_token(void **state) {
    (void)state;
    struct control_claim claim = {.host = "mock:8429"};
    assert_int_equal(status_for(claim, false, NULL), 401);
    assert_int_equal(status_for(claim, false, "secret"), 401);
    claim.authorization = "Bearer secreT";
    assert_int_equal(status_for(claim, false, "secret"), 401);
    claim.authorization = "Bearer secret";
    assert_int_equal(status_for(claim, false, "secret"), 0);
    assert_int_equal(status_for(claim, false, NULL), 401);
    claim.origin = "http://page.invalid";
    assert_int_equal(status_for(claim, false, "secret"), 403);
}

static void loopback_answers_only_to_its_own_names(void **state) {
    (void)state;
    static const char *const own[] = {"localhost", "LOCALHOST:1", "127.0.0.2:80", "[::1]:8429"};
    static const char *const foreign[] = {"page.invalid", "127.0.0.1.page.invalid:80", "",
                                          "localhost.page.invalid"};
    for (size_t i = 0; i < COUNT_OF(own); i++) {
        assert_int_equal(status_for((struct control_claim){.host = own[i]}, true, NULL), 0);
        assert_int_equal(status_for((struct control_claim){.host = foreign[i]}, true, NULL), 403);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(another_address_needs_the_token),
        cmocka_unit_test(loopback_answers_only_to_its_own_names),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
