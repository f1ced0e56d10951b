/* The details of a result of `plan`. */
#pragma once

#include "reports/result/result.h"

/* NaN if no value meets the rules, or if there was no such search. */
struct found {
    double value;
    bool was_sought;
};

struct window_answer {
    const char *window;
    struct found found;
};

struct tried_value {
    double value;
    bool passed;
    struct row_summary worst;
};

struct tier_verdict {
    const char *name;
    double price;
    bool passed;
    const char *reason; /* Why it fails, if only under another window; NULL if it never does. */
    const cJSON *binds;
};

/* What one strategy needs, or can take. */
struct answer {
    const char *strategy;
    const cJSON *json; /* For the CSV, which copies its fields. */
    struct found own;  /* Under the scenario's window. */
    struct found safe; /* Under every window. */
    LIST_OF(struct window_answer) other_windows;
    bool has_windows;
    bool unbounded;     /* The rules hold even where the search ends. */
    const char *reason; /* Why there is no value. */
    double bound;       /* What arithmetic allows. */
    double headroom;
    double spread; /* Between seeds. */
    double fresh_runs;
    double works_to;
    LIST_OF(const char *) binds;
    LIST_OF(struct tried_value) tried;
    LIST_OF(struct tier_verdict) tiers; /* By rising price. */
    const char *tier;
    const char *safe_tier;
    struct result_rows rows; /* One for each class; none without a value. */
};

struct plan {
    const char *key;
    bool seeks_greatest; /* The key is a load, of which more is better. */
    const char *window;
    bool window_given;
    bool windows_differ;    /* Between endpoints. */
    const char *shown_tier; /* That the scenario has; NULL in the search for a key. */
    const char *endpoint;   /* That the tiers are for, or NULL. */
    LIST_OF(struct answer) answers;
};

void decode_plan(struct decoder *decoder, struct result *result);
