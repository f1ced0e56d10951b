#include "reports/csv.h"

#include "reports/columns.h"
#include "reports/grid.h"
#include "reports/kind.h"
#include "reports/roster.h"

#include <math.h>
#include <string.h>

static const char *const FIGURES[] = {"jobs",           "succeeded",     "attempts",
                                      "success_rate",   "wasted_calls",  "amplification",
                                      "makespan_s",     "goodput_per_s", "discarded_output_tokens",
                                      "latency_s.mean", "latency_s.p50", "latency_s.p95",
                                      "latency_s.p99",  "latency_s.max", NULL};
static const char *const COLLAPSE[] = {"collapsed_runs", "collapse_began_s", NULL};
static const char *const BILL[] = {"unused_tokens", "cost", "unused_cost", NULL};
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
    {.paths = BILL},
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
    text_add(out, !row                                         ? ",\n"
                  : cJSON_IsFalse(json_get(row, "deployable")) ? ",false\n"
                                                               : ",true\n");
}

static void add_value(struct text *out, const cJSON *value) {
    if (cJSON_IsNumber(value)) {
        csv_add_number(out, value->valuedouble);
    } else if (value && !cJSON_IsNull(value)) {
        struct text words = {0};
        describe_value(value, &words);
        csv_add_text(out, text_string(&words));
        text_free(&words);
    }
}

/* Adds the cells of `item` under `keys`, or the keys themselves for a NULL item. */
static void add_fields(struct text *out, const cJSON *item, const char *const *keys) {
    for (const char *const *key = keys; *key; key++) {
        text_add(out, key == keys ? "" : ",");
        text_add(out, item ? "" : *key);
        add_value(out, json_get(item, *key));
    }
}

static void add_list(struct text *out, const cJSON *list, const char *const *keys) {
    add_fields(out, NULL, keys);
    text_add(out, "\n");
    const cJSON *item;
    cJSON_ArrayForEach (item, list) {
        add_fields(out, item, keys);
        text_add(out, "\n");
    }
}

static void add_sweep(struct text *out, const cJSON *result) {
    const cJSON *varied;
    cJSON_ArrayForEach (varied, array_at(result, "vary")) {
        csv_add_text(out, json_string(varied, "key", ""));
        text_add(out, ",");
    }
    text_add(out, "rules_met,");
    add_heading(out);
    const cJSON *point;
    cJSON_ArrayForEach (point, array_at(result, "points")) {
        const cJSON *row;
        cJSON_ArrayForEach (row, array_at(point, "strategies")) {
            static const char *const OUTCOMES[] = {
                [RULES_ABSENT] = ",", [RULES_MET] = "true,", [RULES_UNMET] = "false,"};
            cJSON_ArrayForEach (varied, array_at(result, "vary")) {
                add_value(out, json_get(json_get(point, "values"), json_string(varied, "key", "")));
                text_add(out, ",");
            }
            text_add(out, OUTCOMES[point_rules(point, row)]);
            add_row(out, row);
        }
    }
}

static void add_plan(struct text *out, const cJSON *result) {
    static const char *const KEYS[] = {"strategy", "value", "works_from", "works_to", "bound",
                                       "headroom", "binds", "reason",     NULL};
    add_fields(out, NULL, KEYS);
    text_add(out, ",");
    add_heading(out);
    const cJSON *answer;
    cJSON_ArrayForEach (answer, array_at(result, "answers")) {
        const cJSON *row = cJSON_GetArrayItem(array_at(answer, "rows"), 0);
        do { /* A null answer has no rows, and still gets a line. */
            add_fields(out, answer, KEYS);
            text_add(out, ",");
            add_row(out, row);
            row = row ? row->next : NULL;
        } while (row);
    }
}

void csv_of_results(const cJSON *result, struct text *out) {
    static const char *const CHECK_KEYS[] = {"id",       "verdict",  "blocking", "excused",
                                             "requests", "expected", "observed", "fix",
                                             "rerun",    NULL};
    static const char *const CANDIDATE_KEYS[] = {"name",     "success_rate", "wasted_calls",
                                                 "p99_s",    "makespan_s",   "meets",
                                                 "on_front", "settings",     NULL};
    const cJSON *row;
    switch (kind_of(result)) {
    case RESULT_RUN:
        add_heading(out);
        cJSON_ArrayForEach (row, array_at(result, "strategies")) {
            add_row(out, row);
        }
        break;
    case RESULT_CHECK:
        add_list(out, array_at(result, "checks"), CHECK_KEYS);
        break;
    case RESULT_SWEEP:
        add_sweep(out, result);
        break;
    case RESULT_PLAN:
        add_plan(out, result);
        break;
    case RESULT_TUNE:
        add_list(out, array_at(result, "candidates"), CANDIDATE_KEYS);
        break;
    }
}
