/* The reports of sweep, plan and tune, and comparisons with a baseline. */
#include "common/file.h"
#include "reports/render/render.h"
#include "tests/unit/decoded_report.h"

#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

static cJSON *result;
static cJSON *baseline;
static struct text out;
static struct error error;

static void load(const char *name) {
    struct text path = {0};
    text_printf(&path, "tests/data/results/%s.json", name);
    cJSON_Delete(result);
    cJSON_Delete(baseline);
    result = json_read_file(path.data, MIB, &error);
    baseline = cJSON_Duplicate(result, true);
    text_free(&path);
    assert_true(report_validate(result, &error));
}

static int free_all(void **state) {
    (void)state;
    cJSON_Delete(result);
    cJSON_Delete(baseline);
    text_free(&out);
    return 0;
}

static cJSON *item(const cJSON *holder, const char *list, int index) {
    return cJSON_GetArrayItem(json_get(holder, list), index);
}

static void put(cJSON *object, const char *key, const char *json) {
    json_put(object, key, cJSON_Parse(json));
}

static void show(void (*report)(const struct report *, struct text *)) {
    text_clear(&out);
    report(decoded(result), &out);
}

static void assert_says(const char *words) {
    if (!strstr(text_string(&out), words)) {
        fail_msg("`%s` is not in: %s", words, text_string(&out));
    }
}

static bool regresses(void) {
    bool regressed = false;
    assert_true(report_compare(baseline, result, &regressed, &error));
    show(report_markdown);
    return regressed;
}

static void a_sweep_gives_the_knee_and_where_rules_hold(void **state) {
    (void)state;
    load("sweep");
    show(report_markdown);
    assert_says("The knee in success is at server.rpm = 400, where it is 95.0%.");
    assert_says("The rules hold at server.rpm = 400 to 1,600.");
    show(report_junit);
    assert_says("tests=\"3\" failures=\"1\"");
    assert_says("success_rate&gt;=0.9 at server.rpm=100");
    show(report_csv);
    assert_says("\n100,false,hasty,");

    cJSON_DeleteItemFromArray(json_get(result, "points"), 1);
    put(result, "shard", "{\"index\": 1, \"count\": 2}");
    put(result, "partial", "true");
    show(report_markdown);
    assert_says("SHARD 1 of 2: it has 2 of the sweep's 3 points");
    assert_says("PARTIAL RESULT: interrupted with 2 of");
}

static void a_plan_explains_each_answer(void **state) {
    (void)state;
    load("plan");
    show(report_markdown);
    assert_says("The least server.rpm that meets the rules is 600 requests a minute, with patient, "
                "but only for this load and these rules: arithmetic asks for 800");
    assert_says("| hasty | 1,000 | 1,200 | 990 |");
    assert_says("it fails above 5,000.");
    assert_says("No answer. The closest is 4000. What holds it back is server.faults.");
    assert_null(strstr(out.data, "back is server.rpm"));
    show(report_junit);
    assert_says("tests=\"3\" failures=\"1\"");

    put(result, "find", "\"workload.rate\"");
    put(result, "seeks", "\"greatest\"");
    show(report_markdown);
    assert_says("is 1,000 jobs a second, with hasty");
}

static void a_tuning_gives_settings_and_whole_snippets(void **state) {
    (void)state;
    load("tune");
    text_clear(&out);
    report_terminal(decoded(result), 0, &out);
    assert_says("The winner is frugal, with 99.5% success, 11 wasted calls");
    assert_says("\"max_attempts\": 3");
    assert_says("max=512), stop=stop_after_attempt(3), reraise=True\n");
    show(report_markdown);
    assert_says("On fresh seeds, 1 candidate broke a rule");
    assert_says("| frugal | 100% | 10 | 9.00 s | - |\n| quick |");
}

static void on_the_same_seeds_runs_are_compared_with_their_twins(void **state) {
    (void)state;
    load("sweep");
    cJSON *noisy = item(item(result, "points", 0), "strategies", 0);
    put(item(item(baseline, "points", 0), "strategies", 0), "by_run",
        "{\"success_rate\": [0.1, 0.2, 0.3]}");
    put(noisy, "by_run", "{\"success_rate\": [0.11, 0.19, 0.29]}");
    assert_false(regresses());
    assert_says("nothing is better or worse");

    put(noisy, "by_run", "{\"success_rate\": [0.097, 0.197, 0.297]}");
    put(noisy, "success_rate", "0.197");
    assert_true(regresses());
    assert_says("**worse:** hasty at server.rpm=100: success went from 20.0% to 19.7%");

    put(noisy, "by_run", "{\"success_rate\": [0.1, 0.2, 0.2]}"); /* one bad run is enough */
    assert_true(regresses());
}

