/* Sentences about how a row did, its lost jobs and its expectations. */
#include "common/memory.h"
#include "reports/content/content.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define RULED_OUT_CHANCE 0.05

static const struct phrase {
    const char *key;
    const char *words;
} PLAIN_WORDS[] = {
    {"max_attempts", "ran out of attempts"},
    {"max_elapsed", "ran out of time"},
    {"not_retryable", "met an error that it does not retry"},
    {"hint_too_long", "were told to wait too long"},
    {"retry_budget", "found the retry budget spent"},
    {"refused_locally", "were refused by the client itself"},
    {"deadline", "missed the deadline"},
    {"rate_limit", "429 rate limit"},
    {"slow_down", "429 slow_down"},
    {"quota", "429 quota"},
    {"too_large", "429 too large"},
    {"other_status", "another status, such as 404"},
    {"reset", "connection reset"},
    {"stream_cut", "stream cut"},
    {"stream_error", "stream error"},
    {"not_sent", "never sent"},
    {"rpm", "requests a minute"},
    {"tpm", "tokens a minute"},
    {"itpm", "input tokens a minute"},
    {"otpm", "output tokens a minute"},
    {"rpd", "requests a day"},
    {"tpd", "tokens a day"},
    {"enforce_per", "a short span's share of the minute"},
};

void describe_counts(const char *opening, struct counts counts, struct text *out) {
    const char *separator = opening;
    FOR_EACH (count, counts) {
        if (count->mean > 0) {
            const struct phrase *plain =
                find_named(PLAIN_WORDS, COUNT_OF(PLAIN_WORDS), sizeof *PLAIN_WORDS, count->cause);
            text_printf(out, "%s%s (%s)", separator, plain ? plain->words : count->cause,
                        figure_count(count->mean).text);
            separator = ", ";
        }
    }
}

void describe_outcome(const struct result *result, const struct result_row *row, struct text *out) {
    const cJSON *class =
        row->class ? json_find(array_at(result->scenario, "classes"), "name", row->class) : NULL;
    say_within(out,
               "[Using {strategy}, ][{success_rate:percent} of its {jobs:count} "
               "[{calls?}{calls~1}task|job]{jobs:s} succeeded|[{succeeded:count}|-] of "
               "{attempts:count} requests were answered]"
               "[, with a p99 latency of {latency_s.p99:seconds}].[ It wasted {wasted_calls:count} "
               "call{wasted_calls:s}[{rate!}, and ended at {makespan_s:seconds}].]",
               row->json, json_get(class ? class : result->scenario, "workload"));
}

static int side_of(double value, double threshold) {
    return (value > threshold) - (value < threshold);
}

/* With as many digits as it takes to stay on its own side of the rule's number, and of 1. */
static void add_observed(struct text *out, double observed, const char *rule) {
    const char *number = rule + strlen(rule);
    while (number > rule && !strchr("<>=", number[-1])) {
        number--;
    }
    double threshold = strtod(number, NULL);
    char digits[32];
    for (int precision = 6; precision <= 17; precision++) {
        snprintf(digits, sizeof digits, "%.*g", precision, observed);
        double shown = strtod(digits, NULL);
        if (side_of(shown, threshold) == side_of(observed, threshold) &&
            side_of(shown, 1) == side_of(observed, 1)) {
            break;
        }
    }
    text_add(out, digits);
}

void describe_observation(const struct expectation *expectation, struct result_rows rows,
                          struct text *out) {
    const char *field = expectation->field;
    double observed = expectation->observed;
    const struct result_row *row = row_named(rows, expectation->strategy);
    if (isnan(observed) && row->mean[FIGURE_FALLS_BEHIND] > 0) {
        text_printf(out, "%s has no bound, since the queue grows while the load lasts", field);
    } else if (isnan(observed) && row->mean[FIGURE_OVERDRAWS] > 0) {
        text_printf(out, "%s will not last, since the load is over a limit", field);
    } else if (isnan(observed)) {
        text_printf(out, "%s had no value in at least one run", field);
    } else {
        text_printf(out, "%s was ", field);
        add_observed(out, observed, expectation->rule);
        bool is_long_run = strcmp(field, figure_path(FIGURE_GOODPUT).text) == 0
                               ? observed < row->worst[FIGURE_GOODPUT]
                               : observed == row->mean[FIGURE_LONG_RUN_SUCCESS] &&
                                     observed < row->worst[FIGURE_SUCCESS_RATE];
        text_add(out, is_long_run ? " in the long run" : " at worst");
    }
    if (starts_with(field, "latency_s")) {
        text_printf(out, " (success %s)", figure_percent(row->mean[FIGURE_SUCCESS_RATE]).text);
    }
}

struct figure figure_ruled_out(double tries) {
    return figure_percent(1 - pow(RULED_OUT_CHANCE, 1 / tries));
}
