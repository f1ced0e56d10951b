/* One test case for each rule and each strategy that it covers, at each point of a sweep; or for
 * each check, each answer of a plan, or the winner of a tuning. */
#include "reports/reports.h"

#include "reports/candidates.h"
#include "reports/content/checks.h"
#include "reports/content/sentences.h"
#include "reports/render/render.h"

#include <math.h>
#include <string.h>

struct junit {
    struct text cases;
    int tests;
    int failures;
    int skipped;
};

/* `element` is failure, skipped or system-out. */
static void add_case(struct junit *junit, const char *group, const char *name, const char *element,
                     const char *message) {
    struct text *out = &junit->cases;
    bool is_output = strcmp(element, "system-out") == 0;
    junit->tests++;
    junit->failures += strcmp(element, "failure") == 0;
    junit->skipped += strcmp(element, "skipped") == 0;
    text_add(out, "    <testcase classname=\"");
    add_markup_text(out, group);
    text_add(out, "\" name=\"");
    add_markup_text(out, name);
    text_printf(out, "\">\n      <%s%s", element, is_output ? ">" : " message=\"");
    add_markup_text(out, message);
    text_printf(out, "%s\n    </testcase>\n", is_output ? "</system-out>" : "\"/>");
}

/* `result` may be a point of a sweep. */
static void add_expectations(struct junit *junit, const cJSON *result) {
    struct roster roster = roster_make(result, SIZE_MAX);
    const cJSON *expectation;
    cJSON_ArrayForEach (expectation, array_at(result, "expectations")) {
        struct text observation = {0};
        struct text name = {0};
        text_add(&name, json_string(expectation, "rule", ""));
        text_add(&name, json_get(result, "values") ? " at " : "");
        describe_point(result, &name);
        describe_observation(expectation, &roster, &observation);
        add_case(junit, json_string(expectation, "strategy", ""), text_string(&name),
                 cJSON_IsTrue(json_get(expectation, "passed")) ? "system-out" : "failure",
                 observation.data);
        text_free(&observation);
        text_free(&name);
    }
    roster_free(&roster);
}

static void add_checks(struct junit *junit, const cJSON *result) {
    const cJSON *check;
    cJSON_ArrayForEach (check, array_at(result, "checks")) {
        struct text message = {0};
        describe_verdict(check, &message);
        text_printf(&message, ": %s.", json_string(check, "observed", ""));
        if (is_finding(check)) {
            text_printf(&message, " Expected: %s. Requests: ", json_string(check, "expected", ""));
            describe_attempts(check, &message);
            text_printf(&message, ". Fix: %s Rerun: %s", json_string(check, "fix", ""),
                        json_string(check, "rerun", ""));
        }
        bool skipped = strcmp(json_string(check, "verdict", ""), "inconclusive") == 0;
        add_case(junit, "retrylab check", json_string(check, "id", ""),
                 cJSON_IsTrue(json_get(check, "blocking")) ? "failure"
                 : skipped                                 ? "skipped"
                                                           : "system-out",
                 message.data);
        text_free(&message);
    }
}

static void add_answers(struct junit *junit, const cJSON *result) {
    const char *key = json_string(result, "find", "");
    const cJSON *answer;
    cJSON_ArrayForEach (answer, array_at(result, "answers")) {
        double value = number_at(answer, "value");
        add_case(junit, row_name(answer), key, isnan(value) ? "failure" : "system-out",
                 isnan(value) ? json_string(answer, "reason", "") : figure_exact(value).text);
    }
}

static void add_regressions(struct junit *junit, const cJSON *changes) {
    bool regressed = cJSON_IsTrue(json_get(changes, "regressed"));
    add_case(junit, "retrylab report", "no regression since the baseline",
             regressed ? "failure" : "system-out",
             regressed ? "something is worse by more than noise" : "nothing is worse");
}

void report_junit(const cJSON *result, struct text *out) {
    struct junit junit = {0};
    add_expectations(&junit, result);
    add_checks(&junit, result);
    add_answers(&junit, result);
    const cJSON *point;
    cJSON_ArrayForEach (point, array_at(result, "points")) {
        add_expectations(&junit, point);
    }
    if (kind_of(result) == RESULT_TUNE) {
        const char *winner = candidate_name(result, "winner");
        add_case(&junit, "retrylab tune", "a setting meets the rules",
                 winner ? "system-out" : "failure", winner ? winner : "there is no winner");
    }
    if (cJSON_IsObject(json_get(result, "changes"))) {
        add_regressions(&junit, json_get(result, "changes"));
    }
    text_add(out, "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n");
    text_printf(out, "<testsuites name=\"retrylab\" tests=\"%d\" failures=\"%d\">\n", junit.tests,
                junit.failures);
    text_add(out, "  <testsuite name=\"");
    add_markup_text(out, json_string(result, "origin", json_string(result, "program", "retrylab")));
    text_printf(out, "\" tests=\"%d\" failures=\"%d\" errors=\"0\" skipped=\"%d\">\n%s",
                junit.tests, junit.failures, junit.skipped, text_string(&junit.cases));
    text_add(out, "  </testsuite>\n</testsuites>\n");
    text_free(&junit.cases);
}
