/* How long a program waits for an answer, and what it makes of a stream that breaks. */
#include "commands/check/check.h"

/* Between the common defaults of five minutes and ten, so that neither is left to chance. */
#define LONGEST_GOOD_TIMEOUT_US (9 * MINUTE_US)
#define LONGEST_DEFAULT_TIMEOUT_US (12 * MINUTE_US)

/* Until it hung up on its first request, sent another attempt, or ended. */
static int64_t waited_us(const struct probe *probe) {
    const struct observation *first = attempt_at(probe, 0);
    const struct observation *next = retried(probe) ? attempt_at(probe, 1) : first_fallback(probe);
    return smaller(smaller(first->ended_us, probe->stopped_us), next ? next->time_us : NEVER_US) -
           first->time_us;
}

void judge_silence(const struct probe *probe, struct ruling *ruling) {
    int64_t wait_us = waited_us(probe);
    ruling->holds_at_any_speed = true;
    if (!probe->timed_out || wait_us < probe->stopped_us - attempt_at(probe, 0)->time_us) {
        conclude(ruling, wait_us <= LONGEST_GOOD_TIMEOUT_US ? VERDICT_PASS : VERDICT_WARN,
                 "stopped waiting after about %.0f s", seconds_of(wait_us));
    } else if (wait_us >= LONGEST_DEFAULT_TIMEOUT_US) {
        conclude(ruling, VERDICT_FAIL, "was still waiting after %.0f minutes",
                 seconds_of(wait_us) / 60);
    } else {
        is_still_waiting(probe, ruling);
    }
}

void judge_slow_answer(const struct probe *probe, struct ruling *ruling) {
    const struct observation *first = attempt_at(probe, 0);
    ruling->holds_at_any_speed = true;
    if (!first->abandoned && first->ended_us <= probe->stopped_us) {
        conclude(ruling, VERDICT_PASS, "waited for the answer");
    } else if (!never_retried(probe, VERDICT_PASS, ruling)) {
        conclude(ruling, VERDICT_WARN, "sent the call again, having waited about %.0f s",
                 seconds_of(waited_us(probe)));
    } else if (ruling->verdict == VERDICT_PASS && !first_fallback(probe)) {
        conclude(ruling, VERDICT_PASS, "waited about %.0f s, and paid only once",
                 seconds_of(waited_us(probe)));
    }
}

/* An error on a broken stream proves nothing of a program that fails on every stream. */
static bool is_no_test(const struct probe *probe, struct ruling *ruling) {
    if (ignores_stream(probe, ruling)) {
        return true;
    }
    if (probe->scene->unbroken && !is_still_waiting(probe, ruling)) {
        conclude(ruling, probe->program.exit_status ? VERDICT_INCONCLUSIVE : VERDICT_PASS,
                 "exited with status %d on a stream that was not broken",
                 probe->program.exit_status);
    }
    return probe->scene->unbroken;
}

void judge_stream(const struct probe *probe, struct ruling *ruling) {
    if (is_no_test(probe, ruling)) {
        return;
    }
    if (probe->result_joined) {
        conclude(ruling, VERDICT_FAIL, "the result file holds two attempts' text joined");
    } else if (first_fallback(probe) ||
               !never_retried(probe, probe->program.exit_status ? VERDICT_PASS : VERDICT_FAIL,
                              ruling)) {
        conclude(ruling, VERDICT_WARN, "replayed a stream that had already delivered text");
    } else if (ruling->verdict == VERDICT_PASS) {
        conclude(ruling, VERDICT_PASS, "noticed the break, and replayed nothing");
    }
}

void judge_early_stream_error(const struct probe *probe, struct ruling *ruling) {
    if (!is_no_test(probe, ruling) &&
        !never_retried(probe, probe->program.exit_status ? VERDICT_WARN : VERDICT_FAIL, ruling)) {
        conclude(ruling, VERDICT_PASS, "retried");
    }
}

void judge_stall(const struct probe *probe, struct ruling *ruling) {
    if (ignores_stream(probe, ruling)) {
        return;
    }
    struct ruling afterwards = *ruling;
    judge_silence(probe, ruling);
    judge_stream(probe, &afterwards);
    if (afterwards.verdict >= VERDICT_WARN && afterwards.verdict > ruling->verdict) {
        conclude(ruling, afterwards.verdict, "timed out, and then %s", afterwards.observed.message);
        ruling->cause = "stream";
    }
}
