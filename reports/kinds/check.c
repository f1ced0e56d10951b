/* The report of `check`: its verdicts on a real program. */
#include "reports/kinds/kind.h"

#include <string.h>

#define RERUN_START "retrylab check --only "
#define SAME_INSTANT_S 0.01

static void add_totals(struct document *document, const struct checks *checks) {
    int counts[VERDICT_COUNT] = {0};
    int blocking = 0;
    int excused = 0;
    bool policy_blocks = false;
    FOR_EACH (check, *checks) {
        counts[check->verdict]++;
        blocking += check->blocking;
        excused += check->excused != NULL;
        policy_blocks = policy_blocks || (check->blocking && check->verdict != VERDICT_FAIL);
    }
    struct text *out = document_add_paragraph(document, blocking ? TONE_BAD : TONE_GOOD,
                                              blocking ? "FAILED: " : "PASSED: ");
    text_printf(out, "%d pass, %d warn, %d fail, %d inconclusive", counts[VERDICT_PASS],
                counts[VERDICT_WARN], counts[VERDICT_FAIL], counts[VERDICT_INCONCLUSIVE]);
    text_printf(out, counts[VERDICT_SKIP] ? ", %d skip." : ".", counts[VERDICT_SKIP]);
    if (excused) {
        text_printf(out, " %d %s allowed or known.", excused, excused == 1 ? "is" : "are");
    }
    if (policy_blocks) {
        text_add(out, checks->strict ? " Under --strict, warn and inconclusive fail too."
                                     : " A check that passed in the baseline is now inconclusive.");
    } else if (!blocking && !checks->strict &&
               counts[VERDICT_WARN] + counts[VERDICT_INCONCLUSIVE]) {
        text_add(out, " Warn and inconclusive fail only under --strict.");
    }
}

static void add_tools(struct document *document, const cJSON *json) {
    const char *unjudged = json_string(json, "unjudged", NULL);
    if (!unjudged) {
        return;
    }
    struct text *out = document_add_paragraph(document, TONE_WARNING, "Tools left alone: ");
    JSON_EACH (name, array_at(json, "tools_left_alone")) {
        text_printf(out, "%s%s ", cJSON_IsString(name) ? name->valuestring : "?",
                    name->next ? "," : ".");
    }
    text_printf(out, "Not judged for that: %s. Name a tool that is safe to run in --tools.",
                unjudged);
}

/* "fail", or "fail (allowed)" */
static void describe_verdict(const struct check_result *check, struct text *out) {
    text_add(out, VERDICT_NAMES[check->verdict]);
    if (check->excused) {
        text_add(out, strcmp(check->excused, "allowed") == 0 ? " (allowed)" : " (known)");
    }
}

/* The same reply at nearly the same time. */
static bool is_alike(const cJSON *first, const cJSON *other) {
    return other && number_at(other, "at_s") - number_at(first, "at_s") < SAME_INSTANT_S &&
           strcmp(json_string(first, "cause", ""), json_string(other, "cause", "")) == 0;
}

/* "0.00 s: rate_limit (wait 2.00 s), 2.41 s: ok" */
static void describe_attempts(const struct check_result *check, struct text *out) {
    double shown = 0;
    for (const cJSON *first = check->first_request, *next; first; first = next) {
        int alike = 1;
        for (next = first->next; is_alike(first, next); next = next->next) {
            alike++;
        }
        text_printf(out, "%s%.2f s: ", shown ? ", " : "", number_at(first, "at_s"));
        say(out, "{cause=other_status}{status>0}{status}|{cause:text}", first);
        if (number_at(first, "hint_s") > 0) {
            text_printf(out, " (wait %.2f s)", number_at(first, "hint_s"));
        }
        if (alike > 1) {
            text_printf(out, " × %d", alike);
        }
        shown += alike;
    }
    if (number_at(check->json, "requests") > shown) {
        text_printf(out, ", and %.0f more", number_at(check->json, "requests") - shown);
    }
}

/* For JUnit: one line, with all that a finding needs. */
static void describe_check(const struct check_result *check, struct text *out) {
    describe_verdict(check, out);
    say(out, ": [{observed:text}].", check->json);
    if (check->is_finding) {
        say(out, " Expected: [{expected:text}]. Requests: ", check->json);
        describe_attempts(check, out);
        say(out, ". Fix: [{fix:text}][{example?} Example: {example:text}.] Rerun: [{rerun:text}]",
            check->json);
    }
}

static const struct {
    enum tone tone;
    int gravity;
} VERDICTS[VERDICT_COUNT] = {[VERDICT_PASS] = {TONE_GOOD, 0},
                             [VERDICT_SKIP] = {TONE_FAINT, 1},
                             [VERDICT_INCONCLUSIVE] = {TONE_WARNING, 2},
                             [VERDICT_WARN] = {TONE_WARNING, 3},
                             [VERDICT_FAIL] = {TONE_BAD, 4}};

