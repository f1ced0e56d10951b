/* A client's estimate of one limit, requests or tokens, from its traffic and the rate headers.
 *
 * It mirrors the server's token bucket: the level is the newest header's `remaining`, less what was
 * sent since, plus limit / 60 for each second. A reset that comes later than a bucket's would
 * reveals a window, where room comes back only at the reset or as calls turn a minute old. In doubt
 * it says that a call fits, since a refusal is all that the plain SDK would risk.
 *
 * When the headers show more use than its own, the key is shared, and it can pace by what remains;
 * the formulas are in gauge.c. */
#pragma once

#include "common/history.h"
#include "include/retrylab.h"

enum unit { REQUESTS, TOKENS, UNIT_COUNT };

/* Start from `{0}`. */
struct gauge {
    struct history sent;
    struct history refused;

    /* From the newest header; `limit` is 0 until there is one. */
    int64_t limit;
    bool windowed; /* seen to refill more slowly than a bucket */
    bool is_quick; /* the limit is for less than a minute: the longest reset */
    int64_t longest_reset_us;
    bool is_shallow;      /* a bucket that holds a small part of a minute */
    int64_t newest_total; /* the mark of its request; an older reply is ignored */
    int64_t header_us;
    int64_t reset_us; /* when all of it is free again */
    int64_t remaining;
    int64_t own;    /* accepted in the 60 s before */
    int64_t others; /* the least that processes we cannot see have used */
    int64_t shared_until_us;
    int64_t last_limit;     /* of any backend */
    int64_t mixed_until_us; /* a larger limit has followed a smaller one */
    double level;           /* what is left at `level_us`, if nobody else has sent */
    int64_t level_us;
};

/* Where a request stood in our own traffic, to read its reply's headers against. */
struct gauge_mark {
    int64_t total;    /* sent since the start, itself included */
    int64_t trailing; /* the same, in the last 60 s */
    int64_t refused;  /* since the start */
};

/* When the headers say that `cost` may fit. */
int64_t gauge_ready_us(struct gauge *gauge, int64_t now_us, int64_t cost);

/* Whether the header is from a smaller one of several backends, which says nothing of the rest. */
bool gauge_is_minor(const struct gauge *gauge, const struct retrylab_allowance *header,
                    int64_t now_us);

/* Whether the headers show a deep bucket that nobody else draws on. */
bool gauge_is_ours_alone(const struct gauge *gauge, int64_t now_us);

/* Whether others who send as we do may have used up what the last header left. */
bool gauge_may_run_out(const struct gauge *gauge, int64_t now_us);

/* When `cost` more would keep what was accepted in the last 60 s within `most`. */
int64_t gauge_fits_at_us(struct gauge *gauge, int64_t most, int64_t cost, int64_t now_us);

/* When a request of `cost` is due on a shared key, after one at `sent_us`, at `haste` times the
 * usual pace. */
int64_t gauge_turn_us(const struct gauge *gauge, int64_t sent_us, int64_t now_us, int64_t cost,
                      double haste);

struct gauge_mark gauge_spend(struct gauge *gauge, int64_t now_us, int64_t cost);
void gauge_read(struct gauge *gauge, const struct retrylab_allowance *header,
                struct gauge_mark mark, int64_t sent_us, int64_t now_us);

/* The server has turned the request away, and charged nothing. */
void gauge_refund(struct gauge *gauge, struct gauge_mark mark, int64_t now_us, int64_t cost);

/* What was sent and not refused after `from_us`, within the last 60 s. */
int64_t gauge_accepted(struct gauge *gauge, int64_t from_us, int64_t now_us);

void gauge_free(struct gauge *gauge);
