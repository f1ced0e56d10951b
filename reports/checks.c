#include "reports/checks.h"

#include "common/memory.h"
#include "reports/columns.h"
#include "reports/reports.h"
#include "reports/roster.h"

#include <string.h>

enum { PAGE_COLUMNS = 100, DETAIL_INDENT = 12 };

bool is_check_result(const cJSON *result) {
    return array_at(result, "checks");
}

static bool has_verdict(const cJSON *check, const char *verdict) {
    return strcmp(json_string(check, "verdict", ""), verdict) == 0;
}

bool is_finding(const cJSON *check) {
    return has_verdict(check, "fail") || has_verdict(check, "warn");
}

void describe_check_totals(const cJSON *result, struct text *out) {
    static const char *const verdicts[] = {"pass", "warn", "fail", "inconclusive"};
    for (size_t i = 0; i < COUNT_OF(verdicts); i++) {
        int count = 0;
        const cJSON *check;
        cJSON_ArrayForEach (check, array_at(result, "checks")) {
            count += has_verdict(check, verdicts[i]);
        }
        text_printf(out, "%s%d %s", i ? ", " : "", count, verdicts[i]);
    }
}

void describe_verdict(const cJSON *check, struct text *out) {
    const char *excuse = json_string(check, "excused", NULL);
    text_add(out, json_string(check, "verdict", ""));
    if (excuse) {
        text_add(out, strcmp(excuse, "allowed") == 0 ? " (allowed)" : " (known)");
    }
}

/* The same reply at nearly the same time. */
static bool is_alike(const cJSON *first, const cJSON *other) {
    return first == other ||
           (number_at(other, "at_s") - number_at(first, "at_s") < 0.01 &&
            strcmp(json_string(first, "cause", ""), json_string(other, "cause", "")) == 0);
}

void describe_attempts(const cJSON *check, struct text *out) {
    double shown = 0;
    for (const cJSON *attempt = cJSON_GetArrayItem(array_at(check, "timeline"), 0); attempt;) {
        const cJSON *first = attempt;
        int alike = 0;
        for (; attempt && is_alike(first, attempt); attempt = attempt->next) {
            alike++;
        }
        text_printf(out, "%s%.2f s: %s", shown ? ", " : "", number_at(first, "at_s"),
                    json_string(first, "cause", ""));
        if (number_at(first, "hint_s") > 0) {
            text_printf(out, " (wait %.2f s)", number_at(first, "hint_s"));
        }
        if (alike > 1) {
            text_printf(out, " × %d", alike);
        }
        shown += alike;
    }
    if (number_at(check, "requests") > shown) {
        text_printf(out, ", and %.0f more", number_at(check, "requests") - shown);
    }
}

static void add_detail(struct text *out, const char *label, const char *words) {
    if (*words) {
        text_printf(out, "  %-*s", DETAIL_INDENT - 2, label);
        add_wrapped(out, words, DETAIL_INDENT, PAGE_COLUMNS);
    }
}

static size_t add_verdict_and_id(const cJSON *check, bool colour, struct text *out) {
    const char *style = has_verdict(check, "pass")   ? "32"
                        : has_verdict(check, "fail") ? "1;31"
                        : has_verdict(check, "warn") ? "33"
                                                     : "2";
    struct text verdict = {0};
    struct text plain = {0};
    describe_verdict(check, &verdict);
    add_shortened(&plain, verdict.data, 14);
    text_printf(out, "%s%s%s%-15s%s", colour ? "\033[" : "", colour ? style : "", colour ? "m" : "",
                text_string(&plain), colour ? "\033[0m" : "");
    text_clear(&plain);
    add_shortened(&plain, json_string(check, "id", ""), 40);
    text_add(out, text_string(&plain));
    size_t columns = 15 + columns_of(text_string(&plain));
    text_free(&verdict);
    text_free(&plain);
    return columns;
}

void checks_terminal(const cJSON *result, bool colour, struct text *out) {
    struct text line = {0};
    const cJSON *check;
    cJSON_ArrayForEach (check, array_at(result, "checks")) {
        size_t columns = add_verdict_and_id(check, colour, out);
        size_t indent = columns < 35 ? 36 : columns + 1;
        text_printf(out, "%*s", (int)(indent - columns), "");
        add_wrapped(out, json_string(check, "observed", ""), indent, PAGE_COLUMNS);
    }
    cJSON_ArrayForEach (check, array_at(result, "checks")) {
        if (is_finding(check)) {
            text_add(out, "\n");
            add_verdict_and_id(check, colour, out);
            text_add(out, "\n");
            add_detail(out, "expected", json_string(check, "expected", ""));
            add_detail(out, "observed", json_string(check, "observed", ""));
            text_clear(&line);
            describe_attempts(check, &line);
            add_detail(out, "requests", text_string(&line));
            add_detail(out, "fix", json_string(check, "fix", ""));
            text_printf(out, "  %-*s", DETAIL_INDENT - 2, "rerun"); /* whole, to be pasted */
            add_printable(out, json_string(check, "rerun", ""));
            text_add(out, "\n");
        }
    }
    text_add(out, "\n");
    describe_check_totals(result, out);
    text_add(out, "\n");
    text_free(&line);
}

static void add_markdown(struct text *out, const char *before, const char *words) {
    struct text printable = {0};
    add_printable(&printable, words);
    text_add(out, before);
    for (const char *at = text_string(&printable); *at; at++) {
        text_printf(out, "%s%c", strchr("\\`*_[]<>|&~#!@$", *at) ? "\\" : "", *at);
    }
    text_free(&printable);
}

void report_markdown(const cJSON *result, struct text *out) {
    struct text words = {0};
    add_markdown(out, "## retrylab check: ", json_string(result, "program", ""));
    text_add(out, "\n\n");
    describe_check_totals(result, out);
    text_add(out, "\n\n| Check | Verdict | Observed |\n|---|---|---|\n");
    const cJSON *check;
    cJSON_ArrayForEach (check, array_at(result, "checks")) {
        text_clear(&words);
        describe_verdict(check, &words);
        add_markdown(out, "| ", json_string(check, "id", ""));
        add_markdown(out, " | ", words.data);
        add_markdown(out, " | ", json_string(check, "observed", ""));
        text_add(out, " |\n");
    }
    cJSON_ArrayForEach (check, array_at(result, "checks")) {
        if (is_finding(check)) {
            text_clear(&words);
            describe_attempts(check, &words);
            add_markdown(out, "\n### ", json_string(check, "id", ""));
            add_markdown(out, "\n\n- Expected: ", json_string(check, "expected", ""));
            add_markdown(out, "\n- Observed: ", json_string(check, "observed", ""));
            add_markdown(out, "\n- Requests: ", text_string(&words));
            add_markdown(out, "\n- Fix: ", json_string(check, "fix", ""));
            text_add(out, "\n\nRerun it with:\n\n    ");
            add_printable(out, json_string(check, "rerun", ""));
            text_add(out, "\n");
        }
    }
    text_free(&words);
}
