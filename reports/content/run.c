/* The report of a run, or of a journal. */
#include "reports/content/run.h"

#include "reports/content/recovery.h"
#include "reports/content/sentences.h"
#include "reports/content/trace.h"

#include <math.h>

enum { WIDEST_LABEL_COLUMNS = 40, ROOMY_LABEL_COLUMNS = 20 };

struct column {
    enum measure_id measure;
    enum { ALWAYS, WITH_SEVERAL_RUNS, WITH_ORACLE, UNLESS_ALL_ZERO, IF_KNOWN } shown;
    enum { MEAN, CI95, WORST } statistic;
    const char *heading; /* If not the measure's own. */
};

static const struct column FIGURES[] = {
    {SUCCESS},
    {SUCCESS, UNLESS_ALL_ZERO, CI95, "±95%"},
    {SUCCESS, WITH_SEVERAL_RUNS, WORST, "worst"},
    {P50},
    {P95},
    {P99},
    {WASTED},
    {AMPLIFICATION},
    {MAKESPAN},
    {MAKESPAN_VS_ORACLE, WITH_ORACLE},
    {NO_MEASURE},
};

static const struct column INTERVALS[] = {
    {SUCCESS, UNLESS_ALL_ZERO, CI95},  {P50, UNLESS_ALL_ZERO, CI95},
    {P95, UNLESS_ALL_ZERO, CI95},      {P99, UNLESS_ALL_ZERO, CI95},
    {WASTED, UNLESS_ALL_ZERO, CI95},   {AMPLIFICATION, UNLESS_ALL_ZERO, CI95},
    {MAKESPAN, UNLESS_ALL_ZERO, CI95}, {NO_MEASURE},
};

static const struct column BILL[] = {{UNUSED_TOKENS, UNLESS_ALL_ZERO},
                                     {COST, UNLESS_ALL_ZERO},
                                     {UNUSED_COST, UNLESS_ALL_ZERO},
                                     {NO_MEASURE}};

static const struct column STRAIN[] = {
    {GOODPUT},
    {QUEUE_WAIT, IF_KNOWN},
    {QUEUE_WAIT_P99, IF_KNOWN},
    {ABANDONED_WORK, IF_KNOWN},
    {UNRECOVERED, IF_KNOWN, MEAN, "recovery"},
    {HEDGES, IF_KNOWN},
    {CANCELLED, IF_KNOWN},
    {NO_MEASURE},
};

static double value_in(const struct column *column, const struct row *row) {
    const double *figures[] = {[MEAN] = row->mean, [CI95] = row->ci95, [WORST] = row->worst};
    return figures[column->statistic][column->measure];
}

static void add_cell(struct table *table, const struct column *column, const struct row *row,
                     double runs) {
    double value = value_in(column, row);
    if (column->measure == UNRECOVERED) {
        add_recovery_cell(table, row->mean[RECOVERY], value, runs);
        return;
    }
    bool is_interval = column->statistic == CI95;
    value = is_interval && value == 0 ? NAN : value; /* equal runs give no interval */
    struct cell *cell = table_add_words(table, is_interval && value > 0 ? "±" : "");
    bool in_points = is_interval && column->measure == SUCCESS;
    text_add(&cell->words,
             (in_points ? figure_points : MEASURES[column->measure].format)(value).text);
    cell->number = value;
}

static bool is_shown(const struct column *column, const struct result *result) {
    if (column->shown == UNLESS_ALL_ZERO || column->shown == IF_KNOWN) {
        FOR_EACH (row, result->rows) {
            double value = value_in(column, row);
            if (value > 0 || (value == 0 && column->shown == IF_KNOWN)) {
                return true;
            }
        }
        return false;
    }
    return column->shown == WITH_SEVERAL_RUNS ? result->runs > 1
           : column->shown == WITH_ORACLE     ? result->has_oracle
                                              : true;
}

