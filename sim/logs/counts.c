#include "sim/logs/counts.h"

#include "common/memory.h"
#include "common/units.h"
#include "sim/logs/cells.h"
#include "sim/logs/number.h"

#include <math.h>

bool trace_counts_read(struct trace_counts *counts, const char *text, const char *meaning,
                       size_t line, int64_t *count, struct error *error) {
    *count = UNSET;
    if (!*text) {
        return true;
    }
    struct trace_number number;
    const char *fault = NULL;
    if (!trace_number_parse(text, &number)) {
        fault = "is not a number; write digits alone";
    } else if (number.value < 0) {
        fault = "is negative; correct it or remove the row";
    } else if (!number.doubtful && number.value != floorl(number.value)) {
        fault = "is not a whole number; round it, or remove a row of averages";
    } else if (number.value > 1e15L) {
        fault = "is too large; correct it";
    }
    if (fault) {
        return fail(error, "\"%.60s\" in the %s column %s", trace_cell_shown(text), meaning, fault);
    }
    trace_marks_note(counts->marks, &number, text, line);
    counts->saw_plain |= !number.decimal_mark;
    *count = llroundl(number.doubtful ? 1000 * number.value : number.value);
    return true;
}

bool trace_counts_finish(const struct trace_counts *counts, bool dot_is_decimal,
                         struct error *error) {
    for (size_t i = 0; i < COUNT_OF(counts->marks); i++) {
        const struct trace_mark *mark = &counts->marks[i];
        bool sets_off = counts->saw_plain || mark->sets_off_thousands || (i && dot_is_decimal);
        if (mark->doubtful.line && (mark->is_decimal || !sets_off)) {
            return fail(error,
                        "line %zu: the count \"%s\" could have decimals or a thousands "
                        "separator; write digits alone",
                        mark->doubtful.line, mark->doubtful.text);
        }
    }
    return true;
}
