/* The terminal report, JUnit, CSV and validation. */
#include "common/file.h"
#include "tests/unit/decoded_report.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <wchar.h>

#include <cmocka.h>

static cJSON *result;
static struct text out;

static int load_example(void **state) {
    (void)state;
    struct error error;
    result = json_read_file("tests/data/results/three-strategies.json", MIB, &error);
    return result ? 0 : -1;
}

static int free_example(void **state) {
    (void)state;
    cJSON_Delete(result);
    text_free(&out);
    return 0;
}

static cJSON *row(int index) {
    return cJSON_GetArrayItem(json_get(result, "strategies"), index);
}

static void put(cJSON *object, const char *key, const char *json) {
    json_put(object, key, cJSON_Parse(json));
}

/* The terminal report, checked for width, with each run of white space as one space. */
static void show(void) {
    struct text report = {0};
    report_terminal(decoded(result), TERMINAL_VERBOSE, &report);
    assert_null(strchr(report.data, '\033'));
    text_clear(&out);
    for (char *line = strtok(report.data, "\n"); line; line = strtok(NULL, "\n")) {
        wchar_t wide[256];
        assert_in_range(mbstowcs(wide, line, 256), 1, 255);
        assert_in_range(wcswidth(wide, 256), 1, 100);
        for (const char *at = line + strspn(line, " "); *at; at++) {
            text_add_bytes(&out, at, at[0] != ' ' || at[1] != ' ');
        }
        text_add(&out, " ");
    }
    text_free(&report);
}

static void assert_says(const char *words) {
    if (!strstr(text_string(&out), words)) {
        fail_msg("`%s` is not in: %s", words, text_string(&out));
    }
}

static void the_table_has_each_figure_and_a_dash_for_null(void **state) {
    (void)state;
    show();
    assert_says("file example.json: engine http, seed 7, 3 runs");
    assert_says("hasty 70.0% ±2.0 69.0% 11.0 s 20.0 s 21.0 s 3,000 3.70 30.0 s");
    assert_says("hopeless 0% - 0% - - - 1,000");
    assert_says("ran out of attempts (300); lost to 429 rate limit (299), 503 (1)");
}

static void the_oracle_is_a_column_and_is_marked_as_not_deployable(void **state) {
    (void)state;
    show();
    assert_null(strstr(out.data, "oracle"));

    put(result, "oracle", "{\"success_rate\": 1, \"makespan_s\": 40}");
    put(row(0), "makespan_vs_oracle", "0.75");
    put(row(2), "deployable", "false");
    show();
    assert_says(
        "makespan /oracle hasty 70.0% ±2.0 69.0% 11.0 s 20.0 s 21.0 s 3,000 3.70 30.0 s 0.75");
    assert_says("/oracle: makespan against a client that knows the limits");
    assert_says("would end at 40.0 s, with 100% success");
    assert_says("hopeless is not deployable");

    text_clear(&out);
    report_csv(decoded(result), &out);
    assert_says(",makespan_vs_oracle,deployable,queue_wait_s.mean,");
    assert_says(",0.75,true,,,,,,,,,,,,,,\n");
    assert_says(",,false,,,,,,,,,,,,,,\n");
}

static void the_verdict_has_its_caveats(void **state) {
    (void)state;
    put(row(0), "success_rate", "0.95");
    show();
    assert_says(
        "patient did best: 99.96% success, with a p99 latency of 55.0 s; that is a trade-off, "
        "as it has over twice the p99 latency of hasty (55.0 s against 21.0 s");
    assert_says("the gap is more than noise");
    assert_says("does not hold under a fixed window: there hasty does best");
    assert_says("does hold under a sliding window");
    assert_says("hopeless collapsed in 2 of 3 runs, beginning as early as 120 s");

    put(json_get(row(0), "latency_s"), "p99", "27.5");
    put(json_get(result, "advice"), "beyond_noise", "false");
    show();
    assert_null(strstr(out.data, "over twice"));
    assert_says("within noise, so it is undecided");
}

static void a_run_without_trouble_names_no_winner(void **state) {
    (void)state;
    put(result, "advice", "{\"best\": null, \"decided_by\": \"no_trouble\"}");
    show();
    assert_says("Nothing was refused or faulted");
    assert_null(strstr(out.data, "did best"));
}

static void assumptions_point_out_idle_settings(void **state) {
    (void)state;
    put(json_at(result, "scenario.server"), "faults", "[{\"kind\": \"stream_cut\", \"rate\": 1}]");
    put(json_at(result, "scenario.workload"), "trace", "\"day.csv\"");
    show();
    assert_says("stream faults do nothing");
    assert_says("sizes from the trace day.csv");
    assert_says("A size that the trace does not give is 500 tokens in");

    put(json_at(result, "scenario.workload"), "stream", "true");
    show();
    assert_null(strstr(out.data, "do nothing"));
}

