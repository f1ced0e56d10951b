#include "sim/logs/date.h"

#include "common/calendar.h"
#include "common/memory.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { LONGEST_DATE = 80 };

/* Rewrites the date as ISO 8601, so that one parser checks every form. */
static bool join(const struct tm *day, const char *clock, int64_t *unix_us, bool *has_zone) {
    char *minutes;
    long hour = strtol(clock, &minutes, 10);
    if (!isdigit((unsigned char)*clock) || *minutes != ':') {
        return false;
    }
    int length = (int)strspn(minutes, "0123456789:.,");
    const char *zone = minutes + length;
    zone += starts_with(zone, "\u202F") ? strlen("\u202F") : strspn(zone, " ");
    bool afternoon = strncasecmp(zone, "pm", 2) == 0;
    if (afternoon || strncasecmp(zone, "am", 2) == 0) {
        if (hour < 1 || hour > 12) {
            return false;
        }
        hour = hour % 12 + (afternoon ? 12 : 0);
        zone += 2;
    }
    char iso[2 * LONGEST_DATE];
    snprintf(iso, sizeof iso, "%04d-%02d-%02d %02ld%.*s %s", day->tm_year + 1900, day->tm_mon + 1,
             day->tm_mday, hour, length, minutes, zone);
    return iso_time_parse(iso, unix_us, has_zone);
}

static bool read_form(const char *text, const char *form, int order, struct trace_date *date) {
    struct tm day = {0};
    const char *rest = strptime(text, form, &day);
    /* %Y would take "23" for the year 23. */
    if (!rest || day.tm_year < 0 || !*rest || !strchr(" ,T:", *rest) ||
        !join(&day, rest + 1 + strspn(rest + 1, " "), &date->unix_us[order], &date->has_zone)) {
        return false;
    }
    date->valid[order] = true;
    return true;
}

static bool read_plain_date(const char *text, struct trace_date *date) {
    static const char *const forms[] = {"%Y-%m-%d",     "%Y/%m/%d",   "%Y.%m.%d",  "%d %b %Y",
                                        "%d-%b-%Y",     "%d/%b/%Y",   "%b %d, %Y", "%b %d %Y",
                                        "%a, %d %b %Y", "%a %b %d %Y"};
    bool found = iso_time_parse(text, &date->unix_us[0], &date->has_zone);
    for (size_t i = 0; !found && i < COUNT_OF(forms); i++) {
        found = read_form(text, forms[i], 0, date);
    }
    return found;
}

static bool read_numeric_date(const char *text, char year_form, struct trace_date *date) {
    char mark = text[strspn(text, "0123456789")];
    if (!mark || !strchr("/.-", mark)) {
        return false;
    }
    const char day_first[] = {'%', 'd', mark, '%', 'm', mark, '%', year_form, '\0'};
    const char month_first[] = {'%', 'm', mark, '%', 'd', mark, '%', year_form, '\0'};
    bool as_day_first = read_form(text, day_first, TRACE_DAY_FIRST, date);
    return read_form(text, month_first, TRACE_MONTH_FIRST, date) || as_day_first;
}

bool trace_date_parse(const char *text, struct trace_date *date) {
    *date = (struct trace_date){0};
    if (strlen(text) > LONGEST_DATE) {
        return false;
    }
    if (read_plain_date(text, date)) {
        date->valid[0] = date->valid[1] = true;
        date->unix_us[1] = date->unix_us[0];
        return true;
    }
    if (read_numeric_date(text, 'Y', date)) {
        return true;
    }
    date->short_year = true;
    return read_numeric_date(text, 'y', date);
}
