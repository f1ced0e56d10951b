/* What a report says, in no particular format. content/ builds it and render/ writes it out. All
 * its text is plain: the renderer wraps and escapes it. */
#pragma once

#include "reports/result/result.h"

enum { TERMINAL_COLUMNS = 100 };

enum tone { TONE_PLAIN, TONE_FAINT, TONE_GOOD, TONE_WARNING, TONE_BAD };
enum column_kind { COLUMN_NAMES, COLUMN_NUMBERS, COLUMN_PROSE };

struct cell {
    struct text words;
    double number; /* What it sorts by, or NaN. */
    enum tone tone;
    const char *colour; /* Of the strategy that it names, or NULL. */
};

struct table_column {
    struct cell heading;
    enum column_kind kind;
};

/* Add the cells of a row, then end it. The cells of the first row make the columns, so a heading
 * cannot drift from what is under it. */
struct table {
    struct table_column *columns;
    size_t column_count;
    size_t row_count; /* Under the headings. */
    struct cell *cells;
    size_t cell_count;
    size_t cell_capacity;
    /* Its columns are a name, a verdict and a sentence, which a terminal lists without headings. */
    bool is_checklist;
    bool is_tight; /* A terminal leaves one space between columns, even where two would fit. */
};

/* The pointer is good until the next cell is added. */
struct cell *table_add(struct table *table, const char *heading, enum column_kind kind,
                       const char *words);
void table_add_number(struct table *table, const char *heading, double number,
                      figure_writer *format);
void table_add_figure(struct table *table, enum figure_id id, double number);
void table_end_row(struct table *table);

/* Row 0 is the headings. */
const struct cell *table_cell(const struct table *table, size_t row, size_t column);

/* The width of the widest cell in a column, in terminal columns. */
size_t table_column_width(const struct table *table, size_t column);

void table_free(struct table *table);

/* In the order of a page. */
enum part {
    PART_TITLE, /* With the warnings. */
    PART_CHANGES,
    PART_ANSWER,
    PART_RULES,
    PART_CHARTS, /* Only a place: the renderer is handed the charts once they are drawn. */
    PART_FIGURES,
    PART_ASSUMPTIONS,
    PART_REPRODUCE,
    PART_COUNT, /* And of blocks that are left out. */
};

enum block_kind {
    BLOCK_TITLE,
    BLOCK_HEADING,
    BLOCK_PARAGRAPH,
    BLOCK_ITEM,
    BLOCK_CODE,
    BLOCK_TABLE
};

struct block {
    enum block_kind kind;
    enum part part;
    enum tone tone;     /* Of the label if there is one, otherwise of the words. */
    struct text label;  /* Optional, before a heading, an item or code. */
    const char *colour; /* Of the strategy that the label names, or NULL. */
    struct text words;
    struct table table;
};

/* How much the reader has room for. */
struct room {
    bool is_terminal;
    bool is_brief;
    size_t most_rows; /* Of a table that grows with a grid. */
};

struct document {
    struct room room;
    const struct strings *names;
    struct roster roster;
    enum part part;   /* Where the next block goes. */
    bool is_detail;   /* The next blocks are left out where room is brief. */
    bool answer_last; /* In a terminal, where the end is what stays in sight. */
    cJSON *findings;  /* Those that it words. */
    struct block **blocks;
    size_t count;
    size_t capacity;
};

struct document document_start(const struct result *result, struct room room);
void document_free(struct document *document);

struct block *document_add(struct document *document, enum block_kind kind, const char *words);
struct text *document_add_paragraph(struct document *document, enum tone tone, const char *words);
struct block *document_add_item(struct document *document, const char *label, const char *words);
struct table *document_add_table(struct document *document);
