/* CSV, whose header may lie below a title and has to show the delimiter. */
#include "sim/logs/rows.h"

#include <csv.h>
#include <ctype.h>
#include <stdio.h>
#include <string.h>

/* Each word of a title is tried as a column's name and as a date, which takes time. */
enum { MOST_TITLE_BYTES = 256 * 1024 };

/* Above a spreadsheet's 16,384, all of which an export may hold. */
enum { MOST_COLUMNS = 20000 };

/* A line, split by the delimiter that makes the most sense of it. */
struct split_line {
    struct trace_cells cells;
    char delimiter;
    size_t line;
    bool names_time;
    size_t known_names;
};

static void add_column(void *bytes, size_t length, void *cells) {
    /* One past the limit is kept, to show that there were too many. */
    if (((struct trace_cells *)cells)->count <= MOST_COLUMNS) {
        trace_cells_add(cells, bytes, length);
    }
}

static struct split_line split_by(const struct trace_lines *lines,
                                  const struct trace_config *config, char delimiter) {
    struct split_line split = {.delimiter = delimiter, .line = lines->number};
    struct csv_parser parser;
    csv_init(&parser, 0);
    csv_set_delim(&parser, (unsigned char)delimiter);
    csv_set_blk_size(&parser, lines->line.length + 2);
    csv_parse(&parser, text_string(&lines->line), lines->line.length, add_column, NULL,
              &split.cells);
    csv_fini(&parser, add_column, NULL, &split.cells);
    csv_free(&parser);
    for (size_t i = 0; i < split.cells.count; i++) {
        const char *name = trace_cell(&split.cells, i);
        /* "time,,," split by tabs is one cell, whose plain form is still "time". */
        int role = *name && !strchr(",;|\t", *name) && !strchr(",;|\t", name[strlen(name) - 1])
                       ? trace_column_role(config, name)
                       : -1;
        split.known_names += role >= 0;
        /* "Created,2024-03-21" is a note. */
        split.names_time |=
            role == TRACE_TIME && !isdigit((unsigned char)*trace_cell(&split.cells, i + 1));
    }
    return split;
}

static void keep_better(struct split_line *best, struct split_line other) {
    bool better = other.known_names != best->known_names ? other.known_names > best->known_names
                                                         : other.cells.count > best->cells.count;
    trace_cells_free(better ? &best->cells : &other.cells);
    if (better) {
        *best = other;
    }
}

static bool is_value(const char *cell) {
    return trace_number_parse(cell, &(struct trace_number){0}) ||
           trace_date_parse(cell, &(struct trace_date){0});
}

/* Passing over such a line as a title could drop a request. */
static bool looks_like_data(const struct trace_cells *cells) {
    size_t values = 0;
    size_t words = 0;
    for (size_t i = 0; i < cells->count; i++) {
        const char *cell = trace_cell(cells, i);
        values += is_value(cell);
        words += *cell && !is_value(cell);
    }
    return values >= 2 || (values == 1 && !words);
}

static bool refuse(const struct trace_config *config, const struct split_line *likeliest,
                   size_t data_line, struct error *error) {
    const struct trace_cells *names = &likeliest->cells;
    struct trace_columns columns = {config, trace_format_of(names)};
    bool is_header = likeliest->line; /* a message lists its cells, so it must not be a row */
    for (size_t i = 0; i < names->count; i++) {
        is_header = is_header && !is_value(trace_cell(names, i));
    }
    bool fits =
        !is_header || (columns.format->refusal ? fail(error, "%s", columns.format->refusal)
                                               : trace_columns_choose(&columns, names, error) &&
                                                     trace_columns_check(&columns, names, error));
    trace_columns_free(&columns);
    if (!fits) {
        return fail_at(error, "line %zu", likeliest->line);
    }
    return fail(error,
                "line %zu: no header comes before this line; put one such as "
                "timestamp,input_tokens,output_tokens above the rows",
                data_line);
}

/* Leaves `lines` at the header, and its delimiter in `likeliest`, whose cells the caller frees. A
 * lone column gets a tab, which spares its decimal commas. */
static bool find_header(struct trace_lines *lines, const struct trace_config *config,
                        struct split_line *likeliest, struct error *error) {
    size_t title_bytes = 0; /* without the delimiters with which spreadsheets pad a title */
    for (size_t titles = 0; !lines->ended && titles <= TRACE_MOST_TITLE_LINES;) {
        const char *content = trace_lines_content(lines);
        if (starts_with(content, "{\"") || starts_with(content, "[{")) {
            return fail(error,
                        "line %zu: JSON has nothing but objects; remove the text above this line",
                        lines->number);
        }
        if (*content) {
            struct split_line split = {0};
            for (const char *delimiter = "\t,;|"; *delimiter; delimiter++) {
                keep_better(&split, split_by(lines, config, *delimiter));
            }
            if (split.names_time || looks_like_data(&split.cells)) {
                trace_cells_free(&split.cells);
                likeliest->delimiter = split.delimiter;
                return split.names_time || refuse(config, likeliest, lines->number, error);
            }
            title_bytes += lines->line.length + 1 - split.cells.count;
            keep_better(likeliest, split);
            titles++;
        }
        if (title_bytes > MOST_TITLE_BYTES) {
            break;
        }
        if (!trace_lines_next(lines, error)) {
            return false;
        }
    }
    return refuse(config, likeliest, lines->number, error);
}

