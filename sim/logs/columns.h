/* What the names in a log's header, or the keys of its objects, mean. */
#pragma once

#include "sim/logs/cells.h"
#include "sim/logs/formats.h"
#include "sim/logs/numbering.h"
#include "sim/logs/trace.h"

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
