/* A busy machine only lengthens gaps, so "early" is proof and "late" is not. Missing evidence is
 * inconclusive, never a pass. */
#pragma once

#include "commands/check/check.h"

/* The attempts of the call that a probe judges: the first of its target's kind. */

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
bool cannot_tell_calls_apart(const struct probe *probe, struct ruling *ruling);
bool ignores_stream(const struct probe *probe, struct ruling *ruling);
bool has_unexplained_requests(const struct probe *probe, struct ruling *ruling);
bool is_still_waiting(const struct probe *probe, struct ruling *ruling);

/* True, with a conclusion, unless the program retried. Giving up earns `verdict`, and a
 * fallback passes. */
bool never_retried(const struct probe *probe, enum check_verdict verdict, struct ruling *ruling);

typedef void judge(const struct probe *probe, struct ruling *ruling);
typedef bool sufficiency(const struct probe *probe);

enum { CROWD_PROCESSES = 12 };

/* judge_retries.c */
judge judge_connects, judge_retries, judge_error_in_200, judge_same_body, judge_final,
    judge_bad_key, judge_too_large, judge_bounded, judge_exit_status, judge_stacking;
sufficiency retried_bad_key, is_over_bound;

/* judge_waits.c */
judge judge_hint, judge_hint_if_retried, judge_advised_hint, judge_changing_hint, judge_pause,
    judge_advised_pause, judge_invalid_hint, judge_huge_hint, judge_growth, judge_jitter;
sufficiency came_back_early, has_paused, has_shown_outage, has_enough_gaps;

/* judge_answers.c */
judge judge_silence, judge_slow_answer, judge_stream, judge_early_stream_error, judge_stall;

/* judge_pool.c */
judge judge_pool_pause, judge_concurrency, judge_every_call, judge_leak;
sufficiency has_shown_pool_pause, has_shown_concurrency, has_retried_many, has_shown_connections;
bool is_spared_among_many(const struct probe *probe, uint64_t call);

/* judge_own.c */
judge judge_own;
