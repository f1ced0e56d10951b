#include "commands/check/check.h"

bool conclude(struct ruling *ruling, enum verdict verdict, const char *format, ...) {
    va_list values;
    va_start(values, format);
    error_set_list(&ruling->observed, format, values);
    va_end(values);
    ruling->verdict = verdict;
    return true;
}

static size_t count_of_call(const struct observer *observer, uint64_t call) {
    size_t count = 0;
    for (size_t i = 0; i < observer->count; i++) {
        count += observer->observations[i].call == call;
    }
    return count;
}

size_t normal_repeats(const struct probe *probe) {
    const struct observer *normal = probe->context->normal;
    size_t count = count_of_call(normal, probe->observer.observations->call);
    /* The body differs from run to run when it streams, or holds a time or a random id. */
    return count ? count : count_of_call(normal, probe->target->call);
}

bool is_another_call(const struct probe *probe, uint64_t call) {
    return probe->observer.count && call != probe->observer.observations->call &&
           count_of_call(probe->context->normal, call);
}

static bool is_attempt(const struct probe *probe, const struct observation *observation) {
    const struct observation *first = probe->observer.observations;
    if (probe->context->normal->count > 1 || probe->scene->calls > 1) {
        return observation->call == first->call;
    }
    /* A retry may have a damaged body, but a turn to another model is a fallback. */
    return !observation->names_model || observation->kind == first->kind;
}

size_t attempt_count(const struct probe *probe) {
    size_t count = 0;
    for (size_t i = 0; i < probe->observer.count; i++) {
        count += is_attempt(probe, &probe->observer.observations[i]);
    }
    return count;
}

const struct observation *attempt_at(const struct probe *probe, size_t index) {
    const struct observation *observation = probe->observer.observations;
    while (!is_attempt(probe, observation) || index-- > 0) {
        observation++;
    }
    return observation;
}

int64_t gap_after_us(const struct probe *probe, size_t index) {
    return attempt_at(probe, index + 1)->time_us - attempt_at(probe, index)->time_us;
}

int64_t least_gap_after_us(const struct probe *probe, size_t index) {
    return larger(0, attempt_at(probe, index + 1)->earliest_us - attempt_at(probe, index)->time_us);
}

bool retried(const struct probe *probe) {
    size_t count = attempt_count(probe);
    for (size_t i = 1; i < count; i++) {
        if (i >= normal_repeats(probe) || attempt_at(probe, i)->sdk_retry > 0) {
            return true;
        }
    }
    return false;
}

const struct observation *first_fallback(const struct probe *probe) {
    const struct observer *normal = probe->context->normal;
    const struct observation *requests = probe->observer.observations;
    for (size_t i = 1; i < probe->observer.count; i++) {
        bool usual = !requests[i].names_model || requests[i].kind == requests->kind;
        for (size_t known = 0; known < normal->count && !usual; known++) {
            const struct observation *call = &normal->observations[known];
            usual = call->kind == requests[i].kind && (requests[i].prompt != requests->prompt ||
                                                       call->prompt == probe->target->prompt);
        }
        if (!usual) {
            return &requests[i];
        }
    }
    return NULL;
}

bool view_retried_fallback(const struct probe *probe, struct probe *view) {
    const struct observation *fallback = first_fallback(probe);
    size_t earlier = fallback ? (size_t)(fallback - probe->observer.observations) : 0;
    *view = *probe;
    view->observer.observations += earlier;
    view->observer.count -= earlier;
    return fallback && fallback->cause != CAUSE_OK &&
           (retried(view) || fallback->cause == CAUSE_TIMEOUT);
}

bool cannot_tell_calls_apart(const struct probe *probe, struct ruling *ruling) {
    return normal_repeats(probe) > 1 &&
           conclude(
               ruling, VERDICT_INCONCLUSIVE,
               "the program sends the same request %zu times anyway, so a retry cannot be told "
               "from its next call",
               normal_repeats(probe));
}

bool ignores_stream(const struct probe *probe, struct ruling *ruling) {
    return !attempt_at(probe, 0)->request.stream &&
           conclude(ruling, VERDICT_SKIP, "it did not stream, although RETRYLAB_STREAM was 1");
}

bool is_still_waiting(const struct probe *probe, struct ruling *ruling) {
    if (probe->program.exited) {
        return false;
    }
    size_t count = attempt_count(probe);
    const char *why =
        probe->timed_out && !probe->scene->real_only ? probe->context->why_real_time : NULL;
    return conclude(ruling, VERDICT_INCONCLUSIVE,
                    "still running after %zu request%s when its time was up%s%s", count,
                    count == 1 ? "" : "s", why ? ". Fast time would decide this, but " : "",
                    why ? why : "");
}

bool has_unexplained_requests(const struct probe *probe, struct ruling *ruling) {
    return !retried(probe) && !first_fallback(probe) &&
           probe->observer.spared_count + probe->observer.count > probe->context->normal->count &&
           conclude(ruling, VERDICT_INCONCLUSIVE,
                    "made more requests than usual, but none was the same as the refused one");
}

bool never_retried(const struct probe *probe, enum verdict verdict, struct ruling *ruling) {
    if (retried(probe)) {
        return false;
    }
    if (is_still_waiting(probe, ruling) ||
        (attempt_count(probe) > 1 && cannot_tell_calls_apart(probe, ruling)) ||
        has_unexplained_requests(probe, ruling)) {
        return true;
    }
    const struct observation *first = attempt_at(probe, 0);
    if (first_fallback(probe)) {
        return conclude(ruling, verdict == VERDICT_SKIP ? verdict : VERDICT_PASS,
                        "turned to another model");
    }
    if (verdict == VERDICT_PASS) {
        return conclude(ruling, verdict, "stopped there, as it %s",
                        first->hinted || first->status == 200 ? "may" : "should");
    }
    if (verdict == VERDICT_SKIP) {
        return conclude(ruling, verdict, "made no retry to judge");
    }
    ruling->cause = first->status == 200 ? NULL : "gives-up";
    return conclude(ruling, verdict, "exited with status %d, without a retry",
                    probe->program.exit_status);
}
