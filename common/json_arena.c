#include "common/json_arena.h"

#include <stdint.h>
#include <stdlib.h>

static _Thread_local struct {
    bool is_open;
    bool has_spilled;
    size_t used;
    max_align_t cells[256];
} arena;

static void *take(size_t bytes) {
    size_t cells = bytes / sizeof *arena.cells + 1;
    if (!arena.is_open || (arena.used + cells) * sizeof *arena.cells > sizeof arena.cells) {
        arena.has_spilled = true; /* even after the parse, as this may be added to the document */
        return malloc(bytes);
    }
    arena.used += cells;
    return &arena.cells[arena.used - cells];
}

static void give_back(void *block) {
    if ((uintptr_t)block - (uintptr_t)arena.cells >= sizeof arena.cells) {
        free(block);
    }
}

__attribute__((constructor)) static void hook(void) {
    cJSON_InitHooks(&(cJSON_Hooks){take, give_back});
}

cJSON *json_parse_briefly(const char *text, size_t length, struct error *error) {
    arena.used = 0;
    arena.has_spilled = false;
    arena.is_open = true;
    cJSON *document = json_parse(text, length, error);
    arena.is_open = false;
    return document;
}

void json_forget(cJSON *document) {
    if (arena.has_spilled) {
        cJSON_Delete(document);
    }
}
