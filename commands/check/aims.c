#include "commands/check/aims.h"

#include "commands/check/attempts.h"
#include "common/memory.h"
#include "mockserver/dialects/dialect.h"

#include <stdlib.h>

/* A pool's trials and a user's own are about the program as a whole. */
static bool is_about_one_call(const struct trial *trial) {
    return trial != built_in_checks[0].trials[0] && !trial->calls && !trial->own;
}

size_t targets_of(const struct suite *suite, const struct trial *trial) {
    return is_about_one_call(trial) ? suite->target_count : 1;
}

bool aim_applies(const struct suite *suite, struct aim aim) {
    return !aim.trial->applies || aim.trial->applies(suite->targets[aim.target]);
}

struct aim aim_of(const struct probe_run *probe_run) {
    return (struct aim){probe_run->probe.trial, probe_run->target, probe_run->probe.is_second};
}

bool has_aim(const struct probe_run *probe_run, struct aim aim) {
    struct aim own = aim_of(probe_run);
    return own.trial == aim.trial && own.target == aim.target && own.is_second == aim.is_second;
}

/* What is a fault in a call is one in its fallback. */
static void judge_fallbacks(const struct check *check, const struct evidence *evidence,
                            struct finding *finding) {
    struct probe *views = allocate(evidence->count, sizeof *views);
    const struct probe **probes = allocate(evidence->count, sizeof(struct probe *));
    struct evidence fallbacks = {probes, 0};
    for (size_t i = 0; i < evidence->count; i++) {
        if (view_retried_fallback(evidence->probes[i], &views[i])) {
            probes[fallbacks.count++] = &views[i];
        }
    }
    struct finding second = {0};
    if (fallbacks.count) {
        check->judge(&fallbacks, &second);
    }
    if (second.verdict >= VERDICT_WARN && second.verdict > finding->verdict) {
        conclude(finding, second.verdict, "its fallback: %s", second.observed.message);
        finding->cause = second.cause;
        finding->holds_at_any_speed = second.holds_at_any_speed;
    }
    finding->needs_real_time |= second.needs_real_time;
    finding->processes_wanted =
        (size_t)larger((int64_t)finding->processes_wanted, (int64_t)second.processes_wanted);
    free((void *)probes);
    free(views);
}

static struct finding judge_probes(const struct suite *suite, const struct check *check,
                                   struct aim aim) {
    const struct trial *trial = aim.trial;
    const struct probe **probes = allocate(suite->count, sizeof(struct probe *));
    struct evidence evidence = {probes, 0};
    bool declined = false; /* the optional variables ask for what it does not do */
    for (size_t i = 0; i < suite->count; i++) {
        const struct probe *probe = &suite->probe_runs[i]->probe;
        if (!has_aim(suite->probe_runs[i], aim)) {
            continue;
        }
        if (probe->observer.count) {
            probes[evidence.count++] = probe;
        }
        declined = !trial->own && (trial->stream || trial->calls) && probe->program.exited &&
                   probe->program.exit_status == 0;
    }
    struct finding finding = {.shown = probes[0]};
    if (evidence.count) {
        check->judge(&evidence, &finding);
        if (is_about_one_call(trial)) {
            judge_fallbacks(check, &evidence, &finding);
        }
    } else {
        conclude(&finding, declined ? VERDICT_SKIP : VERDICT_INCONCLUSIVE,
                 "this time the program made no such request");
    }
    free((void *)probes);
    return finding;
}

static const struct probe *first_probe(const struct suite *suite, struct aim aim) {
    for (size_t i = 0; i < suite->count; i++) {
        if (has_aim(suite->probe_runs[i], aim)) {
            return &suite->probe_runs[i]->probe;
        }
    }
    return NULL;
}

/* The speed of the second opinion that a first finding needs, or 0. A faster clock decides what
 * time ran out on. And since it can trip a short timeout, real time confirms a fault that it found,
 * if that is soon enough. */
