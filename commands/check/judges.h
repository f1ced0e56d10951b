/* A busy machine only lengthens gaps, so "early" is proof and "late" is not. Missing evidence is
 * inconclusive, never a pass. */
#pragma once

#include "commands/check/attempts.h"

typedef void judge(const struct evidence *evidence, struct finding *finding);
typedef bool sufficiency(const struct probe *probe);

enum { CROWD_PROCESSES = 12 };

/* For a matter of opinion. */
static inline void soften(struct finding *finding) {
    finding->verdict = finding->verdict == VERDICT_FAIL ? VERDICT_WARN : finding->verdict;
}

/* judge_hints.c */
judge judge_hint, judge_hint_if_retried, judge_advised_hint, judge_changing_hint;
sufficiency came_back_early;

/* judge_retries.c */
judge judge_connects, judge_retries, judge_error_in_200, judge_same_body, judge_final,
    judge_bad_key, judge_too_large, judge_bounded, judge_exit_status, judge_stacking;
sufficiency retried_bad_key, is_over_bound;

/* judge_gaps.c */
judge judge_pause, judge_advised_pause, judge_invalid_hint, judge_huge_hint, judge_growth,
    judge_jitter;
sufficiency has_paused, has_shown_outage, has_enough_gaps;

/* judge_streams.c */
judge judge_stream, judge_early_stream_error, judge_stall;

/* judge_timeouts.c */
judge judge_silence, judge_slow_answer;

/* judge_many_calls.c */
judge judge_every_call, judge_leak;
sufficiency has_retried_many, has_shown_connections;
bool is_spared_among_many(const struct probe *probe, uint64_t call);

/* judge_pool.c */
judge judge_pool_pause, judge_concurrency;
sufficiency has_shown_pool_pause, has_shown_concurrency;

/* judge_own.c */
judge judge_own;
