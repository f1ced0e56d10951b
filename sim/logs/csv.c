#include "common/memory.h"
#include "sim/logs/framings.h"
#include "sim/logs/header.h"

#include <csv.h>
#include <string.h>

struct table {
    struct trace_rows *rows;
    struct trace_cells header;
    size_t first_row_width;
    struct trace_cells record;
    bool record_ended;
    size_t record_line; /* where it starts: a quoted cell can span lines */
    size_t record_bytes;
};

static void end_cell(void *bytes, size_t length, void *table) {
    trace_cells_add_column(bytes, length, &((struct table *)table)->record);
}

static void end_record(int ending, void *table) {
    (void)ending;
    ((struct table *)table)->record_ended = true;
}

static bool take_header(struct table *table, struct error *error) {
    trace_cells_swap(&table->header, &table->record);
    struct trace_rows *rows = table->rows;
    rows->times.dot_is_decimal |= table->header.count == 1;
    return trace_rows_set_format(rows, trace_format_of(&table->header), error) &&
           trace_columns_choose(&rows->columns, &table->header, error) &&
           trace_columns_check(&rows->columns, &table->header, error);
}

static bool is_totals_label(const char *cell) {
    static const char *const labels[] = {"total",   "totals", "subtotal", "grand total",
                                         "average", "sum",    "mean"};
    size_t length = strcspn(cell, ":");
    for (size_t i = 0; i < COUNT_OF(labels); i++) {
        if (length == strlen(labels[i]) && strncasecmp(cell, labels[i], length) == 0) {
            return true;
        }
    }
    return false;
}

/* A cell left off the end cannot be told from one lost in the middle, which shifts the rest to
 * the left. A header's unnamed last columns may go unfilled, if they do from the first row on. */
static bool check_not_short(const struct table *table, struct error *error) {
    size_t count = table->record.count;
    bool fills_header = trace_cells_empty_from(&table->header, count);
    return (fills_header && count >= table->first_row_width) ||
           fail(error,
                "%zu cell%s, but the %s has %zu; give every row all its delimiters, even around "
                "an empty cell, or remove the row",
                count, count == 1 ? "" : "s", fills_header ? "first row" : "header",
                fills_header ? table->first_row_width : table->header.count);
}

/* A stray delimiter shifts cells to the right. One that ends every row is harmless. */
static bool check_width(struct table *table, struct error *error) {
    const struct trace_cells *record = &table->record;
    if (!table->first_row_width) {
        table->first_row_width = record->count;
    }
    if (record->count > table->header.count &&
        (record->count != table->first_row_width ||
         !trace_cells_empty_from(record, table->header.count))) {
        return fail(error,
                    "%zu cells, but the header has %zu; put double quotes around a cell that holds "
                    "the delimiter, such as a decimal comma",
                    record->count, table->header.count);
    }
    return true;
}

static bool take_record(struct table *table, struct error *error) {
    const struct trace_cells *record = &table->record;
    if (record->count > TRACE_MOST_COLUMNS) {
        return fail(error, "more than the limit of %d columns; keep fewer", TRACE_MOST_COLUMNS);
    }
    if (!table->header.count) {
        return take_header(table, error);
    }
    /* Joined files repeat their header. */
    if (trace_cells_empty_from(record, 0) || trace_cells_equal(record, &table->header)) {
        return true;
    }
    if (is_totals_label(trace_cell(record, 0))) {
        table->rows->skipped++;
        return true;
    }
    return check_not_short(table, error) && check_width(table, error) &&
           trace_rows_add(table->rows, record, table->record_line, error);
}

static bool refuse_quote(struct error *error) {
    return fail(error, "a double quote is stray or never closed; put double quotes around the "
                       "whole cell, and double those inside it");
}

static bool take_line(struct table *table, struct csv_parser *parser,
                      const struct trace_lines *lines, struct error *error) {
    if (!table->record_bytes) {
        table->record_line = lines->number;
    }
    size_t length = lines->line.length;
    table->record_bytes += length + 1;
    if (table->record_bytes > TRACE_MOST_LINE_BYTES + 1 ||
        csv_parse(parser, text_string(&lines->line), length, end_cell, end_record, table) !=
            length ||
        csv_parse(parser, "\n", 1, end_cell, end_record, table) != 1) {
        return refuse_quote(error);
    }
    if (!table->record_ended) {
        return true;
    }
    bool taken = take_record(table, error);
    trace_cells_clear(&table->record);
    table->record_ended = false;
    table->record_bytes = 0;
    return taken;
}

bool trace_read_csv(struct trace_lines *lines, struct trace_rows *rows, struct error *error) {
    char delimiter;
    if (!trace_header_find(lines, rows->columns.config, &delimiter, error)) {
        return false;
    }
    rows->times.dot_is_decimal = delimiter == ',';
    rows->framing = "CSV";
    struct table table = {.rows = rows};
    struct csv_parser parser;
    /* Strict, or a stray quote would swallow the rows after it. */
    csv_init(&parser, CSV_STRICT | CSV_REPALL_NL);
    csv_set_delim(&parser, (unsigned char)delimiter);
    csv_set_blk_size(&parser, MIB);
    bool fine = true;
    while (fine && !lines->ended) {
        fine = take_line(&table, &parser, lines, error)
                   ? trace_lines_next(lines, error)
                   : fail_at(error, "line %zu", table.record_line);
    }
    if (fine && table.record_bytes) {
        refuse_quote(error);
        fine = fail_at(error, "line %zu", table.record_line);
    }
    csv_free(&parser);
    trace_cells_free(&table.header);
    trace_cells_free(&table.record);
    return fine;
}
