/* Output for other programs: the parts of results.csv, and JUnit XML. */
#include "reports/render/render.h"

#include "common/memory.h"
#include "reports/content/content.h"

#include <stdio.h>
#include <string.h>

/* The columns of a row, in runs of figures. New ones come last, so that no column moves. */
static const struct {
    const char *within; /* "ci95." or "worst.", or "" for the mean */
    enum figure_id first;
    enum figure_id last;
} COLUMNS[] = {
    {"", FIGURE_JOBS, FIGURE_COLLAPSE_BEGAN},
    {"ci95.", FIGURE_JOBS, FIGURE_LATENCY_MAX},
    {"worst.", FIGURE_JOBS, FIGURE_LATENCY_MAX},
    {"", FIGURE_GAVE_UP, FIGURE_LOST_TO - 1},
    {"", FIGURE_REPLIES, FIGURE_REPLIES + CAUSE_NOT_SENT - 1},
    {"", FIGURE_UNUSED_TOKENS, FIGURE_VS_ORACLE},
    {"deployable", NO_FIGURE, NO_FIGURE},
    {"", FIGURE_QUEUE_WAIT_MEAN, FIGURE_REPLIES - 1},
};

static void add_cell(struct text *out, const struct result_row *row, enum figure_id id,
                     char *path) {
    if (!row) {
        text_add(out, path);
    } else if (id == NO_FIGURE) {
        text_add(out, row == &NO_ROW ? "" : row->deployable ? "true" : "false");
    } else if (id < FIGURE_REPLIES || json_at(row->json, path)) {
        csv_add_value(out, json_at(row->json, path));
    } else { /* a cause that is not listed had none, if any are known */
        *strchr(path, '.') = '\0';
        text_add(out, counts_at(row->json, path) ? "0" : "");
    }
}

/* One walk writes either line, so the heading cannot drift from the cells. */
void csv_add_row(struct text *out, const struct result_row *row) {
    csv_add_text(out, row ? row->name : "name");
    for (size_t i = 0; i < COUNT_OF(COLUMNS); i++) {
        for (enum figure_id id = COLUMNS[i].first; id <= COLUMNS[i].last; id++) {
            char path[64];
            snprintf(path, sizeof path, "%s%s", COLUMNS[i].within,
                     id == NO_FIGURE ? "" : figure_path(id).text);
            if (!figure_is(id, ONLY_RULES)) {
                text_add(out, ",");
                add_cell(out, row, id, path);
            }
        }
    }
    text_add(out, "\n");
}

void csv_add_fields(struct text *out, const cJSON *item, const char *const *keys,
                    const char *ending) {
    for (; *keys; keys++) {
        text_add(out, item ? "" : *keys);
        csv_add_value(out, json_get(item, *keys));
        text_add(out, keys[1] ? "," : ending);
    }
}

void csv_add_list(struct text *out, const cJSON *list, const char *const *keys) {
    csv_add_fields(out, NULL, keys, "\n");
    JSON_EACH (item, list) {
        csv_add_fields(out, item, keys, "\n");
    }
}

void junit_add_case(struct junit *junit, const char *group, const char *name,
                    enum case_outcome outcome, const char *message) {
    static const char *const ELEMENTS[] = {
        [CASE_PASSED] = "system-out", [CASE_FAILED] = "failure", [CASE_SKIPPED] = "skipped"};
    struct text *out = &junit->cases;
    bool is_output = outcome == CASE_PASSED;
    junit->tests++;
    junit->counts[outcome]++;
    text_add(out, "    <testcase classname=\"");
    add_markup_text(out, group);
    text_add(out, "\" name=\"");
    add_markup_text(out, name);
    text_printf(out, "\">\n      <%s%s", ELEMENTS[outcome], is_output ? ">" : " message=\"");
    add_markup_text(out, message);
    text_printf(out, "%s\n    </testcase>\n", is_output ? "</system-out>" : "\"/>");
}

void junit_add_expectations(struct junit *junit, struct result_rows rows, const cJSON *point) {
    FOR_EACH (expectation, rows.expectations) {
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
                junit->counts[CASE_FAILED]);
    text_add(out, "  <testsuite name=\"");
    add_markup_text(out, result->origin    ? result->origin
                         : result->program ? result->program
                                           : "retrylab");
    text_printf(out, "\" tests=\"%d\" failures=\"%d\" errors=\"0\" skipped=\"%d\">\n%s",
                junit->tests, junit->counts[CASE_FAILED], junit->counts[CASE_SKIPPED],
                text_string(&junit->cases));
    text_add(out, "  </testsuite>\n</testsuites>\n");
    text_free(&junit->cases);
}
