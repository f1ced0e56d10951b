/* The builders of a document: one for each kind of result, and the sections that they share. */
#ifndef REPORTS_CONTENT_CONTENT_H
#define REPORTS_CONTENT_CONTENT_H

#include "reports/document.h"
#include "reports/kind.h"
#include "reports/roster.h"

void add_run(struct document *document, const cJSON *result);
void add_check(struct document *document, const cJSON *result);
void add_sweep(struct document *document, const cJSON *result);
void add_plan(struct document *document, const cJSON *result);
void add_tune(struct document *document, const cJSON *result);

void add_changes(struct document *document, const cJSON *result);
void add_assumptions(struct document *document, const cJSON *result, const struct roster *roster);

/* The widest that a strategy's label may be, outside the tables of a run in a terminal. */
size_t label_room(const struct document *document);

/* The full names, if the labels had to be numbered. */
void add_full_names(struct document *document, const struct roster *roster);

/* An item or a cell that names a strategy, in its colour. */
struct block *add_strategy_item(struct document *document, const struct roster *roster,
                                size_t index);
void add_strategy_cell(struct table *table, const struct roster *roster, size_t index);

/* "Rules: success_rate>=1, latency_s.p99<60." */
void add_rules(struct document *document, const cJSON *result);

#endif
