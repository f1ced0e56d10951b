#include "reports/render/render.h"

#include "reports/content/content.h"

void junit_add_case(struct junit *junit, const char *group, const char *name,
                    enum case_outcome outcome, const char *message) {
    static const char *const ELEMENTS[] = {
        [CASE_PASSED] = "system-out", [CASE_FAILED] = "failure", [CASE_SKIPPED] = "skipped"};
    struct text *out = &junit->cases;
    bool is_output = outcome == CASE_PASSED;
    junit->tests++;
    junit->failures += outcome == CASE_FAILED;
    junit->skipped += outcome == CASE_SKIPPED;
    text_add(out, "    <testcase classname=\"");
    add_markup_text(out, group);
    text_add(out, "\" name=\"");
    add_markup_text(out, name);
    text_printf(out, "\">\n      <%s%s", ELEMENTS[outcome], is_output ? ">" : " message=\"");
    add_markup_text(out, message);
    text_printf(out, "%s\n    </testcase>\n", is_output ? "</system-out>" : "\"/>");
}

void junit_add_expectations(struct junit *junit, struct result_rows rows,
                            struct expectations expectations, const cJSON *point) {
    FOR_EACH (expectation, expectations) {
        struct text observation = {0};
        struct text name = {0};
        text_printf(&name, "%s%s", expectation->rule, point ? " at " : "");
        describe_point(point, &name);
        describe_observation(expectation, rows, &observation);
        junit_add_case(junit, expectation->strategy, text_string(&name),
                       expectation->passed ? CASE_PASSED : CASE_FAILED, observation.data);
        text_free(&observation);
        text_free(&name);
    }
}

void junit_finish(struct junit *junit, const struct result *result, struct text *out) {
    if (result->changes) {
        bool regressed = is_true_at(result->changes, "regressed");
        junit_add_case(junit, "retrylab report", "no regression since the baseline",
                       regressed ? CASE_FAILED : CASE_PASSED,
                       regressed ? "something is worse by more than noise" : "nothing is worse");
    }
    text_add(out, "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n");
    text_printf(out, "<testsuites name=\"retrylab\" tests=\"%d\" failures=\"%d\">\n", junit->tests,
                junit->failures);
    text_add(out, "  <testsuite name=\"");
    add_markup_text(out, result->origin    ? result->origin
                         : result->program ? result->program
                                           : "retrylab");
    text_printf(out, "\" tests=\"%d\" failures=\"%d\" errors=\"0\" skipped=\"%d\">\n%s",
                junit->tests, junit->failures, junit->skipped, text_string(&junit->cases));
    text_add(out, "  </testsuite>\n</testsuites>\n");
    text_free(&junit->cases);
}