static struct table table_of(const struct column *columns, const struct result *result,
                             const struct roster *roster) {
    struct table table = {0};
    table_add_column(&table, result->has_classes ? "class" : "strategy", COLUMN_NAMES);
    for (const struct column *column = columns; column->measure != NO_MEASURE; column++) {
        if (is_shown(column, result)) {
            table_add_column(&table,
                             column->heading ? column->heading : MEASURES[column->measure].brief,
                             COLUMN_NUMBERS);
        }
    }
    for (size_t i = 0; i < roster->count; i++) {
        add_strategy_cell(&table, roster, i);
        for (const struct column *column = columns; column->measure != NO_MEASURE; column++) {
            if (is_shown(column, result)) {
                add_cell(&table, column, &result->rows.items[i], result->runs);
            }
        }
    }
    return table;
}

/* What a terminal has left for names beside these columns. */
static size_t room_beside(const struct column *columns, const struct result *result,
                          size_t gap_columns) {
    struct roster roster = roster_make(result->rows, WIDEST_LABEL_COLUMNS);
    struct table table = table_of(columns, result, &roster);
    size_t taken = 0;
    for (size_t i = 1; i < table.column_count; i++) {
        taken += gap_columns + table_column_width(&table, i);
    }
    table_free(&table);
    roster_free(&roster);
    return taken < TERMINAL_COLUMNS ? TERMINAL_COLUMNS - taken : 0;
}

static bool is_tight(const struct result *result) {
    return room_beside(FIGURES, result, 2) < ROOMY_LABEL_COLUMNS;
}

static size_t terminal_label_room(const struct result *result) {
    size_t gap_columns = is_tight(result) ? 1 : 2;
    return (size_t)fmin(WIDEST_LABEL_COLUMNS, (double)room_beside(FIGURES, result, gap_columns));
}

/* False, adding nothing, when none of the columns is shown. */
static bool add_table(struct document *document, const char *heading, const struct column *columns,
                      const struct result *result, const struct roster *roster) {
    struct table table = table_of(columns, result, roster);
    if (table.column_count == 1) {
        table_free(&table);
        return false;
    }
    if (heading) {
        document_add(document, BLOCK_HEADING, heading);
    }
    table.is_tight = is_tight(result);
    *document_add_table(document) = table;
    return true;
}

/* With 95% confidence, what was never seen in n tries happens at a rate under 1 - 0.05^(1/n). */
static double rate_ruled_out(double tries) {
    return 1 - pow(0.05, 1 / tries);
}

static void add_what_is_ruled_out(struct document *document, const struct result *result) {
    double runs = result->runs;
    double jobs = NAN;
    FOR_EACH (row, result->rows) {
        if (row->mean[SUCCESS] == 1) {
            jobs = fmin(jobs, runs * row->mean[JOBS]);
        }
    }
    if (jobs >= 1 && runs >= 1) {
        text_printf(
            &document_add_paragraph(document, TONE_FAINT, "")->words,
            "100%% means no loss in %s jobs. With 95%% confidence that rules out steady "
            "losses above %s, and a bad run more often than %.0f%% of the time; more --runs "
            "rule out more.",
            figure_count(jobs).text, figure_percent(rate_ruled_out(jobs)).text,
            ceil(100 * rate_ruled_out(runs) - 1e-9));
    }
}

static void add_strain(struct document *document, const struct result *result,
                       const struct roster *roster) {
    static const char *const CAPTIONS[MEASURE_COUNT] = {
        [QUEUE_WAIT] = " queued: a request's mean wait for a slot.",
        [ABANDONED_WORK] = " for nobody: the server's work for clients that had left.",
        [UNRECOVERED] = (" recovery: from the end of the spike or outage until new jobs do as well "
                         "as before it; never means not while jobs arrived."),
        [HEDGES] = " hedges: calls sent beside a slow one.",
        [CANCELLED] = " cancelled: calls that lost that race; they are wasted, and billed.",
    };
    struct text caption = {0};
    for (const struct column *column = STRAIN; column->measure != NO_MEASURE; column++) {
        if (CAPTIONS[column->measure] && is_shown(column, result)) {
            text_add(&caption, CAPTIONS[column->measure]);
        }
    }
    if (caption.length) {
        add_table(document, "Under strain", STRAIN, result, roster);
        text_printf(&document_add_paragraph(document, TONE_FAINT, "")->words,
                    "goodput: jobs that succeeded, a second.%s", caption.data);
    }
    text_free(&caption);
}

