/* One test case for each rule and each strategy that it covers, or for each check. */
#include "reports/reports.h"

#include "reports/checks.h"
#include "reports/columns.h"
#include "reports/sentences.h"

#include <string.h>

static void add_xml(struct text *out, const char *string) {
    static const char SPECIAL[] = "<>&\"";
    static const char *const ENTITIES[] = {"&lt;", "&gt;", "&amp;", "&quot;"};
    struct text printable = {0};
    add_printable(&printable, string);
    for (const char *at = text_string(&printable); *at; at++) {
        const char *special = strchr(SPECIAL, *at);
        if (special) {
            text_add(out, ENTITIES[special - SPECIAL]);
        } else {
            text_add_bytes(out, at, 1);
        }
    }
    text_free(&printable);
}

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
    add_xml(out, group);
    text_add(out, "\" name=\"");
    add_xml(out, name);
    text_printf(out, "\">\n      <%s%s", element, is_output ? ">" : " message=\"");
    add_xml(out, message);
    text_printf(out, "%s\n    </testcase>\n", is_output ? "</system-out>" : "\"/>");
}

static void add_expectations(struct junit *junit, const cJSON *result) {
    struct roster roster = roster_make(result, SIZE_MAX);
    const cJSON *expectation;
    cJSON_ArrayForEach (expectation, array_at(result, "expectations")) {
        struct text observation = {0};
        describe_observation(expectation, &roster, &observation);
        add_case(junit, json_string(expectation, "strategy", ""),
                 json_string(expectation, "rule", ""),
                 cJSON_IsTrue(json_get(expectation, "passed")) ? "system-out" : "failure",
                 observation.data);
        text_free(&observation);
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

void report_junit(const cJSON *result, struct text *out) {
    struct junit junit = {0};
    add_expectations(&junit, result);
    add_checks(&junit, result);
    text_add(out, "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n");
    text_printf(out, "<testsuites name=\"retrylab\" tests=\"%d\" failures=\"%d\">\n", junit.tests,
                junit.failures);
    text_add(out, "  <testsuite name=\"");
    add_xml(out, json_string(result, "origin", json_string(result, "program", "retrylab")));
    text_printf(out, "\" tests=\"%d\" failures=\"%d\" errors=\"0\" skipped=\"%d\">\n%s",
                junit.tests, junit.failures, junit.skipped, text_string(&junit.cases));
    text_add(out, "  </testsuite>\n</testsuites>\n");
    text_free(&junit.cases);
}
