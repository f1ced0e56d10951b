/* What an error's words say of the limit and the wait. */
#include "mockserver/dialects/exchange.h"
#include "sim/logs/rows.h"
#include "tests/unit/test_trace_support.h"

static void words_give_the_limit_and_the_hint(void **state) {
    (void)state;
    static const struct {
        const char *message;
        int refused_by;
        int32_t limit[LOG_METER_COUNT];
        int64_t hint_us;
    } cases[] = {
        {"on tokens per min (TPM): Limit 30000, Used 29000. Please try again in 1.2s.",
         LIMIT_TPM,
         {-1, 30000},
         1200000},
        {"on requests per min (RPM): Limit 3, Used 3. Try again in 20ms. Visit",
         LIMIT_RPM,
         {3, -1},
         20000},
        {"on requests per day (RPD): Limit 200. Please try again in 7m12s",
         LIMIT_RPD,
         {-1, -1},
         432000000},
        {"the rate limit of 40,000 input tokens per minute", LIMIT_ITPM, {-1, 40000}, -1},
        {"exceeded token rate limit. Please retry after 6 seconds.", LIMIT_TPM, {-1, -1}, 6000000},
        {"You exceeded your current quota. Please retry in 2.5s", -1, {-1, -1}, 2500000},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const char *cells[TRACE_ROLE_COUNT];
        for (int role = 0; role < TRACE_ROLE_COUNT; role++) {
            cells[role] = role == TRACE_STATUS  ? "429"
                          : role == TRACE_ERROR ? cases[i].message
                                                : "";
        }
        struct log_request request = {.hint_us = -1, .limit = {-1, -1}, .refused_by = -1};
        assert_true(log_read_outcome(&(struct trace_format){0}, cells, &request));
        assert_int_equal(request.cause, CAUSE_RATE_LIMIT);
        assert_int_equal(request.refused_by, cases[i].refused_by);
        assert_memory_equal(request.limit, cases[i].limit, sizeof request.limit);
        assert_int_equal(request.hint_us, cases[i].hint_us);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(words_give_the_limit_and_the_hint)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
