/* Numbers things from 0 in order of first sight. It keeps only their hashes, never their text. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* Start from `{0}`. */
struct numbering {
    uint64_t *hashes; /* by number */
    uint32_t *slots;  /* a number plus 1, or 0 */
    size_t count;
    size_t slot_count;
};

size_t number_of_hash(struct numbering *numbering, uint64_t hash);
size_t number_of_text(struct numbering *numbering, const char *text);
void numbering_free(struct numbering *numbering);
