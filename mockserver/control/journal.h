/* Finished requests: the latest in memory, and all of them in a file if there is one. */
#pragma once

#include "mockserver/control/record.h"

enum { JOURNAL_KEPT = 10000 };

/* Start from `{0}`. */
struct journal {
    struct record *ring;
    uint64_t added; /* since the last reset */
    const char *path;
    int descriptor;
    struct text unwritten;
    uint64_t salt;    /* for the labels of calls; 0 until the first */
    int64_t shift_us; /* added to the dates in the file */
};

/* Appends to the file, so that an earlier journal is not lost. A faster clock leaves a journal
 * that ends in the future; the new lines are then dated from its end. */
bool journal_open(struct journal *journal, const char *path, struct error *error);

/* A label for a hash of a request. It is salted, so that a guess at the prompt cannot be tested. */
uint64_t journal_label(struct journal *journal, uint64_t hash);

/* A request from before a reset goes only to the file. */
void journal_add(struct journal *journal, const struct record *record, bool since_reset);

/* After a failure the file still ends in a whole line. */
bool journal_flush(struct journal *journal, struct error *error);

/* {"entries": [...], "dropped": N}: those in memory, in the order in which they finished. */
void journal_write(const struct journal *journal, struct text *out);

void journal_free(struct journal *journal);
