/* The attempts of the call that a probe judges: the first of its target's kind. */
#pragma once

#include "commands/check/check.h"

/* A process is stopped at this many requests. */
enum { MOST_REQUESTS_A_PROBE = 2000 };

/* Under this, a gap is no pause. */
#define PAUSE_US (100 * MILLISECOND_US)

/* How often the program sends this probe's first request when all goes well. */
size_t normal_repeats(const struct probe *probe);

/* Whether this is one of the program's usual calls, and not the one that is judged. */
bool is_another_call(const struct probe *probe, uint64_t call);

/* For a program that makes one call, every request to its model; otherwise those just like its
 * first. */
size_t attempt_count(const struct probe *probe);
const struct observation *attempt_at(const struct probe *probe, size_t index);

/* From the reply to attempt `index`, stamped before it was written, to the next attempt. */
int64_t gap_after_us(const struct probe *probe, size_t index);

/* The same, less any time for which the next attempt may have waited for a busy mock. */
int64_t least_gap_after_us(const struct probe *probe, size_t index);

/* Whether some attempt is surely a retry, and not a call that the program makes anyway. */
bool retried(const struct probe *probe);

/* The first request to an API and model that, when all goes well, the program does not use, or not
 * for this prompt. */
const struct observation *first_fallback(const struct probe *probe);

/* If the program retried its fallback, or that got no reply, `view` is the probe from the turn on,
 * to judge alike. */
bool view_retried_fallback(const struct probe *probe, struct probe *view);

/* Each concludes that it cannot judge, and returns true, in its case. */
bool cannot_tell_calls_apart(const struct probe *probe, struct finding *finding);
bool ignores_stream(const struct probe *probe, struct finding *finding);
bool has_unexplained_requests(const struct probe *probe, struct finding *finding);
bool is_still_waiting(const struct probe *probe, struct finding *finding);

/* True, with a conclusion, unless the program retried. Giving up earns `verdict`, and a
 * fallback passes. */
bool never_retried(const struct probe *probe, enum verdict verdict, struct finding *finding);
