#include "commands/check/example_lines.h"
#include "common/memory.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

/* Reads the lines from the file, as a user would. */
static void expect_in_lines(const char *cause, const char *user_agent, const char *words) {
    struct text place = {0};
    example_lines(cause, user_agent, NULL, &place);
    char *comma = strchr(text_string(&place), ',');
    assert_non_null(comma);
    char *end;
    long first = strtol(strpbrk(comma, "123456789"), &end, 10);
    long last = *end ? strtol(end + strlen(" to "), NULL, 10) : first;
    assert_in_range(last - first, 0, 35);
    *comma = '\0';
    FILE *file = fopen(place.data, "r");
    assert_non_null(file);
    char line[200];
    bool found = false;
    for (long number = 1; number <= last && fgets(line, sizeof line, file); number++) {
        found = found || (number >= first && strstr(line, words));
    }
    fclose(file);
    text_free(&place);
    if (!found) {
        fail_msg("the lines for %s lack %s", cause, words);
    }
}

static void each_cause_leads_to_its_cure(void **state) {
    (void)state;
    static const char *const cures[][3] = {
        {"hint", "retry-after-ms", "retry-after-ms"},
        {"unusable-hint", "else 0", "isFinite"},
        {"gives-up", ">= 500", ">= 500"},
        {"retries-final", "insufficient_quota", "insufficient_quota"},
        {"no-pause", "sleep(", "sleep("},
        {"backoff", "2 **", "2 **"},
        {"unbounded", "MAX_ATTEMPTS", "MAX_ATTEMPTS"},
        {"shared-count", "attempts = 0", "attempts = 1"},
        {"stacking", "max_retries=0", "maxRetries: 0"},
        {"timeout", "timeout=TIMEOUT_S", "abort()"},
        {"stream", "if not finished", "if (!finished)"},
        {"pool", "Semaphore", "#pausedUntilMs"},
        {"swallows", "else 1", "exitCode = 1"},
        {"body", "messages=", "messages ="},
        {"leak", "async with stream", "for await"},
    };
    for (size_t i = 0; i < COUNT_OF(cures); i++) {
        expect_in_lines(cures[i][0], "OpenAI/Python 2.29.0", cures[i][1]);
        expect_in_lines(cures[i][0], "OpenAI/JS 6.49.0", cures[i][2]);
    }
}

static void the_user_agent_and_then_the_command_tell_the_language(void **state) {
    (void)state;
    static const struct {
        const char *ending, *user_agent, *command[4];
    } cases[] = {
        {".py,", "Boto3/1.43 lang/python#3.12", {"node", "start.js"}},
        {".mjs,", "node", {"python", "start.py"}},
        {".mjs,", "langchainjs-openai/1.0.0 ((node/v20; linux; x64))", {"./job"}},
        {".mjs,", "my-app", {"/usr/bin/node", "job"}},
        {".mjs,", NULL, {"sh", "-c", "npm start"}},
        {".mjs,", "", {"./job.ts"}},
        {".py,", "", {"python", "job.py", "input.js"}},
        {".py,", "Go-http-client/1.1", {"./bundle", "nodes.json"}},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct text place = {0};
        example_lines("hint", cases[i].user_agent, cases[i].command, &place);
        assert_non_null(strstr(place.data, cases[i].ending));
        text_free(&place);
    }
}

static void an_unknown_cause_has_no_lines(void **state) {
    (void)state;
    struct text place = {0};
    example_lines("weather", "node", NULL, &place);
    example_lines(NULL, "node", NULL, &place);
    assert_int_equal(place.length, 0);
}

static void the_one_line_is_for_an_sdk_and_a_cause_that_it_cures(void **state) {
    (void)state;
    static const char *const cases[][4] = {
        {"timeout", "OpenAI/JS 6.49.0"},
        {"pool", "OpenAI/JS 6.49.0", NULL, "{\"id\": \"concurrency\"}"},
        {"retries-final", "OpenAI/JS 6.49.0", NULL, "{\"id\": \"quota\", \"calls\": [\"chat\"]}"},
        {"hint", "OpenAI/JS 6.49.0", ": new OpenAI(adaptive())"},
        {"pool", "AsyncAnthropic/Python 1.4.0",
         ": AsyncAnthropic(http_client=retrylab.async_http_client(anthropic))"},
        {"swallows", "OpenAI/JS 6.49.0"},
        {"hint", "curl/8.5.0"},
        {"hint", NULL},
        {NULL, "OpenAI/JS 6.49.0"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct text fix = {0};
        cJSON *entry = cJSON_Parse(cases[i][3] ? cases[i][3] : "{}");
        json_put(entry, "cause", json_text(cases[i][0]));
        example_one_line(entry, cases[i][1], &fix);
        cJSON_Delete(entry);
        assert_string_equal(fix.length ? strrchr(fix.data, ':') : "",
                            cases[i][2] ? cases[i][2] : "");
        text_free(&fix);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_cause_leads_to_its_cure),
        cmocka_unit_test(the_user_agent_and_then_the_command_tell_the_language),
        cmocka_unit_test(an_unknown_cause_has_no_lines),
        cmocka_unit_test(the_one_line_is_for_an_sdk_and_a_cause_that_it_cures),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
