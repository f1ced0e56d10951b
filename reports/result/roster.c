#include "reports/result/roster.h"

#include "reports/text/columns.h"

const char *strategy_colour(size_t index) {
    /* Okabe and Ito's colour-blind-safe set less black and yellow; Tol's indigo, wine and olive. */
    static const char *const COLOURS[COLOUR_COUNT] = {"#0072B2", "#E69F00", "#009E73",
                                                      "#CC79A7", "#56B4E9", "#D55E00",
                                                      "#332288", "#882255", "#999933"};
    return COLOURS[index % COLOUR_COUNT];
}

struct roster roster_make(struct result_rows rows, size_t label_columns) {
    struct lines names = {0};
    FOR_EACH (row, rows) {
        text_add(lines_add(&names), row->name);
    }
    return roster_of_names(names, label_columns);
}

struct roster roster_of_names(struct lines names, size_t label_columns) {
    struct roster roster = {.count = names.count, .names = names};
    for (size_t i = 0; i < roster.count; i++) {
        const char *name = lines_at(&names, i);
        bool repeated = lines_find(&names, name) < i;
        roster.numbered |= repeated || columns_of(name) > label_columns || has_unseen_parts(name);
    }
    for (size_t i = 0; i < roster.count; i++) {
        struct text *label = lines_add(&roster.labels);
        if (roster.numbered) {
            text_printf(label, "#%zu ", i + 1);
        }
        size_t room = label_columns > label->length ? label_columns - label->length : 1;
        add_shortened(label, lines_at(&names, i), room);
    }
    return roster;
}

void roster_free(struct roster *roster) {
    lines_free(&roster->names);
    lines_free(&roster->labels);
}

const char *roster_label(const struct roster *roster, const char *name) {
    size_t place = lines_find(&roster->names, name);
    return place < roster->count ? lines_at(&roster->labels, place) : name;
}
