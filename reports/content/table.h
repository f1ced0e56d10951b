/* What a table says, apart from how it is drawn. Add the columns, then the cells row by row. */
#pragma once

#include "common/text.h"
#include "reports/text/figures.h"

enum tone { TONE_PLAIN, TONE_FAINT, TONE_GOOD, TONE_WARNING, TONE_BAD };
enum column_kind { COLUMN_NAMES, COLUMN_NUMBERS, COLUMN_PROSE };

struct cell {
    struct text words;
    double number; /* What it sorts by, or NaN. */
    enum tone tone;
    const char *colour; /* Of the strategy that it names, or NULL. */
};

struct table {
    size_t column_count;
    enum column_kind *kinds;
    struct cell *cells; /* The first row is the headings. */
    size_t cell_count;
    size_t cell_capacity;
    /* Its columns are a name, a verdict and a sentence, which a terminal lists without headings. */
    bool is_checklist;
    bool is_tight; /* A terminal leaves one space between columns, even where two would fit. */
};

void table_add_column(struct table *table, const char *heading, enum column_kind kind);

/* The pointer is good until the next cell is added. */
struct cell *table_add_words(struct table *table, const char *words);
void table_add_number(struct table *table, double number, struct figure (*format)(double));

size_t table_row_count(const struct table *table);
const struct cell *table_cell(const struct table *table, size_t row, size_t column);

/* The width of the widest cell in a column, in terminal columns. */
size_t table_column_width(const struct table *table, size_t column);

void table_free(struct table *table);
