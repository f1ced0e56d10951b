/* The record of each request to the mock, and the journal that keeps them. */
#pragma once

#include "mockserver/dialects/api.h"

/* What is kept of one request to the mock. It holds no key and no prompt. */
struct record {
    uint64_t number; /* from 1, in order of arrival */
    int64_t time_us; /* on the provider's clock, as are the other times */
    int64_t unix_us;
    int64_t duration_us;
    int64_t queue_us;     /* the part of that spent waiting for a slot */
    const char *endpoint; /* NULL for a lone server */
    size_t key_number;
    const char *api; /* NULL where the request itself was refused, ahead of the provider */
    struct request request;
    int status; /* 0 for a reset or a hang */
    enum cause cause;
    enum limit limit; /* which a RATE_LIMIT or TOO_LARGE hit */
    uint64_t call;    /* the same for identical requests; 0 without `api` */
    struct retrylab_allowance requests, tokens; /* as the rate headers said; all 0 without */
    bool injected;
    bool hinted;
    bool early; /* the same call had been given a hint that was not over */
    bool abandoned;
    bool has_queue;
    int64_t hint_us; /* from the reply */
    int64_t delivered_tokens;
    int64_t sdk_retry; /* the count of retries that an SDK sent, or UNSET */
    char model[LONGEST_MODEL + 1];
};

/* Whether the line is only the start of one, as a kill, or a copy made meanwhile, leaves it. */
bool record_is_cut_short(const char *line);

/* Finished requests: the latest in memory, and all in a file if there is one. Start from `{0}`. */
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
