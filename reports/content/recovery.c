#include "reports/content/recovery.h"

#include "reports/content/assumptions.h"

#include <math.h>
#include <string.h>

void add_recovery_cell(struct table *table, double recovery_s, double unrecovered_runs,
                       double runs) {
    if (!(unrecovered_runs > 0)) {
        table_add_number(table, recovery_s, figure_seconds);
        return;
    }
    struct cell *cell = table_add_words(table, "never");
    cell->tone = TONE_BAD;
    cell->number = 1e15 * unrecovered_runs; /* sorts after any time */
    if (unrecovered_runs < runs) {
        text_printf(&cell->words, " in %s of %s", figure_exact(unrecovered_runs).text,
                    figure_exact(runs).text);
    }
}

static void add_who_recovers(struct document *document, const struct result *result,
                             const struct roster *roster) {
    struct text stuck = {0};
    struct text well = {0};
    enum { MOST_NAMED = 3 };
    size_t recovered = 0;
    double slowest_s = 0;
    for (size_t i = 0; i < roster->count; i++) {
        const double *mean = result->rows.items[i].mean;
        const char *label = lines_at(&roster->labels, i);
        if (mean[UNRECOVERED] > 0) {
            text_printf(&stuck, "%s%s never recovers (%s of %s run%s)", stuck.length ? "; " : "",
                        label, figure_exact(mean[UNRECOVERED]).text,
                        figure_exact(result->runs).text, plural(result->runs));
        } else if (!isnan(mean[RECOVERY])) {
            text_printf(&well, "%s recovers in %s; ", label, figure_seconds(mean[RECOVERY]).text);
            recovered++;
            slowest_s = fmax(slowest_s, mean[RECOVERY]);
        }
    }
    if (recovered > MOST_NAMED) {
        text_clear(&well);
        text_printf(&well, "%zu recover, the slowest in %s; ", recovered,
                    figure_seconds(slowest_s).text);
    }
    if (stuck.length) {
        text_printf(&document_add_paragraph(document, TONE_WARNING, "")->words,
                    "After the spike or outage, %s%s.", text_string(&well), stuck.data);
    }
    text_free(&stuck);
    text_free(&well);
}

/* Where no server can fill up, 5xx are faults, and so not what keeps a collapse going. */
static const char *collapse_cause(const cJSON *scenario, const struct row *row) {
    bool can_fill = false;
    const cJSON *server;
    for (int i = 0; (server = server_at(scenario, i)); i++) {
        can_fill = can_fill || has_setting(server, "capacity");
    }
    struct count most = {"rate_limit", 0};
    FOR_EACH (count, row->lost_to) {
        bool is_fault = !can_fill && starts_with(count->cause, "5");
        most = !is_fault && count->mean > most.mean ? *count : most;
    }
    return most.cause;
}

static void add_cause(struct text *out, const char *cause, const struct row *row) {
    if (strcmp(cause, "rate_limit") == 0 || strcmp(cause, "slow_down") == 0) {
        text_add(out, "to 429s, though the load fits the limits.");
        return;
    }
    if (strcmp(cause, "timeout") == 0) {
        text_add(out, row->mean[QUEUE_WAIT] > 0 ? "to timeouts in the queue" : "to timeouts");
    } else if (strcmp(cause, "not_sent") == 0) {
        text_add(out, "before they were sent");
    } else {
        text_printf(out, "to %s replies", cause);
    }
    text_add(out, ", though the server could carry the load.");
}

static void describe_collapse(const struct result *result, const struct row *row,
                              struct text *out) {
    double collapsed_runs = row->mean[COLLAPSES];
    text_printf(out, " collapsed in %s of %s run%s", figure_exact(collapsed_runs).text,
                figure_exact(result->runs).text, plural(result->runs));
    if (!isnan(row->mean[COLLAPSE_BEGAN])) {
        text_printf(out, ", beginning %s %s s", collapsed_runs > 1 ? "as early as" : "at",
                    figure_exact(row->mean[COLLAPSE_BEGAN]).text);
    }
    text_add(out, ": from then on it lost most jobs ");
    add_cause(out, collapse_cause(result->scenario, row), row);
    text_add(out, row->mean[UNRECOVERED] > 0 ? " The collapse outlived its trigger." : "");
    if (row->mean[ABANDONED_WORK] > 0) {
        text_printf(out, " %s of the server's work was for clients that had left.",
                    figure_percent(row->mean[ABANDONED_WORK]).text);
    }
}

static void add_cures(struct document *document, const struct result *result, const struct row *row,
                      const char *label) {
    static const char *const NAMES[] = {"budget", "lifo", "bounded", "cancel", NULL};
    static const char *const WORDS[] = {"retry budget", "LIFO", "bounded queue", "cancelling"};
    text_printf(&document_add(document, BLOCK_HEADING, "")->words, "What cures %s", label);
    struct table *table = document_add_table(document);
    table_add_column(table, "change", COLUMN_NAMES);
    table_add_column(table, "cures it", COLUMN_NAMES);
    table_add_column(table, "success", COLUMN_NUMBERS);
    table_add_column(table, "recovery", COLUMN_NUMBERS);
    table_add_column(table, "apply with", COLUMN_PROSE);
    FOR_EACH (cure, row->cures) {
        int known = index_of(cure->name, NAMES);
        table_add_words(table, known < 0 ? cure->name : WORDS[known]);
        table_add_words(table, cure->cured ? "yes" : "no")->tone =
            cure->cured ? TONE_GOOD : TONE_BAD;
        table_add_number(table, cure->success_rate, figure_percent);
        add_recovery_cell(table, cure->recovery_s, cure->unrecovered_runs, result->runs);
        struct text *flags = &table_add_words(table, "")->words;
        FOR_EACH (setting, cure->settings) {
            text_add(flags, flags->length ? " --set " : "--set ");
            text_add_shell_word(flags, *setting);
        }
    }
}

void add_recovery(struct document *document, const struct result *result,
                  const struct roster *roster) {
    add_who_recovers(document, result, roster);
    for (size_t i = 0; i < roster->count; i++) {
        const struct row *row = &result->rows.items[i];
        if (row->mean[COLLAPSES] > 0) {
            describe_collapse(
                result, row,
                &document_add_paragraph(document, TONE_BAD, lines_at(&roster->labels, i))->words);
        }
    }
    for (size_t i = 0; i < roster->count; i++) {
        if (result->rows.items[i].cures.count) {
            add_cures(document, result, &result->rows.items[i], lines_at(&roster->labels, i));
        }
    }
}