static void long_names_and_huge_figures_fit_and_stay_distinct(void **state) {
    (void)state;
    for (int i = 0; i < 3; i++) {
        struct text name = {0};
        for (int place = 0; place < 121; place++) {
            text_add(&name, place == 60 && i ? (i == 1 ? "\033" : "b") : "重");
        }
        json_put(row(i), "name", cJSON_CreateString(name.data));
        text_free(&name);
    }
    put(row(0), "success_rate", "0.999999999");
    put(row(0), "latency_s", "{\"p50\": 1e-9, \"p95\": 1e300, \"p99\": 1e300}");
    put(row(0), "wasted_calls", "9999999");
    put(row(0), "amplification", "9999999");
    put(row(0), "makespan_s", "1e300");
    put(row(0), "makespan_vs_oracle", "9999999");
    put(result, "oracle", "{}");
    show();
    assert_says("#1 重");
    assert_says("#3 重");
    assert_says("重b重");
}

static void an_observation_stays_on_its_side_of_the_rule(void **state) {
    (void)state;
    put(cJSON_GetArrayItem(json_get(result, "expectations"), 0), "observed", "0.98999999");
    show();
    assert_says("success_rate was 0.98999999");
}

static void junit_counts_failures_and_escapes_names(void **state) {
    (void)state;
    put(cJSON_GetArrayItem(json_get(result, "expectations"), 0), "strategy", "\"<a&\\\"\\u0001\"");
    report_junit(decoded(result), &out);
    assert_says("tests=\"2\" failures=\"1\"");
    assert_says("classname=\"&lt;a&amp;&quot;?\" name=\"patient:success_rate&gt;=0.99\"");
    assert_says("<failure message=\"latency_s.p99 had no value");
}

static void csv_keeps_names_as_text_and_null_as_empty(void **state) {
    (void)state;
    put(row(0), "name", "\"=SUM(1,\\\"2\\\")\"");
    report_csv(decoded(result), &out);
    assert_says("name,jobs,succeeded,attempts,success_rate,");
    assert_says("\n\"'=SUM(1,\"\"2\"\")\",1000,700,3700,0.7,");
    assert_says("\nhopeless,1000,0,1000,0,1000,1,0.64,,,,,,,,2,120,");
}

static void validation_says_what_is_wrong(void **state) {
    (void)state;
    static const char *const CASES[][2] = {
        {"[]", "not a retrylab result"},
        {"{\"format\": 2}", "format 2"},
        {"{\"format\": 1, \"strategies\": []}", "at least one row"},
        {"{\"format\": 1, \"strategies\": [7]}", "strategies[0]: must be an object"},
        {"{\"format\": 1, \"strategies\": [{\"name\": \"a\", \"success_rate\": 2}]}", "0 to 1"},
    };
    struct error error;
    assert_true(report_validate(result, &error));
    for (size_t i = 0; i < sizeof CASES / sizeof CASES[0]; i++) {
        cJSON *document = cJSON_Parse(CASES[i][0]);
        assert_false(report_validate(document, &error));
        assert_non_null(strstr(error.message, CASES[i][1]));
        cJSON_Delete(document);
    }
}

/* Swaps each value under `parent`, in turn, for one of every other type. */
static void show_with_each_part_broken(cJSON *parent) {
    static const char *const ODD_VALUES[] = {"null", "-1e308", "\"\"", "[{}]", "{}"};
    cJSON *part;
    cJSON_ArrayForEach (part, parent) {
        cJSON original = *part;
        for (size_t i = 0; i < sizeof ODD_VALUES / sizeof ODD_VALUES[0]; i++) {
            cJSON *odd = cJSON_Parse(ODD_VALUES[i]);
            *part = *odd;
            part->next = original.next;
            part->prev = original.prev;
            part->string = original.string;
            show();
            assert_null(strstr(out.data, "nan"));
            assert_null(strstr(out.data, "(null)"));
            cJSON_Delete(odd);
        }
        *part = original;
        show_with_each_part_broken(part);
    }
}

static void any_part_may_be_missing_or_mistyped(void **state) {
    (void)state;
    show_with_each_part_broken(result);
}

#define EXAMPLE_TEST(name) cmocka_unit_test_setup_teardown(name, load_example, free_example)

int main(void) {
    const struct CMUnitTest tests[] = {
        EXAMPLE_TEST(the_table_has_each_figure_and_a_dash_for_null),
        EXAMPLE_TEST(the_oracle_is_a_column_and_is_marked_as_not_deployable),
        EXAMPLE_TEST(the_verdict_has_its_caveats),
        EXAMPLE_TEST(a_run_without_trouble_names_no_winner),
        EXAMPLE_TEST(assumptions_point_out_idle_settings),
        EXAMPLE_TEST(long_names_and_huge_figures_fit_and_stay_distinct),
        EXAMPLE_TEST(an_observation_stays_on_its_side_of_the_rule),
        EXAMPLE_TEST(junit_counts_failures_and_escapes_names),
        EXAMPLE_TEST(csv_keeps_names_as_text_and_null_as_empty),
        EXAMPLE_TEST(validation_says_what_is_wrong),
        EXAMPLE_TEST(any_part_may_be_missing_or_mistyped),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
