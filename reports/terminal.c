/* Lays tables and sentences out for a terminal. */
#include "reports/reports.h"

#include "reports/checks.h"
#include "reports/columns.h"
#include "reports/sentences.h"
#include "reports/tables.h"

#include <string.h>

enum { PAGE_COLUMNS = 100, WIDEST_LABEL_COLUMNS = 40, ROOMY_LABEL_COLUMNS = 20 };

#define BOLD "1"
#define FAINT "2"
#define RED "1;31"
#define GREEN "32"

struct page {
    struct text *out;
    bool colour;
    const cJSON *result;
    struct roster roster;
    size_t gap_columns;
};

static void set_style(const struct page *page, const char *style) {
    if (page->colour) {
        text_printf(page->out, "\033[%sm", style);
    }
}

static void add_paragraph(const struct page *page, const char *style, const char *words) {
    struct text wrapped = {0};
    add_wrapped(&wrapped, words, 0, PAGE_COLUMNS);
    set_style(page, style);
    text_add_bytes(page->out, wrapped.data, wrapped.length - 1);
    set_style(page, "0");
    text_add(page->out, "\n");
    text_free(&wrapped);
}

static void add_heading(const struct page *page, const char *heading) {
    text_add(page->out, "\n");
    add_paragraph(page, BOLD, heading);
}

static void add_spaces(const struct page *page, size_t count) {
    text_printf(page->out, "%*s", (int)count, "");
}

static size_t figure_columns(const struct table *table, size_t gap_columns) {
    size_t columns = 0;
    for (size_t i = 0; i < table->column_count; i++) {
        columns += gap_columns + lines_widest_columns(&table->columns[i]);
    }
    return columns;
}

static size_t label_room(const struct table *first, const struct table *second,
                         size_t gap_columns) {
    size_t first_columns = figure_columns(first, gap_columns);
    size_t second_columns = figure_columns(second, gap_columns);
    size_t taken = first_columns > second_columns ? first_columns : second_columns;
    size_t room = taken < PAGE_COLUMNS ? PAGE_COLUMNS - taken : 0;
    return room < WIDEST_LABEL_COLUMNS ? room : WIDEST_LABEL_COLUMNS;
}

static size_t label_columns(const struct page *page) {
    size_t widest = lines_widest_columns(&page->roster.labels);
    return widest > strlen("strategy") ? widest : strlen("strategy");
}

static void add_table(const struct page *page, const struct table *table) {
    size_t name_columns = label_columns(page);
    size_t widths[TABLE_MOST_COLUMNS];
    for (size_t i = 0; i < table->column_count; i++) {
        widths[i] = page->gap_columns + lines_widest_columns(&table->columns[i]);
    }
    for (size_t line = 0; line <= page->roster.count; line++) {
        const char *label = line ? lines_at(&page->roster.labels, line - 1) : "strategy";
        text_add(page->out, label);
        add_spaces(page, name_columns - columns_of(label));
        for (size_t i = 0; i < table->column_count; i++) {
            const char *cell = lines_at(&table->columns[i], line);
            add_spaces(page, widths[i] - columns_of(cell));
            text_add(page->out, cell);
        }
        text_add(page->out, "\n");
    }
}

static void add_full_names(const struct page *page) {
    add_heading(page, "Names in full");
    for (size_t i = 0; i < page->roster.count; i++) {
        struct text quoted = {0};
        text_printf(&quoted, "\"%s\"", row_name(page->roster.rows[i]));
        size_t start = page->out->length;
        text_printf(page->out, "#%zu ", i + 1);
        add_wrapped(page->out, quoted.data, page->out->length - start, PAGE_COLUMNS);
        text_free(&quoted);
    }
}