static void add_endpoint_cells(struct table *table, const struct endpoint_share *endpoint,
                               const struct row *row) {
    const struct count *ok = FIND_NAMED(endpoint->replies, "ok");
    double failed = 0;
    FOR_EACH (count, endpoint->replies) {
        failed += count == ok ? 0 : count->mean;
    }
    table_add_words(table, endpoint->name);
    table_add_number(table, endpoint->attempts, figure_count);
    table_add_number(table, endpoint->attempts / row->mean[ATTEMPTS], figure_percent);
    table_add_number(table, ok ? ok->mean : 0, figure_count);
    table_add_number(table, failed, figure_count);
    table_add_number(table, endpoint->cancelled_calls, figure_count);
    table_add_number(table, isnan(row->mean[COST]) ? NAN : endpoint->cost, figure_money);
}

static void add_endpoints(struct document *document, const struct result *result,
                          const struct roster *roster) {
    static const char *const HEADINGS[] = {"calls",     "share", "served", "failed",
                                           "cancelled", "cost",  NULL};
    if (!row_at(result->rows, 0)->endpoints.count) {
        return;
    }
    document_add(document, BLOCK_HEADING, "By endpoint (a run)");
    struct table *table = document_add_table(document);
    table_add_column(table, result->has_classes ? "class" : "strategy", COLUMN_NAMES);
    table_add_column(table, "endpoint", COLUMN_NAMES);
    for (const char *const *heading = HEADINGS; *heading; heading++) {
        table_add_column(table, *heading, COLUMN_NUMBERS);
    }
    for (size_t i = 0; i < roster->count; i++) {
        FOR_EACH (endpoint, result->rows.items[i].endpoints) {
            add_strategy_cell(table, roster, i);
            add_endpoint_cells(table, endpoint, &result->rows.items[i]);
        }
    }
}

static void add_figures(struct document *document, const struct result *result,
                        const struct roster *roster) {
    add_table(document, document->room.is_terminal ? NULL : "Figures", FIGURES, result, roster);
    struct text *caption = &document_add_paragraph(document, TONE_FAINT, "")->words;
    if (result->runs > 1) {
        text_add(caption,
                 "Means over the runs. ±95%: interval, in points, where runs differ. worst: "
                 "success in the worst run. ");
    }
    text_add(caption, "p50 to p99: latency of the jobs that succeeded, waiting included. wasted: "
                      "calls that brought no answer. amplif.: calls a job. makespan: when the last "
                      "job ended.");
    if (number_at(result->scenario, "workload.calls") > 1) {
        text_add(caption, " A job is a task here: wasted includes the answered calls of tasks that "
                          "failed, and amplif. is against the calls that all tasks need.");
    }
    if (result->has_oracle) {
        text_add(caption, " /oracle: makespan against that of a client that knows the limits; a "
                          "strategy that drops jobs can finish sooner.");
    }
    add_what_is_ruled_out(document, result);
    if (!document->room.is_terminal) {
        add_table(document, "95% intervals of the means", INTERVALS, result, roster);
    }
    add_strain(document, result, roster);
    add_endpoints(document, result, roster);
    if (add_table(document, "What a run is billed for", BILL, result, roster)) {
        document_add_paragraph(
            document, TONE_FAINT,
            "unused: billed, but in a call that timed out, broke or was cancelled, or in a "
            "task that failed.");
    }
}

/* The server knows only its replies, not why a real program gave up. */
static void add_losses(struct document *document, const struct result *result,
                       const struct roster *roster, bool observed) {
    bool first = true;
    for (size_t i = 0; i < roster->count; i++) {
        struct text losses = {0};
        describe_losses(&result->rows.items[i], &losses);
        if (losses.length && observed == result->rows.items[i].observed) {
            if (first) {
                document_add(document, BLOCK_HEADING,
                             observed ? "What the server replied (requests a run)"
                                      : "Why jobs gave up (jobs a run)");
            }
            first = false;
            text_add(&add_strategy_item(document, roster, i)->words, losses.data);
        }
        text_free(&losses);
    }
}

static int count_limits(const cJSON *server) {
    static const char *const keys[] = {"rpm", "tpm", "itpm",        "otpm",
                                       "rpd", "tpd", "enforce_per", NULL};
    int count = 2 * cJSON_GetArraySize(array_at(server, "models"));
    for (const char *const *key = keys; *key; key++) {
        count += number_at(server, *key) > 0;
    }
    return count;
}

