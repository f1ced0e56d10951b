/* Transports that misbehave. A breach ends the process, so each runs in a child. */
#include "commands/cli/command.h"
#include "sim/engine/loop.h"
#include "sim/engine/run.h"
#include "tests/unit/support_scenario.h"

#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum flaw {
    NO_FLAW,
    ANSWERS_BEFORE_IT_IS_ASKED,
    CLOCK_GOES_BACK,
    DELIVERS_TWICE,
    COUNTS_A_REPLY_ITSELF,
    ENDS_THE_JOB_IN_FLIGHT,
    COUNTS_A_JOB_ITSELF,
};

/* Answers one attempt at a time, on a clock of its own. */
struct faulty {
    struct transport transport;
    enum flaw flaw;
    struct attempt *pending;
    int64_t now_us;
};

static bool send_attempt(struct transport *transport, struct attempt *attempt,
                         struct error *error) {
    (void)error;
    ((struct faulty *)transport)->pending = attempt;
    return true;
}

static int64_t now_us(struct transport *transport) {
    return ((struct faulty *)transport)->now_us;
}

static bool exchange(struct transport *transport, int64_t until_us,
                     void (*deliver)(struct attempt *), struct error *error) {
    (void)until_us;
    (void)error;
    struct faulty *faulty = (struct faulty *)transport;
    struct attempt *attempt = faulty->pending;
    struct tally *tally = attempt->run->traffic.tally;
    enum flaw flaw = faulty->flaw;
    attempt->outcome = (struct outcome){.reply.status = 200,
                                        .delay_us = flaw == ANSWERS_BEFORE_IT_IS_ASKED ? -1 : 1};
    faulty->now_us += flaw == CLOCK_GOES_BACK ? -1 : 1;
    tally->replies[CAUSE_OK] += flaw == COUNTS_A_REPLY_ITSELF;
    tally->jobs += flaw == COUNTS_A_JOB_ITSELF;
    if (flaw == ENDS_THE_JOB_IN_FLIGHT) {
        job_finish(attempt->run, attempt->job);
    }
    if (flaw == CLOCK_GOES_BACK) {
        attempt->sent_us = 0; /* so that its reply is due on the clock that was set back */
    }
    deliver(attempt);
    if (flaw == DELIVERS_TWICE) {
        deliver(attempt);
    }
    return true;
}

static void ignore_progress(void *context, int64_t count) {
    (void)context;
    (void)count;
}

static bool run_with(enum flaw flaw) {
    char *argv[] = {"run",
                    "my file.json",
                    "--seed=7",
                    "--set",
                    "server.rpm=60",
                    "--header",
                    "x-api-key: hunter2",
                    "--client",
                    "API_KEY=swordfish99 ./client",
                    "--json",
                    NULL};
    struct arguments arguments;
    struct error error;
    struct text replay = {0};
    if (!arguments_parse(COUNT_OF(argv) - 1, argv,
                         SIMULATION_FLAGS | BIT(FLAG_HEADER) | BIT(FLAG_CLIENT) | BIT(FLAG_JSON),
                         &arguments, &error)) {
        return false;
    }
    replay_command(&arguments, &replay);
    invariant_set_replay(replay.data);
    struct scenario scenario;
    read_scenario(&scenario, "{'workload': {'jobs': 4, 'workers': 1}, 'strategies': ['no-retry']}");
    struct faulty faulty = {
        {.send = send_attempt, .now_us = now_us, .exchange = exchange}, flaw, .now_us = SECOND_US};
    struct tally tally = {0};
    struct traffic traffic = {
        scenario.rows->workload, &scenario.rows->stack, endpoint_at(&scenario, 0), 1, 1, &tally};
    struct live_watch watch = {.on_jobs_ended = ignore_progress};
    return loop_run(&traffic, 1, &faulty.transport, &watch, &error);
}

static char said[1024];

static int exit_status_with(enum flaw flaw) {
    FILE *log = tmpfile();
    pid_t child = fork();
    if (child == 0) {
        alarm(20);
        dup2(fileno(log), STDERR_FILENO);
        _exit(!run_with(flaw));
    }
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(fseek(log, 0, SEEK_SET), 0);
    said[fread(said, 1, sizeof said - 1, log)] = '\0';
    fclose(log);
    assert_true(WIFEXITED(status));
    return WEXITSTATUS(status);
}

static void each_breach_ends_the_process_and_names_its_rule(void **state) {
    (void)state;
    static const char *const rules[] = {
        [ANSWERS_BEFORE_IT_IS_ASKED] = "time never goes back",
        [CLOCK_GOES_BACK] = "time never goes back",
        [DELIVERS_TWICE] = "every attempt is accounted for",
        [COUNTS_A_REPLY_ITSELF] = "every attempt is accounted for",
        [ENDS_THE_JOB_IN_FLIGHT] = "every attempt is accounted for",
        [COUNTS_A_JOB_ITSELF] = "every job ends once",
    };
    assert_int_equal(exit_status_with(NO_FLAW), EXIT_FINE);
    assert_string_equal(said, "");
    for (enum flaw flaw = NO_FLAW + 1; flaw < COUNT_OF(rules); flaw++) {
        if (exit_status_with(flaw) != EXIT_BAD_INPUT || !strstr(said, rules[flaw])) {
            fail_msg("flaw %d: %s", flaw, said);
        }
    }
}

static void a_breach_prints_its_command_without_secrets(void **state) {
    (void)state;
    exit_status_with(DELIVERS_TWICE);
    assert_string_equal(strstr(said, "\n  "), "\n  retrylab run 'my file.json' --seed 7 --set "
                                              "server.rpm=60 --header 'x-api-key: REDACTED'"
                                              " --client 'API_KEY=REDACTED ./client' --json\n");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_breach_ends_the_process_and_names_its_rule),
        cmocka_unit_test(a_breach_prints_its_command_without_secrets),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
