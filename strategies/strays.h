/* Tells a run of failures from strays, which come however slowly we send.
 *
 * A limit or an outage fails the next request too, and a stray says nothing of the next. With
 * strays at a rate p, one comes within g requests of the last with a chance of about g p. The
 * product of 2 g p over the latest failures, never above 1, falls fast in a run and stays near 1
 * under strays. They are believed when it is so low that strays would rarely do that. This is
 * Page's CUSUM on the gaps between events; p is learned from the failures that led to nothing.
 *
 * Each test of a real limit wastes calls. So once two have held, the next few refusals are believed
 * at once, and then some more. Tests of strays are free, and end that trust.
 *
 * Heavy strays, of a fifth or more, would pass for runs before they were ever counted. So a limit
 * that does not name itself must first give more failures in a row than chance would once in 2,000,
 * at the rate that Laplace's rule of succession gives: (failures + 1) / (requests + 2) before them.
 * That takes 11 at a cold start, and 3 after many successes. It is proof too if most requests fail,
 * as they come to in a service above a limit that lets calls through evenly.
 *
 * While no call is held, the rate of heavy strays is how often a request fails after a success (q).
 * A pace also spreads a limit's refusals, but less evenly. So with f the share of all that fail,
 * the rate is then q x (min(q, f) / max(q, f))^4. A crowded key or a service above its limit can
 * look the same, and more tolerance only feeds those. So once most requests fail, only what still
 * fails after 100 s of holding back adds to the rate. */
#pragma once

#include "strategies/pause.h"

/* Requests since the last long stretch with no failure. */
struct spell {
    double failed, passed;
    double passed_before;
    int64_t after;        /* its requests follow this one, up to the last that failed */
    int64_t unsettled_us; /* until then, a gap may be of replies that are still to come */
    bool is_proven;       /* by the latest failures in a row */
    double unheld_rate;
    double recent; /* the share of requests that failed */
    bool may_be_overload;
    int64_t since_us;
    double streaks;                    /* failures that followed a success */
    double late_failed, late_requests; /* once holding back has had its time */
};

/* Replies come in any order, so a request that seemed to pass may yet fail. */
enum { FAILURES_KEPT = 256 };

/* Start from `{0}`. */
struct strays {
    int64_t failures[FAILURES_KEPT]; /* each number at its remainder */
    double count;                    /* among `requests`; both fade */
    double requests;
    int64_t last_failed; /* its number among our requests */
    int64_t in_doubt;    /* failures in a row, up to that one, that were not believed */
    double doubt;        /* the product; 0 after a run */
    int64_t trusted;     /* failures still to believe untested */
    int64_t next_trusted;
    struct spell spell;
    double heavy_rate; /* 0 unless refusals have shown one */
};

/* Every failure ends here, in a run or not. Only a refusal that names no limit may be one of heavy
 * strays. True if holding back has cured nothing. */
bool strays_note_failure(struct strays *strays, int64_t number, bool may_be_heavy, int64_t now_us,
                         double backlog_s);

/* Request `number` has failed, when we were sending `per_minute`, at a pace that takes `calm_s` to
 * lift. A run that names no limit `needs_proof` if it is the first, or others have named one. */
bool strays_are_a_run(struct strays *strays, enum trouble trouble, int64_t number,
                      double per_minute, double calm_s, bool needs_proof);
