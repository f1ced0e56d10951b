#include "commands/check/judges.h"

/* Under libfaketime a sleep is rounded to real milliseconds. */
static int64_t grace_us(const struct probe *probe) {
    return HINT_GRACE_US + (probe->speed > 1 ? (int64_t)(probe->speed * 2000) : 0);
}

static int64_t hint_of(const struct probe *probe, const struct observation *refusal) {
    if (probe->trial->message_hint_us) {
        return refusal == probe->observer.observations ? probe->trial->message_hint_us : 0;
    }
    return refusal->hinted ? refusal->hint_us : 0;
}

/* An attempt that is surely a retry and came before a hint's end, and the refusal that gave it. */
static const struct observation *find_early(const struct probe *probe,
                                            const struct observation **refusal) {
    size_t repeats = normal_repeats(probe);
    size_t count = attempt_count(probe);
    for (size_t i = 1; i < count; i++) {
        const struct observation *attempt = attempt_at(probe, i);
        *refusal = attempt_at(probe, repeats > 1 ? 0 : i - 1);
        if ((i >= repeats || attempt->sdk_retry > 0) &&
            attempt->time_us < (*refusal)->time_us + hint_of(probe, *refusal) - grace_us(probe)) {
            return attempt;
        }
    }
    return NULL;
}

bool came_back_early(const struct probe *probe) {
    const struct observation *refusal;
    return find_early(probe, &refusal);
}

static bool was_early(const struct probe *probe, struct finding *finding) {
    const struct observation *refusal;
    const struct observation *early = find_early(probe, &refusal);
    if (early) {
        conclude(finding, VERDICT_FAIL, "told to wait %.2f s, it came back after %.2f s",
                 seconds_of(hint_of(probe, refusal)),
                 seconds_of(early->time_us - refusal->time_us));
        finding->cause = "hint";
    }
    return early;
}

static void pass_wait(const struct probe *probe, size_t index, struct finding *finding) {
    if (!cannot_tell_calls_apart(probe, finding)) {
        conclude(finding, VERDICT_PASS, "told to wait %.2f s, it waited %.2f s",
                 seconds_of(hint_of(probe, attempt_at(probe, index))),
                 seconds_of(gap_after_us(probe, index)));
    }
}

static void judge_wait(const struct probe *probe, enum verdict for_giving_up,
                       struct finding *finding) {
    if (!was_early(probe, finding) && !never_retried(probe, for_giving_up, finding)) {
        pass_wait(probe, 0, finding);
    }
}

void judge_hint(const struct evidence *evidence, struct finding *finding) {
    const struct probe *probe = evidence->probes[0];
    bool too_long = hint_of(probe, attempt_at(probe, 0)) > probe->context->max_wait_us;
    judge_wait(probe, too_long ? VERDICT_PASS : VERDICT_FAIL, finding);
}

void judge_advised_hint(const struct evidence *evidence, struct finding *finding) {
    judge_hint(evidence, finding);
    soften(finding);
}

/* Whether the status is retried at all is another check's matter. */
void judge_hint_if_retried(const struct evidence *evidence, struct finding *finding) {
    judge_wait(evidence->probes[0], VERDICT_SKIP, finding);
}

void judge_changing_hint(const struct evidence *evidence, struct finding *finding) {
    const struct probe *probe = evidence->probes[0];
    if (was_early(probe, finding)) {
        return;
    }
    size_t count = attempt_count(probe);
    for (size_t i = 1; i + 1 < count; i++) {
        if (attempt_at(probe, i)->hint_us > attempt_at(probe, 0)->hint_us) {
            pass_wait(probe, i, finding);
            return;
        }
    }
    if (!is_still_waiting(probe, finding) && !has_unexplained_requests(probe, finding)) {
        conclude(finding, VERDICT_SKIP, "no retry followed the second hint");
    }
}
