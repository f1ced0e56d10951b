/* The sections that reports of several kinds share. */
#pragma once

#include "reports/content/document.h"
#include "reports/result/result.h"
#include "reports/result/roster.h"

/* Starts a document with its title (`title` and then `subject`), the run, and its description. */
void add_title(struct document *document, const struct result *result, const char *title,
               const char *subject);

/* That, with the usual warnings and the changes since a baseline. */
void add_opening(struct document *document, const struct result *result, const char *title,
                 const char *subject);

void add_reproduce(struct document *document, const struct result *result);

void add_changes(struct document *document, const struct result *result);
void add_assumptions(struct document *document, const struct result *result,
                     const struct roster *roster);

/* The widest that a strategy's label may be, outside the tables of a run in a terminal. */
size_t label_room(const struct document *document);

/* The full names, if the labels had to be numbered. */
void add_full_names(struct document *document, const struct roster *roster);

/* An item or a cell that names a strategy, in its colour. */
struct block *add_strategy_item(struct document *document, const struct roster *roster,
                                size_t index);
void add_strategy_cell(struct table *table, const struct roster *roster, size_t index);

/* A sentence that lists `rules`, if there are any. */
void add_rules(struct document *document, const cJSON *rules);
