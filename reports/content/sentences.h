/* What a report says in words. The text is plain: whoever shows it wraps and escapes it. */
#pragma once

#include "reports/result/result.h"
#include "reports/result/roster.h"

/* A line each for the limits, the server, its faults and the load. */
void describe_assumptions(const cJSON *scenario, bool tries_limits, struct lines *out);

/* Those lines, and others about a target, the driver's lateness and rows seen from the server. */
void describe_setting(const struct result *result, const struct roster *roster, struct lines *out);

/* What makes a whole result doubtful: it is partial or cut short, or the driver fell behind. */
void describe_warnings(const struct result *result, struct lines *out);

/* The limits that refused its requests. Nothing when none did. */
void describe_refusals(const struct row *row, struct text *out);

/* Why a strategy's jobs gave up, and their last replies. Nothing when none did. */
void describe_losses(const struct row *row, struct text *out);

/* How one row did, for a class or where there is nothing to rank. */
void describe_outcome(const struct result *result, const struct row *row, struct text *out);

/* Follows every sentence that calls something best, and adds nothing unless that is slow. */
void describe_slowness(const char *who, double makespan_vs_oracle, struct text *out);

/* What did best, and whether that holds under the other windows. */
void describe_advice(const struct result *result, const struct roster *roster, struct lines *out);

/* A load that lasts and is more than the limits, or a strategy, can carry. */
void describe_overload(const struct result *result, const struct roster *roster, struct lines *out);

/* Where workers or a strategy's concurrency set the pace. */
void describe_bottlenecks(const struct result *result, const struct roster *roster,
                          struct lines *out);

/* What was observed for one item of `expectations`. */
void describe_observation(const struct expectation *expectation, struct rows rows,
                          struct text *out);
