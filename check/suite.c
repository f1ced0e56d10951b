#include "check/suite.h"

#include "check/aims.h"
#include "check/diagnosis.h"
#include "common/memory.h"
#include "common/parallel.h"
#include "platform/clock.h"
#include "platform/waiting.h"

#include <poll.h>
#include <stdlib.h>

/* Exits are noticed, and the machine's noise is sampled, this often. */
#define TICK_US (10 * MILLISECOND_US)

enum { MOST_STARTING = 8 };

static size_t probe_runs_of(const struct suite *suite, struct aim aim, bool *all_over) {
    size_t count = 0;
    *all_over = true;
    for (size_t i = 0; i < suite->count; i++) {
        if (has_aim(suite->probe_runs[i], aim)) {
            count++;
            *all_over = *all_over && suite->probe_runs[i]->state == PROBE_OVER;
        }
    }
    return count;
}

static void plan(struct suite *suite, struct aim aim, size_t processes) {
    bool all_over;
    const struct observation *target = suite->targets ? suite->targets[aim.target] : NULL;
    uint64_t awaited_kind = target && targets_of(suite, aim.trial) > 1 ? target->kind : 0;
    for (size_t count = probe_runs_of(suite, aim, &all_over); count < processes; count++) {
        struct probe_run *probe_run = allocate(1, sizeof *probe_run);
        *probe_run = (struct probe_run){
            .probe = {.trial = aim.trial,
                      .context = &suite->context,
                      .target = target,
                      .observer = {.awaited_kind = awaited_kind, .names_kinds = !target}},
            .target = aim.target,
            .options = suite->options};
        suite->probe_runs = grow_array((void *)suite->probe_runs, &suite->capacity,
                                       suite->count + 1, sizeof(struct probe_run *));
        suite->probe_runs[suite->count++] = probe_run;
    }
}

/* A judge may want more processes once it has seen the first. */
static void plan_follow_ups(struct suite *suite, const struct check *const *checks,
                            struct aim ended) {
    bool all_over;
    probe_runs_of(suite, ended, &all_over);
    for (; all_over && *checks; checks++) {
        for (const struct trial *const *trial = (*checks)->trials; *trial; trial++) {
            if (*trial == ended.trial) {
                plan(suite, ended, judge_aim(suite, *checks, ended).processes_wanted);
            }
        }
    }
}

/* All processes share the state that --before clears, and the one result file. */
static bool runs_alone(const struct probe_run *probe_run) {
    return probe_run->options->before ||
           (probe_run->probe.trial->stream && probe_run->options->result_file);
}

/* An SDK takes a second of CPU to start, which would stretch the gaps of those that run. */
static bool start_some(struct suite *suite, struct error *error) {
    size_t room = usable_cores() < MOST_STARTING ? usable_cores() : MOST_STARTING;
    size_t active = 0;
    size_t starting = 0;
    for (size_t i = 0; i < suite->count; i++) {
        struct probe_run *probe_run = suite->probe_runs[i];
        if (probe_run->state != PROBE_OVER && probe_run->probe.trial->quiet) {
            room = 1;
        }
        if (probe_run->state == PROBE_PLANNED) {
            if (starting >= room || (active && runs_alone(probe_run))) {
                return true;
            }
            if (!probe_run_start(probe_run, error)) {
                return false;
            }
        }
        if (probe_run->state != PROBE_OVER && runs_alone(probe_run)) {
            return true;
        }
        active += probe_run->state != PROBE_OVER;
        starting += probe_run->state == PROBE_STARTING;
    }
    return true;
}

static void wait_for_work(struct suite *suite) {
    struct pollfd *watched = allocate(2 * suite->count, sizeof *watched);
    size_t count = 0;
    int64_t wait_us = TICK_US;
    for (size_t i = 0; i < suite->count; i++) {
        const struct probe_run *probe_run = suite->probe_runs[i];
        if (probe_run->mock) {
            const struct http_server *server = mock_server(probe_run->mock);
            wait_us = smaller(wait_us, http_server_wait_us(server));
            watched[count++] = (struct pollfd){http_server_descriptor(server), POLLIN, 0};
            watched[count++] = (struct pollfd){probe_run->probe.program.output, POLLIN, 0};
        }
    }
    int64_t due_us = monotonic_now_us() + wait_us;
    if (ppoll(watched, count, &(struct timespec){0, wait_us * 1000}, NULL) == 0) {
        histogram_add(&suite->lateness, larger(0, monotonic_now_us() - due_us));
    }
    free(watched);
}

