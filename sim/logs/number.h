/* Numbers as spreadsheets write them: "1234.5", "1234,5", "1 234", "1.234.567,5", "1.2E+3". */
#pragma once

#include <stdbool.h>

struct trace_number {
    long double value; /* a double cannot hold an epoch in nanoseconds */
    char decimal_mark; /* '.', ',' or 0 */
    char group_mark;   /* '.', ',', ' ' or 0 */
    bool doubtful;     /* "1,234": read as a decimal, though the mark may set off thousands */
    bool rounded;      /* "1.7E+12": the digits stop short of the units */
};

bool trace_number_parse(const char *text, struct trace_number *number);
