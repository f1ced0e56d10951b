#include "reports/reports.h"

#include "common/memory.h"
#include "reports/decoded.h"

#include <stdlib.h>
#include <string.h>

const struct kind *kind_named(const char *command) {
    static const struct kind *const KINDS[] = {&run_kind,  &check_kind, &sweep_kind,
                                               &plan_kind, &tune_kind,  &explain_kind};
    for (size_t i = 0; i < COUNT_OF(KINDS); i++) {
        if (strcmp(KINDS[i]->command, command) == 0) {
            return KINDS[i];
        }
    }
    return NULL;
}

struct report *report_decode(const cJSON *result) {
    struct report *report = allocate(1, sizeof *report);
    const struct kind *kind = kind_named(json_string(result, "command", ""));
    /* A journal is shown as a run. */
    report->kind = kind ? kind : array_at(result, "checks") ? &check_kind : &run_kind;
    report->result = decode_result(&report->decoder, result);
    report->kind->decode(&report->decoder, &report->result);
    return report;
}

void report_free(struct report *report) {
    if (report) {
        decoder_free(&report->decoder);
        strings_free(&report->result.names);
        free(report);
    }
}

bool report_validate(const cJSON *result, struct error *error) {
    struct report *report = report_decode(result);
    bool valid = !report->decoder.is_flawed;
    if (!valid) {
        *error = report->decoder.flaw;
    }
    report_free(report);
    return valid;
}

bool report_compare(const cJSON *baseline, cJSON *result, bool *regressed, struct error *error) {
    struct report *old = report_decode(baseline);
    struct report *new = report_decode(result);
    cJSON *changes = NULL;
    if (old->kind == new->kind && !strcmp(old->result.command, new->result.command)) {
        changes = changes_between(&old->result, &new->result, new->kind->compare, error);
    } else {
        error_set(error,
                  "the baseline is a result of `%s`, and cannot be compared with one of `%s`",
                  old->result.command, new->result.command);
    }
    report_free(old);
    report_free(new);
    if (changes) {
        *regressed = is_true_at(changes, "regressed");
        json_put(result, "changes", changes);
    }
    return changes;
}

struct document report_document(const struct report *report, struct room room) {
    struct document document = document_start(&report->result, room);
    report->kind->add_sections(&document, &report->result);
    add_reproduce(&document, &report->result);
    return document;
}

struct charts report_charts(const struct report *report, int width_px) {
    struct charts charts = {&report->result, roster_make(&report->result, CHART_LABEL_COLUMNS),
                            width_px};
    for (size_t i = 0; i < MOST_CHART_MAKERS && report->kind->add_charts[i]; i++) {
        report->kind->add_charts[i](&charts, &report->result);
    }
    return charts;
}

void report_csv(const struct report *report, struct text *out) {
    report->kind->add_csv(out, &report->result);
}

void report_add_findings(cJSON *result) {
    struct report *report = report_decode(result);
    struct document document = report_document(report, (struct room){.most_rows = 1});
    cJSON *findings = cJSON_Duplicate(document.findings, true);
    document_free(&document);
    report_free(report);
    json_put(result, "findings", findings);
}

void report_terminal(const struct report *report, unsigned style, struct text *out) {
    struct room room = TERMINAL_ROOM;
    room.is_brief = !(style & TERMINAL_VERBOSE);
    struct document document = report_document(report, room);
    render_terminal(&document, style & TERMINAL_COLOUR, out);
    document_free(&document);
}

void report_markdown(const struct report *report, struct text *out) {
    struct document document = report_document(report, MARKDOWN_ROOM);
    render_markdown(&document, &(struct charts){0}, out);
    document_free(&document);
}

void report_junit(const struct report *report, struct text *out) {
    struct junit junit = {0};
    report->kind->add_cases(&junit, &report->result);
    junit_finish(&junit, &report->result, out);
}
