/* What the names in a log's header, or the keys of its objects, mean. */
#pragma once

#include "sim/logs/lines.h"
#include "sim/logs/trace.h"
#include "sim/logs/words.h"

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

/* In every list of names the best comes first. They are in lower case. */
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

#define TRACE_NO_COLUMN SIZE_MAX

/* Set `config` and `format`, and zero the rest. */
struct trace_columns {
    const struct trace_config *config;
    const struct trace_format *format;

    /* Of the names last chosen from. */
    size_t place[TRACE_ROLE_COUNT];
    int unit[TRACE_ROLE_COUNT]; /* enum trace_unit, or -1 */
    bool input_has_cache;

    /* Of the whole file; NULL until there is one. */
    char *first_name[TRACE_ROLE_COUNT];
    char *token_like; /* a name with no role that may count tokens */
    char *cache_like; /* one that may count cached tokens */

    struct numbering names;
    struct trace_meaning *meanings; /* by a name's number */
    size_t capacity;
};

const struct trace_format *trace_format_of(const struct trace_cells *names);

/* The role that the user, or any format, gives this name, or -1. */
int trace_column_role(const struct trace_config *config, const char *name);

/* Finds each role's place among `names`. Fails where two fit the time or a size equally. */
bool trace_columns_choose(struct trace_columns *columns, const struct trace_cells *names,
                          struct error *error);

/* Fails if no choice so far has had a column that is needed. The message lists `names`. */
bool trace_columns_check(const struct trace_columns *columns, const struct trace_cells *names,
                         struct error *error);

/* Whether the user said that the log has no such column. */
bool trace_column_is_off(const struct trace_config *config, enum trace_role role);

void trace_columns_free(struct trace_columns *columns);
