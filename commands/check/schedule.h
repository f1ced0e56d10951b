/* Runs a suite's probes side by side, and plans more where a judge wants them. */
#pragma once

#include "commands/check/aims.h"

/* Adds one probe, which has not started yet. */
struct probe_run *schedule_add(struct suite *suite, struct aim aim, double speed);

/* Adds those that the aim still lacks, to have so many. */
void schedule_plan(struct suite *suite, struct aim aim, double speed, size_t processes);

/* `checks` ends in NULL. */
void schedule_follow_ups(struct suite *suite, const struct check *const *checks, struct aim aim);
bool schedule_run(struct suite *suite, const struct check *const *checks, struct error *error);
