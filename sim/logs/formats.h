/* What logs call things: the usual names of each column, and the formats that depart from them. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#define TRACE_NO_COUNT "sums of tokens with no count of requests, so the jobs cannot be known"

enum trace_role {
    TRACE_TIME,
    TRACE_INPUT,
    TRACE_OUTPUT,
    TRACE_COUNT, /* of the requests that a row sums */
    TRACE_END,
    TRACE_DURATION,
    TRACE_STATUS,
    TRACE_ERROR_TYPE,
    TRACE_ERROR_CODE,
    TRACE_ERROR,
    TRACE_REFUSED_BY,
    TRACE_ID,
    TRACE_ATTEMPT,
    TRACE_SDK_RETRY,
    TRACE_MODEL,
    TRACE_KEY,
    TRACE_CACHED,      /* cache reads that the input includes */
    TRACE_CACHE_READ,  /* those that stand beside it */
    TRACE_CACHE_WRITE, /* likewise */
    TRACE_THOUGHTS,    /* output that stands beside the answer */
    TRACE_MAX_TOKENS,
    TRACE_HINT,
    TRACE_LIMIT_REQUESTS,
    TRACE_LIMIT_TOKENS,
    TRACE_REMAINING_REQUESTS,
    TRACE_REMAINING_TOKENS,
    TRACE_CHARGE,
    TRACE_DELIVERED,
    TRACE_ABANDONED,
    TRACE_EARLY,
    TRACE_KIND, /* of event */
    TRACE_METHOD,
    TRACE_PATH,
    TRACE_ROLE_COUNT
};

/* In every list of names, '|' stands between them and the best comes first. They are in
 * lower case. */
struct trace_role_names {
    const char *key; /* in a result's `trace.columns`, and before "_column" in a setting */
    const char *usual;
    bool may_be_nested; /* "usage.input_tokens" */
    size_t setting;     /* its place in struct trace_config, or 0 */
};

struct trace_format {
    const char *name;
    const char *marks[2]; /* it has a column from each list */
    /* In place of the usual names. One with a dot may have any prefix. */
    const char *columns[TRACE_ROLE_COUNT];
    const char *time_unit;     /* where neither the column's name nor the user gives one */
    const char *duration_unit; /* likewise */
    const char *only_kinds;    /* a request has one of these in its TRACE_KIND */
    const char *other_kinds;   /* and none of these */
    const char *fine_statuses; /* beside the usual ones */
    const char *refusal;       /* why it cannot be read */
    bool needs_model;          /* or usage, or else the row is no request */
    bool counts_whole_ms;      /* where times are whole numbers and no dates */
    bool starts_at_zero;       /* ... and one of them is 0 */
    bool stamps_end;           /* the time is when the request ended */
    bool logs_failures;        /* so a row without an error succeeded */
    bool input_has_cache;      /* reads and writes, whatever their names */
    bool spans_lines;          /* rows with one id are one request */
    bool is_journal;           /* whose ids are known to stay the same on a retry */
};

extern const struct trace_role_names trace_roles[TRACE_ROLE_COUNT];

/* The first that fits is taken. The last has no name and no marks, and fits any log. */
extern const struct trace_format trace_formats[];

/* The place of `word` in such a list, whatever its case, or -1. `list` may be NULL. */
int trace_place_in(const char *list, const char *word);

/* Whether `text` holds any of the list's words, whatever their case. */
bool trace_holds_any(const char *text, const char *list);
