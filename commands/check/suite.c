/* Plans the probes that the checks need, runs them, and puts them before the judges. */
#include "commands/check/suite.h"

#include "common/memory.h"
#include "common/parallel.h"
#include "common/platform/clock.h"
#include "common/platform/system.h"
#include "mockserver/dialects/dialect.h"

#include <math.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>

/* A pool's scenes and a user's own are about the program as a whole. */
static bool is_about_one_call(const struct scene *scene) {
    return scene != built_in_checks[0].scenes[0] && !scene->calls && !scene->own;
}

size_t targets_of(const struct suite *suite, const struct scene *scene) {
    return is_about_one_call(scene) ? suite->target_count : 1;
}

static bool aim_applies(const struct suite *suite, struct aim aim) {
    return !aim.scene->applies || aim.scene->applies(suite->targets[aim.target]);
}

static bool has_aim(const struct probe_run *probe_run, struct aim aim) {
    struct aim own = probe_run->aim;
    return own.scene == aim.scene && own.target == aim.target && own.is_second == aim.is_second;
}

/* What is a fault in a call is one in its fallback. */
static void judge_fallbacks(const struct check_spec *check, const struct probe *probe, size_t most,
                            struct ruling *ruling) {
    struct probe *views = allocate(most, sizeof *views);
    size_t count = 0;
    for (; probe; probe = probe->next) {
        count += view_retried_fallback(probe, &views[count]);
    }
    for (size_t i = 0; i < count; i++) {
        views[i].next = i + 1 < count ? &views[i + 1] : NULL;
    }
    struct ruling second = {0};
    if (count) {
        check->judge(views, &second);
    }
    if (second.verdict >= VERDICT_WARN && second.verdict > ruling->verdict) {
        conclude(ruling, second.verdict, "its fallback: %s", second.observed.message);
        ruling->cause = second.cause;
        ruling->holds_at_any_speed = second.holds_at_any_speed;
    }
    ruling->needs_real_time |= second.needs_real_time;
    ruling->processes_wanted = larger(ruling->processes_wanted, second.processes_wanted);
    free(views);
}

static struct ruling judge_probes(const struct suite *suite, const struct check_spec *check,
                                  struct aim aim) {
    const struct scene *scene = aim.scene;
    const struct probe *first = NULL;
    const struct probe **link = &first;
    bool declined = false; /* the optional variables ask for what it does not do */
    for (size_t i = 0; i < suite->count; i++) {
        struct probe *probe = &suite->probe_runs[i]->probe;
        if (!has_aim(suite->probe_runs[i], aim)) {
            continue;
        }
        if (probe->observer.count) {
            *link = probe;
            link = &probe->next;
        }
        declined = !scene->own && (scene->stream || scene->calls) && probe->program.exited &&
                   probe->program.exit_status == 0;
    }
    *link = NULL;
    struct ruling ruling = {.shown = first};
    if (!first) {
        conclude(&ruling, declined ? VERDICT_SKIP : VERDICT_INCONCLUSIVE,
                 "this time the program made no such request");
        return ruling;
    }
    check->judge(first, &ruling);
    if (is_about_one_call(scene)) {
        judge_fallbacks(check, first, suite->count, &ruling);
    }
    if (check->only_warns && ruling.verdict == VERDICT_FAIL) {
        ruling.verdict = VERDICT_WARN;
    }
    return ruling;
}

static const struct probe *first_probe(const struct suite *suite, struct aim aim) {
    for (size_t i = 0; i < suite->count; i++) {
        if (has_aim(suite->probe_runs[i], aim)) {
            return &suite->probe_runs[i]->probe;
        }
    }
    return NULL;
}

/* The speed of the second opinion that a first ruling needs, or 0. A faster clock decides what
 * time ran out on. And since it can trip a short timeout, real time confirms a fault that it found,
 * if that is soon enough. */
static double second_speed(const struct suite *suite, struct aim aim, const struct ruling *first) {
    const struct probe *probe = first_probe(suite, aim);
    if (!probe || first->verdict <= VERDICT_PASS) {
        return probe && probe->speed > 1 && first->needs_real_time ? 1 : 0;
    }
    if (probe->timed_out && !first->needs_real_time &&
        (first->verdict == VERDICT_INCONCLUSIVE || aim.scene->own)) {
        return !aim.scene->real_only && probe->speed < suite->speed ? suite->speed : 0;
    }
    bool unconfirmed = first->verdict >= VERDICT_WARN && !first->holds_at_any_speed &&
                       probe->observer.count &&
                       probe->observer.observations[probe->observer.count - 1].time_us -
                               probe->observer.observations->time_us <
                           suite->options->patience_us;
    bool is_in_doubt = first->needs_real_time || unconfirmed || !probe->observer.count;
    return probe->speed > 1 && is_in_doubt ? 1 : 0;
}

