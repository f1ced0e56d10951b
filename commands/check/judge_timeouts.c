/* How long a program waits for an answer. */
#include "commands/check/judges.h"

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

void judge_silence(const struct evidence *evidence, struct finding *finding) {
    const struct probe *probe = evidence->probes[0];
    int64_t wait_us = waited_us(probe);
    finding->holds_at_any_speed = true;
    if (!probe->timed_out || wait_us < probe->stopped_us - attempt_at(probe, 0)->time_us) {
        conclude(finding, wait_us <= LONGEST_GOOD_TIMEOUT_US ? VERDICT_PASS : VERDICT_WARN,
                 "stopped waiting after about %.0f s", seconds_of(wait_us));
    } else if (wait_us >= LONGEST_DEFAULT_TIMEOUT_US) {
        conclude(finding, VERDICT_FAIL, "was still waiting after %.0f minutes",
                 seconds_of(wait_us) / 60);
    } else {
        is_still_waiting(probe, finding);
    }
}

void judge_slow_answer(const struct evidence *evidence, struct finding *finding) {
    const struct probe *probe = evidence->probes[0];
    const struct observation *first = attempt_at(probe, 0);
    finding->holds_at_any_speed = true;
    if (!first->abandoned && first->ended_us <= probe->stopped_us) {
        conclude(finding, VERDICT_PASS, "waited for the answer");
    } else if (!never_retried(probe, VERDICT_PASS, finding)) {
        conclude(finding, VERDICT_WARN, "sent the call again, having waited about %.0f s",
                 seconds_of(waited_us(probe)));
    } else if (finding->verdict == VERDICT_PASS && !first_fallback(probe)) {
        conclude(finding, VERDICT_PASS, "waited about %.0f s, and paid only once",
                 seconds_of(waited_us(probe)));
    }
}
