/* Writes a document as one page, with its style, script and charts inside. */
#include "reports/render/render.h"

#include "common/version.h"
#include "reports/render/page_files.h"

#include <math.h>
#include <string.h>

/* More rows would make the page slow to open and to sort. */
const struct room PAGE_ROOM = {.most_rows = 5000};

static const char *const TONES[] = {[TONE_PLAIN] = "plain",
                                    [TONE_FAINT] = "faint",
                                    [TONE_GOOD] = "good",
                                    [TONE_WARNING] = "warning",
                                    [TONE_BAD] = "bad"};
static const char *const PARTS[PART_COUNT] = {"title",  "changes", "answer",      "rules",
                                              "charts", "figures", "assumptions", "reproduce"};
static const char *const COLUMNS[] = {
    [COLUMN_NAMES] = "name", [COLUMN_NUMBERS] = "number", [COLUMN_PROSE] = "prose"};

static void add_swatch(struct text *out, const char *colour) {
    if (colour) {
        text_printf(out, "<span class=\"swatch\" style=\"background: %s\"></span>", colour);
    }
}

static void add_cell(struct text *out, const struct cell *cell, enum column_kind kind) {
    text_printf(out, "<td class=\"%s %s\"", COLUMNS[kind], TONES[cell->tone]);
    if (isfinite(cell->number)) {
        text_printf(out, " data-value=\"%.12g\"", cell->number);
    }
    text_add(out, ">");
    add_swatch(out, cell->colour);
    add_markup_text(out, text_string(&cell->words));
    text_add(out, "</td>");
}

static void add_table(struct text *out, const struct table *table) {
    text_add(out, "<div class=\"scroll\" tabindex=\"0\"><table>\n<thead><tr>");
    for (size_t i = 0; i < table->column_count; i++) {
        text_printf(out, "<th scope=\"col\" class=\"%s\"><button type=\"button\">",
                    COLUMNS[table->columns[i].kind]);
        add_markup_text(out, text_string(&table_cell(table, 0, i)->words));
        text_add(out, "</button></th>");
    }
    text_add(out, "</tr></thead>\n<tbody>\n");
    for (size_t row = 1; row <= table->row_count; row++) {
        text_add(out, "<tr>");
        for (size_t i = 0; i < table->column_count; i++) {
            add_cell(out, table_cell(table, row, i), table->columns[i].kind);
        }
        text_add(out, "</tr>\n");
    }
    text_add(out, "</tbody></table></div>\n");
}

static void add_element(struct text *out, const char *tag, const struct block *block) {
    text_printf(out, "<%s class=\"%s\">", tag,
                block->label.length ? "labelled" : TONES[block->tone]);
    if (block->label.length) {
        text_printf(out, "<b class=\"%s\">", TONES[block->tone]);
        add_swatch(out, block->colour);
        add_markup_text(out, block->label.data);
        text_add(out, "</b> ");
    }
    text_add(out, "<span>");
    add_markup_text(out, text_string(&block->words));
    text_printf(out, "</span></%s>\n", tag);
}

static void add_block(struct text *out, const struct block *block) {
    static const char *const TAGS[] = {
        [BLOCK_TITLE] = "h1", [BLOCK_HEADING] = "h2", [BLOCK_PARAGRAPH] = "p", [BLOCK_ITEM] = "li"};
    if (block->kind == BLOCK_TABLE) {
        add_table(out, &block->table);
    } else if (block->kind == BLOCK_CODE) {
        text_add(out, "<pre tabindex=\"0\"><code>");
        add_code_lines(out, text_string(&block->words), 0, add_markup_text);
        text_add(out, "</code></pre>\n");
    } else {
        add_element(out, TAGS[block->kind], block);
    }
}

/* Every chart of gnuplot's has the same ids, which must differ within a page. */
static void add_svg_tag(struct text *out, const char *tag, const char *end, const char *prefix) {
    for (const char *at = tag; at < end; at++) {
        text_add_bytes(out, at, 1);
        const char *written = out->data + out->length - strlen("href='#");
        if (ends_with(written, " id='") || ends_with(written, " id=\"") ||
            ends_with(written, "href='#") || ends_with(written, "url(#")) {
            text_add(out, prefix);
        }
    }
}

