/* The report of `explain`: what the log shows, the limiter fitted to it, and the changes that were
 * tried on its twin. */
#include "reports/kinds/kind.h"

#include "common/sdk_lines.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

enum { MINUTE_S = 60 };

static void add_best_cure(struct document *document, const struct explained_log *log,
                          const cJSON *twin) {
    const cJSON *best = log->cures.items->json;
    double saved = round(number_at(best, "jobs_saved"));
    struct text *out = document_add_paragraph(document, TONE_PLAIN, "The best change tried is ");
    say(out, "[{kind=strategy}the strategy ]{change}[ ({cost:text})]. In simulation, ", best);
    if (saved > 0) {
        text_printf(out, "it saves %s job%s", figure_count(saved).text, plural(saved));
    }
    say_within(out,
               saved > 0 ? ", and success goes from {simulated.success_rate:-percent} to "
                           "{success_rate:-percent}"
                         : "it finishes as many jobs in {attempts:-count} requests in place of "
                           "{simulated.attempts:-count}",
               best, twin);
    if (!isnan(number_at(best, "other_success_rate"))) {
        say(out, " ({other_success_rate:percent} success if the log's failed rows were retried)",
            best);
    }
    say(out, isnan(number_at(best, "p99_s")) ? "." : ", with a p99 latency of {p99_s:seconds}.",
        best);
    describe_slowness(number_at(best, "makespan_vs_oracle"), out);
    bool is_certain = true;
    FOR_EACH (limit, log->limits) {
        is_certain = is_certain && is_true_at(limit->json, "certain");
    }
    if (!is_true_at(twin, "reproduces")) {
        text_add(out, " That is a rough guide only: the simulation does not reproduce the log.");
    } else if (!is_certain) {
        text_add(out, " That rests on a limiter which the log cannot tell for sure.");
    }
}

/* A log that shows neither a failure nor a lower bound has no outcomes at all. */
static bool knows_outcomes(const cJSON *json) {
    return number_at(json, "happened.refused") > 0 || number_at(json, "happened.failed") > 0 ||
           json_get(json, "at_least");
}

static void add_happened(struct document *document, const cJSON *json) {
    const cJSON *happened = json_get(json, "happened");
    document_add(document, BLOCK_HEADING, "What happened");
    struct text *out = document_add_paragraph(document, TONE_PLAIN, "");
    if (!knows_outcomes(json)) {
        say(out,
            "The log has {attempts:-count} request{attempts:-s} in {span_s:-seconds}, without "
            "their outcomes.",
            happened);
        return;
    }
    double attempts = number_at(happened, "attempts");
    cJSON *shares = cJSON_CreateObject();
    cJSON_AddNumberToObject(shares, "refused_share", number_at(happened, "refused") / attempts);
    cJSON_AddNumberToObject(shares, "retry_share", number_at(happened, "retries") / attempts);
    cJSON_AddNumberToObject(shares, "lost_share",
                            number_at(happened, "lost_jobs") / number_at(happened, "jobs"));
    say_within(out,
               "Of {attempts:-count} request{attempts:-s} in {span_s:-seconds}, "
               "[{refused=0}none was refused"
               "|{refused:-count} ({refused_share:percent}) [{refused=1}was|were] refused]"
               "[{failed>0} and {failed:count} failed in other ways].",
               shares, happened);
    say_within(
        out,
        is_true_at(happened, "knows_retries")
            ? " They were {jobs:-count} job{jobs:-s} and {retries:-count} "
              "[{retries=1}retry|retries][{retries>0}, so the client's own retries were "
              "{retry_share:percent} of the requests]. [{lost_jobs=0}No job was lost"
              "|The client lost {lost_jobs:-count} job{lost_jobs:-s} ({lost_share:percent})]."
            : "{lost_jobs>0} The log does not tell a retry from a new job. If every row is a "
              "job, it lost {lost_jobs:count} ({lost_share:percent}). If every failed row was "
              "retried later, it may have lost none.",
        shares, happened);
    cJSON_Delete(shares);
}

