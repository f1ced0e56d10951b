/* What every strategy in the registry keeps to, alone, wrapping and wrapped. */
#include "strategies/registry.h"
#include "tests/unit/support_scenario.h"

#include <stdatomic.h>

enum { SCENARIOS_A_STRATEGY = 24, SCENARIOS_OVER_HTTP = 3 };

/* A strategy as it was, but for an `observe` that checks each attempt against the settings. */
struct audited {
    struct retrylab_strategy strategy; /* first, so that a layer's pointer leads here */
    const struct retrylab_strategy *original;
    size_t ledger_offset;
    int64_t timeout_us; /* NEVER_US for a layer that wraps another */
};

struct ledger {
    int64_t attempts;
    int64_t first_sent_us;
    int64_t in_line_us;
};

/* Runs have threads of their own, in which cmocka cannot fail a test. */
static _Atomic(const char *) broken_limit;
static atomic_long audited_retries;

static void audit(const struct retrylab_call *call, const struct retrylab_reply *reply) {
    const struct retrylab_settings *settings = call->settings;
    const struct layer *layer =
        (const void *)((const char *)settings - offsetof(struct layer, settings));
    const struct audited *audited = (const void *)layer->strategy;
    struct ledger *ledger = (void *)((char *)call->job + audited->ledger_offset);
    if (ledger->attempts++ == 0) {
        ledger->first_sent_us = call->sent_us;
    } else {
        audited_retries++;
        ledger->in_line_us += call->sent_us - call->queued_us;
    }
    int64_t elapsed_us = call->sent_us - ledger->first_sent_us - ledger->in_line_us;
    if (ledger->attempts > settings->max_attempts) {
        broken_limit = "max_attempts";
    } else if (settings->max_elapsed_us && elapsed_us > settings->max_elapsed_us) {
        broken_limit = "max_elapsed";
    } else if (settings->concurrency && call->in_flight >= settings->concurrency) {
        broken_limit = "concurrency";
    } else if (call->now_us - call->sent_us > audited->timeout_us) {
        broken_limit = "timeout";
    }
    if (audited->original->observe) {
        audited->original->observe(call, reply);
    }
}

static void add_audits(struct stack *stack, struct audited *audits) {
    stack->may_read_rate_headers = true; /* as for any layer that observes */
    for (size_t level = 0; level < stack->depth; level++) {
        const struct retrylab_strategy *original = stack->layers[level].strategy;
        struct audited *audited = &audits[level];
        *audited = (struct audited){*original, original,
                                    (size_t)round_up((int64_t)original->job_size, sizeof(int64_t)),
                                    level + 1 == stack->depth ? stack->timeout_us : NEVER_US};
        audited->strategy.job_size = audited->ledger_offset + sizeof(struct ledger);
        audited->strategy.observe = audit;
        stack->layers[level].strategy = &audited->strategy;
    }
}

/* A gateway's preset needs endpoints, and is tested with the routes. */
static bool is_gateway(const char *name) {
    return registry_traits(registry_find(name)).router;
}

/* By turns alone, wrapping another and wrapped by another. */
static void read_random(uint64_t *random, const char *name, int turn, struct scenario *scenario) {
    int count = 0;
    while (registry_at((size_t)count)) {
        count++;
    }
    const char *other = registry_at((size_t)pick(random, 0, count - 1))->name;
    other = is_gateway(other) ? name : other;
    struct text strategies = {0};
    text_printf(&strategies, "[{'name': 'tested', 'extends': '%s'", turn % 3 == 2 ? other : name);
    if (turn % 3) {
        text_printf(&strategies, ", 'wraps': '%s'", turn % 3 == 2 ? name : other);
    }
    text_printf(&strategies, "%s}]",
                PICK_FROM(random, "", "", ", 'max_attempts': 2", ", 'max_elapsed': 3",
                          ", 'timeout': 2, 'concurrency': 2", ", 'shared': true"));
    struct text json = {0};
    random_scenario(random, strategies.data, &json);
    read_scenario(scenario, "%s", json.data);
    text_free(&json);
    text_free(&strategies);
}

static void for_each_case(int turns, void (*check)(struct scenario *scenario, uint64_t seed)) {
    for (size_t index = 0; registry_at(index); index++) {
        uint64_t random = index;
        for (int turn = 0; turn < turns && !is_gateway(registry_at(index)->name); turn++) {
            struct scenario scenario;
            read_random(&random, registry_at(index)->name, turn, &scenario);
            check(&scenario, retrylab_random(&random));
            scenario_free(&scenario);
        }
    }
}

static void check_limits(struct scenario *scenario, uint64_t seed) {
    struct stack *stack = &scenario->rows[0].stack;
    struct audited audits[MOST_LAYERS];
    add_audits(stack, audits);
    struct comparison comparison;
    simulate(scenario, ENGINE_MEMORY, seed, &comparison);
    if (broken_limit) {
        fail_msg("%s was broken in %s", broken_limit, cJSON_PrintUnformatted(scenario->filled));
    }
    const double *figures = comparison.summaries[0].mean.of;
    double ended = figures[FIGURE_SUCCEEDED];
    for (int reason = 0; reason < REASON_COUNT; reason++) {
        ended += figures[FIGURE_GAVE_UP + reason];
    }
    assert_near(ended, (double)class_at(scenario, 0)->workload.jobs, 0);
    double most_attempts = ended;
    for (size_t level = 0; level < stack->depth; level++) {
        most_attempts *= (double)stack->layers[level].settings.max_attempts;
    }
    assert_true(figures[FIGURE_ATTEMPTS] <= most_attempts);
    comparison_free(&comparison);
}

static void it_ends_every_job_within_its_own_limits(void **state) {
    (void)state;
    for_each_case(SCENARIOS_A_STRATEGY, check_limits);
    assert_true(audited_retries > 1000);
}

static void check_repeats(struct scenario *scenario, uint64_t seed) {
    assert_same_as_memory(scenario, ENGINE_MEMORY, seed);
}

static void it_is_the_same_for_one_seed(void **state) {
    (void)state;
    for_each_case(SCENARIOS_A_STRATEGY / 2, check_repeats);
}

static void check_engines(struct scenario *scenario, uint64_t seed) {
    assert_same_as_memory(scenario, ENGINE_HTTP, seed);
}

static void it_is_the_same_on_http_and_memory(void **state) {
    (void)state;
    for_each_case(SCENARIOS_OVER_HTTP, check_engines);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(it_ends_every_job_within_its_own_limits),
        cmocka_unit_test(it_is_the_same_for_one_seed),
        cmocka_unit_test(it_is_the_same_on_http_and_memory),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
