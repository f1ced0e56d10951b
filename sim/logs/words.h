/* Sets of words: fixed lists with '|' between the words, and numberings that grow. */
#pragma once

#include "common/text.h"

/* The place of `word` in such a list, whatever its case, or -1. `list` may be NULL. */
int trace_place_in(const char *list, const char *word);

/* Whether `text` holds any of the list's words, whatever their case. */
bool trace_holds_any(const char *text, const char *list);

/* Numbers things from 0 in order of first sight. It keeps only their hashes, never their text.
 * Start from `{0}`. */
struct numbering {
    uint64_t *hashes; /* by number */
    uint32_t *slots;  /* a number plus 1, or 0 */
    size_t count;
    size_t slot_count;
};

size_t number_of_hash(struct numbering *numbering, uint64_t hash);
size_t number_of_text(struct numbering *numbering, const char *text);
void numbering_free(struct numbering *numbering);
