/* What a program makes of a stream that breaks. */
#include "commands/check/judges.h"

/* An error on a broken stream proves nothing of a program that fails on every stream. */
static bool is_no_test(const struct probe *probe, struct finding *finding) {
    if (ignores_stream(probe, finding)) {
        return true;
    }
    if (probe->trial->unbroken && !is_still_waiting(probe, finding)) {
        conclude(finding, probe->program.exit_status ? VERDICT_INCONCLUSIVE : VERDICT_PASS,
                 "exited with status %d on a stream that was not broken",
                 probe->program.exit_status);
    }
    return probe->trial->unbroken;
}

void judge_stream(const struct evidence *evidence, struct finding *finding) {
    const struct probe *probe = evidence->probes[0];
    if (is_no_test(probe, finding)) {
        return;
    }
    if (probe->result_joined) {
        conclude(finding, VERDICT_FAIL, "the result file holds two attempts' text joined");
    } else if (first_fallback(probe) ||
               !never_retried(probe, probe->program.exit_status ? VERDICT_PASS : VERDICT_FAIL,
                              finding)) {
        conclude(finding, VERDICT_WARN, "replayed a stream that had already delivered text");
    } else if (finding->verdict == VERDICT_PASS) {
        conclude(finding, VERDICT_PASS, "noticed the break, and replayed nothing");
    }
}

void judge_early_stream_error(const struct evidence *evidence, struct finding *finding) {
    const struct probe *probe = evidence->probes[0];
    if (!is_no_test(probe, finding) &&
        !never_retried(probe, probe->program.exit_status ? VERDICT_WARN : VERDICT_FAIL, finding)) {
        conclude(finding, VERDICT_PASS, "retried");
    }
}

void judge_stall(const struct evidence *evidence, struct finding *finding) {
    if (ignores_stream(evidence->probes[0], finding)) {
        return;
    }
    struct finding afterwards = *finding;
    judge_silence(evidence, finding);
    judge_stream(evidence, &afterwards);
    if (afterwards.verdict >= VERDICT_WARN && afterwards.verdict > finding->verdict) {
        conclude(finding, afterwards.verdict, "timed out, and then %s",
                 afterwards.observed.message);
        finding->cause = "stream";
    }
}
