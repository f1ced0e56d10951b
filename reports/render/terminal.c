/* Lays a document out for a terminal. */
#include "reports/render/render.h"

#include "common/memory.h"

#include <stdlib.h>

enum {
    VERDICT_COLUMNS = 15,
    CHECK_ID_COLUMNS = 20,
    WIDEST_LABEL_COLUMNS = 40,
    NARROWEST_COLUMN = 11, /* Any figure fits. */
    CODE_INDENT = 4,
};

const struct room TERMINAL_ROOM = {.is_terminal = true, .most_rows = 40};

#define BOLD "1"
static const char *const STYLES[] = {[TONE_PLAIN] = NULL,
                                     [TONE_FAINT] = "2",
                                     [TONE_GOOD] = "32",
                                     [TONE_WARNING] = "33",
                                     [TONE_BAD] = "1;31"};

struct screen {
    struct text *out;
    bool colour;
    const struct block *previous;
    size_t item_indent; /* Items stand in under a heading that has a label. */
};

static void add_styled(const struct screen *screen, const char *style, const char *words) {
    if (screen->colour && style) {
        text_printf(screen->out, "\033[%sm%s\033[0m", style, words);
    } else {
        text_add(screen->out, words);
    }
}

static void add_spaces(const struct screen *screen, size_t count) {
    text_printf(screen->out, "%*s", (int)count, "");
}

/* Fills exactly `columns`, unless it is the last thing on its line. */
static void add_fitted(const struct screen *screen, enum tone tone, const char *words,
                       size_t columns, bool to_the_right, bool last) {
    struct text fitted = {0};
    add_shortened(&fitted, words, columns);
    size_t used = columns_of(text_string(&fitted));
    size_t spare = columns > used ? columns - used : 0;
    add_spaces(screen, to_the_right ? spare : 0);
    add_styled(screen, STYLES[tone], text_string(&fitted));
    add_spaces(screen, to_the_right || last ? 0 : spare);
    text_free(&fitted);
}

static void add_paragraph(const struct screen *screen, const char *style, const char *words,
                          size_t indent) {
    struct text wrapped = {0};
    add_wrapped(&wrapped, words, indent, TERMINAL_COLUMNS);
    wrapped.data[--wrapped.length] = '\0';
    add_styled(screen, style, wrapped.data);
    text_add(screen->out, "\n");
    text_free(&wrapped);
}

static void add_checklist(const struct screen *screen, const struct table *table) {
    size_t verdict_columns =
        within(table_column_width(table, 1) + 2, VERDICT_COLUMNS, WIDEST_LABEL_COLUMNS);
    size_t name_columns =
        within(table_column_width(table, 0), CHECK_ID_COLUMNS, WIDEST_LABEL_COLUMNS);
    for (size_t row = 1; row <= table->row_count; row++) {
        const struct cell *verdict = table_cell(table, row, 1);
        const struct cell *observed = table_cell(table, row, 2);
        bool ends_calm = row > 1 && table_cell(table, row - 1, 2)->tone != observed->tone;
        text_add(screen->out, ends_calm ? "\n" : "");
        add_fitted(screen, verdict->tone, text_string(&verdict->words), verdict_columns, false,
                   false);
        add_fitted(screen, TONE_PLAIN, text_string(&table_cell(table, row, 0)->words), name_columns,
                   false, false);
        add_spaces(screen, 1);
        add_paragraph(screen, STYLES[observed->tone], text_string(&observed->words),
                      verdict_columns + name_columns + 1);
    }
}

/* Narrows the gaps, then the widest columns, and at last leaves columns off the end. Returns how
 * many are left. */
static size_t fit_columns(size_t *widths, size_t count, size_t *gap_columns) {
    for (;;) {
        size_t widest = 0;
        size_t columns = 0;
        for (size_t i = 0; i < count; i++) {
            widest = widths[i] > widths[widest] ? i : widest;
            columns += widths[i] + (i ? *gap_columns : 0);
        }
        if (columns <= TERMINAL_COLUMNS) {
            return count;
        }
        if (*gap_columns > 1) {
            --*gap_columns;
        } else if (widths[widest] > NARROWEST_COLUMN) {
            widths[widest]--;
        } else {
            count--;
        }
    }
}