/* Like verdicts stand together, and the gravest where the eye lands: a page's top, a terminal's
 * end. */
static void add_verdicts(struct document *document, const struct checks *checks) {
    struct table *table = document_add_table(document);
    table->is_checklist = true;
    for (int step = 0; step < VERDICT_COUNT; step++) {
        int gravity = document->room.is_terminal ? step : VERDICT_COUNT - 1 - step;
        FOR_EACH (check, *checks) {
            if (VERDICTS[check->verdict].gravity != gravity) {
                continue;
            }
            table_add(table, "Check", COLUMN_NAMES, check->id);
            struct cell *verdict = table_add(table, "Verdict", COLUMN_NAMES, "");
            describe_verdict(check, &verdict->words);
            verdict->tone = VERDICTS[check->verdict].tone;
            table_add(table, "Observed", COLUMN_PROSE, check->observed)->tone =
                gravity <= VERDICTS[VERDICT_SKIP].gravity ? TONE_FAINT : TONE_PLAIN;
            table_end_row(table);
        }
    }
}

/* Whether `other` is a further finding with the cause of `check`. */
static bool is_kin(const struct check_result *check, const struct check_result *other) {
    return other != check && other->is_finding && check->cause && other->cause &&
           strcmp(check->cause, other->cause) == 0;
}

static int weight_of(const struct check_result *check) {
    return check->blocking * VERDICT_COUNT + VERDICTS[check->verdict].gravity;
}

/* The gravest finding of a cause, or the first of those, stands for the others. */
static bool leads(const struct checks *checks, const struct check_result *check) {
    FOR_EACH (other, *checks) {
        if (is_kin(check, other) && weight_of(other) + (other < check) > weight_of(check)) {
            return false;
        }
    }
    return check->is_finding;
}

/* The finding's own command, with its kin added to --only. */
static void describe_rerun(const struct checks *checks, const struct check_result *check,
                           struct text *out) {
    struct text own = {0};
    struct text ids = {0};
    text_add(&own, RERUN_START);
    text_add_shell_word(&own, check->id);
    text_add(&ids, check->id);
    FOR_EACH (other, *checks) {
        if (is_kin(check, other)) {
            text_printf(&ids, ",%s", other->id);
        }
    }
    const char *rerun = json_string(check->json, "rerun", "");
    bool is_usual = starts_with(rerun, own.data);
    if (is_usual) {
        text_add(out, RERUN_START);
        text_add_shell_word(out, ids.data);
    }
    text_add(out, rerun + (is_usual ? own.length : 0));
    text_free(&own);
    text_free(&ids);
}

static void add_detail(struct document *document, const char *label, const char *words) {
    if (*words) {
        document_add_item(document, label, words);
    }
}

static void add_in_full(struct document *document, const struct checks *checks,
                        const struct check_result *check) {
    struct block *heading = document_add(document, BLOCK_HEADING, check->id);
    describe_verdict(check, &heading->label);
    heading->tone = VERDICTS[check->verdict].tone;
    struct text attempts = {0};
    describe_attempts(check, &attempts);
    add_detail(document, "expected", json_string(check->json, "expected", ""));
    add_detail(document, "observed", check->observed);
    add_detail(document, "requests", text_string(&attempts));
    struct text kin = {0};
    FOR_EACH (other, *checks) {
        if (is_kin(check, other)) {
            text_printf(&kin, "%s%s", kin.length ? ", " : "", other->id);
        }
    }
    add_detail(document, "also", text_string(&kin));
    text_free(&kin);
    add_detail(document, "fix", json_string(check->json, "fix", ""));
    const char *example = json_string(check->json, "example", "");
    if (*example) { /* as code, so that its path stays whole */
        text_add(&document_add(document, BLOCK_CODE, example)->label, "example");
    }
    struct block *rerun = document_add(document, BLOCK_CODE, "");
    text_add(&rerun->label, "rerun");
    describe_rerun(checks, check, &rerun->words);
    text_free(&attempts);
}