struct ruling judge_aim(const struct suite *suite, const struct check_spec *check, struct aim aim) {
    struct ruling ruling = {0};
    if (!aim_applies(suite, aim)) {
        conclude(&ruling, VERDICT_SKIP, "this does not happen to such a call at %s",
                 suite->targets[aim.target]->request.dialect->name);
        return ruling;
    }
    ruling = judge_probes(suite, check, aim);
    struct aim second_aim = {aim.scene, aim.target, true};
    if (second_speed(suite, aim, &ruling) > 0 && first_probe(suite, second_aim)) {
        struct ruling second = judge_probes(suite, check, second_aim);
        if (second.verdict != VERDICT_INCONCLUSIVE || ruling.verdict == VERDICT_INCONCLUSIVE) {
            ruling = second;
        }
    }
    return ruling;
}

/* Runs a suite's probes side by side, and plans more where a judge wants them. */

enum { MOST_STARTING = 8 };

/* Adds one probe, which has not started yet. */
static struct probe_run *schedule_add(struct suite *suite, struct aim aim, double speed) {
    const struct observation *target = suite->targets ? suite->targets[aim.target] : NULL;
    struct probe_run *probe_run = allocate(1, sizeof *probe_run);
    *probe_run = (struct probe_run){
        .probe = {.scene = aim.scene,
                  .context = &suite->context,
                  .target = target,
                  .speed = speed,
                  .is_second = aim.is_second,
                  .observer = {.awaited = targets_of(suite, aim.scene) > 1 ? target : NULL,
                               .ignored_styles = aim.scene->stream ? STYLE_STREAMED : 0,
                               .names_kinds = !target}},
        .aim = aim,
        .stage = &suite->stage,
        .patience_us = suite->options->patience_us};
    suite->probe_runs = grow_array((void *)suite->probe_runs, &suite->capacity, suite->count + 1,
                                   sizeof(struct probe_run *));
    return suite->probe_runs[suite->count++] = probe_run;
}

/* Adds those that the aim still lacks, to have so many. */
static void schedule_plan(struct suite *suite, struct aim aim, double speed, size_t processes) {
    size_t count = 0;
    for (size_t i = 0; i < suite->count; i++) {
        count += has_aim(suite->probe_runs[i], aim);
    }
    for (; count < processes; count++) {
        schedule_add(suite, aim, speed);
    }
}

/* Adds the probes that a judge wants, once those of the aim are over. */
static void plan_for_judge(struct suite *suite, const struct check_spec *check, struct aim aim) {
    struct aim first_aim = {aim.scene, aim.target};
    struct aim second_aim = {aim.scene, aim.target, true};
    struct ruling first = judge_probes(suite, check, first_aim);
    double speed = second_speed(suite, first_aim, &first);
    if (speed == 0) {
        schedule_plan(suite, first_aim, first_probe(suite, first_aim)->speed,
                      first.processes_wanted);
        return;
    }
    const struct probe *begun = first_probe(suite, second_aim);
    size_t wanted = aim.is_second ? judge_probes(suite, check, second_aim).processes_wanted
                                  : (size_t)larger(1, aim.scene->processes);
    schedule_plan(suite, second_aim, begun ? begun->speed : speed, wanted);
}

/* `checks` ends in NULL. */
static void schedule_follow_ups(struct suite *suite, const struct check_spec *const *checks,
                                struct aim aim) {
    for (size_t i = 0; i < suite->count; i++) {
        if (has_aim(suite->probe_runs[i], aim) && suite->probe_runs[i]->state != PROBE_OVER) {
            return;
        }
    }
    for (; *checks; checks++) {
        for (const struct scene *const *scene = (*checks)->scenes; *scene; scene++) {
            if (*scene == aim.scene) {
                plan_for_judge(suite, *checks, aim);
            }
        }
    }
}

/* All processes share the stage, and the one result file. */
static bool runs_alone(const struct probe_run *probe_run) {
    const struct check_options *options = probe_run->stage->options;
    return options->before || probe_run->stage->mock ||
           (probe_run->probe.scene->stream && options->result_file);
}

static bool is_quiet(const struct probe_run *probe_run) {
    return probe_run->probe.scene->quiet && probe_run->probe.speed == 1;
}

/* What takes longest starts first, so that the suite ends sooner; but a service is not started
 * again while there is a case for it as it is. */
static int turn_of(const struct probe_run *probe_run) {
    const struct scene *scene = probe_run->probe.scene;
    if (probe_run->stage->options->service) {
        return stage_suits(probe_run->stage, probe_run->probe.speed, scene->variable) ? 0 : 1;
    }
    if (runs_alone(probe_run)) {
        return 0;
    }
    return scene->slow                                        ? 1 + is_quiet(probe_run)
           : scene->enough == came_back_early || scene->calls ? 3
                                                              : 4 + is_quiet(probe_run);
}

