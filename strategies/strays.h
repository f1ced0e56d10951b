/* Tells a run of failures from strays, which come however slowly we send.
 *
 * A limit or an outage fails the next request too, and a stray says nothing of the next. With
 * strays at a rate p, one comes within g requests of the last with a chance of about g p. The
 * product of 2 g p over the latest failures, never above 1, falls fast in a run and stays near 1
 * under strays. They are believed when it is so low that strays would rarely do that. This is
 * Page's CUSUM on the gaps between events; p is learned from the failures that led to nothing.
 *
 * Each test of a real limit wastes calls. So once two have held, the next few refusals are believed
 * at once, and then some more. Tests of strays are free, and end that trust. */
#pragma once

#include "strategies/pause.h"

/* Start from `{0}`. */
struct strays {
    double count; /* among `requests`; both fade */
    double requests;
    int64_t last_failed; /* its number among our requests; the caller keeps it */
    int64_t in_doubt;    /* failures in a row, up to that one, that were not believed */
    double doubt;        /* the product; 0 after a run */
    int64_t trusted;     /* failures still to believe untested */
    int64_t next_trusted;
};

/* Request `number` has failed, when we were sending `per_minute`. */
bool strays_are_a_run(struct strays *strays, enum trouble trouble, int64_t number,
                      double per_minute);
