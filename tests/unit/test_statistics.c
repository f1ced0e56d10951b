#include "sim/ranking.h"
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

struct score {
    double success, success_ci95, p99_s, wasted;
};

static void check_ranking(struct score a, struct score b, int best, enum decider decided_by) {
    static struct summary summaries[2];
    const struct score rows[] = {a, b};
    for (size_t i = 0; i < 2; i++) {
        summaries[i].mean.of[FIGURE_SUCCESS_RATE] = rows[i].success;
        summaries[i].mean.of[FIGURE_SUCCEEDED] = rows[i].success * 1000;
        summaries[i].ci95.of[FIGURE_SUCCESS_RATE] = rows[i].success_ci95;
        summaries[i].mean.of[FIGURE_LATENCY_P99] = rows[i].p99_s;
        summaries[i].mean.of[FIGURE_WASTED_CALLS] = rows[i].wasted;
    }
    struct ranking ranking = rank(&(struct comparison){.summaries = summaries, .count = 2});
    assert_ptr_equal(ranking.best, best < 0 ? NULL : &summaries[best]);
    assert_int_equal(ranking.decided_by, decided_by);
}

static void best_means_success_then_latency_then_waste(void **state) {
    (void)state;
    check_ranking((struct score){0.9, 0, 1, 0}, (struct score){0.91, 0, 50, 900}, 1, BY_SUCCESS);
    check_ranking((struct score){0.9, 0.02, 1, 9}, (struct score){0.91, 0, 50, 0}, 0, BY_LATENCY);
    check_ranking((struct score){0.999, 0, 1, 9}, (struct score){1, 0, 1.2, 0}, 0, BY_LATENCY);
    check_ranking((struct score){1, 0, 1, 9}, (struct score){1, 0, 1.09, 5}, 1, BY_WASTE);
    check_ranking((struct score){1, 0, 1, 9}, (struct score){1, 0, 1, 9}, 0, BY_NOTHING);
    check_ranking((struct score){1, 0, 1, 0}, (struct score){1, 0, 2, 0}, -1, NO_TROUBLE);
    check_ranking((struct score){0, 0, NAN, 5}, (struct score){0, 0, NAN, 9}, -1, NO_SUCCESS);
}

static void the_timeline_keeps_every_request_as_it_widens(void **state) {
    (void)state;
    static struct timeline timeline;
    for (int64_t second = 0; second < 3600; second++) {
        timeline_add(&timeline, second * SECOND_US, second % 3 ? CAUSE_OK : CAUSE_QUOTA, 7);
    }
    assert_int_equal(timeline.bin_us, 30 * SECOND_US);
    assert_int_equal(timeline.used, 120);
    for (size_t bin = 0; bin < timeline.used; bin++) {
        assert_int_equal(timeline.bins[bin][SERIES_REFUSED], 10);
        assert_int_equal(timeline.bins[bin][SERIES_TOKENS], 20 * 7);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(percentiles_are_never_low_and_under_one_percent_high),
        cmocka_unit_test(intervals_use_students_t_and_skip_null_runs),
        cmocka_unit_test(best_means_success_then_latency_then_waste),
        cmocka_unit_test(the_timeline_keeps_every_request_as_it_widens),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
