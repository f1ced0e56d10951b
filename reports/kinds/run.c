/* The report of a run, or of a journal: a row for each strategy or class. */
#include "reports/kinds/kind.h"

#include "common/memory.h"

#include <math.h>
#include <string.h>

/* Percentiles are no finer than this share of themselves. */
#define HISTOGRAM_STEP 0.008

enum { WIDEST_LABEL_COLUMNS = 40, ROOMY_LABEL_COLUMNS = 20 };

struct column {
    enum figure_id measure;
    enum { ALWAYS, WITH_SEVERAL_RUNS, UNLESS_ALL_ZERO, IF_KNOWN, IF_LOAD_ENDS } shown;
    const char *legend;
    enum { MEAN, CI95, WORST } statistic;
    const char *heading; /* If not the figure's own. */
};

static const struct column FIGURES[] = {
    {FIGURE_SUCCESS_RATE},
    {FIGURE_SUCCESS_RATE, UNLESS_ALL_ZERO, "in points.", CI95, "±95%"},
    {FIGURE_SUCCESS_RATE, WITH_SEVERAL_RUNS, "run.", WORST, "worst"},
    {FIGURE_LATENCY_P50},
    {FIGURE_LATENCY_P95},
    {FIGURE_LATENCY_P99, ALWAYS, "of jobs that succeeded, with their waits."},
    {FIGURE_WASTED_CALLS, ALWAYS, "calls with no answer."},
    {FIGURE_AMPLIFICATION, ALWAYS, "calls a job."},
    {FIGURE_MAKESPAN, IF_LOAD_ENDS},
    {FIGURE_VS_ORACLE, IF_LOAD_ENDS, "makespan against a client that knows the limits."},
    {NO_FIGURE},
};

static const struct column INTERVALS[] = {
    {FIGURE_SUCCESS_RATE, UNLESS_ALL_ZERO, NULL, CI95},
    {FIGURE_LATENCY_P50, UNLESS_ALL_ZERO, NULL, CI95},
    {FIGURE_LATENCY_P95, UNLESS_ALL_ZERO, NULL, CI95},
    {FIGURE_LATENCY_P99, UNLESS_ALL_ZERO, NULL, CI95},
    {FIGURE_WASTED_CALLS, UNLESS_ALL_ZERO, NULL, CI95},
    {FIGURE_AMPLIFICATION, UNLESS_ALL_ZERO, NULL, CI95},
    {FIGURE_MAKESPAN, IF_LOAD_ENDS, NULL, CI95},
    {NO_FIGURE},
};

static const struct column BILL[] = {
    {FIGURE_UNUSED_TOKENS, UNLESS_ALL_ZERO,
     "billed, but in a call that timed out, broke or was cancelled, or in a task that failed."},
    {FIGURE_COST, UNLESS_ALL_ZERO},
    {FIGURE_UNUSED_COST, UNLESS_ALL_ZERO},
    {NO_FIGURE}};

static const struct column STRAIN[] = {
    {FIGURE_GOODPUT, ALWAYS, "jobs that succeeded, a second."},
    {FIGURE_QUEUE_WAIT_MEAN, IF_KNOWN, "a request's mean wait for a slot."},
    {FIGURE_QUEUE_WAIT_P99, IF_KNOWN},
    {FIGURE_ABANDONED_WORK, IF_KNOWN, "the server's work for clients that had left."},
    {FIGURE_UNRECOVERED, IF_KNOWN,
     "from the end of the spike or outage until new jobs do as well as before it; never means not "
     "while jobs arrived.",
     MEAN, "recovery"},
    {FIGURE_HEDGES, IF_KNOWN, "calls sent beside a slow one."},
    {FIGURE_CANCELLED, IF_KNOWN, "calls that lost that race; they are wasted, and billed."},
    {NO_FIGURE},
};

