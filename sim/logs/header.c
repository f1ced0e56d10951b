#include "sim/logs/header.h"

#include "sim/logs/columns.h"
#include "sim/logs/date.h"
#include "sim/logs/number.h"

#include <csv.h>
#include <ctype.h>
#include <string.h>

/* Each word of a title is tried as a column's name and as a date, which takes time. */
enum { MOST_TITLE_BYTES = 256 * 1024 };

/* A line, split by the delimiter that makes the most sense of it. */
struct candidate {
    struct trace_cells cells;
    char delimiter;
    size_t line;
    bool names_time;
    size_t known_names;
};

static struct candidate split(const struct trace_lines *lines, const struct trace_config *config,
                              char delimiter) {
    struct candidate candidate = {.delimiter = delimiter, .line = lines->number};
    struct csv_parser parser;
    csv_init(&parser, 0);
    csv_set_delim(&parser, (unsigned char)delimiter);
    csv_set_blk_size(&parser, lines->line.length + 2);
    csv_parse(&parser, text_string(&lines->line), lines->line.length, trace_cells_add_column, NULL,
              &candidate.cells);
    csv_fini(&parser, trace_cells_add_column, NULL, &candidate.cells);
    csv_free(&parser);
    for (size_t i = 0; i < candidate.cells.count; i++) {
        const char *name = trace_cell(&candidate.cells, i);
        /* "time,,," split by tabs is one cell, whose plain form is still "time". */
        int role = *name && !strchr(",;|\t", *name) && !strchr(",;|\t", name[strlen(name) - 1])
                       ? trace_column_role(config, name)
                       : -1;
        candidate.known_names += role >= 0;
        /* "Created,2024-03-21" is a note. */
        candidate.names_time |=
            role == TRACE_TIME && !isdigit((unsigned char)*trace_cell(&candidate.cells, i + 1));
    }
    return candidate;
}

static void keep_better(struct candidate *best, struct candidate other) {
    bool better = other.known_names != best->known_names ? other.known_names > best->known_names
                                                         : other.cells.count > best->cells.count;
    trace_cells_free(better ? &best->cells : &other.cells);
    if (better) {
        *best = other;
    }
}

static struct candidate examine(const struct trace_lines *lines,
                                const struct trace_config *config) {
    struct candidate best = {0};
    for (const char *delimiter = "\t,;|"; *delimiter; delimiter++) {
        keep_better(&best, split(lines, config, *delimiter));
    }
    return best;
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

static bool refuse(const struct trace_config *config, const struct candidate *likeliest,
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

bool trace_header_find(struct trace_lines *lines, const struct trace_config *config,
                       char *delimiter, struct error *error) {
    struct candidate likeliest = {0};
    bool found = false;
    bool readable = true;
    size_t title_bytes = 0; /* without the delimiters with which spreadsheets pad a title */
    for (size_t titles = 0; readable && !lines->ended && titles <= TRACE_MOST_TITLE_LINES;) {
        if (starts_with(trace_lines_content(lines), "{\"") ||
            starts_with(trace_lines_content(lines), "[{")) {
            readable = fail(
                error, "line %zu: JSON has nothing but objects; remove the text above this line",
                lines->number);
            break;
        }
        if (*trace_lines_content(lines)) {
            struct candidate candidate = examine(lines, config);
            *delimiter = candidate.delimiter;
            found = candidate.names_time;
            if (found || looks_like_data(&candidate.cells)) {
                trace_cells_free(&candidate.cells);
                break;
            }
            title_bytes += lines->line.length + 1 - candidate.cells.count;
            keep_better(&likeliest, candidate);
            titles++;
            if (title_bytes > MOST_TITLE_BYTES) {
                break;
            }
        }
        readable = trace_lines_next(lines, error);
    }
    if (readable && !found) {
        refuse(config, &likeliest, lines->number, error);
    }
    trace_cells_free(&likeliest.cells);
    return found;
}