static double second_speed(const struct suite *suite, struct aim aim, const struct finding *first) {
    const struct probe *probe = first_probe(suite, aim);
    if (!probe || first->verdict <= VERDICT_PASS) {
        return probe && probe->speed > 1 && first->needs_real_time ? 1 : 0;
    }
    if (probe->timed_out && !first->needs_real_time &&
        (first->verdict == VERDICT_INCONCLUSIVE || aim.trial->own)) {
        return !aim.trial->real_only && probe->speed < suite->speed ? suite->speed : 0;
    }
    bool unconfirmed = first->verdict >= VERDICT_WARN && !first->holds_at_any_speed &&
                       probe->observer.count &&
                       probe->observer.observations[probe->observer.count - 1].time_us -
                               probe->observer.observations->time_us <
                           suite->options->patience_us;
    return probe->speed > 1 && (first->needs_real_time || unconfirmed || !probe->observer.count)
               ? 1
               : 0;
}

struct wish wish_of(const struct suite *suite, const struct check *check, struct aim aim) {
    struct aim first_aim = {aim.trial, aim.target};
    struct aim second_aim = {aim.trial, aim.target, true};
    struct finding first = judge_probes(suite, check, first_aim);
    double speed = second_speed(suite, first_aim, &first);
    if (speed == 0) {
        return (struct wish){first_aim, first_probe(suite, first_aim)->speed,
                             first.processes_wanted};
    }
    const struct probe *begun = first_probe(suite, second_aim);
    size_t wanted = aim.is_second ? judge_probes(suite, check, second_aim).processes_wanted
                                  : (size_t)larger(1, aim.trial->processes);
    return (struct wish){second_aim, begun ? begun->speed : speed, wanted};
}

static struct finding judge_aim(const struct suite *suite, const struct check *check,
                                struct aim aim) {
    struct finding finding = {0};
    if (!aim_applies(suite, aim)) {
        conclude(&finding, VERDICT_SKIP, "this does not happen to such a call at %s",
                 suite->targets[aim.target]->request.dialect->name);
        return finding;
    }
    finding = judge_probes(suite, check, aim);
    struct aim second_aim = {aim.trial, aim.target, true};
    if (second_speed(suite, aim, &finding) > 0 && first_probe(suite, second_aim)) {
        struct finding second = judge_probes(suite, check, second_aim);
        if (second.verdict != VERDICT_INCONCLUSIVE || finding.verdict == VERDICT_INCONCLUSIVE) {
            finding = second;
        }
    }
    return finding;
}

static struct finding judge_target(const struct suite *suite, const struct check *check,
                                   size_t target) {
    struct finding gravest = {0};
    const char *label = NULL;
    size_t count = 0;
    for (const struct trial *const *trial = check->trials; *trial; trial++) {
        struct finding finding = judge_aim(suite, check, (struct aim){*trial, target});
        count += finding.verdict != VERDICT_SKIP;
        if (finding.verdict > gravest.verdict ||
            (finding.verdict == gravest.verdict && finding.verdict <= VERDICT_PASS)) {
            gravest = finding;
            label = (*trial)->label;
        }
    }
    if (label && check->trials[1] && gravest.verdict > VERDICT_PASS) {
        error_prefix(&gravest.observed, "%s", label);
    } else if (count > 1 && gravest.verdict == VERDICT_PASS) {
        struct error last = gravest.observed;
        error_set(&gravest.observed, "%s (one of %zu cases)", last.message, count);
    }
    return gravest;
}

struct finding suite_judge(const struct suite *suite, const struct check *check,
                           struct strings *calls) {
    struct finding gravest = {0};
    size_t count = targets_of(suite, check->trials[0]);
    for (size_t target = 0; target < count; target++) {
        struct finding finding = judge_target(suite, check, target);
        if (!target || finding.verdict > gravest.verdict) {
            gravest = finding;
            strings_free(calls);
        }
        if (count > 1 && finding.verdict == gravest.verdict) {
            strings_add(calls, "%s", suite->targets[target]->kind_name);
        }
    }
    if (calls->count > 1) {
        error_prefix(&gravest.observed, "%s (and %zu more)", calls->items[0], calls->count - 1);
    } else if (calls->count) {
        error_prefix(&gravest.observed, "%s", calls->items[0]);
    }
    return gravest;
}
