/* A user's check: a scenario's rules, on what the server saw of one process. */
#include "commands/check/judges.h"
#include "sim/metrics/expectations.h"
#include "sim/programs/observed.h"

#include <math.h>

static bool ignores_workload(const struct probe *probe, struct job_count count,
                             struct ruling *ruling) {
    if (count.never_sent && !count.fewest_lost && probe->program.exited &&
        !probe->program.exit_status && count.answers <= (int64_t)probe->context->normal->count) {
        conclude(ruling, VERDICT_INCONCLUSIVE,
                 "it made no more calls than usual, although RETRYLAB_CALLS was %lld",
                 (long long)probe->scene->calls);
        return true;
    }
    if (probe->scene->own->rows->workload->stream && ignores_stream(probe, ruling)) {
        ruling->verdict = VERDICT_INCONCLUSIVE; /* the user says that it applies */
        return true;
    }
    return false;
}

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
    if (ignores_workload(probe, count, ruling)) {
        return;
    }
    if (came_back_early(probe)) {
        judge_hint(probe, ruling);
        return;
    }
    if (!is_still_waiting(probe, ruling)) {
        conclude(ruling, VERDICT_PASS, "every rule held");
    }
    for (const struct rule *rule = scenario->rules; rule < scenario->rules + scenario->rule_count;
         rule++) {
        double value;
        if (rule_holds(rule, &summary, &value)) {
            continue;
        }
        if (isnan(value) && rule->figure == FIGURE_EXIT_STATUS) {
            conclude(ruling, VERDICT_FAIL, "%s: it was still running when its time was up",
                     rule->text);
            return;
        }
        if (isnan(value)) {
            conclude(ruling, VERDICT_INCONCLUSIVE, "%s: %s", rule->text,
                     count.succeeded == UNSET ? "its calls cannot be matched to its jobs; put "
                                                "job-0, job-1, ... in their prompts"
                                              : "the server has no such figure");
        } else {
            conclude(ruling, VERDICT_FAIL, "%s: it was %g%s", rule->text, value,
                     probe->program.exited ? "" : " when the program was stopped");
            return;
        }
    }
}