static void add_table(const struct screen *screen, const struct table *table) {
    size_t *widths = allocate(table->column_count + 1, sizeof *widths);
    for (size_t i = 0; i < table->column_count; i++) {
        widths[i] = within(table_column_width(table, i), 0, TERMINAL_COLUMNS);
    }
    size_t gap_columns = table->is_tight ? 1 : 2;
    size_t count = fit_columns(widths, table->column_count, &gap_columns);
    for (size_t row = 0; row <= table->row_count; row++) {
        for (size_t i = 0; i < count; i++) {
            const struct cell *cell = table_cell(table, row, i);
            add_spaces(screen, i ? gap_columns : 0);
            add_fitted(screen, cell->tone, text_string(&cell->words), widths[i],
                       table->columns[i].kind == COLUMN_NUMBERS, i + 1 == count);
        }
        text_add(screen->out, "\n");
    }
    free(widths);
}

static bool is_in_list(const struct block *block) {
    return block->kind == BLOCK_ITEM || block->kind == BLOCK_CODE;
}

/* Labels line up within a list. */
static size_t label_columns(const struct document *document, size_t place) {
    while (place > 0 && is_in_list(document->blocks[place - 1])) {
        place--;
    }
    size_t widest = 0;
    for (; place < document->count && is_in_list(document->blocks[place]); place++) {
        widest = within(columns_of(text_string(&document->blocks[place]->label)), widest,
                        WIDEST_LABEL_COLUMNS);
    }
    return widest;
}

/* Returns the columns that it took. */
static size_t add_label(const struct screen *screen, const struct block *block, size_t columns) {
    if (!block->label.length) {
        text_add(screen->out, "- ");
        return 2;
    }
    add_spaces(screen, screen->item_indent);
    add_fitted(screen, block->tone, block->label.data, columns, false, false);
    add_spaces(screen, 2);
    return screen->item_indent + columns + 2;
}

static void add_heading(struct screen *screen, const struct block *block) {
    screen->item_indent = block->label.length ? 2 : 0;
    if (!block->label.length) {
        add_paragraph(screen, BOLD, text_string(&block->words), 0);
        return;
    }
    add_fitted(screen, block->tone, block->label.data, VERDICT_COLUMNS, false, false);
    add_wrapped(screen->out, text_string(&block->words), VERDICT_COLUMNS, TERMINAL_COLUMNS);
}

static bool wants_blank_line(const struct block *previous, const struct block *block) {
    return previous && (block->kind == BLOCK_HEADING || block->part != previous->part ||
                        previous->kind == BLOCK_TABLE || previous->kind == BLOCK_CODE ||
                        (previous->kind == BLOCK_ITEM && block->kind == BLOCK_PARAGRAPH));
}

static void add_block(struct screen *screen, const struct document *document, size_t place) {
    const struct block *block = document->blocks[place];
    const char *words = text_string(&block->words);
    text_add(screen->out, wants_blank_line(screen->previous, block) ? "\n" : "");
    screen->previous = block;
    switch (block->kind) {
    case BLOCK_TITLE:
    case BLOCK_HEADING:
        add_heading(screen, block);
        break;
    case BLOCK_PARAGRAPH:
        add_paragraph(screen, STYLES[block->tone], words, 0);
        break;
    case BLOCK_ITEM:
        add_wrapped(screen->out, words, add_label(screen, block, label_columns(document, place)),
                    TERMINAL_COLUMNS);
        break;
    case BLOCK_CODE: /* Never wrapped, so that it can be pasted. */
        if (block->label.length) {
            add_label(screen, block, label_columns(document, place));
        }
        add_code_lines(screen->out, words, block->label.length ? 0 : CODE_INDENT, add_printable);
        break;
    case BLOCK_TABLE:
        (block->table.is_checklist ? add_checklist : add_table)(screen, &block->table);
        break;
    }
}

void render_terminal(const struct document *document, bool colour, struct text *out) {
    static const enum part ORDERS[2][6] = {
        {PART_TITLE, PART_CHANGES, PART_ANSWER, PART_RULES, PART_FIGURES, PART_ASSUMPTIONS},
        {PART_TITLE, PART_CHANGES, PART_FIGURES, PART_ASSUMPTIONS, PART_ANSWER, PART_RULES},
    };
    struct screen screen = {.out = out, .colour = colour};
    for (size_t step = 0; step < COUNT_OF(ORDERS[0]); step++) {
        for (size_t i = 0; i < document->count; i++) {
            if (document->blocks[i]->part == ORDERS[document->answer_last][step]) {
                add_block(&screen, document, i);
            }
        }
    }
}
