/* A user's check: a scenario's rules, on what the server saw of one process. */
#include "commands/check/check.h"
#include "sim/metrics/summary.h"
#include "sim/programs/observed.h"

#include <math.h>

void judge_own(const struct probe *probe, struct ruling *ruling) {
    const struct scenario *scenario = probe->scene->own;
    struct figures figures;
    struct tally tally = {0};
    struct batch batch = {larger(1, probe->scene->calls), 1,
                          (int64_t)probe->context->normal->count};
    struct job_count count = observed_batch(&probe->observer, batch, &tally, &figures);
    figures.of[FIGURE_EXIT_STATUS] =
        probe->program.exited ? (double)probe->program.exit_status : NAN;
    tally_free(&tally);
    struct summary summary = {.runs = &figures, .run_count = 1};
    if (count.never_sent && !count.fewest_lost && probe->program.exited &&
        !probe->program.exit_status && count.answers <= batch.usual_calls) {
        conclude(ruling, VERDICT_INCONCLUSIVE,
                 "it made no more calls than usual, although RETRYLAB_CALLS was %lld",
                 (long long)probe->scene->calls);
        return;
    }
    if (scenario->rows->workload->stream && ignores_stream(probe, ruling)) {
        ruling->verdict = VERDICT_INCONCLUSIVE; /* the user says that it applies */
        return;
    }
    if (came_back_early(probe)) {
        judge_hint(probe, ruling);
        return;
    }
    if (!is_still_waiting(probe, ruling)) {
        conclude(ruling, VERDICT_PASS, "every rule held");
    }
    for (size_t i = 0; i < scenario->rule_count && ruling->verdict != VERDICT_FAIL; i++) {
        const struct rule *rule = &scenario->rules[i];
        double value;
        if (rule_holds(rule, &summary, &value)) {
            continue;
        }
        if (!isnan(value)) {
            conclude(ruling, VERDICT_FAIL, "%s: it was %g%s", rule->text, value,
                     probe->program.exited ? "" : " when the program was stopped");
        } else if (rule->figure == FIGURE_EXIT_STATUS) {
            conclude(ruling, VERDICT_FAIL, "%s: it was still running when its time was up",
                     rule->text);
        } else {
            conclude(ruling, VERDICT_INCONCLUSIVE, "%s: %s", rule->text,
                     count.succeeded == UNSET ? "its calls cannot be matched to its jobs; put "
                                                "job-0, job-1, ... in their prompts"
                                              : "the server has no such figure");
        }
    }
}
