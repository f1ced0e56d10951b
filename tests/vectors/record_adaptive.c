/* Records every call to `adaptive` in seeded runs, for the packages to replay.
 *
 *     record_adaptive [SEED]
 *
 * It prints one JSON object a line. Names and enum numbers are those of include/retrylab.h.
 *
 *   event         "admit", "observe" or "retry"
 *   process, job  Numbers that are never reused. A new one means a fresh state.
 *   rpm, tpm      The limits that the process was given, or 0
 *   call          now_us, attempts, queued_us, sent_us, tokens (the reserved ones)
 *   random        The state of retrylab_random's stream before the call, as a decimal string
 *   random_after  The same after it, which shows how many draws were made
 *   reply         But for admit: status, ending, code, output_tokens, used_tokens, should_retry,
 *                 `requests` and `tokens` (the `input` allowance; each has limit, remaining,
 * reset_us), and hint_us (in whichever form; null without one) step          But for observe:
 * action, reason, until_us
 *
 * The other settings are always the strategy's own. */
#include "strategies/retry_loop.h"
#include "tests/unit/support_scenario.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { RANDOM_SCENARIOS = 60 };

/* Long enough to reach the rules that a short random scenario does not. */
static const struct {
    const char *server;
    const char *workload;
    const char *settings;
} cases[] = {
    {"'rpm': 120", "'workers': 16"},
    {"'rpm': 120", "'workers': 32, 'processes': 4"},
    {"'rpm': 900, 'tpm': 60000", "'processes': 2, 'input_tokens': {'median': 400, 'p99': 3000}"},
    {"'tpm': 90000, 'dialect': 'bedrock'", "'workers': 32, 'max_tokens': 900"},
    {"'rpm': 300, 'enforce_per': 1", "'workers': 32"},
    {"'rpm': 120, 'burst': 5, 'retry_after': 'none'", "'workers': 32"},
    {"'rpm': 200, 'faults': [{'kind': '429', 'rate': 0.05, 'retry_after': 1}]", "'workers': 32"},
    {"'faults': [{'kind': '429', 'rate': 0.2}]", "'rate': 5"},
    {"'faults': [{'kind': '429', 'rate': 0.5, 'from': 5}]", "'rate': 4"},
    {"'rpm': 60, 'faults': [{'kind': '429', 'rate': 0.65}]", "'processes': 2"},
    {"'faults': [{'kind': '429', 'from': 20, 'until': 140}]", "'workers': 4"},
    {"'quota': {'requests': 100}", "'workers': 8"},
    {"'slow_down': {'floor_rpm': 60}", "'workers': 32"},
    {"'capacity': 6", "'workers': 64"},
    {"'capacity': 4, 'queue': {}, 'latency': 20", "'rate': 2"},
    {"'capacity': 8, 'queue': {'size': 40}, 'latency': {'median': 3, 'p99': 20}", "'rate': 6"},
    {"'latency': 60", "'rate': 20"},
    {"'faults': [{'kind': '503', 'from': 10, 'until': 70}, {'kind': 'hang', 'rate': 0.03}]",
     "'rate': 4"},
    {"'faults': [{'kind': '529', 'from': 10}]", "'rate': 4"},
    {"'faults': [{'kind': '429', 'from': 30, 'retry_after': 900}]", "'rate': 4"},
    {"'itpm': 90000, 'otpm': 9000, 'dialect': 'anthropic'",
     "'processes': 2, 'rate': 3, 'input_tokens': {'median': 300, 'p99': 9000}"},
    {"'tpm': 90000, 'dialect': 'anthropic', 'latency': 20", "'workers': 64, 'processes': 8"},
    {"'rpm': 60", "'workers': 24, 'processes': 3"},
    {"'rpm': 200, 'tpm': 90000", "'workers': 32", "'rpm': 150, 'tpm': 70000, "},
    {"'capacity': 4, 'queue': {'cancel': true}", "'workers': 200", "'timeout': 10, "},
    {"'faults': [{'kind': 'hang', 'from': 10}]", "'rate': 4", "'timeout': 60, "},
    {"'faults': [{'status': 409, 'rate': 0.1}, {'status': 520, 'rate': 0.1}, {'status': 400, "
     "'rate': 0.1, 'headers': {'x-should-retry': 'true'}}, {'status': 503, 'rate': 0.1, 'headers': "
     "{'x-should-retry': 'false'}}]",
     "'rate': 4"},
    {"'quota': {'requests': 100, 'restore_at': 60}", "'rate': 4"},
    {"'quota': {'requests': 100, 'restore_at': 90}, 'latency': 10", "'rate': 4"},
    {"'tpm': 90000, 'dialect': 'anthropic'", "'input_tokens': 40000, 'cached_share': 0.98"},
};

static const struct retrylab_strategy *original;

/* A job's or a process's number lives after the strategy's own state. */
static size_t number_offset(size_t state_size) {
    return (size_t)round_up((int64_t)state_size, sizeof(int64_t));
}

static int64_t number_of(void *state, size_t state_size) {
    static int64_t last;
    int64_t *number = (void *)((char *)state + number_offset(state_size));
    if (!*number) {
        *number = ++last;
    }
    return *number;
}

