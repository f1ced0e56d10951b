/* The strategies of a result, each with a label that is short, printable and unlike the others. */
#pragma once

#include "reports/result/row.h"
#include "reports/text/columns.h"

enum { COLOUR_COUNT = 9 };

struct roster {
    size_t count;
    struct lines names;
    struct lines labels;
    /* Some name could not be shown as it is, so every label starts with its place: "#2 ". */
    bool numbered;
};

struct roster roster_make(struct result_rows rows, size_t label_columns);
struct roster roster_of_names(struct lines names, size_t label_columns); /* Takes over `names`. */
void roster_free(struct roster *roster);

/* The name itself when it is unknown. */
const char *roster_label(const struct roster *roster, const char *name);

/* The colour of strategy `index` in every chart and table, as "#rrggbb". */
const char *strategy_colour(size_t index);
