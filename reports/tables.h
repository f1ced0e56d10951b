/* What the tables say, apart from how they are drawn. Row i is strategy i, whose name is left to
 * whoever draws it. */
#ifndef REPORTS_TABLES_H
#define REPORTS_TABLES_H

#include "common/json.h"
#include "reports/lines.h"

enum { TABLE_MOST_COLUMNS = 12 };

struct table {
    const char *caption;
    size_t column_count;                      /* 0 when there is nothing to show. */
    struct lines columns[TABLE_MOST_COLUMNS]; /* Each is its heading, then its cells. */
};

struct table table_of_figures(const cJSON *result);

/* The 95% intervals that the first table has no room for. */
struct table table_of_intervals(const cJSON *result);

void table_free(struct table *table);

#endif
