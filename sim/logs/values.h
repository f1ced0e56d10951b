/* The numbers, dates and times in a log's cells. What one cell leaves open, another may settle. */
#pragma once

#include "sim/logs/trace.h"

/* Numbers as spreadsheets write them: "1234.5", "1234,5", "1 234", "1.234.567,5", "1.2E+3". */
struct trace_number {
    long double value; /* a double cannot hold an epoch in nanoseconds */
    char decimal_mark; /* '.', ',' or 0 */
    char group_mark;   /* '.', ',', ' ' or 0 */
    bool doubtful;     /* "1,234": read as a decimal, though the mark may set off thousands */
    bool rounded;      /* "1.7E+12": the digits stop short of the units */
};

bool trace_number_parse(const char *text, struct trace_number *number);

/* Dates with a time of day, as logs and spreadsheets write them. */

/* A date read both ways, by enum trace_date_order. They differ only for "01/02/2024". */
struct trace_date {
    bool valid[TRACE_ORDER_COUNT];
    int64_t unix_us[TRACE_ORDER_COUNT];
    bool has_zone;
    bool short_year;
};

bool trace_date_parse(const char *text, struct trace_date *date);

/* The first cell of some kind, kept for messages. `line` is 0 until there is one. */
struct trace_observer {
    size_t line;
    char text[48];
};

/* What the cells have shown of '.' or of ','. */
struct trace_mark {
    bool is_decimal;
    bool sets_off_thousands;
    struct trace_observer doubtful;
};

enum trace_time_kind { TRACE_NUMBER, TRACE_LOCAL_DATE, TRACE_ZONED_DATE };

struct trace_times {
    /* Set by the reader before the first cell. */
    int unit;            /* enum trace_unit, or -1 */
    int order;           /* enum trace_date_order, or -1 until a row settles it */
    bool order_given;    /* by the user */
    bool mooncake;       /* a whole relative number is in milliseconds */
    bool needs_zero;     /* ... but only if the numbers start from 0 */
    bool dot_is_decimal; /* the format says so */

    struct trace_observer first;
    enum trace_time_kind kind; /* of the first cell */
    int epoch_unit;            /* of the first cell, or -1 */
    bool saw_zero;
    struct trace_observer open_date;
    struct trace_observer settling_date;
    struct trace_mark marks[2];
};

/* Gives the time under each date order. The two are equal once the order is known. */
bool trace_times_read(struct trace_times *times, const char *text, size_t line,
                      int64_t time_us[TRACE_ORDER_COUNT], struct error *error);

/* The enum trace_unit that cells which are numbers are read in. */
int trace_times_unit(const struct trace_times *times);

bool trace_time_is_date(long double time_us);

extern const long double trace_unit_lengths_us[TRACE_UNIT_NS + 1];

/* Fails, naming the line, on what no cell has settled. */
bool trace_times_finish(const struct trace_times *times, struct error *error);

/* A log's whole numbers. Whether "1,200" sets off thousands may take another cell to settle. Start
 * from `{0}`. */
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
