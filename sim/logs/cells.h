/* A row of strings: a CSV record, or the keys or values of a JSON object. */
#pragma once

#include "common/text.h"

/* Above a spreadsheet's 16,384, all of which an export may hold. */
#define TRACE_MOST_COLUMNS 20000

/* Start from `{0}`. */
struct trace_cells {
    struct text bytes;
    size_t *starts;
    size_t count;
    size_t capacity;
};

/* Drops the spaces around the cell. */
void trace_cells_add(struct trace_cells *cells, const char *bytes, size_t length);

/* For libcsv. Keeps one cell past TRACE_MOST_COLUMNS, to show that there were too many. */
void trace_cells_add_column(void *bytes, size_t length, void *cells);

/* "" past the last cell. */
const char *trace_cell(const struct trace_cells *cells, size_t index);

/* The cell for a message, or "..." if it has enough letters to be a prompt, a key or a name. */
const char *trace_cell_shown(const char *cell);

bool trace_cells_empty_from(const struct trace_cells *cells, size_t index);
bool trace_cells_equal(const struct trace_cells *a, const struct trace_cells *b);
void trace_cells_swap(struct trace_cells *a, struct trace_cells *b);
void trace_cells_clear(struct trace_cells *cells);
void trace_cells_free(struct trace_cells *cells);
