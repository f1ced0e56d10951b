/* Tells the 429s of a limit from strays, which come however slowly we send.
 *
 * A limit refuses the next request too, and a stray says nothing of the next. With strays at a rate
 * p, one comes within g requests of the last with a chance of about g p. The product of 2 g p over
 * the latest refusals, never above 1, falls fast under a limit and stays near 1 under strays. They
 * are taken for a limit when it is so low that strays would rarely do that. This is Page's CUSUM on
 * the gaps between events; p is learned from the refusals that led to nothing.
 *
 * Each test of a real limit wastes calls. So once two have held, the next few refusals are believed
 * at once, and then some more. Tests of strays are free, and end that trust. */
#ifndef STRATEGIES_STRAYS_H
#define STRATEGIES_STRAYS_H

#include <stdbool.h>
#include <stdint.h>

/* Start from `{0}`. */
struct strays {
    double count; /* among `requests`; both fade */
    double requests;
    int64_t last_refused; /* its number among our requests */
    int64_t in_doubt;     /* refusals in a row, up to that one, that were not taken for a limit */
    double doubt;         /* the product; 0 after a limit */
    int64_t trusted;      /* refusals still to believe untested */
    int64_t next_trusted;
};

/* Request `number` was refused, when we were sending `per_minute`. */
bool strays_meet_limit(struct strays *strays, int64_t number, double per_minute);

/* Whether this server has lately sent some. */
bool strays_are_known(const struct strays *strays);

#endif
