/* A log's whole numbers. Whether "1,200" sets off thousands may take another cell to settle. */
#pragma once

#include "sim/logs/time.h"

/* Start from `{0}`. */
struct trace_counts {
    struct trace_mark marks[2]; /* '.' and ',' */
    bool saw_plain;             /* so the file does not give every count decimals */
};

/* UNSET for an empty cell. `meaning` names it in a message. */
bool trace_counts_read(struct trace_counts *counts, const char *text, const char *meaning,
                       size_t line, int64_t *count, struct error *error);

/* Fails, naming the line, on what no cell has settled. */
bool trace_counts_finish(const struct trace_counts *counts, bool dot_is_decimal,
                         struct error *error);
