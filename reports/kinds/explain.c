/* A log, explained: the limiter that fits it, the causes of its refusals, and their cures. */
#include "reports/kinds/kind.h"

#include <string.h>

static void add_csv(struct text *out, const struct result *result) {
    const char *const keys[] = {
        "change",   "kind",  "jobs_saved",         figure_specs[FIGURE_SUCCESS_RATE].path,
        "attempts", "p99_s", "other_success_rate", "cost",
        "flags",    NULL};
    csv_add_list(out, array_at(result->json, "cures"), keys);
}

/* An explanation has no rules to break, so what it cannot vouch for is skipped, and never fails. */
static void add_cases(struct junit *junit, const struct result *result) {
    const struct explained_log *log = result->details;
    FOR_EACH (cause, log->causes) {
        const char *kind = json_string(cause->json, "kind", "");
        junit_add_case(junit, "retrylab explain", kind,
                       strcmp(kind, "unexplained") == 0 ? CASE_SKIPPED : CASE_PASSED, cause->name);
    }
    const cJSON *twin = json_get(result->json, "twin");
    bool reproduces = is_true_at(twin, "reproduces");
    if (cJSON_IsObject(twin)) {
        junit_add_case(junit, "retrylab explain", "the twin reproduces the log",
                       reproduces ? CASE_PASSED : CASE_SKIPPED,
                       reproduces ? json_string(twin, "client", "?")
                                  : "the cures are a rough guide only");
    }
}

static void compare_words(struct baseline *comparison, const char *name, const char *figure,
                          const char *before, const char *after) {
    if (strcmp(before, after) != 0) {
        comparison_add_figure(comparison, name, CHANGED, figure, json_text(before),
                              json_text(after));
    }
}

static void compare_limits(struct baseline *comparison, const void *old, const void *new) {
    const char *key = ((const struct log_item *)new)->name;
    const cJSON *before = ((const struct log_item *)old)->json;
    const cJSON *after = ((const struct log_item *)new)->json;
    if (number_at(before, "high") < number_at(after, "low") ||
        number_at(after, "high") < number_at(before, "low")) {
        comparison_add_figure(comparison, key, CHANGED, "value",
                              cJSON_CreateNumber(number_at(before, "value")),
                              cJSON_CreateNumber(number_at(after, "value")));
    }
    if (is_true_at(before, "certain") && is_true_at(after, "certain")) {
        compare_words(comparison, key, "window", json_string(before, "window", ""),
                      json_string(after, "window", ""));
    }
}

static const char *main_cause(const struct explained_log *log) {
    return log->causes.count ? json_string(log->causes.items->json, "kind", "") : "none";
}

/* Two logs are of different traffic, so a difference is a change and never a regression. */
static void compare(struct baseline *comparison, const struct result *old,
                    const struct result *new) {
    const struct explained_log *before = old->details;
    const struct explained_log *after = new->details;
    comparison->pairs++;
    compare_words(comparison, NULL, "cause", main_cause(before), main_cause(after));
    COMPARE_LISTS(comparison, before->limits, after->limits, compare_limits);
}

const struct kind explain_kind = {
    .command = "explain",
    .decode = decode_explained_log,
    .add_sections = add_explain,
    .add_charts = {chart_log},
    .add_csv = add_csv,
    .add_cases = add_cases,
    .compare = compare,
    .sure_charts = {"explain-timeline"},
};
