#include "commands/study/advice.h"
#include "common/statistics.h"
#include "sim/metrics/summary.h"
#include "tests/unit/support_scenario.h"

#include <math.h>

static void percentiles_are_never_low_and_under_one_percent_high(void **state) {
    (void)state;
    struct histogram histogram = {0};
    assert_true(isnan(histogram_percentile_s(&histogram, 50)));
    for (int64_t ms = 1; ms <= 100000; ms++) {
        histogram_add(&histogram, ms * MILLISECOND_US);
    }
    for (int percent = 1; percent <= 100; percent++) {
        assert_near(histogram_percentile_s(&histogram, percent) / percent, 1.004, 0.0040001);
    }
    histogram_free(&histogram);
}

static void intervals_use_students_t_and_skip_null_runs(void **state) {
    (void)state;
    assert_near(student_t_975(11), 2.201, 0.0005); /* from printed tables */
    assert_near(student_t_975(30), 2.042, 0.0005);
    static const double values[] = {1, NAN, 2, 3};
    struct summary summary;
    summary_init(&summary, "x", COUNT_OF(values));
    for (size_t run = 0; run < COUNT_OF(values); run++) {
        summary.runs[run].of[FIGURE_LATENCY_P99] = values[run];
    }
    summary_finish(&summary);
    assert_near(summary.mean.of[FIGURE_LATENCY_P99], 2, 0);
    assert_near(summary.ci95.of[FIGURE_LATENCY_P99], 4.303 / sqrt(3), 0.001);
    assert_near(summary.worst.of[FIGURE_LATENCY_P99], 3, 0);

    struct rule rule;
    struct error error;
    double observed;
    assert_true(rule_parse("latency_s.p99<100", &rule, &error));
    assert_false(rule_holds(&rule, &summary, &observed));
    assert_true(isnan(observed));
    summary_free(&summary);
}

static void p_values_match_printed_tables(void **state) {
    (void)state;
    static const double TABLE[][3] = {{1, 6.314, 0.05}, {2, 4.303, 0.025},  {4, 4.604, 0.005},
                                      {5, 2.015, 0.05}, {9, 4.781, 0.0005}, {30, 2.042, 0.025}};
    for (size_t i = 0; i < COUNT_OF(TABLE); i++) {
        double n = TABLE[i][0] + 1; /* with a standard error of 1 */
        struct sample gaps = {(size_t)n, -TABLE[i][1], n * (n - 1)};
        assert_near(sample_p_value(&gaps), TABLE[i][2], TABLE[i][2] / 500);
    }
    struct sample a = sample_from_ci95(3, 10, 4.303);
    struct sample b = sample_from_ci95(3, 10 + 2.776 * sqrt(2), 4.303);
    assert_near(samples_p_value(&a, &b), 0.025, 0.0001);
}

struct score {
    double success, p99_s, wasted, collapsed;
};

static void check_ranking(struct score a, struct score b, int best,
                          enum ranking_decider decided_by) {
    struct summary summaries[2];
    const struct score rows[] = {a, b};
    for (size_t i = 0; i < 2; i++) {
        summary_init(&summaries[i], "x", 1);
        double *mean = summaries[i].runs->of;
        mean[FIGURE_SUCCESS_RATE] = rows[i].success;
        mean[FIGURE_SUCCEEDED] = rows[i].success * 1000;
        mean[FIGURE_ATTEMPTS] = mean[FIGURE_SUCCEEDED] + rows[i].wasted;
        mean[FIGURE_AMPLIFICATION] = mean[FIGURE_ATTEMPTS] / 1000;
        mean[FIGURE_LATENCY_P99] = rows[i].p99_s;
        mean[FIGURE_WASTED_CALLS] = rows[i].wasted;
        mean[FIGURE_COLLAPSED] = rows[i].collapsed;
        summary_finish(&summaries[i]);
        summaries[i].ci95.of[FIGURE_SUCCESS_RATE] = 1 - rows[i].success; /* which excuses nothing */
    }
    struct ranking ranking = rank(&(struct scenario){.classes.count = 1},
                                  &(struct comparison){.summaries = summaries, .count = 2});
    assert_int_equal(ranking.has_winner ? (int)ranking.order->arm : -1, best);
    assert_int_equal(ranking.decided_by, decided_by);
    ranking_free(&ranking);
    summary_free(&summaries[0]);
    summary_free(&summaries[1]);
}

static void best_means_success_then_no_collapse_then_latency_and_waste(void **state) {
    (void)state;
    check_ranking((struct score){0.9, 1, 0}, (struct score){0.902, 50, 900}, 1, BY_SUCCESS);
    check_ranking((struct score){0.999, 1, 9}, (struct score){1, 1.2, 9}, 0, BY_LATENCY);
    check_ranking((struct score){0.8, 1, 9, 0.2}, (struct score){0.8, 9, 99}, 1, BY_COLLAPSE);
    check_ranking((struct score){0.5, 16, 500}, (struct score){0.5, 17.7, 4}, 1, BY_WASTE);
    check_ranking((struct score){1, 1, 30}, (struct score){1, 3, 0}, 0, BY_LATENCY);
    check_ranking((struct score){1, 1, 9}, (struct score){1, 1, 9}, 0, BY_NOTHING);
    check_ranking((struct score){1, 1, 0}, (struct score){1, 2, 0}, -1, NO_TROUBLE);
    check_ranking((struct score){0, NAN, 5}, (struct score){0, NAN, 9}, -1, NO_SUCCESS);
}

static void the_timeline_keeps_every_request_as_it_widens(void **state) {
    (void)state;
    struct timeline timeline = {0};
    struct request request = {.dialect = dialects[0], .input_tokens = 7};
    for (int64_t second = 0; second < 3600; second++) {
        timeline_add(&timeline, second * SECOND_US, second % 3 ? CAUSE_OK : CAUSE_QUOTA, &request);
    }
    assert_true(timeline.bin_us > SECOND_US);
    cJSON *json = timeline_json(&timeline);
    assert_near(json_number(json, "bin_s"), 30, 0);
    assert_int_equal(cJSON_GetArraySize(json_get(json, "sent")), 120);
    for (int bin = 0; bin < 120; bin++) {
        assert_near(cJSON_GetArrayItem(json_get(json, "refused"), bin)->valuedouble, 10, 0);
        assert_near(cJSON_GetArrayItem(json_get(json, "served_tokens"), bin)->valuedouble, 20 * 7,
                    0);
    }
    cJSON_Delete(json);
    timeline_free(&timeline);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(percentiles_are_never_low_and_under_one_percent_high),
        cmocka_unit_test(intervals_use_students_t_and_skip_null_runs),
        cmocka_unit_test(p_values_match_printed_tables),
        cmocka_unit_test(best_means_success_then_no_collapse_then_latency_and_waste),
        cmocka_unit_test(the_timeline_keeps_every_request_as_it_widens),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
