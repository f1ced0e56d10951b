/* Servers that queue, against queueing theory and arithmetic. */
#include "tests/unit/support_scenario.h"

#include <math.h>

#define ONCE "'strategies': ['no-retry']"

/* Pollaczek and Khinchine: W = rho S / (2 (1 - rho)), in whatever order the queue is served. */
static void the_mean_wait_is_that_of_m_d_1(void **state) {
    (void)state;
    for (const char *const *order = (const char *const[]){"fifo", "lifo", NULL}; *order; order++) {
        struct figures means = means_of(
            "{'server': {'capacity': 1, 'latency': 1, 'queue': {'order': '%s'}}, 'runs': 10,"
            " 'workload': {'rate': 0.7, 'jobs': 40000}, " ONCE "}",
            *order);
        assert_near(means.of[FIGURE_QUEUE_WAIT_MEAN], 0.7 / (2 * 0.3), 0.04);
        assert_near(means.of[FIGURE_LATENCY_MEAN], 1 + means.of[FIGURE_QUEUE_WAIT_MEAN], 1e-6);
    }
}

/* Ten jobs at once on one slot of 1 s, from clients that leave after 3.5 s. */
static struct figures crowd(const char *queue) {
    return means_of("{'server': {'capacity': 1, 'latency': 1, 'queue': %s}, 'runs': 1,"
                    " 'workload': {'jobs': 10, 'input_tokens': 100, 'output_tokens': 0},"
                    " 'strategies': [{'name': 'no-retry', 'timeout': 3.5}]}",
                    queue);
}

static void clients_that_leave_are_worked_for_unless_the_queue_cancels(void **state) {
    (void)state;
    struct figures kept = crowd("{}");
    assert_near(kept.of[FIGURE_SUCCEEDED], 3, 0);
    assert_near(kept.of[FIGURE_ABANDONED_WORK], 0.7, 1e-9);
    assert_near(kept.of[FIGURE_QUEUE_WAIT_MEAN], 4.5, 1e-9); /* 0 to 9 s, left or not */
    assert_near(kept.of[FIGURE_UNUSED_TOKENS], 700, 0);
    /* The fourth is worked on for half a second, and the rest never. */
    struct figures cancelled = crowd("{'cancel': true}");
    assert_near(cancelled.of[FIGURE_ABANDONED_WORK], 0.5 / 3.5, 1e-9);
    assert_near(cancelled.of[FIGURE_UNUSED_TOKENS], 100, 0);
    struct figures bounded = crowd("{'size': 2}");
    assert_near(bounded.of[FIGURE_SUCCEEDED], 3, 0);
    assert_near(bounded.of[FIGURE_REPLIES + CAUSE_503], 7, 0);
}

static void latency_grows_with_input_and_with_load(void **state) {
    (void)state;
    /* Alone it takes 1 + 100 x 0.01 s. The three that share 3 slots take 1, 1.5 and 2 times that.
     */
    struct figures means = means_of("{'server': {'capacity': 3, 'latency': {'median': 1, "
                                    "'per_input_token': '10ms', 'at_capacity': 2}},"
                                    " 'workload': {'jobs': 3, 'input_tokens': 100}, " ONCE "}");
    assert_near(means.of[FIGURE_LATENCY_MEAN], 3, 1e-6);
    assert_near(means.of[FIGURE_MAKESPAN], 4, 1e-6);
}

static struct figures storm(const char *queue, const char *settings) {
    return means_of(
        "{'server': {'capacity': 64, 'latency': {'median': 4, 'p99': 12}, 'queue': %s},"
        " 'workload': {'load': [{'for': 120, 'rate': 10}, {'for': 20, 'rate': 40}, {'for': 600, "
        "'rate': 10}]},"
        " 'strategies': [{'name': 'full-jitter', 'timeout': 20, 'max_elapsed': '1h', %s}]}",
        queue, settings);
}

/* The slots finish 64 / 4.47 = 14.3 a second. The spike leaves (40 - 14.3) x 20 = 514 behind, which
 * drain at 4.3 a second in 120 s. Three attempts offer 30 a second, so they never drain. */
static void one_attempt_recovers_from_a_spike_and_three_never_do(void **state) {
    (void)state;
    struct figures once = storm("{}", "'max_attempts': 1");
    assert_near(once.of[FIGURE_RECOVERY], 120, 30);
    assert_near(once.of[FIGURE_COLLAPSED], 0, 0);
    struct figures thrice = storm("{}", "'max_attempts': 3");
    assert_near(thrice.of[FIGURE_UNRECOVERED], 1, 0);
    assert_near(thrice.of[FIGURE_COLLAPSED], 1, 0);
    assert_true(thrice.of[FIGURE_SUCCESS_RATE] < 0.25);
    struct figures budgeted = storm("{}", "'max_attempts': 3, 'budget_ratio': 0.1");
    assert_near(budgeted.of[FIGURE_COLLAPSED], 0, 0);
}

static void an_outage_without_a_backlog_is_over_at_once(void **state) {
    (void)state;
    struct figures means = means_of("{'server': {'faults': [{'kind': '503', 'from': 60, 'until': "
                                    "90}, {'kind': '500', 'rate': 0.03}]},"
                                    " 'workload': {'rate': 10, 'duration': 300}, " ONCE "}");
    assert_near(means.of[FIGURE_RECOVERY], 0, 1);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_mean_wait_is_that_of_m_d_1),
        cmocka_unit_test(clients_that_leave_are_worked_for_unless_the_queue_cancels),
        cmocka_unit_test(latency_grows_with_input_and_with_load),
        cmocka_unit_test(one_attempt_recovers_from_a_spike_and_three_never_do),
        cmocka_unit_test(an_outage_without_a_backlog_is_over_at_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