static bool run_planned(struct suite *suite, const struct check *const *checks,
                        struct error *error) {
    for (size_t done = 0; done < suite->count;) {
        if (interrupted()) {
            return fail(error, "interrupted");
        }
        if (!start_some(suite, error)) {
            return false;
        }
        wait_for_work(suite);
        done = 0;
        for (size_t i = 0; i < suite->count; i++) {
            struct probe_run *probe_run = suite->probe_runs[i];
            if (probe_run->mock) {
                probe_run_step(probe_run);
                if (probe_run->state == PROBE_OVER) {
                    plan_follow_ups(suite, checks,
                                    (struct aim){probe_run->probe.trial, probe_run->target});
                }
            }
            done += probe_run->state == PROBE_OVER;
        }
        suite->options->progress(done, suite->count);
    }
    if (suite->lateness.count) {
        suite->context.noise_us = (int64_t)(histogram_percentile_s(&suite->lateness, 90) * 1e6);
    }
    return true;
}

static bool check_connection(const struct probe_run *probe_run, struct error *error) {
    if (*probe_run->speed_problem.message) {
        return fail(error, "%s", probe_run->speed_problem.message);
    }
    return diagnose_connection(&probe_run->probe, probe_run->options->intercepts, error);
}

static void find_targets(struct suite *suite, const struct observer *normal) {
    suite->targets =
        (const struct observation **)allocate(normal->count, sizeof(struct observation *));
    for (size_t i = 0; i < normal->count; i++) {
        const struct observation *request = &normal->observations[i];
        bool seen = false;
        for (size_t target = 0; target < suite->target_count; target++) {
            seen = seen || suite->targets[target]->kind == request->kind;
        }
        if (!seen) {
            suite->targets[suite->target_count++] = request;
        }
    }
}

bool suite_connect(struct suite *suite, struct text *program_output, struct error *error) {
    suite->context.max_attempts = suite->options->max_attempts;
    suite->context.max_wait_us = suite->options->max_wait_us;
    plan(suite, (struct aim){built_in_checks[0].trials[0], 0}, 1);
    if (!run_planned(suite, (const struct check *[]){NULL}, error)) {
        return false;
    }
    const struct probe *probe = &suite->probe_runs[0]->probe;
    if (!check_connection(suite->probe_runs[0], error)) {
        program_add_output(&probe->program, SIZE_MAX, program_output);
        return fail_at(error, "connects");
    }
    suite->context.normal = &probe->observer;
    find_targets(suite, &probe->observer);
    return true;
}

/* Streams, which may have to run alone; single long waits; crowds; the rest; quiet ones. */
static int turn_of(const struct trial *trial) {
    if (trial->stream) {
        return 0;
    }
    return trial->slow ? 1 + (trial->processes > 1) : 3 + trial->quiet;
}

/* A program may decline one kind of case. But if it now makes fewer calls when all goes well, the
 * cases were no test of those that went missing. */
static bool check_still_calls(struct suite *suite, struct error *error) {
    size_t normal_count = suite->context.normal->count;
    bool doubtful = normal_count > 1;
    for (size_t i = 0; i < suite->count; i++) {
        const struct probe *probe = &suite->probe_runs[i]->probe;
        doubtful = doubtful || (probe->program.exited && !probe->observer.count);
    }
    if (!doubtful) {
        return true;
    }
    plan(suite, (struct aim){built_in_checks[0].trials[0], 0}, 2);
    if (!run_planned(suite, (const struct check *[]){NULL}, error)) {
        return false;
    }
    const struct probe *again = &suite->probe_runs[suite->count - 1]->probe;
    return !again->program.exited || again->observer.count >= normal_count ||
           fail(error,
                "the program made %zu request%s at first, but now makes %zu. It probably keeps "
                "state between runs, such as a cache or a checkpoint; clear that with --before, as "
                "in --before 'rm -f state.json'",
                normal_count, normal_count == 1 ? "" : "s", again->observer.count);
}

bool suite_run(struct suite *suite, const struct check *const *checks, struct error *error) {
    for (int turn = 0; turn <= 4; turn++) {
        for (const struct check *const *check = checks; *check; check++) {
            for (const struct trial *const *trial = (*check)->trials; *trial; trial++) {
                size_t targets = turn_of(*trial) == turn ? targets_of(suite, *trial) : 0;
                for (size_t target = 0; target < targets; target++) {
                    plan(suite, (struct aim){*trial, target},
                         (size_t)larger(1, (*trial)->processes));
                }
            }
        }
    }
    return run_planned(suite, checks, error) && check_still_calls(suite, error);
}

void suite_free(struct suite *suite) {
    for (size_t i = 0; i < suite->count; i++) {
        probe_run_free(suite->probe_runs[i]);
        free(suite->probe_runs[i]);
    }
    free((void *)suite->probe_runs);
    free((void *)suite->targets);
    histogram_free(&suite->lateness);
}
