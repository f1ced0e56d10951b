/* The renderers that a folder needs beyond those of reports.h. */
#ifndef REPORTS_RENDER_RENDER_H
#define REPORTS_RENDER_RENDER_H

#include "reports/charts/chart.h"
#include "reports/document.h"

/* Links the charts that were drawn, which must lie beside it. */
void render_markdown(const cJSON *result, const struct charts *charts, struct text *out);

/* One page that needs no other file. The two lists are the same charts at two widths. */
void render_html(const cJSON *result, const struct charts *wide, const struct charts *narrow,
                 struct text *out);

/* Adds `string`, printable, as text for XML or HTML, in an element or between double quotes. */
void add_markup_text(struct text *out, const char *string);

/* Adds each line of `code` through `add`, after `indent` spaces, with tabs as two spaces. */
void add_code_lines(struct text *out, const char *code, size_t indent,
                    void (*add)(struct text *out, const char *line));

/* The lines of the page's style sheet and of its script, ending in NULL. */
extern const char *const PAGE_STYLE[];
extern const char *const PAGE_SCRIPT[];

#endif