#define PRINT_FIELD(owner, field) printf("\"" #field "\":%" PRId64 ",", (int64_t)(owner)->field)

static void print_allowance(const char *name, const struct retrylab_allowance *allowance) {
    printf("\"%s\":{", name);
    PRINT_FIELD(allowance, limit);
    PRINT_FIELD(allowance, remaining);
    printf("\"reset_us\":%" PRId64 "},", allowance->reset_us);
}

static void print_reply(const struct retrylab_reply *reply) {
    printf("\"reply\":{");
    PRINT_FIELD(reply, status);
    PRINT_FIELD(reply, ending);
    PRINT_FIELD(reply, code);
    PRINT_FIELD(reply, output_tokens);
    print_allowance("requests", &reply->requests);
    PRINT_FIELD(reply, used_tokens);
    PRINT_FIELD(reply, should_retry);
    print_allowance("tokens", &reply->input);
    int64_t hint_us;
    if (hint_find(reply, READS_ALL, &hint_us)) {
        printf("\"hint_us\":%" PRId64 "},", hint_us);
    } else {
        printf("\"hint_us\":null},");
    }
}

static void begin_line(const char *event, const struct retrylab_call *call,
                       const struct retrylab_reply *reply) {
    printf("{\"event\":\"%s\",\"process\":%" PRId64, event,
           number_of(call->process, original->process_size));
    printf(",\"rpm\":%" PRId64 ",\"tpm\":%" PRId64, call->settings->rpm, call->settings->tpm);
    printf(",\"job\":%" PRId64 ",\"call\":{", number_of(call->job, original->job_size));
    PRINT_FIELD(call, now_us);
    PRINT_FIELD(call, attempts);
    PRINT_FIELD(call, queued_us);
    PRINT_FIELD(call, sent_us);
    printf("\"tokens\":%" PRId64 "},\"random\":\"%" PRIu64 "\",", call->reserved_tokens,
           *call->random);
    if (reply) {
        print_reply(reply);
    }
}

static void end_line(const struct retrylab_call *call) {
    printf("\"random_after\":\"%" PRIu64 "\"}\n", *call->random);
}

static struct retrylab_step end_with(const struct retrylab_call *call, struct retrylab_step step) {
    printf("\"step\":{\"action\":%d,\"reason\":%d,\"until_us\":%" PRId64 "},", (int)step.action,
           (int)step.reason, step.until_us);
    end_line(call);
    return step;
}

static struct retrylab_step admit(const struct retrylab_call *call) {
    begin_line("admit", call, NULL);
    return end_with(call, original->admit(call));
}

/* The mock has one backend, so in some scenarios a third of the replies pose as a smaller one's. */
static bool has_two_backends;

static void observe(const struct retrylab_call *call, const struct retrylab_reply *reply) {
    struct retrylab_reply seen = *reply;
    if (has_two_backends && call->sent_us % 3 == 0) {
        seen.requests.limit /= 2;
        seen.input.limit /= 2;
    }
    begin_line("observe", call, &seen);
    original->observe(call, &seen);
    end_line(call);
}

static struct retrylab_step retry(const struct retrylab_call *call,
                                  const struct retrylab_reply *reply) {
    begin_line("retry", call, reply);
    return end_with(call, original->retry(call, reply));
}

/* Takes the scenario over. */
static void record(struct scenario *scenario, uint64_t *random) {
    struct layer *layer = &scenario->rows[0].stack.layers[0];
    original = layer->strategy;
    struct retrylab_strategy recorded = *original;
    recorded.job_size = number_offset(original->job_size) + sizeof(int64_t);
    recorded.process_size = number_offset(original->process_size) + sizeof(int64_t);
    recorded.admit = admit;
    recorded.observe = observe;
    recorded.retry = retry;
    layer->strategy = &recorded;
    struct comparison comparison;
    simulate(scenario, ENGINE_MEMORY, retrylab_random(random), &comparison);
    comparison_free(&comparison);
    layer->strategy = original;
    scenario_free(scenario);
}

int main(int count, char **arguments) {
    static const char *const windows[] = {"bucket", "sliding", "fixed"};
    uint64_t random = count > 1 ? strtoull(arguments[1], NULL, 10) : 1;
    struct scenario scenario;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        size_t variants = strstr(cases[i].server, "pm':") ? 2 * COUNT_OF(windows) : 1;
        for (size_t variant = 0; variant < variants; variant++) {
            read_scenario(
                &scenario,
                "{'runs': 1, 'strategies': [{%s'name': 'adaptive'}], 'workload': {%s, 'jobs': %d},"
                " 'server': {%s, 'window': '%s', 'rate_headers': %s}}",
                cases[i].settings ? cases[i].settings : "", cases[i].workload,
                pick(&random, 300, 600), cases[i].server, windows[variant / 2],
                variant % 2 ? "false" : "true");
            record(&scenario, &random);
        }
    }
    for (int i = 0; i < RANDOM_SCENARIOS; i++) {
        struct text json = {0};
        has_two_backends = i % 4 == 0;
        random_scenario(&random, "['adaptive']", &json);
        read_scenario(&scenario, "%s", json.data);
        text_free(&json);
        record(&scenario, &random);
    }
    return 0;
}
