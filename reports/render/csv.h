/* The parts of results.csv. */
#pragma once

#include "reports/result/row.h"

/* The columns of a row. Both end the line. */
void csv_add_row_heading(struct text *out);
void csv_add_row(struct text *out, const struct result_row *row);

/* Any JSON value as one cell. */
void csv_add_value(struct text *out, const cJSON *value);

/* The cells of `item` under `keys`, or the keys themselves for a NULL item, and then `ending`. */
void csv_add_fields(struct text *out, const cJSON *item, const char *const *keys,
                    const char *ending);
