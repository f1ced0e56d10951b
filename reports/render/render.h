/* A document as terminal text, Markdown or a page; rows as CSV; and verdicts as JUnit XML. */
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

/* The columns of a row, or their headings for NULL, and the end of the line. */
void csv_add_row(struct text *out, const struct result_row *row);

/* The cells of `item` under `keys`, or the keys themselves for a NULL item, and then `ending`. */
void csv_add_fields(struct text *out, const cJSON *item, const char *const *keys,
                    const char *ending);

/* A whole file: the keys, and a line for each item of the list. */
void csv_add_list(struct text *out, const cJSON *list, const char *const *keys);

enum case_outcome { CASE_PASSED, CASE_FAILED, CASE_SKIPPED, CASE_OUTCOMES };

/* Add the test cases, then write them out. Start from `{0}`. */
struct junit {
    struct text cases;
    int tests;
    int counts[CASE_OUTCOMES];
};

void junit_add_case(struct junit *junit, const char *group, const char *name,
                    enum case_outcome outcome, const char *message);

/* A case for each rule and each row that it covers. `point` has the values of a sweep, or is NULL.
 */
void junit_add_expectations(struct junit *junit, struct result_rows rows, const cJSON *point);

/* Ends with a case for the baseline, if there is one, and frees the cases. */
void junit_finish(struct junit *junit, const struct result *result, struct text *out);
