/* A trace's time column. What one cell leaves open, another may settle. */
#pragma once

#include "sim/logs/number.h"
#include "sim/logs/trace.h"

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

void trace_marks_note(struct trace_mark marks[2], const struct trace_number *number,
                      const char *text, size_t line);

struct trace_times {
    /* Set by the reader before the first cell. */
    int unit;            /* enum trace_unit, or -1 */
    int order;           /* enum trace_date_order, or -1 until a row settles it */
    bool order_given;    /* by the user */
    bool mooncake;       /* a whole relative number is in milliseconds */
    bool needs_zero;     /* ... but only if the numbers start from 0 */
    bool dot_is_decimal; /* the format says so */

    struct trace_observer first;
    int kind;       /* of the first cell */
    int epoch_unit; /* of the first cell, or -1 */
    bool saw_zero;
    struct trace_observer open_date;
    struct trace_observer settling_date;
    struct trace_mark marks[2];
};

/* Gives the time under each date order. The two are equal once the order is known. */
bool trace_times_read(struct trace_times *times, const char *text, size_t line,
                      int64_t time_us[TRACE_ORDER_COUNT], struct error *error);

/* The enum trace_unit that the cells were read in, or -1 for dates. */
int trace_times_unit(const struct trace_times *times);

bool trace_time_is_date(int64_t time_us);

extern const long double trace_unit_lengths_us[TRACE_UNIT_NS + 1];

/* Fails, naming the line, on what no cell has settled. */
bool trace_times_finish(const struct trace_times *times, struct error *error);