static void on_other_seeds_a_gap_within_noise_is_undecided(void **state) {
    (void)state;
    load("sweep");
    put(result, "seed", "\"8\"");
    put(item(item(result, "points", 0), "strategies", 0), "success_rate", "0.14");
    assert_false(regresses());
    assert_says("Undecided: 1 figure looks worse");

    put(item(item(result, "points", 2), "strategies", 0), "success_rate", "0.98"); /* no noise */
    assert_true(regresses());
}

static void a_plan_regresses_when_it_needs_more_or_loses_its_answer(void **state) {
    (void)state;
    load("plan");
    put(item(result, "answers", 0), "value", "900");
    put(item(result, "answers", 2), "strategy", "\"new\"");
    assert_false(regresses());
    assert_says("hasty: server.rpm went from 1,000 to 900");
    assert_says("**added:** new\n- **removed:** hopeless");

    put(result, "seeks", "\"greatest\"");
    assert_true(regresses());

    load("plan");
    put(item(result, "answers", 1), "value", "null");
    assert_true(regresses());
}

static void a_tuning_regresses_when_it_loses_its_winner(void **state) {
    (void)state;
    load("tune");
    assert_false(regresses());
    put(result, "winner", "null");
    assert_true(regresses());
    assert_says("winner went from frugal to none");
}

static void the_first_flaw_is_named_and_the_rest_is_still_decoded(void **state) {
    (void)state;
    load("sweep");
    put(item(item(result, "points", 1), "strategies", 0), "cost", "-1");
    put(item(result, "points", 2), "index", "null");
    assert_false(report_validate(result, &error));
    assert_string_equal(error.message,
                        "points[1]: strategies[0]: cost must be null or a number, 0 or more");
    const struct swept *sweep = decoded(result)->result.details;
    assert_int_equal(sweep->points.count, cJSON_GetArraySize(json_get(result, "points")));
    assert_string_equal(sweep->points.items[2].rows.items[0].name,
                        json_string(item(item(result, "points", 2), "strategies", 0), "name", ""));
}

static void render_everything(void) {
    struct charts charts = report_charts(decoded(result), CHART_WIDE_PX);
    struct document page = report_document(decoded(result), PAGE_ROOM);
    text_clear(&out);
    report_terminal(decoded(result), TERMINAL_VERBOSE, &out);
    report_junit(decoded(result), &out);
    report_csv(decoded(result), &out);
    render_html(&page, &charts, &charts, &out);
    document_free(&page);
    for (size_t i = 0; i < charts.count; i++) {
        chart_script(charts.items[i], &out);
    }
    charts_free(&charts);
    assert_null(strstr(out.data, "(null)"));
    assert_null(strstr(out.data, " nan"));
}

/* Swaps each value under `parent`, in turn, for one of every other type. */
static void render_with_each_part_broken(cJSON *parent) {
    static const char *const ODD_VALUES[] = {"null", "-1e308", "0", "\"\"", "[{}]", "{}", NULL};
    cJSON *part;
    cJSON_ArrayForEach (part, parent) {
        cJSON original = *part;
        for (const char *const *json = ODD_VALUES; *json; json++) {
            cJSON *odd = cJSON_Parse(*json);
            *part = *odd;
            part->next = original.next;
            part->prev = original.prev;
            part->string = original.string;
            if (report_validate(result, &error)) {
                render_everything();
            }
            cJSON_Delete(odd);
        }
        *part = original;
        render_with_each_part_broken(part);
    }
}

static void whatever_passes_validation_can_be_shown(void **state) {
    (void)state;
    static const char *const NAMES[] = {"sweep", "plan", "tune", NULL};
    for (const char *const *name = NAMES; *name; name++) {
        load(*name);
        render_with_each_part_broken(result);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_sweep_gives_the_knee_and_where_rules_hold),
        cmocka_unit_test(a_plan_explains_each_answer),
        cmocka_unit_test(a_tuning_gives_settings_and_whole_snippets),
        cmocka_unit_test(on_the_same_seeds_runs_are_compared_with_their_twins),
        cmocka_unit_test(on_other_seeds_a_gap_within_noise_is_undecided),
        cmocka_unit_test(a_plan_regresses_when_it_needs_more_or_loses_its_answer),
        cmocka_unit_test(a_tuning_regresses_when_it_loses_its_winner),
        cmocka_unit_test(the_first_flaw_is_named_and_the_rest_is_still_decoded),
        cmocka_unit_test(whatever_passes_validation_can_be_shown),
    };
    return cmocka_run_group_tests(tests, NULL, free_all);
}
