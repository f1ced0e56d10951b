#ifndef REPORTS_CSV_H
#define REPORTS_CSV_H

#include "common/json.h"

/* Quoted where needed, and behind an apostrophe if a spreadsheet would take it for a formula. */
void csv_add_text(struct text *out, const char *string);

/* Nothing for NaN. */
void csv_add_number(struct text *out, double number);

/* A heading, then a row for each strategy, check or candidate, or each strategy at each point. */
void csv_of_results(const cJSON *result, struct text *out);

#endif