struct csv_reader {
    struct trace_rows *rows;
    struct trace_cells header;
    size_t first_row_width;
    struct trace_cells record;
    bool record_ended;
    size_t record_line; /* where it starts: a quoted cell can span lines */
    size_t record_bytes;
};

static void end_cell(void *bytes, size_t length, void *reader) {
    add_column(bytes, length, &((struct csv_reader *)reader)->record);
}

static void end_record(int ending, void *reader) {
    (void)ending;
    ((struct csv_reader *)reader)->record_ended = true;
}

static bool is_empty_from(const struct trace_cells *cells, size_t index) {
    while (index < cells->count && !*trace_cell(cells, index)) {
        index++;
    }
    return index >= cells->count;
}

static bool is_totals_label(const char *cell) {
    char label[16];
    snprintf(label, sizeof label, "%.*s", (int)strcspn(cell, ":"), cell);
    return trace_place_in("total|totals|subtotal|grand total|average|sum|mean", label) >= 0;
}

/* A cell left off the end cannot be told from one lost in the middle, which shifts the rest to
 * the left. A header's unnamed last columns may go unfilled, if they do from the first row on.
 * A stray delimiter shifts cells to the right. One that ends every row is harmless. */
static bool check_width(struct csv_reader *reader, struct error *error) {
    size_t count = reader->record.count;
    size_t named = reader->header.count;
    bool fills_header = is_empty_from(&reader->header, count);
    if (!fills_header || count < reader->first_row_width) {
        return fail(error,
                    "%zu cell%s, but the %s has %zu; give every row all its delimiters, even "
                    "around an empty cell, or remove the row",
                    count, count == 1 ? "" : "s", fills_header ? "first row" : "header",
                    fills_header ? reader->first_row_width : named);
    }
    reader->first_row_width = reader->first_row_width ? reader->first_row_width : count;
    return count <= named ||
           (count == reader->first_row_width && is_empty_from(&reader->record, named)) ||
           fail(error,
                "%zu cells, but the header has %zu; put double quotes around a cell that holds the "
                "delimiter, such as a decimal comma",
                count, named);
}

static bool take_record(struct csv_reader *reader, struct error *error) {
    const struct trace_cells *record = &reader->record;
    if (record->count > MOST_COLUMNS) {
        return fail(error, "more than the limit of %d columns; keep fewer", MOST_COLUMNS);
    }
    if (!reader->header.count) {
        reader->header = *record;
        reader->record = (struct trace_cells){0};
        reader->rows->times.dot_is_decimal |= reader->header.count == 1;
        return trace_rows_set_header(reader->rows, &reader->header, error);
    }
    /* Joined files repeat their header. */
    if (is_empty_from(record, 0) || trace_cells_equal(record, &reader->header)) {
        return true;
    }
    if (is_totals_label(trace_cell(record, 0))) {
        reader->rows->skipped++;
        return true;
    }
    return check_width(reader, error) &&
           trace_rows_add(reader->rows, record, reader->record_line, error);
}

#define STRAY_QUOTE                                                                                \
    "a double quote is stray or never closed; put double quotes around the whole cell, and "       \
    "double those inside it"

static bool take_line(struct csv_reader *reader, struct csv_parser *parser, struct error *error) {
    const struct trace_lines *lines = &reader->rows->lines;
    if (!reader->record_bytes) {
        reader->record_line = lines->number;
    }
    size_t length = lines->line.length;
    reader->record_bytes += length + 1;
    if (reader->record_bytes > TRACE_MOST_LINE_BYTES + 1 ||
        csv_parse(parser, text_string(&lines->line), length, end_cell, end_record, reader) !=
            length ||
        csv_parse(parser, "\n", 1, end_cell, end_record, reader) != 1) {
        return fail(error, STRAY_QUOTE);
    }
    if (!reader->record_ended) {
        return true;
    }
    bool taken = take_record(reader, error);
    trace_cells_clear(&reader->record);
    reader->record_ended = false;
    reader->record_bytes = 0;
    return taken;
}

bool trace_read_csv(struct trace_rows *rows, struct error *error) {
    struct trace_lines *lines = &rows->lines;
    struct split_line header = {0};
    bool fine = find_header(lines, rows->columns.config, &header, error);
    trace_cells_free(&header.cells);
    rows->times.dot_is_decimal = header.delimiter == ',';
    rows->framing = "CSV";
    struct csv_reader reader = {.rows = rows};
    struct csv_parser parser;
    /* Strict, or a stray quote would swallow the rows after it. */
    csv_init(&parser, CSV_STRICT | CSV_REPALL_NL);
    csv_set_delim(&parser, (unsigned char)header.delimiter);
    csv_set_blk_size(&parser, MIB);
    while (fine && !lines->ended) {
        fine = take_line(&reader, &parser, error) ? trace_lines_next(lines, error)
                                                  : fail_at(error, "line %zu", reader.record_line);
    }
    if (fine && reader.record_bytes) {
        fine = fail(error, "line %zu: " STRAY_QUOTE, reader.record_line);
    }
    csv_free(&parser);
    trace_cells_free(&reader.header);
    trace_cells_free(&reader.record);
    return fine;
}
