#include "reports/content/checks.h"

#include "common/memory.h"
#include "reports/content/content.h"

#include <string.h>

static bool has_verdict(const cJSON *check, const char *verdict) {
    return strcmp(json_string(check, "verdict", ""), verdict) == 0;
}

bool is_finding(const cJSON *check) {
    return has_verdict(check, "fail") || has_verdict(check, "warn");
}

static void describe_totals(const cJSON *result, struct text *out) {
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

static enum tone tone_of(const cJSON *check) {
    return has_verdict(check, "pass")   ? TONE_GOOD
           : has_verdict(check, "fail") ? TONE_BAD
           : has_verdict(check, "warn") ? TONE_WARNING
                                        : TONE_FAINT;
}

static void add_verdicts(struct document *document, const cJSON *result) {
    struct table *table = document_add_table(document);
    table->is_checklist = true;
    table_add_column(table, "Check", COLUMN_NAMES);
    table_add_column(table, "Verdict", COLUMN_NAMES);
    table_add_column(table, "Observed", COLUMN_PROSE);
    const cJSON *check;
    cJSON_ArrayForEach (check, array_at(result, "checks")) {
        table_add_words(table, json_string(check, "id", ""));
        struct cell *verdict = table_add_words(table, "");
        describe_verdict(check, &verdict->words);
        verdict->tone = tone_of(check);
        table_add_words(table, json_string(check, "observed", ""));
    }
}

static void add_detail(struct document *document, const char *label, const char *words) {
    if (*words) {
        document_add_item(document, label, words);
    }
}

static void add_finding(struct document *document, const cJSON *check) {
    struct block *heading = document_add(document, BLOCK_HEADING, json_string(check, "id", ""));
    describe_verdict(check, &heading->label);
    heading->tone = tone_of(check);
    struct text attempts = {0};
    describe_attempts(check, &attempts);
    add_detail(document, "expected", json_string(check, "expected", ""));
    add_detail(document, "observed", json_string(check, "observed", ""));
    add_detail(document, "requests", text_string(&attempts));
    add_detail(document, "fix", json_string(check, "fix", ""));
    text_add(&document_add(document, BLOCK_CODE, json_string(check, "rerun", ""))->label, "rerun");
    text_free(&attempts);
}

/* A terminal ends with the findings in full; a page names them first, and says how it was run. */
static void add_overview(struct document *document, const cJSON *result) {
    const cJSON *check;
    cJSON_ArrayForEach (check, array_at(result, "checks")) {
        if (is_finding(check)) {
            struct block *item = document_add_item(document, "", "");
            describe_verdict(check, &item->label);
            item->tone = tone_of(check);
            text_printf(&item->words, "%s: %s", json_string(check, "id", ""),
                        json_string(check, "observed", ""));
        }
    }
    document->part = PART_ASSUMPTIONS;
    document_add(document, BLOCK_HEADING, "Assumptions");
    document_add_item(
        document, "",
        "Each case ran the unmodified program in a fresh process, against a fresh mock.");
    document_add_item(
        document, "",
        cJSON_IsTrue(json_get(result, "strict"))
            ? "A warning counts as a failure. Missing evidence is inconclusive, never a pass."
            : "A warning is a matter of policy. Missing evidence is inconclusive, never a pass.");
    if (number_at(result, "speed") > 1) {
        text_printf(&document_add_item(document, "", "")->words,
                    "Long waits ran up to %s times as fast.",
                    figure_exact(number_at(result, "speed")).text);
    }
    document->part = PART_FIGURES;
    document_add(document, BLOCK_HEADING, "Checks");
}

void add_check(struct document *document, const cJSON *result) {
    document->answer_last = true;
    document->part = PART_ANSWER;
    describe_totals(result, &document_add_paragraph(document, TONE_PLAIN, "")->words);
    if (!document->room.is_terminal) {
        add_overview(document, result);
    }
    document->part = PART_FIGURES;
    add_verdicts(document, result);
    const cJSON *check;
    cJSON_ArrayForEach (check, array_at(result, "checks")) {
        if (is_finding(check)) {
            add_finding(document, check);
        }
    }
}
