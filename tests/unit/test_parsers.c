#include "common/times.h"
#include "mockserver/dialects/reply_reader.h"
#include "tests/unit/support_scenario.h"

#include <string.h>

/* RFC 9110's example, Sun, 06 Nov 1994 08:49:37 GMT. */
#define EXAMPLE_UNIX_US (784111777 * SECOND_US)

static void durations_are_read_and_written(void **state) {
    (void)state;
    static const struct {
        const char *text;
        int64_t ms;
    } written[] = {{"0s", 0},       {"18ms", 18},     {"4.096s", 4096},  {"8.64s", 8640},
                   {"1.05s", 1050}, {"6m0s", 360000}, {"7m12s", 432000}, {"1h0m1s", 3601000}},
      typed[] = {{"1.5", 1500}, {"1m30s", 90000}, {"2 min", 120000}, {"1d", 86400000}};
    int64_t duration_us;
    for (size_t i = 0; i < COUNT_OF(written); i++) {
        struct text text = {0};
        duration_format(&text, written[i].ms * 1000 + 999);
        assert_string_equal(text.data, written[i].text);
        assert_true(duration_parse(text.data, &duration_us));
        assert_int_equal(duration_us, written[i].ms * 1000);
        text_free(&text);
    }
    for (size_t i = 0; i < COUNT_OF(typed); i++) {
        assert_true(duration_parse(typed[i].text, &duration_us));
        assert_int_equal(duration_us, typed[i].ms * 1000);
    }
    static const char *const bad[] = {"", "s", "-1", "-1s", "1m30", "1x", "nan", "0x10", "1,5s"};
    for (size_t i = 0; i < COUNT_OF(bad); i++) {
        assert_false(duration_parse(bad[i], &duration_us));
    }
}

static void http_dates_come_in_three_forms(void **state) {
    (void)state;
    static const char *const forms[] = {"Sun, 06 Nov 1994 08:49:37 GMT",
                                        "Sunday, 06-Nov-94 08:49:37 GMT",
                                        "Sun Nov  6 08:49:37 1994"};
    int64_t unix_us;
    for (size_t i = 0; i < COUNT_OF(forms); i++) {
        assert_true(http_date_parse(forms[i], VIRTUAL_EPOCH_UNIX_US, &unix_us));
        assert_int_equal(unix_us, EXAMPLE_UNIX_US);
    }
    assert_false(http_date_parse("Thu, 31 Feb 2000 00:00:00 GMT", 0, &unix_us));
    assert_false(http_date_parse("20240101", 0, &unix_us));
    struct text text = {0};
    http_date_format(&text, EXAMPLE_UNIX_US);
    assert_string_equal(text.data, forms[0]);
    text_free(&text);
}

static struct retrylab_reply reply_with(const char *first, const char *second) {
    struct headers headers = {0};
    struct retrylab_reply reply;
    headers_add_line(&headers, first, strlen(first));
    headers_add_line(&headers, second, strlen(second));
    reply_read(dialects[0], 429, &headers, "<html>", EXAMPLE_UNIX_US, &reply);
    text_free(&headers.pairs);
    return reply;
}

static void hints_keep_their_form_and_precision(void **state) {
    (void)state;
    struct retrylab_reply reply = reply_with("Retry-After: 1.5\r\n", "RETRY-AFTER-MS:0.5");
    assert_int_equal(reply.retry_after_us, 1500000);
    assert_int_equal(reply.retry_after_ms_us, 500);
    assert_int_equal(reply_with("retry-after: 120abc", "").retry_after, RETRYLAB_UNREADABLE);
    assert_int_equal(reply_with("retry-after: -3", "").retry_after_us, -3000000);

    /* The server's clock is an hour ahead, and asks for 10 s. */
    reply = reply_with("Retry-After: Sun, 06 Nov 1994 09:49:47 GMT",
                       "Date: Sun, 06 Nov 1994 09:49:37 GMT");
    assert_int_equal(reply.retry_after, RETRYLAB_DATE);
    assert_int_equal(reply.retry_after_us, HOUR_US + 10 * SECOND_US);
    assert_int_equal(reply.retry_after_us + reply.date_lag_us, 10 * SECOND_US);
}

static void rules_are_read_from_the_right(void **state) {
    (void)state;
    struct rule rule;
    struct error error;
    assert_true(rule_parse("a:b>=c:latency_s.p99 <= 30", &rule, &error));
    assert_true(rule_covers(&rule, "a:b>=c") && !rule_covers(&rule, "a"));
    assert_int_equal(rule.figure, FIGURE_LATENCY_P99);
    assert_true(rule.allows_less && rule.allows_equal && !rule.allows_more);
    assert_false(rule_parse("success_rate=>1", &rule, &error));
    assert_false(rule_parse("success_rate>=99", &rule, &error));
    assert_false(rule_parse("p99<3", &rule, &error));
    assert_non_null(strstr(error.message, "\"latency_s.p99\""));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(durations_are_read_and_written),
        cmocka_unit_test(http_dates_come_in_three_forms),
        cmocka_unit_test(hints_keep_their_form_and_precision),
        cmocka_unit_test(rules_are_read_from_the_right),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