/* A time, "never", or "never in 2 of 5". */
static void add_recovery_cell(struct table *table, double recovery_s, double unrecovered_runs,
                              double runs) {
    if (!(unrecovered_runs > 0)) {
        table_add_number(table, "recovery", recovery_s, figure_seconds);
        return;
    }
    struct cell *cell = table_add(table, "recovery", COLUMN_NUMBERS, "never");
    cell->tone = TONE_BAD;
    cell->number = 1e15 * unrecovered_runs; /* sorts after any time */
    if (unrecovered_runs < runs) {
        text_printf(&cell->words, " in %s of %s", figure_exact(unrecovered_runs).text,
                    figure_exact(runs).text);
    }
}

static double value_in(const struct column *column, const struct result_row *row) {
    const double *figures[] = {[MEAN] = row->mean, [CI95] = row->ci95, [WORST] = row->worst};
    double value = figures[column->statistic][column->measure];
    double least =
        figure_is_latency(column->measure) ? HISTOGRAM_STEP * row->mean[column->measure] : 0;
    return column->statistic == CI95 && value <= least ? NAN
                                                       : value; /* equal runs give no interval */
}

static const char *heading_of(const struct column *column) {
    return column->heading ? column->heading : figure_specs[column->measure].brief;
}

static void add_cell(struct table *table, const struct column *column, const struct result_row *row,
                     double runs) {
    double value = value_in(column, row);
    if (column->measure == FIGURE_UNRECOVERED) {
        add_recovery_cell(table, row->mean[FIGURE_RECOVERY], value, runs);
        return;
    }
    bool is_interval = column->statistic == CI95;
    bool in_points = is_interval && column->measure == FIGURE_SUCCESS_RATE;
    figure_writer *format =
        in_points ? figure_points : figure_format(&figure_specs[column->measure]);
    struct cell *cell =
        table_add(table, heading_of(column), COLUMN_NUMBERS, is_interval && value > 0 ? "±" : "");
    text_add(&cell->words, format(value).text);
    cell->number = value;
}

static bool is_shown(const struct column *column, const struct result *result) {
    bool any = false;
    FOR_EACH (row, result->rows) {
        double value = value_in(column, row);
        any = any || value > 0 || (value == 0 && column->shown != UNLESS_ALL_ZERO);
    }
    return column->shown == WITH_SEVERAL_RUNS
               ? result->runs > 1
               : column->shown == ALWAYS ||
                     (any && !(column->shown == IF_LOAD_ENDS && result->is_steady));
}

static struct table table_of(const struct document *document, const struct column *columns,
                             const struct result *result) {
    struct table table = {0};
    for (size_t i = 0; i < result->rows.count; i++) {
        add_strategy_cell(document, &table, result->has_classes, i);
        for (const struct column *column = columns; column->measure != NO_FIGURE; column++) {
            if (is_shown(column, result)) {
                add_cell(&table, column, &result->rows.items[i], result->runs);
            }
        }
        table_end_row(&table);
    }
    return table;
}

/* What a terminal has left for names beside the main figures. */
static size_t room_beside(const struct document *document, const struct result *result,
                          size_t gap_columns) {
    struct table table = table_of(document, FIGURES, result);
    size_t taken = 0;
    for (size_t i = 1; i < table.column_count; i++) {
        taken += gap_columns + table_column_width(&table, i);
    }
    table_free(&table);
    return taken < TERMINAL_COLUMNS ? TERMINAL_COLUMNS - taken : 0;
}

static bool is_tight(const struct document *document, const struct result *result) {
    return room_beside(document, result, 2) < ROOMY_LABEL_COLUMNS;
}

/* With a legend for the columns that are shown. Adds nothing unless there are more than `least`. */
static void add_table(struct document *document, const char *heading, const struct column *columns,
                      size_t least, const struct result *result) {
    struct table table = table_of(document, columns, result);
    if (table.column_count <= 1 + least) {
        table_free(&table);
        return;
    }
    if (heading) {
        document_add(document, BLOCK_HEADING, heading);
    }
    table.is_tight = is_tight(document, result);
    *document_add_table(document) = table;
    struct text legend = {0};
    for (const struct column *column = columns; column->measure != NO_FIGURE; column++) {
        if (column->legend && is_shown(column, result)) {
            text_printf(&legend, " %s: %s", heading_of(column), column->legend);
        }
    }
    if (legend.length) {
        document_add_paragraph(document, TONE_FAINT, legend.data + 1);
    }
    text_free(&legend);
}

