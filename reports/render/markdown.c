/* Writes a document as GitHub's Markdown, short enough for a pull request. */
#include "reports/render/render.h"

#include <string.h>

/* More rows would bury a comment on a pull request. */
const struct room MARKDOWN_ROOM = {.most_rows = 100};

/* Whether the character at `at` would begin a list, a rule or a link. */
static bool is_syntax_here(const char *start, const char *at) {
    bool after_number = at > start && at == start + strspn(start, "0123456789");
    return (at == start && strchr("-+=", *at) && at[1] && !strchr("0123456789", at[1])) ||
           (after_number && strchr(".)", *at) && at[1] == ' ') || starts_with(at, "://") ||
           (at >= start + 3 && starts_with(at - 3, "www."));
}

static void add_text(struct text *out, const char *words) {
    struct text printable = {0};
    add_printable(&printable, words + strspn(words, " "));
    const char *start = text_string(&printable);
    for (const char *at = start; *at; at++) {
        text_add(out, strchr("\\`*_[]<>|&~#!@$", *at) || is_syntax_here(start, at) ? "\\" : "");
        text_add_bytes(out, at, 1);
    }
    text_free(&printable);
}

static void add_table(struct text *out, const struct table *table) {
    for (size_t row = 0; row <= table->row_count; row++) {
        for (size_t i = 0; i < table->column_count; i++) {
            text_add(out, "| ");
            add_text(out, text_string(&table_cell(table, row, i)->words));
            text_add(out, " ");
        }
        text_add(out, "|\n");
        for (size_t i = 0; row == 0 && i < table->column_count; i++) {
            text_add(out, table->columns[i].kind == COLUMN_NUMBERS ? "|--:" : "|---");
        }
        text_add(out, row == 0 ? "|\n" : "");
    }
}

/* The fence is longer than any run of backquotes inside it. */
static void add_code(struct text *out, const char *code) {
    struct text fence = {0};
    text_add(&fence, "```");
    while (strstr(code, fence.data)) {
        text_add(&fence, "`");
    }
    text_printf(out, "%s\n", fence.data);
    add_code_lines(out, code, 0, add_printable);
    text_printf(out, "%s\n", fence.data);
    text_free(&fence);
}

static void add_line(struct text *out, const char *opening, const struct block *block) {
    text_add(out, opening);
    if (block->label.length) {
        text_add(out, "**");
        add_text(out, block->label.data);
        text_add(out, ":** ");
    }
    add_text(out, block->kind == BLOCK_CODE ? "" : text_string(&block->words));
    text_add(out, "\n");
}

static void add_block(struct text *out, const struct block *block) {
    static const char *const OPENINGS[] = {[BLOCK_TITLE] = "## ",
                                           [BLOCK_HEADING] = "### ",
                                           [BLOCK_PARAGRAPH] = "",
                                           [BLOCK_ITEM] = "- "};
    bool warns = block->tone == TONE_BAD || block->tone == TONE_WARNING;
    if (block->kind == BLOCK_TABLE) {
        add_table(out, &block->table);
    } else if (block->kind == BLOCK_CODE) {
        if (block->label.length) {
            add_line(out, "", block);
        }
        add_code(out, text_string(&block->words));
    } else {
        add_line(out, block->kind == BLOCK_PARAGRAPH && warns ? "> " : OPENINGS[block->kind],
                 block);
    }
}

static void add_charts(struct text *out, const struct charts *charts) {
    for (size_t i = 0; i < charts->count; i++) {
        const struct chart *chart = charts->items[i];
        if (chart->svg.length && !chart->is_detail) {
            text_add(out, "\n![");
            add_text(out, text_string(&chart->title));
            text_printf(out, "](%s.%s)\n", chart->stem, chart->png.length ? "png" : "svg");
        }
    }
}

void render_markdown(const struct document *document, const struct charts *charts,
                     struct text *out) {
    const struct block *previous = NULL;
    for (enum part part = PART_TITLE; part < PART_COUNT; part++) {
        if (part == PART_CHARTS) {
            add_charts(out, charts);
        }
        for (size_t i = 0; i < document->count; i++) {
            const struct block *block = document->blocks[i];
            if (block->part == part) {
                bool joined =
                    !previous || (previous->kind == BLOCK_ITEM && block->kind == BLOCK_ITEM);
                text_add(out, joined ? "" : "\n");
                add_block(out, block);
                previous = block;
            }
        }
    }
}
