#include "reports/csv.h"

#include "reports/columns.h"
#include "reports/roster.h"

#include <math.h>
#include <string.h>

static const char *const FIGURES[] = {"jobs",           "succeeded",     "attempts",
                                      "success_rate",   "wasted_calls",  "amplification",
                                      "makespan_s",     "goodput_per_s", "discarded_output_tokens",
                                      "latency_s.mean", "latency_s.p50", "latency_s.p95",
                                      "latency_s.p99",  "latency_s.max", NULL};
static const char *const COLLAPSE[] = {"collapsed_runs", "collapse_began_s", NULL};
static const char *const REASONS[] = {
    "max_attempts", "max_elapsed",     "not_retryable", "hint_too_long",
    "retry_budget", "refused_locally", "deadline",      NULL};
static const char *const REPLIES[] = {
    "ok",           "rate_limit", "slow_down", "quota",      "too_large",    "400",
    "401",          "500",        "502",       "503",        "504",          "529",
    "other_status", "reset",      "timeout",   "stream_cut", "stream_error", NULL};

static const struct group {
    const char *object; /* NULL for the row itself. */
    const char *const *paths;
    bool omits_zeros;
} GROUPS[] = {
    {.paths = FIGURES},
    {.paths = COLLAPSE},
    {.object = "ci95", .paths = FIGURES},
    {.object = "worst", .paths = FIGURES},
    {.object = "gave_up", .paths = REASONS, .omits_zeros = true},
    {.object = "replies", .paths = REPLIES, .omits_zeros = true},
    {0},
};

void csv_add_text(struct text *out, const char *string) {
    struct text printable = {0};
    char first = string[strspn(string, " ")];
    text_add(&printable, first && strchr("=+-@", first) ? "'" : "");
    add_printable(&printable, string);
    /* Some spreadsheets split at semicolons too. */
    const char *quote = strpbrk(printable.data, "\",; ") ? "\"" : "";
    text_add(out, quote);
    for (const char *at = printable.data; *at; at++) {
        text_add(out, *at == '"' ? "\"" : "");
        text_add_bytes(out, at, 1);
    }
    text_add(out, quote);
    text_free(&printable);
}

void csv_add_number(struct text *out, double number) {
    if (isfinite(number)) {
        text_printf(out, "%.12g", number);
    }
}

static void add_heading(struct text *out) {
    text_add(out, "name");
    for (const struct group *group = GROUPS; group->paths; group++) {
        for (const char *const *path = group->paths; *path; path++) {
            text_printf(out, ",%s%s%s", group->object ? group->object : "",
                        group->object ? "." : "", *path);
        }
    }
    text_add(out, ",makespan_vs_oracle,deployable\n");
}

static void add_row(struct text *out, const cJSON *row) {
    csv_add_text(out, row_name(row));
    for (const struct group *group = GROUPS; group->paths; group++) {
        const cJSON *object = group->object ? json_get(row, group->object) : row;
        for (const char *const *path = group->paths; *path; path++) {
            bool is_zero = group->omits_zeros && cJSON_IsObject(object) && !json_get(object, *path);
            text_add(out, ",");
            csv_add_number(out, is_zero ? 0 : number_at(object, *path));
        }
    }
    text_add(out, ",");
    csv_add_number(out, number_at(row, "makespan_vs_oracle"));
    text_add(out, cJSON_IsFalse(json_get(row, "deployable")) ? ",false\n" : ",true\n");
}

void csv_of_results(const cJSON *result, struct text *out) {
    add_heading(out);
    const cJSON *row;
    cJSON_ArrayForEach (row, array_at(result, "strategies")) {
        add_row(out, row);
    }
}
