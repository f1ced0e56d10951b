/* The report of `explain`, which must claim no more than its result does. */
#include "common/file.h"
#include "reports/render/render.h"
#include "tests/unit/decoded_report.h"

#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

static cJSON *result;
static struct text out;
static struct error error;

static int load(void **state) {
    (void)state;
    result = json_read_file("tests/data/results/explain.json", MIB, &error);
    return !result || !report_validate(result, &error);
}

static int unload(void **state) {
    (void)state;
    cJSON_Delete(result);
    text_free(&out);
    return 0;
}

/* Into the object under `section`, the first item of a list there, or the result for NULL. */
static void put(const char *section, const char *key, const char *json) {
    cJSON *holder = section ? json_get(result, section) : result;
    json_put(cJSON_IsArray(holder) ? holder->child : holder, key, cJSON_Parse(json));
}

static const char *find(void (*report)(const struct report *, struct text *), const char *words) {
    text_clear(&out);
    report(decoded(result), &out);
    return strstr(text_string(&out), words);
}

static void says(const char *words) {
    if (!find(report_markdown, words)) {
        fail_msg("`%s` is not in: %s", words, text_string(&out));
    }
}

static void never_says(const char *words) {
    assert_null(find(report_markdown, words));
}

static void the_cause_and_the_best_cure_come_first(void **state) {
    (void)state;
    static const char *const IN_ORDER[] = {
        "reserves 4,000 tokens",
        "512 (cuts 0.1% of answers short)",
        "it saves 88 jobs, and success goes from 89.0% to 100%",
        "Only the busiest of 2 models",
        "250 (25.0%) were refused and 30 failed",
        "retries were 20.0% of the requests",
        "lost 80 jobs (10.0%)",
        "The limit is 90,000 tokens a minute, in a fixed window, enforced as 15,000 in 10 s.",
        "Refused requests do not count",
        "250 refusals, 5 stay unexplained",
        "it reproduces the log",
        "-8 |",
        "retrylab run 'my twin.json' --workers 4",
        NULL};
    const char *place = find(report_markdown, "Answer");
    for (const char *const *words = IN_ORDER; *words; words++) {
        place = strstr(place, *words);
        if (!place) {
            fail_msg("`%s` is missing or early in: %s", *words, out.data);
            return;
        }
    }
    never_says("rough guide");
    never_says("cannot tell");
}

static void an_uncertain_limit_says_so_and_lists_its_rivals(void **state) {
    (void)state;
    put("limits", "certain", "false");
    put("limits", "rivals", "[{\"key\":\"rpm\",\"value\":20,\"window\":\"bucket\",\"burst\":5}]");
    says("The limiter\n\nThe log cannot tell");
    says("20 requests a minute, from a bucket that refills steadily and holds 5");
    says("That rests on a limiter which the log cannot tell");
    never_says("The limit is");
}

static void a_twin_that_misses_makes_the_cures_a_rough_guide(void **state) {
    (void)state;
    put("twin", "reproduces", "false");
    says("That is a rough guide only");
    says("does not reproduce the log, so the cures are a rough guide only");
    assert_non_null(find(report_junit, "failures=\"0\" errors=\"0\" skipped=\"1\""));
}

static void no_limit_is_invented(void **state) {
    (void)state;
    put(NULL, "limits", "[]");
    says("No limit was found that explains the refusals.");
    put("happened", "refused", "0");
    put(NULL, "at_least", "{\"rpm\":300,\"tpm\":null}");
    says("The provider allowed at least 300 requests a minute.");
}

static void a_log_without_outcomes_claims_no_success(void **state) {
    (void)state;
    put(NULL, "limits", "[]");
    put("happened", "refused", "0");
    put("happened", "failed", "0");
    says("1,000 requests in 240 s, without their outcomes.");
    never_says("was refused");
}

static void a_ramp_is_no_window(void **state) {
    (void)state;
    put("limits", "window", "\"ramp\"");
    put("limits", "period_s", "60");
    says("a minute at first, on a ramp");
}

static void unknown_retries_get_both_bounds(void **state) {
    (void)state;
    put("happened", "knows_retries", "false");
    put("cures", "other_success_rate", "0.975");
    says("does not tell a retry from a new job");
    says("97.5% success if");
    says("if retried |");
    never_says("own retries");
}

static void the_csv_and_the_chart_hold_the_figures(void **state) {
    (void)state;
    assert_non_null(find(report_csv, "\n\"4 workers\",workers,-8,0.88,900,60,,,"));
    struct charts charts = report_charts(decoded(result), CHART_WIDE_PX);
    assert_non_null(strstr(charts.items[0]->csv.data, "\n120,180,300,100,140,20,141\n"));
    charts_free(&charts);
}

static void another_limit_is_a_change_and_no_regression(void **state) {
    (void)state;
    cJSON *baseline = cJSON_Duplicate(result, true);
    bool regressed = true;
    put("limits", "value", "120000");
    put("limits", "low", "119000");
    put("limits", "high", "121000");
    assert_true(report_compare(baseline, result, &regressed, &error));
    assert_false(regressed);
    assert_int_equal(cJSON_GetArraySize(json_at(result, "changes.items")), 1);
    cJSON_Delete(baseline);
}

static void show_every_way(void) {
    const struct report *report = decoded(result);
    struct charts charts = report_charts(report, CHART_NARROW_PX);
    text_clear(&out);
    report_terminal(report, TERMINAL_VERBOSE, &out);
    report_markdown(report, &out);
    report_junit(report, &out);
    report_csv(report, &out);
    charts_free(&charts);
    assert_null(strstr(out.data, "(null)"));
    assert_null(strstr(out.data, "nan"));
}

static void break_each_part(cJSON *parent) {
    cJSON *odd_values = cJSON_Parse("[null, -1e308, 1e308, 0, \"\", [{}], {}]");
    for (cJSON *part = parent->child; part; part = part->next) {
        cJSON whole = *part;
        for (const cJSON *odd = odd_values->child; odd; odd = odd->next) {
            part->type = odd->type;
            part->child = odd->child;
            part->valuestring = odd->valuestring;
            part->valuedouble = odd->valuedouble;
            show_every_way();
        }
        *part = whole;
        break_each_part(part);
    }
    cJSON_Delete(odd_values);
}

static void any_part_may_be_missing_or_mistyped(void **state) {
    (void)state;
    break_each_part(result);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, load, unload)

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(the_cause_and_the_best_cure_come_first),
        TEST(an_uncertain_limit_says_so_and_lists_its_rivals),
        TEST(a_twin_that_misses_makes_the_cures_a_rough_guide),
        TEST(no_limit_is_invented),
        TEST(a_log_without_outcomes_claims_no_success),
        TEST(a_ramp_is_no_window),
        TEST(unknown_retries_get_both_bounds),
        TEST(the_csv_and_the_chart_hold_the_figures),
        TEST(another_limit_is_a_change_and_no_regression),
        TEST(any_part_may_be_missing_or_mistyped),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
