/* A document as terminal text, Markdown or a page. */
#pragma once

#include "reports/charts/chart.h"
#include "reports/content/document.h"

/* The room to make a document with, for each renderer. */
extern const struct room TERMINAL_ROOM;
extern const struct room MARKDOWN_ROOM;
extern const struct room PAGE_ROOM;

void render_terminal(const struct document *document, bool colour, struct text *out);

/* Links the charts that were drawn, which must lie beside it. */
void render_markdown(const struct document *document, const struct charts *charts,
                     struct text *out);

/* One page that needs no other file. The two lists are the same charts at two widths. */
void render_html(const struct document *document, const struct charts *wide,
                 const struct charts *narrow, struct text *out);

/* Adds `string`, printable, as text for XML or HTML, in an element or between double quotes. */
void add_markup_text(struct text *out, const char *string);

/* Adds each line of `code` through `add`, after `indent` spaces, with tabs as two spaces. */
void add_code_lines(struct text *out, const char *code, size_t indent,
                    void (*add)(struct text *out, const char *line));