static void add_losses(const struct page *page) {
    size_t indent = label_columns(page) + 2;
    bool first = true;
    for (size_t i = 0; i < page->roster.count; i++) {
        struct text losses = {0};
        describe_losses(page->roster.rows[i], &losses);
        if (losses.length) {
            if (first) {
                add_heading(page, "Why jobs gave up (jobs a run)");
            }
            first = false;
            const char *label = lines_at(&page->roster.labels, i);
            text_add(page->out, label);
            add_spaces(page, indent - columns_of(label));
            add_wrapped(page->out, losses.data, indent, PAGE_COLUMNS);
        }
        text_free(&losses);
    }
}

static void add_assumptions(const struct page *page) {
    struct lines assumptions = {0};
    describe_setting(page->result, &page->roster, &assumptions);
    if (assumptions.count) {
        add_heading(page, "Assumptions");
    }
    for (size_t i = 0; i < assumptions.count; i++) {
        text_add(page->out, "- ");
        add_wrapped(page->out, lines_at(&assumptions, i), 2, PAGE_COLUMNS);
    }
    lines_free(&assumptions);
}

static void add_verdict(const struct page *page) {
    struct lines verdict = {0};
    describe_advice(page->result, &page->roster, &verdict);
    size_t advice_count = verdict.count;
    describe_collapses(page->result, &page->roster, &verdict);
    if (verdict.count) {
        add_heading(page, "Verdict");
    }
    for (size_t i = 0; i < verdict.count; i++) {
        add_paragraph(page, i < advice_count ? "0" : RED, lines_at(&verdict, i));
    }
    lines_free(&verdict);
}

static void add_expectations(const struct page *page) {
    const cJSON *expectations = array_at(page->result, "expectations");
    if (cJSON_GetArraySize(expectations) > 0) {
        add_heading(page, "Expectations");
    }
    const cJSON *expectation;
    cJSON_ArrayForEach (expectation, expectations) {
        bool passed = cJSON_IsTrue(json_get(expectation, "passed"));
        set_style(page, passed ? GREEN : RED);
        text_add(page->out, passed ? "PASS  " : "FAIL  ");
        set_style(page, "0");
        struct text line = {0};
        text_printf(&line, "%s  %s: ", json_string(expectation, "rule", ""),
                    roster_label(&page->roster, json_string(expectation, "strategy", "")));
        describe_observation(expectation, &page->roster, &line);
        add_wrapped(page->out, line.data, strlen("PASS  "), PAGE_COLUMNS);
        text_free(&line);
    }
}

static void add_title(const struct page *page) {
    struct text title = {0};
    describe_run(page->result, &title);
    add_paragraph(page, BOLD, title.data);
    const char *description = json_string(json_get(page->result, "scenario"), "description", "");
    if (*description) {
        add_wrapped(page->out, description, 0, PAGE_COLUMNS);
    }
    struct lines warnings = {0};
    describe_warnings(page->result, &warnings);
    for (size_t i = 0; i < warnings.count; i++) {
        add_paragraph(page, RED, lines_at(&warnings, i));
    }
    lines_free(&warnings);
    text_add(page->out, "\n");
    text_free(&title);
}

void report_terminal(const cJSON *result, bool colour, struct text *out) {
    if (is_check_result(result)) {
        checks_terminal(result, colour, out);
        return;
    }
    struct table figures = table_of_figures(result);
    struct table intervals = table_of_intervals(result);
    struct page page = {.out = out, .colour = colour, .result = result};
    page.gap_columns = label_room(&figures, &intervals, 2) >= ROOMY_LABEL_COLUMNS ? 2 : 1;
    page.roster = roster_make(result, label_room(&figures, &intervals, page.gap_columns));

    add_title(&page);
    add_table(&page, &figures);
    text_add(out, "\n");
    add_paragraph(&page, FAINT, figures.caption);
    if (intervals.column_count) {
        add_heading(&page, "95% intervals of the means");
        add_table(&page, &intervals);
    }
    if (page.roster.numbered) {
        add_full_names(&page);
    }
    add_losses(&page);
    add_assumptions(&page);
    add_verdict(&page);
    add_expectations(&page);

    roster_free(&page.roster);
    table_free(&figures);
    table_free(&intervals);
}
