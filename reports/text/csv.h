/* Cells of a CSV file. */
#pragma once

#include "common/text.h"

/* Quoted where needed, and behind an apostrophe if a spreadsheet would take it for a formula. */
void csv_add_text(struct text *out, const char *string);

/* Nothing for NaN. */
void csv_add_number(struct text *out, double number);
