/* The changes that `explain` tried on the twin, and how far the twin can be trusted. */
#include "reports/content/explain.h"

#include "common/sdk_lines.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

static bool is_certain(const struct explained_log *log) {
    FOR_EACH (limit, log->limits) {
        if (!limit->certain) {
            return false;
        }
    }
    return true;
}

void add_best_cure(struct document *document, const struct explained_log *log) {
    const struct ranked_cure *best = log->cures.items;
    if (!best) {
        return;
    }
    struct text *out = document_add_paragraph(document, TONE_PLAIN, "");
    text_printf(out, "The best change tried is %s%s", best->is_strategy ? "the strategy " : "",
                best->change);
    if (best->cost) {
        text_printf(out, " (%s)", best->cost);
    }
    text_add(out, ". In simulation, ");
    if (best->jobs_saved >= 0.5) {
        double saved = round(best->jobs_saved);
        text_printf(out, "it saves %s job%s, and success goes from %s to %s",
                    figure_count(saved).text, plural(saved),
                    figure_percent(log->twin.simulated.success_rate).text,
                    figure_percent(best->outcome.success_rate).text);
    } else {
        text_printf(out, "it finishes as many jobs in %s requests in place of %s",
                    figure_count(best->outcome.attempts).text,
                    figure_count(log->twin.simulated.attempts).text);
    }
    if (!isnan(best->other_success_rate)) {
        text_printf(out, " (%s success if the log's failed rows were retried)",
                    figure_percent(best->other_success_rate).text);
    }
    if (!isnan(best->outcome.p99_s)) {
        text_printf(out, ", with a p99 latency of %s", figure_seconds(best->outcome.p99_s).text);
    }
    text_add(out, ".");
    describe_slowness("it", best->makespan_vs_oracle, out);
    if (!log->twin.reproduces) {
        text_add(out, " That is a rough guide only: the simulation does not reproduce the log.");
    } else if (!is_certain(log)) {
        text_add(out, " That rests on a limiter which the log cannot tell for sure.");
    }
}

static struct table *start_table(struct document *document, const char *const *headings) {
    struct table *table = document_add_table(document);
    for (size_t i = 0; headings[i]; i++) {
        table_add_column(table, headings[i], i ? COLUMN_NUMBERS : COLUMN_NAMES);
    }
    return table;
}

static void add_outcome(struct table *table, const char *name, const struct log_outcome *outcome) {
    table_add_words(table, name);
    table_add_number(table, outcome->success_rate, figure_percent);
    table_add_number(table, outcome->attempts, figure_count);
    table_add_number(table, outcome->p99_s, figure_seconds);
}

static void add_twin(struct document *document, const struct explained_log *log) {
    bool reproduces = log->twin.reproduces;
    text_printf(document_add_paragraph(document, reproduces ? TONE_PLAIN : TONE_WARNING, ""),
                "The twin is a simulation of the log's jobs against that provider. With the "
                "strategy nearest to the log's client (%s), it %s",
                log->twin.client,
                reproduces ? "reproduces the log."
                           : "does not reproduce the log, so the cures are a rough guide only.");
    struct table *table = start_table(
        document, (const char *const[]){"source", "success", "requests", "p99", "refused", NULL});
    add_outcome(table, "the log", &log->twin.real);
    table_add_number(table, log->twin.real.refused, figure_count);
    add_outcome(table, "the twin", &log->twin.simulated);
    table_add_number(table, log->twin.simulated.refused, figure_count);
}

/* A change may also lose jobs. */
static struct figure figure_saved(double jobs) {
    struct figure figure = figure_count(fabs(round(jobs)));
    if (round(jobs) < 0) {
        struct figure size = figure;
        snprintf(figure.text, sizeof figure.text, "-%.30s", size.text);
    }
    return figure;
}

static void add_ranking(struct document *document, const struct explained_log *log) {
    bool has_bounds = !isnan(log->cures.items->other_success_rate);
    document_add_paragraph(document, TONE_PLAIN, "Each change, alone, on the twin, best first:");
    struct table *table = start_table(
        document, (const char *const[]){"change", "success", "requests", "p99", "jobs saved",
                                        has_bounds ? "if retried" : NULL, NULL});
    table_add_column(table, "cost", COLUMN_PROSE);
    FOR_EACH (cure, log->cures) {
        add_outcome(table, cure->change, &cure->outcome);
        table_add_number(table, cure->jobs_saved, figure_saved);
        if (has_bounds) {
            table_add_number(table, cure->other_success_rate, figure_percent);
        }
        table_add_words(table, cure->cost ? cure->cost : "-");
    }
    if (has_bounds) {
        document_add_paragraph(document, TONE_FAINT,
                               "The figures take every row of the log as a job. \"If retried\" is "
                               "the success if every failed row was retried later.");
    }
}

static void add_commands(struct document *document, const struct explained_log *log) {
    const char *saved = log->twin.saved;
    document_add_paragraph(document, TONE_PLAIN,
                           saved ? "To run them yourself, in that order:"
                                 : "To run them yourself, in that order, first write the twin with "
                                   "--save twin.json:");
    struct text *code = &document_add(document, BLOCK_CODE, "")->words;
    FOR_EACH (cure, log->cures) {
        text_add(code, code->length ? "\nretrylab run " : "retrylab run ");
        text_add_shell_word(code, saved ? saved : "twin.json");
        text_printf(code, " %s", cure->flags);
    }
}

static void add_one_line(struct document *document, const struct explained_log *log) {
    FOR_EACH (cure, log->cures) {
        if (strcmp(cure->change, "sdk-patient") == 0) {
            return; /* what ranks lower is not worth a package */
        }
        if (cure->is_strategy && strcmp(cure->change, "adaptive") == 0) {
            document_add_paragraph(document, TONE_PLAIN,
                                   "With retrylab's package (" PACKAGES_PAGE
                                   "), adaptive is one line in Python or Node, for OpenAI's SDK as "
                                   "here or for Anthropic's:");
            text_printf(&document_add(document, BLOCK_CODE, "")->words, "%s\n%s",
                        sdk_line("OpenAI/Python"), sdk_line("OpenAI/JS"));
        }
    }
}

void add_cures(struct document *document, const struct explained_log *log) {
    if (!log->twin.exists) {
        return;
    }
    document_add(document, BLOCK_HEADING, "The cure");
    add_twin(document, log);
    if (log->cures.count) {
        add_ranking(document, log);
        add_commands(document, log);
        add_one_line(document, log);
    } else if (log->happened.refused > 0) {
        document_add_paragraph(document, TONE_PLAIN, "There is no change to recommend.");
    }
}
