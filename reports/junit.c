/* One test case for each rule and each strategy that it covers. */
#include "reports/reports.h"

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

static bool passed(const cJSON *expectation) {
    return cJSON_IsTrue(json_get(expectation, "passed"));
}

static void add_case(struct text *out, const cJSON *expectation, const struct roster *roster) {
    struct text observation = {0};
    describe_observation(expectation, roster, &observation);
    text_add(out, "    <testcase classname=\"");
    add_xml(out, json_string(expectation, "strategy", ""));
    text_add(out, "\" name=\"");
    add_xml(out, json_string(expectation, "rule", ""));
    text_add(out,
             passed(expectation) ? "\">\n      <system-out>" : "\">\n      <failure message=\"");
    add_xml(out, observation.data);
    text_add(out, passed(expectation) ? "</system-out>\n" : "\"/>\n");
    text_add(out, "    </testcase>\n");
    text_free(&observation);
}

void report_junit(const cJSON *result, struct text *out) {
    const cJSON *expectations = array_at(result, "expectations");
    const cJSON *expectation;
    int tests = cJSON_GetArraySize(expectations);
    int failures = 0;
    cJSON_ArrayForEach (expectation, expectations) {
        failures += !passed(expectation);
    }
    text_add(out, "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n");
    text_printf(out, "<testsuites name=\"retrylab\" tests=\"%d\" failures=\"%d\">\n", tests,
                failures);
    text_add(out, "  <testsuite name=\"");
    add_xml(out, json_string(result, "origin", "retrylab"));
    text_printf(out, "\" tests=\"%d\" failures=\"%d\" errors=\"0\">\n", tests, failures);
    struct roster roster = roster_make(result, SIZE_MAX);
    cJSON_ArrayForEach (expectation, expectations) {
        add_case(out, expectation, &roster);
    }
    roster_free(&roster);
    text_add(out, "  </testsuite>\n</testsuites>\n");
}
