#include "commands/check/schedule.h"

#include "commands/check/judges.h"
#include "common/memory.h"
#include "common/parallel.h"
#include "common/platform/clock.h"
#include "common/platform/waiting.h"

#include <poll.h>
#include <stdlib.h>

enum { MOST_STARTING = 8 };

struct probe_run *schedule_add(struct suite *suite, struct aim aim, double speed) {
    const struct observation *target = suite->targets ? suite->targets[aim.target] : NULL;
    struct probe_run *probe_run = allocate(1, sizeof *probe_run);
    *probe_run = (struct probe_run){
        .probe = {.trial = aim.trial,
                  .context = &suite->context,
                  .target = target,
                  .speed = speed,
                  .is_second = aim.is_second,
                  .observer = {.awaited = targets_of(suite, aim.trial) > 1 ? target : NULL,
                               .ignored_styles = aim.trial->stream ? STYLE_STREAMED : 0,
                               .names_kinds = !target}},
        .target = aim.target,
        .stage = &suite->stage,
        .patience_us = suite->options->patience_us};
    suite->probe_runs = grow_array((void *)suite->probe_runs, &suite->capacity, suite->count + 1,
                                   sizeof(struct probe_run *));
    return suite->probe_runs[suite->count++] = probe_run;
}

void schedule_plan(struct suite *suite, struct aim aim, double speed, size_t processes) {
    size_t count = 0;
    for (size_t i = 0; i < suite->count; i++) {
        count += has_aim(suite->probe_runs[i], aim);
    }
    for (; count < processes; count++) {
        schedule_add(suite, aim, speed);
    }
}

void schedule_follow_ups(struct suite *suite, const struct check *const *checks, struct aim aim) {
    for (size_t i = 0; i < suite->count; i++) {
        if (has_aim(suite->probe_runs[i], aim) && suite->probe_runs[i]->state != PROBE_OVER) {
            return;
        }
    }
    for (; *checks; checks++) {
        for (const struct trial *const *trial = (*checks)->trials; *trial; trial++) {
            if (*trial == aim.trial) {
                struct wish wish = wish_of(suite, *checks, aim);
                schedule_plan(suite, wish.aim, wish.speed, wish.processes);
            }
        }
    }
}

/* All processes share the stage, and the one result file. */
static bool runs_alone(const struct probe_run *probe_run) {
    const struct check_options *options = probe_run->stage->options;
    return options->before || probe_run->stage->mock ||
           (probe_run->probe.trial->stream && options->result_file);
}

static bool is_quiet(const struct probe_run *probe_run) {
    return probe_run->probe.trial->quiet && probe_run->probe.speed == 1;
}

/* What takes longest starts first, so that the suite ends sooner; but a service is not started
 * again while there is a case for it as it is. */
static int turn_of(const struct probe_run *probe_run) {
    const struct trial *trial = probe_run->probe.trial;
    if (probe_run->stage->options->service) {
        return stage_suits(probe_run->stage, probe_run->probe.speed, trial->variable) ? 0 : 1;
    }
    if (runs_alone(probe_run)) {
        return 0;
    }
    return trial->slow                                        ? 1 + is_quiet(probe_run)
           : trial->enough == came_back_early || trial->calls ? 3
                                                              : 4 + is_quiet(probe_run);
}

/* An SDK takes a second of CPU to start, which would stretch the gaps of those that run. */
static struct probe_run *next_to_start(const struct suite *suite) {
    size_t room = usable_cores() < MOST_STARTING ? usable_cores() : MOST_STARTING;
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

bool schedule_run(struct suite *suite, const struct check *const *checks, struct error *error) {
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
            schedule_follow_ups(suite, checks, aim_of(next));
        }
        wait_for_work(suite);
        done = 0;
        for (size_t i = 0; i < suite->count; i++) {
            struct probe_run *probe_run = suite->probe_runs[i];
            if (probe_run->mock) {
                probe_run_step(probe_run);
                if (probe_run->state == PROBE_OVER) {
                    schedule_follow_ups(suite, checks, aim_of(probe_run));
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
