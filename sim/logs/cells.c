#include "sim/logs/cells.h"

#include "common/memory.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

static size_t space_length(const char *bytes, size_t length, bool at_end) {
    if (length >= 2 && memcmp(bytes + (at_end ? length - 2 : 0), "\u00A0", 2) == 0) {
        return 2;
    }
    return length && isspace((unsigned char)bytes[at_end ? length - 1 : 0]) ? 1 : 0;
}

void trace_cells_add(struct trace_cells *cells, const char *bytes, size_t length) {
    for (size_t space; (space = space_length(bytes, length, false)); length -= space) {
        bytes += space;
    }
    for (size_t space; (space = space_length(bytes, length, true));) {
        length -= space;
    }
    cells->starts =
        grow_array(cells->starts, &cells->capacity, cells->count + 1, sizeof *cells->starts);
    cells->starts[cells->count++] = cells->bytes.length;
    text_add_bytes(&cells->bytes, length ? bytes : "", length);
    text_add_bytes(&cells->bytes, "", 1);
}

void trace_cells_add_column(void *bytes, size_t length, void *cells) {
    if (((struct trace_cells *)cells)->count <= TRACE_MOST_COLUMNS) {
        trace_cells_add(cells, bytes, length);
    }
}

const char *trace_cell(const struct trace_cells *cells, size_t index) {
    return index < cells->count ? cells->bytes.data + cells->starts[index] : "";
}

const char *trace_cell_shown(const char *cell) {
    size_t letters = 0;
    for (const char *at = cell; *at; at++) {
        letters += isalpha((unsigned char)*at) || (unsigned char)*at >= 0x80;
    }
    return letters <= 3 ? cell : "...";
}

bool trace_cells_empty_from(const struct trace_cells *cells, size_t index) {
    while (index < cells->count && !*trace_cell(cells, index)) {
        index++;
    }
    return index >= cells->count;
}

bool trace_cells_equal(const struct trace_cells *a, const struct trace_cells *b) {
    return a->bytes.length == b->bytes.length &&
           memcmp(text_string(&a->bytes), text_string(&b->bytes), a->bytes.length) == 0;
}

void trace_cells_swap(struct trace_cells *a, struct trace_cells *b) {
    struct trace_cells held = *a;
    *a = *b;
    *b = held;
}

void trace_cells_clear(struct trace_cells *cells) {
    text_clear(&cells->bytes);
    cells->count = 0;
}

void trace_cells_free(struct trace_cells *cells) {
    text_free(&cells->bytes);
    free(cells->starts);
    *cells = (struct trace_cells){0};
}
