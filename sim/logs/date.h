/* Dates with a time of day, as logs and spreadsheets write them. */
#pragma once

#include "sim/logs/trace.h"

/* A date read both ways, by enum trace_date_order. They differ only for "01/02/2024". */
struct trace_date {
    bool valid[TRACE_ORDER_COUNT];
    int64_t unix_us[TRACE_ORDER_COUNT];
    bool has_zone;
    bool short_year;
};

bool trace_date_parse(const char *text, struct trace_date *date);
