#include "sim/logs/words.h"

#include "common/memory.h"
#include "common/random.h"

#include <stdlib.h>

int trace_place_in(const char *list, const char *word) {
    size_t wanted = strlen(word);
    for (int place = 0; list && *list; place++) {
        size_t length = strcspn(list, "|");
        if (length == wanted && strncasecmp(list, word, length) == 0) {
            return place;
        }
        list += length + (list[length] == '|');
    }
    return -1;
}

bool trace_holds_any(const char *text, const char *list) {
    while (*list) {
        char word[64];
        size_t length = strcspn(list, "|");
        *stpncpy(word, list, length < sizeof word ? length : sizeof word - 1) = '\0';
        if (strcasestr(text, word)) {
            return true;
        }
        list += length + (list[length] == '|');
    }
    return false;
}

static uint32_t *slot_of(const struct numbering *numbering, uint64_t hash) {
    size_t mask = numbering->slot_count - 1;
    size_t place = hash & mask;
    while (numbering->slots[place] && numbering->hashes[numbering->slots[place] - 1] != hash) {
        place = (place + 1) & mask;
    }
    return &numbering->slots[place];
}

size_t number_of_hash(struct numbering *numbering, uint64_t hash) {
    if (2 * numbering->count >= numbering->slot_count) {
        free(numbering->slots);
        numbering->slot_count = numbering->slot_count ? 2 * numbering->slot_count : 64;
        numbering->slots = allocate(numbering->slot_count, sizeof *numbering->slots);
        numbering->hashes = reallocate(numbering->hashes, numbering->slot_count / 2, sizeof hash);
        for (size_t i = 0; i < numbering->count; i++) {
            *slot_of(numbering, numbering->hashes[i]) = (uint32_t)i + 1;
        }
    }
    uint32_t *slot = slot_of(numbering, hash);
    if (!*slot) {
        numbering->hashes[numbering->count++] = hash;
        *slot = (uint32_t)numbering->count;
    }
    return *slot - 1;
}

size_t number_of_text(struct numbering *numbering, const char *text) {
    return number_of_hash(numbering, hash_bytes(0, text, strlen(text)));
}

void numbering_free(struct numbering *numbering) {
    free(numbering->hashes);
    free(numbering->slots);
    *numbering = (struct numbering){0};
}