static void describe_shape(const cJSON *limit, struct text *out) {
    say(out,
        "{value:-count} [{key=rpm}requests|{key=tpm}tokens|{key=itpm}input tokens"
        "|{key=otpm}output tokens|{key}] a minute"
        "[{window=ramp} at first, on a ramp that rises with the traffic"
        "|{window=bucket}, from a bucket that refills steadily|, in a [{window:text}] window]",
        limit);
    double period_s = number_at(limit, "period_s");
    if (!say(out, "{burst>0} and holds {burst:count}", limit) && period_s > 0 &&
        period_s != MINUTE_S) {
        text_printf(out, ", enforced as %s in %s s",
                    figure_count(number_at(limit, "value") * period_s / MINUTE_S).text,
                    figure_exact(period_s).text);
    }
}

static void add_limit(struct document *document, const struct log_item *limit, bool is_first) {
    const cJSON *json = limit->json;
    struct text *out = document_add_paragraph(document, TONE_PLAIN, "");
    if (is_true_at(json, "certain")) {
        text_add(out, is_first ? "The limit is " : "Another limit is ");
    } else {
        text_printf(out, "The log cannot tell for sure what %s. The best fit is ",
                    is_first ? "the limiter is" : "else limits");
    }
    describe_shape(json, out);
    text_add(out, ".");
    if (!say(out, "{source=headers} The number is from the log's rate headers.", json) &&
        strcmp(figure_count(number_at(json, "low")).text,
               figure_count(number_at(json, "high")).text) != 0) {
        say(out, " Any number from {low:-count} to {high:-count} fits as well.", json);
    }
    say(out,
        "[ A request is charged {charge:text}.]"
        "[{phase_s>0} The log starts {phase_s:seconds} into a window.]"
        "[{count_failed=true} Refused requests count against it."
        "|{count_failed=false} Refused requests do not count against it.]"
        "[{refusals=0} It refused nothing.| It explains {refusals:-count} refusal{refusals:-s}.]"
        "[{rivals?} These fit about as well:]",
        json);
    FOR_EACH (rival, limit->rivals) {
        describe_shape(rival->json, &document_add(document, BLOCK_ITEM, "")->words);
    }
}

static void add_limiter(struct document *document, const struct explained_log *log,
                        const cJSON *json) {
    if (!log->limits.count && !knows_outcomes(json)) {
        return;
    }
    document_add(document, BLOCK_HEADING, "The limiter");
    FOR_EACH (limit, log->limits) {
        add_limit(document, limit, limit == log->limits.items);
    }
    add_said(document, BLOCK_PARAGRAPH, TONE_PLAIN,
             log->limits.count
                 ? "[{fit.held_out>0}Of {fit.held_out:count} requests that were kept out of the "
                   "fit, a replay gives {fit.reproduced:-percent} the outcome that they had. It "
                   "refuses {fit.reproduced_refused:-count} of them, and the provider refused "
                   "{fit.refused:-count}.|No request was kept out of the fit, so it is untested.]"
                   "[{fit.unexplained>0} Of the log's {happened.refused:-count} refusals, "
                   "{fit.unexplained:count} [{fit.unexplained=1}stays|stay] unexplained.]"
                 : "{happened.refused>0}No limit was found that explains the refusals."
                   "|Nothing was refused, so the log shows no limit.[{at_least.rpm>0} The provider "
                   "allowed at least {at_least.rpm:count} request{at_least.rpm:s}"
                   "[{at_least.tpm>0} and {at_least.tpm:count} tokens] a minute.]",
             json);
}

static void add_outcome(struct table *table, const cJSON *outcome) {
    table_add_figure(table, FIGURE_SUCCESS_RATE, number_at(outcome, "success_rate"));
    table_add_number(table, "requests", number_at(outcome, "attempts"), figure_count);
    table_add_figure(table, FIGURE_LATENCY_P99, number_at(outcome, "p99_s"));
}

static void add_source(struct table *table, const char *name, const cJSON *outcome) {
    table_add(table, "source", COLUMN_NAMES, name);
    add_outcome(table, outcome);
    table_add_number(table, "refused", number_at(outcome, "refused"), figure_count);
    table_end_row(table);
}

