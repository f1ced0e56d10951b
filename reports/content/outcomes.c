/* Sentences about how a row did, its lost jobs and its expectations. */
#include "reports/content/sentences.h"

#include "common/memory.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const struct {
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

static const char *in_plain_words(const char *key) {
    for (size_t i = 0; i < COUNT_OF(PLAIN_WORDS); i++) {
        if (strcmp(PLAIN_WORDS[i].key, key) == 0) {
            return PLAIN_WORDS[i].words;
        }
    }
    return key;
}

static void add_counts(struct text *out, const char *opening, struct counts counts) {
    const char *separator = opening;
    FOR_EACH (count, counts) {
        if (count->mean > 0) {
            text_printf(out, "%s%s (%s)", separator, in_plain_words(count->cause),
                        figure_count(count->mean).text);
            separator = ", ";
        }
    }
}

void describe_losses(const struct row *row, struct text *out) {
    size_t start = out->length;
    if (row->observed) {
        add_counts(out, "", row->replies);
    }
    add_counts(out, "", row->gave_up);
    add_counts(out, out->length > start ? "; lost to " : "lost to ", row->lost_to);
}

void describe_refusals(const struct row *row, struct text *out) {
    add_counts(out, "", row->refused_by);
}

/* The scenario, or its class of that name. */
static const cJSON *workload_owner(const cJSON *scenario, const char *class_name) {
    const cJSON *classes = array_at(scenario, "classes");
    const cJSON *class = class_name ? json_find(classes, "name", class_name) : NULL;
    return class ? class : scenario;
}

void describe_outcome(const struct result *result, const struct row *row, struct text *out) {
    const char *noun = number_at(workload_owner(result->scenario, row->class), "workload.calls") > 1
                           ? "task"
                           : "job";
    double jobs = row->mean[JOBS];
    if (row->strategy) {
        text_printf(out, "Using %s, ", row->strategy);
    }
    if (isnan(row->mean[SUCCESS])) {
        text_printf(out, "%s of %s requests were answered", figure_count(row->mean[SUCCEEDED]).text,
                    figure_count(row->mean[ATTEMPTS]).text);
    } else {
        text_printf(out, "%s of its %s %s%s succeeded", figure_percent(row->mean[SUCCESS]).text,
                    figure_count(jobs).text, noun, plural(jobs));
    }
    if (!isnan(row->mean[P99])) {
        text_printf(out, ", with a p99 latency of %s", figure_seconds(row->mean[P99]).text);
    }
    double wasted_calls = row->mean[WASTED];
    text_printf(out, ". It wasted %s call%s, and ended at %s.", figure_count(wasted_calls).text,
                plural(wasted_calls), figure_seconds(row->mean[MAKESPAN]).text);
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

void describe_observation(const struct expectation *expectation, struct rows rows,
                          struct text *out) {
    const char *field = expectation->field;
    double observed = expectation->observed;
    const struct row *row = row_named(rows, expectation->strategy);
    if (isnan(observed) && row->long_run.falls_behind) {
        text_printf(out, "%s has no bound, since the queue grows while the load lasts", field);
    } else if (isnan(observed) && row->long_run.overdraws) {
        text_printf(out, "%s will not last, since the load is over a limit", field);
    } else if (isnan(observed)) {
        text_printf(out, "%s had no value in at least one run", field);
    } else {
        text_printf(out, "%s was ", field);
        add_observed(out, observed, expectation->rule);
        bool is_long_run =
            observed == row->mean[LONG_RUN_SUCCESS] && observed < row->worst[SUCCESS];
        text_add(out, is_long_run ? " in the long run" : " at worst");
    }
    if (starts_with(field, "latency_s")) {
        text_printf(out, " (success %s)", figure_percent(row->mean[SUCCESS]).text);
    }
}
