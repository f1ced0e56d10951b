#include "reports/text/lines.h"

#include "common/memory.h"
#include "reports/text/columns.h"

#include <stdlib.h>
#include <string.h>

struct text *lines_add(struct lines *lines) {
    lines->items =
        grow_array(lines->items, &lines->capacity, lines->count + 1, sizeof *lines->items);
    return &lines->items[lines->count++];
}

const char *lines_at(const struct lines *lines, size_t index) {
    return index < lines->count ? text_string(&lines->items[index]) : "";
}

size_t lines_find(const struct lines *lines, const char *line) {
    size_t place = 0;
    while (place < lines->count && strcmp(lines_at(lines, place), line) != 0) {
        place++;
    }
    return place;
}

size_t lines_widest_columns(const struct lines *lines) {
    size_t widest = 0;
    for (size_t i = 0; i < lines->count; i++) {
        size_t columns = columns_of(lines_at(lines, i));
        widest = columns > widest ? columns : widest;
    }
    return widest;
}

void lines_free(struct lines *lines) {
    for (size_t i = 0; i < lines->count; i++) {
        text_free(&lines->items[i]);
    }
    free(lines->items);
    *lines = (struct lines){0};
}