static void add_what_is_ruled_out(struct document *document, const struct result *result) {
    double jobs = NAN;
    FOR_EACH (row, result->rows) {
        jobs = row->mean[FIGURE_SUCCESS_RATE] == 1
                   ? fmin(jobs, result->runs * row->mean[FIGURE_JOBS])
                   : jobs;
    }
    if (jobs >= 1) {
        text_printf(document_add_paragraph(document, TONE_FAINT, ""),
                    "100%% means no loss in %s jobs. With 95%% confidence that rules out steady "
                    "losses above %s.",
                    figure_count(jobs).text, figure_ruled_out(jobs).text);
    }
}

static void add_cures(struct document *document, const struct result *result, const cJSON *cures,
                      const char *label) {
    text_printf(&document_add(document, BLOCK_HEADING, "")->words, "What cures %s", label);
    struct table *table = document_add_table(document);
    for (const cJSON *cure = cures->child; cure; cure = cure->next) {
        bool cured = is_true_at(cure, "cured");
        say(&table_add(table, "change", COLUMN_NAMES, "")->words,
            "{name=budget}retry budget|{name=lifo}LIFO|{name=bounded}bounded "
            "queue|{name=cancel}cancelling|{name}",
            cure);
        table_add(table, "cures it", COLUMN_NAMES, cured ? "yes" : "no")->tone =
            cured ? TONE_GOOD : TONE_BAD;
        table_add_figure(table, FIGURE_SUCCESS_RATE, number_at(cure, "success_rate"));
        add_recovery_cell(table, number_at(cure, "recovery_s"), number_at(cure, "unrecovered_runs"),
                          result->runs);
        struct text *flags = &table_add(table, "apply with", COLUMN_PROSE, "")->words;
        JSON_EACH (setting, array_at(cure, "set")) {
            text_add(flags, flags->length ? " --set " : "--set ");
            text_add_shell_word(flags, string_of(setting));
        }
        table_end_row(table);
    }
}

static void add_endpoint_cells(struct table *table, const struct endpoint_share *endpoint,
                               const struct result_row *row) {
    const cJSON *ok = json_get(endpoint->replies, "ok");
    double failed = 0;
    JSON_EACH (count, endpoint->replies) {
        failed += count == ok ? 0 : cJSON_GetNumberValue(count);
    }
    table_add(table, "endpoint", COLUMN_NAMES, endpoint->name);
    table_add_number(table, "calls", endpoint->attempts, figure_count);
    table_add_number(table, "share", endpoint->attempts / row->mean[FIGURE_ATTEMPTS],
                     figure_percent);
    table_add_number(table, "served", ok ? cJSON_GetNumberValue(ok) : 0, figure_count);
    table_add_number(table, "failed", failed, figure_count);
    table_add_number(table, "cancelled", endpoint->cancelled_calls, figure_count);
    table_add_figure(table, FIGURE_COST, isnan(row->mean[FIGURE_COST]) ? NAN : endpoint->cost);
    table_end_row(table);
}

static void add_endpoints(struct document *document, const struct result *result) {
    if (!row_at(result->rows, 0)->endpoints.count) {
        return;
    }
    document_add(document, BLOCK_HEADING, "By endpoint (a run)");
    struct table *table = document_add_table(document);
    for (size_t i = 0; i < result->rows.count; i++) {
        FOR_EACH (endpoint, result->rows.items[i].endpoints) {
            add_strategy_cell(document, table, result->has_classes, i);
            add_endpoint_cells(table, endpoint, &result->rows.items[i]);
        }
    }
}

