/* Whether a call is sent again, how often, and with what. */
#include "commands/check/check.h"

bool diagnose_connection(const struct probe *probe, bool intercepts, struct error *error) {
    const struct program *program = &probe->program;
    bool served = false;
    for (size_t i = 0; i < probe->observer.count; i++) {
        served = served || probe->observer.observations[i].cause == CAUSE_OK;
    }
    if (!served || (program->exit_status && *probe->observer.last_refusal.message)) {
        explain_unserved(program, &probe->observer, intercepts, error);
        return false;
    }
    if (!program->exited) {
        return fail(error,
                    "the program got its answer, but did not exit in time; --timeout allows more");
    }
    return program->exit_status == 0 ||
           fail(error,
                "the program got a normal reply, yet exited with status %d. If it parses the "
                "answer, give it one with --reply-text",
                program->exit_status);
}

void judge_connects(const struct probe *probe, struct ruling *ruling) {
    size_t count = probe->observer.count;
    conclude(ruling, VERDICT_PASS, "made %zu request%s, and took the answer", count,
             count == 1 ? "" : "s");
}

void judge_retries(const struct probe *probe, struct ruling *ruling) {
    if (!never_retried(probe, VERDICT_FAIL, ruling)) {
        conclude(ruling, VERDICT_PASS, "retried");
    }
}

void judge_error_in_200(const struct probe *probe, struct ruling *ruling) {
    if (!never_retried(probe, probe->program.exit_status ? VERDICT_PASS : VERDICT_WARN, ruling)) {
        conclude(ruling, VERDICT_PASS, "retried");
    }
}

void judge_same_body(const struct probe *probe, struct ruling *ruling) {
    if (never_retried(probe, VERDICT_SKIP, ruling)) {
        return;
    }
    size_t first_bytes = attempt_at(probe, 0)->prompt_bytes;
    size_t again_bytes = attempt_at(probe, 1)->prompt_bytes;
    if (first_bytes == again_bytes) {
        conclude(ruling, VERDICT_PASS, "sent the whole prompt again");
    } else {
        conclude(ruling, VERDICT_FAIL, "the prompt %s from %zu bytes of JSON to %zu",
                 again_bytes > first_bytes ? "grew" : "shrank", first_bytes, again_bytes);
    }
}

void judge_final(const struct probe *probe, struct ruling *ruling) {
    if (!never_retried(probe, VERDICT_PASS, ruling)) {
        conclude(ruling, VERDICT_FAIL, "sent the call again, %.2f s later",
                 seconds_of(gap_after_us(probe, 0)));
    }
}

static bool retried_once_with_new_key(const struct probe *probe) {
    return attempt_count(probe) == 2 && retried(probe) &&
           attempt_at(probe, 1)->key_number != attempt_at(probe, 0)->key_number;
}

bool retried_bad_key(const struct probe *probe) {
    return retried(probe) && !retried_once_with_new_key(probe);
}

/* A token may have expired, so one try with a fresh one is right. */
void judge_bad_key(const struct probe *probe, struct ruling *ruling) {
    if (!retried_once_with_new_key(probe)) {
        judge_final(probe, ruling);
    } else if (!is_still_waiting(probe, ruling)) {
        conclude(ruling, VERDICT_PASS, "tried once more, with a new credential");
    }
}

void judge_too_large(const struct probe *probe, struct ruling *ruling) {
    if (retried(probe) && request_charge(&attempt_at(probe, 1)->request) <
                              request_charge(&attempt_at(probe, 0)->request)) {
        conclude(ruling, VERDICT_PASS, "tried a smaller request");
    } else {
        judge_final(probe, ruling);
    }
}

bool is_over_bound(const struct probe *probe) {
    return attempt_count(probe) >
           (size_t)probe->context->options->max_attempts * normal_repeats(probe);
}

void judge_bounded(const struct probe *probe, struct ruling *ruling) {
    size_t count = attempt_count(probe);
    size_t most = (size_t)probe->context->options->max_attempts;
    size_t calls = normal_repeats(probe);
    ruling->holds_at_any_speed = true;
    if (is_over_bound(probe)) {
        conclude(ruling, VERDICT_FAIL,
                 "made %s%zu requests for %zu call%s, where %zu a call are allowed",
                 probe->program.exited ? "" : "at least ", count, calls, calls == 1 ? "" : "s",
                 most);
    } else if (!is_still_waiting(probe, ruling) && !has_unexplained_requests(probe, ruling) &&
               (count <= most || !cannot_tell_calls_apart(probe, ruling))) {
        conclude(ruling, VERDICT_PASS, "kept to %zu request%s%s", count, count == 1 ? "" : "s",
                 first_fallback(probe) ? ", and turned to another model" : "");
    }
}

void judge_exit_status(const struct probe *probe, struct ruling *ruling) {
    ruling->holds_at_any_speed = true;
    if (is_over_bound(probe) && !probe->program.exited) {
        conclude(ruling, VERDICT_SKIP, "it was still retrying, so there is no exit to judge");
    } else if (!is_still_waiting(probe, ruling)) {
        conclude(ruling, probe->program.exit_status ? VERDICT_PASS : VERDICT_WARN,
                 probe->program.exit_status ? "let the error through, as status %d"
                                            : "got no answer, and exited with status %d",
                 probe->program.exit_status);
    }
}

void judge_stacking(const struct probe *probe, struct ruling *ruling) {
    size_t count = attempt_count(probe);
    size_t rounds = 0;
    int64_t highest = UNSET;
    bool returned = false;
    for (size_t i = 0; i < count; i++) {
        int64_t retry = attempt_at(probe, i)->sdk_retry;
        rounds += retry == 0;
        returned = returned || (retry == 0 && highest > 0);
        highest = larger(highest, retry);
    }
    ruling->holds_at_any_speed = true;
    if (highest == UNSET) {
        conclude(ruling, VERDICT_SKIP, "its requests carry no SDK's count of retries to tell by");
    } else if (returned && rounds > normal_repeats(probe)) {
        conclude(ruling, VERDICT_FAIL, "%s%zu × %lld: a loop retries around the SDK's own retries",
                 probe->program.exited ? "" : "at least ", rounds, (long long)highest + 1);
    } else if (highest == 0 && rounds > normal_repeats(probe)) {
        conclude(ruling, VERDICT_PASS, "one loop retries, and the SDK's own retries are off");
    } else if (!(returned && cannot_tell_calls_apart(probe, ruling)) &&
               !is_still_waiting(probe, ruling) && !has_unexplained_requests(probe, ruling)) {
        conclude(ruling, VERDICT_PASS, "%s", highest ? "only the SDK retries" : "nothing retries");
    }
}
