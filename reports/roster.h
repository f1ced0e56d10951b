/* The strategies of a result, each with a label that is short, printable and unlike the others. */
#ifndef REPORTS_ROSTER_H
#define REPORTS_ROSTER_H

#include "common/json.h"
#include "reports/lines.h"

enum { COLOUR_COUNT = 8 };

struct roster {
    size_t count;
    const cJSON **rows;
    struct lines labels;
    /* Some name could not be shown as it is, so every label starts with its place: "#2 ". */
    bool numbered;
};

struct roster roster_make(const cJSON *result, size_t label_columns);
struct roster roster_of(const cJSON *rows, size_t label_columns);
void roster_free(struct roster *roster);

/* NULL for an unknown name. */
const cJSON *roster_row(const struct roster *roster, const char *name);

/* The name itself when it is unknown. */
const char *roster_label(const struct roster *roster, const char *name);

/* The colour of strategy `index` in every chart and table, as "#rrggbb". */
const char *strategy_colour(size_t index);

/* Also of a plan's answer. */
const char *row_name(const cJSON *row);

/* NaN for what is null or missing. `path` may have dots: "latency_s.p99". */
double number_at(const cJSON *object, const char *path);

/* NULL unless the key holds an array. */
const cJSON *array_at(const cJSON *object, const char *key);

#endif