static void add_refusals(struct document *document, const struct result *result,
                         const struct roster *roster) {
    bool first = true;
    bool is_open_question = false;
    const cJSON *server;
    for (int i = 0; (server = server_at(result->scenario, i)); i++) {
        is_open_question = is_open_question || count_limits(server) > 1;
    }
    for (size_t i = 0; is_open_question && i < roster->count; i++) {
        struct text refusals = {0};
        describe_refusals(&result->rows.items[i], &refusals);
        if (refusals.length) {
            if (first) {
                document_add(document, BLOCK_HEADING, "Which limit refused (requests a run)");
            }
            first = false;
            text_add(&add_strategy_item(document, roster, i)->words, refusals.data);
        }
        text_free(&refusals);
    }
}

/* A rule passes all too easily when the outage that it was meant for never came. */
static void describe_late_faults(const struct result *result, struct lines *out) {
    double end_s = NAN;
    FOR_EACH (row, result->rows) {
        end_s = fmax(end_s, row->worst[MAKESPAN]);
    }
    const cJSON *fault;
    const cJSON *server;
    for (int i = 0; (server = server_at(result->scenario, i)); i++) {
        cJSON_ArrayForEach (fault, array_at(server, "faults")) {
            if (number_at(fault, "from") > end_s) {
                text_printf(
                    lines_add(out), "The fault from %s never struck: every run had ended by %s.",
                    figure_seconds(number_at(fault, "from")).text, figure_seconds(end_s).text);
            }
        }
    }
}

static void add_verdict(struct document *document, const struct result *result,
                        const struct roster *roster) {
    struct lines overload = {0};
    struct lines advice = {0};
    describe_overload(result, roster, &overload);
    describe_late_faults(result, &overload);
    if (result->oversize.share > 0) {
        text_printf(lines_add(&overload),
                    "%s of the jobs can never be served: one takes %s tokens on arrival, and the "
                    "whole limit is %s. Lower max_tokens or the input, or raise the limit.",
                    figure_percent(result->oversize.share).text,
                    figure_count(result->oversize.tokens).text,
                    figure_count(result->oversize.limit).text);
    }
    describe_advice(result, roster, &advice);
    describe_bottlenecks(result, roster, &advice);
    document_add(document, BLOCK_HEADING, "Verdict");
    document_take_lines(document, BLOCK_PARAGRAPH, TONE_BAD, &overload);
    /* A report starts with an answer even when there is nothing to rank. */
    for (size_t i = 0; !result->advice.exists && i < roster->count; i++) {
        describe_outcome(result, &result->rows.items[i],
                         &add_strategy_item(document, roster, i)->words);
    }
    document_take_lines(document, BLOCK_PARAGRAPH, TONE_PLAIN, &advice);
    add_recovery(document, result, roster);
}

static void add_expectations(struct document *document, const struct result *result,
                             const struct roster *roster) {
    if (result->expectations.count) {
        document_add(document, BLOCK_HEADING, "Expectations");
    }
    FOR_EACH (expectation, result->expectations) {
        bool passed = expectation->passed;
        struct block *item = document_add_item(document, passed ? "PASS" : "FAIL", "");
        item->tone = passed ? TONE_GOOD : TONE_BAD;
        text_printf(&item->words, "%s  %s: ", expectation->rule,
                    roster_label(roster, expectation->strategy));
        describe_observation(expectation, result->rows, &item->words);
    }
}

void add_run(struct document *document, const struct result *result) {
    struct roster roster =
        roster_make(result->rows, document->room.is_terminal ? terminal_label_room(result)
                                                             : label_room(document));
    add_opening(document, result,
                !result->engine       ? "What the server saw"
                : result->has_classes ? "Mixed traffic on one key"
                                      : "Retry strategies compared",
                "");
    document->part = PART_ANSWER;
    add_verdict(document, result, &roster);
    add_if_retried(document, result, &roster);
    document->part = PART_RULES;
    add_expectations(document, result, &roster);
    document->part = PART_FIGURES;
    add_figures(document, result, &roster);
    add_full_names(document, &roster);
    add_losses(document, result, &roster, false);
    add_losses(document, result, &roster, true);
    add_refusals(document, result, &roster);
    add_assumptions(document, result, &roster);
    roster_free(&roster);
}