static void add_figures(struct document *document, const struct result *result) {
    add_table(document, document->room.is_terminal ? NULL : "Figures", FIGURES, 0, result);
    document->is_detail = true;
    add_said(
        document, BLOCK_PARAGRAPH, TONE_FAINT,
        "{runs?}{runs~1}Figures are means over the "
        "runs.[{scenario.workload.calls?}{scenario.workload.calls~1} A job is a task here: wasted "
        "includes the answered calls of tasks that failed, and amplif. is against the calls that "
        "all tasks need.]",
        result->json);
    add_what_is_ruled_out(document, result);
    add_table(document, "95% intervals of the means", INTERVALS, 0, result);
    document->is_detail = false;
    add_table(document, "Under strain", STRAIN, 1, result);
    document->is_detail = !is_shown(&BILL[1], result); /* a cost can decide */
    add_table(document, "What a run is billed for", BILL, 0, result);
    document->is_detail = true;
    add_endpoints(document, result);
    document->is_detail = false;
}

static const struct phrase {
    const char *key;
    const char *words;
} PLAIN_WORDS[] = {
    {"max_attempts", "ran out of attempts"},
    {"max_elapsed", "ran out of time"},
    {"not_retryable", "met an error that it does not retry"},
    {"hint_too_long", "were told to wait too long"},
    {"retry_budget", "found the retry budget spent"},
    {"refused_locally", "were refused by the client itself"},
    {"deadline", "missed the deadline"},
    {"rate_limit", "429 rate limit"},
    {"slow_down", "429 slow_down"},
    {"quota", "429 quota"},
    {"too_large", "429 too large"},
    {"other_status", "another status, such as 404"},
    {"reset", "connection reset"},
    {"stream_cut", "stream cut"},
    {"stream_error", "stream error"},
    {"not_sent", "never sent"},
    {"rpm", "requests a minute"},
    {"tpm", "tokens a minute"},
    {"itpm", "input tokens a minute"},
    {"otpm", "output tokens a minute"},
    {"rpd", "requests a day"},
    {"tpd", "tokens a day"},
    {"enforce_per", "a short span's share of the minute"},
};

/* Counts by cause, in plain words, after `opening`. Nothing when all are 0. */
static void describe_counts(const char *opening, const cJSON *counts, struct text *out) {
    const char *separator = opening;
    JSON_EACH (count, counts) {
        if (cJSON_GetNumberValue(count) > 0) {
            const struct phrase *plain = FIND_IN_TABLE(PLAIN_WORDS, count->string);
            text_printf(out, "%s%s (%s)", separator, plain ? plain->words : count->string,
                        figure_count(count->valuedouble).text);
            separator = ", ";
        }
    }
}

/* An item for each row that has counts under `key`. */
static void add_counts(struct document *document, const struct result *result, const char *key,
                       const char *heading) {
    /* The server knows only its replies, not why a real program gave up. */
    bool is_replies = strcmp(key, "replies") == 0;
    document->is_detail = !is_replies;
    for (size_t i = 0; i < result->rows.count; i++) {
        const struct result_row *row = &result->rows.items[i];
        struct text words = {0};
        describe_counts("", !is_replies || row->observed ? counts_at(row->json, key) : NULL,
                        &words);
        if (strcmp(key, "gave_up") == 0) {
            describe_counts(words.length ? "; lost to " : "lost to ",
                            counts_at(row->json, "lost_to"), &words);
        }
        if (words.length && heading) {
            document_add(document, BLOCK_HEADING, heading);
            heading = NULL;
        }
        if (words.length) {
            text_add(&add_strategy_item(document, i)->words, words.data);
        }
        text_free(&words);
    }
}

static bool has_several_limits(const cJSON *scenario) {
    const cJSON *server;
    int count = 0;
    for (int i = 0; count < 2 && (server = part_at(scenario, "endpoints", "server", i)); i++) {
        count = 2 * cJSON_GetArraySize(array_at(server, "models"));
        for (const char *const *key = limit_keys; *key; key++) {
            count += number_at(server, *key) > 0;
        }
    }
    return count > 1;
}

