/* What a report says, in no particular format. content/ builds it and render/ writes it out. All
 * its text is plain: the renderer wraps and escapes it. */
#pragma once

#include "common/json.h"
#include "reports/content/table.h"
#include "reports/text/columns.h"

enum { TERMINAL_COLUMNS = 100 };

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
    enum part part;   /* Where the next block goes. */
    bool is_detail;   /* The next blocks are left out where room is brief. */
    bool answer_last; /* In a terminal, where the end is what stays in sight. */
    cJSON *findings;  /* Those that it words. */
    struct block **blocks;
    size_t count;
    size_t capacity;
};

void document_free(struct document *document);

struct block *document_add(struct document *document, enum block_kind kind, const char *words);
struct block *document_add_paragraph(struct document *document, enum tone tone, const char *words);
struct block *document_add_item(struct document *document, const char *label, const char *words);
struct table *document_add_table(struct document *document);

/* Adds a block for each line, and empties `lines`. */
void document_take_lines(struct document *document, enum block_kind kind, enum tone tone,
                         struct lines *lines);
