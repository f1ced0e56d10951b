/* A log, plain or gzipped, as numbered lines of UTF-8, one in memory at a time, and as cells. */
#pragma once

#include "common/file.h"

#include <zlib.h>

#define TRACE_MOST_BYTES (1024 * MIB)
#define TRACE_MOST_LINE_BYTES (16 * MIB)

struct trace_lines {
    struct text line; /* without its ending or a byte-order mark */
    size_t number;    /* from 1 */
    bool ended;       /* set in place of a line */
    bool is_journal;  /* set by the reader: a half-written last line is then left out */

    size_t cut_line; /* the number of that line, or 0 */
    bool unfinished; /* a JSON array may be one huge line, which comes in pieces */

    gzFile file;
    int descriptor;
    bool is_array;
    size_t file_bytes, bytes_read;
    bool after_carriage_return;
    size_t block_place;
    size_t block_length;
    char block[65536];
};

/* Reads the first line into the zeroed `lines`. Whatever the result, call trace_lines_close. */
bool trace_lines_open(struct trace_lines *lines, const char *path, struct error *error);
bool trace_lines_next(struct trace_lines *lines, struct error *error);
void trace_lines_close(struct trace_lines *lines);

/* Whether a quick pass finds more than `most` lines that are not empty. A pipe, which
 * cannot be read twice, never has. */
bool trace_lines_exceed(const struct trace_lines *lines, size_t most);

/* Whether the text opens a JSON array of objects. */
bool trace_starts_array(const char *text);

/* The current line from its first visible character. */
const char *trace_lines_content(const struct trace_lines *lines);

/* A row of strings: a CSV record, or the keys or values of a JSON object. Start from `{0}`. */
struct trace_cells {
    struct text bytes;
    size_t *starts;
    size_t count;
    size_t capacity;
};

/* Drops the spaces around the cell. */
void trace_cells_add(struct trace_cells *cells, const char *bytes, size_t length);

/* "" past the last cell. */
const char *trace_cell(const struct trace_cells *cells, size_t index);

bool trace_cells_equal(const struct trace_cells *a, const struct trace_cells *b);
void trace_cells_clear(struct trace_cells *cells);
void trace_cells_free(struct trace_cells *cells);