static void add_twin(struct document *document, const cJSON *twin) {
    add_said(document, BLOCK_PARAGRAPH, is_true_at(twin, "reproduces") ? TONE_PLAIN : TONE_WARNING,
             "The twin is a simulation of the log's jobs against that provider. With the strategy "
             "nearest to the log's client ([{client:text}|?]), it [{reproduces=true}reproduces the "
             "log|does not reproduce the log, so the cures are a rough guide only].",
             twin);
    struct table *table = document_add_table(document);
    add_source(table, "the log", json_get(twin, "real"));
    add_source(table, "the twin", json_get(twin, "simulated"));
}

/* A change may also lose jobs. */
static struct figure figure_saved(double jobs) {
    struct figure figure;
    snprintf(figure.text, sizeof figure.text, "%s%.30s", round(jobs) < 0 ? "-" : "",
             figure_count(fabs(round(jobs))).text);
    return figure;
}

static void add_ranking(struct document *document, const struct explained_log *log) {
    bool has_bounds = !isnan(number_at(log->cures.items->json, "other_success_rate"));
    document_add_paragraph(document, TONE_PLAIN, "Each change, alone, on the twin, best first:");
    struct table *table = document_add_table(document);
    FOR_EACH (cure, log->cures) {
        table_add(table, "change", COLUMN_NAMES, cure->name);
        add_outcome(table, cure->json);
        table_add_number(table, "jobs saved", number_at(cure->json, "jobs_saved"), figure_saved);
        if (has_bounds) {
            table_add_number(table, "if retried", number_at(cure->json, "other_success_rate"),
                             figure_percent);
        }
        table_add(table, "cost", COLUMN_PROSE, json_string(cure->json, "cost", "-"));
        table_end_row(table);
    }
    if (has_bounds) {
        document_add_paragraph(document, TONE_FAINT,
                               "The figures take every row of the log as a job. \"If retried\" is "
                               "the success if every failed row was retried later.");
    }
}

static void add_commands(struct document *document, const struct explained_log *log,
                         const char *saved) {
    document_add_paragraph(document, TONE_PLAIN,
                           saved ? "To run them yourself, in that order:"
                                 : "To run them yourself, in that order, first write the twin with "
                                   "--save twin.json:");
    struct text *code = &document_add(document, BLOCK_CODE, "")->words;
    FOR_EACH (cure, log->cures) {
        text_add(code, code->length ? "\nretrylab run " : "retrylab run ");
        text_add_shell_word(code, saved ? saved : "twin.json");
        text_printf(code, " %s", json_string(cure->json, "flags", ""));
    }
}

static void add_one_line(struct document *document, const struct explained_log *log) {
    FOR_EACH (cure, log->cures) {
        if (strcmp(cure->name, "sdk-patient") == 0) {
            return; /* what ranks lower is not worth a package */
        }
        if (json_is(cure->json, "kind", "strategy") && strcmp(cure->name, "adaptive") == 0) {
            document_add_paragraph(document, TONE_PLAIN,
                                   "With retrylab's package (" PACKAGES_PAGE
                                   "), adaptive is one line in Python or Node, for OpenAI's SDK as "
                                   "here or for Anthropic's:");
            text_printf(&document_add(document, BLOCK_CODE, "")->words, "%s\n%s",
                        sdk_line("OpenAI/Python"), sdk_line("OpenAI/JS"));
        }
    }
}

static void add_cures(struct document *document, const struct explained_log *log,
                      const cJSON *json) {
    document_add(document, BLOCK_HEADING, "The cure");
    add_twin(document, json_get(json, "twin"));
    if (log->cures.count) {
        add_ranking(document, log);
        add_commands(document, log, json_string(json, "saved", NULL));
        add_one_line(document, log);
    } else if (number_at(json, "happened.refused") > 0) {
        document_add_paragraph(document, TONE_PLAIN, "There is no change to recommend.");
    }
}