/* Leaves out the prologue, and the titles that would show as meaningless tooltips. */
static void add_svg(struct text *out, const struct chart *chart, const char *width) {
    const char *at = strstr(text_string(&chart->svg), "<svg");
    at = at ? strchr(at, '>') : NULL;
    if (!at) {
        return;
    }
    struct text prefix = {0};
    text_printf(&prefix, "%s-%s-", chart->stem, width);
    text_printf(out, "<svg class=\"%s\" viewBox=\"0 0 %d %d\" role=\"img\" aria-label=\"", width,
                chart->width_px, chart->height_px);
    add_markup_text(out, text_string(&chart->title));
    text_add(out, "\">");
    for (at++; *at;) {
        const char *end = at + 1 + strcspn(at + 1, "<");
        const char *words = at + strcspn(at, ">");
        words = *at == '<' && words < end ? words : at;
        if (!starts_with(at, "<title>") && !starts_with(at, "</title>") &&
            !starts_with(at, "<desc>") && !starts_with(at, "</desc>")) {
            add_svg_tag(out, at, words, prefix.data);
            text_add_bytes(out, words, (size_t)(end - words));
        }
        at = end;
    }
    text_free(&prefix);
}

static void add_charts(struct text *out, const struct charts *wide, const struct charts *narrow) {
    if (wide->count == 0) {
        return;
    }
    text_add(out, "<section id=\"charts\">\n");
    if (!wide->items[0]->svg.length) {
        text_add(
            out,
            "<p class=\"faint\">The charts were not drawn, because gnuplot was not at "
            "hand. With it, <code>retrylab report result.json --out .</code> adds them.</p>\n");
    }
    for (size_t i = 0; i < wide->count && wide->items[i]->svg.length; i++) {
        const struct chart *chart = wide->items[i];
        if (chart->is_detail) {
            text_add(out, "<details><summary>");
            add_markup_text(out, text_string(&chart->title));
            text_add(out, "</summary>");
        }
        text_add(out, "<figure>\n");
        add_svg(out, chart, "wide");
        add_svg(out, narrow->items[i], "narrow");
        text_add(out, chart->is_detail ? "</figure></details>\n" : "</figure>\n");
    }
    text_add(out, "</section>\n");
}

static void add_part(struct text *out, const struct document *document, enum part part) {
    bool started = false;
    bool in_list = false;
    for (size_t i = 0; i < document->count; i++) {
        const struct block *block = document->blocks[i];
        if (block->part != part) {
            continue;
        }
        if (!started) {
            text_printf(out, "<section id=\"%s\">\n", PARTS[part]);
        }
        if (in_list != (block->kind == BLOCK_ITEM)) {
            text_add(out, in_list ? "</ul>\n" : "<ul>\n");
        }
        started = true;
        in_list = block->kind == BLOCK_ITEM;
        add_block(out, block);
    }
    text_add(out, in_list ? "</ul>\n" : "");
    text_add(out, started ? "</section>\n" : "");
}

static void add_page_file(struct text *out, const char *name) {
    for (const struct page_file *file = page_files; file->name; file++) {
        if (strcmp(file->name, name) == 0) {
            text_printf(out, "<%s>\n%s</%s>\n", name, file->text, name);
        }
    }
}

void render_html(const struct document *document, const struct charts *wide,
                 const struct charts *narrow, struct text *out) {
    text_add(out, "<!doctype html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
                  "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
                  "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "
                  "img-src data:; style-src 'unsafe-inline'; script-src 'unsafe-inline'\">\n"
                  "<link rel=\"icon\" href=\"data:,\">\n<title>");
    add_markup_text(out, text_string(&document->blocks[0]->words));
    text_add(out, "</title>\n");
    add_page_file(out, "style");
    text_add(out, "</head>\n<body>\n<main>\n");
    for (enum part part = PART_TITLE; part < PART_COUNT; part++) {
        if (part == PART_CHARTS) {
            add_charts(out, wide, narrow);
        }
        add_part(out, document, part);
    }
    text_add(out, "<footer class=\"faint\">Written by retrylab " RETRYLAB_VERSION
                  ".</footer>\n</main>\n");
    add_page_file(out, "script");
    text_add(out, "</body>\n</html>\n");
}