/* An SDK takes a second of CPU to start, which would stretch the gaps of those that run. */
static struct probe_run *next_to_start(const struct suite *suite) {
    size_t room = (size_t)smaller((int64_t)usable_cores(), MOST_STARTING);
    size_t active = 0;
    size_t starting = 0;
    struct probe_run *next = NULL;
    for (size_t i = 0; i < suite->count; i++) {
        struct probe_run *probe_run = suite->probe_runs[i];
        if (probe_run->state == PROBE_PLANNED) {
            next = !next || turn_of(probe_run) < turn_of(next) ? probe_run : next;
        } else if (probe_run->state != PROBE_OVER) {
            room = runs_alone(probe_run) ? 0 : is_quiet(probe_run) && room ? 1 : room;
            active++;
            starting += probe_run->state == PROBE_STARTING;
        }
    }
    bool fits =
        next && starting < room && !(starting && is_quiet(next)) && !(active && runs_alone(next));
    return fits ? next : NULL;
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
    if (poll_us(watched, count, wait_us) == 0) {
        histogram_add(&suite->lateness, larger(0, monotonic_now_us() - due_us));
    }
    free(watched);
}

static bool schedule_run(struct suite *suite, const struct check_spec *const *checks,
                         struct error *error) {
    for (size_t done = 0; done < suite->count;) {
        if (interrupted()) {
            return fail(error, "interrupted");
        }
        /* One at a time, since the others' mocks wait meanwhile. */
        struct probe_run *next = next_to_start(suite);
        if (next && !probe_run_start(next, error)) {
            /* A service that does not come up under a fast clock is no error, only no evidence. */
            if (!suite->options->service || next->probe.speed == 1) {
                return false;
            }
            next->state = PROBE_OVER;
            schedule_follow_ups(suite, checks, next->aim);
        }
        wait_for_work(suite);
        done = 0;
        for (size_t i = 0; i < suite->count; i++) {
            struct probe_run *probe_run = suite->probe_runs[i];
            if (probe_run->mock) {
                probe_run_step(probe_run);
                if (probe_run->state == PROBE_OVER) {
                    schedule_follow_ups(suite, checks, probe_run->aim);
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

/* One process against a healthy mock. NULL if it cannot be started. */
static const struct probe *run_normally(struct suite *suite, double speed, int64_t patience_us,
                                        struct error *error) {
    struct aim aim = {built_in_checks[0].scenes[0], .is_second = suite->count > 0};
    struct probe_run *probe_run = schedule_add(suite, aim, speed);
    probe_run->patience_us = smaller(patience_us, probe_run->patience_us);
    bool ran = schedule_run(suite, (const struct check_spec *[]){NULL}, error);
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
    suite->context.options = suite->options;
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
    return again && (!again->program.exited || again->observer.count >= normal_count ||
                     fail(error,
                          "the program made %zu request%s at first, but now makes %zu. It probably "
                          "keeps state between runs, such as a cache or a checkpoint; clear that "
                          "with --before, as in --before 'rm -f state.json'",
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
static double first_speed(const struct suite *suite, const struct scene *scene) {
    bool asked = suite->options->demands_speed;
    if (scene->real_only || (suite->options->service && !scene->lasts_us && !asked)) {
        return 1;
    }
    return scene->own && asked ? FASTEST_SPEED : fmax(1, scene->most_speed);
}

/* Returns whether a scene was left out for wanting more than `most_speed`. */
static bool plan_scenes(struct suite *suite, const struct check_spec *const *checks,
                        double most_speed) {
    bool left_out = false;
    for (const struct check_spec *const *check = checks; *check; check++) {
        for (const struct scene *const *scene = (*check)->scenes; *scene; scene++) {
            double speed = first_speed(suite, *scene);
            for (size_t target = 0; target < targets_of(suite, *scene); target++) {
                struct aim aim = {*scene, target};
                if (aim_applies(suite, aim) && speed <= most_speed) {
                    schedule_plan(suite, aim, fmin(speed, suite->speed),
                                  (size_t)larger(1, (*scene)->processes));
                }
                left_out = left_out || (aim_applies(suite, aim) && speed > most_speed);
            }
        }
    }
    return left_out;
}

bool suite_run(struct suite *suite, const struct check_spec *const *checks, struct error *error) {
    if (suite->options->service && !suite->options->demands_speed) {
        bool wants_speed = plan_scenes(suite, checks, 1);
        if (!schedule_run(suite, checks, error)) {
            return false;
        }
        for (size_t i = 0; i < suite->count; i++) {
            wants_speed |= suite->probe_runs[i]->probe.timed_out;
        }
        if (!wants_speed) {
            return true;
        }
    }
    if (!find_speed(suite, error)) {
        return false;
    }
    for (size_t i = 0, count = suite->count; i < count; i++) {
        schedule_follow_ups(suite, checks + 1, suite->probe_runs[i]->aim);
    }
    plan_scenes(suite, checks, INFINITY);
    bool ran = schedule_run(suite, checks, error);
    bool doubtful = suite->context.normal->count > 1;
    for (size_t i = 0; i < suite->count; i++) {
        /* One that made no call may only have declined one kind of case. */
        const struct probe *probe = &suite->probe_runs[i]->probe;
        doubtful |= probe->program.exited && !probe->observer.count;
    }
    return ran && (!doubtful || check_still_calls(suite, error));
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
