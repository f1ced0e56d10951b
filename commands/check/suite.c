#include "commands/check/suite.h"

#include "commands/check/diagnosis.h"
#include "commands/check/schedule.h"
#include "common/memory.h"
#include "common/platform/clock.h"
#include "common/platform/system.h"
#include "common/platform/waiting.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

/* One process against a healthy mock. NULL if it cannot be started. */
static const struct probe *run_normally(struct suite *suite, double speed, int64_t patience_us,
                                        struct error *error) {
    struct aim aim = {built_in_checks[0].trials[0], .is_second = suite->count > 0};
    struct probe_run *probe_run = schedule_add(suite, aim, speed);
    probe_run->patience_us = smaller(patience_us, probe_run->patience_us);
    bool ran = schedule_run(suite, (const struct check *[]){NULL}, error);
    probe_run->state = PROBE_OVER;
    return ran ? &probe_run->probe : NULL;
}

static void find_targets(struct suite *suite, const struct observer *normal) {
    suite->targets =
        (const struct observation **)allocate(normal->count, sizeof(struct observation *));
    for (size_t i = 0; i < normal->count; i++) {
        const struct observation *request = &normal->observations[i];
        bool seen = false;
        for (size_t target = 0; target < suite->target_count; target++) {
            seen = seen || (suite->targets[target]->kind == request->kind &&
                            suite->targets[target]->style == request->style);
        }
        if (!seen) {
            suite->targets[suite->target_count++] = request;
        }
    }
}

bool suite_connect(struct suite *suite, struct text *program_output, struct error *error) {
    if (!LINUX_CALLS && !suite->options->demands_speed) {
        fputs("Checking in real time, since fast time needs Linux. Checks of long waits may be "
              "inconclusive.\n",
              stderr);
    }
    suite->context.max_attempts = suite->options->max_attempts;
    suite->context.max_wait_us = suite->options->max_wait_us;
    suite->stage.options = suite->options;
    suite->speed = 1;
    int64_t start_us = monotonic_now_us();
    const struct probe *probe =
        stage_open(&suite->stage, error) ? run_normally(suite, 1, NEVER_US, error) : NULL;
    if (!probe) {
        return false;
    }
    if (!diagnose_connection(probe, suite->options->intercepts, error)) {
        program_add_output(&probe->program, SIZE_MAX, program_output);
        return fail_at(error, "connects");
    }
    suite->normal_us = monotonic_now_us() - start_us;
    suite->context.normal = &probe->observer;
    find_targets(suite, &probe->observer);
    return true;
}

/* If the program now makes fewer calls when all goes well, the cases are no test of those that went
 * missing. */
static bool check_still_calls(struct suite *suite, struct error *error) {
    size_t normal_count = suite->context.normal->count;
    const struct probe *again = run_normally(suite, 1, NEVER_US, error);
    return again &&
           (!again->program.exited || again->observer.count >= normal_count ||
            fail(
                error,
                "the program made %zu request%s at first, but now makes %zu. It probably keeps "
                "state between runs, such as a cache or a checkpoint; clear that with --before, as "
                "in --before 'rm -f state.json'",
                normal_count, normal_count == 1 ? "" : "s", again->observer.count));
}

/* A program is given a faster clock only if it does under that just what it does in real time.
 * Short timeouts, and some allocators and sanitizers, stand in the way. */
static bool find_speed(struct suite *suite, struct error *error) {
    const struct check_options *options = suite->options;
    struct error *why = &suite->why_real_time;
    error_set(why, "--speed is %g", options->speed);
    const double speeds[] = {fmin(FASTEST_SPEED, options->speed), 10};
    for (size_t i = 0; i < COUNT_OF(speeds) && speeds[0] > (i ? speeds[i] : 1); i++) {
        const struct probe *probe =
            run_normally(suite, speeds[i], 4 * suite->normal_us + 5 * SECOND_US, why);
        if (!probe) {
            suite->cannot_start_fast = LINUX_CALLS; /* other systems have been told */
            break;
        }
        if (probe->observer.count && !probe->sped) {
            error_set(why, "it cannot reach this program's clock: %s", FAKETIME_UNREACHED);
            break;
        }
        if (probe->program.exited && !probe->program.exit_status &&
            probe->observer.count == suite->context.normal->count) {
            suite->speed = speeds[i];
            return true;
        }
        error_set(why, "the program does not work as usual under a faster clock");
    }
    suite->context.why_real_time = why->message;
    if (speeds[0] <= 1) {
        return true;
    }
    return !interrupted() && check_still_calls(suite, error) &&
           (!options->demands_speed || fail(error, "--speed: %s; run it without", why->message));
}

/* A service would have to start again for a faster clock, so it gets one only where it must. A
 * user's check may have waits of any length, which only real time is sure to keep. */
static double first_speed(const struct suite *suite, const struct trial *trial) {
    bool asked = suite->options->demands_speed;
    if (trial->real_only || (suite->options->service && !trial->lasts_us && !asked)) {
        return 1;
    }
    return trial->own && asked ? FASTEST_SPEED : fmax(1, trial->most_speed);
}

/* Returns whether a trial was left out for wanting more than `most_speed`. */
static bool plan_trials(struct suite *suite, const struct check *const *checks, double most_speed) {
    bool left_out = false;
    for (const struct check *const *check = checks; *check; check++) {
        for (const struct trial *const *trial = (*check)->trials; *trial; trial++) {
            double speed = first_speed(suite, *trial);
            for (size_t target = 0; target < targets_of(suite, *trial); target++) {
                struct aim aim = {*trial, target};
                if (aim_applies(suite, aim) && speed <= most_speed) {
                    schedule_plan(suite, aim, fmin(speed, suite->speed),
                                  (size_t)larger(1, (*trial)->processes));
                }
                left_out = left_out || (aim_applies(suite, aim) && speed > most_speed);
            }
        }
    }
    return left_out;
}

static bool any_probe(const struct suite *suite, bool (*test)(const struct probe *probe)) {
    for (size_t i = 0; i < suite->count; i++) {
        if (test(&suite->probe_runs[i]->probe)) {
            return true;
        }
    }
    return false;
}

static bool ran_out_of_time(const struct probe *probe) {
    return probe->timed_out;
}

/* It may only have declined one kind of case. */
static bool made_no_call(const struct probe *probe) {
    return probe->program.exited && !probe->observer.count;
}

bool suite_run(struct suite *suite, const struct check *const *checks, struct error *error) {
    if (suite->options->service && !suite->options->demands_speed) {
        bool wants_speed = plan_trials(suite, checks, 1);
        if (!schedule_run(suite, checks, error)) {
            return false;
        }
        if (!wants_speed && !any_probe(suite, ran_out_of_time)) {
            return true;
        }
    }
    if (!find_speed(suite, error)) {
        return false;
    }
    for (size_t i = 0, count = suite->count; i < count; i++) {
        schedule_follow_ups(suite, checks + 1, aim_of(suite->probe_runs[i]));
    }
    plan_trials(suite, checks, INFINITY);
    bool doubtful = suite->context.normal->count > 1;
    return schedule_run(suite, checks, error) &&
           (!(doubtful || any_probe(suite, made_no_call)) || check_still_calls(suite, error));
}

void suite_free(struct suite *suite) {
    for (size_t i = 0; i < suite->count; i++) {
        probe_run_free(suite->probe_runs[i]);
        free(suite->probe_runs[i]);
    }
    stage_close(&suite->stage);
    free((void *)suite->probe_runs);
    free((void *)suite->targets);
    histogram_free(&suite->lateness);
}