/* A terminal ends with the findings in full; a page names them first, and says how it was run. */
static void add_overview(struct document *document, const struct result *result) {
    const struct checks *checks = result->details;
    FOR_EACH (check, *checks) {
        if (leads(checks, check)) {
            struct block *item = document_add_item(document, "", "");
            describe_verdict(check, &item->label);
            item->tone = VERDICTS[check->verdict].tone;
            text_printf(&item->words, "%s: %s", check->id, check->observed);
            int kin = 0;
            FOR_EACH (other, *checks) {
                kin += is_kin(check, other);
            }
            if (kin) {
                text_printf(&item->words, " (and %d more with the same cause)", kin);
            }
        }
    }
    document->part = PART_ASSUMPTIONS;
    document_add(document, BLOCK_HEADING, "Assumptions");
    document_add(document, BLOCK_ITEM,
                 "Each case ran the unmodified program in a fresh process, against a fresh mock.");
    text_printf(&document_add(document, BLOCK_ITEM, "")->words,
                "A warning %s. Missing evidence is inconclusive, never a pass.",
                checks->strict ? "counts as a failure" : "is a matter of policy");
    add_said(document, BLOCK_ITEM, TONE_PLAIN,
             "{speed>1}Long waits ran up to {speed} times as fast.", result->json);
}

static void add_sections(struct document *document, const struct result *result) {
    const struct checks *checks = result->details;
    /* In a terminal, the user has only just typed the program's name. */
    if (!document->room.is_terminal) {
        text_add(&document_add(document, BLOCK_TITLE, "retrylab check: ")->words,
                 result->program ? result->program : "");
    }
    add_changes(document, result);
    document->answer_last = true;
    document->part = PART_ANSWER;
    add_totals(document, checks);
    add_tools(document, result->json);
    if (!document->room.is_terminal) {
        add_overview(document, result);
    }
    document->part = PART_FIGURES;
    if (!document->room.is_terminal) {
        document_add(document, BLOCK_HEADING, "Checks");
    }
    add_verdicts(document, checks);
    /* On a page they come before the chart and the table, both of which are long. */
    document->part = document->room.is_terminal ? PART_FIGURES : PART_RULES;
    FOR_EACH (check, *checks) {
        if (leads(checks, check)) {
            add_in_full(document, checks, check);
        }
    }
}

static void add_csv(struct text *out, const struct result *result) {
    static const char *const KEYS[] = {"id",       "verdict",  "blocking", "excused",
                                       "requests", "expected", "observed", "fix",
                                       "rerun",    "cause",    "example",  NULL};
    csv_add_list(out, array_at(result->json, "checks"), KEYS);
}

static bool is_undecided(const struct check_result *check) {
    return check->verdict == VERDICT_INCONCLUSIVE || check->verdict == VERDICT_SKIP;
}

static void add_cases(struct junit *junit, const struct result *result) {
    const struct checks *checks = result->details;
    FOR_EACH (check, *checks) {
        struct text message = {0};
        describe_check(check, &message);
        junit_add_case(junit, "retrylab check", check->id,
                       check->blocking       ? CASE_FAILED
                       : is_undecided(check) ? CASE_SKIPPED
                                             : CASE_PASSED,
                       message.data);
        text_free(&message);
    }
}

static void compare_checks(struct baseline *comparison, const void *old, const void *new) {
    static const int SEVERITY[VERDICT_COUNT] = {[VERDICT_WARN] = 1, [VERDICT_FAIL] = 2};
    const struct check_result *before = old;
    const struct check_result *after = new;
    const cJSON *known = json_get(before->json, "calls");
    const cJSON *calls = json_get(after->json, "calls");
    bool was_known =
        before->verdict == after->verdict || SEVERITY[before->verdict] > SEVERITY[after->verdict];
    if (was_known && after->is_finding && fault_has_spread(known, calls)) {
        comparison_add_figure(comparison, after->id, WORSE, "calls", cJSON_Duplicate(known, true),
                              cJSON_Duplicate(calls, true));
    }
    if (before->verdict == after->verdict) {
        return;
    }
    bool lost_evidence = before->verdict == VERDICT_PASS && after->verdict == VERDICT_INCONCLUSIVE;
    bool lost_call = cJSON_GetArraySize(known) && after->verdict == VERDICT_PASS &&
                     (!cJSON_GetArraySize(calls) || fault_has_spread(calls, known));
    enum direction direction = lost_evidence || SEVERITY[after->verdict] > SEVERITY[before->verdict]
                                   ? WORSE
                               : is_undecided(after) || lost_call ? CHANGED
                                                                  : BETTER;
    comparison_add_figure(comparison, after->id, direction, "verdict",
                          json_text(VERDICT_NAMES[before->verdict]),
                          json_text(VERDICT_NAMES[after->verdict]));
}

static void compare(struct baseline *comparison, const struct result *old,
                    const struct result *new) {
    const struct checks *before = old->details;
    const struct checks *after = new->details;
    COMPARE_LISTS(comparison, *before, *after, compare_checks);
}

const struct kind check_kind = {
    .command = "check",
    .decode = decode_checks,
    .add_sections = add_sections,
    .add_charts = {chart_requests},
    .add_csv = add_csv,
    .add_cases = add_cases,
    .compare = compare,
    .sure_charts = {"check-requests"},
};