static void add_sections(struct document *document, const struct result *result) {
    const struct explained_log *log = result->details;
    const cJSON *json = result->json;
    add_opening(document, result, "What the log shows", "");
    document->part = PART_ANSWER;
    document_add(document, BLOCK_HEADING, "Answer");
    FOR_EACH (cause, log->causes) {
        document_add_paragraph(document, TONE_PLAIN, cause->name);
    }
    if (log->cures.count) {
        add_best_cure(document, log, json_get(json, "twin"));
    }
    add_warnings(document, array_at(json, "notes"));
    document->part = PART_RULES;
    add_happened(document, json);
    document->part = PART_FIGURES;
    add_limiter(document, log, json);
    if (cJSON_IsObject(json_get(json, "twin"))) {
        add_cures(document, log, json);
    }
    document->part = PART_ASSUMPTIONS;
    if (json_get(json, "trace")) {
        document_add(document, BLOCK_HEADING, "What was read");
        add_trace(document, json_get(json, "trace"));
    }
}

static void add_csv(struct text *out, const struct result *result) {
    const char *const keys[] = {"change",   "kind",  "jobs_saved",         "success_rate",
                                "attempts", "p99_s", "other_success_rate", "cost",
                                "flags",    NULL};
    csv_add_list(out, array_at(result->json, "cures"), keys);
}

/* An explanation has no rules to break, so what it cannot vouch for is skipped, and never fails. */
static void add_cases(struct junit *junit, const struct result *result) {
    const struct explained_log *log = result->details;
    FOR_EACH (cause, log->causes) {
        const char *kind = json_string(cause->json, "kind", "");
        junit_add_case(junit, "retrylab explain", kind,
                       strcmp(kind, "unexplained") == 0 ? CASE_SKIPPED : CASE_PASSED, cause->name);
    }
    const cJSON *twin = json_get(result->json, "twin");
    bool reproduces = is_true_at(twin, "reproduces");
    if (cJSON_IsObject(twin)) {
        junit_add_case(junit, "retrylab explain", "the twin reproduces the log",
                       reproduces ? CASE_PASSED : CASE_SKIPPED,
                       reproduces ? json_string(twin, "client", "?")
                                  : "the cures are a rough guide only");
    }
}

static void compare_words(struct baseline *comparison, const char *name, const char *figure,
                          const char *before, const char *after) {
    if (strcmp(before, after) != 0) {
        comparison_add_figure(comparison, name, CHANGED, figure, json_text(before),
                              json_text(after));
    }
}

static void compare_limits(struct baseline *comparison, const void *old, const void *new) {
    const char *key = ((const struct log_item *)new)->name;
    const cJSON *before = ((const struct log_item *)old)->json;
    const cJSON *after = ((const struct log_item *)new)->json;
    if (number_at(before, "high") < number_at(after, "low") ||
        number_at(after, "high") < number_at(before, "low")) {
        comparison_add_figure(comparison, key, CHANGED, "value",
                              cJSON_CreateNumber(number_at(before, "value")),
                              cJSON_CreateNumber(number_at(after, "value")));
    }
    if (is_true_at(before, "certain") && is_true_at(after, "certain")) {
        compare_words(comparison, key, "window", json_string(before, "window", ""),
                      json_string(after, "window", ""));
    }
}

static const char *main_cause(const struct explained_log *log) {
    return log->causes.count ? json_string(log->causes.items->json, "kind", "") : "none";
}

/* Two logs are of different traffic, so a difference is a change and never a regression. */
static void compare(struct baseline *comparison, const struct result *old,
                    const struct result *new) {
    const struct explained_log *before = old->details;
    const struct explained_log *after = new->details;
    comparison->pairs++;
    compare_words(comparison, NULL, "cause", main_cause(before), main_cause(after));
    COMPARE_LISTS(comparison, before->limits, after->limits, compare_limits);
}

const struct kind explain_kind = {
    .command = "explain",
    .decode = decode_explained_log,
    .add_sections = add_sections,
    .add_charts = {chart_log},
    .add_csv = add_csv,
    .add_cases = add_cases,
    .compare = compare,
    .sure_charts = {"explain-timeline"},
};
