#ifndef REPORTS_CSV_H
#define REPORTS_CSV_H

#include "common/json.h"

/* Quoted where needed, and behind an apostrophe if a spreadsheet would take it for a formula. */
void csv_add_text(struct text *out, const char *string);

/* Nothing for NaN. */
void csv_add_number(struct text *out, double number);

/* A heading and one row a strategy. The columns are the same for every result. */
void csv_of_results(const cJSON *result, struct text *out);

#endif