/* How one row did, where there is nothing to rank. */
static void describe_outcome(const struct result *result, const struct result_row *row,
                             struct text *out) {
    const cJSON *class =
        row->class ? json_find(array_at(result->scenario, "classes"), "name", row->class) : NULL;
    say_within(out,
               "[Using {strategy}, ][{success_rate:percent} of its {jobs:count} "
               "[{calls?}{calls~1}task|job]{jobs:s} succeeded|[{succeeded:count}|-] of "
               "{attempts:count} requests were answered]"
               "[, with a p99 latency of {latency_s.p99:seconds}].[ It wasted {wasted_calls:count} "
               "call{wasted_calls:s}[{rate!}, and ended at {makespan_s:seconds}].]",
               row->json, json_get(class ? class : result->scenario, "workload"));
}

static void add_verdict(struct document *document, const struct result *result) {
    document_add(document, BLOCK_HEADING, "Verdict");
    find_overload(document, result);
    /* A report starts with an answer even when there is nothing to rank. */
    for (size_t i = 0; !json_get(result->json, "advice") && i < result->rows.count; i++) {
        describe_outcome(result, &result->rows.items[i], &add_strategy_item(document, i)->words);
    }
    add_advice(document, result);
    find_in_rows(document, result);
    for (size_t i = 0; i < result->rows.count; i++) {
        const cJSON *cures = array_at(result->rows.items[i].json, "cures");
        if (cures && cures->child) {
            add_cures(document, result, cures, label_at(document, i));
        }
    }
}

static void add_expectations(struct document *document, const struct result *result) {
    if (result->rows.expectations.count) {
        document_add(document, BLOCK_HEADING, "Expectations");
    }
    FOR_EACH (expectation, result->rows.expectations) {
        bool passed = expectation->passed;
        struct block *item = document_add_item(document, passed ? "PASS" : "FAIL", "");
        item->tone = passed ? TONE_GOOD : TONE_BAD;
        text_printf(&item->words, "%s  %s: ", expectation->rule,
                    label_of(document, expectation->strategy));
        describe_observation(expectation, result->rows, &item->words);
    }
}

static void add_sections(struct document *document, const struct result *result) {
    if (document->room.is_terminal) {
        size_t room = room_beside(document, result, is_tight(document, result) ? 1 : 2);
        strings_free(&document->roster.labels);
        document->roster =
            roster_make(result, room < WIDEST_LABEL_COLUMNS ? room : WIDEST_LABEL_COLUMNS);
    }
    add_opening(document, result,
                !result->engine       ? "What the server saw"
                : result->has_classes ? "Mixed traffic on one key"
                                      : "Retry strategies compared",
                "");
    document->part = PART_ANSWER;
    add_verdict(document, result);
    add_if_retried(document, result);
    document->part = PART_RULES;
    add_expectations(document, result);
    document->part = PART_FIGURES;
    add_figures(document, result);
    add_full_names(document);
    add_counts(document, result, "gave_up", "Why jobs gave up (jobs a run)");
    add_counts(document, result, "replies", "What the server replied (requests a run)");
    if (has_several_limits(result->scenario)) {
        add_counts(document, result, "refused_by", "Which limit refused (requests a run)");
    }
    add_assumptions(document, result);
}

static void decode(struct decoder *decoder, struct result *result) {
    require_items(decoder, result->json, "strategies");
    decode_rows(decoder, result->json, &result->rows);
    FOR_EACH (row, result->rows) {
        strings_add(&result->names, "%s", row->name);
    }
}

static void add_csv(struct text *out, const struct result *result) {
    csv_add_row(out, NULL);
    FOR_EACH (row, result->rows) {
        csv_add_row(out, row);
    }
}

static void add_cases(struct junit *junit, const struct result *result) {
    junit_add_expectations(junit, result->rows, NULL);
}

static void compare(struct baseline *comparison, const struct result *old,
                    const struct result *new) {
    COMPARE_LISTS(comparison, old->rows, new->rows, compare_rows);
}

const struct kind run_kind = {
    .command = "run",
    .decode = decode,
    .add_sections = add_sections,
    .add_charts = {chart_overview, chart_tail, chart_comparison, chart_latency, chart_timelines},
    .add_csv = add_csv,
    .add_cases = add_cases,
    .compare = compare,
    .sure_charts = {"comparison", "latency", "timeline-1"},
};
